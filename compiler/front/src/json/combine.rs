//! The steps that have a second input.

use planc_plan::{Diagnostic, JoinKind, Result};
use planrun_abi::SqlType;

use super::Parts;
use super::format::JOIN_KINDS;
use super::read::{Json, Record};
use crate::binder::Binder;
use crate::scope::{Field, Relation, counted, unknown};

impl Binder<'_, '_> {
    pub(super) fn combine<'d>(
        &mut self,
        step: &Record<'d>,
        first: Relation,
        parts: &mut Parts<'d>,
    ) -> Result<Relation> {
        let (with, all, span) = (step.at("with"), step.flag("all")?, step.span);
        let rows = match step.name {
            "join" => return self.join_step(step, first, parts),
            "union" => {
                let several =
                    with.list().ok().filter(|list| list.iter().all(|entry| entry.value.as_object().is_none()));
                let others = several.unwrap_or(vec![with]);
                let mut inputs = vec![self.taken(step, 0, others.len() + 1, first)?];
                for &other in &others {
                    let rows = self.input(other, parts)?;
                    inputs.push(self.taken(step, inputs.len(), others.len() + 1, rows)?);
                }
                self.union(inputs, all, step.flag("by_name")?, span)?
            }
            "recurse" => {
                let base = self.taken(step, 0, 2, first)?;
                let base = self.renamed(step, base, false)?;
                self.recursion(step.at("name").text()?, base, !all, span, |binder| {
                    let rows = binder.input(with, parts)?;
                    binder.taken(step, 1, 2, rows)
                })?
            }
            name => {
                let inputs = vec![first, self.input(with, parts)?];
                self.intersect_or_except(inputs, name == "intersect", all, span)?
            }
        };
        self.renamed(step, rows, true)
    }

    /// The rows of a list of steps, or of the part that a string names.
    fn input<'d>(&mut self, with: Json<'d>, parts: &mut Parts<'d>) -> Result<Relation> {
        let Ok(name) = with.text() else { return self.steps(with, parts) };
        let Some(part) = parts.remove(name) else {
            let mut known: Vec<&str> = parts.keys().copied().collect();
            known.sort_unstable();
            let diagnostic = unknown("unused part", name, with.span(), known.into_iter());
            return Err(if diagnostic.help.is_some() {
                diagnostic
            } else {
                diagnostic.with_help("a table is read by [{\"op\": \"scan\", ..}]")
            });
        };
        self.steps(part, parts)
    }

    /// The columns that `"take"` picks from the input at `position` of `count`.
    fn taken(&mut self, step: &Record, position: usize, count: usize, mut rows: Relation) -> Result<Relation> {
        if let Some(take) = step.get("take") {
            let lists = take.value.as_array().filter(|lists| lists.elements.len() == count);
            let lists = lists.ok_or_else(|| {
                Diagnostic::new(
                    take.span(),
                    format!("expected a list of columns for each of {}", counted(count, "input")),
                )
            })?;
            rows.scope = self.chosen(&rows.scope, Json { value: &lists.elements[position], ..take })?;
        }
        Ok(rows)
    }

    /// The same rows under the names of `"columns"`, which a step's `own` columns take for good.
    fn renamed(&mut self, step: &Record, rows: Relation, own: bool) -> Result<Relation> {
        let Some(list) = step.get("columns") else { return Ok(rows) };
        let (names, count) = (list.list()?, rows.scope.visible().count());
        if names.len() != count {
            return Err(Diagnostic::new(
                list.span(),
                format!("there are {} for {}", counted(names.len(), "name"), counted(count, "column")),
            ));
        }
        let fields = rows.scope.visible().zip(names).map(|(field, name)| {
            if own {
                self.columns[field.column].name = name.text()?.into();
            }
            Ok(Field::new(name.text()?, field.column))
        });
        Ok(Relation { scope: fields.collect::<Result<_>>()?, node: rows.node })
    }

    fn join_step<'d>(&mut self, step: &Record<'d>, mut left: Relation, parts: &mut Parts<'d>) -> Result<Relation> {
        let span = step.span;
        let name = step.get("kind").map_or(Ok("inner"), |kind| kind.word("kind of join", JOIN_KINDS))?;
        let mark = step.text("mark")?.map(|mark| Field::new(mark, self.define(mark, SqlType::Boolean)));
        let kind = match (name, &mark) {
            ("mark", Some(mark)) => JoinKind::Mark(mark.column),
            ("mark", None) | (_, Some(_)) => {
                return Err(Diagnostic::new(span, "the kind \"mark\" and the key \"mark\" go together"));
            }
            ("left", _) => JoinKind::Left,
            ("right", _) => JoinKind::Right,
            ("full", _) => JoinKind::Full,
            ("semi", _) => JoinKind::Semi,
            ("anti", _) => JoinKind::Anti,
            ("right_semi", _) => JoinKind::RightSemi,
            ("right_anti", _) => JoinKind::RightAnti,
            ("asof" | "asof_left", _) => JoinKind::AsOf { outer: name == "asof_left" },
            _ => JoinKind::Inner,
        };
        match (name, step.get("on")) {
            ("cross", Some(on)) => {
                return Err(
                    Diagnostic::new(on.span(), "a cross join has no condition").with_help("make its kind \"inner\"")
                );
            }
            ("cross", None) | (_, Some(_)) => {}
            (_, None) => {
                return Err(Diagnostic::new(span, "this join has no condition")
                    .with_help("add \"on\", or make its kind \"cross\""));
            }
        }
        let right = if step.flag("lateral")? {
            self.needs_optimiser("a lateral join", span)?;
            self.check_lateral(kind, span)?;
            self.beside(&mut left.scope, |binder| binder.input(step.at("with"), parts))?.0
        } else {
            self.input(step.at("with"), parts)?
        };
        let mut rows = self.join(kind, left, right, span, |binder| {
            step.get("on").map_or(Ok(Vec::new()), |on| binder.json_conjuncts(on))
        })?;
        rows.scope.extend(mark);
        Ok(rows)
    }
}
