//! Vectors of 32 bytes, to and from slices.

use std::arch::x86_64::__m256i;

/// The bytes of a vector, which shuffles treat as two windows of 16.
pub const STEP: usize = 32;

/// Each byte's own position.
pub const LANES: __m256i = {
    let (mut lanes, mut lane) = ([0; STEP], 0);
    while lane < STEP {
        lanes[lane] = lane as u8;
        lane += 1;
    }
    // SAFETY: any 32 bytes are a vector.
    unsafe { std::mem::transmute::<[u8; STEP], __m256i>(lanes) }
};

#[inline(always)]
pub fn load<T: bytemuck::Pod>(from: &[T]) -> __m256i {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&from[..size_of::<__m256i>() / size_of::<T>()]))
}

#[inline(always)]
pub fn store<T: bytemuck::Pod>(to: &mut [T], vector: __m256i) {
    bytemuck::cast_slice_mut(&mut to[..size_of::<__m256i>() / size_of::<T>()])
        .copy_from_slice(bytemuck::bytes_of(&vector));
}
