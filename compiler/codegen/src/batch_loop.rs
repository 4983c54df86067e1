//! The loop over a batch, into which all of a kernel's actions fuse.

use std::mem::offset_of;

use planc_machine::{Code, Ty};
use planc_pipelines::{Action, Loop};
use planc_scalar::Evaluator;
use planrun_abi::Context;

use crate::find::Finder;
use crate::frame::{Frame, STATE, store_field};
use crate::{accumulate, term, window};

/// A total of this many bytes has no hope of living in registers.
const LARGEST_COPIED: usize = 256;

pub fn emit<'c>(code: &Code<'_, 'c>, frame: &mut Frame<'_, 'c>, body: &Loop) {
    match &body.actions[..] {
        [Action::Find { hash, keys, width, adopt, group }] => {
            Finder::new(code, frame, hash, keys, *width, *adopt).emit(code, frame, *group);
        }
        [Action::Update { group: Some(group), calls, .. }] => frame.for_each_row(code, |frame| {
            let row = frame.address(code, *group);
            accumulate::update_all(code, frame, calls, row);
        }),
        [Action::Update { group: None, width: LARGEST_COPIED.., calls }] => {
            let state = frame.context_field(code, Ty::Ptr, offset_of!(Context, state));
            frame.for_each_row(code, |frame| accumulate::update_all(code, frame, calls, state));
        }
        [Action::Update { group: None, width, calls }] => {
            // A copy on the stack can live in registers for the whole batch.
            let (state, copy) = (frame.context_field(code, Ty::Ptr, offset_of!(Context, state)), code.stack(*width));
            code.copy(copy, state, code.i64(*width as i64));
            frame.for_each_row(code, |frame| accumulate::update_all(code, frame, calls, copy));
            code.copy(state, copy, code.i64(*width as i64));
        }
        [Action::Window { rows, pass }] => window::emit(code, frame, *rows, pass),
        actions => frame.for_each_row(code, |frame| {
            let mut evaluator = Evaluator::new();
            actions.iter().for_each(|action| write(code, frame, &mut evaluator, action));
        }),
    }
}

fn write<'c>(code: &Code<'_, 'c>, frame: &mut Frame<'_, 'c>, evaluator: &mut Evaluator<'c>, action: &Action) {
    match action {
        Action::Output { slot, nullable, value } => {
            let value = term::emit(code, frame, evaluator, value);
            frame.output(code, *slot, value.stored(code), nullable.then(|| value.is_valid(code)));
        }
        Action::Store { row, field, value } => {
            let (value, row) = (term::emit(code, frame, evaluator, value), frame.address(code, *row));
            code.in_region(STATE, || store_field(code, row, *field, &value));
        }
        Action::Find { .. } | Action::Update { .. } | Action::Window { .. } => {
            unreachable!("these have a loop to themselves")
        }
    }
}
