//! SQL values as text, and the calendar.
