//! How the engine hands over a result, whatever its format.

use planrun_abi::Result;

use crate::Values;

/// Takes a result as a sequence of chunks, which workers fill and encode side by side.
///
/// Chunks are cut at places that depend on the data alone, and hold from one to about 64,000 rows.
pub trait Sink: Sync {
    /// An empty chunk.
    fn chunk(&self) -> Box<dyn Chunk + '_>;
}

/// A run of result rows.
pub trait Chunk: Send {
    /// Adds the first `rows` values of each column. Their strings die when it returns.
    fn append(&mut self, columns: &[&Values], rows: usize) -> Result<()>;

    /// Finishes whatever work does not depend on other chunks. It is called once, after the last `append`.
    fn seal(&mut self) -> Result<()> {
        Ok(())
    }

    /// Writes the chunk out. Chunks are committed one at a time, in the result's order.
    fn commit(self: Box<Self>) -> Result<()>;
}
