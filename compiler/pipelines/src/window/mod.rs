//! Windows: a sort whose rows have room for results, and the steps that fill those in.

mod operands;
mod pass;
mod steps;

use std::collections::HashMap;

use planc_plan::{Expr, Node, Result, SortKey, Window, WindowFunction};
use planrun_abi::{Physical, StateKind, WindowKeys, WindowSpec};

use self::operands::Operands;
pub use self::pass::{Edge, Fold, Motion, Pass, Target};
use self::steps::Steps;
use crate::Term;
use crate::layout::Layout;
use crate::list::Stored;
use crate::lowering::{Lowering, Needed, Sieve, renamed, with_columns_of};
use crate::stream::Stream;

impl Lowering<'_> {
    pub fn window(&mut self, node: &Node, window: &Window, needed: &Needed, sieves: &[Sieve]) -> Result<Stream> {
        let ties: Vec<_> = window.ties.iter().flatten().map(|&tie| self.column(tie)).collect();
        let mut kept = needed.clone();
        window.calls.iter().for_each(|(column, _)| _ = kept.remove(column));
        // Only whole partitions can be dropped before the window.
        let sieves =
            renamed(sieves, |column| window.partition.iter().filter_map(Expr::as_column).find(|&key| key == column));
        let below = with_columns_of(&kept, node.exprs().into_iter().chain(&ties));
        let mut stream = self.lower(&window.input, &below, &sieves)?;

        let mut operands = Operands { lowering: self, stream: &mut stream, stored: HashMap::new() };
        let partition = window.partition.iter().map(|key| operands.column(key)).collect::<Result<Vec<_>>>()?;
        let order = window.order.iter().map(|key| Ok(SortKey { expr: operands.column(&key.expr)?, ..*key }));
        let order = order.collect::<Result<Vec<_>>>()?;
        let mut calls = Vec::new();
        for (column, call) in &window.calls {
            let has_frame = matches!(call.function, WindowFunction::Nth { .. } | WindowFunction::Aggregate(_));
            let extent = has_frame.then(|| operands.extent(&call.frame, &order)).transpose()?;
            calls.push((*column, operands.function(&call.function)?, extent));
        }
        kept.extend(operands.stored.into_values());

        let mut sort_keys: Vec<_> = partition.iter().cloned().map(SortKey::ascending).collect();
        let mut count_with = |more: Vec<SortKey>| {
            sort_keys.extend(more);
            with_columns_of(&Needed::new(), sort_keys.iter().map(|key| &key.expr)).len() as u32
        };
        let keys = WindowKeys {
            partition: count_with(Vec::new()),
            peers: count_with(order),
            all: count_with(ties.into_iter().map(SortKey::ascending).collect()),
        };
        self.work_out(&mut stream, partition.iter().flat_map(Expr::columns))?;
        let hash = (keys.partition > 0).then(|| self.compute(&mut stream, Term::Hash(partition), Physical::I64));
        let (hash, heat, mut layout) = (hash.transpose()?, stream.heat, Layout::default());
        let (sort, fields) = self.sort_spec(&mut stream, &mut layout, &sort_keys, &kept, None, heat)?;
        let feeds = self.sink(stream, sort.store.reads().chain(hash));

        let mut steps = Steps::new(self, &mut layout, fields, heat);
        steps.add(calls)?;
        let Steps { list, words, fields, .. } = steps;
        let spec = WindowSpec { sort, hash, keys, limit: window.limit, steps: list, words };
        let stored = Stored { state: self.state(StateKind::Window(spec), feeds, &layout), columns: fields, heat };
        Ok(self.read(&stored).0)
    }
}
