//! Pipelines as text.

use std::fmt::Write;

use planc_plan::{Expr, Plan};
use planrun_abi::{Call, Emit, Feed, Gate, Origin, StateId, StateKind, Step};

use crate::{Action, Body, Pipelines, Term};

struct Printer<'a> {
    pipelines: &'a Pipelines<'a>,
    expr: &'a dyn Fn(&Expr) -> String,
    text: String,
}

impl Pipelines<'_> {
    /// Lists every state with the pipelines that fill it, and then those of the result.
    pub fn print(&self, expr: impl Fn(&Plan, &Expr) -> String) -> String {
        let plan = Plan { columns: self.columns.clone(), ..self.plan.clone() };
        let mut printer = Printer { pipelines: self, expr: &|part| expr(&plan, part), text: String::new() };
        for (id, state) in self.graph.states.entries() {
            let heading = format!(
                "{}, {} bytes a row ({})",
                printer.state(id),
                state.layout.width,
                self.graph.operators[state.operator].place
            );
            printer.section(&heading, &state.feeds, &printer.sink(&state.kind));
            if let StateKind::Recursion(spec) = &state.kind {
                printer.section(
                    &format!("each round of {}", printer.state(id)),
                    &spec.step,
                    &printer.sink(&state.kind),
                );
            }
        }
        for (id, scalar) in self.graph.scalars.entries() {
            printer.section(&format!("scalar {}, on demand", id.0), &scalar.feeds, "keep the value");
        }
        let names: Vec<_> = self.output.iter().map(|column| column.name.as_str()).collect();
        printer.section("result", &self.graph.feeds, &format!("write {}", names.join(", ")));
        printer.text
    }
}

impl Printer<'_> {
    fn section(&mut self, heading: &str, feeds: &[Feed], sink: &str) {
        let mut lines = vec![format!("{heading}:")];
        for feed in feeds {
            lines.push(format!("  {}", self.origin(&feed.origin)));
            for stage in self.pipelines.graph.chain(feed) {
                let steps = if let Step::Sink = stage.step { vec![sink.into()] } else { self.step(&stage.step) };
                lines.extend(steps.iter().map(|step| format!("    {step}")));
            }
        }
        writeln!(self.text, "{}", lines.join("\n")).expect("a string takes any text");
    }

    fn state(&self, id: StateId) -> String {
        let kind = match self.pipelines.graph.states[id].kind {
            StateKind::List { .. } => "list",
            StateKind::Table(_) => "join table",
            StateKind::Groups(_) => "groups",
            StateKind::Total(_) => "total",
            StateKind::Sorted(_) => "sorted",
            StateKind::Window(_) => "window",
            StateKind::Recursion(_) => "recursion",
        };
        format!("{kind} {}", id.0)
    }

    fn origin(&self, origin: &Origin) -> String {
        match origin {
            Origin::Scan { table, columns, .. } => {
                let schema = &self.pipelines.plan.tables[self.pipelines.tables[*table]].schema;
                let names: Vec<_> =
                    columns.iter().map(|column| schema.columns[column.declared].name.as_str()).collect();
                format!("scan {} ({})", schema.name, names.join(", "))
            }
            Origin::Literals { rows, .. } => format!("{} constant rows", rows.len()),
            Origin::Rows { state, .. } => format!("read {}", self.state(*state)),
            Origin::Working { state, .. } => format!("read the last round of {}", self.state(*state)),
            Origin::Marked { table, marked, .. } => {
                format!("read the {} rows of {}", if *marked { "matched" } else { "unmatched" }, self.state(*table))
            }
        }
    }

    fn step(&self, step: &Step) -> Vec<String> {
        let gate = |gate: &Gate| match gate {
            Gate::Predicate { call, .. } => format!("filter {}", self.call(call)),
            Gate::Sieve { key, .. } => format!("sieve by key {} of {}", key.key, self.state(key.table)),
        };
        match step {
            Step::Pass | Step::Sink => Vec::new(),
            Step::Compute(call) => vec![format!("compute {}", self.call(call))],
            Step::Gates(gates) => gates.iter().map(gate).collect(),
            Step::Repeat { .. } => vec!["repeat".into()],
            Step::Probe(probe) => {
                let emit = match probe.emit {
                    Emit::Pairs => "for pairs",
                    Emit::PairsAndUnmatched => "for pairs and unmatched rows",
                    Emit::Matched => "for matched rows",
                    Emit::Unmatched => "for unmatched rows",
                    Emit::Flag(_) => "to flag rows",
                    Emit::Nothing => "to mark it",
                };
                let check = probe.check.as_ref().map(|check| format!(", where {}", self.call(check)));
                let verb = if probe.search.is_some() { "search" } else { "probe" };
                vec![format!("{verb} {} {emit}{}", self.state(probe.table), check.unwrap_or_default())]
            }
        }
    }

    fn sink(&self, kind: &StateKind) -> String {
        match kind {
            StateKind::List { store, .. } => format!("store {}", self.call(&store.call)),
            StateKind::Table(spec) => format!("store {}", self.call(&spec.store.call)),
            StateKind::Recursion(spec) => format!("store {}", self.call(&spec.store.call)),
            StateKind::Window(spec) => {
                let limit = spec.limit.map(|limit| format!(", up to rank {limit}"));
                format!("store {}{}", self.call(&spec.sort.store.call), limit.unwrap_or_default())
            }
            StateKind::Sorted(spec) => {
                format!(
                    "{} {}",
                    if spec.top.is_some() { "keep the first of" } else { "store" },
                    self.call(&spec.store.call)
                )
            }
            StateKind::Total(accumulation) => format!("add {}", self.call(&accumulation.update)),
            StateKind::Groups(spec) => {
                let update =
                    spec.accumulation.as_ref().map(|accumulation| format!(", add {}", self.call(&accumulation.update)));
                format!("group by {}{}", self.call(&spec.find), update.unwrap_or_default())
            }
        }
    }

    fn call(&self, call: &Call) -> String {
        let Body::Loop(body) = &self.pipelines.kernels[call.kernel].body else { return String::new() };
        let action = |action: &Action| match action {
            // Links and marks are the runtime's business.
            Action::Store { value: Term::Value(value), .. } if value.as_literal().is_some() => Vec::new(),
            Action::Output { value, .. } | Action::Store { value, .. } => vec![self.term(value)],
            Action::Window { .. } => Vec::new(),
            Action::Find { keys, .. } => keys.iter().map(|(key, _)| (self.expr)(key)).collect(),
            Action::Update { calls, .. } => calls
                .iter()
                .map(|(call, _)| self.applied(&format!("{:?}", call.function).to_lowercase(), call.args.iter()))
                .collect(),
        };
        body.actions.iter().flat_map(action).collect::<Vec<_>>().join(", ")
    }

    fn term(&self, term: &Term) -> String {
        match term {
            Term::Value(expr) | Term::IsTrue(expr) => (self.expr)(expr),
            Term::Only(_, term) => self.term(term),
            Term::Hash(_) | Term::Packed(_) | Term::Order(_) => self.applied("key", term.exprs().into_iter()),
        }
    }

    fn applied<'e>(&self, name: &str, args: impl Iterator<Item = &'e Expr>) -> String {
        format!("{name}({})", args.map(self.expr).collect::<Vec<_>>().join(", "))
    }
}
