//! The rows of a join.

use std::collections::BTreeMap;

use planc_plan::{Expr, JoinKind};

use super::{Estimate, Spread};
use crate::exprs::ExprExt;
use crate::nodes::across;

/// An anti join is taken to keep at least this share, since its author expects some rows.
const LEAST_UNMATCHED: f64 = 0.1;

/// Among how many values two columns meet: a pair of rows is equal in them once in so many.
pub fn pair_domain(a: &Spread, b: &Spread) -> f64 {
    // A calendar spans more days than the facts that refer to it. The few days that a filter picks from it are
    // taken to be among those of the facts.
    let within = |own: &Spread, other: &Spread| {
        let shared = other.range.and_then(|(low, high)| own.share_between(low, high)).map(|share| own.domain * share);
        shared.filter(|shared| own.distinct <= *shared).unwrap_or(own.domain)
    };
    within(a, b).max(within(b, a)).max(1.0)
}

/// The share of pairs of rows that are equal in all of `keys`.
pub fn key_selectivity(keys: &[[Spread; 2]]) -> f64 {
    let mut by_tables = BTreeMap::<_, Vec<_>>::new();
    keys.iter().for_each(|key| by_tables.entry(key.map(|side| side.origin)).or_default().push(key));
    let present: f64 = keys.iter().flatten().map(|side| (1.0 - side.nulls).max(0.001)).product();
    present / by_tables.values().map(|keys| composite_domain(keys)).product::<f64>()
}

/// Several columns of two tables are taken for a key of one of them, and so have as many values as it has rows.
fn composite_domain(keys: &[&[Spread; 2]]) -> f64 {
    let domains = keys.iter().map(|[a, b]| pair_domain(a, b));
    let side = |at: usize| (keys[0][at].origin_rows, keys.iter().map(|key| key[at].domain).product::<f64>());
    let (smaller, larger) = if side(0).0 <= side(1).0 { (side(0), side(1)) } else { (side(1), side(0)) };
    // The table that is referred to holds every value of the other.
    let key_rows = if smaller.1 >= 0.85 * larger.1 { smaller.0 } else { larger.0 };
    domains.clone().product::<f64>().min(key_rows).max(domains.fold(1.0, f64::max))
}

/// What is expected of a join, given what is expected of its sides.
pub fn join(kind: JoinKind, on: &[Expr], mut left: Estimate, mut right: Estimate) -> Estimate {
    use JoinKind::*;
    let sides = [&left, &right].map(|side| side.columns.keys().copied().collect());
    let (mut keys, mut others) = (Vec::new(), Vec::new());
    for conjunct in on {
        match conjunct.as_equality().and_then(|pair| across(pair, &sides[0], &sides[1])) {
            Some(key) => keys.push(key),
            None => others.push(conjunct),
        }
    }
    let spreads: Vec<_> = keys.iter().map(|[a, b]| [left.of(a), right.of(b)]).collect();
    let equal = key_selectivity(&spreads);
    let mut pairs = Estimate { rows: left.rows * right.rows, columns: left.columns.clone() };
    pairs.columns.extend(&right.columns);
    let residual = pairs.filter(others);
    let inner = (left.rows * right.rows * equal * residual).max(1.0);
    // The share of a side's rows that have a partner.
    let matched = |other: &Estimate, at: usize| {
        let groups = other.groups(keys.iter().map(|key| key[at]));
        let groups = if spreads.iter().all(|key| key[at].is_measured) { groups } else { other.rows };
        (groups * equal).min(1.0) * (residual * other.rows / groups.max(1.0)).min(1.0)
    };
    let (left_matched, right_matched) = (matched(&right, 1), matched(&left, 0));
    let (left_rows, right_rows) = (left.rows, right.rows);
    let kept = |matched: f64, keeps_matched, keeps_others| match (keeps_matched, keeps_others) {
        (true, true) => 1.0,
        (true, false) => matched,
        (false, _) => (1.0 - matched).max(LEAST_UNMATCHED),
    };
    let keeps_left = matches!(kind, Left | Full | Anti | Mark(_) | AsOf { outer: true });
    let keeps_right = matches!(kind, Right | Full | RightAnti);
    left.set_rows((left_rows * kept(left_matched, kind != Anti, keeps_left)).max(1.0));
    right.set_rows((right_rows * kept(right_matched, kind != RightAnti, keeps_right)).max(1.0));
    for (key, [a, b]) in keys.iter().zip(&spreads) {
        let distinct = (a.distinct * b.distinct / pair_domain(a, b)).min(a.distinct).min(b.distinct).max(1.0);
        let range = a.range.zip(b.range).map(|(a, b)| (a.0.max(b.0), a.1.min(b.1))).filter(|(min, max)| min <= max);
        let domain = a.domain.min(b.domain);
        for (side, operand, keeps) in [(&mut left, key[0], keeps_left), (&mut right, key[1], keeps_right)] {
            if let Some(own) = operand.as_column().and_then(|id| side.columns.get_mut(&id)).filter(|_| !keeps) {
                *own = Spread { distinct: distinct.min(side.rows), domain, range, nulls: 0.0, ..*own };
            }
        }
    }
    let unmatched = |keeps, rows: f64, matched: f64| if keeps { rows * (1.0 - matched) } else { 0.0 };
    let rows = match kind {
        Semi | Anti | Mark(_) => return left,
        RightSemi | RightAnti => return right,
        AsOf { .. } => left.rows,
        _ => inner + unmatched(keeps_left, left_rows, left_matched) + unmatched(keeps_right, right_rows, right_matched),
    };
    for (side, is_padded, matched) in [(&mut right, keeps_left, left_matched), (&mut left, keeps_right, right_matched)]
    {
        if is_padded {
            side.columns.values_mut().for_each(|own| own.nulls = own.nulls.max(1.0 - matched).max(LEAST_UNMATCHED));
        }
    }
    left.columns.extend(right.columns);
    Estimate { rows, columns: left.columns }
}
