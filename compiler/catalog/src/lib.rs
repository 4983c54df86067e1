//! SQL functions, operators and their typing rules.
