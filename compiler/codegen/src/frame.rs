//! What the code of one kernel can reach: its vectors, its context and the row in hand.

use std::collections::{BTreeMap, HashMap};
use std::mem::offset_of;

use planc_machine::{Code, DebugType, Region, Ty, Val};
use planc_pipelines::{Binding, Body, Field, Kernel, Pipelines, Place, global_facts};
use planc_plan::{ColumnId, Expr, ExprKind, Facts, Sources, Span, SubPlanId};
use planc_scalar::{Environment, SqlValue};
use planrun_abi::{Context, Failure, Global, Id, KernelManifest, Outcome, Runtime, Site, SlotId, SqlType, Vector};
use planrun_functions::Native;

use crate::{accumulate, debug};

/// Memory that no kernel writes while it runs: inputs, and the rows they point to.
pub const READ_ONLY: Region = Region(0);
/// The rows that a kernel writes.
pub const STATE: Region = Region(1);

/// An error quotes no more of an expression than this many characters.
const LONGEST_QUOTE: usize = 200;

/// The surroundings of a kernel's expressions.
pub struct Frame<'a, 'c> {
    pub pipelines: &'a Pipelines<'a>,
    sources: &'a Sources,
    /// The step of the plan that the kernel belongs to.
    pub span: Span,
    manifest: &'a mut KernelManifest,
    pub context: Val<'c>,
    /// The address of the [`Vector`]s.
    vectors: Val<'c>,
    /// The rows in the batch.
    pub rows: Val<'c>,
    /// The row in hand.
    pub row: Val<'c>,
    pub columns: BTreeMap<ColumnId, Binding>,
    slots: HashMap<SlotId, Addresses<'c>>,
    /// Parameters and scalar sub-plans, each loaded once before the loop, with its [`Outcome`].
    globals: HashMap<usize, (SqlValue<'c>, Val<'c>)>,
}

/// Where a vector's values and validity bytes are.
#[derive(Clone, Copy)]
pub struct Addresses<'c> {
    pub data: Val<'c>,
    pub valid: Val<'c>,
}

impl<'a, 'c> Frame<'a, 'c> {
    pub fn new(
        code: &Code<'_, 'c>,
        pipelines: &'a Pipelines<'a>,
        sources: &'a Sources,
        kernel: &Kernel,
        manifest: &'a mut KernelManifest,
    ) -> Self {
        let [context, vectors, rows] = code.params();
        let mut frame = Self {
            pipelines,
            sources,
            span: kernel.span,
            manifest,
            context,
            vectors,
            rows,
            row: code.i64(0),
            columns: BTreeMap::new(),
            slots: HashMap::new(),
            globals: HashMap::new(),
        };
        if let Body::Loop(body) = &kernel.body {
            debug::name_batch(code, pipelines, body, vectors);
            code.name("rows", rows, "BIGINT", DebugType::Signed);
            frame.columns = body.columns.clone();
            frame.slots =
                body.vectors.iter().enumerate().map(|(position, &slot)| (slot, frame.vector(code, position))).collect();
            body.actions.iter().flat_map(|action| action.exprs()).for_each(|expr| frame.load_globals(code, expr));
        }
        frame
    }

    /// Runs `body` with each row of the batch in hand.
    pub fn for_each_row(&mut self, code: &Code<'_, 'c>, body: impl FnOnce(&mut Self)) {
        code.for_range(code.i64(0), self.rows, |row| {
            self.row = row;
            code.name("row", row, "BIGINT", DebugType::Signed);
            body(self);
            self.locate(code, self.span);
        });
    }

    pub fn vector(&self, code: &Code<'_, 'c>, position: usize) -> Addresses<'c> {
        let load = |offset| code.load(Ty::Ptr, code.at(self.vectors, position * size_of::<Vector>() + offset));
        Addresses { data: load(offset_of!(Vector, data)), valid: load(offset_of!(Vector, valid)) }
    }

    /// The address that a slot holds for the row in hand.
    pub fn address(&self, code: &Code<'_, 'c>, slot: SlotId) -> Val<'c> {
        code.in_region(READ_ONLY, || code.load(Ty::Ptr, code.element(self.slots[&slot].data, self.row, 8)))
    }

    /// Writes the row in hand of an output slot: a physical value, and its validity if the slot has any.
    pub fn output(&self, code: &Code<'_, 'c>, slot: SlotId, value: Val<'c>, valid: Option<Val<'c>>) {
        let Addresses { data, valid: bytes } = self.slots[&slot];
        let width = self.pipelines.graph.slots[slot].width();
        code.in_region(Region(2 + 2 * slot.0), || code.store(code.element(data, self.row, width), value));
        if let Some(valid) = valid {
            code.in_region(Region(3 + 2 * slot.0), || {
                code.store(code.offset(bytes, self.row), code.zext(valid, Ty::I8))
            });
        }
    }

    /// A field of the [`Context`].
    pub fn context_field(&self, code: &Code<'_, 'c>, ty: Ty, offset: usize) -> Val<'c> {
        code.in_region(READ_ONLY, || code.load(ty, code.at(self.context, offset)))
    }

    /// One of the [`Runtime`]'s functions.
    pub fn runtime(&self, code: &Code<'_, 'c>, offset: usize) -> Val<'c> {
        let table = self.context_field(code, Ty::Ptr, offset_of!(Context, runtime));
        code.in_region(READ_ONLY, || code.load(Ty::Ptr, code.at(table, offset)))
    }

    /// Loads the parameters and scalar sub-plans of an expression. This block must come before all their uses.
    pub fn load_globals(&mut self, code: &Code<'_, 'c>, expr: &Expr) {
        expr.walk(&mut |leaf| {
            let Some(index) = self.global_index(leaf).filter(|index| !self.globals.contains_key(index)) else { return };
            let global =
                code.at(self.context_field(code, Ty::Ptr, offset_of!(Context, globals)), index * size_of::<Global>());
            let outcome = code.load(Ty::I32, code.at(global, offset_of!(Global, outcome)));
            let facts = global_facts(self.pipelines.plan, leaf);
            let valid = facts.nullable.then(|| code.eq(outcome, code.i32(Outcome::Value as i32)));
            let value = SqlValue::load(code, leaf.ty, code.at(global, offset_of!(Global, value)), valid, facts.range);
            self.globals.insert(index, (value, outcome));
        });
    }

    fn global_index(&self, leaf: &Expr) -> Option<usize> {
        match leaf.kind {
            ExprKind::Param(param) => Some(param.index()),
            ExprKind::Scalar(subplan) => Some(self.scalar_index(subplan)),
            _ => None,
        }
    }

    fn scalar_index(&self, subplan: SubPlanId) -> usize {
        self.pipelines.plan.params.len() + self.pipelines.scalars[&subplan].index()
    }

    fn column(&mut self, code: &Code<'_, 'c>, column: ColumnId, ty: SqlType) -> SqlValue<'c> {
        let Binding { place, facts } = self.columns[&column].clone();
        let slot_valid = |slot| code.is_set(code.load(Ty::I8, code.offset(self.slots[&slot].valid, self.row)));
        match place {
            Place::Slot(slot) => code.in_region(READ_ONLY, || {
                let address = code.element(self.slots[&slot].data, self.row, ty.physical().width());
                SqlValue::load(code, ty, address, facts.nullable.then(|| slot_valid(slot)), facts.range)
            }),
            Place::Field { row, field, padded } => code.in_region(READ_ONLY, || {
                // A padded row is all zeros, so a field with a validity byte of its own needs no other.
                let value = load_field(code, self.address(code, row), field, facts);
                let valid = value.valid.or_else(|| (padded && facts.nullable).then(|| slot_valid(row)));
                SqlValue { valid, ..value }
            }),
            Place::Result { row, accumulator } => {
                let row = self.address(code, row);
                accumulate::finish(code, self, &accumulator, row).given(facts)
            }
        }
    }
}

impl<'c> Environment<'c> for Frame<'_, 'c> {
    fn leaf(&mut self, code: &Code<'_, 'c>, expr: &Expr) -> SqlValue<'c> {
        let Some(column) = expr.as_column() else {
            return self.globals[&self.global_index(expr).expect("a leaf is a column or a global")].0;
        };
        let value = self.column(code, column, expr.ty);
        code.name(&self.pipelines.columns[column].name, value.data, &expr.ty.to_string(), debug::shown(expr.ty));
        value
    }

    fn leaf_facts(&self, expr: &Expr) -> Facts {
        expr.as_column().map_or_else(|| global_facts(self.pipelines.plan, expr), |column| self.columns[&column].facts)
    }

    fn scalar_failed(&mut self, code: &Code<'_, 'c>, subplan: SubPlanId) -> Val<'c> {
        code.eq(self.globals[&self.scalar_index(subplan)].1, code.i32(Outcome::Failed as i32))
    }

    fn native(&mut self, code: &Code<'_, 'c>, native: &'static Native) -> Val<'c> {
        let (natives, symbol) = (&mut self.manifest.natives, native.symbol());
        let index = natives.iter().position(|known| *known == symbol).unwrap_or_else(|| {
            natives.push(symbol);
            natives.len() - 1
        });
        let table = self.context_field(code, Ty::Ptr, offset_of!(Context, natives));
        code.in_region(READ_ONLY, || code.load(Ty::Ptr, code.at(table, 8 * index)))
    }

    fn scratch(&mut self, code: &Code<'_, 'c>) -> Val<'c> {
        self.context_field(code, Ty::Ptr, offset_of!(Context, scratch))
    }

    fn site(&mut self, expr: &Expr) -> u32 {
        let text = expr.span.quote(self.sources, LONGEST_QUOTE);
        self.manifest.sites.push(Site { place: expr.span.place(self.sources), text, ty: expr.ty });
        self.manifest.sites.len() as u32 - 1
    }

    fn locate(&mut self, code: &Code<'_, 'c>, span: Span) {
        code.locate(place(self.sources, span));
    }

    fn raise(&mut self, code: &Code<'_, 'c>, site: u32, failure: Failure, detail: u32) {
        let detail = if failure == Failure::Deferred { self.pipelines.scalars[&SubPlanId(detail)].0 } else { detail };
        let args = [site, failure as u32, detail].map(|arg| code.i32(arg as i32));
        code.throw(self.runtime(code, offset_of!(Runtime, raise)), &args, || {
            code.store(code.at(self.context, offset_of!(Context, failed_row)), self.row);
        });
    }
}

/// The value in a field of a row.
pub fn load_field<'c>(code: &Code<'_, 'c>, row: Val<'c>, field: Field, facts: Facts) -> SqlValue<'c> {
    let valid =
        field.valid.filter(|_| facts.nullable).map(|offset| code.is_set(code.load(Ty::I8, code.at(row, offset))));
    // A NULL is stored as zeros, so its value needs no masking.
    SqlValue { valid, ..SqlValue::load(code, field.ty, code.at(row, field.offset), None, facts.range) }
}

/// Writes a value to a field of a row.
pub fn store_field<'c>(code: &Code<'_, 'c>, row: Val<'c>, field: Field, value: &SqlValue<'c>) {
    value.store(code, code.at(row, field.offset));
    if let Some(offset) = field.valid {
        code.store(code.at(row, offset), code.zext(value.is_valid(code), Ty::I8));
    }
}

/// Where a span starts, for DWARF.
pub fn place(sources: &Sources, span: Span) -> planc_machine::Place {
    let position = sources[span.source].position(span.start);
    planc_machine::Place { file: span.source.index(), line: position.line, column: position.column }
}
