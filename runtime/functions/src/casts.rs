//! Conversions that generated code leaves to the runtime.

natives!();
