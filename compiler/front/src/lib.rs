//! Reads SQL and JSON into a typed plan, and prints a plan as JSON.
