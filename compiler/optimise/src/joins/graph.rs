//! How the relations of a region are connected, and how many rows any set of them gives.

use std::collections::BTreeMap;

use planc_plan::{ColumnId, Comparison, Expr, ExprKind, Join, JoinKind, Node, Op};

use super::cost::Tree;
use super::region::{Region, Set, members};
use crate::estimate::{Estimate, Estimator, Spread, join, key_selectivity, pair_domain, signature};
use crate::exprs::{ColumnSet, ExprExt};

/// A region, in the terms that costs are computed in.
pub struct Graph<'a> {
    estimator: &'a Estimator<'a>,
    /// One for each relation.
    pub vertices: Vec<Vertex>,
    /// The sets of expressions that equalities make equal.
    pub classes: Vec<Class>,
    /// The other predicates.
    pub predicates: Vec<Predicate>,
    /// Those with most classes come first, and then the least selective.
    edges: Vec<Edge>,
    /// The columns of every relation.
    pub columns: Estimate,
}

/// A relation.
pub struct Vertex {
    /// Its rows.
    pub rows: f64,
    /// The bytes of its columns that are used above the region.
    pub width: f64,
    /// The rows that groupings, windows and joins inside it take in.
    pub inner_rows: f64,
    /// For an attachment: its kind, what it requires, and by what it multiplies their rows.
    pub attachment: Option<(JoinKind, Set, f64)>,
    signature: u64,
}

/// Expressions that are all equal, each over one relation.
#[derive(Default)]
pub struct Class {
    /// Those of attachments are equal only in the rows that have a partner.
    pub members: Vec<Member>,
    /// The relations of the members that are not attachments.
    pub joined: Set,
    /// The relations whose scans a filter on this class reaches.
    pub filtered: Set,
}

/// An expression of a class.
pub struct Member {
    /// Its relation.
    pub relation: usize,
    expr: Expr,
    /// Its values.
    pub spread: Spread,
    /// Among how many values it meets the rest of the class.
    pub domain: f64,
}

/// A predicate that is not part of a class.
pub struct Predicate {
    /// The predicate.
    pub expr: Expr,
    /// The relations it uses.
    pub set: Set,
    /// If it is a comparison, the relations of each operand.
    pub sides: Option<[Set; 2]>,
    selectivity: f64,
}

/// The classes that two relations share.
struct Edge {
    ends: [usize; 2],
    /// Each with the selectivity that it has alone.
    classes: Vec<(usize, f64)>,
    selectivity: f64,
}

impl<'a> Graph<'a> {
    /// The graph of `region`, of which `above` is used afterwards. The relations are filtered by `implied` already.
    pub fn new(estimator: &'a Estimator<'a>, region: &Region, above: &ColumnSet, implied: &[Expr]) -> Self {
        let estimates: Vec<_> = region.relations.iter().map(|relation| estimator.node(&relation.node)).collect();
        let columns = estimates.iter().flat_map(|estimate| estimate.columns.clone()).collect();
        let columns = Estimate { rows: estimates.iter().map(|own| own.rows).fold(1.0, f64::max), columns };
        let vertex = |(relation, estimate): (&super::region::Relation, &Estimate)| Vertex {
            rows: estimate.rows.max(1.0),
            width: estimate.columns.iter().filter(|(id, _)| above.contains(id)).map(|(_, own)| own.width).sum(),
            inner_rows: inner_rows(estimator, &relation.node),
            attachment: relation.attachment.as_ref().map(|own| (own.kind, own.requires, 1.0)),
            signature: signature(estimator.plan, &relation.node),
        };
        let vertices = region.relations.iter().zip(&estimates).map(vertex).collect();
        let mut graph =
            Self { estimator, vertices, classes: Vec::new(), predicates: Vec::new(), edges: Vec::new(), columns };
        region.predicates.iter().for_each(|predicate| graph.add_predicate(region, predicate, implied));
        (0..estimates.len()).for_each(|at| graph.add_attachment(region, at, &estimates));
        graph.connect(region);
        graph
    }

    /// The only relation of `set`, if it has one and that is an attachment.
    pub fn attachment(&self, set: Set) -> Option<usize> {
        members(set).next().filter(|&at| set == 1 << at && self.vertices[at].attachment.is_some())
    }

    /// The rows of the join of `set`, in whatever order.
    pub fn rows(&self, set: Set) -> f64 {
        if set.is_power_of_two() {
            return self.vertices[set.trailing_zeros() as usize].rows;
        }
        let vertices = || members(set).map(|at| &self.vertices[at]);
        if let Some(rows) = self.estimator.observed(|| vertices().map(|own| own.signature).fold(0, u64::wrapping_add)) {
            return rows.max(1.0);
        }
        // Logarithms keep the product over a hundred tables finite.
        let mut rows: f64 = vertices().map(|own| own.attachment.map_or(own.rows, |(_, _, factor)| factor).ln()).sum();
        rows += self.predicates.iter().filter(|own| own.set & !set == 0).map(|own| own.selectivity.ln()).sum::<f64>();
        // An equality that follows from those counted before counts for nothing.
        let mut linked: Vec<(usize, Set)> = Vec::new();
        for edge in self.edges.iter().filter(|edge| edge.ends.iter().all(|at| set >> at & 1 == 1)) {
            let ends: Set = 1 << edge.ends[0] | 1 << edge.ends[1];
            let mut new = 1.0;
            for &(class, selectivity) in &edge.classes {
                if !linked.iter().any(|&(own, group)| own == class && group & ends == ends) {
                    let merged = linked.extract_if(.., |(own, group)| *own == class && *group & ends != 0);
                    let group = merged.fold(ends, |all, (_, group)| all | group);
                    linked.push((class, group));
                    new *= selectivity;
                }
            }
            rows += f64::max(new, edge.selectivity).ln();
        }
        rows.exp().clamp(1.0, 1e30)
    }

    /// The predicates that can first be tested where `a` and `b` are joined.
    pub fn predicates_met(&self, a: Set, b: Set) -> impl Iterator<Item = &Predicate> {
        let tested = [a, b].map(|set| if self.attachment(set).is_some() { 0 } else { set });
        self.predicates
            .iter()
            .filter(move |own| own.set & !(a | b) == 0 && tested.iter().all(|set| own.set & !set != 0))
    }

    /// One equality for each class that both sides have a member of, the streamed relation's where possible.
    pub fn equalities(&self, probe: &Tree, build: &Tree) -> Vec<Expr> {
        let equality = |class: &Class| {
            let [left, right] = [probe, build].map(|side| {
                let inside = class.members.iter().filter(|own| (side.set & class.joined) >> own.relation & 1 == 1);
                inside.min_by_key(|own| own.relation != side.driver).map(|own| own.expr.clone())
            });
            Some(Expr::compare(Comparison::Equal, left?, right?))
        };
        self.classes.iter().filter_map(equality).collect()
    }

    fn add_predicate(&mut self, region: &Region, predicate: &Expr, implied: &[Expr]) {
        let mut sides = None;
        if let ExprKind::Compare(comparison, pair) = &predicate.kind {
            let sets = pair.each_ref().map(|operand| region.set_of(operand));
            if let (Comparison::Equal, Some(a), Some(b)) = (comparison, region.single(sets[0]), region.single(sets[1]))
            {
                let (a, b) = (self.class_of(a, &pair[0]), self.class_of(b, &pair[1]));
                if a == b {
                    return;
                }
                // A class has one member for each relation, so that each join needs one equality for it.
                if self.classes[a].joined & self.classes[b].joined == 0 {
                    let Class { members, joined, .. } = std::mem::take(&mut self.classes[b]);
                    self.classes[a].members.extend(members);
                    self.classes[a].joined |= joined;
                    return;
                }
            }
            sides = (*comparison != Comparison::NotEqual).then_some(sets);
        }
        let (tested, set) = (predicate.columns(), region.set_of(predicate));
        let spreads = tested.iter().filter_map(|id| Some((*id, *self.columns.columns.get(id)?))).collect();
        let mut selectivity = Estimate { rows: self.columns.rows, columns: spreads }.filter([predicate]);
        if implied.iter().any(|weaker| weaker.span == predicate.span) {
            selectivity = selectivity.max(0.3);
        }
        self.predicates.push(Predicate { expr: predicate.clone(), set, sides, selectivity });
    }

    fn add_attachment(&mut self, region: &Region, at: usize, estimates: &[Estimate]) {
        let Some(attachment) = &region.relations[at].attachment else { return };
        let columns = members(attachment.requires).flat_map(|other| estimates[other].columns.clone()).collect();
        let rows = members(attachment.requires).map(|other| estimates[other].rows).fold(1e6, f64::max);
        let joined = join(attachment.kind, &attachment.on, Estimate { rows, columns }, estimates[at].clone());
        self.vertices[at].attachment = Some((attachment.kind, attachment.requires, joined.rows / rows));
        for pair in attachment.on.iter().filter_map(Expr::as_equality) {
            let [own, other] =
                if region.set_of(&pair[0]) == 1 << at { [&pair[0], &pair[1]] } else { [&pair[1], &pair[0]] };
            let others = region.set_of(other);
            if region.set_of(own) == 1 << at && others != 0 && others >> at & 1 == 0 {
                let class = match region.single(others) {
                    Some(relation) => self.class_of(relation, other),
                    None => {
                        self.classes.push(Class::default());
                        self.classes.len() - 1
                    }
                };
                let member = self.member(at, own);
                self.classes[class].members.push(member);
            }
        }
    }

    fn member(&self, relation: usize, expr: &Expr) -> Member {
        Member { relation, expr: expr.clone(), spread: self.columns.of(expr), domain: 1.0 }
    }

    fn class_of(&mut self, relation: usize, expr: &Expr) -> usize {
        let known = self.classes.iter().position(|class| class.members.iter().any(|member| member.expr == *expr));
        known.unwrap_or_else(|| {
            self.classes.push(Class { members: vec![self.member(relation, expr)], joined: 1 << relation, filtered: 0 });
            self.classes.len() - 1
        })
    }

    fn connect(&mut self, region: &Region) {
        self.classes.retain(|class| !class.members.is_empty());
        let mut shared = BTreeMap::<[usize; 2], Vec<(usize, [Spread; 2])>>::new();
        for (number, class) in self.classes.iter_mut().enumerate() {
            let spreads: Vec<_> = class.members.iter().map(|member| (member.relation, member.spread)).collect();
            for member in &mut class.members {
                let others = spreads.iter().filter(|(other, _)| *other != member.relation);
                let largest = others.clone().max_by(|a, b| a.1.origin_rows.total_cmp(&b.1.origin_rows));
                member.domain = largest.map_or(1.0, |(_, other)| pair_domain(&member.spread, other));
                if uncast(&member.expr).is_some_and(|key| reaches_scan(&region.relations[member.relation].node, key)) {
                    class.filtered |= 1 << member.relation;
                }
                let is_joined = |at: usize| class.joined >> at & 1 == 1;
                for &(other, spread) in
                    others.filter(|(at, _)| *at > member.relation && is_joined(*at) && is_joined(member.relation))
                {
                    shared.entry([member.relation, other]).or_default().push((number, [member.spread, spread]));
                }
            }
        }
        for (ends, keys) in shared {
            let selectivity = key_selectivity(&keys.iter().map(|(_, key)| *key).collect::<Vec<_>>());
            let classes = keys.into_iter().map(|(class, key)| (class, key_selectivity(&[key]))).collect();
            self.edges.push(Edge { ends, classes, selectivity });
        }
        self.edges.sort_by(|a, b| b.classes.len().cmp(&a.classes.len()).then(b.selectivity.total_cmp(&a.selectivity)));
    }
}

/// The column that a join can filter by, given this key: one that is stored as an integer of up to 64 bits.
fn uncast(key: &Expr) -> Option<ColumnId> {
    match &key.kind {
        ExprKind::Cast(operand) if key.ty.is_integer() && operand.ty.is_integer() => operand.as_column(),
        _ => key.as_column().filter(|_| key.ty.range().is_some() && key.ty.physical().width() <= 8),
    }
}

/// Whether a filter that a join passes down on `column` gets to a scan.
fn reaches_scan(node: &Node, column: ColumnId) -> bool {
    let through = |input, values: &[(ColumnId, Expr)]| {
        let source = values.iter().find(|(id, _)| *id == column).and_then(|(_, value)| value.as_column());
        source.is_some_and(|source| reaches_scan(input, source))
    };
    match &*node.op {
        Op::Scan { columns, .. } | Op::Shared { columns, .. } => columns.iter().any(|(id, _)| *id == column),
        Op::Filter { input, .. } => reaches_scan(input, column),
        Op::Project { input, columns } => through(input, columns),
        Op::Aggregate(aggregate) => through(&aggregate.input, &aggregate.keys),
        Op::Window(window) => {
            window.partition.iter().any(|key| key.as_column() == Some(column)) && reaches_scan(&window.input, column)
        }
        Op::Join(Join { left, right, .. }) => reaches_scan(left, column) || reaches_scan(right, column),
        Op::Union { columns, inputs } => columns
            .iter()
            .position(|id| *id == column)
            .is_some_and(|position| inputs.iter().any(|(input, given)| reaches_scan(input, given[position]))),
        _ => false,
    }
}

fn inner_rows(estimator: &Estimator, node: &Node) -> f64 {
    match &*node.op {
        Op::Aggregate(planc_plan::Aggregate { input, .. }) | Op::Window(planc_plan::Window { input, .. }) => {
            estimator.node(input).rows + inner_rows(estimator, input)
        }
        _ => node.inputs().into_iter().map(|input| inner_rows(estimator, input)).sum(),
    }
}
