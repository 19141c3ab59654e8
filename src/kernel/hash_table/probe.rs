//! Looks up a batch of keys.
//!
//! Whether a slot holds the key is a coin toss to the branch predictor, so no branch depends on it.
//! One round looks at each key's home and notes the undecided ones; further rounds retry those.

use super::home::find_homes;
use super::{Group, HashTable, LOOKAHEAD, Slots};
use crate::kernel::matches::{MISS, Matches};
use crate::kernel::prefetch::prefetch;
use crate::kernel::shape::{Width, with_width};
use crate::kernel::{BATCH, Shape};

/// A table up to this size is in the L2 cache, where prefetching costs more than it saves.
const CACHED_WORDS: usize = 132 << 10;

impl HashTable {
    /// Finds the rows for up to [`BATCH`] keys, given as a column for each key word.
    pub fn find(&self, keys: &[&[u64]], matches: &mut Matches) {
        let slots = &self.slots;
        with_width!(keys.len(), |key_width| {
            if slots.words.len() > CACHED_WORDS {
                slots.find::<true>(keys, key_width, &mut matches.first);
            } else {
                slots.find::<false>(keys, key_width, &mut matches.first);
            }
        });
        matches.single = self.grouped.is_none();
        if !matches.single {
            slots.read_groups(keys[0].len(), matches);
        }
    }
}

impl Slots {
    #[inline(never)]
    fn find<const PREFETCH: bool>(
        &self,
        keys: &[&[u64]],
        key_width: impl Width,
        found: &mut [u32; BATCH],
    ) {
        let Slots { home, vacant, .. } = *self;
        let (slots, stride) = (&*self.words, self.shape.words);
        let keys = &keys[..key_width.get()];
        let len = keys[0].len().min(BATCH);
        // Records the outcome for `row`, and says whether the search must go on.
        let mut look = |row: usize, index: u32| {
            let slot = &slots[index as usize * stride..][..key_width.get()];
            let difference =
                slot.iter().zip(keys).fold(0, |bits, (word, key)| bits | (word ^ key[row]));
            let is_vacant = slot[0] == vacant;
            found[row % BATCH] = std::hint::select_unpredictable(is_vacant, MISS, index);
            !is_vacant & (difference != 0)
        };

        let mut homes = [0; BATCH + LOOKAHEAD];
        find_homes(home, keys, &mut homes);
        if PREFETCH {
            homes[..LOOKAHEAD].iter().for_each(|&slot| prefetch(slots, slot as usize * stride));
        }
        let (mut undecided, mut count) = ([0u16; BATCH], 0);
        for row in 0..len {
            if PREFETCH {
                let ahead = homes[row + LOOKAHEAD] as usize * stride;
                prefetch(slots, ahead);
                if stride > 2 {
                    prefetch(slots, ahead + stride - 1);
                }
            }
            undecided[count % BATCH] = row as u16;
            count += usize::from(look(row, homes[row]));
        }

        while count > 0 {
            for &row in &undecided[..count] {
                let index = &mut homes[row as usize % BATCH];
                *index = home.after(*index);
                if PREFETCH {
                    prefetch(slots, *index as usize * stride + stride - 1);
                }
            }
            for retry in 0..std::mem::take(&mut count) {
                let row = undecided[retry % BATCH] as usize;
                undecided[count % BATCH] = row as u16;
                count += usize::from(look(row, homes[row % BATCH]));
            }
        }
    }

    /// Replaces each slot that was found by the rows that it points to.
    fn read_groups(&self, len: usize, matches: &mut Matches) {
        let (slots, Shape { key_words, words }) = (&*self.words, self.shape);
        for (first, count) in matches.first[..len].iter_mut().zip(&mut matches.count) {
            let is_miss = *first == MISS;
            let slot = std::hint::select_unpredictable(is_miss, 0, *first as usize);
            let group = Group(slots[slot * words + key_words]);
            *first = std::hint::select_unpredictable(is_miss, MISS, group.first());
            *count = group.count();
        }
    }
}
