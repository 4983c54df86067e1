//! The spelling of calls in printed plans, which names the very code and converts nothing.

use planc_plan::{Diagnostic, Expr, ExprKind, Function, Primitive, Result, Span};
use planrun_abi::SqlType::{self, *};
use planrun_functions::{Native, natives};

use crate::literal;

/// Whether a primitive takes these operands and gives this type.
type Rule = fn(&[Expr], SqlType) -> bool;

const PRIMITIVES: &[(Primitive, &str, Rule)] = &[
    (Primitive::Add, "add", arithmetic::<2>),
    (Primitive::Subtract, "subtract", arithmetic::<2>),
    (Primitive::Multiply, "multiply", arithmetic::<2>),
    (Primitive::Divide, "divide", |args, ty| ty.is_float() && (exact::<2>(args, BigInt) || arithmetic::<2>(args, ty))),
    (Primitive::DivideExactly, "divide_exactly", exact::<2>),
    (Primitive::Quotient, "quotient", arithmetic::<2>),
    (Primitive::Remainder, "remainder", arithmetic::<2>),
    (Primitive::Negate, "negate", arithmetic::<1>),
    (Primitive::Abs, "abs", arithmetic::<1>),
    (Primitive::Floor, "floor", arithmetic::<1>),
    (Primitive::Ceiling, "ceiling", arithmetic::<1>),
    (Primitive::Truncate, "truncate", arithmetic::<1>),
    (Primitive::FloorQuotient, "floor_quotient", |args, ty| {
        integers(args, ty) && literal::integer(&args[1]).is_some_and(|divisor| divisor > 0)
    }),
    (Primitive::BitAnd, "bit_and", integers),
    (Primitive::BitOr, "bit_or", integers),
    (Primitive::BitXor, "bit_xor", integers),
    (Primitive::Retype, "retype", |args, ty| matches!(args, [from] if from.ty.range().and(ty.range()).is_some())),
    (Primitive::Year, "year", of_date),
    (Primitive::Month, "month", of_date),
    (Primitive::Day, "day", of_date),
    (Primitive::ByteLength, "byte_length", |args, ty| {
        ty == BigInt && matches!(args, [Expr { ty: Varchar | Blob, .. }])
    }),
    (Primitive::Like, "like", |args, ty| {
        ty == Boolean && matches!(args, [Expr { ty: Varchar, .. }, pattern] if literal::text(pattern).is_some())
    }),
];

/// The name under which [`exact_call`] finds `function`. Overloads share it.
pub fn exact_name(function: Function) -> String {
    match function {
        Function::Native(native) => native.name.to_owned(),
        Function::Primitive(primitive) => {
            let entry = PRIMITIVES.iter().find(|(known, ..)| *known == primitive);
            entry.expect("every primitive has a name").1.to_owned()
        }
    }
}

/// The call of the function that has this [`exact_name`], takes exactly these arguments and gives type `ty`.
pub fn exact_call(name: &str, args: Vec<Expr>, ty: SqlType, span: Span) -> Result<Expr> {
    let primitives = PRIMITIVES.iter().filter(|(_, known, _)| *known == name);
    let primitives = primitives.map(|(primitive, _, rule)| (Function::Primitive(*primitive), rule(&args, ty)));
    let natives = natives().filter(|native| native.name == name);
    let natives = natives.map(|native| (Function::Native(native), takes(native, &args, ty)));
    match primitives.chain(natives).max_by_key(|(_, fits)| *fits) {
        Some((function, true)) => Ok(Expr::new(ExprKind::Call(function, args), ty, span)),
        Some((_, false)) => {
            let types: Vec<_> = args.iter().map(|arg| arg.ty.to_string()).collect();
            Err(Diagnostic::new(span, format!("`{name}` does not make {ty} of ({})", types.join(", "))))
        }
        None => Err(Diagnostic::new(span, format!("unknown function `{name}`"))
            .with_help("print the plan again with this version of planc")),
    }
}

fn takes(native: &Native, args: &[Expr], ty: SqlType) -> bool {
    let fits = |declared: SqlType, given: SqlType| {
        declared == given || matches!((declared, given), (Decimal { .. }, Decimal { .. }))
    };
    let repeated = native.params.last().filter(|_| native.variadic).into_iter().cycle();
    let mut params = native.params.iter().chain(repeated);
    fits(native.result, ty)
        && args.len() >= native.params.len()
        && args.iter().all(|arg| params.next().is_some_and(|&param| fits(param, arg.ty)))
}

fn arithmetic<const N: usize>(args: &[Expr], ty: SqlType) -> bool {
    exact::<N>(args, ty) || (args.len() == N && ty.is_float() && args.iter().all(|arg| arg.ty == ty))
}

fn exact<const N: usize>(args: &[Expr], ty: SqlType) -> bool {
    args.len() == N && ty.is_exact() && args.iter().all(|arg| arg.ty.is_exact())
}

fn integers(args: &[Expr], ty: SqlType) -> bool {
    args.len() == 2 && ty.is_integer() && args.iter().all(|arg| arg.ty.is_integer())
}

fn of_date(args: &[Expr], ty: SqlType) -> bool {
    ty == BigInt && matches!(args, [Expr { ty: Date, .. }])
}
