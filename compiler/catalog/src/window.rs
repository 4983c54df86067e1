//! Window functions.

use planc_plan::WindowFunction::{self, *};
use planc_plan::{Diagnostic, Expr, Result, Span};
use planrun_abi::SqlType::{self, BigInt, Double};

use crate::builder::Builder;
use crate::registry::{CATALOG, Overloads, fixed};
use crate::signature::Signature;
use crate::{Arg, literal};

pub(crate) type Expansion = Box<dyn Fn(Builder, Vec<Expr>) -> WindowFunction + Send + Sync>;
type Windows = Overloads<Expansion>;

/// Whether `name` is a window function. Any aggregate can be used over a window too.
pub fn is_window(name: &str) -> bool {
    CATALOG.windows.has(name)
}

/// A call of a window function, with its type, or `None` if `name` is not one.
pub fn window(name: &str, args: Vec<Arg>, ignore_nulls: bool, span: Span) -> Result<Option<(WindowFunction, SqlType)>> {
    if !is_window(name) {
        return Ok(None);
    }
    let (expansion, args) = CATALOG.windows.resolve(name, args, span)?;
    let mut function = expansion(Builder { span }, args);
    let ty = match &mut function {
        Shift { value, ignore_nulls: skips, .. } | Nth { value, ignore_nulls: skips, .. } => {
            *skips = ignore_nulls;
            value.ty
        }
        _ if ignore_nulls => return Err(Diagnostic::new(span, format!("`{name}` does not support IGNORE NULLS"))),
        Ntile(buckets) if literal::integer(buckets).is_some_and(|buckets| buckets < 1) => {
            return Err(Diagnostic::new(buckets.span, "`ntile` needs at least one bucket"));
        }
        PercentRank | CumeDist => Double,
        _ => BigInt,
    };
    Ok(Some((function, ty)))
}

pub(crate) fn declarations() -> Windows {
    let mut all = Windows::new("Window functions");
    all.add("row_number() BIGINT", "The row's position in its partition, from 1.", |_, []| RowNumber);
    all.add("rank() BIGINT", "The position of the row's first peer.", |_, []| Rank);
    all.add("dense_rank rank_dense() BIGINT", "The rank without gaps.", |_, []| DenseRank);
    all.add("percent_rank() DOUBLE", "`(rank - 1) / (rows - 1)`, or 0 for one row.", |_, []| PercentRank);
    all.add("cume_dist() DOUBLE", "The share of the rows up to the last peer.", |_, []| CumeDist);
    all.add("ntile(buckets BIGINT) BIGINT", "The row's bucket, of so many even ones.", |_, [buckets]| Ntile(buckets));
    all.add("lag(value T, offset BIGINT = 1) T", "The value so many rows earlier.", |at, [value, offset]| {
        shift(true, [at.null(value.ty), value, offset])
    });
    all.add("lag(value T, offset BIGINT, default T) T", "`default` if there is no such row.", |_, args| {
        let [value, offset, default] = args;
        shift(true, [default, value, offset])
    });
    all.add("lead(value T, offset BIGINT = 1) T", "The value so many rows later.", |at, [value, offset]| {
        shift(false, [at.null(value.ty), value, offset])
    });
    all.add("lead(value T, offset BIGINT, default T) T", "`default` if there is no such row.", |_, args| {
        let [value, offset, default] = args;
        shift(false, [default, value, offset])
    });
    all.add("first_value first(value T) T", "The value in the frame's first row.", |at, [value]| Nth {
        backwards: false,
        value,
        position: at.bigint(1),
        ignore_nulls: false,
    });
    all.add("last_value last(value T) T", "The value in the frame's last row.", |at, [value]| Nth {
        backwards: true,
        value,
        position: at.bigint(1),
        ignore_nulls: false,
    });
    all.add("nth_value(value T, position BIGINT) T", "The value in that row of the frame.", |_, [value, position]| {
        Nth { backwards: false, value, position, ignore_nulls: false }
    });
    all
}

impl Windows {
    fn add<const N: usize>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        expand: fn(Builder, [Expr; N]) -> WindowFunction,
    ) {
        self.push(Signature::parse(signature, doc), Box::new(move |at, args| expand(at, fixed(args))));
    }
}

fn shift(backwards: bool, [default, value, offset]: [Expr; 3]) -> WindowFunction {
    Shift { backwards, value, offset, default, ignore_nulls: false }
}
