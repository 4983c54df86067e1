//! What holds of every declaration, and the typing rules by example.

use planc_plan::{ColumnId, Comparison, Expr, ExprKind, Result, SortKey, SourceId, Span};
use planrun_abi::SqlType::{self, *};
use planrun_abi::{Id, Value};

use crate::registry::{CATALOG, Overloads};
use crate::signature::{Class, PLAIN_TYPES, Signature};
use crate::*;

const MONEY: SqlType = Decimal { precision: 15, scale: 2 };
const WIDE: SqlType = Decimal { precision: 38, scale: 10 };

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == reference(),
        "docs/functions.md is stale: run with UPDATE_DOCS=1"
    );
}

#[test]
fn every_scalar_expands_to_code_that_exists() {
    check_all(&CATALOG.scalars, |name, args| Ok(vec![call(name, args, span())?]));
}

#[test]
fn every_aggregate_expands_to_code_that_exists() {
    check_all(&CATALOG.aggregates, |name, args| {
        let order = vec![SortKey { expr: column(MONEY).expr, descending: true, nulls_first: false }];
        let mut inner = Vec::new();
        let result = aggregate(name, args, Modifiers { order, ..Modifiers::default() }, span(), &mut |call| {
            inner.extend(call.exprs().cloned());
            column(call.ty).expr
        })?;
        Ok([inner, vec![result]].concat())
    });
}

#[test]
fn every_table_function_expands_to_code_that_exists() {
    check_all(&CATALOG.tables, |name, args| {
        Ok(<[_; 2]>::from(table_function(name, args, column(BigInt).expr, span())?.unwrap()).into())
    });
}

#[test]
fn natives_have_distinct_symbols() {
    let mut symbols = std::collections::HashSet::new();
    planrun_functions::natives().for_each(|native| assert!(symbols.insert(native.symbol()), "{}", native.symbol()));
}

#[test]
fn operators_give_the_documented_types() {
    let decimal = |precision, scale| Decimal { precision, scale };
    for (left, operator, right, expected) in [
        (Integer, "+", BigInt, BigInt),
        (MONEY, "+", Integer, decimal(16, 2)),
        (MONEY, "*", MONEY, decimal(30, 4)),
        (WIDE, "*", MONEY, decimal(38, 12)),
        (Integer, "/", Integer, Double),
        (MONEY, "/", Real, Real),
        (Integer, "//", TinyInt, Integer),
        (Date, "-", Date, BigInt),
        (Date, "+", Interval, Timestamp),
        (TimestampTz, "-", Interval, TimestampTz),
    ] {
        assert_eq!(call(operator, vec![column(left), column(right)], span()).unwrap().ty, expected);
    }
}

#[test]
fn a_constant_that_fits_leaves_the_column_alone() {
    let midnight = call("+", vec![text("2026-01-01"), cast(text("1 month"), Interval, span()).unwrap().into()], span());
    for (ty, constant, stays) in [
        (Date, midnight.unwrap().into(), true),
        (Date, text("2026-01-01 10:00:00"), false),
        (MONEY, Expr::literal(Value::Int(5), BigInt, span()).into(), true),
        (Integer, text("7"), true),
        (Integer, text("7.5"), false),
    ] {
        let comparison = compare(Comparison::Less, column(ty), constant, span()).unwrap();
        assert_eq!(comparison.operands()[0].as_column().is_some(), stays, "{comparison:?}");
        assert!(comparison.operands()[1].as_literal().is_some());
    }
}

#[test]
fn mistakes_say_what_to_do() {
    let help = |name, args| call(name, args, span()).unwrap_err().help.unwrap();
    assert_eq!(help("uper", vec![column(Varchar)]), "did you mean `upper`?");
    assert!(help("upper", vec![column(Date)]).ends_with("upper(text VARCHAR)"));
    assert_eq!(help("date_trunc", vec![text("mnth"), column(Date)]), "did you mean `month`?");
}

#[test]
fn nesting_that_would_explode_is_refused() {
    let nested = (0..40)
        .try_fold(column(Integer), |inner, _| call("nullif", vec![inner, column(Integer)], span()).map(Arg::from));
    assert_eq!(nested.unwrap_err().message, "calls of `nullif` are nested too deeply");
}

/// Tries each overload on every type that it takes. It must give well-typed calls, for one type at least.
fn check_all<E>(overloads: &Overloads<E>, expand: impl Fn(&str, Vec<Arg>) -> Result<Vec<Expr>>) {
    for Signature { names, params, .. } in overloads.entries.iter().map(|entry| &entry.signature) {
        let mut works = names[0].starts_with('_');
        for ty in types() {
            let args = params.iter().map(|param| match (param.name, param.class) {
                ("format", _) => text("%%"),
                ("fraction", _) => text("0.5"),
                (_, Class::Exactly(ty)) => column(ty),
                (_, class) => column(types().chain([ty]).rfind(|&ty| class.holds(ty)).unwrap()),
            });
            match expand(names[0], args.collect()) {
                Ok(exprs) => {
                    works = true;
                    exprs.iter().for_each(|expr| expr.walk(&mut check_node));
                }
                Err(mistake) => {
                    assert!(names[0].starts_with('_') || !mistake.message.contains("`_"), "{names:?}: {mistake:?}")
                }
            }
        }
        assert!(works, "{names:?}");
    }
}

fn check_node(expr: &Expr) {
    match &expr.kind {
        ExprKind::Call(function, args) => {
            assert_eq!(exact_call(&exact_name(*function), args.clone(), expr.ty, span()).as_ref(), Ok(expr));
        }
        ExprKind::Cast(operand) => assert!(can_cast(operand.ty, expr.ty), "{expr:?}"),
        ExprKind::Compare(_, pair) => assert_eq!(pair[0].ty, pair[1].ty),
        _ => {}
    }
}

fn types() -> impl DoubleEndedIterator<Item = SqlType> {
    [MONEY, WIDE].into_iter().chain(PLAIN_TYPES)
}

fn span() -> Span {
    Span { source: SourceId::new(0), start: 0, end: 0 }
}

fn column(ty: SqlType) -> Arg {
    Expr::column(ColumnId::new(0), ty, span()).into()
}

fn text(text: &str) -> Arg {
    Arg { expr: Expr::literal(Value::text(text), Varchar, span()), loose: true }
}
