//! How a shuffle spreads the rows, and the keys to blame.

use serde::Serialize;

use crate::spark::aqe::median;
use crate::spark::hash::Partitioner;
use crate::stats::{Bin, KeyStats, Load};

/// How many keys each ranking names.
const RANKED_KEYS: usize = 5;

/// One figure for the rows of each side, and one for the output.
#[derive(Clone, Debug, Serialize)]
pub struct InAndOut<T> {
    pub left: T,
    pub right: T,
    pub output: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Spread {
    pub count: usize,
    pub total: u64,
    pub min: u64,
    pub median: u64,
    pub max: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct KeyRows {
    pub key: String,
    /// Where a shuffle on the key alone puts it.
    pub partition: usize,
    #[serde(flatten)]
    pub load: Load,
    /// Of all the rows that it is ranked by.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    pub partition_rows: InAndOut<Vec<u64>>,
    pub spread: InAndOut<Spread>,
    pub keys_by_input: Vec<KeyRows>,
    pub keys_by_output: Vec<KeyRows>,
    /// Each partition's keys, heaviest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glom: Option<Vec<Vec<KeyRows>>>,
}

impl Profile {
    pub(super) fn new(keys: &KeyStats, bins: &[Bin], glom: bool) -> Profile {
        let column = |rows: fn(&Load) -> u64| bins.iter().map(|bin| rows(&bin.load)).collect();
        let rows: InAndOut<Vec<u64>> = InAndOut {
            left: column(|load| load.rows.left),
            right: column(|load| load.rows.right),
            output: column(|load| load.output),
        };
        let [left, right, output] = [&rows.left, &rows.right, &rows.output].map(|r| Spread::of(r));
        let glom = glom.then(|| {
            let mut partitions = vec![Vec::new(); bins.len()];
            for key in ranked(keys, bins.len(), usize::MAX, Load::input) {
                partitions[key.partition].push(key);
            }
            partitions
        });
        Profile {
            partition_rows: rows,
            spread: InAndOut { left, right, output },
            keys_by_input: ranked(keys, bins.len(), RANKED_KEYS, Load::input),
            keys_by_output: ranked(keys, bins.len(), RANKED_KEYS, |load| load.output),
            glom,
        }
    }
}

impl Spread {
    pub fn of(values: &[u64]) -> Spread {
        Spread {
            count: values.len(),
            total: values.iter().copied().fold(0, u64::saturating_add),
            min: values.iter().copied().min().unwrap_or(0),
            median: median(values),
            max: values.iter().copied().max().unwrap_or(0),
        }
    }
}

/// Up to `count` of the keys that reach the shuffle, heaviest first.
pub fn ranked(
    keys: &KeyStats,
    partitions: usize,
    count: usize,
    weight: fn(&Load) -> u64,
) -> Vec<KeyRows> {
    let total = weight(&keys.total_shuffled()) as f64;
    let describe = |key| KeyRows {
        key: keys.text(key),
        partition: Partitioner::new(partitions).partition(keys.hash(key)),
        load: keys.shuffled(key),
        share: weight(&keys.shuffled(key)) as f64 / total,
    };
    keys.heaviest(count, |key| weight(&keys.shuffled(key))).into_iter().map(describe).collect()
}
