//! An inspection as text.

use std::fmt::{Display, Formatter, Result};

use super::{Function, Header, Inspection};

impl Display for Inspection {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.header.fmt(f)?;
        for plan in &self.plans {
            let described = plan.manifest.as_ref().map(planrun::cli::describe);
            write!(f, "\n{}", described.unwrap_or_else(|| format!("plan {}\n", plan.name)))?;
            writeln!(f, "  optimised from {}", plan.source.name)?;
            plan.optimised.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        for schema in &self.schemas {
            writeln!(f, "\nschema {}", schema.name)?;
            schema.text.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        writeln!(f, "\nsections")?;
        for section in &self.sections {
            writeln!(f, "  {:#08x} {:>8} bytes  {}", section.address, section.size, section.name)?;
        }
        writeln!(f, "\nfunctions")?;
        self.functions.iter().try_for_each(|function| function.fmt(f))
    }
}

impl Display for Header {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "{} for {}", self.kind, self.target.as_ref().unwrap_or(&self.architecture))?;
        let fields = [
            ("ABI version", self.abi_version.to_string()),
            ("compiler", self.compiler.clone().unwrap_or_default()),
            ("CPU levels", self.cpu_levels.join(", ")),
            ("symbol", self.symbols.join(", ")),
            ("build id", self.build_id.clone().unwrap_or_default()),
            ("checksum", self.checksum.into()),
            ("debug file", self.debug_link.clone().unwrap_or_default()),
        ];
        let mut known = fields.iter().filter(|(_, value)| !value.is_empty());
        known.try_for_each(|(name, value)| writeln!(f, "  {name:<12} {value}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(
            f,
            "  {:#08x} {:>8} bytes  {}",
            self.address,
            self.size,
            self.name.as_deref().unwrap_or("(stripped)")
        )?;
        for run in self.lines.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)) {
            writeln!(f, "    line       {:#08x} {}:{}", run[0].address, run[0].file, run[0].line)?;
        }
        let Some(frame) = &self.unwind else { return Ok(()) };
        let rules: Vec<_> = frame.rules.iter().map(|rule| rule.cfa.as_str()).collect();
        writeln!(f, "    unwind     {}", rules.join(" "))?;
        frame.call_sites.iter().try_for_each(|site| {
            writeln!(f, "    exception  {:#08x}..{:#08x} lands at {:#08x}", site.start, site.end, site.landing_pad)
        })
    }
}
