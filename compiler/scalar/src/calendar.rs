//! The year, month and day of a date, in 32-bit arithmetic without a branch.
//!
//! Years here start in March, which puts the leap day last, and 400 of them make an era.

use planc_machine::{Code, Int, Ty, Val};

const ERA_DAYS: i128 = 146_097;
const FOUR_YEARS_DAYS: i128 = 1461;
/// From 0000-03-01 to 1970-01-01.
const EPOCH_DAYS: i128 = 719_468;
/// From March 1st to January 1st.
const JANUARY: i128 = 306;

/// The year, month and day, in 32 bits each. LLVM drops the code of those that go unused.
pub(crate) fn civil<'c>(code: &Code<'_, 'c>, date: Val<'c>) -> [Val<'c>; 3] {
    let int = |value| code.int(Ty::I32, value);
    let linear = |value, times, plus| code.add(code.mul(value, int(times)), int(plus));
    let split = |value, by| (code.udiv(value, int(by)), code.urem(value, int(by)));

    // Counting from the least date makes every number unsigned.
    let origin = EPOCH_DAYS + i128::from(i32::MIN);
    let (eras, days) = split(code.sub(date, int(i32::MIN.into())), ERA_DAYS);
    let days = code.add(days, int(origin.rem_euclid(ERA_DAYS)));

    // In quarter days, centuries and years each have one length.
    let (centuries, quarters) = split(linear(days, 4, 3), ERA_DAYS);
    let (years, quarters) = split(code.or(quarters, int(3)), FOUR_YEARS_DAYS);
    let day_of_year = code.lshr(quarters, int(2));
    // Every five months from March have 153 days.
    let (months, fifths) = split(linear(day_of_year, 5, 2), 153);

    let is_next_year = code.icmp(Int::UGE, day_of_year, int(JANUARY));
    let years = code.add(code.add(years, code.mul(centuries, int(100))), code.zext(is_next_year, Ty::I32));
    let year = code.add(years, linear(eras, 400, 400 * origin.div_euclid(ERA_DAYS)));
    let month = code.add(months, code.select(is_next_year, int(-9), int(3)));
    [year, month, code.add(code.udiv(fifths, int(5)), int(1))]
}
