//! Scans of tables, and the bounds that let them skip data.

use planc_plan::{ColumnId, Comparison, Expr, ExprKind, Facts, Node, Result, TableId};
use planrun_abi::{Demand, Origin, Physical, ScanBound, ScannedColumn, SqlType};

use crate::lowering::{Lowering, Sieve, rows};
use crate::stream::Stream;
use crate::{Body, Place};

/// A longer IN list is not worth testing against statistics and Bloom filters.
const LONGEST_LIST: usize = 256;

impl Lowering<'_> {
    pub fn scan(
        &mut self,
        node: &Node,
        table: TableId,
        columns: &[(ColumnId, usize)],
        sieves: &[Sieve],
    ) -> Result<Stream> {
        if !self.out.tables.contains(&table) {
            self.out.tables.push(table);
        }
        let position = self.out.tables.iter().position(|&known| known == table).expect("the table was just listed");
        let (mut scanned, mut bindings): (Vec<ScannedColumn>, _) = (Vec::new(), Vec::new());
        for &(column, declared) in columns {
            let schema = &self.plan.tables[table].schema.columns[declared];
            let facts = Facts::of(schema.ty, schema.nullable);
            let slot =
                scanned.iter().find(|read| read.declared == declared).map(|read| read.slot).unwrap_or_else(|| {
                    let slot = self.slot(schema.ty.physical());
                    scanned.push(ScannedColumn { declared, slot, converter: self.converter(schema.ty, rows(node)) });
                    slot
                });
            self.coded.insert(slot, facts);
            bindings.push((column, slot, facts));
        }
        let bound = |sieve: &Sieve| {
            Some(ScanBound { declared: declared(columns, sieve.column)?, demand: Demand::Key(sieve.key) })
        };
        let bounds = sieves.iter().filter_map(bound).collect();
        let mut stream = self.start(Origin::Scan { table: position, columns: scanned, bounds }, rows(node));
        bindings.into_iter().for_each(|(column, slot, facts)| stream.bind(column, Place::Slot(slot), facts));
        self.sieve(&mut stream, sieves)?;
        Ok(stream)
    }

    /// Tells the scan that a stream starts with what a filter directly over it demands of its `columns`.
    pub fn bound_scan(&mut self, stream: &mut Stream, columns: &[(ColumnId, usize)], conjuncts: &[Expr]) -> Result<()> {
        for conjunct in conjuncts {
            let Some((column, demands)) = self.demands(conjunct)? else { continue };
            if let (Some(declared), Origin::Scan { bounds, .. }) =
                (declared(columns, column), &mut stream.feeds[0].origin)
            {
                bounds.extend(demands.into_iter().map(|demand| ScanBound { declared, demand }));
            }
        }
        Ok(())
    }

    fn demands(&mut self, conjunct: &Expr) -> Result<Option<(ColumnId, Vec<Demand>)>> {
        let (subject, comparison, constants) = match &conjunct.kind {
            ExprKind::Compare(comparison, pair) if pair[0].as_column().is_some() => (&pair[0], *comparison, &pair[1..]),
            ExprKind::Compare(comparison, pair) => (&pair[1], comparison.flipped(), &pair[..1]),
            ExprKind::In(subject, list) if list.len() <= LONGEST_LIST => (&**subject, Comparison::Equal, &list[..]),
            _ => return Ok(None),
        };
        let usable = subject.ty != SqlType::Interval && constants.iter().all(is_known_early);
        let Some(column) = subject.as_column().filter(|_| usable) else { return Ok(None) };
        let is_float = matches!(subject.ty.physical(), Physical::F32 | Physical::F64);
        let demands = match (comparison, constants) {
            (Comparison::Less | Comparison::LessOrEqual, [most]) => vec![Demand::AtMost(self.constant(most)?)],
            (Comparison::Greater | Comparison::GreaterOrEqual, [least]) => vec![Demand::AtLeast(self.constant(least)?)],
            (Comparison::Equal, [only]) if is_float => {
                let only = self.constant(only)?;
                vec![Demand::AtLeast(only.clone()), Demand::AtMost(only)]
            }
            (Comparison::Equal, _) if !is_float => {
                vec![Demand::OneOf(constants.iter().map(|constant| self.constant(constant)).collect::<Result<_>>()?)]
            }
            _ => Vec::new(),
        };
        Ok(Some((column, demands)))
    }

    fn converter(&mut self, ty: SqlType, heat: f64) -> Option<planrun_abi::KernelId> {
        if matches!(ty.physical(), Physical::Str | Physical::Interval) {
            return None;
        }
        if !self.converters.contains_key(&ty) {
            let kernel = self.kernel("convert", heat, Body::Convert(ty));
            self.converters.insert(ty, kernel);
        }
        let kernel = &mut self.out.kernels[self.converters[&ty]];
        kernel.heat = kernel.heat.max(heat);
        Some(self.converters[&ty])
    }
}

fn declared(columns: &[(ColumnId, usize)], column: ColumnId) -> Option<usize> {
    columns.iter().find(|(id, _)| *id == column).map(|(_, declared)| *declared)
}

/// Whether an expression can be evaluated before a scan, without running a sub-plan that may not be needed.
fn is_known_early(expr: &Expr) -> bool {
    let mut known = true;
    expr.walk(&mut |part| known &= !matches!(part.kind, ExprKind::Column(_) | ExprKind::Scalar(_)));
    known
}
