//! Reading bytes as a table, with values shown as text.

use std::io::Write;
use std::sync::{Arc, Mutex};

use planrun_abi::{ColumnSchema, Fault, Result, SqlType, TableOptions, TableSchema, Value};
use planrun_batch::{Column, Described, Input, Part, Scan, Source};

pub const MONEY: SqlType = SqlType::Decimal { precision: 12, scale: 2 };

/// A file and its declaration. The name's extension picks the reader.
pub struct Case {
    name: &'static str,
    bytes: Vec<u8>,
    table: TableSchema,
}

/// A name that ends in `!` is that of a NOT NULL column.
pub fn case(name: &'static str, bytes: impl AsRef<[u8]>, columns: &[(&str, SqlType)]) -> Case {
    let column = |&(name, ty): &(&str, SqlType)| ColumnSchema {
        name: name.trim_end_matches('!').into(),
        ty,
        nullable: !name.ends_with('!'),
    };
    let table =
        TableSchema { name: "t".into(), columns: columns.iter().map(column).collect(), options: Default::default() };
    Case { name, bytes: bytes.as_ref().to_vec(), table }
}

impl Case {
    pub fn with(mut self, set: impl FnOnce(&mut TableOptions)) -> Self {
        set(&mut self.table.options);
        self
    }

    /// Checks the rows, whose values are joined by `|`.
    #[track_caller]
    pub fn gives(&self, expected: &[&str]) {
        assert_eq!(self.rows(1).unwrap(), expected);
    }

    /// Checks that the data is refused with a message that has each of `parts`.
    #[track_caller]
    pub fn fails(&self, parts: &[&str]) {
        let error = self.rows(3).unwrap_err();
        assert_eq!(error.fault, Fault::Data, "{error}");
        assert!(error.message.contains(self.name) && parts.iter().all(|part| error.message.contains(part)), "{error}");
    }

    /// Checks the described columns, and that they read every row back.
    #[track_caller]
    pub fn describes(mut self, expected: &str) -> Self {
        let described = self.describe().unwrap();
        let columns: Vec<_> = described.columns.iter().map(|column| format!("{} {}", column.name, column.ty)).collect();
        assert_eq!(columns.join(", "), expected);
        self.table.columns = described.columns;
        assert_eq!(self.rows(2).unwrap().len() as u64, described.rows);
        self
    }

    pub fn describe(&self) -> Result<Described> {
        let describe = match self.name.split('.').nth(1) {
            Some("jsonl") => planrun_text::describe_json_lines,
            Some("xlsx") => planrun_text::describe_xlsx,
            _ => planrun_text::describe_csv,
        };
        describe(self.input(), &self.table.options)
    }

    pub fn open(&self) -> Result<Box<dyn Source>> {
        let open = match self.name.split('.').nth(1) {
            Some("jsonl") => planrun_text::open_json_lines,
            Some("xlsx") => planrun_text::open_xlsx,
            _ => planrun_text::open_csv,
        };
        open(self.input(), &Arc::new(Scan::whole(Arc::new(self.table.clone()))))
    }

    /// The rows, or the earliest part's error, as read by so many workers.
    pub fn rows(&self, workers: usize) -> Result<Vec<String>> {
        let (source, parts) = (Mutex::new((self.open()?, 0)), Mutex::new(Vec::new()));
        let work = || loop {
            let mut turn = source.lock().unwrap();
            let Some(part) = turn.0.next_part().transpose() else { break };
            turn.1 += 1;
            let index = turn.1;
            drop(turn);
            let rows = part.and_then(|mut part| self.rows_of(&mut *part));
            parts.lock().unwrap().push((index, rows));
        };
        std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
        let mut parts = parts.into_inner().unwrap();
        parts.sort_by_key(|(index, _)| *index);
        Ok(parts.into_iter().map(|(_, rows)| rows).collect::<Result<Vec<_>>>()?.concat())
    }

    fn rows_of(&self, part: &mut dyn Part) -> Result<Vec<String>> {
        let mut all = Vec::new();
        while let Some(count) = part.next_batch()? {
            let mut rows = vec![Vec::new(); count];
            for (index, column) in self.table.columns.iter().enumerate() {
                rows.iter_mut()
                    .zip(values(part, index, column.ty, None, count)?)
                    .for_each(|(row, value)| row.push(value));
            }
            all.extend(rows.iter().map(|row| row.join("|")));
        }
        Ok(all)
    }

    fn input(&self) -> Input {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&self.bytes).unwrap();
        Input { name: self.name.into(), file, len: self.bytes.len() as u64 }
    }
}

/// The `count` values of one column of the current batch.
pub fn values(
    part: &mut dyn Part,
    column: usize,
    ty: SqlType,
    rows: Option<&[u32]>,
    count: usize,
) -> Result<Vec<String>> {
    let mut out = Column::new(ty.physical());
    part.read(column, rows, &mut out)?;
    // SAFETY: the batch is still the current one.
    let value = |row| out.flat().get(row).map_or(Value::Null, |cell| unsafe { Value::from_cell(&cell, ty) });
    Ok((0..count).map(|row| planrun_value::to_text(&value(row), ty)).collect())
}
