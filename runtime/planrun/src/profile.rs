//! What a run measured of each operator, and the file that keeps it.

use std::time::Duration;

use planrun_abi::{Error, Operator, PlanManifest, Result};
use planrun_engine::{Measured, Meters};
use serde::{Deserialize, Serialize};

/// The rows, time and memory of each operator in one run of a plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// Always [`Profile::VERSION`].
    pub version: u32,
    /// The plan's name.
    pub plan: String,
    /// The run's time on the clock.
    pub milliseconds: f64,
    /// Each operator, after the one that it feeds.
    pub operators: Vec<OperatorProfile>,
}

/// What one operator did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OperatorProfile {
    /// What it is, such as "join".
    pub name: String,
    /// Where it was written, as `file:line:column`.
    pub place: String,
    /// Identifies its rows in any plan of the same source text, in hexadecimal.
    pub signature: String,
    /// The rows it gave.
    pub rows: Option<u64>,
    /// The rows it would give if no later step spared it any, where that is known. Replanning goes by these.
    pub all_rows: Option<u64>,
    /// Its time on all threads together.
    pub milliseconds: f64,
    /// The most memory that its state held.
    pub peak_bytes: u64,
}

impl Profile {
    /// The version of the file format.
    pub const VERSION: u32 = 1;

    /// Reads the text of a profile file.
    pub fn from_json(text: &str) -> Result<Self> {
        let profile: Self =
            serde_json::from_str(text).map_err(|error| Error::plan(format!("it is not a profile: {error}")))?;
        if profile.version != Self::VERSION {
            return Err(Error::plan(format!("it is a profile of version {}\nhelp: upgrade planc", profile.version)));
        }
        Ok(profile)
    }

    /// The text of a profile file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("text and finite numbers can be JSON") + "\n"
    }

    pub(crate) fn new(plan: &PlanManifest, meters: &Meters, time: Duration) -> Self {
        let operator = |(operator, measured): (&Operator, Measured)| OperatorProfile {
            name: operator.name.clone(),
            place: operator.place.clone(),
            signature: format!("{:016x}", operator.signature),
            rows: measured.rows,
            // An operator that gave nothing may never have run.
            all_rows: measured.table_rows.or(measured.rows.filter(|&rows| rows > 0 && !operator.is_sieved)),
            milliseconds: milliseconds(measured.time),
            peak_bytes: measured.peak_bytes,
        };
        let operators = plan.graph.operators.iter().zip(meters.read(&plan.graph)).map(operator).collect();
        Self { version: Self::VERSION, plan: plan.name.clone(), milliseconds: milliseconds(time), operators }
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
