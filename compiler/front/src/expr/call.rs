//! Calls written as `name(arguments)`, and macros.

use std::collections::HashMap;

use planc_catalog::{self as catalog, Arg};
use planc_plan::{Diagnostic, Expr, ExprKind, Result, Span};
use planrun_abi::SqlType;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, NullTreatment};

use super::{alike, exprs};
use crate::binder::Binder;
use crate::declare::relation_name;
use crate::scope::{counted, folded, same_name, unknown};
use crate::syntax::{name_span, span_of, unsupported, unwrapped};

/// A call as it is written.
pub struct Call<'e> {
    /// In lower case.
    pub name: String,
    pub args: &'e [FunctionArg],
    pub distinct: bool,
    /// Inside the parentheses, or in WITHIN GROUP.
    pub order: &'e [ast::OrderByExpr],
    pub filter: Option<&'e ast::Expr>,
    pub nulls: Option<NullTreatment>,
    /// The type after an exact call.
    pub ty: Option<SqlType>,
    pub span: Span,
}

impl<'e> Call<'e> {
    /// A call without modifiers.
    pub fn plain(name: &ast::ObjectName, args: &'e [FunctionArg], span: Span) -> Self {
        let name = folded(&relation_name(name));
        Self { name, args, distinct: false, order: &[], filter: None, nulls: None, ty: None, span }
    }

    /// The parts of a call, without its window.
    pub fn new(function: &'e ast::Function, span: Span) -> Result<Self> {
        let mut call = Self::plain(&function.name, &[], span);
        (call.order, call.filter, call.nulls) =
            (&function.within_group, function.filter.as_deref(), function.null_treatment);
        let list = match (&function.parameters, &function.args) {
            (FunctionArguments::None, FunctionArguments::None) => return Ok(call),
            (FunctionArguments::None, FunctionArguments::List(list)) => list,
            _ => return Err(unsupported(span, format_args!("this form of `{}`", call.name))),
        };
        call.args = &list.args;
        call.distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        for clause in &list.clauses {
            match clause {
                FunctionArgumentClause::OrderBy(order) if call.order.is_empty() => call.order = order,
                FunctionArgumentClause::IgnoreOrRespectNulls(nulls) => call.nulls = Some(*nulls),
                other => {
                    return Err(unsupported(
                        span,
                        format_args!("`{}` in this call", other.to_string().split(' ').next().unwrap_or_default()),
                    ));
                }
            }
        }
        Ok(call)
    }

    /// Its arguments, which must be expressions without names. `count(*)` has none.
    pub fn positional(&self) -> Result<Vec<&'e ast::Expr>> {
        if let ("count", [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)], false) =
            (self.name.as_str(), self.args, self.distinct)
        {
            return Ok(Vec::new());
        }
        let args = self.args.iter().map(|arg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
            FunctionArg::Unnamed(_) if self.name == "columns" => {
                Err(unsupported(self.span, "COLUMNS").with_help("list the columns"))
            }
            FunctionArg::Unnamed(_) => Err(Diagnostic::new(self.span, "`*` is an argument only in `count(*)`")),
            _ => Err(unsupported(self.span, format_args!("naming an argument of `{}`", self.name))),
        });
        args.collect()
    }

    /// Refuses DISTINCT, ORDER BY and FILTER, which only an aggregate takes.
    pub fn check_no_modifiers(&self) -> Result<()> {
        let written =
            [(self.distinct, "DISTINCT"), (!self.order.is_empty(), "ORDER BY"), (self.filter.is_some(), "FILTER")];
        match written.into_iter().find(|(written, _)| *written) {
            Some((_, modifier)) => {
                Err(Diagnostic::new(self.span, format!("`{}` is no aggregate, so it takes no {modifier}", self.name)))
            }
            None => Ok(()),
        }
    }
}

impl Binder<'_, '_> {
    /// Binds a call of any kind. `ty` is the type after an exact one.
    pub(super) fn function(&mut self, function: &ast::Function, ty: Option<SqlType>, span: Span) -> Result<Arg> {
        let call = Call { ty, ..Call::new(function, span)? };
        let name = call.name.as_str();
        if name.starts_with('@') && ty.is_none() {
            return Err(
                Diagnostic::new(span, "an exact call needs its type").with_help(format!("write `{name}(..)::TYPE`"))
            );
        }
        let definition = self.schemas.scalar_macro(name);
        if let Some(over) = &function.over {
            return Ok(self.window_call(&call, over)?.into());
        } else if definition.is_none() && call.is_aggregate() {
            return Ok(self.aggregate_call(&call)?.into());
        } else if definition.is_none() && catalog::is_window(name) {
            return Err(Diagnostic::new(span, format!("`{name}` needs a window")).with_help("add `OVER (ORDER BY ..)`"));
        }
        call.check_no_modifiers()?;
        if call.nulls.is_some() {
            return Err(Diagnostic::new(span, format!("`{name}` takes no IGNORE NULLS or RESPECT NULLS")));
        }
        if let Some(definition) = definition {
            let arguments = self.macro_arguments(&definition.parameters, &call)?;
            let outside = std::mem::replace(&mut self.visible.arguments, arguments);
            let body = self.expand(&format!("{name}()"), span, |binder| binder.arg(&definition.body));
            self.visible.arguments = outside;
            return body;
        }
        if call.returns_set() {
            return Ok(self.series_call(&call)?.into());
        }
        let written = call.positional()?;
        if let ("scalar", [ast::Expr::Identifier(subplan)]) = (name, &written[..]) {
            return Ok(self.scalar_subplan(&subplan.value, span)?.into());
        }
        let mut args = self.args(written)?;
        let expr = match (name, ty, args.len()) {
            (_, Some(ty), _) => super::exact::scalar(name, exprs(args), ty, span)?,
            ("grouping" | "grouping_id", _, 1..64) => self.grouping_call(exprs(args), span)?,
            ("try", _, 1) => {
                let operand = args.remove(0).expr;
                let ty = operand.ty;
                Expr::new(ExprKind::Try(Box::new(operand)), ty, span)
            }
            ("coalesce", _, 2..) if alike(&args) => {
                let ty = args[0].expr.ty;
                Expr::new(ExprKind::Coalesce(exprs(args)), ty, span)
            }
            _ => self.call(name, args, span).map_err(|diagnostic| {
                let about_name = diagnostic.span == span && diagnostic.message.starts_with("unknown function");
                if about_name { Diagnostic { span: name_span(&function.name), ..diagnostic } } else { diagnostic }
            })?,
        };
        Ok(expr.into())
    }

    /// Runs `bind` on the body of the view or macro `name`, which is used at `span`.
    pub fn expand<T>(&mut self, name: &str, span: Span, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.expanding.iter().any(|outer| outer == name) {
            return Err(Diagnostic::new(span, format!("`{name}` is defined in terms of itself"))
                .with_help("use WITH RECURSIVE"));
        }
        self.expanding.push(name.into());
        let bound = bind(self);
        self.expanding.pop();
        bound
    }

    /// The value of each parameter of a macro: by position, by name or by default.
    pub fn macro_arguments(&mut self, parameters: &[ast::MacroArg], call: &Call) -> Result<HashMap<String, Arg>> {
        let miscounted = || {
            Diagnostic::new(
                call.span,
                format!("`{}` takes {}, not {}", call.name, counted(parameters.len(), "argument"), call.args.len()),
            )
        };
        let names = || parameters.iter().map(|parameter| parameter.name.value.as_str());
        let mut arguments = HashMap::new();
        for (position, arg) in call.args.iter().enumerate() {
            let (name, value) = match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => {
                    (&parameters.get(position).ok_or_else(miscounted)?.name, value)
                }
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. } => (name, value),
                _ => return Err(Diagnostic::new(call.span, "the arguments of a macro are expressions")),
            };
            if !names().any(|known| same_name(known, &name.value)) {
                return Err(unknown("argument", &name.value, span_of(name.span), names()));
            }
            if arguments.insert(folded(&name.value), self.arg(value)?).is_some() {
                return Err(Diagnostic::new(call.span, format!("the argument `{}` is given twice", name.value)));
            }
        }
        for parameter in parameters {
            if let std::collections::hash_map::Entry::Vacant(entry) = arguments.entry(folded(&parameter.name.value)) {
                entry.insert(self.arg(parameter.default_expr.as_ref().ok_or_else(miscounted)?)?);
            }
        }
        Ok(arguments)
    }

    /// The call that an expression is, if it is one without a window.
    pub fn as_call<'e>(&self, expr: &'e ast::Expr) -> Result<Option<Call<'e>>> {
        match unwrapped(expr) {
            ast::Expr::Function(function) if function.over.is_none() => Call::new(function, self.span(expr)).map(Some),
            _ => Ok(None),
        }
    }
}
