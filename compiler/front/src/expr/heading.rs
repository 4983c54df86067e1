//! The heading of a result column that has no alias.

use sqlparser::ast::{self, BinaryOperator, CastKind, InTarget, UnaryOperator};

use super::{chain, connective};
use crate::binder::Binder;
use crate::syntax::unwrapped;

impl Binder<'_, '_> {
    /// Operators, casts and plain calls are spelled as DuckDB spells them, and anything else as it was written.
    pub fn heading(&self, expr: &ast::Expr) -> String {
        let mut heading = String::new();
        self.spell(expr, &mut heading);
        heading
    }

    fn spell(&self, written: &ast::Expr, out: &mut String) {
        use ast::Expr as Sql;
        let mut form =
            |pattern: &str, separator: &str, operands: &[&ast::Expr]| self.fill(pattern, separator, operands, out);
        match unwrapped(written) {
            Sql::Identifier(name) => out.push_str(&name.value),
            Sql::Value(value) => out.push_str(&value.to_string()),
            chained @ Sql::BinaryOp { op, .. } if connective(chained).is_some() => {
                form("(_)", &format!(" {op} "), &chain(chained, op))
            }
            Sql::BinaryOp { left, op: BinaryOperator::NotEq, right } => form("(_ != _)", "", &[left, right]),
            Sql::BinaryOp { left, op, right } => form("(_)", &format!(" {op} "), &[left, right]),
            Sql::UnaryOp { op: UnaryOperator::Not, expr } => form("(NOT _)", "", &[expr]),
            Sql::UnaryOp { op: UnaryOperator::Minus, expr } if matches!(**expr, Sql::Value(_)) => {
                form("-_", "", &[expr])
            }
            Sql::UnaryOp { op, expr } => form(&format!("({op}(_))"), "", &[expr]),
            Sql::IsNull(expr) => form("(_ IS NULL)", "", &[expr]),
            Sql::IsNotNull(expr) => form("(_ IS NOT NULL)", "", &[expr]),
            Sql::IsDistinctFrom(left, right) => form("(_ IS DISTINCT FROM _)", "", &[left, right]),
            Sql::IsNotDistinctFrom(left, right) => form("(_ IS NOT DISTINCT FROM _)", "", &[left, right]),
            Sql::Between { expr, negated: false, low, high } => form("(_ BETWEEN _ AND _)", "", &[expr, low, high]),
            Sql::In { expr, target: InTarget::List(list), negated: false, .. } => {
                form("(_ IN (_))", ", ", &[&**expr].into_iter().chain(list).collect::<Vec<_>>());
            }
            Sql::Cast { kind, expr, data_type, .. } => {
                form(if *kind == CastKind::TryCast { "TRY_CAST" } else { "CAST" }, "", &[]);
                form("(_", "", &[expr]);
                out.push_str(&format!(" AS {})", data_type.to_string().replace(',', ", ")));
            }
            _ => {
                let call =
                    self.as_call(written).ok().flatten().filter(|call| call.order.is_empty() && call.nulls.is_none());
                let Some((args, call)) = call.and_then(|call| Some((call.positional().ok()?, call))) else {
                    return self.quote(written, out);
                };
                match (call.name.as_str(), args.len()) {
                    ("count", 0) => out.push_str("count_star"),
                    ("coalesce", _) => out.push_str("COALESCE"),
                    (_, 0) => return self.quote(written, out),
                    (name, _) => out.push_str(name),
                }
                self.fill(if call.distinct { "(DISTINCT _)" } else { "(_)" }, ", ", &args, out);
                call.filter.into_iter().for_each(|filter| self.fill(" FILTER (WHERE _)", "", &[filter], out));
            }
        }
    }

    /// Writes `pattern` with an operand for each `_`. The last takes all that are left, with `separator` between them.
    fn fill(&self, pattern: &str, separator: &str, operands: &[&ast::Expr], out: &mut String) {
        if operands.is_empty() {
            return out.push_str(&pattern.replace("(_)", "()"));
        }
        let pieces: Vec<&str> = pattern.split('_').collect();
        for (position, operand) in operands.iter().enumerate() {
            out.push_str(if position + 1 < pieces.len() { pieces[position] } else { separator });
            self.spell(operand, out);
        }
        out.push_str(pieces[pieces.len() - 1]);
    }

    fn quote(&self, written: &ast::Expr, out: &mut String) {
        out.push_str(&self.span(written).text(self.sources).split_whitespace().collect::<Vec<_>>().join(" "));
    }
}
