//! Compiles an expression of some columns, and runs it on rows.

use planc_machine::{Architecture, Code, Context, Effort, Module, Target, Ty, Val};
use planc_plan::{ColumnId, Expr, ExprKind, Facts, Function, Primitive, SourceId, Span, SubPlanId};
use planc_scalar::{Environment, Evaluator, SqlValue};
use planrun_abi::{Cell, Failure, Physical, SqlType, Value};
use planrun_functions::{Native, Scratch};

pub const SPAN: Span = Span { source: SourceId(0), start: 0, end: 0 };

pub type Answer = Result<Value, Failure>;

/// Emits the code under test.
pub type Emit<'e> = &'e dyn for<'c> Fn(&Code<'_, 'c>, &mut Columns<'_, 'c>) -> SqlValue<'c>;

/// Gives 0 for NULL, 1 for a value, and 2 more than a [`Failure`].
type Compiled = unsafe extern "C" fn(cells: *const Cell, valid: *const bool, out: *mut Cell, *mut Scratch) -> u32;

const FAILURES: [Failure; 4] = [Failure::Overflow, Failure::DivisionByZero, Failure::Native, Failure::Deferred];

/// The environment of the code under test. Its one scalar sub-plan has failed.
pub struct Columns<'f, 'c> {
    facts: &'f [Facts],
    params: [Val<'c>; 4],
    sites: u32,
}

pub fn expr(kind: ExprKind, ty: SqlType) -> Expr {
    Expr::new(kind, ty, SPAN)
}

pub fn column(index: u32, ty: SqlType) -> Expr {
    Expr::column(ColumnId(index), ty, SPAN)
}

pub fn constant(value: Value, ty: SqlType) -> Expr {
    Expr::literal(value, ty, SPAN)
}

pub fn call(primitive: Primitive, args: &[Expr], ty: SqlType) -> Expr {
    expr(ExprKind::Call(Function::Primitive(primitive), args.to_vec()), ty)
}

pub fn cast(operand: Expr, ty: SqlType) -> Expr {
    expr(ExprKind::Cast(Box::new(operand)), ty)
}

pub fn truth(holds: bool) -> Value {
    Value::Int(holds.into())
}

/// Checks `expr` against `expected` on each row, and its facts against what happens.
///
/// The facts of each column are the tightest that hold of `rows`.
pub fn check(expr: &Expr, types: &[SqlType], rows: &[Vec<Value>], expected: impl Fn(&[Value]) -> Answer) {
    let facts = facts_of(types, rows);
    let judgement = expr.judge(&|leaf| leaf_facts(&facts, leaf));
    let emit: Emit<'_> = &|code, columns| {
        let value = Evaluator::new().evaluate(code, columns, expr);
        assert_eq!(value.facts().and(judgement.facts).nullable, value.facts().nullable, "{expr:?}");
        value
    };
    for (row, found) in rows.iter().zip(run(emit, types, rows)) {
        let one_nan = |answer: Answer| match answer {
            Ok(Value::Float(float)) if float.is_nan() => Ok(Value::Float(f64::NAN)),
            other => other,
        };
        assert_eq!(one_nan(found.clone()), one_nan(expected(row)), "on {row:?}, with {facts:?}: {expr:?}");
        let foreseen = match found {
            Ok(Value::Null) => judgement.facts.nullable,
            Ok(Value::Int(int)) => judgement.facts.range.is_some_and(|(least, most)| (least..=most).contains(&int)),
            Ok(_) => true,
            Err(_) => judgement.can_fail,
        };
        assert!(foreseen, "{found:?} on {row:?} breaks {judgement:?} of {expr:?}");
    }
}

/// What the code gives for each row. It is compiled for the host's baseline, at an effort that varies.
pub fn run(emit: Emit<'_>, types: &[SqlType], rows: &[Vec<Value>]) -> Vec<Answer> {
    let context = Context::create();
    let (module, ty) = build(&context, &Target::baseline(Architecture::HOST), emit, &facts_of(types, rows));
    let jit = module.jit([Effort::None, Effort::Loops][rows.len() % 2]);
    // SAFETY: `build` defines the function with this signature.
    let compiled = unsafe { std::mem::transmute::<*const (), Compiled>(jit.address("test")) };
    let mut scratch = Scratch::default();
    let run_row = |(number, row): (usize, &Vec<Value>)| {
        let cells = row.iter().zip(types).map(|(value, &ty)| match value {
            Value::Null => junk(number, ty.physical()),
            _ => value.to_cell(ty),
        });
        let (cells, valid): (Vec<_>, Vec<_>) = cells.zip(row.iter().map(|value| *value != Value::Null)).unzip();
        let mut out = Cell::default();
        // SAFETY: there is a cell and a validity for each column, and the strings of `row` and `scratch` are alive.
        unsafe {
            match compiled(cells.as_ptr(), valid.as_ptr(), &mut out, &mut scratch) {
                0 => Ok(Value::Null),
                1 => Ok(Value::from_cell(&out, ty)),
                failure => Err(FAILURES[failure as usize - 2]),
            }
        }
    };
    rows.iter().enumerate().map(run_row).collect()
}

/// The code of `expr` for a CPU, where its columns can have any value.
pub fn assembly(expr: &Expr, types: &[SqlType], target: &Target, effort: Effort) -> String {
    let context = Context::create();
    let facts: Vec<_> = types.iter().map(|&ty| Facts::of(ty, true)).collect();
    let (module, _) = build(&context, target, &|code, columns| Evaluator::new().evaluate(code, columns, expr), &facts);
    module.optimise(effort);
    String::from_utf8(module.assembly(effort)).unwrap()
}

fn build<'c>(context: &'c Context, target: &Target, emit: Emit<'_>, facts: &[Facts]) -> (Module<'c>, SqlType) {
    let module = Module::new(context, "test", target, &[]);
    let mut ty = SqlType::Boolean;
    module.define("test", &[Ty::Ptr; 4], Some(Ty::I32), None, |code| {
        let params = code.params();
        let value = emit(code, &mut Columns { facts, params, sites: 0 });
        value.store(code, params[2]);
        code.finish(Some(code.zext(value.is_valid(code), Ty::I32)));
        ty = value.ty;
    });
    (module, ty)
}

fn facts_of(types: &[SqlType], rows: &[Vec<Value>]) -> Vec<Facts> {
    let of_column = |(index, &ty): (usize, &SqlType)| {
        let values = rows.iter().map(|row| &row[index]).filter(|value| **value != Value::Null);
        let facts = values.map(|value| Facts::of_literal(value, ty)).reduce(Facts::or).unwrap_or(Facts::of(ty, true));
        Facts { nullable: rows.iter().any(|row| row[index] == Value::Null), ..facts }
    };
    types.iter().enumerate().map(of_column).collect()
}

fn leaf_facts(facts: &[Facts], leaf: &Expr) -> Facts {
    leaf.as_column().map_or(Facts::of(leaf.ty, true), |column| facts[column.0 as usize])
}

/// What lies under a NULL: zero, -1 or the least integer, which trap or overflow where they are used.
fn junk(row: usize, physical: Physical) -> Cell {
    Cell::new([0, -1, 1i128 << (8 * physical.width() - 1)][row % 3])
}

impl<'c> Environment<'c> for Columns<'_, 'c> {
    fn leaf(&mut self, code: &Code<'_, 'c>, expr: &Expr) -> SqlValue<'c> {
        let index = expr.as_column().map_or(0, |column| column.0 as usize);
        let valid = code.is_set(code.load(Ty::I8, code.at(self.params[1], index)));
        let address = code.at(self.params[0], index * size_of::<Cell>());
        SqlValue::load(code, expr.ty, address, Some(valid), None).given(self.leaf_facts(expr))
    }

    fn leaf_facts(&self, expr: &Expr) -> Facts {
        leaf_facts(self.facts, expr)
    }

    fn scalar_failed(&mut self, code: &Code<'_, 'c>, _: SubPlanId) -> Val<'c> {
        code.bool(true)
    }

    fn native(&mut self, code: &Code<'_, 'c>, native: &'static Native) -> Val<'c> {
        code.bitcast(code.i64(native.code as usize as i64), Ty::Ptr)
    }

    fn scratch(&mut self, _: &Code<'_, 'c>) -> Val<'c> {
        self.params[3]
    }

    fn site(&mut self, _: &Expr) -> u32 {
        self.sites += 1;
        self.sites
    }

    fn locate(&mut self, _: &Code<'_, 'c>, _: Span) {}

    fn raise(&mut self, code: &Code<'_, 'c>, _: u32, failure: Failure, _: u32) {
        code.finish(Some(code.i32(failure as i32 + 2)));
    }
}

impl Columns<'_, '_> {
    /// How many calls and failures have been emitted.
    pub fn sites(&self) -> u32 {
        self.sites
    }
}
