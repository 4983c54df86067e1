//! Single values, owned and as generated code holds them.

use std::hash::{Hash, Hasher};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{Physical, SqlType, Str};

/// A span of time. Its parts stay apart, since months and days vary in length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Interval {
    /// Compared as 30 days each.
    pub months: i32,
    /// Compared as 24 hours each.
    pub days: i32,
    /// Microseconds.
    pub micros: i64,
}

/// One owned value. Its [`SqlType`] travels beside it. Equality is that of the bits, not of SQL.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// NULL, of any type.
    Null,
    /// Whatever is stored as an integer: booleans, integers, unscaled decimals, dates and times.
    Int(i128),
    /// A DOUBLE, or a REAL widened.
    Float(f64),
    /// A VARCHAR or a BLOB.
    Bytes(Vec<u8>),
    /// An INTERVAL.
    Interval(Interval),
}

/// Room for any one value in its [`Physical`] form, which takes the first bytes. The others are unspecified.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Cell(pub [u8; 16]);

impl Cell {
    /// A cell that holds `value`.
    #[inline]
    pub fn new<T: Pod>(value: T) -> Self {
        let mut cell = Self::default();
        cell.0[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        cell
    }

    /// The value, read as a `T`.
    #[inline]
    pub fn get<T: Pod>(&self) -> &T {
        bytemuck::from_bytes(&self.0[..size_of::<T>()])
    }
}

impl Value {
    /// A VARCHAR.
    pub fn text(text: &str) -> Self {
        Self::Bytes(text.into())
    }

    /// The value as generated code holds it. NULL is all zeros, and a long string points into `self`.
    pub fn to_cell(&self, ty: SqlType) -> Cell {
        match self {
            Self::Null => Cell::default(),
            Self::Int(int) => Cell::new(*int),
            Self::Float(float) if ty == SqlType::Real => Cell::new(*float as f32),
            Self::Float(float) => Cell::new(*float),
            Self::Bytes(bytes) => Cell::new(Str::new(bytes)),
            Self::Interval(interval) => Cell::new(*interval),
        }
    }

    /// An owned copy of a value that is not NULL.
    ///
    /// # Safety
    /// If `ty` is a string type, `cell` must hold a view of live bytes.
    pub unsafe fn from_cell(cell: &Cell, ty: SqlType) -> Self {
        match ty.physical() {
            Physical::I8 => Self::Int((*cell.get::<i8>()).into()),
            Physical::I16 => Self::Int((*cell.get::<i16>()).into()),
            Physical::I32 => Self::Int((*cell.get::<i32>()).into()),
            Physical::I64 | Physical::Row => Self::Int((*cell.get::<i64>()).into()),
            Physical::I128 => Self::Int(*cell.get()),
            Physical::F32 => Self::Float((*cell.get::<f32>()).into()),
            Physical::F64 => Self::Float(*cell.get()),
            // SAFETY: the caller vouches for the view.
            Physical::Str => Self::Bytes(unsafe { cell.get::<Str>().bytes() }.to_vec()),
            Physical::Interval => Self::Interval(*cell.get()),
        }
    }

    fn identity(&self) -> (std::mem::Discriminant<Self>, i128, &[u8]) {
        let (int, bytes): (i128, &[u8]) = match self {
            Self::Null => (0, &[]),
            Self::Int(int) => (*int, &[]),
            Self::Float(float) => (float.to_bits().into(), &[]),
            Self::Bytes(bytes) => (0, bytes),
            Self::Interval(interval) => (0, bytemuck::bytes_of(interval)),
        };
        (std::mem::discriminant(self), int, bytes)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
