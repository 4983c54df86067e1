//! From keys to fields.
//!
//! Records mostly repeat the keys of the one before. So a parser remembers the exact text between two values, and
//! which such text followed it last time, and compares bytes before it parses or looks up anything.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use planrun_batch::name_key;

/// The most columns that a file without a declaration may have.
pub const MOST_FIELDS: usize = 10_000;
/// How deep objects are taken apart where nothing is declared.
const DEEPEST: usize = 8;
const COMPARED: usize = 32;

/// The dotted names of a file's fields.
pub enum Names {
    /// Those of a scan, by [`name_key`], and those of the objects around them.
    Declared { fields: HashMap<String, usize>, objects: HashSet<String> },
    /// Whatever the file holds.
    Open(Mutex<HashMap<String, Found>>),
}

pub struct Found {
    field: usize,
    /// The offset of its first appearance, and its spelling there.
    first: (u64, String),
}

/// The text from the end of one value, or the brace before the first, to the start of the next value.
pub struct Member {
    head: [u64; COMPARED / 8],
    head_mask: [u64; COMPARED / 8],
    pub text: Vec<u8>,
    pub name: String,
    pub field: Option<usize>,
    /// Whether an object in this place holds fields.
    pub holds_fields: bool,
    /// The member that last came after this one, and the one that last came first in its value.
    pub next: usize,
    pub first: usize,
}

impl Names {
    /// The names, and the field of each.
    pub fn declared<'a>(names: impl Iterator<Item = &'a str>) -> (Self, Vec<usize>) {
        let (mut fields, mut objects, mut positions) = (HashMap::new(), HashSet::new(), Vec::new());
        for name in names.map(name_key) {
            objects.extend(name.match_indices('.').take(64).map(|(dot, _)| name[..dot].to_owned()));
            let next = fields.len();
            positions.push(*fields.entry(name).or_insert(next));
        }
        (Self::Declared { fields, objects }, positions)
    }

    pub fn open() -> Self {
        Self::Open(Mutex::default())
    }

    /// How many fields there are so far.
    pub fn count(&self) -> usize {
        match self {
            Self::Declared { fields, .. } => fields.len(),
            Self::Open(found) => found.lock().expect("no worker panics").len(),
        }
    }

    /// The names found and their fields, in the order of the file.
    pub fn in_order(&self) -> Vec<(String, usize)> {
        let Self::Open(found) = self else { return Vec::new() };
        let found = found.lock().expect("no worker panics");
        let mut found: Vec<_> = found.values().collect();
        found.sort_by_key(|found| found.first.0);
        found.into_iter().map(|found| (found.first.1.clone(), found.field)).collect()
    }

    /// The member for a dotted `name`, which is written as `text` at `offset`.
    pub fn member(&self, name: String, text: &[u8], offset: u64) -> Member {
        let key = name_key(&name);
        let (field, holds_fields) = match self {
            Self::Declared { fields, objects } => (fields.get(&key).copied(), objects.contains(&key)),
            Self::Open(_) if key.is_empty() => (None, false),
            Self::Open(found) => {
                let mut found = found.lock().expect("no worker panics");
                let field = found.len();
                let found = found.entry(key).or_insert(Found { field, first: (u64::MAX, String::new()) });
                if offset < found.first.0 {
                    found.first = (offset, name.clone());
                }
                (Some(found.field), name.matches('.').count() < DEEPEST)
            }
        };
        Member::new(text, name, field, holds_fields)
    }
}

impl Member {
    /// The member that stands for the record itself, and for no prediction: no text matches it.
    pub const ROOT: usize = 0;

    pub fn root() -> Self {
        Self { head: [1; COMPARED / 8], ..Self::new(&[], String::new(), None, true) }
    }

    /// Whether `text`, which is padded, starts with this member.
    #[inline(always)]
    pub fn starts(&self, text: &[u8]) -> bool {
        let head: [u64; COMPARED / 8] = bytemuck::cast(*text.first_chunk::<COMPARED>().expect("zeros follow the text"));
        let differences =
            (0..COMPARED / 8).fold(0, |bits, word| bits | head[word] & self.head_mask[word] ^ self.head[word]);
        differences == 0 && (self.text.len() <= COMPARED || text.starts_with(&self.text))
    }

    fn new(text: &[u8], name: String, field: Option<usize>, holds_fields: bool) -> Self {
        let head: [u8; COMPARED] = std::array::from_fn(|index| text.get(index).copied().unwrap_or(0));
        let mask: [u8; COMPARED] = std::array::from_fn(|index| if index < text.len() { 0xff } else { 0 });
        let (head, head_mask) = (bytemuck::cast(head), bytemuck::cast(mask));
        Self { head, head_mask, text: text.to_vec(), name, field, holds_fields, next: Self::ROOT, first: Self::ROOT }
    }
}
