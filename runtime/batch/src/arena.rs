//! Memory for the bytes of long strings.

use std::sync::atomic::{AtomicU64, Ordering};

use planrun_abi::Str;

const FIRST_BLOCK: usize = 4 << 10;
const LARGEST_BLOCK: usize = 1 << 20;

/// A bump allocator. Its bytes never move, and live until it is cleared or dropped.
#[derive(Default)]
pub struct Arena {
    current: Vec<u8>,
    full: Vec<Vec<u8>>,
    full_bytes: usize,
    generation: u64,
}

impl Arena {
    /// A view of a copy of `bytes`.
    #[inline]
    pub fn store(&mut self, bytes: &[u8]) -> Str {
        if bytes.len() <= Str::INLINE {
            return Str::new(bytes);
        }
        let start = self.reserve(bytes.len());
        self.current.extend_from_slice(bytes);
        Str::new(&self.current[start..])
    }

    /// `len` zeroed bytes.
    #[inline]
    pub fn allocate(&mut self, len: usize) -> &mut [u8] {
        let start = self.reserve(len);
        self.current.resize(start + len, 0);
        &mut self.current[start..]
    }

    /// Ends the life of every byte, and keeps one block for reuse.
    #[inline]
    pub fn clear(&mut self) {
        self.current.clear();
        self.full.clear();
        self.full_bytes = 0;
        self.generation = 0;
    }

    /// A number that no other arena has, and that changes when this one is cleared.
    pub fn generation(&mut self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if self.generation == 0 {
            self.generation = NEXT.fetch_add(1, Ordering::Relaxed);
        }
        self.generation
    }

    /// The bytes held, used or not.
    pub fn size(&self) -> usize {
        self.full_bytes + self.current.capacity()
    }

    /// Makes room for `len` more bytes in the current block, and returns where they start.
    #[inline]
    fn reserve(&mut self, len: usize) -> usize {
        if self.current.capacity() - self.current.len() < len {
            self.grow(len);
        }
        self.current.len()
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let size = (self.current.capacity() * 2).clamp(FIRST_BLOCK, LARGEST_BLOCK).max(len);
        let full = std::mem::replace(&mut self.current, Vec::with_capacity(size));
        self.full_bytes += full.capacity();
        self.full.push(full);
    }
}
