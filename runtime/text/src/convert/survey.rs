//! Settling how a column spells its dates or numbers.

use planrun_abi::{BATCH_ROWS, FieldSpan, Result};

use super::spelling::{Reading, Spelling, Verdict};
use crate::records::{Pieces, Records, Syntax, spanned};

/// Reads a column from the top of its file, a piece at a time, until no later value could change a result.
pub(super) fn survey(
    pieces: Pieces,
    find: &dyn Fn(&dyn Records, &mut [FieldSpan]),
    syntax: Syntax,
    spelling: &Spelling,
) -> Result<Verdict> {
    let mut spans = vec![FieldSpan::default(); BATCH_ROWS];
    let (mut unescaped, mut respelled) = (Vec::new(), Vec::new());
    let mut allowed = [true; 2];
    for piece in pieces {
        let Some(mut records) = piece?()? else { continue };
        while let Some(rows) = records.next_batch()? {
            find(&*records, &mut spans[..rows]);
            for &span in &spans[..rows] {
                let field = syntax.decode(spanned(records.text(), span), &mut unescaped);
                if let Some(field) = field.filter(|field| !field.typed) {
                    let [first, second] = spelling.allows(field.text.trim_ascii(), &mut respelled);
                    allowed = [allowed[0] && first, allowed[1] && second];
                }
            }
        }
        match verdict(allowed) {
            Verdict::Only(reading) if spelling.can_settle_early(reading) => break,
            Verdict::Neither => break,
            _ => {}
        }
    }
    Ok(verdict(allowed))
}

fn verdict(allowed: [bool; 2]) -> Verdict {
    match allowed {
        [true, true] => Verdict::Either,
        [true, false] => Verdict::Only(Reading::First),
        [false, true] => Verdict::Only(Reading::Second),
        [false, false] => Verdict::Neither,
    }
}
