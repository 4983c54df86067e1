//! Generates the code of pipelines.
//!
//! Each kind of kernel and of action has a file of its own. They work with SQL values, and leave the meaning of
//! expressions to `planc_scalar`.

mod accumulate;
mod batch_loop;
mod collect;
mod debug;
mod find;
mod first;
mod float_sum;
mod frame;
mod header;
mod moment;
mod order;
mod sketch;
mod term;
mod units;
mod window;

pub use units::{Image, Optimisation, Product, STACK_BYTES};

use planc_machine::{Module, Ty};
use planc_pipelines::{Body, Pipelines};
use planc_plan::Sources;
use planrun_abi::{KernelId, KernelManifest};

use crate::frame::{Frame, place};

/// Defines one kernel in a module, and returns what it refers to by number.
fn generate(
    module: &Module<'_>,
    symbol: &str,
    pipelines: &Pipelines<'_>,
    sources: &Sources,
    id: KernelId,
) -> KernelManifest {
    let kernel = &pipelines.kernels[id];
    let at = Some(place(sources, kernel.span));
    let mut manifest = KernelManifest::default();
    match &kernel.body {
        Body::Convert(ty) => planc_scalar::emit_converter(module, symbol, *ty),
        Body::Compare(keys) => {
            module.define(symbol, &[Ty::Ptr, Ty::Ptr], Some(Ty::I32), at, |code| order::compare(code, keys))
        }
        Body::Loop(_) | Body::Merge(_) => module.define(symbol, &[Ty::Ptr, Ty::Ptr, Ty::I64], None, at, |code| {
            let mut frame = Frame::new(code, pipelines, sources, kernel, &mut manifest);
            match &kernel.body {
                Body::Loop(body) => batch_loop::emit(code, &mut frame, body),
                Body::Merge(accumulators) => accumulate::merge_rows(code, &mut frame, accumulators),
                _ => unreachable!("the outer match took the others"),
            }
            code.finish(None);
        }),
    }
    manifest
}
