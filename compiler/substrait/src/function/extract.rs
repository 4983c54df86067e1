//! The `extract` function.

use planc_catalog::Arg;
use planc_front::building::text;
use planc_plan::{Diagnostic, Expr, Result};

use super::Call;
use crate::expr::big_int;

/// Each component, with the catalog's part that it is made from and the least value of that, if indexing applies.
const COMPONENTS: [(&str, &str, Option<i8>); 16] = [
    ("YEAR", "year", None),
    ("ISO_YEAR", "isoyear", None),
    ("QUARTER", "quarter", Some(1)),
    ("MONTH", "month", Some(1)),
    ("DAY", "day", Some(1)),
    ("DAY_OF_YEAR", "doy", Some(1)),
    ("MONDAY_DAY_OF_WEEK", "isodow", Some(1)),
    ("SUNDAY_DAY_OF_WEEK", "dow", Some(0)),
    ("ISO_WEEK", "week", Some(1)),
    ("HOUR", "hour", None),
    ("MINUTE", "minute", None),
    ("SECOND", "second", None),
    ("MILLISECOND", "millisecond", None),
    ("MICROSECOND", "microsecond", None),
    ("SUBSECOND", "microsecond", None),
    ("UNIX_TIME", "epoch", None),
];

impl Call<'_> {
    /// A component of a date or time, on the clock of a zone if one follows it.
    pub(super) fn extract(&mut self) -> Result<Expr> {
        let span = self.span;
        let written = self.word(&COMPONENTS.map(|(name, ..)| name))?;
        let Some((component, part, least)) = COMPONENTS.into_iter().find(|(name, ..)| Some(*name) == written) else {
            return Err(Diagnostic::new(span, "`extract` needs a component, such as YEAR"));
        };
        let zone = if self.args.len() == 2 { self.args.pop() } else { None };
        let [mut time] = self.exactly()?;
        if let Some(zone) = zone.filter(|_| component != "UNIX_TIME") {
            time = self.apply("timezone", [zone, time])?.into();
        }
        let value = self.apply("date_part", [text(part, span), time])?;
        let (operator, constant) = match (component, least) {
            ("UNIX_TIME", _) => return self.apply("floor", [value.into()]),
            // The catalog counts these from the start of the minute.
            ("MILLISECOND" | "MICROSECOND", _) => ("%", 1_000),
            ("SUBSECOND", _) => ("%", 1_000_000),
            (_, Some(least)) => ("+", i64::from(self.word(&["ONE", "ZERO"])? != Some("ZERO")) - i64::from(least)),
            (_, None) => return Ok(value),
        };
        if constant == 0 { Ok(value) } else { self.apply(operator, [value.into(), Arg::from(big_int(constant, span))]) }
    }
}
