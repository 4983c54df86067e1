//! The accumulator that keeps the first row of an order.

use planc_machine::{Code, Int, Val};
use planc_pipelines::{Field, OrderKey};
use planc_scalar::SqlValue;
use planrun_abi::Physical;

use crate::accumulate::keep_string;
use crate::frame::{Frame, load_field, store_field};
use crate::order::order;

/// Keeps `values`, one for each key, in the row at `group` if they come before those there, or if it `is_empty`.
///
/// With a frame, long strings are copied into the state's memory.
pub fn offer<'c>(
    code: &Code<'_, 'c>,
    frame: Option<&Frame<'_, 'c>>,
    keys: &[(Field, OrderKey)],
    group: Val<'c>,
    values: &[SqlValue<'c>],
    is_empty: Val<'c>,
) {
    let (replace, done) = (code.block("replace"), code.block("offered"));
    code.leave_if(is_empty, replace);
    for ((field, key), value) in keys.iter().zip(values) {
        let order = order(code, key, value, &load_field(code, group, *field, key.facts));
        code.leave_if(code.icmp(Int::SGT, order, code.i32(0)), done);
        code.leave_if(code.is_set(order), replace);
    }
    code.jump(done);

    code.enter(replace);
    for ((field, _), value) in keys.iter().zip(values) {
        store_field(code, group, *field, &value.canonical(code));
        if let Some(frame) = frame.filter(|_| field.ty.physical() == Physical::Str) {
            keep_string(code, frame, code.at(group, field.offset));
        }
    }
    code.jump(done);
    code.enter(done);
}
