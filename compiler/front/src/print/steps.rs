//! Prints nodes as steps.

use planc_plan::{Aggregate, ColumnId, Expr, ExprKind, Join, JoinKind, Node, Op, Recursive, Sort, Window};

use super::{Printer, aliased, identifier, list, object, string, strings};

/// Steps that would be indented further become a part, since JSON readers limit nesting.
const DEEPEST: usize = 40;

type Entries = Vec<(&'static str, Option<String>)>;

impl Printer<'_> {
    /// The list of steps that ends in `node`, with its closing bracket indented by `depth`.
    pub(super) fn steps(&self, node: &Node, depth: usize) -> String {
        let mut chain: Vec<&Node> = std::iter::successors(Some(node), |node| node.inputs().first().copied()).collect();
        chain.reverse();
        let indent = "  ".repeat(depth);
        let lines: Vec<String> =
            chain.into_iter().map(|node| format!("{indent}  {}", self.step(node, depth + 1))).collect();
        format!("[\n{}\n{indent}]", lines.join(",\n"))
    }

    fn input(&self, node: &Node, depth: usize) -> String {
        if depth < DEEPEST {
            return self.steps(node, depth);
        }
        let steps = self.steps(node, 2);
        let mut parts = self.parts.borrow_mut();
        let name = string(&format!("part_{}", parts.len() + 1));
        parts.push(format!("{name}: {steps}"));
        name
    }

    fn step(&self, node: &Node, depth: usize) -> String {
        let (op, mut entries) = self.entries(node, depth);
        let estimate = node
            .rows
            .filter(|rows| rows.is_finite())
            .map(|rows| if rows < 1e15 { format!("{rows:.0}") } else { format!("{rows:.2e}") });
        let before_input = entries.iter().position(|(key, _)| *key == "with").unwrap_or(entries.len());
        entries.insert(before_input, ("estimate", estimate));
        object([("op", Some(string(op)))].into_iter().chain(entries))
    }

    fn entries(&self, node: &Node, depth: usize) -> (&'static str, Entries) {
        let ties = |ties: &Option<Vec<ColumnId>>| ("ties", ties.as_ref().map(|ties| strings(self.names(ties))));
        match &*node.op {
            Op::Scan { table, columns } => {
                let schema = &self.plan.tables[*table].schema;
                self.scan(
                    &(schema.name.clone(), schema.columns.iter().map(|column| column.name.clone()).collect()),
                    columns,
                )
            }
            Op::Shared { subplan, columns } => {
                let source = self.names.borrow().subplans.get(subplan).cloned();
                self.scan(
                    &source.unwrap_or_else(|| {
                        (self.plan.subplans[*subplan].name.clone(), self.names(&self.plan.subplans[*subplan].output))
                    }),
                    columns,
                )
            }
            Op::Working { recursion, columns } => {
                let source = self.names.borrow().recursions.get(recursion).cloned();
                self.scan(&source.unwrap_or_default(), columns)
            }
            Op::Values { columns, rows } => {
                let columns =
                    columns.iter().map(|&column| format!("{} {}", self.name(column), self.plan.columns[column].ty));
                let rows = rows.iter().map(|row| strings(row.iter().map(|cell| self.expr(cell))));
                ("values", vec![("columns", Some(strings(columns))), ("rows", Some(list(rows)))])
            }
            Op::Filter { conjuncts, .. } => ("filter", vec![("where", Some(self.conjuncts(conjuncts)))]),
            Op::Project { columns, .. } => ("project", vec![("columns", Some(self.items(columns)))]),
            Op::Repeat { count, index, .. } => (
                "repeat",
                vec![("count", Some(string(&self.expr(count)))), ("index", Some(string(&self.name(*index))))],
            ),
            Op::Join(join) => ("join", self.join(join, depth)),
            Op::Aggregate(aggregate) => ("aggregate", self.aggregate(aggregate)),
            Op::Window(window @ Window { calls, limit, .. }) => {
                let calls = calls.iter().map(|(column, call)| {
                    aliased(self.window_call(call, window, self.plan.columns[*column].ty), &self.name(*column))
                });
                (
                    "window",
                    vec![
                        ("compute", Some(strings(calls))),
                        ties(&window.ties),
                        ("limit", limit.map(|limit| limit.to_string())),
                    ],
                )
            }
            Op::Sort(sort @ Sort { keys, .. }) => {
                ("sort", vec![("by", Some(strings(keys.iter().map(|key| self.sort_key(key))))), ties(&sort.ties)])
            }
            Op::Limit { count, offset, .. } => {
                let term = |term: &Expr| match term.as_literal() {
                    Some(planrun_abi::Value::Int(count @ 0..)) => count.to_string(),
                    _ => string(&self.expr(term)),
                };
                ("limit", vec![("count", count.as_ref().map(term)), ("offset", offset.as_ref().map(term))])
            }
            Op::Union { columns, inputs } => {
                let with = list(inputs.iter().skip(1).map(|(input, _)| self.input(input, depth)));
                let take = list(inputs.iter().map(|(_, taken)| strings(self.names(taken))));
                (
                    "union",
                    vec![
                        ("all", Some("true".into())),
                        ("columns", Some(strings(self.names(columns)))),
                        ("take", Some(take)),
                        ("with", Some(with)),
                    ],
                )
            }
            Op::Recursive(Recursive { id, columns, base, step, distinct }) => {
                let (columns, name) = (self.names(columns), self.names.borrow_mut().relations.claim("round"));
                self.names.borrow_mut().recursions.insert(*id, (name.clone(), columns.clone()));
                let with = self.input(&step.0, depth);
                let take = list([&base.1, &step.1].map(|taken| strings(self.names(taken))));
                let all = Some((!distinct).to_string());
                (
                    "recurse",
                    vec![
                        ("name", Some(string(&name))),
                        ("all", all),
                        ("columns", Some(strings(columns))),
                        ("take", Some(take)),
                        ("with", Some(with)),
                    ],
                )
            }
        }
    }

    fn scan(
        &self,
        (table, declared): &(String, Vec<String>),
        columns: &[(ColumnId, usize)],
    ) -> (&'static str, Entries) {
        let read = |&(column, position): &(ColumnId, usize)| {
            aliased(identifier(declared.get(position).map_or("", String::as_str)), &self.name(column))
        };
        ("scan", vec![("table", Some(string(table))), ("columns", Some(strings(columns.iter().map(read))))])
    }

    fn items(&self, columns: &[(ColumnId, Expr)]) -> String {
        strings(columns.iter().map(|(column, expr)| aliased(self.expr(expr), &self.name(*column))))
    }

    /// One string where binding it splits nothing off, else a list.
    fn conjuncts(&self, conjuncts: &[Expr]) -> String {
        match conjuncts {
            [only] if !matches!(only.kind, ExprKind::And(_)) => string(&self.expr(only)),
            _ => strings(conjuncts.iter().map(|conjunct| self.expr(conjunct))),
        }
    }

    fn join(&self, Join { kind, left, right, on }: &Join, depth: usize) -> Entries {
        let name = match kind {
            JoinKind::Inner if on.is_empty() => "cross",
            JoinKind::Inner => "inner",
            JoinKind::Left => "left",
            JoinKind::Right => "right",
            JoinKind::Full => "full",
            JoinKind::Semi => "semi",
            JoinKind::Anti => "anti",
            JoinKind::RightSemi => "right_semi",
            JoinKind::RightAnti => "right_anti",
            JoinKind::Mark(_) => "mark",
            JoinKind::AsOf { outer: false } => "asof",
            JoinKind::AsOf { outer: true } => "asof_left",
        };
        let outer = if self.plan.optimised { Vec::new() } else { right.outer_columns() };
        let lateral = !outer.is_empty() && left.columns().iter().any(|column| outer.contains(column));
        let with = self.input(right, depth);
        vec![
            ("kind", Some(string(name))),
            ("on", (name != "cross").then(|| self.conjuncts(on))),
            ("mark", if let JoinKind::Mark(mark) = kind { Some(string(&self.name(*mark))) } else { None }),
            ("lateral", lateral.then(|| "true".into())),
            ("with", Some(with)),
        ]
    }

    fn aggregate(&self, Aggregate { keys, calls, sets, .. }: &Aggregate) -> Entries {
        let calls = calls.iter().map(|(column, call)| aliased(self.aggregate_call(call, ""), &self.name(*column)));
        let set = |set: &Vec<usize>| strings(set.iter().map(|&position| self.name(keys[position].0)));
        vec![
            ("by", (!keys.is_empty()).then(|| self.items(keys))),
            ("compute", (calls.len() > 0).then(|| strings(calls))),
            ("sets", sets.as_ref().map(|(_, sets)| list(sets.iter().map(set)))),
            ("set_column", sets.as_ref().map(|(column, _)| string(&self.name(*column)))),
        ]
    }
}
