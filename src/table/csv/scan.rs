//! The first pass over a CSV file: checks every line, and learns names, types and sizes.

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, Position};

use super::cells::{Cells, has_space_before_quote};
use super::dialect::Dialect;
use super::next_row;
use super::options::{CsvOptions, flag};
use crate::table::layout::Block;
use crate::table::text::Kind;

/// The position of every so many rows is kept, to read from there and to cut input partitions.
pub const BLOCK_ROWS: usize = 1024;

pub struct Scan {
    pub columns: Vec<Column>,
    pub cells: Cells,
    pub blocks: Vec<Block>,
}

pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub bytes: u64,
}

impl Scan {
    pub fn run(dialect: &Dialect, options: &CsvOptions) -> Result<Scan> {
        let (mut reader, (bytes_before, lines_before)) = dialect.records()?;
        let bytes_before = bytes_before + dialect.stored_at.unwrap_or(0);
        let mut record = ByteRecord::new();
        ensure!(next_row(&mut reader, &mut record)?, "it has no header line");
        let mut scan = Scan::from_first_line(&record, options)?;
        let mut has_row = !options.has_header() || next_row(&mut reader, &mut record)?;
        while has_row {
            let (byte, line) = record.position().map_or((0, 0), start);
            scan.add_row(&record, bytes_before + byte)
                .with_context(|| format!("line {}", lines_before + line))?;
            has_row = next_row(&mut reader, &mut record)?;
        }
        // A separator at the end of every line is not a column.
        while scan.columns.pop_if(|last| last.name.is_empty() && last.bytes == 0).is_some() {}
        scan.name_columns();
        // Those who write 1.250 for a whole number have the comma for decimals, not between fields.
        if options.decimal.is_none() && (dialect.separator != b',' || scan.columns.len() == 1) {
            scan.check_points()?;
        }
        Ok(scan)
    }

    fn check_points(&self) -> Result<()> {
        let Some(column) = self.columns.iter().find(|it| it.kind == Kind::Grouped) else {
            return Ok(());
        };
        bail!(
            "the points in column `{}` could mark thousands, as in 1.250: give {} if they do, \
             and decimal=. if they do not",
            column.name,
            flag("decimal=,")
        )
    }

    fn from_first_line(first: &ByteRecord, options: &CsvOptions) -> Result<Scan> {
        check_text(first).context("its first line")?;
        let cells = Cells::new(first, options);
        let column = |field: &[u8]| {
            let name = cells.text(if options.has_header() { field } else { b"" });
            Column {
                name: String::from_utf8_lossy(&name).trim().to_owned(),
                kind: Kind::Missing,
                bytes: 0,
            }
        };
        let columns: Vec<Column> = first.iter().map(column).collect();
        let named = columns.iter().filter(|column| !column.name.is_empty()).count();
        if named == 1 && columns.len() > 2 && options.skip_rows == 0 {
            bail!("its first line looks like a title: pass over lines with {}", flag("skipRows=N"));
        }
        Ok(Scan { columns, cells, blocks: Vec::new() })
    }

    fn add_row(&mut self, record: &ByteRecord, offset: u64) -> Result<()> {
        check_text(record)?;
        self.check_width(record)?;
        for (column, field) in self.columns.iter_mut().zip(record) {
            let Some(value) = self.cells.value(field, false) else { continue };
            column.bytes += value.len() as u64;
            if column.kind != Kind::Text {
                column.kind = column.kind.merge(self.cells.kind(str::from_utf8(&value)?));
            }
        }
        match self.blocks.last_mut() {
            Some(block) if block.rows < BLOCK_ROWS => block.rows += 1,
            _ => self.blocks.push(Block { offset, bytes: 0, rows: 1 }),
        }
        Ok(())
    }

    fn check_width(&self, record: &ByteRecord) -> Result<()> {
        let (found, expected) = (record.len(), self.columns.len());
        if found >= expected && record.iter().skip(expected).all(<[u8]>::is_empty) {
            return Ok(());
        }
        let mismatch = format!("it has {found} fields, but the first line has {expected}");
        ensure!(
            found < expected || !record.iter().any(has_space_before_quote),
            "{mismatch}: quotes hold a separator only if no space comes before them"
        );
        ensure!(self.blocks.is_empty(), mismatch);
        bail!(
            "{mismatch}: pass over a title with {}, or name the separator with sep=X",
            flag("skipRows=N")
        )
    }

    /// Names the nameless and tells repeated names apart, both by position, as Spark does.
    fn name_columns(&mut self) {
        let names: Vec<String> = self.columns.iter().map(|it| it.name.to_lowercase()).collect();
        for (index, column) in self.columns.iter_mut().enumerate() {
            if column.name.is_empty() {
                column.name = format!("_c{index}");
            } else if names.iter().filter(|name| **name == names[index]).count() > 1 {
                column.name = format!("{}{index}", column.name);
            }
        }
    }
}

fn start(position: &Position) -> (u64, u64) {
    (position.byte(), position.line())
}

fn check_text(record: &ByteRecord) -> Result<()> {
    ensure!(
        record.as_slice().is_ascii() || record.iter().all(|field| str::from_utf8(field).is_ok()),
        "it is not UTF-8: name the encoding, as in {}",
        flag("encoding=windows-1252")
    );
    Ok(())
}
