//! The machines that an image is for.

use planc_machine::{Architecture, Target};

/// An instruction set, and the CPU levels of it to generate code for.
#[derive(Clone, Debug)]
pub struct Targets(Vec<Target>);

impl Targets {
    /// The given levels of a target triple. The defaults are this machine's triple, and its usual levels.
    pub fn new(triple: Option<&str>, levels: &[String]) -> planrun::Result<Self> {
        let architecture = triple.map_or(Ok(Architecture::HOST), architecture)?;
        let (known, usual): (&[&str], &[&str]) = match architecture {
            Architecture::X86_64 => (&["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"], &["x86-64", "x86-64-v3"]),
            Architecture::AArch64 => (&["generic"], &["generic"]),
        };
        let canonical = |level: &String| match level.as_str() {
            "baseline" => known[0].to_owned(),
            short @ ("v2" | "v3" | "v4") => format!("x86-64-{short}"),
            level => level.to_owned(),
        };
        let wanted: Vec<_> = if levels.is_empty() {
            usual.iter().map(|&level| level.into()).collect()
        } else {
            levels.iter().map(canonical).collect()
        };
        if let Some(level) = wanted.iter().find(|level| !known.contains(&level.as_str())) {
            let help = format!("the levels of {} are {}", architecture.triple(), known.join(", "));
            return Err(planrun::Error::usage(format!("`{level}` is not a CPU level\nhelp: {help}")));
        }
        let chosen = known.iter().filter(|&&level| wanted.iter().any(|wanted| wanted == level));
        Ok(Self(chosen.map(|&cpu| Target { architecture, cpu: cpu.into() }).collect()))
    }

    /// The lowest level of this machine's instruction set, for code that the compiler itself runs once.
    pub(crate) fn baseline() -> Self {
        Self(vec![Target::baseline(Architecture::HOST)])
    }

    pub(crate) fn levels(&self) -> &[Target] {
        &self.0
    }

    pub(crate) fn architecture(&self) -> Architecture {
        self.0[0].architecture
    }
}

impl Default for Targets {
    fn default() -> Self {
        Self::new(None, &[]).expect("the usual levels are known")
    }
}

fn architecture(triple: &str) -> planrun::Result<Architecture> {
    let all = [Architecture::X86_64, Architecture::AArch64];
    let is_named = |architecture: &Architecture| {
        [architecture.triple(), &architecture.triple().replace("-unknown", "")].contains(&triple)
    };
    all.into_iter().find(is_named).ok_or_else(|| {
        planrun::Error::usage(format!(
            "`{triple}` is not a target\nhelp: the targets are {}",
            all.map(Architecture::triple).join(" and ")
        ))
    })
}
