//! Finds a cheap tree of joins: the cheapest by dynamic programming where the relations are few, after joining the
//! pairs that give the fewest rows where they are many. A cross product is taken only where nothing is connected.

use std::collections::HashMap;
use std::rc::Rc;

use super::cost::Tree;
use super::graph::Graph;
use super::region::Set;

/// Dynamic programming takes time in proportion to 3 to the power of this.
const MOST_PARTS: usize = 12;

/// The same for regions so large that most of their order is settled greedily anyway.
const MOST_PARTS_OF_LARGE: (usize, usize) = (20, 8);

/// The cheapest tree that is found for all relations.
pub fn cheapest(graph: &Graph) -> Rc<Tree> {
    let mut parts: Vec<_> = (0..graph.vertices.len()).map(|at| Tree::leaf(graph, at)).collect();
    let most = if parts.len() > MOST_PARTS_OF_LARGE.0 { MOST_PARTS_OF_LARGE.1 } else { MOST_PARTS };
    let mut search = Search { graph, rows: HashMap::new(), links: links(graph) };
    while parts.len() > 1 {
        let connected = if parts.len() <= most { search.exhaustive(&parts) } else { search.greedy(&parts, true) };
        let joined = connected.or_else(|| search.greedy(&parts, false)).expect("some two parts can always be joined");
        let first = parts.iter().position(|part| part.set & joined.set != 0).unwrap_or(0);
        parts.retain(|part| part.set & joined.set == 0);
        parts.insert(first, joined);
    }
    parts.swap_remove(0)
}

/// For each relation, those that it shares a class with.
fn links(graph: &Graph) -> Vec<Set> {
    let linked = |at: usize| graph.classes.iter().map(|class| class.joined).filter(move |set| set >> at & 1 == 1);
    (0..graph.vertices.len()).map(|at| linked(at).fold(0, |all, set| all | set)).collect()
}

struct Search<'a> {
    graph: &'a Graph<'a>,
    rows: HashMap<Set, f64>,
    links: Vec<Set>,
}

impl Search<'_> {
    fn rows(&mut self, set: Set) -> f64 {
        *self.rows.entry(set).or_insert_with(|| self.graph.rows(set))
    }

    fn can_join(&self, a: Set, b: Set, must_connect: bool) -> bool {
        let requires = |set| Some(self.graph.vertices[self.graph.attachment(set)?].attachment?.1);
        match (requires(a), requires(b)) {
            (Some(_), Some(_)) => false,
            (Some(required), None) => required & !b == 0,
            (None, Some(required)) => required & !a == 0,
            (None, None) => {
                !must_connect
                    || super::region::members(a).any(|at| self.links[at] & b != 0)
                    || self.graph.predicates_met(a, b).next().is_some()
            }
        }
    }

    /// Replaces `best` by a join of `a` and `b`, if one is cheaper. Where costs are equal, `a` probes.
    fn improve(&mut self, best: &mut Option<Rc<Tree>>, a: &Rc<Tree>, b: &Rc<Tree>) {
        let rows = self.rows(a.set | b.set);
        for (probe, build) in [(a, b), (b, a)] {
            let limit = best.as_ref().map_or(f64::INFINITY, |best| best.cost * (1.0 - 1e-9));
            *best = Tree::join(self.graph, probe, build, rows, limit).or(best.take());
        }
    }

    /// The join of two parts that gives the fewest rows.
    fn greedy(&mut self, parts: &[Rc<Tree>], must_connect: bool) -> Option<Rc<Tree>> {
        let mut fewest: Option<(f64, &Rc<Tree>, &Rc<Tree>)> = None;
        for (position, a) in parts.iter().enumerate() {
            for b in &parts[position + 1..] {
                if self.can_join(a.set, b.set, must_connect) {
                    let rows = self.rows(a.set | b.set);
                    fewest = fewest.filter(|(least, ..)| *least <= rows).or(Some((rows, a, b)));
                }
            }
        }
        let (mut best, (_, a, b)) = (None, fewest?);
        self.improve(&mut best, a, b);
        best
    }

    /// The cheapest join of the most parts that are connected, if any two are.
    fn exhaustive(&mut self, parts: &[Rc<Tree>]) -> Option<Rc<Tree>> {
        let mut trees: Vec<Option<Rc<Tree>>> = vec![None; 1 << parts.len()];
        for chosen in 1..trees.len() {
            let (first, rest) = (chosen & chosen.wrapping_neg(), chosen & (chosen - 1));
            let mut best = (rest == 0).then(|| parts[first.trailing_zeros() as usize].clone());
            // Each split is met once, with the first part on the left.
            let mut right = rest;
            while right != 0 {
                if let (Some(a), Some(b)) = (&trees[chosen ^ right], &trees[right])
                    && self.can_join(a.set, b.set, true)
                {
                    self.improve(&mut best, a, b);
                }
                right = (right - 1) & rest;
            }
            trees[chosen] = best;
        }
        let joins = trees.into_iter().enumerate().filter(|(chosen, tree)| chosen.count_ones() > 1 && tree.is_some());
        joins.max_by_key(|(chosen, _)| chosen.count_ones())?.1
    }
}
