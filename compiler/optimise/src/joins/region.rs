//! A tree of joins and filters, taken apart.

use std::collections::HashMap;

use planc_plan::{ColumnId, Columns, Expr, JoinKind, Node, Op};

use crate::exprs::{given_by, weakened};
use crate::nodes::{NodeExt, face_left};
use crate::pushdown;

/// Some relations of a region, one a bit.
pub type Set = u128;

/// The positions of the relations in `set`.
pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

/// Relations that may be joined in any order.
#[derive(Clone, Default)]
pub struct Region {
    /// An attachment comes after those it requires.
    pub relations: Vec<Relation>,
    /// The conjuncts of inner joins and filters, in the order of evaluation.
    pub predicates: Vec<Expr>,
    /// The relation that gives each column.
    pub owners: HashMap<ColumnId, usize>,
}

/// An input of a region.
#[derive(Clone)]
pub struct Relation {
    /// Its rows.
    pub node: Node,
    /// How it is joined, unless by an inner join.
    pub attachment: Option<Attachment>,
}

/// The right side of a left, semi, anti or mark join. It can be joined to any set that holds what it requires.
#[derive(Clone)]
pub struct Attachment {
    /// The kind of that join.
    pub kind: JoinKind,
    /// Its condition.
    pub on: Vec<Expr>,
    /// The other relations that the condition uses.
    pub requires: Set,
}

impl Region {
    /// The region with `node` at its top, or `node` back if that is not a join that can move.
    pub fn new(node: Node) -> Result<Self, Node> {
        if !can_move(&node) {
            return Err(node);
        }
        let mut region = Self::default();
        region.add(node, Set::BITS as usize);
        Ok(region)
    }

    /// Every relation.
    pub fn all(&self) -> Set {
        Set::MAX >> (Set::BITS as usize - self.relations.len())
    }

    /// The relations whose columns `expr` uses.
    pub fn set_of(&self, expr: &Expr) -> Set {
        expr.mentions().iter().filter_map(|column| self.owners.get(column)).fold(0, |set, at| set | 1 << at)
    }

    /// The predicates, and the conditions of the attachments.
    pub fn conditions(&self) -> impl Iterator<Item = &Expr> {
        let attachments = self.relations.iter().filter_map(|relation| relation.attachment.as_ref());
        self.predicates.iter().chain(attachments.flat_map(|attachment| &attachment.on))
    }

    /// The only relation of `set`, if it has one and that is no attachment.
    pub fn single(&self, set: Set) -> Option<usize> {
        members(set).next().filter(|&at| set == 1 << at && self.relations[at].attachment.is_none())
    }

    /// Moves each predicate over one relation into it, and gives each relation what an OR over several implies of
    /// it. Returns those implied predicates. No predicate may be able to fail.
    pub fn filter_relations(&mut self, columns: &mut Columns) -> Vec<Expr> {
        let (mut filters, mut implied) = (vec![Vec::new(); self.relations.len()], Vec::new());
        for predicate in std::mem::take(&mut self.predicates) {
            let set = self.set_of(&predicate);
            if let Some(at) = self.single(set.max(1)) {
                filters[at].push(predicate);
                continue;
            }
            for at in members(set).filter(|&at| self.relations[at].attachment.is_none()) {
                let weaker = weakened(&predicate, &given_by(&self.relations[at].node));
                implied.extend(weaker.clone());
                filters[at].extend(weaker);
            }
            self.predicates.push(predicate);
        }
        for (relation, filters) in self.relations.iter_mut().zip(filters).filter(|(_, filters)| !filters.is_empty()) {
            relation.node = pushdown::push(columns, relation.node.take(), filters);
        }
        implied
    }

    /// The relations of `set` joined to `first` in their own order, with `predicates` above.
    pub fn rebuild(&self, first: Option<Node>, set: Set, predicates: Vec<Expr>) -> Option<Node> {
        let (attached, inner): (Vec<_>, Vec<_>) =
            members(set).map(|at| &self.relations[at]).partition(|relation| relation.attachment.is_some());
        let joined = inner.into_iter().chain(attached).fold(first, |left, relation| {
            let right = relation.node.clone();
            Some(match (left, &relation.attachment) {
                (None, _) => right,
                (Some(left), None) => left.join(JoinKind::Inner, right, Vec::new()),
                (Some(left), Some(attachment)) => left.join(attachment.kind, right, attachment.on.clone()),
            })
        });
        Some(joined?.filter(predicates))
    }

    /// Adds `node`, as at most `room` relations.
    fn add(&mut self, node: Node, room: usize) {
        if room < 2 || !can_move(&node) {
            return self.add_relation(node, None);
        }
        let first = self.relations.len();
        match *node.op {
            Op::Filter { input, conjuncts } => {
                self.add(input, room);
                self.predicates.extend(conjuncts);
            }
            Op::Join(mut join) => {
                face_left(&mut join);
                self.add(join.left, room - 1);
                if join.kind == JoinKind::Inner {
                    self.add(join.right, room - (self.relations.len() - first));
                    return self.predicates.extend(join.on);
                }
                let used = join.on.iter().fold(0, |set, conjunct| set | self.set_of(conjunct));
                if let JoinKind::Mark(mark) = join.kind {
                    self.owners.insert(mark, self.relations.len());
                }
                let requires = if used == 0 { 1 << first } else { used };
                self.add_relation(join.right, Some(Attachment { kind: join.kind, on: join.on, requires }));
            }
            _ => self.add_relation(node, None),
        }
    }

    fn add_relation(&mut self, node: Node, attachment: Option<Attachment>) {
        self.owners.extend(node.columns().into_iter().map(|column| (column, self.relations.len())));
        self.relations.push(Relation { node, attachment });
    }
}

/// Whether the node is a join, or a filter over one, that may change places with others. The condition of an
/// attachment must not be able to fail, since it would see other rows.
fn can_move(node: &Node) -> bool {
    match &*node.op {
        Op::Filter { input, .. } => can_move(input),
        Op::Join(join) => match join.kind {
            JoinKind::Inner => true,
            JoinKind::Full | JoinKind::AsOf { .. } => false,
            _ => !node.can_fail(),
        },
        _ => false,
    }
}
