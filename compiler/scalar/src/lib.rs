//! Generates the code of SQL expressions.
