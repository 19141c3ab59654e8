//! Reading fields of the rows that a join has picked.

use anyhow::Result;
use arrow_buffer::NullBuffer;

use super::{Codec, Field};
use crate::kernel::gather::{Pick, Source, gather};
use crate::kernel::strings::Strings;
use crate::kernel::{BATCH, text};

/// Strings too long to lie in their rows. Each task that writes rows has a heap of its own.
#[derive(Default)]
pub struct Heap {
    index: usize,
    bytes: Vec<u8>,
}

/// A reference is the heap's index above this many bits of offset. Zero, a null's, is empty.
const OFFSET_BITS: u32 = 40;

impl Heap {
    /// The heap that will stand at `index` among those of its side.
    pub fn new(index: usize) -> Self {
        Heap { index, bytes: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    pub(super) fn store(&mut self, string: &[u8]) -> u64 {
        self.bytes.extend((string.len() as u32).to_le_bytes());
        let reference = (self.index as u64) << OFFSET_BITS | self.bytes.len() as u64;
        self.bytes.extend_from_slice(string);
        reference
    }

    pub fn load(heaps: &[Heap], reference: u64) -> &[u8] {
        let offset = (reference & ((1 << OFFSET_BITS) - 1)) as usize;
        let (before, string) = heaps[(reference >> OFFSET_BITS) as usize].bytes.split_at(offset);
        &string[..before.last_chunk().map_or(0, |&len| u32::from_le_bytes(len)) as usize]
    }
}

/// Up to a batch of rows of one side.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub source: Source<'a>,
    pub pick: Pick<'a>,
    pub heaps: &'a [Heap],
}

/// Room for the columns that a [`View`] gathers.
#[derive(Default)]
pub struct Scratch(Vec<u64>);

impl<'a> View<'a> {
    pub fn rows(self) -> usize {
        self.pick.rows()
    }

    pub fn word(self, word: usize, scratch: &'a mut Scratch) -> &'a [u64] {
        gather(self.source, word, self.pick, scratch.columns(1))
    }

    /// A column for each of the `count` words from `first` on.
    pub fn words(self, first: usize, count: usize, scratch: &'a mut Scratch) -> Vec<&'a [u64]> {
        let columns = scratch.columns(count).chunks_exact_mut(BATCH).zip(first..);
        columns.map(|(column, word)| gather(self.source, word, self.pick, column)).collect()
    }

    /// Appends the values of a string field to `out`. Rows that `present` leaves out get any short one.
    pub fn strings(
        self,
        field: Field,
        present: Option<&NullBuffer>,
        scratch: &'a mut Scratch,
        out: &mut Strings,
    ) -> Result<()> {
        let columns = self.words(field.word, field.codec.words(), scratch);
        if field.codec != Codec::Heap {
            text::decode(&columns, out);
            return Ok(());
        }
        columns[0].iter().enumerate().try_for_each(|(row, &reference)| {
            let is_absent = present.is_some_and(|present| present.is_null(row));
            out.push(if is_absent { &[] } else { Heap::load(self.heaps, reference) })
        })
    }
}

impl Scratch {
    fn columns(&mut self, count: usize) -> &mut [u64] {
        if self.0.len() < count * BATCH {
            self.0.resize(count * BATCH, 0);
        }
        &mut self.0[..count * BATCH]
    }
}
