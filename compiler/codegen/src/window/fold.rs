//! Aggregates over frames, from accumulators that are updated and merged but never taken from.

use planc_machine::{Code, Ty, Val};
use planc_pipelines::window::{Fold, Motion};
use planc_pipelines::{Collected, Method, Pick};
use planc_plan::Facts;
use planrun_abi::WindowArray;

use super::bucket::{Bucket, below, plus, repeat_while};
use crate::accumulate;
use crate::frame::{STATE, load_field};

pub fn emit<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold) {
    if fold.has_tree() { by_tree(code, bucket, fold) } else { by_stacks(code, bucket, fold) }
}

/// Keeps a frame in two parts. The back takes the rows that enter. The front has a state for each of its suffixes,
/// and is rebuilt from the back once the frame's start has passed it. A growing frame never has a front.
fn by_stacks<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold) {
    let back = code.stack(fold.width);
    let [middle, reached] = [(); 2].map(|()| code.variable(code.i64(0)));
    let last = [(); 2].map(|()| code.variable(code.i64(-1)));
    code.clear(back, fold.width);
    bucket.for_each_frame(code, true, |bucket, position, [start, end]| {
        let done = code.block("folded");
        code.when(code.and(code.eq(start, last[0].get(code)), code.eq(end, last[1].get(code))), || {
            repeat_results(code, bucket, fold, position);
            code.jump(done);
        });
        last[0].set(code, start);
        last[1].set(code, end);
        code.when(below(code, middle.get(code), start), || {
            let split = code.select(below(code, start, reached.get(code)), reached.get(code), start);
            if fold.motion == Motion::Sliding {
                // The state numbered `n` covers the last `n` rows of the front.
                code.clear(state(code, bucket, fold, code.i64(0)), fold.width);
                code.for_range(code.i64(0), code.sub(split, start), |rows| {
                    let longer = state(code, bucket, fold, plus(code, rows, 1));
                    copy(code, bucket, fold, longer, state(code, bucket, fold, rows));
                    update(code, bucket, fold, longer, plus(code, code.sub(split, rows), -1));
                });
            }
            code.clear(back, fold.width);
            middle.set(code, split);
            reached.set(code, split);
        });
        code.for_range(reached.get(code), end, |entering| {
            let is_first = || below(code, bucket.get(code, WindowArray::Previous, entering), start);
            let counts = if fold.is_distinct { is_first() } else { code.bool(true) };
            code.when(counts, || update(code, bucket, fold, back, entering));
        });
        reached.set(code, end);
        let mut whole = back;
        if fold.motion == Motion::Sliding {
            whole = code.stack(fold.width);
            copy(code, bucket, fold, whole, back);
            let front = code.sub(middle.get(code), start);
            code.when(code.is_set(front), || merge(code, bucket, fold, whole, state(code, bucket, fold, front)));
        }
        finish(code, bucket, fold, whole, position);
        code.jump(done);
        code.enter(done);
    });
}

/// Merges the few nodes of a segment tree that cover each frame. Node `n` has the children `2n` and `2n + 1`.
///
/// For DISTINCT, frames are taken by their starts, and a row enters the tree once they have passed its last twin.
fn by_tree<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold) {
    let (one, len) = (code.i64(1), bucket.len);
    let enter = |bucket: &mut Bucket<'_, '_, 'c>, position| {
        let node = code.variable(code.add(len, position));
        let climb = || {
            update(code, bucket, fold, state(code, bucket, fold, node.get(code)), position);
            node.set(code, code.lshr(node.get(code), one));
        };
        repeat_while(code, || code.is_set(node.get(code)), climb);
    };
    code.for_range(one, code.add(len, len), |node| code.clear(state(code, bucket, fold, node), fold.width));
    bucket.for_each(code, |bucket, position| {
        let is_first = || below(code, bucket.get(code, WindowArray::Previous, position), code.i64(0));
        code.when(if fold.is_distinct { is_first() } else { code.bool(true) }, || enter(bucket, position));
    });

    let (whole, passed) = (code.stack(fold.width), code.variable(code.i64(0)));
    bucket.for_each_frame(code, !fold.is_distinct || fold.motion == Motion::Sliding, |bucket, position, edges| {
        if fold.is_distinct {
            code.for_range(passed.get(code), edges[0], |leaving| {
                let twin = bucket.get(code, WindowArray::Next, leaving);
                code.when(below(code, leaving, twin), || enter(bucket, twin));
            });
            passed.set(code, edges[0]);
        }
        code.clear(whole, fold.width);
        let [left, right] = edges.map(|edge| code.variable(code.add(len, edge)));
        let climb = || {
            let (low, high) = (left.get(code), right.get(code));
            for (edge, node) in [(low, low), (high, plus(code, high, -1))] {
                code.when(code.trunc(edge, Ty::I1), || {
                    merge(code, bucket, fold, whole, state(code, bucket, fold, node))
                });
            }
            left.set(code, code.lshr(plus(code, low, 1), one));
            right.set(code, code.lshr(high, one));
        };
        repeat_while(code, || below(code, left.get(code), right.get(code)), climb);
        finish(code, bucket, fold, whole, position);
    });
}

fn state<'c>(code: &Code<'_, 'c>, bucket: &Bucket<'_, '_, 'c>, fold: &Fold, number: Val<'c>) -> Val<'c> {
    code.element(bucket.array(WindowArray::States), number, fold.width)
}

fn update<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold, state: Val<'c>, position: Val<'c>) {
    bucket.frame.row = position;
    accumulate::update_all(code, bucket.frame, &fold.calls, state);
}

fn merge<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold, into: Val<'c>, from: Val<'c>) {
    fold.calls.iter().for_each(|(_, accumulator)| accumulate::merge(code, bucket.frame, accumulator, into, from));
}

fn copy<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold, to: Val<'c>, from: Val<'c>) {
    // Two collections must not share their room.
    if fold.calls.iter().any(|(_, accumulator)| matches!(accumulator.method, Method::Collected(_))) {
        code.clear(to, fold.width);
        merge(code, bucket, fold, to, from);
    } else {
        code.copy(to, from, code.i64(fold.width as i64));
    }
}

fn finish<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold, state: Val<'c>, position: Val<'c>) {
    let row = bucket.row(code, position);
    for ((_, accumulator), &result) in fold.calls.iter().zip(&fold.results) {
        let value = accumulate::finish(code, bucket.frame, accumulator, state);
        bucket.store(code, position, result, &value);
        // Joined text would otherwise last for one batch only.
        if let Method::Collected(Collected { pick: Pick::Joined, .. }) = accumulator.method {
            accumulate::keep_string(code, bucket.frame, code.at(row, result.offset));
        }
    }
}

/// Gives a row the results of the one before it.
fn repeat_results<'c>(code: &Code<'_, 'c>, bucket: &mut Bucket<'_, '_, 'c>, fold: &Fold, position: Val<'c>) {
    let earlier = bucket.row(code, plus(code, position, -1));
    for &result in &fold.results {
        let value = code.in_region(STATE, || load_field(code, earlier, result, Facts::of(result.ty, true)));
        bucket.store(code, position, result, &value);
    }
}
