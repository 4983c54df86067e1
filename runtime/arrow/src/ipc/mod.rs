//! The IPC formats. The `arrow-ipc` crate parses messages; the buffers that they point to are read as they are needed.

mod body;
mod file;

use std::sync::Arc;

pub use file::IpcFile;
use planrun_abi::Result;
use planrun_batch::Described;

use self::body::Nodes;
use self::file::Content;
use crate::array::Array;
use crate::dictionary::Entries;
use crate::leaf::Layout;
use crate::source::{Batch, Batches, Table};

pub struct FileBatches {
    file: IpcFile,
    table: Arc<Table>,
    columns: Vec<FileColumn>,
}

struct FileColumn {
    /// Its nodes in a record batch, from the top down.
    nodes: Vec<usize>,
    dictionary_id: Option<i64>,
    /// The dictionary as the messages so far have given it.
    pieces: Vec<Arc<(Array, usize)>>,
    entries: Option<Arc<Entries>>,
}

impl FileBatches {
    pub fn new(file: IpcFile, table: Arc<Table>) -> Self {
        let columns = table.columns.iter().map(|column| FileColumn {
            nodes: file.nodes().along(&column.leaf.path),
            dictionary_id: column.leaf.keys.and_then(|_| file.dictionary_id(&column.leaf.path)),
            pieces: Vec::new(),
            entries: None,
        });
        Self { columns: columns.collect(), file, table }
    }
}

impl Batches for FileBatches {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        while let Some(message) = self.file.next_message()? {
            match self.file.content(&message)? {
                Content::Records(body) => {
                    let body = body.with_nodes(self.file.nodes())?;
                    let array = |column: &mut FileColumn| {
                        let entries =
                            || Arc::clone(column.entries.get_or_insert_with(|| Entries::new(column.pieces.clone())));
                        Ok(Array {
                            dictionary: column.dictionary_id.is_some().then(entries),
                            ..body.array(&column.nodes)?
                        })
                    };
                    return Ok(Some(Batch {
                        rows: body.rows,
                        arrays: self.columns.iter_mut().map(array).collect::<Result<_>>()?,
                    }));
                }
                Content::Dictionary { id, is_delta, body } => {
                    for (column, wanted) in self.columns.iter_mut().zip(&self.table.columns) {
                        if column.dictionary_id == Some(id) {
                            let body = body.with_nodes(&Nodes::single(wanted.leaf.layout))?;
                            column.pieces.retain(|_| is_delta);
                            column.pieces.push(Arc::new((body.array(&[0])?, body.rows)));
                            column.entries = None;
                        }
                    }
                }
            }
        }
        Ok(None)
    }
}

pub fn describe(mut file: IpcFile) -> Result<Described> {
    let nodes: Vec<_> = file.leaves().iter().map(|leaf| file.nodes().along(&leaf.path)).collect();
    let (mut rows, mut has_value) = (0u64, vec![false; nodes.len()]);
    while let Some(message) = file.next_message()? {
        if let Content::Records(body) = file.content(&message)? {
            let body = body.with_nodes(file.nodes())?;
            rows = rows.saturating_add(body.rows as u64);
            has_value.iter_mut().zip(&nodes).for_each(|(has_value, nodes)| *has_value |= body.may_have_value(nodes));
        }
    }
    let leaves = file.leaves().iter();
    let all_null =
        leaves.clone().zip(has_value).map(|(leaf, has_value)| leaf.layout == Layout::Null || rows > 0 && !has_value);
    Ok(Described { columns: leaves.map(|leaf| leaf.declaration()).collect(), all_null: all_null.collect(), rows })
}
