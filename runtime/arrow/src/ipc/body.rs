//! Finding a leaf's buffers in a record batch, which lists a node for every field, depth first, and their buffers.

use std::ops::Range;
use std::sync::Arc;

use arrow_ipc::{FieldNode, RecordBatch};
use arrow_schema::{DataType, Schema, UnionMode};
use planrun_abi::{Error, Result};
use planrun_batch::Input;

use crate::array::Array;
use crate::leaf::Layout;
use crate::span::Span;

/// The nodes that each record batch of a schema has.
#[derive(Default)]
pub struct Nodes {
    all: Vec<Node>,
    top: Vec<usize>,
}

struct Node {
    buffers: Buffers,
    children: Vec<usize>,
}

/// How many buffers a node has, validity included.
#[derive(Clone, Copy)]
enum Buffers {
    Fixed(usize),
    /// Two, and as many more as the record batch says.
    Views,
    /// This many, and validity too before version 5 of the format.
    Union(usize),
}

/// A record batch as its message describes it.
pub struct Body<'a> {
    pub input: &'a Arc<Input>,
    pub batch: RecordBatch<'a>,
    pub bytes: Range<u64>,
    pub has_union_validity: bool,
}

/// A record batch that has the nodes and buffers of its schema.
pub struct CheckedBody<'a> {
    pub rows: usize,
    body: &'a Body<'a>,
    nodes: Vec<FieldNode>,
    buffers: Vec<arrow_ipc::Buffer>,
    /// The first buffer of each node, and then the number of all.
    starts: Vec<usize>,
}

impl Nodes {
    pub fn new(schema: &Schema) -> Self {
        let mut nodes = Self::default();
        nodes.top = schema.fields().iter().map(|field| nodes.add(field.data_type())).collect();
        nodes
    }

    /// The one node of a dictionary's values.
    pub fn single(layout: Layout) -> Self {
        let buffers = match layout {
            Layout::Offsets(_) => Buffers::Fixed(3),
            Layout::Views => Buffers::Views,
            _ => Buffers::Fixed(2),
        };
        Self { all: vec![Node { buffers, children: Vec::new() }], top: vec![0] }
    }

    /// The nodes of the fields on a leaf's path.
    pub fn along(&self, path: &[usize]) -> Vec<usize> {
        let mut siblings = &self.top;
        let descend = |&position: &usize| {
            let node = siblings[position];
            siblings = &self.all[node].children;
            node
        };
        path.iter().map(descend).collect()
    }

    fn add(&mut self, ty: &DataType) -> usize {
        use DataType::*;
        let (buffers, children) = match ty {
            Null => (Buffers::Fixed(0), vec![]),
            Utf8 | Binary | LargeUtf8 | LargeBinary => (Buffers::Fixed(3), vec![]),
            Utf8View | BinaryView => (Buffers::Views, vec![]),
            List(item) | LargeList(item) | Map(item, _) => (Buffers::Fixed(2), vec![item]),
            ListView(item) | LargeListView(item) => (Buffers::Fixed(3), vec![item]),
            FixedSizeList(item, _) => (Buffers::Fixed(1), vec![item]),
            Struct(fields) => (Buffers::Fixed(1), fields.iter().collect()),
            RunEndEncoded(ends, values) => (Buffers::Fixed(0), vec![ends, values]),
            Union(fields, mode) => (
                Buffers::Union(1 + usize::from(*mode == UnionMode::Dense)),
                fields.iter().map(|(_, field)| field).collect(),
            ),
            _ => (Buffers::Fixed(2), vec![]),
        };
        let node = self.all.len();
        self.all.push(Node { buffers, children: Vec::new() });
        self.all[node].children = children.into_iter().map(|field| self.add(field.data_type())).collect();
        node
    }
}

impl Body<'_> {
    pub fn with_nodes(&self, schema: &Nodes) -> Result<CheckedBody<'_>> {
        self.check(schema).ok_or_else(|| self.disagreement())
    }

    fn check(&self, schema: &Nodes) -> Option<CheckedBody<'_>> {
        let nodes: Vec<FieldNode> = self.batch.nodes().into_iter().flatten().copied().collect();
        let buffers: Vec<arrow_ipc::Buffer> = self.batch.buffers().into_iter().flatten().copied().collect();
        let mut variadic = self.batch.variadicBufferCounts().into_iter().flatten();
        let (mut starts, mut start) = (vec![0], 0);
        for node in &schema.all {
            start += match node.buffers {
                Buffers::Fixed(count) => count,
                Buffers::Views => 2 + u32::try_from(variadic.next()?).ok()? as usize,
                Buffers::Union(count) => count + usize::from(self.has_union_validity),
            };
            starts.push(start);
        }
        let agrees = nodes.len() == schema.all.len()
            && buffers.len() == start
            && schema.top.iter().all(|&node| nodes[node].length() == self.batch.length());
        let rows = usize::try_from(self.batch.length()).ok().filter(|_| agrees)?;
        Some(CheckedBody { rows, body: self, nodes, buffers, starts })
    }

    fn disagreement(&self) -> Error {
        self.input.damaged("a record batch does not agree with the schema")
    }
}

impl CheckedBody<'_> {
    /// The array of the leaf that `nodes` lead to.
    pub fn array(&self, nodes: &[usize]) -> Result<Array> {
        let mut array = Array::default();
        for &node in nodes {
            let Some((validity, others)) = self.buffers[self.starts[node]..self.starts[node + 1]].split_first() else {
                continue;
            };
            if self.nodes[node].length() < self.rows as i64 {
                return Err(self.body.disagreement());
            }
            if self.nodes[node].null_count() != 0 {
                array.validity.push((self.span(validity)?, 0));
            }
            array.buffers = others.iter().map(|buffer| self.span(buffer)).collect::<Result<_>>()?;
        }
        Ok(array)
    }

    /// Whether none of `nodes` is all NULL.
    pub fn may_have_value(&self, nodes: &[usize]) -> bool {
        nodes.iter().all(|&node| self.nodes[node].null_count() < self.nodes[node].length())
    }

    fn span(&self, buffer: &arrow_ipc::Buffer) -> Result<Span> {
        let Body { input, batch, bytes, .. } = self.body;
        let (start, len) =
            (bytes.start.saturating_add(buffer.offset().cast_unsigned()), buffer.length().cast_unsigned());
        if start.saturating_add(len) > bytes.end {
            return Err(input.damaged("a buffer lies outside its record batch"));
        }
        Ok(Span::in_file(input, start, len as usize, batch.compression().map(|compression| compression.codec())))
    }
}
