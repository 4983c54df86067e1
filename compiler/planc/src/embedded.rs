//! What an image carries to be compiled from again.

use serde::{Deserialize, Serialize};

use crate::Source;

/// The contents of an image's sources section, as JSON. Unlike the manifest, it is readable by every later planc.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Embedded {
    /// The version of this format.
    pub version: u32,
    /// Files of declarations, those of tables that were taken from data files included.
    pub schemas: Vec<Source>,
    /// The plans.
    pub plans: Vec<EmbeddedPlan>,
    /// Whether it was compiled with `--any-order`.
    pub any_order: bool,
}

/// One plan of an image.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmbeddedPlan {
    /// As it was written.
    pub source: Source,
    /// As it was optimised, with its estimates of rows, in the JSON plan format.
    pub optimised: String,
}

impl Embedded {
    pub const VERSION: u32 = 1;

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("text and numbers can be JSON")
    }
}
