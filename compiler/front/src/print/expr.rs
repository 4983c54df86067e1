//! Prints expressions as SQL.
//!
//! A call or cast is printed in its everyday form if the catalog makes the same of that, and else as an exact call.

use planc_catalog::{self as catalog, Arg, Modifiers};
use planc_plan::{
    AggregateCall, ColumnId, Comparison, Expr, ExprKind, Frame, FrameBound, FrameUnit, Function, Primitive, SortKey,
    Subquery, Window, WindowCall, WindowFunction,
};
use planrun_abi::{SqlType, Value};
use planrun_value::{Rounding, to_text};

use super::{Printer, identifier, is_plain};
use crate::expr::{AGGREGATES, number};

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Operand,
}

pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Printer<'_> {
    pub(super) fn expr(&self, expr: &Expr) -> String {
        self.spelled(expr).0
    }

    pub(super) fn sort_key(&self, key: &SortKey) -> String {
        // A bare constant would count to a column.
        let value = match key.expr.as_literal() {
            Some(value) => typed_literal(value, key.expr.ty),
            None => self.expr(&key.expr),
        };
        format!(
            "{value}{}{}",
            if key.descending { " DESC" } else { "" },
            if key.nulls_first { " NULLS FIRST" } else { "" }
        )
    }

    /// An aggregate, with `over` after it.
    pub(super) fn aggregate_call(&self, call: &AggregateCall, over: &str) -> String {
        let &(_, exact, everyday) =
            AGGREGATES.iter().find(|(function, ..)| *function == call.function).expect("every aggregate has a name");
        let mut outline = call.clone();
        outline.exprs_mut().for_each(|expr| *expr = outlined(expr).expr);
        let gives_call = |name: &&str| {
            let modifiers =
                Modifiers { distinct: call.distinct, filter: outline.filter.clone(), order: outline.order.clone() };
            let (mut parts, column) = (Vec::new(), Expr::column(ColumnId(0), call.ty, call.span));
            let value = catalog::aggregate(
                name,
                outline.args.iter().map(outlined).collect(),
                modifiers,
                call.span,
                &mut |part| {
                    parts.push(part);
                    column.clone()
                },
            );
            value.is_ok_and(|value| value == column)
                && parts == [outline.clone()]
                && (over.is_empty() || !catalog::is_window(name))
        };
        let name = everyday.iter().copied().find(gives_call);
        let args = if call.args.is_empty() && name.is_some() { "*".into() } else { self.arguments(&call.args) };
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        let order = clause(" ORDER BY ", call.order.iter().map(|key| self.sort_key(key)));
        let filter =
            call.filter.as_ref().map_or(String::new(), |filter| format!(" FILTER (WHERE {})", self.expr(filter)));
        let ty = if name.is_some() { String::new() } else { format!("::{}", call.ty) };
        format!("{}({distinct}{args}{order}){filter}{over}{ty}", name.unwrap_or(exact))
    }

    pub(super) fn window_call(&self, call: &WindowCall, window: &Window, ty: SqlType) -> String {
        use WindowFunction::*;
        let partition = clause(" PARTITION BY ", window.partition.iter().map(|key| self.expr(key)));
        let order = clause(" ORDER BY ", window.order.iter().map(|key| self.sort_key(key)));
        let over = format!(" OVER ({})", format!("{partition}{order}{}", self.frame(&call.frame)).trim_start());
        let (name, args, ignore_nulls) = match &call.function {
            Aggregate(call) => return self.aggregate_call(call, &over),
            RowNumber => ("row_number", vec![], false),
            Rank => ("rank", vec![], false),
            DenseRank => ("dense_rank", vec![], false),
            PercentRank => ("percent_rank", vec![], false),
            CumeDist => ("cume_dist", vec![], false),
            Ntile(buckets) => ("ntile", vec![buckets], false),
            Shift { backwards, value, offset, default, ignore_nulls } => {
                (if *backwards { "lag" } else { "lead" }, vec![value, offset, default], *ignore_nulls)
            }
            Nth { backwards, value, position, ignore_nulls } => {
                match (position.as_literal() == Some(&Value::Int(1)), backwards) {
                    (true, false) => ("first_value", vec![value], *ignore_nulls),
                    (true, true) => ("last_value", vec![value], *ignore_nulls),
                    (false, false) => ("nth_value", vec![value, position], *ignore_nulls),
                    (false, true) => ("@nth_from_last", vec![value, position], *ignore_nulls),
                }
            }
        };
        let ty = if name.starts_with('@') { format!("::{ty}") } else { String::new() };
        format!("{name}({}{}){over}{ty}", self.arguments(args), if ignore_nulls { " IGNORE NULLS" } else { "" })
    }

    fn frame(&self, frame: &Frame) -> String {
        let bound = |bound: &FrameBound, outwards: &str| match bound {
            FrameBound::Unbounded => format!("UNBOUNDED {outwards}"),
            FrameBound::Preceding(offset) => format!("{} PRECEDING", self.operand(offset, Binding::Sum)),
            FrameBound::Current => "CURRENT ROW".into(),
            FrameBound::Following(offset) => format!("{} FOLLOWING", self.operand(offset, Binding::Sum)),
        };
        let unit = match frame.unit {
            _ if *frame == Frame::default() => return String::new(),
            FrameUnit::Rows => "ROWS",
            FrameUnit::Groups => "GROUPS",
            FrameUnit::Range => "RANGE",
        };
        format!(" {unit} BETWEEN {} AND {}", bound(&frame.start, "PRECEDING"), bound(&frame.end, "FOLLOWING"))
    }

    fn arguments<'e>(&self, args: impl IntoIterator<Item = &'e Expr>) -> String {
        clause("", args.into_iter().map(|arg| self.expr(arg)))
    }

    /// An expression, in parentheses unless it holds together at `least` so tightly.
    fn operand(&self, expr: &Expr, least: Binding) -> String {
        let (text, binding) = self.spelled(expr);
        if binding < least { format!("({text})") } else { text }
    }

    fn spelled(&self, expr: &Expr) -> (String, Binding) {
        let joined = |terms: &[Expr], word, least| {
            terms.iter().map(|term| self.operand(term, least)).collect::<Vec<_>>().join(word)
        };
        let predicate =
            |left, rest: String| (format!("{} {rest}", self.operand(left, Binding::Sum)), Binding::Comparison);
        let text = match &expr.kind {
            ExprKind::Column(column) => identifier(&self.name(*column)),
            ExprKind::Literal(value) => return literal(value, expr),
            ExprKind::Param(param) => format!("${}", self.plan.params[*param].name),
            ExprKind::Scalar(subplan) => {
                let names = self.names.borrow();
                format!(
                    "scalar({})",
                    names.subplans.get(subplan).map_or(&self.plan.subplans[*subplan].name, |(name, _)| name)
                )
            }
            ExprKind::And(terms) | ExprKind::Or(terms) | ExprKind::Coalesce(terms) if terms.len() == 1 => {
                return self.spelled(&terms[0]);
            }
            ExprKind::And(terms) if terms.is_empty() => "TRUE".into(),
            ExprKind::Or(terms) | ExprKind::In(_, terms) if terms.is_empty() => "FALSE".into(),
            ExprKind::And(terms) => return (joined(terms, " AND ", Binding::Not), Binding::And),
            ExprKind::Or(terms) => return (joined(terms, " OR ", Binding::And), Binding::Or),
            ExprKind::Not(operand) => match &operand.kind {
                ExprKind::IsNull(value) => return predicate(value, "IS NOT NULL".into()),
                _ => return (format!("NOT {}", self.operand(operand, Binding::Sum)), Binding::Not),
            },
            ExprKind::IsNull(value) => return predicate(value, "IS NULL".into()),
            ExprKind::Compare(comparison, pair) => {
                return predicate(
                    &pair[0],
                    format!("{} {}", symbol(*comparison), self.operand(&pair[1], Binding::Sum)),
                );
            }
            ExprKind::In(value, list) => return predicate(value, format!("IN ({})", self.arguments(list))),
            ExprKind::Case(arms, otherwise) if arms.is_empty() => return self.spelled(otherwise),
            ExprKind::Case(arms, otherwise) => {
                let arms: String = arms
                    .iter()
                    .map(|[condition, result]| format!("WHEN {} THEN {} ", self.expr(condition), self.expr(result)))
                    .collect();
                let otherwise = if otherwise.as_literal() == Some(&Value::Null) {
                    String::new()
                } else {
                    format!("ELSE {} ", self.expr(otherwise))
                };
                format!("CASE {arms}{otherwise}END")
            }
            ExprKind::Coalesce(values) => format!("coalesce({})", self.arguments(values)),
            ExprKind::Try(operand) => format!("try({})", self.expr(operand)),
            ExprKind::Cast(operand) => {
                let outline = outlined(operand);
                let direct = ExprKind::Cast(Box::new(outline.expr.clone()));
                let (operand, ty) = (self.expr(operand), expr.ty);
                match catalog::cast(outline, ty, expr.span) {
                    Ok(cast) if cast.kind == direct => format!("CAST({operand} AS {ty})"),
                    _ => format!("@cast({operand})::{ty}"),
                }
            }
            ExprKind::Call(function, args) => return self.call(*function, args, expr),
            ExprKind::Subquery(subquery) => {
                let steps = self
                    .steps(subquery.query(), 0)
                    .lines()
                    .map(str::trim)
                    .collect::<Vec<_>>()
                    .join(" ")
                    .replace('"', "");
                match &**subquery {
                    Subquery::Scalar(_, column) => format!("({} FROM {steps})", self.name(*column)),
                    Subquery::Exists(_) => format!("EXISTS {steps}"),
                    Subquery::Any { operand, comparison, column, .. } => {
                        return predicate(
                            operand,
                            format!("{} ANY ({} FROM {steps})", symbol(*comparison), self.name(*column)),
                        );
                    }
                }
            }
        };
        (text, Binding::Operand)
    }

    fn call(&self, function: Function, args: &[Expr], expr: &Expr) -> (String, Binding) {
        use Primitive::*;
        let exact = catalog::exact_name(function);
        let outline: Vec<Arg> = args.iter().map(outlined).collect();
        let same = Expr::new(
            ExprKind::Call(function, outline.iter().map(|arg| arg.expr.clone()).collect()),
            expr.ty,
            expr.span,
        );
        // Text that is only shown to people need not be typed the same again.
        let gives_call = |name: &str| {
            !self.unique || catalog::call(name, outline.clone(), expr.span).is_ok_and(|called| called == same)
        };
        let operator = match function {
            Function::Primitive(Add) => Some(("+", Binding::Sum, Binding::Product)),
            Function::Primitive(Subtract) => Some(("-", Binding::Sum, Binding::Product)),
            Function::Primitive(Multiply) => Some(("*", Binding::Product, Binding::Sign)),
            Function::Primitive(Divide) => Some(("/", Binding::Product, Binding::Sign)),
            Function::Primitive(Quotient) => Some(("//", Binding::Product, Binding::Sign)),
            Function::Primitive(Remainder) => Some(("%", Binding::Product, Binding::Sign)),
            Function::Primitive(Like) => Some(("like", Binding::Comparison, Binding::Sum)),
            _ => None,
        };
        match (operator, args) {
            (Some((symbol, binding, right_least)), [left, right]) if gives_call(symbol) => {
                let left = self.operand(left, binding.max(Binding::Sum));
                (format!("{left} {} {}", symbol.to_uppercase(), self.operand(right, right_least)), binding)
            }
            (None, [value]) if function == Function::Primitive(Negate) && gives_call("-") => {
                let value =
                    if value.as_column().is_some() { self.expr(value) } else { format!("({})", self.expr(value)) };
                (format!("-{value}"), Binding::Sign)
            }
            (None, _)
                if is_plain(&exact)
                    && !catalog::is_aggregate(&exact)
                    && !catalog::is_table_function(&exact)
                    && gives_call(&exact) =>
            {
                (format!("{exact}({})", self.arguments(args)), Binding::Operand)
            }
            _ => (format!("@{exact}({})::{}", self.arguments(args), expr.ty), Binding::Operand),
        }
    }
}

/// An operand as the binder will pass it to the catalog, with columns for what lies too deep to affect its typing.
fn outlined(expr: &Expr) -> Arg {
    fn cut(expr: &Expr, room: &mut usize) -> Expr {
        let operands = expr.operands();
        let kind = match &expr.kind {
            ExprKind::Subquery(_) => ExprKind::Column(ColumnId(0)),
            leaf if operands.is_empty() => leaf.clone(),
            ExprKind::Call(function, args) if *room > args.len() => {
                *room -= args.len();
                ExprKind::Call(*function, args.iter().map(|arg| cut(arg, room)).collect())
            }
            ExprKind::Cast(operand) if *room > 1 => {
                *room -= 1;
                ExprKind::Cast(Box::new(cut(operand, room)))
            }
            _ => ExprKind::Column(ColumnId(0)),
        };
        Expr::new(kind, expr.ty, expr.span)
    }
    Arg {
        expr: cut(expr, &mut 16),
        loose: expr.ty == SqlType::Varchar && matches!(expr.as_literal(), Some(Value::Bytes(_))),
    }
}

fn literal(value: &Value, expr: &Expr) -> (String, Binding) {
    let text = if *value == Value::Null { String::new() } else { to_text(value, expr.ty) };
    match expr.ty {
        _ if *value == Value::Null => (typed_literal(value, expr.ty), Binding::Operand),
        SqlType::Boolean => (text.to_uppercase(), Binding::Operand),
        SqlType::Varchar => (quoted(&text), Binding::Operand),
        ty if ty.is_exact() && number(&text, expr.span).is_ok_and(|read| read == *expr) => (text, Binding::Sign),
        ty => (typed_literal(value, ty), Binding::Operand),
    }
}

fn typed_literal(value: &Value, ty: SqlType) -> String {
    match value {
        Value::Null => format!("NULL::{ty}"),
        Value::Int(stored)
            if planrun_value::parse(&to_text(value, ty), ty, Rounding::Nearest).as_ref() != Ok(value) =>
        {
            format!("@retype({stored})::{ty}")
        }
        _ => format!("{ty} {}", quoted(&to_text(value, ty))),
    }
}

fn symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Equal => "=",
        Comparison::NotEqual => "<>",
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterOrEqual => ">=",
        Comparison::Same => "IS NOT DISTINCT FROM",
    }
}

/// `head` and the terms with commas between them, or nothing if there are none.
fn clause(head: &str, terms: impl Iterator<Item = String>) -> String {
    let terms: Vec<String> = terms.collect();
    if terms.is_empty() { String::new() } else { format!("{head}{}", terms.join(", ")) }
}
