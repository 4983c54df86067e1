//! How workers read consecutive chunks side by side, though records straddle them.
//!
//! A chunk owns the records that end in it. Its worker does what it can alone, takes the unfinished record from the
//! chunk before, passes on its own, and only then turns to fields.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use planrun_abi::{Error, Fault, Result};

use super::{Chunk, Chunks, LONGEST_RECORD, Pending, Text};
use crate::records::{Piece, Pieces, Records};

/// What a chunk leaves to the next.
#[derive(Default)]
pub struct Rest<State> {
    /// The text after the last whole record.
    pub bytes: Vec<u8>,
    /// The scanner's state at the end of that text.
    pub state: State,
}

/// A chunk's link to its neighbours. Dropping it ends the wait of the next chunk.
pub struct Relay<State> {
    before: Option<Receiver<Result<Rest<State>>>>,
    after: Option<SyncSender<Result<Rest<State>>>>,
}

impl<State: Default> Relay<State> {
    /// Whether no chunk comes before.
    pub fn is_first(&self) -> bool {
        self.before.is_none()
    }

    /// Waits for the chunk before.
    pub fn receive(&self) -> Result<Rest<State>> {
        let Some(before) = &self.before else { return Ok(Rest::default()) };
        before.recv().unwrap_or_else(|_| Err(Error { fault: Fault::Cancelled, message: "the scan was stopped".into() }))
    }

    /// Lets the next chunk go on.
    pub fn send(&mut self, bytes: Vec<u8>, state: State) {
        self.pass(Ok(Rest { bytes, state }));
    }

    /// Passes on the whole of a chunk in which no record ends.
    pub fn send_whole(&mut self, mut bytes: Vec<u8>, chunk: &Chunk, state: State, text: &Text) -> Result<()> {
        if bytes.len() + chunk.text().len() > LONGEST_RECORD {
            return Err(text.fault(
                chunk.offset(chunk.start) - bytes.len() as u64 + 2,
                "a record is longer than the limit of 1 GiB\nlook for a quote that is never closed",
            ));
        }
        bytes.extend_from_slice(chunk.text());
        self.send(bytes, state);
        Ok(())
    }

    fn pass(&mut self, message: Result<Rest<State>>) {
        if let Some(after) = self.after.take() {
            // The next chunk may have been dropped unread.
            let _ = after.send(message);
        }
    }
}

/// Gives the records that end in a chunk, if there are any.
type Split<File, State> = fn(Arc<File>, Chunk, &mut Relay<State>) -> Result<Option<Box<dyn Records>>>;

/// The pieces of a file: one for `head`, then one for each further chunk of `size` bytes.
pub fn pieces<File: Send + Sync + 'static, State: Default + Send + 'static>(
    file: Arc<File>,
    head: Chunk,
    mut chunks: Chunks,
    size: usize,
    split: Split<File, State>,
) -> Pieces {
    let mut head = Some(head);
    let mut before = None;
    Box::new(std::iter::from_fn(move || {
        let pending = match head.take() {
            Some(head) => Ok(Pending::Read(head)),
            None if chunks.done => return None,
            None => chunks.next(size),
        };
        let (after, next) = (!chunks.done).then(|| sync_channel(1)).unzip();
        let mut relay = Relay { before: std::mem::replace(&mut before, next), after };
        let file = Arc::clone(&file);
        Some(pending.map(|pending| -> Piece {
            Box::new(move || {
                let records = pending.load().and_then(|chunk| split(file, chunk, &mut relay));
                records.inspect_err(|error| relay.pass(Err(error.clone())))
            })
        }))
    }))
}
