//! The Rust types that stand for SQL types in a native's signature.

use std::marker::PhantomData;

use planrun_abi::{Cell, Interval, Outcome, SqlType, Str};

use crate::Scratch;

/// The result of a native that can fail, with a message that names the cause and the value.
pub type Result<T> = std::result::Result<T, String>;

/// A DATE: days since 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date(pub i32);

/// A TIME: microseconds since midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time(pub i64);

/// A TIMESTAMP: microseconds since 1970-01-01 00:00:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp(pub i64);

/// A TIMESTAMPTZ: microseconds since 1970-01-01 00:00:00 UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimestampTz(pub i64);

/// The unscaled digits of any DECIMAL. As a result it must fit the type of the call, for nothing checks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal(pub i128);

/// A VARCHAR result.
#[derive(Clone, Copy, Debug)]
pub enum Text<'a> {
    /// Part of an argument, or a constant.
    Slice(&'a str),
    /// What the function left in [`Call::text`](crate::Call::text).
    Written,
}

/// A BLOB result: what the function left in [`Call::bytes`](crate::Call::bytes).
#[derive(Clone, Copy, Debug)]
pub struct Bytes;

/// A last argument that is given once or more.
#[derive(Clone)]
pub struct Rest<'a, T> {
    cells: std::slice::Iter<'a, Cell>,
    item: PhantomData<T>,
}

/// A type that a native can take.
pub trait Argument: Sized {
    /// The SQL type that it stands for.
    const TYPE: SqlType;
    /// Whether it takes all the remaining arguments.
    const REPEATS: bool = false;

    /// Reads the first of `count` cells.
    ///
    /// # Safety
    /// The cells must hold values of `TYPE`, and stay alive with their strings while the result is in use.
    unsafe fn read(cells: *const Cell, count: usize) -> Self;
}

/// A type that a native can give.
pub trait Answer {
    /// The SQL type that it stands for.
    const TYPE: SqlType;
    /// Whether it can be NULL.
    const CAN_BE_NULL: bool = false;
    /// Whether it can be a failure.
    const CAN_FAIL: bool = false;

    /// The answer as generated code takes it.
    fn deliver(self, scratch: &mut Scratch) -> (Outcome, Cell);
}

/// Makes an argument and an answer of each type that is stored in its cell.
macro_rules! stored {
    ($($ty:ty = $sql:expr, $from_stored:expr, $to_stored:expr;)*) => {$(
        impl Argument for $ty {
            const TYPE: SqlType = $sql;

            #[inline]
            unsafe fn read(cells: *const Cell, _: usize) -> Self {
                // SAFETY: the caller vouches for the cell.
                $from_stored(*unsafe { &*cells }.get())
            }
        }

        impl Answer for $ty {
            const TYPE: SqlType = $sql;

            #[inline]
            fn deliver(self, _: &mut Scratch) -> (Outcome, Cell) {
                (Outcome::Value, Cell::new($to_stored(self)))
            }
        }
    )*};
}

stored! {
    bool = SqlType::Boolean, |byte: u8| byte != 0, u8::from;
    i8 = SqlType::TinyInt, std::convert::identity, std::convert::identity;
    i16 = SqlType::SmallInt, std::convert::identity, std::convert::identity;
    i32 = SqlType::Integer, std::convert::identity, std::convert::identity;
    i64 = SqlType::BigInt, std::convert::identity, std::convert::identity;
    f32 = SqlType::Real, std::convert::identity, std::convert::identity;
    f64 = SqlType::Double, std::convert::identity, std::convert::identity;
    Interval = SqlType::Interval, std::convert::identity, std::convert::identity;
    Date = SqlType::Date, Date, |Date(days)| days;
    Time = SqlType::Time, Time, |Time(micros)| micros;
    Timestamp = SqlType::Timestamp, Timestamp, |Timestamp(micros)| micros;
    TimestampTz = SqlType::TimestampTz, TimestampTz, |TimestampTz(micros)| micros;
    Decimal = SqlType::Decimal { precision: SqlType::MAX_PRECISION, scale: 0 }, Decimal, |Decimal(digits)| digits;
}

impl Argument for &[u8] {
    const TYPE: SqlType = SqlType::Blob;

    #[inline]
    unsafe fn read(cells: *const Cell, _: usize) -> Self {
        // SAFETY: the caller vouches for the cell and for the bytes that it views.
        unsafe { (*cells).get::<Str>().bytes() }
    }
}

impl Argument for &str {
    const TYPE: SqlType = SqlType::Varchar;

    #[inline]
    unsafe fn read(cells: *const Cell, count: usize) -> Self {
        // SAFETY: the caller vouches for the cell, and every VARCHAR is valid UTF-8.
        unsafe { str::from_utf8_unchecked(Argument::read(cells, count)) }
    }
}

impl<T: Argument> Argument for Rest<'_, T> {
    const TYPE: SqlType = T::TYPE;
    const REPEATS: bool = true;

    #[inline]
    unsafe fn read(cells: *const Cell, count: usize) -> Self {
        // SAFETY: the caller vouches for the cells.
        Self { cells: unsafe { std::slice::from_raw_parts(cells, count) }.iter(), item: PhantomData }
    }
}

impl<T: Argument> Iterator for Rest<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        // SAFETY: whoever made `self` vouched for each of its cells.
        self.cells.next().map(|cell| unsafe { T::read(cell, 1) })
    }
}

/// Part of an argument, or a constant.
impl Answer for &[u8] {
    const TYPE: SqlType = SqlType::Blob;

    #[inline]
    fn deliver(self, _: &mut Scratch) -> (Outcome, Cell) {
        (Outcome::Value, Cell::new(Str::new(self)))
    }
}

/// Part of an argument, or a constant.
impl Answer for &str {
    const TYPE: SqlType = SqlType::Varchar;

    #[inline]
    fn deliver(self, scratch: &mut Scratch) -> (Outcome, Cell) {
        self.as_bytes().deliver(scratch)
    }
}

impl Answer for Text<'_> {
    const TYPE: SqlType = SqlType::Varchar;

    #[inline]
    fn deliver(self, scratch: &mut Scratch) -> (Outcome, Cell) {
        match self {
            Self::Slice(text) => text.deliver(scratch),
            Self::Written => keep(scratch.text.as_bytes(), &mut scratch.strings),
        }
    }
}

impl Answer for Bytes {
    const TYPE: SqlType = SqlType::Blob;

    #[inline]
    fn deliver(self, scratch: &mut Scratch) -> (Outcome, Cell) {
        keep(&scratch.bytes, &mut scratch.strings)
    }
}

impl<T: Answer> Answer for Option<T> {
    const TYPE: SqlType = T::TYPE;
    const CAN_BE_NULL: bool = true;
    const CAN_FAIL: bool = T::CAN_FAIL;

    #[inline]
    fn deliver(self, scratch: &mut Scratch) -> (Outcome, Cell) {
        self.map_or((Outcome::Null, Cell::default()), |value| value.deliver(scratch))
    }
}

impl<T: Answer> Answer for Result<T> {
    const TYPE: SqlType = T::TYPE;
    const CAN_BE_NULL: bool = T::CAN_BE_NULL;
    const CAN_FAIL: bool = true;

    #[inline]
    fn deliver(self, scratch: &mut Scratch) -> (Outcome, Cell) {
        match self {
            Ok(value) => value.deliver(scratch),
            Err(failure) => {
                scratch.failure = failure;
                (Outcome::Failed, Cell::default())
            }
        }
    }
}

#[inline]
fn keep(bytes: &[u8], strings: &mut planrun_batch::Arena) -> (Outcome, Cell) {
    assert!(bytes.len() <= Str::MAX_LEN, "a function made a string of more than 2 GiB");
    (Outcome::Value, Cell::new(strings.store(bytes)))
}
