//! Draws the operators of a plan as a tree, with a profile laid over it.

mod html;

use planc_pipelines::Pipelines;
use planrun::{OperatorProfile, Profile};
use planrun_abi::{Operator, OperatorId};

pub use self::html::page;

/// A plan's operators, and what a run measured of them.
pub struct Picture<'a> {
    pipelines: &'a Pipelines<'a>,
    profile: Option<&'a Profile>,
}

/// What is shown of one operator.
struct Step<'a> {
    operator: &'a Operator,
    measured: Option<&'a OperatorProfile>,
    inputs: Vec<Step<'a>>,
}

impl<'a> Picture<'a> {
    pub fn new(pipelines: &'a Pipelines<'a>, profile: Option<&'a Profile>) -> Self {
        Self { pipelines, profile: profile.filter(|profile| profile.plan == pipelines.plan.name) }
    }

    /// The tree, and then the pipelines that it compiles to.
    pub fn text(&self) -> String {
        let mut text = format!("{}\n", self.title());
        draw(&self.root(), "", "", &mut text);
        text + "\n" + &self.pipelines()
    }

    fn title(&self) -> String {
        let time = self.profile.map(|profile| format!(", run in {:.1} ms", profile.milliseconds));
        format!("plan {}{}", self.pipelines.plan.name, time.unwrap_or_default())
    }

    fn pipelines(&self) -> String {
        self.pipelines.print(planc_front::print_expr)
    }

    fn root(&self) -> Step<'a> {
        let mut unused: Vec<_> = self.profile.iter().flat_map(|profile| &profile.operators).collect();
        self.step(OperatorId(0), &mut unused)
    }

    fn step(&self, id: OperatorId, unused: &mut Vec<&'a OperatorProfile>) -> Step<'a> {
        let operators = &self.pipelines.graph.operators;
        let (operator, signature) = (&operators[id], format!("{:016x}", operators[id].signature));
        let found =
            unused.iter().position(|measured| measured.signature == signature && measured.name == operator.name);
        let measured = found.map(|position| unused.remove(position));
        let inputs = operators.entries().filter(|(_, input)| input.consumer == Some(id));
        Step { operator, measured, inputs: inputs.map(|(input, _)| self.step(input, unused)).collect() }
    }
}

impl Step<'_> {
    /// Its estimate, and what was measured.
    fn figures(&self) -> Vec<String> {
        let mut figures = Vec::from_iter(self.operator.estimate.map(|rows| format!("{rows:.0} rows expected")));
        if let Some(measured) = self.measured {
            figures.extend(measured.rows.map(|rows| format!("{rows} given")));
            figures.push(format!("{:.1} ms", measured.milliseconds));
            figures.extend((measured.peak_bytes > 0).then(|| format!("{} KiB", measured.peak_bytes.div_ceil(1024))));
        }
        figures
    }
}

fn draw(step: &Step<'_>, branch: &str, trunk: &str, text: &mut String) {
    let Operator { name, detail, place, .. } = step.operator;
    let notes = [vec![place.clone()], step.figures()].concat().join(", ");
    *text += &format!("{branch}{} ({notes})\n", format!("{name} {detail}").trim_end());
    for (position, input) in step.inputs.iter().enumerate() {
        let (branch, below) = if position + 1 == step.inputs.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
        draw(input, &format!("{trunk}{branch}"), &format!("{trunk}{below}"), text);
    }
}
