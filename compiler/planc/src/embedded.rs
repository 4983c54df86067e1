//! What an image carries to be compiled from again.

use planc_optimise::{Observed, Statistics, signature};
use planc_plan::{Op, Plan};
use planrun::elf::ImageFile;
use planrun::{Error, Result};
use planrun_abi::SOURCES_SECTION;
use serde::{Deserialize, Serialize};

use crate::Source;

/// The contents of an image's sources section, as JSON. Unlike the manifest, it is readable by every later planc.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedded {
    /// The version of this format.
    pub version: u32,
    /// Files of declarations, those of tables that were taken from data files included.
    pub schemas: Vec<Source>,
    /// The plans.
    pub plans: Vec<EmbeddedPlan>,
}

/// One plan of an image.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmbeddedPlan {
    /// As it was written.
    pub source: Source,
    /// The positions of the declarations that it sees.
    pub schemas: Vec<usize>,
    /// Whether it was compiled with `--any-order`.
    pub any_order: bool,
    /// What was known of its data, if anything was.
    pub estimates: Option<Estimates>,
    /// As it was optimised, in the JSON plan format.
    pub optimised: String,
}

/// What the optimiser needs to choose as it did before. These are counts: none is a value from the data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Estimates {
    /// The rows of each node.
    pub rows: Observed,
    /// The statistics of the columns that the plan reads, without their least and greatest values.
    pub counts: Statistics,
}

impl Embedded {
    pub const VERSION: u32 = 1;

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("text and numbers can be JSON")
    }

    /// What a file carries: one for each object that was linked into it, with zeros between them.
    pub fn all_in(file: &ImageFile<'_>) -> Result<Vec<Self>> {
        let parts = file.section(SOURCES_SECTION)?.split(|&byte| byte == 0);
        parts.filter(|part| !part.is_empty()).map(Self::decode).collect()
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = || Error::plan("its embedded sources are damaged");
        let Versioned { version } = serde_json::from_slice(bytes).map_err(|_| damaged())?;
        if version > Self::VERSION {
            return Err(Error::plan("a later planc made it\nhelp: upgrade planc"));
        }
        let embedded: Self = serde_json::from_slice(bytes).map_err(|_| damaged())?;
        let is_whole = embedded.plans.iter().flat_map(|plan| &plan.schemas).all(|&at| at < embedded.schemas.len());
        if is_whole { Ok(embedded) } else { Err(damaged()) }
    }
}

impl Estimates {
    /// Those of a plan that has been optimised with `statistics`.
    pub fn of(plan: &Plan, statistics: Option<&Statistics>) -> Self {
        let (mut rows, mut counts) = (Observed::new(), Statistics::default());
        crate::project::visit(plan, &mut |node| {
            // A filter shares its signature with the join beneath it, and is the one that the optimiser means.
            if let Some(estimate) = node.rows {
                rows.entry(signature(plan, node)).or_insert(estimate as u64);
            }
            let Op::Scan { table, columns } = &*node.op else { return };
            let schema = &plan.tables[*table].schema;
            let Some(known) = statistics.and_then(|statistics| statistics.table(&schema.name)) else { return };
            let kept = counts.tables.entry(schema.name.clone()).or_default();
            kept.rows = known.rows;
            for name in columns.iter().map(|&(_, position)| &schema.columns[position].name) {
                if let Some(mut column) = known.column(name).cloned() {
                    (column.min, column.max) = (None, None);
                    kept.columns.insert(name.clone(), column);
                }
            }
        });
        Self { rows, counts }
    }
}
