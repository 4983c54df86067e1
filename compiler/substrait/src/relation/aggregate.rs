//! Aggregation and grouping sets.

use std::collections::HashMap;

use planc_catalog::{self as catalog, Modifiers};
use planc_front::building::{GROUPING_SETS, case};
use planc_plan::{Aggregate, AggregateCall, ColumnId, Comparison, Diagnostic, Expr, Node, Op, Result, Span};
use planrun_abi::{SqlType, Value};

use super::common;
use crate::expr::{Row, big_int};
use crate::message::{Field, Message};
use crate::reader::{Reader, Rows, at_position};

/// The last version of the specification for which DataFusion lays out grouping sets as it does internally.
const LAST_OWN_LAYOUT: u32 = 85;

/// An aggregation that is being read.
#[derive(Default)]
struct Grouping {
    keys: Vec<Expr>,
    key_positions: HashMap<Expr, usize>,
    /// Each set, as positions in `keys`.
    sets: Vec<Vec<usize>>,
    /// The column that numbers the sets, if there are several.
    set_column: Option<ColumnId>,
    calls: Vec<(ColumnId, AggregateCall)>,
    call_columns: HashMap<AggregateCall, ColumnId>,
}

impl Reader<'_, '_> {
    /// Reads an `AggregateRel` message. It gives the keys, the measures, and with several sets the set's number.
    pub(super) fn aggregate(&mut self, message: &Message) -> Result<Rows> {
        let (input, span) = (self.relation(message.require("input")?)?, message.span);
        let has_sets = message.list("groupings")?.len() > 1;
        let is_datafusion_sets = has_sets && self.extensions.is_datafusion;
        let has_own_layout = is_datafusion_sets
            && self.extensions.minor_version <= LAST_OWN_LAYOUT
            && common(message)?.get("emit").is_none();
        let (mut grouping, listed) = self.groupings(message, &input.columns, has_own_layout)?;
        grouping.set_column = has_sets.then(|| self.binder.define("set", SqlType::Integer));
        let keys = grouping.keys.iter().map(|key| {
            let name = key.as_column().map_or("key".into(), |column| self.binder.columns[column].name.clone());
            (self.binder.define(&name, key.ty), key.clone())
        });
        let keys: Vec<_> = keys.collect();

        let mut values: Vec<Expr> = listed.iter().map(|&key| self.binder.column(keys[key].0, span)).collect();
        if has_own_layout {
            values.push(self.absent_keys(&grouping, &listed, span)?);
        }
        for measure in message.list("measures")? {
            values.push(self.measure(&measure, &input.columns, &mut grouping)?);
        }
        values.extend(grouping.set_column.filter(|_| !has_own_layout).map(|column| match is_datafusion_sets {
            // Whether it means the set's number or a mask of its keys depends on a release that the plan does not name.
            true => catalog::error("GROUPING is not supported in plans of this DataFusion", SqlType::Integer, span),
            false => self.binder.column(column, span),
        }));
        let sets = grouping.set_column.map(|column| (column, grouping.sets));
        let node = Node::new(Op::Aggregate(Aggregate { input: input.node, keys, calls: grouping.calls, sets }), span);
        Ok(self.binder.columns_for(node, values).into())
    }

    /// The keys and sets, and the key at each of the first positions of the result.
    ///
    /// Sets refer to a list of expressions. In older plans each holds its own, and the result has the distinct ones.
    fn groupings(&mut self, message: &Message, columns: &[ColumnId], distinct: bool) -> Result<(Grouping, Vec<usize>)> {
        let (mut grouping, sets) = (Grouping::default(), message.list("groupings")?);
        if sets.len() > GROUPING_SETS {
            return Err(Diagnostic::new(message.span, format!("this has more than {GROUPING_SETS} grouping sets")));
        }
        let listed = grouping.add_keys(self.values(message, "groupingExpressions", &mut Row::of(columns))?);
        for set in &sets {
            let set = set.message(&["expressionReferences", "groupingExpressions"])?;
            let references = set.list("expressionReferences")?;
            let mut members = match references.is_empty() {
                true => grouping.add_keys(self.values(&set, "groupingExpressions", &mut Row::of(columns))?),
                false => {
                    references.iter().map(|it| at_position(&listed, it.number()?, it.span)).collect::<Result<_>>()?
                }
            };
            members.sort_unstable();
            members.dedup();
            grouping.sets.push(members);
        }
        let count = grouping.keys.len();
        if sets.len() < 2 && grouping.sets.first().map_or(0, Vec::len) != count {
            return Err(Diagnostic::new(message.span, "one of the `groupingExpressions` is in no grouping"));
        }
        Ok((grouping, if distinct || listed.is_empty() { (0..count).collect() } else { listed }))
    }

    fn measure(&mut self, field: &Field, columns: &[ColumnId], grouping: &mut Grouping) -> Result<Expr> {
        let measure = field.message(&["measure", "filter"])?;
        let function = measure.require("measure")?.aggregation(&["sorts"])?;
        let call = self.call(&function, &mut Row::of(columns))?;
        let (name, span) = (call.name.clone(), call.span);
        if name == "grouping" {
            let keys =
                call.args.iter().map(|arg| grouping.key_positions.get(&arg.expr).copied()).collect::<Option<Vec<_>>>();
            let keys = keys.ok_or_else(|| Diagnostic::new(span, "`grouping` takes only grouping expressions"))?;
            return call.finish(self.absent_keys(grouping, &keys, span)?);
        }
        let modifiers = Modifiers {
            distinct: function.is_distinct()?,
            filter: measure.get("filter").map(|filter| self.condition(filter, &mut Row::of(columns))).transpose()?,
            order: self.sort_keys(&function, columns)?,
        };
        call.aggregate(self.extensions.is_datafusion, modifiers, &mut |part| {
            let column = *grouping.call_columns.entry(part).or_insert_with_key(|part| {
                let column = self.binder.define(&name, part.ty);
                grouping.calls.push((column, part.clone()));
                column
            });
            self.binder.column(column, span)
        })
    }

    /// A bit for each of `keys` that a row's set lacks, with the last key in the lowest bit.
    fn absent_keys(&mut self, grouping: &Grouping, keys: &[usize], span: Span) -> Result<Expr> {
        let Some(column) = grouping.set_column else { return Ok(big_int(0, span)) };
        if keys.len() >= i64::BITS as usize {
            return Err(Diagnostic::new(span, "a mask of grouping expressions holds at most 63"));
        }
        self.binder.count_copied(grouping.sets.len(), span)?;
        let mask =
            |set: &Vec<usize>| keys.iter().fold(0, |mask, key| mask << 1 | i64::from(set.binary_search(key).is_err()));
        let is_set = |number: usize| {
            let number = Expr::literal(Value::Int(number as i128), SqlType::Integer, span);
            Expr::compare(Comparison::Equal, self.binder.column(column, span), number)
        };
        let masks = grouping.sets.iter().map(|set| big_int(mask(set), span));
        Ok(case((0..grouping.sets.len() - 1).map(is_set).collect(), masks.collect(), span))
    }
}

impl Grouping {
    /// The position of each of `values` among the keys, to which new ones are added.
    fn add_keys(&mut self, values: Vec<Expr>) -> Vec<usize> {
        let position = |value| {
            *self.key_positions.entry(value).or_insert_with_key(|value: &Expr| {
                self.keys.push(value.clone());
                self.keys.len() - 1
            })
        };
        values.into_iter().map(position).collect()
    }
}
