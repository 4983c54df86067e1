//! What a query may ask of the compiler. Each is far above real use.

/// The bytes of a SQL file, or of one expression in a JSON plan.
pub const SQL_BYTES: usize = 4 << 20;

/// The bytes of a JSON plan.
pub const JSON_BYTES: usize = 64 << 20;

/// How deeply expressions, queries, views and macros nest. Each operator of `a + b + c` is a level; AND and OR are not.
pub const DEPTH: usize = 2_000;

/// The same in an optimised plan, which spells out casts and expands functions.
pub const OPTIMISED_DEPTH: usize = 10_000;

/// The SELECTs, table references and JSON steps of a plan, with its views expanded.
pub const STEPS: usize = 10_000;

/// The terms that may be copied where an alias, macro, view or operand is used more than once.
pub const COPIED_TERMS: usize = 1_000_000;

/// The columns of a table, or of the result of one step.
pub const COLUMNS: usize = 20_000;

/// The grouping sets of one GROUP BY.
pub const GROUPING_SETS: usize = 4_096;

/// The PIVOTs and UNPIVOTs of one file.
pub const PIVOTS: usize = 200;
