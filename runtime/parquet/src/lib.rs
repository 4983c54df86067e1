//! The Parquet reader.
