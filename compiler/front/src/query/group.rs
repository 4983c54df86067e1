//! GROUP BY and grouping sets.

use std::collections::HashMap;

use planc_plan::{
    Aggregate, AggregateCall, ColumnId, Columns, Comparison, Diagnostic, Expr, ExprKind, Function, Node, Op, Primitive,
    Result, Span,
};
use planrun_abi::{SqlType, Value};
use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};
use sqlparser::keywords::Keyword;

use super::Item;
use super::order::ordinal;
use crate::binder::Binder;
use crate::expr::{Computed, big_int, case};
use crate::limits;
use crate::scope::Scope;
use crate::syntax::{unsupported, unwrapped};

/// Grouping sets, as positions of keys.
type Sets = Vec<Vec<usize>>;

/// What tells groups apart.
pub struct Grouping {
    /// The keys.
    pub keys: Vec<Expr>,
    /// The grouping sets, if there are any.
    pub sets: Option<Sets>,
    /// Where it is written.
    pub span: Span,
}

/// Turns expressions over the input of a grouping into ones over its result.
pub struct Grouped {
    /// The column of each key.
    pub keys: Vec<ColumnId>,
    /// The column that numbers the grouping sets.
    pub set: Option<ColumnId>,
    /// What stands for a column that is a key, and for a call of `grouping()`.
    columns: HashMap<ColumnId, Expr>,
    /// The other keys.
    computed: Vec<(ColumnId, Expr)>,
}

impl Grouping {
    /// A grouping without sets.
    pub fn plain(keys: Vec<Expr>, span: Span) -> Self {
        Self { keys, sets: None, span }
    }

    /// Every leading run of `units`, longest first.
    pub fn rollup(units: &[Vec<usize>], span: Span) -> Result<Sets> {
        check_count(units.len() + 1, span)?;
        Ok((0..=units.len()).rev().map(|length| units[..length].concat()).collect())
    }

    /// Every choice among `units`.
    pub fn cube(units: &[Vec<usize>], span: Span) -> Result<Sets> {
        units.iter().try_fold(vec![Vec::new()], |sets, unit| product(&sets, &[unit.clone(), Vec::new()], span))
    }

    fn position(&mut self, key: Expr) -> usize {
        self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}

fn product(left: &[Vec<usize>], right: &[Vec<usize>], span: Span) -> Result<Sets> {
    check_count(left.len() * right.len(), span)?;
    Ok(left.iter().flat_map(|left| right.iter().map(move |right| [&left[..], right].concat())).collect())
}

fn check_count(sets: usize, span: Span) -> Result<()> {
    if sets > limits::GROUPING_SETS {
        return Err(Diagnostic::new(span, format!("this makes more than {} grouping sets", limits::GROUPING_SETS)));
    }
    Ok(())
}

impl Binder<'_, '_> {
    pub(super) fn group_by(&mut self, written: &GroupByExpr, items: &[Item], select: Span) -> Result<Option<Grouping>> {
        let (mut sets, mut grouping) = (vec![Vec::new()], Grouping::plain(Vec::new(), select));
        let modifiers = match written {
            GroupByExpr::Expressions(terms, modifiers) => {
                let Some(first) = terms.first() else { return Ok(None) };
                grouping.span = match self.schemas.places.expr(first) {
                    Some(first) => self.schemas.places.word_before(first, Keyword::GROUP),
                    None => self.schemas.places.word_after(select, Keyword::GROUP),
                };
                for term in terms {
                    sets = product(&sets, &self.sets_of(term, items, &mut grouping)?, grouping.span)?;
                }
                modifiers
            }
            GroupByExpr::All(modifiers) => {
                let plain = items
                    .iter()
                    .map(|item| &item.value.expr)
                    .filter(|expr| self.find_computed(expr, Computed::Aggregate, self.level()).is_none());
                let (varying, constant): (Vec<_>, Vec<_>) = plain.partition(|expr| !expr.mentions().is_empty());
                let only_constants = constant.len() == items.len();
                sets[0] = (if only_constants { constant } else { varying })
                    .into_iter()
                    .map(|key| grouping.position(key.clone()))
                    .collect();
                modifiers
            }
        };
        for modifier in modifiers {
            let units: Sets = (0..grouping.keys.len()).map(|position| vec![position]).collect();
            sets = match modifier {
                GroupByWithModifier::Rollup if sets.len() == 1 => Grouping::rollup(&units, grouping.span)?,
                GroupByWithModifier::Cube if sets.len() == 1 => Grouping::cube(&units, grouping.span)?,
                _ => return Err(unsupported(grouping.span, "this modifier of GROUP BY")),
            };
        }
        grouping.sets = Some(sets).filter(|sets| sets.len() > 1);
        Ok(Some(grouping))
    }

    /// The node that groups `input`. `groupings` are the arguments of each call of `grouping()`.
    pub fn aggregate(
        &mut self,
        input: Node,
        Grouping { keys, sets, span }: Grouping,
        calls: Vec<(ColumnId, AggregateCall)>,
        groupings: &HashMap<ColumnId, Vec<Expr>>,
    ) -> Result<(Node, Grouped)> {
        let mut sets = sets.map(|sets| (self.define("grouping_set", SqlType::Integer), sets));
        for set in sets.iter_mut().flat_map(|(_, sets)| sets) {
            set.sort_unstable();
            set.dedup();
        }
        let mut grouped = Grouped {
            keys: Vec::new(),
            set: sets.as_ref().map(|(set, _)| *set),
            columns: HashMap::new(),
            computed: Vec::new(),
        };
        let mut groupings: Vec<_> = groupings.iter().collect();
        groupings.sort_unstable_by_key(|(column, _)| **column);
        for (column, args) in groupings {
            let positions = args.iter().map(|arg| {
                keys.iter()
                    .position(|key| key == arg)
                    .ok_or_else(|| Diagnostic::new(arg.span, "`grouping` takes keys of the GROUP BY"))
            });
            let positions: Vec<usize> = positions.collect::<Result<_>>()?;
            let value = sets
                .as_ref()
                .map_or(big_int(0, args[0].span), |(set, sets)| grouping_bits(*set, sets, &positions, args[0].span));
            self.count_copied(crate::walk::size(&value), span)?;
            grouped.columns.insert(*column, value);
        }
        for key in &keys {
            let name = key.as_column().map_or("key".into(), |column| self.columns[column].name.clone());
            let column = self.define(&name, key.ty);
            grouped.keys.push(column);
            match key.as_column() {
                Some(input) => _ = grouped.columns.insert(input, self.column(column, key.span)),
                None => grouped.computed.push((column, key.clone())),
            }
        }
        let keys = grouped.keys.iter().copied().zip(keys).collect();
        Ok((Node::new(Op::Aggregate(Aggregate { input, keys, calls, sets }), span), grouped))
    }

    fn sets_of(&mut self, term: &ast::Expr, items: &[Item], grouping: &mut Grouping) -> Result<Sets> {
        let span = grouping.span;
        let call = self.as_call(term)?.filter(|call| matches!(call.name.as_str(), "rollup" | "cube"));
        let (is_cube, units): (bool, Vec<&[ast::Expr]>) = match (unwrapped(term), call) {
            (ast::Expr::Rollup(units), _) => (false, units.iter().map(Vec::as_slice).collect()),
            (ast::Expr::Cube(units), _) => (true, units.iter().map(Vec::as_slice).collect()),
            (_, Some(call)) => {
                (call.name == "cube", call.positional()?.into_iter().map(std::slice::from_ref).collect())
            }
            (ast::Expr::GroupingSets(members), _) => {
                let mut sets = Vec::new();
                for member in members {
                    sets.extend(self.sets_of_all(member, items, grouping)?);
                    check_count(sets.len(), span)?;
                }
                return Ok(sets);
            }
            (ast::Expr::Tuple(terms), _) => return self.sets_of_all(terms, items, grouping),
            _ => {
                let key = match ordinal(term, items, self.span(term))? {
                    Some(item) => item.value.expr.clone(),
                    None => self.arg(term)?.expr,
                };
                self.forbid(&key, Computed::Aggregate, "GROUP BY", self.span(term))?;
                self.check_width(grouping.keys.len(), span)?;
                return Ok(vec![vec![grouping.position(key)]]);
            }
        };
        let units = units.into_iter().map(|unit| match <[_; 1]>::try_from(self.sets_of_all(unit, items, grouping)?) {
            Ok([set]) => Ok(set),
            Err(_) => Err(unsupported(span, "nesting in ROLLUP or CUBE")),
        });
        let units: Sets = units.collect::<Result<_>>()?;
        if is_cube { Grouping::cube(&units, span) } else { Grouping::rollup(&units, span) }
    }

    fn sets_of_all(&mut self, terms: &[ast::Expr], items: &[Item], grouping: &mut Grouping) -> Result<Sets> {
        terms.iter().try_fold(vec![Vec::new()], |sets, term| {
            product(&sets, &self.sets_of(term, items, grouping)?, grouping.span)
        })
    }
}

/// A bit for each of the keys at `positions`, which is set where the row's grouping set lacks it.
fn grouping_bits(set: ColumnId, sets: &[Vec<usize>], positions: &[usize], span: Span) -> Expr {
    let bits = |set: &Vec<usize>| {
        big_int(positions.iter().fold(0, |bits, key| bits << 1 | usize::from(set.binary_search(key).is_err())), span)
    };
    let is_set = |number: usize| {
        let number = Expr::literal(Value::Int(number as i128), SqlType::Integer, span);
        Expr::compare(Comparison::Equal, Expr::column(set, SqlType::Integer, span), number)
    };
    case((0..sets.len() - 1).map(is_set).collect(), sets.iter().map(bits).collect(), span)
}

impl Grouped {
    /// Replaces the keys in `expr` by their columns, and refuses any other column of `input`.
    pub fn lift(&self, expr: &mut Expr, input: &Scope, columns: &Columns) -> Result<()> {
        match self.computed.iter().find(|(_, key)| key == expr) {
            Some((column, _)) => expr.kind = ExprKind::Column(*column),
            None => self.lift_part(expr, input, columns)?,
        }
        Ok(())
    }

    /// Constants stay here even if they are keys, since a function may need one to be a literal.
    fn lift_part(&self, expr: &mut Expr, input: &Scope, columns: &Columns) -> Result<()> {
        if let Some((column, _)) = self.computed.iter().find(|(_, key)| key == expr && !key.mentions().is_empty()) {
            expr.kind = ExprKind::Column(*column);
            return Ok(());
        }
        match &mut expr.kind {
            ExprKind::Column(column) => match self.columns.get(column) {
                Some(lifted) => expr.kind = lifted.kind.clone(),
                None if input.contains(*column) => {
                    let name = input
                        .fields()
                        .iter()
                        .find(|field| field.column == *column)
                        .map_or(&columns[*column].name, |field| &field.name);
                    return Err(Diagnostic::new(expr.span, format!("`{name}` is neither grouped nor aggregated"))
                        .with_help(format!("group by it, or use an aggregate such as `min({name})`")));
                }
                None => {}
            },
            // A cast of a quotient to DECIMAL has swallowed the quotient, which may be a key.
            ExprKind::Call(Function::Primitive(Primitive::DivideExactly), operands) => {
                let quotient = ExprKind::Call(Function::Primitive(Primitive::Divide), operands.clone());
                if let Some((column, key)) = self.computed.iter().find(|(_, key)| key.kind == quotient) {
                    expr.kind = ExprKind::Cast(Box::new(Expr::column(*column, key.ty, expr.span)));
                    return Ok(());
                }
            }
            ExprKind::Subquery(subquery) => self.lift_below(subquery.query_mut(), input, columns)?,
            _ => {}
        }
        expr.operands_mut().into_iter().try_for_each(|operand| self.lift_part(operand, input, columns))
    }

    fn lift_below(&self, node: &mut Node, input: &Scope, columns: &Columns) -> Result<()> {
        node.inputs_mut().into_iter().try_for_each(|node| self.lift_below(node, input, columns))?;
        node.exprs_mut().into_iter().try_for_each(|expr| self.lift_part(expr, input, columns))
    }
}
