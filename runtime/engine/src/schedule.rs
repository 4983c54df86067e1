//! Hands morsels to threads, and settles which error is reported.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread::Scope;

use planrun_abi::{Error, Feed, Result};

use crate::caller::catch;
use crate::execution::{Execution, Needs};
use crate::origin::Morsels;
use crate::worker::{Sink, Worker};
use crate::{join, lock};

/// Nested probes and on-demand sub-plans recurse, to a depth that the compiler's limits bound.
const STACK_BYTES: usize = 64 << 20;

/// Takes a batch that an origin has filled through the stages of its feed.
pub type Entrance<'e> = &'e (dyn for<'a> Fn(&mut Worker<'a>, Sink<'_, 'a>) -> Result<()> + Sync);

/// What the batches of some feeds end in.
pub trait Collector: Sync {
    /// One worker's share.
    type Local: Send;

    fn local(&self) -> Self::Local;

    /// Takes the worker's batch.
    fn take(&self, local: &mut Self::Local, worker: &mut Worker<'_>) -> Result<()>;

    /// The worker's morsel has ended, whole.
    fn end_morsel(&self, _local: &mut Self::Local, _worker: &mut Worker<'_>) -> Result<()> {
        Ok(())
    }

    /// A morsel has failed, and will not end.
    fn abandon(&self) {}
}

/// The morsels of one collector's feeds, numbered in order from 0.
pub struct Schedule {
    next: AtomicU64,
    /// No later morsel is of use.
    last: AtomicU64,
    failure: Mutex<Option<(u64, Error)>>,
}

/// The threads of one feed. They start only as work turns up, so that a small input costs none.
struct Crew<'a, C: Collector> {
    execution: &'a Execution<'a>,
    needs: &'a Needs,
    schedule: &'a Schedule,
    entrance: Entrance<'a>,
    morsels: &'a Morsels<'a>,
    collector: &'a C,
    locals: &'a Mutex<Vec<C::Local>>,
    started: AtomicUsize,
}

impl Schedule {
    pub fn new() -> Self {
        Self { next: AtomicU64::new(0), last: AtomicU64::new(u64::MAX), failure: Mutex::new(None) }
    }

    /// The next morsel's number. Callers take turns, so that numbers follow the source's order.
    pub fn number(&self) -> u64 {
        self.next.fetch_add(1, Relaxed)
    }

    pub fn wants(&self, morsel: u64) -> bool {
        morsel <= self.last.load(Relaxed)
    }

    pub fn wants_more(&self) -> bool {
        self.wants(self.next.load(Relaxed))
    }

    /// Makes every later morsel, and any error in one, of no use.
    pub fn end_with(&self, morsel: u64) {
        self.last.fetch_min(morsel, Relaxed);
    }

    /// Earlier morsels run on, so that the earliest failure is the one reported.
    fn fail(&self, morsel: u64, error: Error) {
        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(earliest, _)| morsel < *earliest) {
            *failure = Some((morsel, error));
        }
        self.end_with(morsel);
    }

    fn outcome(&self) -> Result<()> {
        lock(&self.failure).take().filter(|(morsel, _)| self.wants(*morsel)).map_or(Ok(()), |(_, error)| Err(error))
    }
}

impl Execution<'_> {
    /// Runs feeds into a collector, and returns each worker's share.
    pub fn collect<C: Collector>(&self, feeds: &[Feed], collector: &C) -> Result<Vec<C::Local>> {
        self.collect_more(feeds, collector, Vec::new())
    }

    /// Runs feeds into a collector, adding to the shares of an earlier run.
    pub fn collect_more<C: Collector>(
        &self,
        feeds: &[Feed],
        collector: &C,
        locals: Vec<C::Local>,
    ) -> Result<Vec<C::Local>> {
        let (schedule, locals) = (Schedule::new(), Mutex::new(locals));
        let run = |feed: &Feed, source, needs: &Needs, entrance: Entrance<'_>| {
            let (morsels, started) = (&Morsels::new(self, feed, source, needs), AtomicUsize::new(1));
            let (schedule, locals) = (&schedule, &locals);
            let crew = Crew { execution: self, needs, schedule, entrance, morsels, collector, locals, started };
            std::thread::scope(|scope| crew.work(scope));
            schedule.outcome()
        };
        for feed in feeds {
            let needs = if schedule.wants_more() { self.needs(feed)? } else { None };
            let Some(mut needs) = needs else {
                self.release(feed);
                continue;
            };
            let source = self.open(feed, &mut needs)?;
            run(feed, source, &needs, &|worker, sink| worker.push(Some(feed.first), sink))?;
            self.release(feed);
            join::replay(self, feed, needs, &schedule, &|feed, needs, entrance| run(feed, None, needs, entrance))?;
        }
        self.settings.meters.iter().for_each(|meters| meters.feeds_ended());
        Ok(std::mem::take(&mut lock(&locals)))
    }

    /// Runs a task for each item, on all threads, and returns the results in order.
    pub fn parallel<I: Send, T: Send>(
        &self,
        items: impl ExactSizeIterator<Item = I> + Send,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let threads = self.settings.threads.min(items.len());
        let results = Mutex::new((0..items.len()).map(|_| None).collect::<Vec<_>>());
        let items = Mutex::new(items.enumerate());
        let next = || lock(&items).next();
        let work = || {
            while let Some((index, item)) = next() {
                let result = self.check_cancelled().and_then(|()| catch(|| task(item)));
                lock(&results)[index] = Some(result);
            }
        };
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| spawn(scope, work));
            work();
        });
        std::mem::take(&mut *lock(&results)).into_iter().flatten().collect()
    }
}

impl<'a, C: Collector> Crew<'a, C> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let mut worker = Worker::new(self.execution, self.needs, self.schedule);
        let mut local = None;
        let (mut batches, mut recruited) = (0, false);
        while let Some((number, morsel)) = self.morsels.next(self.schedule) {
            (worker.morsel, worker.satisfied) = (number, false);
            let local = local.get_or_insert_with(|| lock(self.locals).pop().unwrap_or_else(|| self.collector.local()));
            let outcome = catch(|| {
                worker.work_for(Some(self.morsels.operator));
                let mut morsel = self.morsels.begin(morsel?, &mut worker);
                while worker.is_wanted()? && self.morsels.next_batch(&mut morsel, &mut worker)? {
                    batches += 1;
                    if !recruited && (batches > 1 || self.morsels.is_large()) {
                        recruited = true;
                        self.recruit(scope);
                    }
                    (self.entrance)(&mut worker, &mut |worker| self.collector.take(local, worker))?;
                    worker.work_for(Some(self.morsels.operator));
                }
                worker.batch.part = None;
                worker.work_for(None);
                self.collector.end_morsel(local, &mut worker)
            });
            if let Err(error) = outcome {
                self.schedule.fail(number, error);
                self.collector.abandon();
                break;
            }
        }
        lock(self.locals).extend(local);
    }

    fn recruit<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        for _ in 0..2 {
            if self.morsels.may_have_more() && self.started.fetch_add(1, Relaxed) < self.execution.settings.threads {
                spawn(scope, move || self.work(scope));
            }
        }
    }
}

/// Starts a thread if the system allows one. Those that are running do the work either way.
fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) {
    drop(std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work));
}
