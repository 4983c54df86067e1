//! Runs the rounds of a recursive query.

use std::sync::Arc;

use planrun_abi::{RecursionSpec, Result, StateId};

use crate::caller::Caller;
use crate::execution::{Built, Execution};
use crate::groups::Directory;
use crate::list::{Gathering, List, in_order};
use crate::origin::RowSource;
use crate::rows::{RowList, Run};

pub fn build(execution: &Execution<'_>, id: StateId, spec: &RecursionSpec) -> Result<Arc<dyn RowSource>> {
    let state = &execution.graph.states[id];
    let width = state.layout.width;
    let gathering = Gathering::new(execution, state, &spec.store);
    let mut locals = execution.collect(&state.feeds, &gathering)?;
    let (mut seen, mut caller) = (Directory::new(execution.account(state))?, Caller::new(execution));
    let mut all = Vec::new();
    loop {
        let mut added = in_order(&mut locals, width);
        if let Some(adopt) = &spec.adopt {
            let mut fresh = Vec::new();
            // SAFETY: the kernel was generated for this state's rows, which `locals` keeps alive.
            unsafe {
                seen.adopt(&mut caller, adopt.kernel, &added, |_, adopted| {
                    fresh.extend(adopted.added.iter().map(|&first| Run { first, count: 1 }));
                    Ok(())
                })?;
            }
            added = RowList::new(width, fresh);
        }
        if added.len() == 0 {
            break;
        }
        all.extend(added.runs(0..added.len()));
        execution.set_working(id, Some(Built::Rows(Arc::new(List { rows: added, _owner: () }))));
        let round = execution.collect_more(&spec.step, &gathering, locals);
        execution.set_working(id, None);
        spec.resets.iter().for_each(|&reset| execution.reset(reset));
        locals = round?;
    }
    Ok(Arc::new(List { rows: RowList::new(width, all), _owner: locals }))
}
