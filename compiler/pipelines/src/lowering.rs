//! The walk over a plan, and the pieces that every operator's lowering builds with.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use planc_plan::{ColumnId, Expr, ExprKind, Facts, Node, Op, Plan, RecursionId, Result, Sources, Span, SubPlanId};
use planrun_abi::{
    Call, ColumnSchema, Constant, Feed, Graph, JoinKey, KernelId, OperatorId, Origin, Physical, Scalar, ScalarId,
    SlotId, SqlType, Stage, StageId, State, StateId, StateKind, Step,
};

use crate::layout::Layout;
use crate::list::Stored;
use crate::stream::Stream;
use crate::{Action, Body, Kernel, Loop, Pipelines, Signature, Term};

/// The rows taken for a node that has no estimate.
const UNKNOWN_ROWS: f64 = 1e6;

/// The columns that are read above a node.
pub type Needed = BTreeSet<ColumnId>;

/// A column whose rows a join above will drop, unless their value is among a key of its table.
#[derive(Clone, Copy, Debug)]
pub struct Sieve {
    pub column: ColumnId,
    pub key: JoinKey,
    /// The share of rows that is expected to pass.
    pub passing: f64,
}

/// A plan on its way to pipelines.
pub struct Lowering<'a> {
    pub out: Pipelines<'a>,
    pub plan: &'a Plan,
    pub sources: &'a Sources,
    pub signature: Signature<'a>,
    /// The node being lowered.
    pub at: (OperatorId, Span),
    /// For each slot that may hold codes, what is known of every entry of their dictionary.
    pub coded: HashMap<SlotId, Facts>,
    pub converters: HashMap<SqlType, KernelId>,
    pub shared: HashMap<SubPlanId, Stored>,
    pub rounds: Rounds,
}

/// What is known of the recursions that the node being lowered is in a step of.
#[derive(Default)]
pub struct Rounds {
    pub open: Vec<(RecursionId, Stored)>,
    /// The states that each round must build afresh.
    pub states: Vec<StateId>,
    /// How often rows of an earlier round have been read so far.
    pub reads: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(plan: &'a Plan, sources: &'a Sources, signature: Signature<'a>) -> Self {
        let out = Pipelines {
            plan,
            columns: plan.columns.clone(),
            graph: Graph::default(),
            kernels: Default::default(),
            tables: Vec::new(),
            scalars: HashMap::new(),
            output: Vec::new(),
        };
        let at = (OperatorId(0), plan.root.span);
        Self {
            out,
            plan,
            sources,
            signature,
            at,
            coded: HashMap::new(),
            converters: HashMap::new(),
            shared: HashMap::new(),
            rounds: Rounds::default(),
        }
    }

    pub fn result(mut self) -> Result<Pipelines<'a>> {
        let plan = self.plan;
        self.at.0 = self.result_operator();
        let columns: Vec<_> = plan.output.iter().map(|output| output.column).collect();
        let mut stream = self.lower(&plan.root, &columns.iter().copied().collect(), &[])?;
        let slots = self.slots(&mut stream, &columns)?;
        for output in &plan.output {
            let (ty, nullable) = (plan.columns[output.column].ty, stream.bound[&output.column].facts.nullable);
            self.out.output.push(ColumnSchema { name: output.name.clone(), ty, nullable });
        }
        self.out.graph.feeds = self.sink(stream, slots.iter().copied());
        self.out.graph.output = slots;
        Ok(self.out)
    }

    /// The stream of a node's rows. It has at least the `needed` columns.
    pub fn lower(&mut self, node: &Node, needed: &Needed, sieves: &[Sieve]) -> Result<Stream> {
        let here = (self.operator(node, !sieves.is_empty()), node.span);
        let outer = std::mem::replace(&mut self.at, here);
        let mut stream = match &*node.op {
            Op::Scan { table, columns } => self.scan(node, *table, columns, sieves),
            Op::Values { columns, rows } => self.values(columns, rows),
            Op::Shared { subplan, columns } => self.read_shared(*subplan, columns, sieves),
            Op::Working { recursion, columns } => Ok(self.read_working(node, *recursion, columns)),
            Op::Filter { input, conjuncts } => self.filter(node, input, conjuncts, needed, sieves),
            Op::Project { input, columns } => self.project(input, columns, needed, sieves),
            Op::Repeat { input, count, index } => self.repeat(input, count, *index, needed, sieves),
            Op::Join(join) => self.join(node, join, needed, sieves),
            Op::Aggregate(aggregate) => self.aggregate(node, aggregate, sieves),
            Op::Window(window) => self.window(node, window, needed, sieves),
            Op::Sort(sort) => self.sort(node, sort, None, needed, sieves),
            Op::Limit { input, count, offset } => self.limit(node, input, [count, offset], needed),
            Op::Union { columns, inputs } => self.union(columns, inputs, needed, sieves),
            Op::Recursive(recursive) => self.recursive(node, recursive),
        }?;
        stream.heat = rows(node).max(stream.heat / 8.0);
        match *node.op {
            // What a scan gives is counted before its own sieves.
            Op::Scan { .. } => self.out.graph.operators[here.0].counted_at = Some(stream.feeds[0].first),
            _ => stream.uncounted.push(here.0),
        }
        self.at = outer;
        Ok(stream)
    }

    pub fn slot(&mut self, physical: Physical) -> SlotId {
        self.out.graph.slots.push(physical)
    }

    /// A reference to a column.
    pub fn column(&self, column: ColumnId) -> Expr {
        Expr::column(column, self.out.columns[column].ty, self.at.1)
    }

    /// A stream that starts at an origin, with no columns yet.
    pub fn start(&mut self, origin: Origin, heat: f64) -> Stream {
        let mut stream = Stream::new(heat);
        let first = self.stage(&mut stream, Step::Pass);
        stream.feeds.push(Feed { origin, first, operator: self.at.0 });
        stream
    }

    /// Adds a stage to the open ends of a stream.
    pub fn stage(&mut self, stream: &mut Stream, step: Step) -> StageId {
        let stages = &mut self.out.graph.stages;
        let id = stages.push(Stage { step, next: None, live: Vec::new(), operator: self.at.0 });
        stream.ends.drain(..).for_each(|end| stages[end].next = Some(id));
        stream.ends.push(id);
        stream.uncounted.drain(..).for_each(|operator| self.out.graph.operators[operator].counted_at = Some(id));
        stream.open_gates = None;
        id
    }

    /// Ends a stream in a sink that reads some slots.
    pub fn sink(&mut self, mut stream: Stream, reads: impl IntoIterator<Item = SlotId>) -> Vec<Feed> {
        let id = self.stage(&mut stream, Step::Sink);
        self.out.graph.stages[id].live = reads.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        stream.feeds
    }

    pub fn state(&mut self, kind: StateKind, feeds: Vec<Feed>, layout: &Layout) -> StateId {
        let id = self.out.graph.states.push(State { kind, feeds, layout: layout.finish(), operator: self.at.0 });
        self.rounds.states.push(id);
        id
    }

    pub fn kernel(&mut self, role: &'static str, heat: f64, body: Body) -> KernelId {
        self.out.kernels.push(Kernel { role, span: self.at.1, heat, body })
    }

    /// A call of a new loop. The columns of its expressions are bound in the stream.
    pub fn call(&mut self, role: &'static str, stream: &Stream, actions: Vec<Action>) -> Result<Call> {
        let (mut columns, mut subplans) = (BTreeMap::new(), BTreeSet::new());
        for expr in actions.iter().flat_map(Action::exprs) {
            expr.walk(&mut |leaf| match leaf.kind {
                ExprKind::Column(column) => drop(columns.insert(column, stream.bound[&column].clone())),
                ExprKind::Scalar(subplan) => drop(subplans.insert(subplan)),
                _ => {}
            });
        }
        let scalars = subplans.into_iter().map(|subplan| self.scalar(subplan)).collect::<Result<_>>()?;
        let places = columns.values().map(|binding| binding.place.slot());
        let inputs = Vec::from_iter(places.chain(actions.iter().filter_map(Action::rows)).collect::<BTreeSet<_>>());
        let outputs: Vec<_> = actions.iter().filter_map(Action::output).collect();
        let vectors = inputs.iter().copied().chain(outputs.iter().map(|(slot, _)| *slot)).collect();
        let kernel = self.kernel(role, stream.heat, Body::Loop(Loop { vectors, columns, actions }));
        Ok(Call { kernel, inputs, outputs, scalars, suits_dictionary: false })
    }

    /// A call that writes one term to a new slot, and that the runtime may therefore run on a dictionary.
    pub fn term(&mut self, role: &'static str, stream: &Stream, value: Term, physical: Physical) -> Result<Call> {
        let view = self.dictionary_view(stream, &value);
        let stream = view.as_ref().unwrap_or(stream);
        let nullable = match &value {
            Term::Value(expr) => self.judge(stream, expr).facts.nullable,
            value => matches!(value, Term::Only(..)),
        };
        let slot = self.slot(physical);
        if view.is_some() {
            let facts = if let Term::Value(expr) = &value {
                self.judge(stream, expr).facts
            } else {
                Facts::of(SqlType::BigInt, nullable)
            };
            self.coded.insert(slot, facts);
        }
        let call = self.call(role, stream, vec![Action::Output { slot, nullable, value }])?;
        Ok(Call { suits_dictionary: view.is_some(), ..call })
    }

    /// The value of an expression without columns.
    pub fn constant(&mut self, expr: &Expr) -> Result<Constant> {
        if let Some(value) = expr.as_literal() {
            return Ok(Constant::Literal(value.clone()));
        }
        Ok(Constant::Computed(
            self.term("constant", &Stream::new(1.0), Term::Value(expr.clone()), expr.ty.physical())?,
            expr.ty,
        ))
    }

    /// Lowers what runs at most once, even where it is first met in a step of a recursion.
    pub fn once<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let rounds = std::mem::take(&mut self.rounds);
        let result = lower(self);
        self.rounds = rounds;
        result
    }

    fn scalar(&mut self, id: SubPlanId) -> Result<ScalarId> {
        if let Some(&scalar) = self.out.scalars.get(&id) {
            return Ok(scalar);
        }
        let subplan = &self.plan.subplans[id];
        let column = subplan.output[0];
        let mut stream = self.once(|lowering| lowering.lower(&subplan.root, &Needed::from([column]), &[]))?;
        let slot = self.slots(&mut stream, &[column])?[0];
        let feeds = self.sink(stream, [slot]);
        let scalar = self.out.graph.scalars.push(Scalar { feeds, slot, ty: self.plan.columns[column].ty });
        self.out.scalars.insert(id, scalar);
        Ok(scalar)
    }
}

/// The rows expected of a node.
pub fn rows(node: &Node) -> f64 {
    node.rows.unwrap_or(UNKNOWN_ROWS).max(1.0)
}

/// `needed`, and the columns of some expressions.
pub fn with_columns_of<'e>(needed: &Needed, exprs: impl IntoIterator<Item = &'e Expr>) -> Needed {
    needed.iter().copied().chain(exprs.into_iter().flat_map(Expr::columns)).collect()
}

/// The sieves whose column is nothing but another column, as sieves on that one.
pub fn renamed(sieves: &[Sieve], source: impl Fn(ColumnId) -> Option<ColumnId>) -> Vec<Sieve> {
    sieves.iter().filter_map(|sieve| Some(Sieve { column: source(sieve.column)?, ..*sieve })).collect()
}

/// The column that one of some defined columns is a plain copy of.
pub fn copied(defined: &[(ColumnId, Expr)], column: ColumnId) -> Option<ColumnId> {
    defined.iter().find(|(id, _)| *id == column)?.1.as_column()
}
