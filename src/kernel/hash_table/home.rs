//! The slot at which the search for a key starts.

use multiversion::multiversion;

use crate::kernel::BATCH;

#[derive(Clone, Copy)]
pub(super) enum Home {
    /// The key less the smallest one. The last slot stays vacant, for all keys out of range.
    Direct { min: u64, slots: u32 },
    /// A hash that has nothing in common with the shuffle's, whose low bits a partition shares.
    Hashed { slots: u32 },
}

/// A table this small stays in the cache however sparse it is, and sparse means few collisions.
const SPARSE_WORDS: usize = 128 << 10;

impl Home {
    /// For at most `keys` keys whose first words span `range`, in slots of `slot_words`.
    pub(super) fn choose(
        keys: usize,
        key_words: usize,
        range: (i64, i64),
        slot_words: usize,
    ) -> Self {
        let slots = (keys * 2).max((keys * 8).min(SPARSE_WORDS / slot_words)) + 1;
        let span = range.1.wrapping_sub(range.0) as u64;
        if key_words == 1 && span < slots as u64 {
            Home::Direct { min: range.0 as u64, slots: span as u32 + 2 }
        } else {
            Home::Hashed { slots: slots as u32 }
        }
    }

    pub(super) fn slots(self) -> usize {
        let (Home::Direct { slots, .. } | Home::Hashed { slots }) = self;
        slots as usize
    }

    /// Where the search goes on if `slot` holds another key.
    #[inline(always)]
    pub(super) fn after(self, slot: u32) -> u32 {
        if slot as usize + 1 == self.slots() { 0 } else { slot + 1 }
    }
}

/// Writes the home of each key. `keys` has a column for each key word.
#[multiversion(targets = "simd")]
pub(super) fn find_homes(home: Home, keys: &[&[u64]], homes: &mut [u32]) {
    match (home, keys) {
        (Home::Direct { min, slots }, _) => {
            for (home, key) in homes.iter_mut().zip(keys[0]) {
                *home = key.wrapping_sub(min).min(u64::from(slots) - 1) as u32;
            }
        }
        (Home::Hashed { slots }, [key]) => {
            homes.iter_mut().zip(*key).for_each(|(home, &word)| *home = reduce(stir(word), slots));
        }
        (Home::Hashed { slots }, _) => {
            let mut hashes = [0; BATCH];
            for key in keys {
                hashes.iter_mut().zip(*key).for_each(|(hash, word)| *hash = stir(*hash ^ word));
            }
            let hashes = &hashes[..keys[0].len()];
            homes.iter_mut().zip(hashes).for_each(|(home, &hash)| *home = reduce(hash, slots));
        }
    }
}

#[inline(always)]
fn stir(word: u64) -> u64 {
    let product = word.wrapping_mul(0xd6e8_feb8_6659_fd93);
    product ^ (product >> 32)
}

/// The second multiplication is what keeps strided keys from clustering.
#[inline(always)]
fn reduce(hash: u64, slots: u32) -> u32 {
    (((hash.wrapping_mul(0x9fb2_1c65_1e98_df25) >> 32) * u64::from(slots)) >> 32) as u32
}
