//! The hash table of both hash joins: open addressing, built once, then probed in batches.
//!
//! With unique keys a slot holds the whole row, so a probe costs one cache miss. Otherwise it holds
//! the key and the place of that key's rows, which lie together in a second buffer.

mod build;
mod home;
mod probe;

use self::home::Home;
use super::Shape;
use super::memory::Buffer;

pub use build::Duplicates;

pub struct HashTable {
    slots: Slots,
    /// The rows, grouped by key, if they are not in the slots.
    grouped: Option<Buffer>,
}

struct Slots {
    words: Buffer,
    shape: Shape,
    home: Home,
    /// Marks an unused slot. No key starts with this word.
    vacant: u64,
}

impl HashTable {
    /// The rows that [`find`](Self::find) numbers. Not all are in use: see [`Self::holds`].
    pub fn rows(&self) -> &[u64] {
        self.grouped.as_ref().unwrap_or(&self.slots.words)
    }

    /// Whether `row` is one that the table was built from, rather than a vacant slot.
    pub fn holds(&self, row: usize) -> bool {
        self.grouped.is_some()
            || self.slots.words[row * self.slots.shape.words] != self.slots.vacant
    }

    pub fn bytes(&self) -> usize {
        self.slots.words.bytes() + self.grouped.as_ref().map_or(0, Buffer::bytes)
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

/// How many rows ahead a slot is prefetched: enough to cover a miss to memory.
const LOOKAHEAD: usize = 48;
