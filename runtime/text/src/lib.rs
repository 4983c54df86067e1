//! The CSV, JSON Lines and xlsx readers.
