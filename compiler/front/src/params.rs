//! Run-time parameters, and how they get their types.
//!
//! One that is neither declared nor cast takes the type that each context wants. If the contexts differ, the plan is
//! bound a second time with the type that suits them all.

use std::collections::HashMap;

use planc_catalog::Arg;
use planc_plan::{Diagnostic, Expr, ExprKind, Param, ParamId, Plan, Result, Span, closest};
use planrun_abi::{IdVec, SqlType};

use crate::scope::folded;
use crate::walk;

/// The parameters that a plan has shown so far.
#[derive(Default)]
pub struct Params {
    /// Each, with VARCHAR for a type that is not known yet.
    pub list: IdVec<ParamId, Param>,
    ids: HashMap<String, ParamId>,
    typed: IdVec<ParamId, bool>,
    declared: Vec<String>,
}

impl Params {
    /// Parameters whose types are settled.
    pub fn new(known: &[Param]) -> Self {
        let mut params = Self::default();
        known.iter().for_each(|param| _ = params.add(param.clone(), true));
        params
    }

    /// Adds one that the plan declares.
    pub fn declare(&mut self, param: Param) {
        self.declared.push(param.name.clone());
        self.add(param, true);
    }

    /// A use of the placeholder `written`, directly inside a cast to `cast` if that is given.
    pub fn reference(&mut self, written: &str, cast: Option<SqlType>, span: Span) -> Result<Arg> {
        let Some(name) = written.strip_prefix('$').filter(|name| !name.is_empty()) else {
            return Err(Diagnostic::new(span, "a parameter needs a name").with_help("write it as `$name`"));
        };
        if !self.ids.contains_key(&folded(name))
            && let Some(meant) = closest(name, self.declared.iter().map(String::as_str))
        {
            return Err(Diagnostic::new(span, format!("there is no parameter `${name}`"))
                .with_help(format!("did you mean `${meant}`? If not, add it to \"params\"")));
        }
        let id = self.add(Param { name: name.into(), ty: SqlType::Varchar, default: None }, false);
        if let Some(ty) = cast.filter(|_| !self.typed[id]) {
            (self.list[id].ty, self.typed[id]) = (ty, true);
        }
        Ok(Arg { expr: Expr::new(ExprKind::Param(id), self.list[id].ty, span), loose: !self.typed[id] })
    }

    fn add(&mut self, param: Param, typed: bool) -> ParamId {
        *self.ids.entry(folded(&param.name)).or_insert_with(|| {
            self.typed.push(typed);
            self.list.push(param)
        })
    }
}

/// The parameters with their final types, if any use in `plan` has another.
pub fn settle(plan: &Plan) -> Result<Option<Vec<Param>>> {
    let mut uses = Vec::new();
    for root in
        plan.subplans.iter().map(|subplan| &subplan.root).chain([&plan.root]).filter(|_| !plan.params.is_empty())
    {
        walk::terms_below(root, &mut |expr| {
            if let ExprKind::Param(id) = expr.kind {
                uses.push((id, expr.ty, expr.span));
            }
        });
    }
    uses.retain(|&(id, ty, _)| ty != plan.params[id].ty);
    let mut params = plan.params.clone();
    for &(id, ty, span) in uses.iter().filter(|(id, ..)| plan.params[*id].ty == SqlType::Varchar) {
        let Param { name, ty: earlier, .. } = &mut params[id];
        let common = if *earlier == SqlType::Varchar { Some(ty) } else { planc_catalog::common_type(*earlier, ty) };
        *earlier = common.ok_or_else(|| {
            Diagnostic::new(span, format!("`${name}` is used as {ty} here, and as {earlier} elsewhere"))
                .with_help("use two parameters, or cast it")
        })?;
    }
    Ok((!uses.is_empty()).then(|| params.to_vec()))
}
