//! Hands the result to a sink: workers fill and encode chunks side by side, and commit them in order.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};

use planrun_abi::{Result, SlotId};
use planrun_batch::{Chunk, Sink};

use crate::execution::Execution;
use crate::lock;
use crate::rows::MORSEL_ROWS;
use crate::schedule::Collector;
use crate::worker::Worker;

/// A chunk of wide rows is cut at about this many values.
const CHUNK_VALUES: usize = 1 << 20;

struct Output<'a> {
    sink: &'a dyn Sink,
    slots: &'a [SlotId],
    /// Workers that are ahead wait while this many chunks do.
    most_waiting: usize,
    queue: Mutex<Queue<'a>>,
    moved: Condvar,
}

#[derive(Default)]
struct Queue<'a> {
    /// The morsel whose chunks are committed next.
    head: u64,
    /// The sealed chunks of each morsel, and whether it has ended.
    morsels: BTreeMap<u64, (VecDeque<Box<dyn Chunk + 'a>>, bool)>,
    waiting: usize,
    committing: bool,
    abandoned: bool,
}

pub fn write(execution: &Execution<'_>, sink: &dyn Sink) -> Result<()> {
    let (graph, most_waiting) = (execution.graph, 4 * execution.settings.threads);
    let output = Output { sink, slots: &graph.output, most_waiting, queue: Mutex::default(), moved: Condvar::new() };
    execution.collect(&graph.feeds, &output).map(drop)
}

impl<'a> Output<'a> {
    fn deliver(&self, local: &mut <Self as Collector>::Local, morsel: u64, ended: bool) -> Result<()> {
        let mut chunk = local.take().map(|(chunk, _)| chunk);
        chunk.iter_mut().try_for_each(|chunk| chunk.seal())?;

        let mut queue = lock(&self.queue);
        queue.waiting += usize::from(chunk.is_some());
        let entry = queue.morsels.entry(morsel).or_default();
        entry.0.extend(chunk);
        entry.1 = ended;
        // One worker at a time commits, and outside the lock, so that the others can go on delivering.
        while !queue.committing
            && let Some(chunk) = queue.next_to_commit()
        {
            queue.committing = true;
            drop(queue);
            chunk.commit()?;
            queue = lock(&self.queue);
            queue.committing = false;
            self.moved.notify_all();
        }
        self.moved.notify_all();
        let ahead = |queue: &mut Queue<'a>| {
            queue.waiting >= self.most_waiting && (queue.committing || queue.head < morsel) && !queue.abandoned
        };
        drop(self.moved.wait_while(queue, ahead).unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }
}

impl<'a> Queue<'a> {
    fn next_to_commit(&mut self) -> Option<Box<dyn Chunk + 'a>> {
        loop {
            let (chunks, ended) = self.morsels.get_mut(&self.head).filter(|_| !self.abandoned)?;
            if let Some(chunk) = chunks.pop_front() {
                self.waiting -= 1;
                return Some(chunk);
            }
            if !*ended {
                return None;
            }
            self.morsels.remove(&self.head);
            self.head += 1;
        }
    }
}

impl<'a> Collector for Output<'a> {
    /// The chunk being filled, and its rows.
    type Local = Option<(Box<dyn Chunk + 'a>, usize)>;

    fn local(&self) -> Self::Local {
        None
    }

    fn take(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()> {
        self.slots.iter().try_for_each(|&slot| worker.batch.flat(slot).map(drop))?;
        let columns: Vec<_> = self.slots.iter().map(|&slot| worker.batch.get(slot).flat()).collect();
        let (chunk, rows) = local.get_or_insert_with(|| (self.sink.chunk(), 0));
        chunk.append(&columns, worker.batch.rows())?;
        *rows += worker.batch.rows();
        if *rows >= MORSEL_ROWS || *rows * self.slots.len() >= CHUNK_VALUES {
            self.deliver(local, worker.morsel, false)?;
        }
        Ok(())
    }

    fn end_morsel(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()> {
        self.deliver(local, worker.morsel, true)
    }

    fn abandon(&self) {
        lock(&self.queue).abandoned = true;
        self.moved.notify_all();
    }
}
