//! The memory that state lives in, counted against the run's limit.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use planrun_abi::{Error, Result};

use crate::lock;
use crate::meters::Meter;

/// The size of a huge page. One fault maps it, where ordinary pages take 512.
const HUGE: usize = 2 << 20;
/// Blocks below this come from the heap, and others straight from the kernel.
const LARGEST_HEAP_BLOCK: usize = 256 << 10;
const FIRST_BLOCK: usize = 4 << 10;
const ALIGNMENT: usize = 16;

/// The memory of one run.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    /// Huge pages that state has given back, and that are quicker to reuse than to map.
    spare: Mutex<Vec<Mapping>>,
}

/// One operator's share of a budget.
#[derive(Clone)]
pub struct Account {
    budget: Arc<Budget>,
    owner: Arc<str>,
    meter: Option<Arc<Meter>>,
}

/// Bytes at a fixed address.
struct Block {
    memory: Memory,
    budget: Arc<Budget>,
    meter: Option<Arc<Meter>>,
}

enum Memory {
    Heap(usize, Layout),
    Mapped(Option<Mapping>),
}

struct Mapping {
    address: usize,
    len: usize,
}

/// An array that starts as zeros.
pub struct Array<T> {
    block: Block,
    len: usize,
    element: PhantomData<T>,
}

/// Hands out bytes that live, unmoved, until it is dropped.
pub struct Slab {
    account: Account,
    blocks: Vec<Block>,
    size: usize,
    next: usize,
    end: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), spare: Mutex::default() })
    }

    /// An account for `owner`, who is named if memory runs out.
    pub fn account(self: &Arc<Self>, owner: String, meter: Option<Arc<Meter>>) -> Account {
        Account { budget: Arc::clone(self), owner: owner.into(), meter }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Whether state that can spill should, so that room is left for whatever reads it back.
    pub fn is_tight(&self) -> bool {
        self.is_tight_with(0)
    }

    /// Whether it would be tight with `more` bytes in use.
    pub fn is_tight_with(&self, more: usize) -> bool {
        self.used.load(Relaxed) + more > self.limit / 2
    }
}

impl Account {
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn array<T: Pod>(&self, len: usize) -> Result<Array<T>> {
        Ok(Array { block: self.block(len.saturating_mul(size_of::<T>()), true)?, len, element: PhantomData })
    }

    pub fn slab(&self) -> Slab {
        Slab { account: self.clone(), blocks: Vec::new(), size: 0, next: 0, end: 0 }
    }

    fn block(&self, len: usize, zeroed: bool) -> Result<Block> {
        let budget = &self.budget;
        let len = if len <= LARGEST_HEAP_BLOCK {
            len.max(ALIGNMENT)
        } else {
            len.min(1 << 60).next_multiple_of(self.granule(len))
        };
        let used = budget.used.fetch_add(len, Relaxed) + len;
        let memory = (used <= budget.limit).then(|| self.obtain(len, zeroed, budget.limit - used)).flatten();
        let Some(memory) = memory else {
            budget.used.fetch_sub(len, Relaxed);
            return Err(Error::system(format!(
                "out of memory: the {} does not fit in {} MiB\nhelp: raise --memory-limit",
                self.owner,
                budget.limit.min(used).div_ceil(1 << 20)
            )));
        };
        self.meter.iter().for_each(|meter| meter.take(len));
        Ok(Block { memory, budget: Arc::clone(budget), meter: self.meter.clone() })
    }

    /// Rounding up to huge pages pays unless the limit is only a few of them.
    fn granule(&self, len: usize) -> usize {
        if len >= HUGE / 4 && self.largest_slab_block() == HUGE { HUGE } else { 64 << 10 }
    }

    fn largest_slab_block(&self) -> usize {
        if self.budget.limit >= 64 * HUGE {
            HUGE
        } else {
            (self.budget.limit / 256).clamp(FIRST_BLOCK, LARGEST_HEAP_BLOCK)
        }
    }

    fn obtain(&self, len: usize, zeroed: bool, headroom: usize) -> Option<Memory> {
        if len <= LARGEST_HEAP_BLOCK {
            let layout = Layout::from_size_align(len, ALIGNMENT).ok()?;
            // SAFETY: the size is not zero.
            let address = unsafe { if zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
            return (!address.is_null()).then(|| Memory::Heap(address.expose_provenance(), layout));
        }
        let mut spare = lock(&self.budget.spare);
        let reused = if len == HUGE { spare.pop() } else { None };
        spare.truncate(headroom / HUGE);
        drop(spare);
        if let (Some(mapping), true) = (&reused, zeroed) {
            // SAFETY: the mapping is live and has no other owner.
            unsafe { pointer::<u8>(mapping.address).write_bytes(0, len) };
        }
        Some(Memory::Mapped(Some(reused.or_else(|| Mapping::new(len))?)))
    }
}

impl Mapping {
    fn new(len: usize) -> Option<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len + HUGE, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        let start = start.expose_provenance();
        let address = start.next_multiple_of(HUGE);
        drop(Self { address: start, len: address - start });
        drop(Self { address: address + len, len: start + HUGE - address });
        // SAFETY: the range was just mapped, and the advice changes no contents.
        unsafe { libc::madvise(pointer(address), len, libc::MADV_HUGEPAGE) };
        Some(Self { address, len })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: this value is the only owner of the range.
            unsafe { libc::munmap(pointer(self.address), self.len) };
        }
    }
}

impl Block {
    fn extent(&self) -> (usize, usize) {
        match &self.memory {
            Memory::Heap(address, layout) => (*address, layout.size()),
            Memory::Mapped(mapping) => mapping.as_ref().map_or((0, 0), |mapping| (mapping.address, mapping.len)),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let len = self.extent().1;
        match &mut self.memory {
            // SAFETY: the block was allocated with this layout.
            Memory::Heap(address, layout) => unsafe { alloc::dealloc(pointer(*address), *layout) },
            Memory::Mapped(mapping) if len == HUGE => lock(&self.budget.spare).extend(mapping.take()),
            Memory::Mapped(mapping) => *mapping = None,
        }
        self.budget.used.fetch_sub(len, Relaxed);
        self.meter.iter().for_each(|meter| meter.give_back(len));
    }
}

impl Array<u64> {
    /// The elements, for several threads to fill at once.
    pub fn shared(&mut self) -> &[AtomicU64] {
        // SAFETY: the borrow is exclusive, and the block is aligned for atomics of the same size.
        unsafe { std::slice::from_raw_parts(self.as_mut_ptr().cast(), self.len) }
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];
    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the block holds `len` elements, which began as zeros, and any bytes are a `T`.
        unsafe { std::slice::from_raw_parts(pointer(self.block.extent().0), self.len) }
    }
}

impl<T: Pod> DerefMut for Array<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(pointer(self.block.extent().0), self.len) }
    }
}

impl Slab {
    /// The address of `len` bytes of no particular value. It is a multiple of 8 if every length so far was.
    #[inline]
    pub fn allocate(&mut self, len: usize) -> Result<usize> {
        if self.end - self.next < len {
            self.grow(len)?;
        }
        self.next += len;
        Ok(self.next - len)
    }

    /// The bytes it holds, used or not.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The bytes that it can no longer hand out.
    pub fn used(&self) -> usize {
        self.size - (self.end - self.next)
    }

    #[cold]
    fn grow(&mut self, len: usize) -> Result<()> {
        let doubled = if self.size >= LARGEST_HEAP_BLOCK { HUGE } else { self.size.max(FIRST_BLOCK) };
        let block = self.account.block(doubled.min(self.account.largest_slab_block()).max(len), false)?;
        let (address, size) = block.extent();
        (self.next, self.end) = (address, address + size);
        self.size += size;
        self.blocks.push(block);
        Ok(())
    }
}

/// The pointer for an address that came from one.
#[inline]
pub fn pointer<T>(address: usize) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address)
}

/// Starts to bring an address, which need not be valid, into the cache.
#[inline]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch(pointer(address), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
}
