//! Update, merge and finish of each way of keeping an aggregate.

use std::mem::offset_of;

use planc_machine::{Code, Int, Ty, Val};
use planc_pipelines::{Accumulator, Method};
use planc_plan::{AggregateCall, AggregateFunction, Expr};
use planc_scalar::{Environment, Evaluator, SqlValue, View, stored_type};
use planrun_abi::{Failure, Physical, Runtime, Value};

use crate::frame::{Frame, READ_ONLY, STATE, load_field};
use crate::term::plain;
use crate::{collect, first, float_sum, moment, sketch};

/// Adds the row in hand to the accumulators in the row at `group`.
pub fn update_all<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    calls: &[(AggregateCall, Accumulator)],
    group: Val<'c>,
) {
    let mut evaluator = Evaluator::new();
    for (call, accumulator) in calls {
        update(code, frame, &mut evaluator, call, accumulator, group);
    }
}

/// Adds the row in hand to one accumulator in the row at `group`.
pub fn update<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    evaluator: &mut Evaluator<'c>,
    call: &AggregateCall,
    accumulator: &Accumulator,
    group: Val<'c>,
) {
    let passes = call.filter.as_ref().map(|filter| evaluator.evaluate(code, frame, filter).is_true(code));
    let operands = || call.args.iter().chain(call.order.iter().map(|key| &key.expr));
    let is_free = operands().all(|arg| arg.operands().is_empty() && !arg.can_fail());
    let mut add_row = |evaluator: &mut Evaluator<'c>, passes: Option<Val<'c>>| {
        let args: Vec<_> = operands().map(|arg| evaluator.evaluate(code, frame, arg)).collect();
        let strict = if call.function == AggregateFunction::First { 0 } else { call.args.len() };
        let counts = args[..strict].iter().filter_map(|arg| arg.valid).chain(passes).reduce(|a, b| code.and(a, b));
        frame.locate(code, call.span);
        add(code, frame, accumulator, group, &args, counts.unwrap_or(code.bool(true)));
    };
    match passes {
        // A filter guards its arguments, but a branch is not worth taking for plain columns.
        Some(passes) if !is_free => code.when(passes, || evaluator.scoped(|evaluator| add_row(evaluator, None))),
        passes => add_row(evaluator, passes),
    }
}

/// The body of a kernel that merges the rows in its second vector into those in its first.
pub fn merge_rows<'c>(code: &Code<'_, 'c>, frame: &mut Frame<'_, 'c>, accumulators: &[Accumulator]) {
    let vectors = [0, 1].map(|position| frame.vector(code, position).data);
    frame.for_each_row(code, |frame| {
        let [into, from] =
            vectors.map(|rows| code.in_region(READ_ONLY, || code.load(Ty::Ptr, code.element(rows, frame.row, 8))));
        accumulators.iter().for_each(|accumulator| merge(code, frame, accumulator, into, from));
    });
}

/// Adds an accumulator of the row at `from` to that of the row at `into`.
pub fn merge<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    accumulator: &Accumulator,
    into: Val<'c>,
    from: Val<'c>,
) {
    let theirs = |ty, offset| code.load(ty, code.at(from, offset));
    let counts = seen(code, accumulator, from);
    let value = |offset| SqlValue { valid: None, ..load_value(code, accumulator, from, offset) };
    match accumulator.method {
        Method::Count(count) => increase(code, code.at(into, count), theirs(Ty::I64, count)),
        Method::Sum { low, high, high_bits } => {
            add_exact(code, into, (low, high, high_bits), theirs(Ty::I64, low), theirs(Ty::Int(high_bits), high));
        }
        Method::FloatSum(sum) => float_sum::merge(code, frame, code.at(into, sum), code.at(from, sum)),
        Method::First(ref keys) => code.when(counts, || {
            let values: Vec<_> = keys.iter().map(|(field, key)| load_field(code, from, *field, key.facts)).collect();
            first::offer(code, None, keys, into, &values, code.not(seen(code, accumulator, into)));
        }),
        Method::Sketch(at) => sketch::merge(code, code.at(into, at), code.at(from, at)),
        Method::Moments(ref moments) => moment::merge(code, frame, moments, into, from),
        Method::Collected(ref collected) => code.when(counts, || collect::merge(code, frame, collected, into, from)),
        Method::Extreme { value: offset, .. } => keep_extreme(code, None, accumulator, into, &value(offset), counts),
        Method::Bits(offset, _) => combine_bits(code, accumulator, into, &value(offset), counts),
    }
    mark_seen(code, accumulator, into, counts);
}

/// The result of an accumulator in the row at `group`.
pub fn finish<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    accumulator: &Accumulator,
    group: Val<'c>,
) -> SqlValue<'c> {
    let ty = accumulator.ty;
    let data = match accumulator.method {
        Method::Count(count) => code.load(Ty::I64, code.at(group, count)),
        Method::Sum { low, high, high_bits } => {
            let wide = if high_bits > 64 { Ty::Int(256) } else { Ty::I128 };
            let part = |bits, offset| code.sext(code.load(Ty::Int(bits), code.at(group, offset)), wide);
            let sum = code.add(code.shl(part(high_bits, high), code.int(wide, 64)), part(64, low));
            let range = ty.range().expect("an exact sum has an exact type");
            let below = code.icmp(Int::SLT, sum, code.int(wide, *range.start()));
            code.rarely(code.or(below, code.icmp(Int::SGT, sum, code.int(wide, *range.end()))), || {
                let site = frame.site(&Expr::literal(Value::Null, ty, accumulator.span));
                frame.locate(code, accumulator.span);
                frame.raise(code, site, Failure::Overflow, 0);
            });
            code.trunc(sum, stored_type(ty.physical()))
        }
        Method::FloatSum(sum) => {
            code.call(frame.runtime(code, offset_of!(Runtime, float_sum_value)), &[code.at(group, sum)], Ty::F64)
        }
        Method::First(ref keys) => {
            // Until a row has counted, the value is zeros, and so NULL.
            let (field, key) = keys.last().expect("the value is a key");
            return load_field(code, group, *field, key.facts);
        }
        Method::Sketch(at) => {
            code.call(frame.runtime(code, offset_of!(Runtime, sketch_estimate)), &[code.at(group, at)], Ty::I64)
        }
        Method::Moments(ref moments) => return moment::finish(code, frame, moments, group),
        Method::Collected(ref collected) => {
            let none = || planc_scalar::literal(code, &Value::Null, ty).data;
            code.choose(seen(code, accumulator, group), || collect::finish(code, frame, collected, ty, group), none)
        }
        Method::Extreme { value, .. } | Method::Bits(value, _) => load_value(code, accumulator, group, value).data,
    };
    SqlValue { valid: accumulator.seen.map(|_| seen(code, accumulator, group)), ..plain(ty, data) }
}

/// Adds one row's arguments and sort keys, where `counts` holds.
fn add<'c>(
    code: &Code<'_, 'c>,
    frame: &mut Frame<'_, 'c>,
    accumulator: &Accumulator,
    group: Val<'c>,
    args: &[SqlValue<'c>],
    counts: Val<'c>,
) {
    let or_zero = |value: Val<'c>| code.select(counts, value, code.zero(value.ty()));
    match accumulator.method {
        Method::Count(count) => increase(code, code.at(group, count), code.zext(counts, Ty::I64)),
        Method::Sum { low, high, high_bits } => {
            let value = or_zero(args[0].narrowest(code));
            let narrow = code.sext(value, Ty::I64);
            let rest =
                code.ashr(code.sub(code.sext(value, Ty::I128), code.sext(narrow, Ty::I128)), code.int(Ty::I128, 64));
            let rest = if value.ty() == Ty::I64 { code.i64(0) } else { code.trunc(rest, Ty::I64) };
            add_exact(code, group, (low, high, high_bits), narrow, rest);
        }
        Method::FloatSum(sum) => {
            float_sum::add(code, frame, code.at(group, sum), or_zero(code.to_float(args[0].data, Ty::F64)))
        }
        Method::Extreme { .. } => keep_extreme(code, Some(frame), accumulator, group, &args[0].canonical(code), counts),
        Method::Bits(..) => combine_bits(code, accumulator, group, &args[0], counts),
        Method::First(ref keys) => code.when(counts, || {
            let values = [&args[1..], &args[..1]].concat();
            first::offer(code, Some(frame), keys, group, &values, code.not(seen(code, accumulator, group)));
        }),
        Method::Sketch(at) => sketch::add(code, code.at(group, at), &args[0], counts),
        Method::Moments(ref moments) => code.when(counts, || moment::add(code, frame, moments, group, args)),
        Method::Collected(ref collected) => code.when(counts, || collect::add(code, frame, collected, group, args)),
    }
    mark_seen(code, accumulator, group, counts);
}

/// Copies the string that a view in the state points to, if it is long, into the state's memory.
pub fn keep_string<'c>(code: &Code<'_, 'c>, frame: &Frame<'_, 'c>, view: Val<'c>) {
    let keep = || code.run(frame.runtime(code, offset_of!(Runtime, keep)), &[frame.context, view]);
    code.when(View::split(code, code.load(Ty::I128, view)).is_long(code), keep);
}

/// Adds to the integer at an address in the state.
pub fn increase<'c>(code: &Code<'_, 'c>, address: Val<'c>, amount: Val<'c>) {
    code.in_region(STATE, || code.store(address, code.add(code.load(amount.ty(), address), amount)));
}

/// Adds `narrow + rest * 2^64` to an exact sum.
fn add_exact<'c>(
    code: &Code<'_, 'c>,
    group: Val<'c>,
    (low, high, high_bits): (usize, usize, u32),
    narrow: Val<'c>,
    rest: Val<'c>,
) {
    let (low, high, ty) = (code.at(group, low), code.at(group, high), Ty::Int(high_bits));
    let (sum, overflowed) = code.overflowing("sadd", code.in_region(STATE, || code.load(Ty::I64, low)), narrow);
    code.in_region(STATE, || code.store(low, sum));
    code.rarely(overflowed, || {
        increase(code, high, code.sext(code.or(code.ashr(narrow, code.i64(63)), code.i64(1)), ty))
    });
    if rest.constant() != Some(0) {
        code.rarely(code.is_set(rest), || increase(code, high, code.sext(rest, ty)));
    }
}

/// Keeps `value` if it outdoes the extreme so far. With a frame, a long string is copied into the state's memory.
fn keep_extreme<'c>(
    code: &Code<'_, 'c>,
    frame: Option<&Frame<'_, 'c>>,
    accumulator: &Accumulator,
    group: Val<'c>,
    value: &SqlValue<'c>,
    counts: Val<'c>,
) {
    let Method::Extreme { value: offset, greatest } = accumulator.method else {
        unreachable!("only an extreme is kept")
    };
    let (best, address) = (load_value(code, accumulator, group, offset), code.at(group, offset));
    let value = SqlValue { valid: None, ..*value };
    let outdoes =
        if greatest { planc_scalar::less(code, &best, &value) } else { planc_scalar::less(code, &value, &best) };
    let wins = code.and(counts, code.or(outdoes, code.not(seen(code, accumulator, group))));
    if value.ty.physical() != Physical::Str {
        let kept = code.select(wins, value.stored(code), best.stored(code));
        return code.in_region(STATE, || code.store(address, kept));
    }
    code.when(wins, || {
        value.store(code, address);
        if let Some(frame) = frame {
            keep_string(code, frame, address);
        }
    });
}

fn combine_bits<'c>(
    code: &Code<'_, 'c>,
    accumulator: &Accumulator,
    group: Val<'c>,
    value: &SqlValue<'c>,
    counts: Val<'c>,
) {
    let Method::Bits(offset, function) = accumulator.method else { unreachable!("only bits are combined") };
    let bits = load_value(code, accumulator, group, offset).data;
    let combined = match function {
        AggregateFunction::BitAnd => {
            code.select(seen(code, accumulator, group), code.and(bits, value.data), value.data)
        }
        AggregateFunction::BitOr => code.or(bits, value.data),
        _ => code.xor(bits, value.data),
    };
    code.in_region(STATE, || code.store(code.at(group, offset), code.select(counts, combined, bits)));
}

fn load_value<'c>(code: &Code<'_, 'c>, accumulator: &Accumulator, group: Val<'c>, offset: usize) -> SqlValue<'c> {
    let range = planc_plan::Facts::of(accumulator.ty, false).range;
    code.in_region(STATE, || SqlValue::load(code, accumulator.ty, code.at(group, offset), None, range))
}

fn seen<'c>(code: &Code<'_, 'c>, accumulator: &Accumulator, group: Val<'c>) -> Val<'c> {
    let load = |offset| code.is_set(code.in_region(STATE, || code.load(Ty::I8, code.at(group, offset))));
    accumulator.seen.map_or(code.bool(true), load)
}

fn mark_seen<'c>(code: &Code<'_, 'c>, accumulator: &Accumulator, group: Val<'c>, counts: Val<'c>) {
    if let Some(offset) = accumulator.seen {
        let flag = code.zext(code.or(counts, seen(code, accumulator, group)), Ty::I8);
        code.in_region(STATE, || code.store(code.at(group, offset), flag));
    }
}
