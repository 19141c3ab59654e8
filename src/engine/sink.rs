//! Consumes a task's output rows, a batch at a time.

use anyhow::Result;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_buffer::NullBuffer;

use super::Output;
use super::node::{Column, Node};
use super::passthrough::Passthrough;
use super::row::{Codec, ColumnBuilder, Field, Heap, Scratch, View};
use crate::kernel::{BATCH, Upcoming, checksum, text};
use crate::spark::{Side, Sides};

/// An Arrow batch is closed at either limit.
const BATCH_ROWS: usize = 32 * BATCH;
const BATCH_STRING_BYTES: usize = 64 << 20;

/// Output rows. A side that is `None` is all nulls.
pub type Rows<'a> = Sides<Option<View<'a>>>;

/// What a task's output came to.
#[derive(Default)]
pub struct Consumed {
    pub rows: u64,
    pub checksum: u64,
    pub batches: Vec<RecordBatch>,
}

pub struct Sink<'a> {
    node: &'a Node,
    output: &'a Output,
    consumed: Consumed,
    digests: Vec<u64>,
    /// What each word of a row counts for in its digest.
    weights: Sides<Vec<u64>>,
    /// One for each output column. Those of passed columns stay empty.
    builders: Vec<ColumnBuilder>,
    pub passthrough: Passthrough,
    built_rows: usize,
    scratch: Scratch,
}

impl<'a> Sink<'a> {
    pub fn new(node: &'a Node, output: &'a Output) -> Self {
        let builders = match output {
            Output::Checksum => Vec::new(),
            _ => node.schema.fields().iter().map(|f| ColumnBuilder::new(f.data_type())).collect(),
        };
        let mut weights = Sides::from_fn(|side| vec![0u64; node.layouts[side].shape.words]);
        for (column, side, field) in encoded(node) {
            for word in (0..field.codec.words()).filter(|_| field.codec != Codec::Heap) {
                let weight = &mut weights[side][field.word + word];
                *weight = weight.wrapping_add(checksum::weight(column, word));
            }
        }
        Sink {
            weights,
            node,
            output,
            consumed: Consumed::default(),
            digests: vec![0; BATCH],
            builders,
            passthrough: Passthrough::default(),
            built_rows: 0,
            scratch: Scratch::default(),
        }
    }

    pub fn consume(&mut self, rows: Rows, upcoming: Option<Upcoming>) -> Result<()> {
        let count = rows.left.or(rows.right).map_or(0, View::rows);
        if count == 0 {
            return Ok(());
        }
        self.consumed.rows += count as u64;
        if !matches!(self.output, Output::Materialise) {
            self.add_to_checksum(rows, count, upcoming);
        }
        if !matches!(self.output, Output::Checksum) {
            self.append(rows, count, None)?;
        }
        Ok(())
    }

    /// Keeps rows of the passed side, each with its partner if it is `paired`, else with nulls.
    pub fn keep_padded(&mut self, rows: Sides<View>, paired: &NullBuffer) -> Result<()> {
        self.consumed.rows += paired.len() as u64;
        self.append(rows.map(Some), paired.len(), Some(paired))
    }

    /// Says that the stream's next rows have these carried columns.
    pub fn pass_from(&mut self, columns: &[ArrayRef]) -> Result<()> {
        if self.node.passed.is_some() {
            if self.built_rows > 0 {
                self.close_batch(!columns.is_empty())?;
            }
            self.passthrough.columns = columns.to_vec();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Consumed> {
        if self.built_rows > 0 {
            self.close_batch(false)?;
        }
        Ok(self.consumed)
    }

    fn add_to_checksum(&mut self, rows: Rows, count: usize, upcoming: Option<Upcoming>) {
        let digests = &mut self.digests[..count];
        for side in Side::BOTH {
            if let Some(View { source, pick, .. }) = rows[side] {
                checksum::add_words(digests, (source, pick), &self.weights[side], upcoming);
            }
        }
        let mut missing = 0u64;
        for (column, side, field) in encoded(self.node) {
            let Some(view) = rows[side] else {
                missing = missing.wrapping_add(checksum::null_weight(column));
                continue;
            };
            if field.codec == Codec::Heap {
                let references = view.word(field.word, &mut self.scratch);
                for (digest, &reference) in digests.iter_mut().zip(references) {
                    let string = text::words(Heap::load(view.heaps, reference));
                    *digest = digest.wrapping_add(checksum::digest(column, string));
                }
            }
            if let Some(flag) = field.null {
                let masks = view.word(flag.word, &mut self.scratch);
                checksum::add_nulls(digests, masks, flag.bit, checksum::null_weight(column));
            }
        }
        let sum = checksum::drain(digests, missing);
        self.consumed.checksum = self.consumed.checksum.wrapping_add(sum);
    }

    fn append(&mut self, rows: Rows, count: usize, paired: Option<&NullBuffer>) -> Result<()> {
        if let Some(view) = self.node.passed.and_then(|side| rows[side]) {
            self.passthrough.pick(view.pick);
        }
        for (column, side, field) in encoded(self.node) {
            let builder = &mut self.builders[column];
            match rows[side] {
                Some(view) => builder.append((view, paired), field, &mut self.scratch)?,
                None => builder.append_nulls(count),
            }
        }
        self.built_rows += count;
        let string_bytes: usize = self.builders.iter().map(ColumnBuilder::string_bytes).sum();
        if self.built_rows >= BATCH_ROWS || string_bytes >= BATCH_STRING_BYTES {
            self.close_batch(true)?;
        }
        Ok(())
    }

    fn close_batch(&mut self, more_follows: bool) -> Result<()> {
        let (rows, picked) = (std::mem::take(&mut self.built_rows), self.passthrough.finish());
        let columns =
            self.node.output.iter().zip(&mut self.builders).zip(self.node.schema.fields());
        let columns = columns.map(|((&column, builder), field)| match column {
            Column::Encoded(..) => builder.finish(more_follows),
            Column::Passed(position) => picked.column(position, field.data_type(), rows),
        });
        let columns = columns.collect::<Result<_>>()?;
        let rows = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.node.schema.clone(), columns, &rows)?;
        match self.output {
            Output::Stream(write) => write(batch)?,
            _ => self.consumed.batches.push(batch),
        }
        Ok(())
    }
}

/// The output columns that are read from rows of words, each with its position.
fn encoded(node: &Node) -> impl Iterator<Item = (usize, Side, Field)> {
    node.output.iter().enumerate().filter_map(|(position, column)| match *column {
        Column::Encoded(side, field) => Some((position, side, field)),
        Column::Passed(_) => None,
    })
}
