//! The messages of a file or a stream, in order.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::{Endianness, MetadataVersion, root_as_footer, root_as_message};
use planrun_abi::{Error, Result};
use planrun_batch::{Buffer, Input, guard};

use super::body::{Body, Nodes};
use crate::leaf::Leaf;

const MAGIC: &[u8] = b"ARROW1";
const OLD_FEATHER_MAGIC: &[u8] = b"FEA1";
/// What precedes a message's length, except in streams written before 2019.
const CONTINUATION: i32 = -1;
const WORD: u64 = size_of::<i32>() as u64;

pub struct IpcFile {
    input: Arc<Input>,
    schema: FileSchema,
    order: Order,
}

struct FileSchema {
    leaves: Vec<Leaf>,
    nodes: Nodes,
    /// By the path of the leaf.
    dictionary_ids: HashMap<Vec<usize>, i64>,
}

enum Order {
    /// The offsets in a file's footer: all dictionaries, then all record batches.
    Listed(std::vec::IntoIter<i64>),
    /// The offset of a stream's next message.
    Following(u64),
}

/// A message's metadata, and the offset of its body.
pub struct Message {
    metadata: Buffer,
    body_start: u64,
}

pub enum Content<'a> {
    Records(Body<'a>),
    Dictionary { id: i64, is_delta: bool, body: Body<'a> },
}

impl IpcFile {
    pub fn open(input: Input) -> Result<Self> {
        let head = input.read(0, MAGIC.len().min(input.len as usize))?;
        if head.starts_with(OLD_FEATHER_MAGIC) {
            return Err(Error::data(format!("{} is in version 1 of Feather\nwrite it again in version 2", input.name)));
        }
        let (schema, order) = if *head == *MAGIC { open_file(&input)? } else { open_stream(&input)? };
        Ok(Self { input: Arc::new(input), schema, order })
    }

    pub fn name(&self) -> &str {
        &self.input.name
    }

    pub fn leaves(&self) -> &[Leaf] {
        &self.schema.leaves
    }

    pub fn nodes(&self) -> &Nodes {
        &self.schema.nodes
    }

    pub fn dictionary_id(&self, path: &[usize]) -> Option<i64> {
        self.schema.dictionary_ids.get(path).copied()
    }

    pub fn next_message(&mut self) -> Result<Option<Message>> {
        let input = &self.input;
        match &mut self.order {
            Order::Listed(offsets) => {
                let Some(offset) = offsets.next() else { return Ok(None) };
                let message = Message::at(input, offset.cast_unsigned())?;
                message.ok_or_else(|| input.damaged("its footer lists a message that is not there")).map(Some)
            }
            Order::Following(offset) if *offset == input.len => Ok(None),
            Order::Following(offset) => {
                let message = Message::at(input, *offset)?;
                *offset = message.as_ref().map_or(Ok(input.len), |message| Ok(message.parse(input)?.1))?;
                Ok(message)
            }
        }
    }

    pub fn content<'a>(&'a self, message: &'a Message) -> Result<Content<'a>> {
        let (parsed, end) = message.parse(&self.input)?;
        let has_union_validity = parsed.version() < MetadataVersion::V5;
        let body = |batch| Body { input: &self.input, batch, bytes: message.body_start..end, has_union_validity };
        let dictionary = || {
            let header = parsed.header_as_dictionary_batch()?;
            Some(Content::Dictionary { id: header.id(), is_delta: header.isDelta(), body: body(header.data()?) })
        };
        let content = parsed.header_as_record_batch().map(|batch| Content::Records(body(batch))).or_else(dictionary);
        content.ok_or_else(|| self.input.damaged("a message is neither a record batch nor a dictionary"))
    }
}

impl Message {
    /// The message at `offset`, or `None` for the mark that ends a stream.
    fn at(input: &Input, offset: u64) -> Result<Option<Self>> {
        let (len, start) = match read_i32(input, offset)? {
            CONTINUATION => (read_i32(input, offset + WORD)?, offset + 2 * WORD),
            len => (len, offset + WORD),
        };
        let len = len.cast_unsigned();
        let read = || Ok(Self { metadata: input.read(start, len as usize)?, body_start: start + u64::from(len) });
        (len > 0).then(read).transpose()
    }

    /// Also gives the offset at which the body ends, which lies within the file.
    fn parse(&self, input: &Input) -> Result<(arrow_ipc::Message<'_>, u64)> {
        let parsed = root_as_message(&self.metadata).map_err(|_| input.damaged("a message cannot be read"))?;
        let end = self.body_start.saturating_add(parsed.bodyLength().cast_unsigned());
        if end > input.len {
            return Err(input.damaged("it ends within a record batch, so it is cut short or still being written"));
        }
        Ok((parsed, end))
    }
}

fn open_file(input: &Input) -> Result<(FileSchema, Order)> {
    let cut_short = || input.damaged("it starts as Arrow but has no footer, so it is cut short or still being written");
    let end = input.len.checked_sub(WORD + MAGIC.len() as u64).ok_or_else(cut_short)?;
    if *input.read(end + WORD, MAGIC.len())? != *MAGIC {
        return Err(cut_short());
    }
    let unreadable = || input.damaged("its footer cannot be read");
    let len = read_i32(input, end)?.cast_unsigned();
    let bytes = input.read(end.checked_sub(len.into()).ok_or_else(unreadable)?, len as usize)?;
    let footer = root_as_footer(&bytes).map_err(|_| unreadable())?;
    let blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    let offsets: Vec<i64> = blocks.map(|block| block.offset()).collect();
    Ok((FileSchema::new(input, footer.schema().ok_or_else(unreadable)?)?, Order::Listed(offsets.into_iter())))
}

fn open_stream(input: &Input) -> Result<(FileSchema, Order)> {
    let not_arrow = || {
        Error::data(format!(
            "{} is not an Arrow file or stream\nname its real format with the option `format`",
            input.name
        ))
    };
    let or_not_arrow = |error: Error| if error.fault == planrun_abi::Fault::Data { not_arrow() } else { error };
    let message = Message::at(input, 0).map_err(or_not_arrow)?.ok_or_else(not_arrow)?;
    let (parsed, end) = message.parse(input).map_err(or_not_arrow)?;
    Ok((FileSchema::new(input, parsed.header_as_schema().ok_or_else(not_arrow)?)?, Order::Following(end)))
}

fn read_i32(input: &Input, offset: u64) -> Result<i32> {
    Ok(bytemuck::pod_read_unaligned(&input.read(offset, size_of::<i32>())?))
}

impl FileSchema {
    fn new(input: &Input, encoded: arrow_ipc::Schema) -> Result<Self> {
        if encoded.endianness() != Endianness::Little {
            return Err(Error::data(format!(
                "{} is big-endian\nwrite it again on a little-endian machine",
                input.name
            )));
        }
        let schema = guard(|| try_fb_to_schema(encoded))
            .map_err(|detail| input.damaged(format_args!("its schema cannot be read ({detail})")))?;
        let leaves = Leaf::all(&schema);
        let dictionary_id = |leaf: &Leaf| {
            let top = encoded.fields()?.get(leaf.path[0]);
            let field =
                leaf.path[1..].iter().try_fold(top, |field, &position| Some(field.children()?.get(position)))?;
            Some((leaf.path.clone(), field.dictionary()?.id()))
        };
        Ok(Self {
            dictionary_ids: leaves.iter().filter_map(dictionary_id).collect(),
            nodes: Nodes::new(&schema),
            leaves,
        })
    }
}
