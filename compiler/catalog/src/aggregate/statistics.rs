//! Spread, correlation and regression.

use planc_plan::Moment::{self, Population, Sample};
use planc_plan::Primitive::Multiply;
use planc_plan::{AggregateFunction, Expr, Result};
use planrun_abi::SqlType::Double;

use super::totals::mean;
use super::{Aggregates, Group};
use crate::builder::Builder;

pub(super) fn declare(all: &mut Aggregates) {
    all.section = "Statistical aggregates";
    all.add("var_samp variance(x DOUBLE) DOUBLE", "The sample variance, NULL over one row.", |_, group, [x]| {
        Ok(moment(group, Sample, &[&x]))
    });
    all.add("var_pop(x DOUBLE) DOUBLE", "The population variance.", |_, group, [x]| {
        Ok(moment(group, Population, &[&x]))
    });
    all.add("stddev_samp stddev(x DOUBLE) DOUBLE", "The sample standard deviation.", |at, group, [x]| {
        at.call("_deviation", [moment(group, Sample, &[&x])])
    });
    all.add("stddev_pop(x DOUBLE) DOUBLE", "The population standard deviation.", |at, group, [x]| {
        at.call("_deviation", [moment(group, Population, &[&x])])
    });
    all.add(
        "sem(x DOUBLE) DOUBLE",
        "The standard error of the mean, from the population variance.",
        |at, group, [x]| at.call("_deviation", [at.call("/", [moment(group, Population, &[&x]), group.count(&x)])?]),
    );
    all.add("skewness(x DOUBLE) DOUBLE", "The sample skewness.", |at, group, [x]| shape(at, group, "_skewness", x, 3));
    all.add("kurtosis(x DOUBLE) DOUBLE", "The sample excess kurtosis.", |at, group, [x]| {
        shape(at, group, "_kurtosis", x, 4)
    });
    all.add("covar_samp(y DOUBLE, x DOUBLE) DOUBLE", "The sample covariance.", |_, group, [y, x]| {
        Ok(moment(group, Sample, &[&y, &x]))
    });
    all.add("covar_pop(y DOUBLE, x DOUBLE) DOUBLE", "The population covariance.", |_, group, [y, x]| {
        Ok(moment(group, Population, &[&y, &x]))
    });
    all.add(
        "corr(y DOUBLE, x DOUBLE) DOUBLE",
        "Pearson's correlation, NaN if either is constant.",
        |at, group, pair| at.call("_correlation", spreads(group, &pair)?),
    );
    declare_regression(all);
}

fn declare_regression(all: &mut Aggregates) {
    all.add("regr_slope(y DOUBLE, x DOUBLE) DOUBLE", "The slope of the least-squares line.", |at, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        at.call("_slope", [moment(group, Population, &[&y, &x]), moment(group, Population, &[&x])])
    });
    all.add("regr_intercept(y DOUBLE, x DOUBLE) DOUBLE", "Its value where `x` is 0.", |at, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        let (covariance, variance) = (moment(group, Population, &[&y, &x]), moment(group, Population, &[&x]));
        at.call("_intercept", [covariance, variance, mean(at, group, y), mean(at, group, x)])
    });
    all.add(
        "regr_r2(y DOUBLE, x DOUBLE) DOUBLE",
        "The share of the variance of `y` that it explains.",
        |at, group, pair| at.call("_determination", spreads(group, &pair)?),
    );
    all.add("regr_count(y DOUBLE, x DOUBLE) BIGINT", "The number of rows that have both.", |_, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        Ok(group.count(&x))
    });
    all.add("regr_avgx(y DOUBLE, x DOUBLE) DOUBLE", "The mean of `x` in those rows.", |at, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        Ok(mean(at, group, x))
    });
    all.add("regr_avgy(y DOUBLE, x DOUBLE) DOUBLE", "The mean of `y` in those rows.", |at, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        Ok(mean(at, group, y))
    });
    all.add("regr_sxx(y DOUBLE, x DOUBLE) DOUBLE", "The sum of the squared deviations of `x`.", |at, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        at.call("*", [moment(group, Population, &[&x]), group.count(&x)])
    });
    all.add("regr_syy(y DOUBLE, x DOUBLE) DOUBLE", "The sum of the squared deviations of `y`.", |at, group, [y, x]| {
        pairs_only(group, &y, &x)?;
        at.call("*", [moment(group, Population, &[&y]), group.count(&x)])
    });
    all.add(
        "regr_sxy(y DOUBLE, x DOUBLE) DOUBLE",
        "The sum of the products of their deviations.",
        |at, group, [y, x]| {
            pairs_only(group, &y, &x)?;
            at.call("*", [moment(group, Population, &[&y, &x]), group.count(&x)])
        },
    );
}

fn moment(group: &mut Group, moment: Moment, args: &[&Expr]) -> Expr {
    group.compute(AggregateFunction::Moment(moment), args.iter().copied().cloned().collect::<Vec<_>>(), Double)
}

fn pairs_only(group: &mut Group, y: &Expr, x: &Expr) -> Result<()> {
    group.skip_nulls(&[y, x]);
    group.refuse_distinct()
}

/// The covariance, and the variances of `y` and `x`.
fn spreads(group: &mut Group, [y, x]: &[Expr; 2]) -> Result<[Expr; 3]> {
    pairs_only(group, y, x)?;
    Ok([&[y, x][..], &[y], &[x]].map(|args| moment(group, Population, args)))
}

/// Calls `native` with the count, the mean, and the covariances of `x` with its powers below `order`.
fn shape(at: Builder, group: &mut Group, native: &str, x: Expr, order: usize) -> Result<Expr> {
    let mut args = vec![group.count(&x), mean(at, group, x.clone()), moment(group, Population, &[&x])];
    let mut power = x.clone();
    for _ in 2..order {
        power = at.primitive(Multiply, [power, x.clone()], Double);
        args.push(moment(group, Population, &[&x, &power]));
    }
    at.call(native, args)
}
