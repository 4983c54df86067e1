//! One thread's way through the stages of a pipeline.

use planrun_abi::{BATCH_ROWS, Call, Graph, OperatorId, Result, SlotId, Stage, StageId, Step, Vector};
use planrun_batch::Values;

use crate::batch::{Batch, Held};
use crate::caller::Caller;
use crate::dictionary::Memo;
use crate::execution::{Execution, Needs};
use crate::gates::GateOrder;
use crate::lock;
use crate::meters::{Meters, Stopwatch};
use crate::schedule::Schedule;
use crate::selection::Selection;

/// Takes the batches that reach the end of a pipeline.
pub type Sink<'s, 'a> = &'s mut dyn FnMut(&mut Worker<'a>) -> Result<()>;

/// What one thread needs to take batches through a feed's stages.
pub struct Worker<'a> {
    pub execution: &'a Execution<'a>,
    pub graph: &'a Graph,
    pub needs: &'a Needs,
    pub schedule: &'a Schedule,
    /// The number of the morsel in hand.
    pub morsel: u64,
    /// Whether the sink wants no more of that morsel.
    pub satisfied: bool,
    pub batch: Batch<'a>,
    pub caller: Caller<'a>,
    pub selection: Selection,
    /// For each kernel, what it made of the last dictionary it saw.
    pub memos: Vec<Memo>,
    /// For each stage of gates, what the morsel has shown of them.
    pub gates: Vec<GateOrder>,
    vectors: Vec<Vector>,
    stopwatch: Option<Stopwatch<'a>>,
}

impl<'a> Worker<'a> {
    pub fn new(execution: &'a Execution<'a>, needs: &'a Needs, schedule: &'a Schedule) -> Self {
        let graph = execution.graph;
        Self {
            execution,
            graph,
            needs,
            schedule,
            morsel: 0,
            satisfied: false,
            batch: Batch::new(&graph.slots, lock(&execution.spare_columns).pop().unwrap_or_default()),
            caller: Caller::new(execution),
            selection: Selection::new(),
            memos: execution.program.kernels.iter().map(|_| Memo::default()).collect(),
            gates: graph.stages.iter().map(|_| GateOrder::default()).collect(),
            vectors: Vec::new(),
            stopwatch: execution.settings.meters.as_deref().map(Meters::stopwatch),
        }
    }

    /// Takes the batch through the stages from `next` on.
    pub fn push(&mut self, mut next: Option<StageId>, sink: Sink<'_, 'a>) -> Result<()> {
        while let Some(id) = next.filter(|_| self.batch.rows() > 0) {
            let stage = &self.graph.stages[id];
            self.work_for(Some(stage.operator));
            self.stopwatch.iter().for_each(|stopwatch| stopwatch.count(id, self.batch.rows()));
            match &stage.step {
                Step::Pass => {}
                Step::Compute(call) => self.compute(call)?,
                Step::Gates(gates) => self.pass_gates(id, gates, &stage.live)?,
                Step::Probe(probe) if self.probe_in_place(probe, &stage.live)? => {}
                Step::Probe(probe) => return self.probe_pairs(probe, stage, sink),
                Step::Repeat { count, index } => return self.repeat(*count, *index, stage, sink),
                Step::Sink => sink(self)?,
            }
            next = stage.next;
        }
        Ok(())
    }

    /// Takes one of the batches that a stage makes of a held one through the stages after it.
    pub fn push_expanded(&mut self, held: &Held, rows: &[u32], stage: &Stage, sink: Sink<'_, 'a>) -> Result<()> {
        self.batch.expand(held, rows, |slot| stage.live.contains(&slot));
        self.with_own_strings(|worker| worker.push(stage.next, sink))?;
        self.work_for(Some(stage.operator));
        Ok(())
    }

    /// Says whose work follows, if there is a profile to charge it in.
    pub fn work_for(&mut self, operator: Option<OperatorId>) {
        self.stopwatch.iter_mut().for_each(|stopwatch| stopwatch.switch(operator));
    }

    /// Runs `work`, and then frees the strings it computed, while those computed before it live on.
    pub fn with_own_strings<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.caller.scratch.strings);
        let result = work(self);
        self.caller.scratch.strings = outer;
        result
    }

    /// Whether the rest of the morsel is still of use.
    pub fn is_wanted(&self) -> Result<bool> {
        self.execution.check_cancelled()?;
        Ok(!self.satisfied && self.schedule.wants(self.morsel))
    }

    /// Runs a kernel on the batch's flat values.
    pub fn call(&mut self, call: &Call) -> Result<()> {
        self.caller.demand(&call.scalars);
        self.vectors.clear();
        for &slot in &call.inputs {
            self.vectors.push(input_vector(self.batch.flat(slot)?, 0));
        }
        for &(slot, nullable) in &call.outputs {
            self.vectors.push(output_vector(self.batch.column(slot).write_flat(), nullable, 0));
        }
        // SAFETY: the vectors are the call's own slots, which hold the batch's rows.
        let outcome = unsafe { self.caller.call(call.kernel, &self.vectors, self.batch.rows()) };
        outcome.map_err(|failed| failed.located(|row| self.batch.locate(row)))
    }

    /// Selects the rows for which a call gives 1.
    pub fn select(&mut self, call: &Call) -> Result<()> {
        self.compute(call)?;
        self.selection.select_true(self.batch.get(call.output()), self.batch.rows());
        Ok(())
    }

    fn repeat(&mut self, count: SlotId, index: SlotId, stage: &Stage, sink: Sink<'_, 'a>) -> Result<()> {
        let rows = self.batch.rows();
        let counts = self.batch.flat(count)?.data::<i64>()[..rows].to_vec();
        let held = self.batch.hold(stage.live.iter().copied())?;
        let mut copies = counts.iter().zip(0..).flat_map(|(&count, row)| (0..count).map(move |copy| (row, copy)));
        let mut sources: Vec<u32> = Vec::new();
        while self.is_wanted()? {
            let numbers = self.batch.column(index).write_flat().data_mut::<i64>();
            sources.clear();
            for (number, (row, copy)) in numbers[..BATCH_ROWS].iter_mut().zip(&mut copies) {
                *number = copy;
                sources.push(row);
            }
            if sources.is_empty() {
                break;
            }
            self.push_expanded(&held, &sources, stage, sink)?;
        }
        self.batch.restore(held);
        Ok(())
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        lock(&self.execution.spare_columns).push(self.batch.take_columns());
    }
}

/// Values from `start`, for a kernel to read.
pub fn input_vector(values: &Values, start: usize) -> Vector {
    let data = values.data::<u8>()[start * values.physical().width()..].as_ptr().cast_mut();
    Vector { data, valid: values.valid_from(start).as_ptr().cast_mut() }
}

/// Values from `start`, for a kernel to write.
pub fn output_vector(values: &mut Values, nullable: bool, start: usize) -> Vector {
    let valid = if nullable { values.nullable_mut::<u8>().1[start..].as_mut_ptr() } else { std::ptr::null_mut() };
    let offset = start * values.physical().width();
    Vector { data: values.data_mut::<u8>()[offset..].as_mut_ptr(), valid }
}
