//! What a tree of joins costs, in nanoseconds of one core.
//!
//! A build side filters the scans of its probe side, which makes all the work on that side cheaper. So a tree keeps
//! its cost as terms, each with the relations through which a filter from above would shrink it.

use std::rc::Rc;

use planc_plan::JoinKind;

use super::graph::{Graph, Predicate};
use super::region::{Set, members};
use crate::estimate::thinned;
use crate::exprs::ExprExt;

/// To read a row of a relation, and each byte of it.
const READ: (f64, f64) = (1.5, 0.2);
/// To put a row in a table, and each byte of it.
const BUILD: (f64, f64) = (8.0, 0.4);
/// To pass on a joined row, and each byte that it refers to on the build side.
const EMIT: (f64, f64) = (1.0, 0.03);
/// To look up a row in a table that fits the cache, and in one that does not.
const PROBE: (f64, f64) = (2.0, 9.0);
/// The rows of a table that is half in the cache.
const CACHED_ROWS: f64 = 100_000.0;
/// To group a row, or to sort it for a window.
const GROUP: f64 = 15.0;
/// To try a pair of rows.
const PAIR: f64 = 1.0;
/// To note that a built row has a partner, or to look for such notes afterwards.
const MARK: f64 = 3.0;
/// The bytes of a key.
const KEY_WIDTH: f64 = 8.0;

/// One way to join a set of relations.
pub struct Tree {
    /// The relations.
    pub set: Set,
    /// The probe side and the build side, unless it is one relation.
    pub sides: Option<[Rc<Tree>; 2]>,
    /// The relation that streams through all the probes.
    pub driver: usize,
    /// Its rows, before any filter from above.
    pub rows: f64,
    /// The sum of `terms`.
    pub cost: f64,
    terms: Vec<(Set, f64)>,
    /// The bytes of a row that are still needed.
    width: f64,
}

/// What the last join of a tree adds to its sides.
struct Step {
    /// The relations that each filter from the build side reaches, with the share of rows it lets through.
    filters: Vec<(Set, f64)>,
    build: f64,
    probe: f64,
    emit: f64,
}

impl Tree {
    /// One relation.
    pub fn leaf(graph: &Graph, at: usize) -> Rc<Self> {
        let (vertex, set) = (&graph.vertices[at], 1 << at);
        let width = width(graph, set);
        let cost = vertex.rows * (READ.0 + READ.1 * width) + vertex.inner_rows * GROUP;
        Rc::new(Self { set, sides: None, driver: at, rows: vertex.rows, cost, terms: vec![(set, cost)], width })
    }

    /// The join of two trees that gives `rows`, if it is possible and costs less than `limit`.
    pub fn join(graph: &Graph, probe: &Rc<Self>, build: &Rc<Self>, rows: f64, limit: f64) -> Option<Rc<Self>> {
        let step = Step::new(graph, probe, build, rows)?;
        let filtered = |&(reach, cost): &(Set, f64)| {
            let shares = step.filters.iter().filter(|(targets, _)| targets & reach != 0);
            shares.fold(cost, |cost, (_, share)| cost * share)
        };
        let cost = probe.terms.iter().map(filtered).sum::<f64>() + build.cost + step.build + step.probe + step.emit;
        if cost >= limit {
            return None;
        }
        let set = probe.set | build.set;
        // What shrinks the build side also shrinks whatever that filters.
        let follows = |reach: Set| step.filters.iter().any(|(targets, _)| targets & reach != 0);
        let widened = |reach: Set| if follows(reach) { reach | build.set } else { reach };
        let mut terms: Vec<_> = probe.terms.iter().map(|term| (widened(term.0), filtered(term))).collect();
        terms.extend(&build.terms);
        terms.extend([(build.set, step.build), (widened(probe.set), step.probe), (set, step.emit)]);
        let sides = Some([probe.clone(), build.clone()]);
        Some(Rc::new(Self { set, sides, driver: probe.driver, rows, cost, terms, width: width(graph, set) }))
    }
}

impl Step {
    fn new(graph: &Graph, probe: &Tree, build: &Tree, rows: f64) -> Option<Self> {
        let kind = |side: &Tree| Some(graph.vertices[graph.attachment(side.set)?].attachment?.0);
        let (streamed, built) = (kind(probe), kind(build));
        if matches!(streamed, Some(JoinKind::Mark(_))) {
            return None;
        }
        let (mut filters, mut has_key, mut reaching) = (Vec::new(), false, probe.rows);
        for class in &graph.classes {
            let inside = |side: &Tree, is_attachment: bool| {
                let set = if is_attachment { side.set } else { side.set & class.joined };
                class.members.iter().filter(move |member| set >> member.relation & 1 == 1)
            };
            let attaches = |side, is_attachment| is_attachment && inside(side, true).next().is_some();
            has_key |= attaches(probe, streamed.is_some()) || attaches(build, built.is_some());
            if inside(probe, streamed.is_some()).next().is_none() {
                continue;
            }
            let shares = inside(build, built.is_some()).map(|member| {
                let own = graph.vertices[member.relation].rows;
                let distinct = if member.spread.is_measured { member.spread.distinct } else { own };
                thinned(distinct, own, build.rows / own) / member.domain
            });
            let Some(share) = shares.reduce(f64::min) else { continue };
            has_key = true;
            if matches!(built, None | Some(JoinKind::Semi)) && class.filtered & probe.set != 0 {
                filters.push((class.filtered & probe.set, share.min(1.0)));
                reaching *= share.min(1.0);
            }
        }
        let is_between = |predicate: &&Predicate| {
            let fits = |[a, b]: [Set; 2]| a & !probe.set == 0 && b & !build.set == 0;
            predicate.sides.is_some_and(|[a, b]| fits([a, b]) || fits([b, a]))
        };
        let mut has_index = false;
        for predicate in graph.predicates_met(probe.set, build.set).filter(is_between) {
            has_index = true;
            has_key |= predicate.expr.as_equality().is_some();
        }
        let miss = misses(build.rows);
        let lookup = match (has_key, has_index) {
            (true, _) => self::probe(build.rows),
            (false, true) => PROBE.1 * (build.rows + 1.0).log2(),
            (false, false) => PAIR * build.rows,
        };
        let marks = if streamed.is_some() { MARK } else { 0.0 };
        Some(Self {
            filters,
            build: build.rows * ((BUILD.0 + BUILD.1 * build.width) * (1.0 + miss) + marks),
            probe: reaching * (lookup + marks),
            emit: rows * (EMIT.0 + EMIT.1 * build.width),
        })
    }
}

/// To look up a row in a table of `rows`.
pub fn probe(rows: f64) -> f64 {
    PROBE.0 + (PROBE.1 - PROBE.0) * misses(rows)
}

/// The share of the accesses to a table of `rows` that miss the cache.
fn misses(rows: f64) -> f64 {
    rows / (rows + CACHED_ROWS)
}

fn width(graph: &Graph, set: Set) -> f64 {
    let open = |relations: Set| relations & set != 0 && relations & !set != 0;
    let classes = graph.classes.iter().filter(|class| open(class.joined | class.filtered)).count();
    let predicates = graph.predicates.iter().filter(|predicate| open(predicate.set)).count();
    members(set).map(|at| graph.vertices[at].width).sum::<f64>() + KEY_WIDTH * (classes + predicates) as f64
}
