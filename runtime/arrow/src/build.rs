//! Result columns as Arrow record batches.

use std::sync::Arc;

use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, IntervalMonthDayNanoType, Time64MicrosecondType, TimestampMicrosecondType,
};
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, PrimitiveArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow_buffer::{BooleanBufferBuilder, Buffer, IntervalMonthDayNano, MutableBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, IntervalUnit, Schema, SchemaRef, TimeUnit};
use planrun_abi::{ColumnSchema, Error, Interval, Physical, Result, SqlType, Str};
use planrun_batch::Values;

/// The Arrow schema of a result with these columns.
pub fn schema(columns: &[ColumnSchema]) -> SchemaRef {
    let fields = columns.iter().map(|column| Field::new(&column.name, data_type(column.ty), column.nullable));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Gathers rows into a record batch whose schema is [`schema`]'s.
pub struct BatchBuilder {
    schema: SchemaRef,
    columns: Vec<ArrayBuilder>,
    rows: usize,
}

impl BatchBuilder {
    /// A builder with no rows.
    pub fn new(columns: &[ColumnSchema]) -> Self {
        let builders = columns.iter().map(|column| ArrayBuilder::new(column.ty)).collect();
        Self { schema: schema(columns), columns: builders, rows: 0 }
    }

    /// The rows appended since the last [`Self::finish`].
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Copies the first `rows` values of each column, whose strings are alive. An error ends the builder's use.
    pub fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()> {
        assert_eq!(columns.len(), self.columns.len());
        for ((builder, values), field) in self.columns.iter_mut().zip(columns).zip(self.schema.fields()) {
            builder.append_validity(values, self.rows, rows);
            builder.append_values(values, rows, field.name())?;
        }
        self.rows += rows;
        Ok(())
    }

    /// The rows so far. The builder is left empty, for further use.
    pub fn finish(&mut self) -> RecordBatch {
        let arrays = self.columns.iter_mut().map(|builder| std::mem::replace(builder, builder.successor()));
        let arrays = arrays.map(ArrayBuilder::finish).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        RecordBatch::try_new_with_options(Arc::clone(&self.schema), arrays, &options)
            .expect("the arrays were built for the schema, and NOT NULL columns hold no NULL")
    }
}

fn data_type(ty: SqlType) -> DataType {
    match ty {
        SqlType::Boolean => DataType::Boolean,
        SqlType::TinyInt => DataType::Int8,
        SqlType::SmallInt => DataType::Int16,
        SqlType::Integer => DataType::Int32,
        SqlType::BigInt => DataType::Int64,
        SqlType::Real => DataType::Float32,
        SqlType::Double => DataType::Float64,
        SqlType::Decimal { precision, scale } => DataType::Decimal128(precision, scale.cast_signed()),
        SqlType::Varchar => DataType::Utf8,
        SqlType::Blob => DataType::Binary,
        SqlType::Date => DataType::Date32,
        SqlType::Time => DataType::Time64(TimeUnit::Microsecond),
        SqlType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        SqlType::TimestampTz => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        SqlType::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
    }
}

struct ArrayBuilder {
    ty: SqlType,
    /// Fixed-width values in Arrow's layout, booleans aside.
    values: MutableBuffer,
    booleans: BooleanBufferBuilder,
    text: Vec<u8>,
    offsets: Vec<i32>,
    /// Made when the first column with validity bytes arrives.
    validity: Option<BooleanBufferBuilder>,
    /// The room to make in `values`, `text` and `offsets` when rows first come, which saves growing by doubling.
    expected: [usize; 3],
}

impl ArrayBuilder {
    fn new(ty: SqlType) -> Self {
        let (values, booleans) = (MutableBuffer::new(0), BooleanBufferBuilder::new(0));
        Self { ty, values, booleans, text: Vec::new(), offsets: vec![0], validity: None, expected: [0; 3] }
    }

    /// An empty builder that expects about as much as this one holds.
    fn successor(&self) -> Self {
        let used = [self.values.len(), self.text.len(), self.offsets.len()];
        Self { expected: used.map(|len| len + len / 8), ..Self::new(self.ty) }
    }

    fn append_validity(&mut self, values: &Values, earlier_rows: usize, rows: usize) {
        match (values.valid(), &mut self.validity) {
            (None, None) => {}
            (None, Some(bits)) => bits.append_n(rows, true),
            (Some(valid), validity) => {
                let bits = validity.get_or_insert_with(|| {
                    let mut bits = BooleanBufferBuilder::new(earlier_rows + rows);
                    bits.append_n(earlier_rows, true);
                    bits
                });
                append_bits(bits, &valid[..rows]);
            }
        }
    }

    fn append_values(&mut self, values: &Values, rows: usize, name: &str) -> Result<()> {
        let [value_bytes, text_bytes, offsets] = std::mem::take(&mut self.expected);
        self.values.reserve(value_bytes);
        self.text.reserve(text_bytes);
        self.offsets.reserve(offsets);
        match (self.ty, self.ty.physical()) {
            (SqlType::Boolean, _) => append_bits(&mut self.booleans, &values.data()[..rows]),
            (SqlType::Decimal { .. }, Physical::I64) => {
                self.values.extend(values.data::<i64>()[..rows].iter().map(|&value| i128::from(value)));
            }
            (_, Physical::Str) => return self.append_strings(&values.data()[..rows], name),
            (_, Physical::Interval) => {
                for interval in &values.data::<Interval>()[..rows] {
                    let nanoseconds = interval.micros.checked_mul(1000).ok_or_else(|| {
                        Error::data(format!(
                            "overflow: an interval in column {name} has more hours than Arrow can hold\n\
                             cast the column to VARCHAR, or count the time in days"
                        ))
                    })?;
                    self.values.push(IntervalMonthDayNano::new(interval.months, interval.days, nanoseconds));
                }
            }
            (_, physical) => self.values.extend_from_slice(&values.data::<u8>()[..rows * physical.width()]),
        }
        Ok(())
    }

    fn append_strings(&mut self, views: &[Str], name: &str) -> Result<()> {
        let added: usize = views.iter().map(Str::len).sum();
        if i32::try_from(self.text.len() + added).is_err() {
            return Err(Error::system(format!(
                "column {name} has more than 2 GiB of text in one batch, which Arrow cannot hold\n\
                 write the result as csv or jsonl"
            )));
        }
        self.text.reserve(added + Str::INLINE);
        let text = &mut self.text;
        self.offsets.extend(views.iter().map(|view| {
            let end = text.len() + view.len();
            if view.is_inline() {
                // A copy of fixed size is far cheaper than a call of memcpy.
                text.extend_from_slice(&bytemuck::bytes_of(view)[size_of::<Str>() - Str::INLINE..]);
                text.truncate(end);
            } else {
                // SAFETY: the strings of a column are alive while it is handed over.
                text.extend_from_slice(unsafe { view.bytes() });
            }
            end as i32
        }));
        Ok(())
    }

    fn finish(mut self) -> ArrayRef {
        let nulls = self.validity.take().map(|mut bits| NullBuffer::new(bits.finish()));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        match self.ty {
            SqlType::Boolean => Arc::new(BooleanArray::new(self.booleans.finish(), nulls)),
            SqlType::TinyInt => self.primitive::<Int8Type>(nulls),
            SqlType::SmallInt => self.primitive::<Int16Type>(nulls),
            SqlType::Integer => self.primitive::<Int32Type>(nulls),
            SqlType::BigInt => self.primitive::<Int64Type>(nulls),
            SqlType::Real => self.primitive::<Float32Type>(nulls),
            SqlType::Double => self.primitive::<Float64Type>(nulls),
            SqlType::Decimal { .. } => self.primitive::<Decimal128Type>(nulls),
            SqlType::Date => self.primitive::<Date32Type>(nulls),
            SqlType::Time => self.primitive::<Time64MicrosecondType>(nulls),
            SqlType::Timestamp | SqlType::TimestampTz => self.primitive::<TimestampMicrosecondType>(nulls),
            SqlType::Interval => self.primitive::<IntervalMonthDayNanoType>(nulls),
            SqlType::Blob => {
                Arc::new(BinaryArray::new(OffsetBuffer::new(self.offsets.into()), Buffer::from_vec(self.text), nulls))
            }
            SqlType::Varchar => {
                let (offsets, text) = (OffsetBuffer::new(self.offsets.into()), Buffer::from_vec(self.text));
                // SAFETY: the offsets cut the text into the VARCHAR values it was made of, each of them UTF-8.
                Arc::new(unsafe { StringArray::new_unchecked(offsets, text, nulls) })
            }
        }
    }

    fn primitive<T: ArrowPrimitiveType>(self, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(self.values.into(), nulls).with_data_type(data_type(self.ty)))
    }
}

/// Appends a bit for each of `bytes`, which are 0 or 1.
fn append_bits(bits: &mut BooleanBufferBuilder, bytes: &[u8]) {
    /// Moves the low bit of each byte of a word into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (blocks, rest) = bytes.as_chunks::<64>();
    for block in blocks {
        let words = block.as_chunks::<8>().0;
        let packed: [u8; 8] =
            std::array::from_fn(|at| (u64::from_le_bytes(words[at]).wrapping_mul(GATHER) >> 56) as u8);
        bits.append_packed_range(0..64, &packed);
    }
    rest.iter().for_each(|&byte| bits.append(byte != 0));
}
