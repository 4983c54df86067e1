//! Relations inside expressions.

use planc_front::building::{Relation, exists, not};
use planc_plan::Comparison::*;
use planc_plan::{Expr, Result};

use super::Row;
use crate::message::Field;
use crate::reader::Reader;

impl Reader<'_, '_> {
    pub(super) fn subquery(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let kind = field.choice("subquery")?;
        let span = kind.span;
        match &*kind.name {
            "scalar" => {
                let rows = self.inner(kind.message(&["input"])?.require("input")?, row)?;
                self.binder.only_value(rows, span)
            }
            "inPredicate" => {
                let predicate = kind.message(&["needles", "haystack"])?;
                predicate.require("needles")?;
                let needles = self.expressions(&predicate, "needles", row)?;
                let haystack = self.inner(predicate.require("haystack")?, row)?;
                self.binder.any_of_rows(Equal, needles, haystack, span)
            }
            "setPredicate" => {
                let predicate = kind.message(&["predicateOp", "tuples"])?;
                predicate.specified("predicateOp", "PREDICATE_OP_", &[("EXISTS", ())])?;
                Ok(exists(self.inner(predicate.require("tuples")?, row)?.node, span))
            }
            "setComparison" => {
                let message = kind.message(&["reductionOp", "comparisonOp", "left", "right"])?;
                let operators = [
                    ("EQ", Equal),
                    ("NE", NotEqual),
                    ("LT", Less),
                    ("GT", Greater),
                    ("LE", LessOrEqual),
                    ("GE", GreaterOrEqual),
                ];
                let comparison = message.specified("comparisonOp", "COMPARISON_OP_", &operators)?;
                let of_all = message.specified("reductionOp", "REDUCTION_OP_", &[("ANY", false), ("ALL", true)])?;
                let left = vec![self.expression(message.require("left")?, row)?];
                let right = self.inner(message.require("right")?, row)?;
                match comparison.negated().filter(|_| of_all) {
                    Some(opposite) => Ok(not(self.binder.any_of_rows(opposite, left, right, span)?, span)),
                    None => self.binder.any_of_rows(comparison, left, right, span),
                }
            }
            _ => Err(kind.unsupported("subquery")),
        }
    }

    /// A relation for which `row` is one step out.
    fn inner(&mut self, field: &Field, row: &Row) -> Result<Relation> {
        self.outer.push(row.columns.to_vec());
        let rows = self.relation(field)?;
        self.outer.pop();
        Ok(self.named(rows))
    }
}
