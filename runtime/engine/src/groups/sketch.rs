//! Reads the estimate off a [`Sketch`], as Flajolet, Fusy, Gandouet and Meunier give it.

use planrun_abi::Sketch;

pub unsafe extern "C-unwind" fn estimate(sketch: *const Sketch) -> i64 {
    // SAFETY: generated code passes a sketch in a live row.
    let registers = unsafe { &*sketch };
    let count = registers.len() as f64;
    let harmonic: f64 = registers.iter().map(|&rank| libm::scalbn(1.0, -i32::from(rank))).sum();
    let raw = 0.7213 / (1.0 + 1.079 / count) * count * count / harmonic;
    // While many registers are empty, their share tells more than the ranks do.
    let empty = registers.iter().filter(|&&rank| rank == 0).count();
    let estimate = if raw <= 2.5 * count && empty > 0 { count * libm::log(count / empty as f64) } else { raw };
    libm::round(estimate) as i64
}
