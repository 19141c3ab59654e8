//! Filling in the keys that a list of top keys leaves out.

use super::{KeyStats, Load};
use crate::spark::{Side, Sides};

/// The non-null keys of one side that its list does not name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unlisted {
    pub rows: u64,
    pub keys: u64,
}

impl Unlisted {
    /// Takes away up to `keys` keys of the mean size, and returns their rows.
    fn take(&mut self, keys: u64) -> u64 {
        let keys = keys.min(self.keys);
        let rows = u128::from(self.rows) * u128::from(keys) / u128::from(self.keys.max(1));
        (self.rows, self.keys) = (self.rows - rows as u64, self.keys - keys);
        rows as u64
    }
}

impl KeyStats {
    /// Adds unlisted keys, all of one size. The sides are taken to share as many keys as they can,
    /// as a fact table and its dimension do.
    pub fn with_unlisted(mut self, mut unlisted: Sides<Unlisted>) -> KeyStats {
        for side in Side::BOTH {
            self.distinct[side] += unlisted[side].keys;
            let is_missing = |key: usize| self.rows[key][side] == 0 && !self.is_null(key);
            let weight = |key| if is_missing(key) { self.rows[key][side.other()] } else { 0 };
            for key in self.heaviest(unlisted[side].keys as usize, weight) {
                self.rows[key][side] = unlisted[side].take(1);
            }
        }
        let shared = unlisted.left.keys.min(unlisted.right.keys);
        let mut matched =
            Load::matching(Sides::from_fn(|s| unlisted[s].take(shared)), self.join_type);
        if self.join_type.outputs_pairs() {
            let pairs = u128::from(matched.rows.left) * u128::from(matched.rows.right);
            matched.output = u64::try_from(pairs / u128::from(shared.max(1))).unwrap_or(u64::MAX);
        }
        self.tail += matched + Load::unmatched(unlisted.map(|rest| rest.rows), self.join_type);
        self
    }
}
