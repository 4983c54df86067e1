//! Window functions and their frames.

use planc_catalog::{self as catalog, Arg, Modifiers};
use planc_front::building::{PendingWindow, distances, row_count};
use planc_plan::{
    AggregateFunction, ColumnId, Diagnostic, Expr, Frame, FrameBound, FrameUnit, Result, SortKey, WindowCall,
    WindowFunction,
};
use planrun_abi::Value;

use crate::expr::{Row, big_int};
use crate::message::{Field, Message};
use crate::reader::{Reader, Rows};

const FRAME_FIELDS: [&str; 3] = ["boundsType", "lowerBound", "upperBound"];

/// The partitioning and the order of a window.
type Over = (Vec<Expr>, Vec<SortKey>);

/// One end of a frame, before its offset has a type.
struct Bound {
    kind: String,
    offset: Option<Arg>,
}

impl Reader<'_, '_> {
    /// Reads a `WindowFunction` message.
    pub fn window_function(&mut self, field: &Field, row: &mut Row) -> Result<Expr> {
        let message = field.aggregation(&[&FRAME_FIELDS[..], &["partitions", "sorts"]].concat())?;
        let Some(windows) = &mut row.windows else {
            return Err(Diagnostic::new(field.span, "a window function cannot be used here")
                .with_help("compute it in a `project` of its own"));
        };
        let over = self.over(&message, "partitions", row.columns)?;
        self.window_call(&message, over, row.columns, windows)
    }

    /// Reads a `ConsistentPartitionWindowRel` message.
    pub fn window_relation(&mut self, message: &Message) -> Result<Rows> {
        let input = self.relation(message.require("input")?)?;
        let (over, mut windows) = (self.over(message, "partitionExpressions", &input.columns)?, Vec::new());
        let values = message.list("windowFunctions")?.into_iter().map(|function| {
            self.window_call(&function.aggregation(&FRAME_FIELDS)?, over.clone(), &input.columns, &mut windows)
        });
        let values = values.collect::<Result<_>>()?;
        Ok(self.appended(Rows { node: PendingWindow::apply(windows, input.node, None, None), ..input }, values))
    }

    fn over(&mut self, message: &Message, partitions: &str, columns: &[ColumnId]) -> Result<Over> {
        Ok((self.values(message, partitions, &mut Row::of(columns))?, self.sort_keys(message, columns)?))
    }

    fn window_call(
        &mut self,
        message: &Message,
        (partition, mut order): Over,
        columns: &[ColumnId],
        windows: &mut Vec<PendingWindow>,
    ) -> Result<Expr> {
        let mut call = self.call(message, &mut Row::of(columns))?;
        let (name, span, distinct) = (call.name.clone(), call.span, message.is_distinct()?);
        let special = match catalog::is_window(&name) && !distinct {
            true => catalog::window(&name, call.take(), false, span)?,
            false => None,
        };
        let frame = match special {
            Some((WindowFunction::Nth { .. }, _)) | None => self.frame(message, &mut order)?,
            Some(_) => Frame::default(),
        };
        let is_datafusion = self.extensions.is_datafusion;
        let mut define = |function, ty| {
            let (column, call) = (self.binder.define(&name, ty), WindowCall { function, frame: frame.clone() });
            windows.push(PendingWindow::new(partition.clone(), order.clone(), column, call, span));
            Expr::column(column, ty, span)
        };
        match special {
            Some((function, ty)) => call.finish(define(function, ty)),
            None => call.aggregate(is_datafusion, Modifiers { distinct, ..Modifiers::default() }, &mut |mut part| {
                // Text is joined in the order of the frame.
                if part.function == AggregateFunction::StringAgg {
                    part.order.clear();
                }
                let ty = part.ty;
                define(WindowFunction::Aggregate(part), ty)
            }),
        }
    }

    fn frame(&mut self, message: &Message, order: &mut [SortKey]) -> Result<Frame> {
        let bounds = [self.bound(message.get("lowerBound"))?, self.bound(message.get("upperBound"))?];
        let unit = match (&*bounds[0].kind, &*bounds[1].kind) {
            ("unbounded", "unbounded") => FrameUnit::Rows,
            ("currentRow", "preceding") | ("following", "preceding" | "currentRow") => {
                return Err(Diagnostic::new(message.span, "the frame ends before it starts"));
            }
            _ => {
                let units = [("ROWS", FrameUnit::Rows), ("RANGE", FrameUnit::Range)];
                message.specified("boundsType", "BOUNDS_TYPE_", &units)?
            }
        };
        let offsets = bounds.iter().filter_map(|bound| bound.offset.clone());
        let mut offsets = match unit {
            FrameUnit::Range => distances(offsets.collect(), order, message.span)?,
            _ => offsets.map(row_count).collect::<Result<_>>()?,
        };
        let [start, end] = bounds.map(|bound| match &*bound.kind {
            "preceding" => FrameBound::Preceding(offsets.remove(0)),
            "following" => FrameBound::Following(offsets.remove(0)),
            "currentRow" => FrameBound::Current,
            _ => FrameBound::Unbounded,
        });
        Ok(Frame { unit, start, end })
    }

    fn bound(&mut self, field: Option<&Field>) -> Result<Bound> {
        let Some(field) = field else { return Ok(Bound { kind: "unbounded".into(), offset: None }) };
        let kind = field.choice("bound")?;
        let offset = match &*kind.name {
            "unbounded" | "currentRow" => return Ok(Bound { kind: kind.name, offset: None }),
            "preceding" | "following" => kind.message(&["offset", "offsetExpr"])?,
            _ => return Err(kind.unsupported("bound")),
        };
        let offset = match offset.get("offsetExpr") {
            Some(expression) => self.expression(expression, &mut Row::of(&[]))?,
            None => big_int(offset.number("offset")?, kind.span).into(),
        };
        if let Some(Value::Null | Value::Int(..0) | Value::Float(..0.0)) = offset.expr.as_literal() {
            return Err(Diagnostic::new(kind.span, "the offset of a frame cannot be negative or NULL"));
        }
        Ok(Bound { kind: kind.name, offset: Some(offset) })
    }
}
