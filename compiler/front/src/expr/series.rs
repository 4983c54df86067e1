//! Set-returning functions.

use planc_catalog::{self as catalog, Arg};
use planc_plan::{ColumnId, Comparison, Diagnostic, Expr, ExprKind, Node, Op, Result, Span};
use planrun_abi::SqlType;
use sqlparser::ast;

use super::{Call, Computed, all, big_int, case, compare, unify};
use crate::binder::Binder;
use crate::syntax::unwrapped;
use crate::walk;

/// The set-returning calls of one block. They run side by side, and the shorter ones are filled up with NULLs.
pub struct Series {
    /// Numbers the rows that one input row gives, from 0.
    pub index: ColumnId,
    /// The column of WITH ORDINALITY, with its value.
    pub numbered: Option<(ColumnId, Expr)>,
    /// Arguments, which are computed once for each input row.
    prepared: Vec<(ColumnId, Expr)>,
    /// Each call's column, its number of rows, and its value at `index`.
    calls: Vec<(ColumnId, Expr, Expr)>,
    span: Span,
}

impl Series {
    /// Every expression in it that may use the input's columns.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let calls = self.calls.iter_mut().flat_map(|(_, count, value)| [count, value]);
        self.prepared.iter_mut().map(|(_, expr)| expr).chain(calls)
    }
}

impl Call<'_> {
    /// Whether it names a set-returning function.
    pub fn returns_set(&self) -> bool {
        self.name == "unnest" || catalog::is_table_function(&self.name)
    }
}

impl Binder<'_, '_> {
    /// Binds a set-returning call, and gives its column.
    pub fn series_call(&mut self, call: &Call) -> Result<Expr> {
        let (span, written) = (call.span, call.positional()?);
        let list = match (call.name.as_str(), &written[..]) {
            ("unnest", [list]) => Some(unwrapped(list)),
            _ => None,
        };
        let inner = list.map(|_| self.as_call(written[0])).transpose()?.flatten();
        let (name, written) = match (list, &inner) {
            (Some(ast::Expr::Array(list)), _) => (None, list.elem.iter().collect()),
            (_, Some(inner)) => {
                (Some(inner.name.as_str()), inner.check_no_modifiers().and_then(|()| inner.positional())?)
            }
            _ => (Some(call.name.as_str()), written),
        };
        let args = self.args(written)?;
        args.iter().try_for_each(|arg| self.forbid(&arg.expr, Computed::Series, "a set-returning function", span))?;
        let mut series = self.block().series.take().unwrap_or_else(|| Series {
            index: self.define("index", SqlType::BigInt),
            numbered: None,
            prepared: Vec::new(),
            calls: Vec::new(),
            span,
        });
        let index = self.column(series.index, span);
        let (count, value) = match name {
            Some(name) => {
                let args = args.into_iter().map(|arg| self.prepare(arg, &mut series)).collect();
                catalog::table_function(name, args, index, span)?.ok_or_else(|| {
                    Diagnostic::new(span, "`unnest` takes a list in square brackets, or a call that makes one")
                        .with_help("to split text, write `unnest(string_split(text, ','))`")
                })?
            }
            None => (big_int(args.len(), span), pick(&index, unify(args, span)?)),
        };
        let column = self.define_computed(Computed::Series, self.level(), &call.name, value.ty, span);
        series.calls.push((column, count, value));
        self.block().series = Some(series);
        Ok(self.column(column, span))
    }

    /// `list(..)[position]`, which counts from 1, or from the end if it is negative. It is NULL outside the list.
    pub(super) fn element(&mut self, list: &Call, position: &ast::Expr, span: Span) -> Result<Expr> {
        list.check_no_modifiers()?;
        let args = self.args(list.positional()?)?;
        let position = Arg::from(catalog::coerce(self.arg(position)?, SqlType::BigInt)?);
        let written = args.iter().chain([&position]).map(|arg| walk::size(&arg.expr)).sum::<usize>();
        self.count_copied(12 * written, span)?;
        let at = |index| Ok(catalog::table_function(&list.name, args.clone(), index, span)?.expect("it returns rows"));
        let number = |number| Arg::from(big_int(number, span));
        let (count, _) = at(number(0).expr)?;
        let from_start = catalog::call("-", vec![position.clone(), number(1)], span)?;
        let from_end = catalog::call("+", vec![position.clone(), count.clone().into()], span)?;
        let index = case(vec![compare(Comparison::Less, position, number(0), span)?], vec![from_end, from_start], span);
        let within = [(Comparison::GreaterOrEqual, number(0).expr), (Comparison::Less, count)];
        let within = within.map(|(comparison, bound)| Expr::compare(comparison, index.clone(), bound));
        Ok(case(vec![all(within.into(), span)], vec![at(index)?.1], span))
    }

    /// Repeats each row of `input` and appends the columns of `series`.
    pub fn apply_series(&mut self, series: Series, input: Node) -> Result<Node> {
        let Series { index, numbered, prepared, calls, span } = series;
        let input = self.append(input, prepared);
        let mut counts: Vec<Expr> = calls.iter().map(|(_, count, _)| count.clone()).collect();
        let several = counts.len() > 1;
        let count = if several {
            self.call("greatest", counts.into_iter().map(Arg::from).collect(), span)?
        } else {
            counts.remove(0)
        };
        let values = calls.into_iter().map(|(column, count, value)| {
            let within = Expr::compare(Comparison::Less, self.column(index, span), count);
            (column, if several { case(vec![within], vec![value], span) } else { value })
        });
        Ok(self.append(Node::new(Op::Repeat { input, count, index }, span), values.chain(numbered).collect()))
    }

    fn prepare(&mut self, arg: Arg, series: &mut Series) -> Arg {
        let mut constant = true;
        arg.expr.walk(&mut |term| constant &= !matches!(term.kind, ExprKind::Column(_) | ExprKind::Subquery(_)));
        if constant || arg.expr.as_column().is_some() {
            return arg;
        }
        let (column, span) = (self.define("argument", arg.expr.ty), arg.expr.span);
        series.prepared.push((column, arg.expr));
        self.column(column, span).into()
    }
}

/// The one of `values`, all of one type, that `index` counts to from 0.
pub fn pick(index: &Expr, values: Vec<Expr>) -> Expr {
    let is_at = |position| Expr::compare(Comparison::Equal, index.clone(), big_int(position, index.span));
    case((0..values.len().saturating_sub(1)).map(is_at).collect(), values, index.span)
}
