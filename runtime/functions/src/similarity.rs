//! How alike two texts are.

use std::collections::BTreeSet;

use crate::text::characters;
use crate::{Result, quoted};

/// The longest text to compare: the work grows with the product of the two lengths.
const MAX_COMPARED: i64 = 10_000;

natives!(
    /// The fewest insertions, deletions and substitutions between them. Each has at most 10,000 characters.
    #[alias(editdist3)]
    fn levenshtein(a: &str, b: &str) -> Result<i64> {
        Ok(strsim::levenshtein(bounded(a)?, bounded(b)?) as i64)
    }
    /// `levenshtein`, where swapping two neighbours counts as one edit.
    fn damerau_levenshtein(a: &str, b: &str) -> Result<i64> {
        Ok(strsim::damerau_levenshtein(bounded(a)?, bounded(b)?) as i64)
    }
    /// The number of places at which two texts of one length differ.
    #[alias(mismatches)]
    fn hamming(a: &str, b: &str) -> Result<i64> {
        let unequal = |_| format!("`hamming` needs texts of one length, not {} and {}", quoted(a), quoted(b));
        strsim::hamming(a, b).map(|distance| distance as i64).map_err(unequal)
    }
    /// The Jaro similarity, from 0 to 1. Each has at most 10,000 characters.
    fn jaro_similarity(a: &str, b: &str) -> Result<f64> {
        Ok(if a.is_empty() { 0.0 } else { strsim::jaro(bounded(a)?, bounded(b)?) })
    }
    /// The Jaro similarity, raised for a common start.
    fn jaro_winkler_similarity(a: &str, b: &str) -> Result<f64> {
        Ok(if a.is_empty() { 0.0 } else { strsim::jaro_winkler(bounded(a)?, bounded(b)?) })
    }
    /// The share of their distinct characters that both have.
    fn jaccard(a: &str, b: &str) -> f64 {
        let [a, b] = [a, b].map(|text| text.chars().collect::<BTreeSet<_>>());
        a.intersection(&b).count() as f64 / a.union(&b).count().max(1) as f64
    }
);

fn bounded(text: &str) -> Result<&str> {
    if characters(text) > MAX_COMPARED {
        return Err(format!(
            "cannot compare {}: it has more than the limit of {MAX_COMPARED} characters",
            quoted(text)
        ));
    }
    Ok(text)
}
