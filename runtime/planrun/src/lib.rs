//! Loads compiled query plans and runs them on data files.
