//! Functions that speak of the run itself.

use crate::{Call, Result, TimestampTz};

natives!(
    /// The instant at which the run began, or the one that `SOURCE_DATE_EPOCH` gives.
    #[alias(current_timestamp, get_current_timestamp, transaction_timestamp, statement_timestamp)]
    fn now(call: &mut Call) -> TimestampTz {
        TimestampTz(call.now)
    }
    /// Fails with this message. Its result is text, which has a cast to every type.
    fn _fail(message: &str) -> Result<&'static str> {
        Err(message.to_owned())
    }
);
