//! Reading files by offset into memory that is used again and again.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::FileExt;

use planrun_abi::{Error, Result};

use crate::Input;

const SMALLEST: usize = 4 << 10;
/// Spare buffers come in powers of two, from the smallest to 4 MiB.
const SIZES: usize = 11;
const MOST_SPARE_BYTES: usize = 12 << 20;

thread_local! {
    static SPARE: RefCell<Spare> = RefCell::default();
}

/// Bytes of unspecified value, aligned for any type, that go back to the thread's stock when dropped.
///
/// The buffer dropped last is the next one taken, so it is likely to be in the cache still.
pub struct Buffer {
    words: Vec<u128>,
    len: usize,
}

#[derive(Default)]
struct Spare {
    by_size: [Vec<Vec<u128>>; SIZES],
    bytes: usize,
}

impl Buffer {
    /// A buffer of `len` bytes.
    pub fn new(len: usize) -> Self {
        let size = len.max(SMALLEST).next_power_of_two();
        let Some(class) = size_class(size) else {
            return Self { words: vec![0; len.div_ceil(size_of::<u128>())], len };
        };
        let spare = SPARE.with_borrow_mut(|spare| spare.by_size[class].pop().inspect(|_| spare.bytes -= size));
        Self { words: spare.unwrap_or_else(|| vec![0; size / size_of::<u128>()]), len }
    }

    /// Shortens the buffer to at most `len` bytes.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

fn size_class(size: usize) -> Option<usize> {
    Some((size / SMALLEST).ilog2() as usize).filter(|&class| size.is_power_of_two() && class < SIZES)
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let size = size_of_val(&self.words[..]);
        let Some(class) = size_class(size) else { return };
        // A thread that is ending has no stock any more, and the memory is simply freed.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.bytes + size <= MOST_SPARE_BYTES {
                spare.bytes += size;
                spare.by_size[class].push(std::mem::take(&mut self.words));
            }
        });
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Input {
    /// The `len` bytes at `offset`. Nothing is allocated unless they lay within the file when it was opened.
    pub fn read(&self, offset: u64, len: usize) -> Result<Buffer> {
        if offset.checked_add(len as u64).is_none_or(|end| end > self.len) {
            return Err(self.damaged(format_args!("it points to {len} bytes at {offset}, past its end")));
        }
        let mut buffer = Buffer::new(len);
        self.read_into(offset, &mut buffer)?;
        Ok(buffer)
    }

    /// Fills `bytes` from `offset`. They lay within the file when it was opened.
    pub fn read_into(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(bytes, offset).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => Error::system(format!(
                "{} shrank while it was being read\nrun again once nothing is writing to it",
                self.name
            )),
            _ => Error::io(format_args!("read {}", self.name), &error),
        })
    }

    /// The error for a file whose structure is broken in the way that `detail` says.
    pub fn damaged(&self, detail: impl std::fmt::Display) -> Error {
        crate::trouble::damaged(&self.name, detail)
    }
}
