//! The hash table of both hash joins: linear probing, built once, then probed in batches.
//!
//! Each slot has a one-byte tag in an array of its own, small enough to stay in a cache. The tags
//! turn away nearly all absent keys, and lead a present one straight to its slot. With unique keys
//! that slot holds the whole row, so a probe costs one cache miss. Otherwise it holds the key and
//! the place of that key's rows, which lie together in a second buffer.

mod addressing;
mod build;
mod probe;
mod tags;

use self::addressing::Addressing;
use self::tags::Tags;
use super::Shape;
use super::memory::Buffer;

pub use build::Duplicates;
pub use probe::Search;

pub struct HashTable {
    slots: Slots,
    /// The rows, grouped by key, if they are not in the slots.
    grouped: Option<Buffer>,
}

struct Slots {
    tags: Tags,
    /// The words of a vacant slot are left as they were found.
    words: Buffer,
    shape: Shape,
    addressing: Addressing,
    used: usize,
}

impl HashTable {
    /// The rows that [`find`](Self::find) numbers. Not all are in use: see [`Self::holds`].
    pub fn rows(&self) -> &[u64] {
        self.grouped.as_ref().unwrap_or(&self.slots.words)
    }

    /// Whether `row` is one that the table was built from, rather than a vacant slot.
    #[inline]
    pub fn holds(&self, row: usize) -> bool {
        self.grouped.is_some() || self.slots.tags.view().is_used(row)
    }

    pub fn bytes(&self) -> usize {
        let Slots { tags, words, .. } = &self.slots;
        tags.bytes() + words.bytes() + self.grouped.as_ref().map_or(0, Buffer::bytes)
    }
}

/// The last word of a slot whose rows are grouped apart: where they start, and how many they are.
#[derive(Clone, Copy)]
struct Group(u64);

impl Group {
    fn new(first: u32, count: u32) -> Self {
        Group(u64::from(first) << 32 | u64::from(count))
    }

    fn first(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn count(self) -> u32 {
        self.0 as u32
    }
}
