//! What the formats that go row by row have in common.

use std::collections::{HashMap, HashSet};

use planrun_abi::{Cell, ColumnSchema, SqlType, Str};
use planrun_batch::{Values, name_key};

/// One column of a batch that a chunk has been handed, whose strings are therefore alive.
pub struct Cells<'a> {
    pub ty: SqlType,
    width: usize,
    data: &'a [u8],
    valid: Option<&'a [u8]>,
}

/// A value of a [`Cells`] that is not NULL.
pub struct Datum<'a> {
    cell: &'a [u8; size_of::<Cell>()],
    ty: SqlType,
}

impl<'a> Cells<'a> {
    /// The `columns` that [`planrun_batch::Chunk::append`] was given.
    pub fn of(schema: &[ColumnSchema], columns: &[&'a Values]) -> Vec<Self> {
        assert_eq!(schema.len(), columns.len());
        let cells = |(column, values): (&ColumnSchema, &&'a Values)| {
            assert_eq!(column.ty.physical(), values.physical());
            Self { ty: column.ty, width: values.physical().width(), data: values.data(), valid: values.valid() }
        };
        schema.iter().zip(columns).map(cells).collect()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<Datum<'_>> {
        // A column has a cache line to spare, so a whole cell can be read whatever the width.
        let cell = self.data[row * self.width..].first_chunk().expect("the row is within the column");
        self.valid.is_none_or(|valid| valid[row] != 0).then_some(Datum { cell, ty: self.ty })
    }
}

impl Datum<'_> {
    /// The value as it is stored.
    #[inline(always)]
    pub fn get<T: bytemuck::Pod>(&self) -> &T {
        bytemuck::from_bytes(&self.cell[..size_of::<T>()])
    }

    /// Appends the value's text.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        // SAFETY: the strings of a `Cells` are alive.
        unsafe { planrun_value::write_result(out, self.cell, self.ty) }
    }

    /// The value's text, which is put in `scratch` unless it is a VARCHAR.
    #[inline(always)]
    pub fn text<'a>(&'a self, scratch: &'a mut Vec<u8>) -> &'a str {
        let bytes = if self.ty == SqlType::Varchar {
            // SAFETY: the strings of a `Cells` are alive.
            unsafe { self.get::<Str>().bytes() }
        } else {
            scratch.clear();
            self.write(scratch);
            scratch
        };
        // SAFETY: a VARCHAR is always UTF-8, and the text of any other type is ASCII.
        unsafe { str::from_utf8_unchecked(bytes) }
    }
}

/// Appends `text` with each character that could steer a terminal, or reorder what follows, as a visible escape.
pub fn write_visible(out: &mut Vec<u8>, text: &str) {
    text.chars().for_each(|character| write_visible_char(out, character));
}

/// As [`write_visible`], for one character.
#[inline]
pub fn write_visible_char(out: &mut Vec<u8>, character: char) {
    match character {
        ' '..='~' => out.push(character as u8),
        '\0'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            out.extend(character.escape_default().map(|escaped| escaped as u8));
        }
        _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}

/// The columns' names, for a format that finds values by name: a repeat becomes `name_1`, `name_2` and so on.
pub fn unique_names(columns: &[ColumnSchema]) -> Vec<String> {
    let mut taken: HashSet<String> = columns.iter().map(|column| name_key(&column.name)).collect();
    let mut repeats: HashMap<String, usize> = HashMap::new();
    let unique = |column: &ColumnSchema| {
        let repeat = repeats.entry(name_key(&column.name)).and_modify(|count| *count += 1).or_default();
        while *repeat > 0 {
            let name = format!("{}_{repeat}", column.name);
            if taken.insert(name_key(&name)) {
                return name;
            }
            *repeat += 1;
        }
        column.name.clone()
    };
    columns.iter().map(unique).collect()
}
