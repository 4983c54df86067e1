//! Scalar functions and operators.

mod arithmetic;
mod calendar;
mod conditional;
mod date_arithmetic;
mod formatting;
mod hashing;
mod json;
mod patterns;
mod rounding;
mod text;

use planc_plan::{Expr, Result, Span};
use planrun_abi::SqlType;

use crate::builder::Builder;
use crate::registry::{Overloads, fixed};
use crate::signature::Signature;
use crate::{Arg, fold};

/// The most nodes that one call may add to its arguments. Some expansions repeat one, which compounds when they nest.
const MOST_ADDED_NODES: usize = 50_000;

pub(crate) type Expansion = Box<dyn Fn(Builder, Vec<Expr>) -> Result<Expr> + Send + Sync>;
type Scalars = Overloads<Expansion>;

/// A call of a scalar function, or of an operator named by its symbol.
pub fn call(name: &str, args: Vec<Arg>, span: Span) -> Result<Expr> {
    let at = Builder { span };
    if name.starts_with('_') {
        return Err(at.mistake(format!("unknown function `{name}`")));
    }
    let given: usize = args.iter().map(|arg| nodes(&arg.expr)).sum();
    let expr = at.expand(name, args)?;
    if nodes(&expr) > given + MOST_ADDED_NODES {
        let help = "compute the inner calls as columns of a subquery";
        return Err(at.mistake(format!("calls of `{name}` are nested too deeply")).with_help(help));
    }
    Ok(expr)
}

/// An expression of type `ty` that fails with `message` when it is evaluated.
pub fn error(message: &str, ty: SqlType, span: Span) -> Expr {
    let at = Builder { span };
    at.cast(at.call("_fail", [at.text(message)]).expect("`_fail` takes text"), ty)
}

pub(crate) fn declarations() -> Scalars {
    let mut scalars = Scalars::new("");
    let families = [
        arithmetic::declare,
        rounding::declare,
        conditional::declare,
        text::declare,
        patterns::declare,
        date_arithmetic::declare,
        calendar::declare,
        formatting::declare,
        json::declare,
        hashing::declare,
    ];
    families.into_iter().for_each(|declare| declare(&mut scalars));
    for (section, natives) in planrun_functions::SECTIONS {
        scalars.section = section;
        for native in *natives {
            scalars.push(Signature::of_native(native), Box::new(|at, args| Ok(fold::call_native(at, native, args))));
        }
    }
    scalars
}

impl Scalars {
    fn add<const N: usize>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        expand: fn(Builder, [Expr; N]) -> Result<Expr>,
    ) {
        self.push(Signature::parse(signature, doc), Box::new(move |at, args| expand(at, fixed(args))));
    }

    fn add_variadic(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        expand: fn(Builder, Vec<Expr>) -> Result<Expr>,
    ) {
        self.push(Signature::parse(signature, doc), Box::new(expand));
    }

    /// Declares a function that hands its arguments on to `native`.
    fn forward(&mut self, signature: &'static str, doc: &'static str, native: &'static str) {
        self.push(Signature::parse(signature, doc), Box::new(move |at, args| at.call(native, args)));
    }
}

/// Reports a mistake in constant arguments, such as a pattern, by trying `native` on `sample` and them.
fn check_constants(at: Builder, native: &str, sample: Expr, constants: &[Expr]) -> Result<()> {
    if constants.iter().any(|constant| constant.as_literal().is_none()) {
        return Ok(());
    }
    let trial = at.call(native, [&[sample], constants].concat())?;
    fold::failure(&trial).map_or(Ok(()), |message| Err(Builder { span: constants[0].span }.mistake(message)))
}

fn nodes(expr: &Expr) -> usize {
    let mut count = 0;
    expr.walk(&mut |_| count += 1);
    count
}
