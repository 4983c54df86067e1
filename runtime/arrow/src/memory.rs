//! Record batches that are already in memory.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use planrun_abi::{Error, Result};

use crate::array::Array;
use crate::dictionary::Entries;
use crate::leaf::Leaf;
use crate::source::{Batch, Batches, Table};
use crate::span::Span;

pub struct MemoryBatches {
    reader: Box<dyn RecordBatchReader + Send>,
    schema: SchemaRef,
    table: Arc<Table>,
    /// For each column its last dictionary, which the next batch is likely to share.
    dictionaries: Vec<Option<(ArrayRef, Arc<Entries>)>>,
}

impl MemoryBatches {
    pub fn new(reader: Box<dyn RecordBatchReader + Send>, table: Arc<Table>) -> Self {
        Self { schema: reader.schema(), reader, dictionaries: vec![None; table.columns.len()], table }
    }
}

impl Batches for MemoryBatches {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let name = &self.table.name;
        let next =
            self.reader.next().transpose().map_err(|error| Error::data(format!("cannot read {name}: {error}")))?;
        let Some(batch) = next else { return Ok(None) };
        let types = self.schema.fields().iter().map(|field| field.data_type());
        if !types.eq(batch.columns().iter().map(|array| array.data_type())) {
            return Err(Error::data(format!("{name}: a record batch does not have the types of the schema")));
        }
        let columns = self.table.columns.iter().zip(&mut self.dictionaries);
        let arrays = columns.map(|(column, dictionary)| leaf_array(&batch, &column.leaf, dictionary)).collect();
        Ok(Some(Batch { rows: batch.num_rows(), arrays }))
    }
}

fn leaf_array(batch: &RecordBatch, leaf: &Leaf, last: &mut Option<(ArrayRef, Arc<Entries>)>) -> Array {
    let (mut array, mut above) = (batch.column(leaf.path[0]), Vec::new());
    for &position in &leaf.path[1..] {
        above.extend(validity(array));
        array = array.as_struct().column(position);
    }
    let mut borrowed = borrow(array);
    borrowed.validity.extend(above);
    if let Some(values) = array.as_any_dictionary_opt().map(|dictionary| dictionary.values()) {
        last.take_if(|(last, _)| !last.to_data().ptr_eq(&values.to_data()));
        let entries = || (Arc::clone(values), Entries::new(vec![Arc::new((borrow(values), values.len()))]));
        borrowed.dictionary = Some(Arc::clone(&last.get_or_insert_with(entries).1));
    }
    borrowed
}

fn borrow(array: &ArrayRef) -> Array {
    let data = array.to_data();
    let buffers = data.buffers().iter().cloned().map(Span::Memory).collect();
    Array { validity: validity(array).into_iter().collect(), buffers, offset: data.offset(), dictionary: None }
}

fn validity(array: &ArrayRef) -> Option<(Span, usize)> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0)?;
    Some((Span::Memory(nulls.buffer().clone()), nulls.offset()))
}
