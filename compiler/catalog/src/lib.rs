//! SQL functions, operators and their typing rules.
//!
//! Whatever this crate returns is a plain plan expression whose conversions are all explicit. Each function is
//! declared once, with its signature, its line of the reference page and its expansion. A native of
//! `planrun_functions` is its own declaration.

mod aggregate;
mod builder;
mod cast;
mod compare;
mod exact;
mod fold;
mod literal;
mod reference;
mod registry;
mod scalar;
mod signature;
mod table;
#[cfg(test)]
mod tests;
mod unify;
mod window;

pub use aggregate::{Modifiers, aggregate, is_aggregate};
pub use cast::{can_cast, cast, coerce, try_cast};
pub use compare::{compare, unify_compared};
pub use exact::{exact_call, exact_name};
pub use fold::is_constant;
use planc_plan::Expr;
pub use reference::reference;
pub use scalar::{call, error};
pub use table::{is_table_function, table_function};
pub use unify::{common_type, unify};
pub use window::{is_window, window};

/// An argument whose type may still be open.
#[derive(Clone, Debug)]
pub struct Arg {
    /// Its value.
    pub expr: Expr,
    /// Whether it takes the type that its context wants: a NULL, a string literal, or a parameter without a type yet.
    pub loose: bool,
}

impl From<Expr> for Arg {
    fn from(expr: Expr) -> Self {
        Self { expr, loose: false }
    }
}
