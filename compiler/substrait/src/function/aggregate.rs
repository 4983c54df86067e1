//! Aggregate functions.

use planc_catalog::{self as catalog, Modifiers};
use planc_plan::{AggregateCall, Expr, Result};
use planrun_abi::SqlType;

use super::{CALL_FIELDS, Call};
use crate::expr::big_int;
use crate::message::{Field, Message, unsupported};

/// The standard functions that mean the same as one in the catalog.
const STANDARD: &str =
    "count min max avg product any_value mode bool_and bool_or string_agg approx_count_distinct corr";

/// Likewise, of the names that DataFusion adds.
const DATAFUSION: &str = "
    stddev stddev_pop var=var_samp var_pop covar_samp covar_pop bit_and bit_or bit_xor first_value=first last_value=last
    approx_distinct=approx_count_distinct approx_median=median
    regr_slope regr_intercept regr_count regr_r2 regr_avgx regr_avgy regr_sxx regr_syy regr_sxy";

impl<'d> Field<'d> {
    /// The call of an aggregate or window function that it holds, which may have some `more` fields.
    pub fn aggregation(&self, more: &[&str]) -> Result<Message<'d>> {
        let message = self.message(&[CALL_FIELDS, &["phase", "invocation"], more].concat())?;
        let phases =
            ["INITIAL_TO_INTERMEDIATE", "INTERMEDIATE_TO_INTERMEDIATE", "INITIAL_TO_RESULT", "INTERMEDIATE_TO_RESULT"];
        match message.enumeration("phase", "AGGREGATION_PHASE_", &phases.map(|phase| (phase, phase)))? {
            // Producers leave the phase out of calls that go the whole way.
            None | Some("INITIAL_TO_RESULT") => Ok(message),
            Some(phase) => Err(unsupported("phase", phase, message.require("phase")?.span)),
        }
    }
}

impl Message<'_> {
    /// Whether this call takes equal arguments once.
    pub fn is_distinct(&self) -> Result<bool> {
        let invocations = [("ALL", false), ("DISTINCT", true)];
        Ok(self.enumeration("invocation", "AGGREGATION_INVOCATION_", &invocations)? == Some(true))
    }
}

impl Call<'_> {
    /// The value of an aggregate. `define` computes one piece of state, and gives the column that holds its result.
    pub fn aggregate(
        mut self,
        is_datafusion: bool,
        modifiers: Modifiers,
        define: &mut dyn FnMut(AggregateCall) -> Expr,
    ) -> Result<Expr> {
        let (span, is_integral, args) = (self.span, self.is_integral(), self.take());
        let mut compute = |name| catalog::aggregate(name, args.clone(), modifiers.clone(), span, define);
        let result = match self.name.as_str() {
            "sum" | "sum0" => {
                self.output = self.output.or(is_integral.then_some(SqlType::BigInt));
                let sum = compute("sum")?;
                if self.name == "sum" { sum } else { self.apply("coalesce", [sum.into(), big_int(0, span).into()])? }
            }
            "avg" if is_integral && self.output.is_some() => {
                self.apply("div", [compute("sum")?.into(), compute("count")?.into()])?
            }
            "std_dev" => compute(if self.is_of_population()? { "stddev_pop" } else { "stddev_samp" })?,
            "variance" => compute(if self.is_of_population()? { "var_pop" } else { "var_samp" })?,
            "median" => {
                self.word(&["EXACT", "APPROXIMATE"])?;
                compute("median")?
            }
            _ => compute(self.catalog_name(&[STANDARD, if is_datafusion { DATAFUSION } else { "" }])?)?,
        };
        self.finish(result)
    }

    /// The distribution is an argument, or in older plans an option.
    fn is_of_population(&mut self) -> Result<bool> {
        let distributions = ["SAMPLE", "POPULATION"];
        Ok(self.word(&distributions)?.or(self.option("distribution", &distributions)?) == Some("POPULATION"))
    }
}
