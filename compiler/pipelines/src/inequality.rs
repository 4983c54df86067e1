//! Inequalities between the sides of a join, by which a probe searches the table.
//!
//! They only narrow the candidates: the probe's check still evaluates every conjunct, in order. So here an operand
//! that fails passes, and leaves its error to the check.

use std::collections::BTreeSet;

use planc_plan::{Column, ColumnId, Comparison, Expr, ExprKind, Facts, Join, JoinKind, Result, SortKey};
use planrun_abi::{Call, Physical, Search, SqlType, Store, TableOrder};

use crate::filter::all_of;
use crate::layout::Field;
use crate::list::Fields;
use crate::lowering::{Lowering, Needed};
use crate::sort::order_keys;
use crate::stream::Stream;
use crate::{Body, Term};

/// The inequalities that a join searches by, named as in [`Search`].
pub struct Inequalities {
    upper: Inequality,
    lower: Option<Inequality>,
    second: Option<Inequality>,
    /// For an ASOF join, the columns that choose between equally near partners.
    ties: Option<Vec<ColumnId>>,
}

/// The columns of a join table that hold the right operands.
#[derive(Clone, Copy)]
pub struct Operands {
    first: ColumnId,
    second: Option<ColumnId>,
}

/// A comparison with the left side's expression first.
#[derive(Clone)]
struct Inequality {
    left: Expr,
    how: Comparison,
    right: Expr,
}

impl Inequalities {
    /// Picks among a join's conjuncts: both ends of a range if there is one, and else those of an interval.
    pub fn find(join: &Join, right_columns: &Needed) -> Option<Self> {
        let mut all: Vec<_> = join.on.iter().filter_map(|conjunct| Inequality::new(conjunct, right_columns)).collect();
        let ties = matches!(join.kind, JoinKind::AsOf { .. }).then(|| join.right.columns());
        let upper = match (&ties, &join.on.last()?.kind) {
            (Some(_), ExprKind::Compare(how, pair)) => {
                Inequality { left: pair[0].clone(), how: *how, right: pair[1].clone() }
            }
            _ => all.iter().find(|one| all.iter().any(|other| one.is_closed_by(other))).or(all.first())?.clone(),
        };
        let lower = all.iter().position(|other| upper.is_closed_by(other)).map(|position| all.remove(position));
        all.retain(|other| other.right != upper.right || other.wants_great() != upper.wants_great());
        let second = all.iter().find(|other| other.wants_great() != upper.wants_great()).or(all.first()).cloned();
        Some(Self { upper, lower, second, ties })
    }

    /// The right side's columns that the table needs beside the operands.
    pub fn ties(&self) -> &[ColumnId] {
        self.ties.as_deref().unwrap_or_default()
    }

    /// What must be true of a row of the right side for it to have a partner.
    pub fn findable(&self, lowering: &Lowering<'_>, stream: &Stream) -> Vec<Expr> {
        let operands = std::iter::once(&self.upper).chain(&self.second).map(|inequality| &inequality.right);
        let operands = operands.map(|operand| stream.expanded(operand));
        operands.filter(|operand| lowering.judge(stream, operand).facts.nullable).map(may_pass).collect()
    }
}

impl Operands {
    pub fn columns(self) -> impl Iterator<Item = ColumnId> {
        std::iter::once(self.first).chain(self.second)
    }
}

impl Lowering<'_> {
    /// Gives the right side's stream a column for each operand.
    pub fn operands(&mut self, stream: &mut Stream, inequalities: &Inequalities) -> Result<Operands> {
        let mut column = |inequality: &Inequality| self.column_for(stream, &attempted(inequality.right.clone()));
        Ok(Operands {
            first: column(&inequalities.upper)?,
            second: inequalities.second.as_ref().map(column).transpose()?,
        })
    }

    /// Describes the order of a table of about `heat` rows.
    pub fn table_order(
        &mut self,
        (inequalities, operands): (&Inequalities, Operands),
        kind: JoinKind,
        has_keys: bool,
        (store, fields): (&Store, &Fields),
        heat: f64,
    ) -> Result<TableOrder> {
        let word = self.out.columns.push(Column { name: "_word".into(), ty: SqlType::BigInt });
        let fields = [&fields[..], &[(word, Field::word(0), Facts::of(SqlType::BigInt, false))]].concat();
        // NULL stands for an operand that failed, or is a tie that loses.
        let key = |column, descending| (column, SortKey { expr: self.column(column), descending, nulls_first: true });
        let mut keys = Vec::from_iter(has_keys.then(|| key(word, false)));
        keys.push(key(operands.first, inequalities.upper.wants_great()));
        keys.extend(inequalities.ties().iter().filter(|&&tie| tie != operands.first).map(|&tie| key(tie, true)));
        let second = operands.second.zip(inequalities.second.as_ref());
        let second = second.map(|(column, inequality)| key(column, inequality.wants_great()));

        let second = second.map(|(column, key)| order_keys(self, &fields, &[(column, &key)]));
        let keys: Vec<_> = keys.iter().map(|(column, key)| (*column, key)).collect();
        Ok(TableOrder {
            sort: self.order(store.clone(), &fields, &keys, heat, heat)?.0,
            second: second.map(|keys| self.kernel("compare", heat, Body::Compare(keys))),
            nearest: inequalities.ties.is_some(),
            marks_only: matches!(kind, JoinKind::RightSemi | JoinKind::RightAnti),
        })
    }

    /// The tests of a search, in a stream that has the columns of both sides.
    ///
    /// The left operands are computed ahead only if the table `is_surely_searched`.
    pub fn search(
        &mut self,
        stream: &mut Stream,
        (inequalities, operands): (&Inequalities, Operands),
        is_surely_searched: bool,
        check: &Call,
    ) -> Result<Search> {
        let mut reads = BTreeSet::new();
        let mut test = |inequality: &Inequality, right: ColumnId| -> Result<Call> {
            let mut computed = |lowering: &mut Self, expr: Expr| -> Result<Expr> {
                let column = lowering.column_for(stream, &expr)?;
                lowering.work_out(stream, is_surely_searched.then_some(column))?;
                Ok(stream.expanded(&lowering.column(column)))
            };
            let left = computed(self, attempted(inequality.left.clone()))?;
            let mut test = Expr::compare(inequality.how, left, self.column(right));
            if inequality.left.can_fail() || inequality.right.can_fail() {
                let both = vec![computed(self, may_pass(inequality.left.clone()))?, or_true(test)];
                test = all_of(both).expect("there are two conditions");
            }
            let call = self.term("search", stream, Term::IsTrue(test), Physical::I8)?;
            reads.extend(call.inputs.iter().filter(|slot| !check.inputs.contains(slot)));
            Ok(call)
        };
        let upper = test(&inequalities.upper, operands.first)?;
        let lower = inequalities.lower.as_ref().map(|lower| test(lower, operands.first)).transpose()?;
        let second = inequalities.second.as_ref().zip(operands.second);
        let second = second.map(|(second, right)| test(second, right)).transpose()?;
        Ok(Search { upper, lower, second, reads: reads.into_iter().collect() })
    }
}

impl Inequality {
    fn new(conjunct: &Expr, right_columns: &Needed) -> Option<Self> {
        use Comparison::*;
        let ExprKind::Compare(how @ (Less | LessOrEqual | Greater | GreaterOrEqual), pair) = &conjunct.kind else {
            return None;
        };
        let (left, right) = by_side(pair, right_columns)?;
        let how = if *left == pair[0] { *how } else { how.flipped() };
        Some(Self { left: left.clone(), how, right: right.clone() })
    }

    /// Whether the greater a right operand is, the likelier it passes.
    fn wants_great(&self) -> bool {
        matches!(self.how, Comparison::Less | Comparison::LessOrEqual)
    }

    /// Whether `other` bounds the same operand from the other end. Operands that fail can lie at one end only.
    fn is_closed_by(&self, other: &Self) -> bool {
        self.right == other.right && self.wants_great() != other.wants_great() && !self.right.can_fail()
    }
}

/// The operands of a comparison, the left side's first, if there is one of each side.
pub fn by_side<'e>(pair: &'e [Expr; 2], right_columns: &Needed) -> Option<(&'e Expr, &'e Expr)> {
    let is_of = |expr: &Expr, right: bool| {
        let columns = expr.columns();
        !columns.is_empty() && columns.iter().all(|column| right_columns.contains(column) == right)
    };
    let sides = [(&pair[0], &pair[1]), (&pair[1], &pair[0])];
    sides.into_iter().find(|(left, right)| is_of(left, false) && is_of(right, true))
}

/// The expression, or NULL where it fails.
fn attempted(expr: Expr) -> Expr {
    let (ty, span) = (expr.ty, expr.span);
    if expr.can_fail() { Expr::new(ExprKind::Try(Box::new(expr)), ty, span) } else { expr }
}

/// Whether an operand has a value or fails.
fn may_pass(operand: Expr) -> Expr {
    let span = operand.span;
    let boolean = |kind| Expr::new(kind, SqlType::Boolean, span);
    let has_value = boolean(ExprKind::Not(Box::new(boolean(ExprKind::IsNull(Box::new(operand))))));
    if has_value.can_fail() { or_true(attempted(has_value)) } else { has_value }
}

fn or_true(condition: Expr) -> Expr {
    let span = condition.span;
    Expr::new(ExprKind::Coalesce(vec![condition, Expr::boolean(true, span)]), SqlType::Boolean, span)
}
