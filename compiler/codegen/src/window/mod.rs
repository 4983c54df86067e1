//! The kernels of a window. Each makes one pass over a sorted bucket of whole partitions.

mod bucket;
mod fold;
mod frames;
mod function;
mod tally;

use planc_machine::Code;
use planc_pipelines::window::Pass;
use planrun_abi::SlotId;

use self::bucket::Bucket;
use crate::frame::Frame;

/// The body of a pass over the rows whose addresses are in a slot.
pub fn emit<'c>(code: &Code<'_, 'c>, frame: &mut Frame<'_, 'c>, rows: SlotId, pass: &Pass) {
    let bucket = &mut Bucket::new(code, frame, rows);
    match pass {
        Pass::Frames { edges, is_steady } => frames::emit(code, bucket, edges, *is_steady),
        Pass::Function(function, result) => function::emit(code, bucket, function, *result),
        Pass::Fold(fold) => fold::emit(code, bucket, fold),
        Pass::Tally { call, result, is_steady } => tally::emit(code, bucket, call, *result, *is_steady),
    }
}
