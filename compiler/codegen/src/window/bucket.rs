//! Access by position to a bucket's rows and arrays.

use planc_machine::{Code, Int, Ty, Val, Variable};
use planc_pipelines::Field;
use planc_plan::Expr;
use planc_scalar::{Evaluator, SqlValue};
use planrun_abi::{SlotId, WindowArray};

use crate::frame::{Frame, STATE, store_field};

/// Sorted rows that make up whole partitions.
pub struct Bucket<'f, 'a, 'c> {
    pub frame: &'f mut Frame<'a, 'c>,
    /// The number of rows.
    pub len: Val<'c>,
    rows: SlotId,
    arrays: [Val<'c>; WindowArray::COUNT],
}

/// Follows a walk over every row through the runs that an array starts: partitions, or groups of peers.
#[derive(Clone, Copy)]
pub struct Runs<'c> {
    starts: Val<'c>,
    index: Variable<'c>,
}

/// Neighbouring rows.
#[derive(Clone, Copy)]
pub struct Run<'c> {
    /// Its number in the bucket.
    pub index: Val<'c>,
    pub start: Val<'c>,
    pub end: Val<'c>,
}

impl<'f, 'a, 'c> Bucket<'f, 'a, 'c> {
    pub fn new(code: &Code<'_, 'c>, frame: &'f mut Frame<'a, 'c>, rows: SlotId) -> Self {
        let arrays = std::array::from_fn(|array| frame.vector(code, 1 + array).data);
        Self { len: frame.rows, frame, rows, arrays }
    }

    pub fn array(&self, array: WindowArray) -> Val<'c> {
        self.arrays[array as usize]
    }

    pub fn get(&self, code: &Code<'_, 'c>, array: WindowArray, index: Val<'c>) -> Val<'c> {
        word(code, self.array(array), index)
    }

    pub fn set(&self, code: &Code<'_, 'c>, array: WindowArray, index: Val<'c>, value: Val<'c>) {
        code.store(code.element(self.array(array), index, 8), value);
    }

    pub fn runs(&self, code: &Code<'_, 'c>, array: WindowArray) -> Runs<'c> {
        Runs { starts: self.array(array), index: code.variable(code.i64(0)) }
    }

    /// Runs `body` for each position in order.
    pub fn for_each(&mut self, code: &Code<'_, 'c>, body: impl FnOnce(&mut Self, Val<'c>)) {
        code.for_range(code.i64(0), self.len, |position| body(self, position));
    }

    /// Runs `body` for each position with the start and end of its frame: in order, or in that of the visits.
    pub fn for_each_frame(
        &mut self,
        code: &Code<'_, 'c>,
        in_order: bool,
        body: impl FnOnce(&mut Self, Val<'c>, [Val<'c>; 2]),
    ) {
        self.for_each(code, |bucket, turn| {
            let position = if in_order { turn } else { bucket.get(code, WindowArray::Visits, turn) };
            body(bucket, position, bucket.edges(code, position));
        });
    }

    /// The start and end of a row's frame.
    pub fn edges(&self, code: &Code<'_, 'c>, position: Val<'c>) -> [Val<'c>; 2] {
        [WindowArray::Starts, WindowArray::Ends].map(|array| self.get(code, array, position))
    }

    /// The value of an expression in the row at a position.
    pub fn evaluate(&mut self, code: &Code<'_, 'c>, expr: &Expr, position: Val<'c>) -> SqlValue<'c> {
        self.frame.row = position;
        Evaluator::new().evaluate(code, self.frame, expr)
    }

    /// The address of the row at a position.
    pub fn row(&mut self, code: &Code<'_, 'c>, position: Val<'c>) -> Val<'c> {
        self.frame.row = position;
        self.frame.address(code, self.rows)
    }

    /// Writes a result to the row at a position.
    pub fn store(&mut self, code: &Code<'_, 'c>, position: Val<'c>, result: Field, value: &SqlValue<'c>) {
        let row = self.row(code, position);
        code.in_region(STATE, || store_field(code, row, result, value));
    }
}

impl<'c> Runs<'c> {
    /// The run of the row at a position, which is one past the last that was asked about.
    pub fn at(self, code: &Code<'_, 'c>, position: Val<'c>) -> Run<'c> {
        let index = self.index.get(code);
        let (start, end) = (word(code, self.starts, index), word(code, self.starts, plus(code, index, 1)));
        self.index.set(code, code.add(index, code.zext(code.eq(plus(code, position, 1), end), Ty::I64)));
        Run { index, start, end }
    }
}

/// An element of an array of 64-bit integers.
pub fn word<'c>(code: &Code<'_, 'c>, array: Val<'c>, index: Val<'c>) -> Val<'c> {
    code.load(Ty::I64, code.element(array, index, 8))
}

pub fn plus<'c>(code: &Code<'_, 'c>, integer: Val<'c>, constant: i64) -> Val<'c> {
    code.add(integer, code.i64(constant))
}

pub fn below<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
    code.icmp(Int::SLT, a, b)
}

pub fn greater_of<'c>(code: &Code<'_, 'c>, a: Val<'c>, b: Val<'c>) -> Val<'c> {
    code.intrinsic("llvm.smax", &[Ty::I64], &[a, b])
}

pub fn clamp<'c>(code: &Code<'_, 'c>, integer: Val<'c>, least: Val<'c>, most: Val<'c>) -> Val<'c> {
    code.intrinsic("llvm.smin", &[Ty::I64], &[greater_of(code, integer, least), most])
}

/// Runs `body` for as long as `condition` holds.
pub fn repeat_while<'c>(code: &Code<'_, 'c>, condition: impl FnOnce() -> Val<'c>, body: impl FnOnce()) {
    code.repeat(|done| {
        code.leave_if(code.not(condition()), done);
        body();
    });
}
