//! Calls over a window.

use std::collections::HashMap;

use planc_catalog::{self as catalog, Arg};
use planc_plan::{
    AggregateFunction, ColumnId, Diagnostic, Expr, Frame, FrameBound, FrameUnit, Node, Op, Result, SortKey, Span,
    Window, WindowCall, WindowFunction,
};
use planrun_abi::{SqlType, Value};
use sqlparser::ast::{self, NamedWindowExpr, NullTreatment, WindowFrameBound, WindowFrameUnits, WindowType};

use super::{Call, Computed, unify};
use crate::binder::Binder;
use crate::declare::declared_twice;
use crate::scope::{folded, unknown};
use crate::syntax::span_of;

/// What OVER or the WINDOW clause says.
#[derive(Clone, Default)]
pub struct WindowSpec {
    partition: Vec<Expr>,
    order: Vec<SortKey>,
    frame: Option<Frame>,
}

/// A call that waits for its node.
pub struct PendingWindow {
    partition: Vec<Expr>,
    order: Vec<SortKey>,
    column: ColumnId,
    call: WindowCall,
    span: Span,
}

impl PendingWindow {
    /// A call that will define `column`.
    pub fn new(partition: Vec<Expr>, order: Vec<SortKey>, column: ColumnId, call: WindowCall, span: Span) -> Self {
        Self { partition, order, column, call, span }
    }

    /// Every expression in it.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.partition.iter_mut().chain(self.order.iter_mut().map(|key| &mut key.expr)).chain(self.call.exprs_mut())
    }

    /// Appends `calls` to `input`, with a node for each different partitioning and order.
    pub fn apply(calls: Vec<Self>, input: Node, ties: Option<Vec<ColumnId>>, limit: Option<u64>) -> Node {
        let mut positions = HashMap::new();
        let mut groups = Vec::new();
        for Self { partition, order, column, call, span } in calls {
            let position = *positions.entry((partition.clone(), order.clone())).or_insert(groups.len());
            if position == groups.len() {
                groups.push((partition, order, Vec::new(), span));
            }
            groups[position].2.push((column, call));
        }
        groups.into_iter().fold(input, |input, (partition, order, calls, span)| {
            Node::new(Op::Window(Window { input, partition, order, ties: ties.clone(), calls, limit }), span)
        })
    }
}

impl Binder<'_, '_> {
    /// Binds the WINDOW clause. Called again, it binds the windows that failed for lack of an alias.
    pub fn name_windows(&mut self, definitions: &[ast::NamedWindowDefinition]) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        for ast::NamedWindowDefinition(name, definition) in definitions {
            let key = folded(&name.value);
            if !seen.insert(key.clone()) {
                return Err(declared_twice(&name.value, span_of(name.span)));
            }
            if !matches!(self.block().named_windows.get(&key), Some(Ok(_))) {
                let spec = match definition {
                    NamedWindowExpr::NamedWindow(other) => self.named_window(other),
                    NamedWindowExpr::WindowSpec(spec) => self.window_spec(spec, span_of(name.span)),
                };
                self.block().named_windows.insert(key, spec);
            }
        }
        Ok(())
    }

    pub(super) fn window_call(&mut self, call: &Call, over: &WindowType) -> Result<Expr> {
        let spec = match over {
            WindowType::NamedWindow(name) => self.named_window(name)?,
            WindowType::WindowSpec(spec) => self.window_spec(spec, call.span)?,
        };
        let earlier = self.block().windows.len();
        let (args, modifiers) = self.aggregate_inputs(&Call { name: call.name.clone(), nulls: None, ..*call })?;
        let from_last = call.name == "@nth_from_last";
        let name = if from_last { "nth_value" } else { &call.name };
        let ignore_nulls = call.nulls == Some(NullTreatment::IgnoreNulls);
        let modified = call.check_no_modifiers();
        let special = if catalog::is_window(name) && (modified.is_ok() || !call.is_aggregate()) {
            modified?;
            catalog::window(name, args.clone(), ignore_nulls, call.span)?
        } else {
            None
        };
        let is_ordered = !modifiers.order.is_empty();
        let value = match special {
            Some((mut function, ty)) => {
                if let WindowFunction::Nth { backwards, .. } = &mut function {
                    *backwards |= from_last;
                }
                self.define_window(&spec, name, function, ty, call.span)
            }
            None if ignore_nulls => return Err(Diagnostic::new(call.span, format!("`{name}` takes no IGNORE NULLS"))),
            None if call.is_aggregate() => call.typed(args, modifiers, &mut |mut part| {
                // Without an order of its own, text is joined in that of the frame.
                if !is_ordered && part.function == AggregateFunction::StringAgg {
                    part.order.clear();
                }
                let ty = part.ty;
                self.define_window(&spec, name, WindowFunction::Aggregate(part), ty, call.span)
            })?,
            None => {
                self.call(name, args, call.span)?;
                return Err(Diagnostic::new(
                    call.span,
                    format!("`{name}` is no aggregate or window function, so it takes no OVER"),
                ));
            }
        };
        for pending in &self.visible.blocks[self.level()].windows[earlier..] {
            let order = pending.order.iter().map(|key| &key.expr);
            for input in pending.partition.iter().chain(order).chain(pending.call.exprs()) {
                self.forbid(input, Computed::Window, "a window function", call.span)?;
            }
        }
        Ok(value)
    }

    fn define_window(
        &mut self,
        spec: &WindowSpec,
        name: &str,
        function: WindowFunction,
        ty: SqlType,
        span: Span,
    ) -> Expr {
        let framed = matches!(function, WindowFunction::Nth { .. } | WindowFunction::Aggregate(_));
        let call = WindowCall { function, frame: spec.frame.clone().filter(|_| framed).unwrap_or_default() };
        let shares = !self.optimised;
        let same = |pending: &&PendingWindow| {
            shares && pending.call == call && pending.partition == spec.partition && pending.order == spec.order
        };
        let known = self.block().windows.iter().find(same).map(|pending| pending.column);
        let column = known.unwrap_or_else(|| {
            let column = self.define_computed(Computed::Window, self.level(), name, ty, span);
            let WindowSpec { partition, order, .. } = spec.clone();
            self.block().windows.push(PendingWindow { partition, order, column, call, span });
            column
        });
        Expr::column(column, ty, span)
    }

    fn named_window(&mut self, name: &ast::Ident) -> Result<WindowSpec> {
        let windows = &self.block().named_windows;
        windows.get(&folded(&name.value)).cloned().unwrap_or_else(|| {
            let mut known: Vec<&str> = windows.keys().map(String::as_str).collect();
            known.sort_unstable();
            Err(unknown("window", &name.value, span_of(name.span), known.into_iter()))
        })
    }

    fn window_spec(&mut self, written: &ast::WindowSpec, span: Span) -> Result<WindowSpec> {
        let mut spec = WindowSpec::default();
        if let Some(name) = &written.window_name {
            spec = self.named_window(name)?;
            let clashes = [
                (!written.partition_by.is_empty() && !spec.partition.is_empty(), "a PARTITION BY"),
                (!written.order_by.is_empty() && !spec.order.is_empty(), "an ORDER BY"),
                (written.window_frame.is_some() && spec.frame.is_some(), "a frame"),
            ];
            if let Some((_, part)) = clashes.into_iter().find(|(clash, _)| *clash) {
                return Err(Diagnostic::new(
                    span_of(name.span),
                    format!("the window `{}` already has {part}", name.value),
                ));
            }
        }
        for key in &written.partition_by {
            spec.partition.extend(super::exprs(self.row(key)?));
        }
        spec.order.extend(self.sort_keys(&written.order_by)?);
        if let Some(frame) = &written.window_frame {
            spec.frame = Some(self.frame(frame, &mut spec.order, span)?);
        }
        Ok(spec)
    }

    fn frame(&mut self, written: &ast::WindowFrame, order: &mut [SortKey], span: Span) -> Result<Frame> {
        use WindowFrameBound::{CurrentRow, Following, Preceding};
        let bounds = [&written.start_bound, written.end_bound.as_ref().unwrap_or(&CurrentRow)];
        if matches!(
            bounds,
            [Following(None), _]
                | [_, Preceding(None)]
                | [CurrentRow, Preceding(_)]
                | [Following(_), Preceding(_) | CurrentRow]
        ) {
            return Err(Diagnostic::new(span, "the frame ends before it starts"));
        }
        let offsets = self.args(bounds.iter().filter_map(|bound| match bound {
            Preceding(offset) | Following(offset) => offset.as_deref(),
            CurrentRow => None,
        }))?;
        let (unit, offsets) = match written.units {
            WindowFrameUnits::Rows => (FrameUnit::Rows, counts(offsets)?),
            WindowFrameUnits::Groups => (FrameUnit::Groups, counts(offsets)?),
            WindowFrameUnits::Range => (FrameUnit::Range, distances(offsets, order, span)?),
        };
        let mut offsets = offsets.into_iter().map(|offset| match offset.as_literal() {
            Some(Value::Null | Value::Int(..0) | Value::Float(..0.0)) => {
                Err(Diagnostic::new(offset.span, "the offset of a frame cannot be negative or NULL"))
            }
            _ => Ok(offset),
        });
        let mut bound = |written: &WindowFrameBound| match written {
            CurrentRow => Ok(FrameBound::Current),
            Preceding(None) | Following(None) => Ok(FrameBound::Unbounded),
            Preceding(_) => offsets.next().expect("each offset was bound").map(FrameBound::Preceding),
            Following(_) => offsets.next().expect("each offset was bound").map(FrameBound::Following),
        };
        Ok(Frame { unit, start: bound(bounds[0])?, end: bound(bounds[1])? })
    }
}

fn counts(offsets: Vec<Arg>) -> Result<Vec<Expr>> {
    offsets.into_iter().map(crate::query::row_count).collect()
}

/// The offsets of a RANGE frame: INTERVALs for a key that is a time, and otherwise of one type with the key.
pub fn distances(offsets: Vec<Arg>, order: &mut [SortKey], span: Span) -> Result<Vec<Expr>> {
    let key = match order {
        _ if offsets.is_empty() => return Ok(Vec::new()),
        [key] => &mut key.expr,
        _ => return Err(Diagnostic::new(span, "RANGE with an offset needs exactly one ORDER BY term")),
    };
    match key.ty {
        ty if ty.is_numeric() => {
            let mut unified = unify([key.clone().into()].into_iter().chain(offsets).collect(), span)?;
            *key = unified.remove(0);
            Ok(unified)
        }
        SqlType::Date | SqlType::Time | SqlType::Timestamp | SqlType::TimestampTz | SqlType::Interval => {
            let interval = |offset: Arg| match key.ty == SqlType::Date && offset.expr.ty.is_integer() && !offset.loose {
                true => catalog::call("to_days", vec![offset], span),
                false => catalog::coerce(offset, SqlType::Interval),
            };
            offsets.into_iter().map(interval).collect()
        }
        ty => Err(Diagnostic::new(key.span, format!("RANGE with an offset cannot order by {ty}"))
            .with_help("use ROWS or GROUPS")),
    }
}
