//! Finds a table's files and reads them as one.
