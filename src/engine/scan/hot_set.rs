//! Tells hot keys from cold ones.

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use crate::kernel::hash_table::{Duplicates, HashTable, Search};
use crate::kernel::matches::{MISS, Matches};
use crate::kernel::memory::Pool;
use crate::kernel::{BATCH, Shape};
use crate::plan::HotKeys;
use crate::spark::hash::hash_keys;

/// Hot keys, known by their Spark hash. A cold key that shares one is treated as hot on both
/// sides, which changes its route but not the answer.
pub struct HotSet(HashTable);

impl HotSet {
    pub fn new(keys: &HotKeys) -> Result<Self> {
        let shape = Shape { key_words: 1, words: 1 };
        let hashes = Self::hashes(&keys.0);
        HashTable::build(&[&hashes], shape, Duplicates::Skip, &Pool::default()).map(HotSet)
    }

    fn hashes(keys: &[ArrayRef]) -> Vec<u64> {
        hash_keys(keys).into_iter().map(|hash| hash as u64).collect()
    }

    pub fn contains(&self, keys: &[ArrayRef]) -> BooleanBuffer {
        let (hashes, mut matches) = (Self::hashes(keys), Matches::new());
        let mut search = Search::default();
        let mut found = Vec::with_capacity(hashes.len());
        for batch in hashes.chunks(BATCH) {
            self.0.find(&[batch], &mut search, &mut matches);
            found.extend_from_slice(&matches.first[..batch.len()]);
        }
        BooleanBuffer::collect_bool(found.len(), |row| found[row] != MISS)
    }
}
