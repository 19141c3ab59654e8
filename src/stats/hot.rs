//! The keys that the salting and isolating remedies single out.

use anyhow::Result;
use arrow_array::Array;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{KeyCounter, KeyStats};
use crate::plan::{HotKeys, Query};
use crate::spark::slicing::even_slices;
use crate::spark::{Conf, Side};
use crate::table::Table;

/// Sees a key with the least hot share some 30 times.
const SAMPLE_ROWS: usize = 1 << 15;

/// The share of its side's rows that makes a key hot: half an even partition, within bounds that
/// keep the list short at many partitions and not empty at few.
pub fn hot_share(partitions: usize) -> f64 {
    (0.5 / partitions as f64).clamp(0.001, 0.05)
}

/// The hot keys of `table`, which is the query's `side`, from a seeded sample of its rows.
pub fn hot_keys(
    query: &Query,
    side: Side,
    table: &Table,
    conf: &Conf,
    seed: u64,
) -> Result<HotKeys> {
    let counter = KeyCounter::new(query)?;
    let sample = sample_rows(table, seed);
    if !sample.is_empty() {
        let sampled = query.keys.iter().map(|key| {
            let chunks =
                table.chunks().iter().map(|chunk| chunk.column(key.columns[side]).as_ref());
            arrow_select::interleave::interleave(&chunks.collect::<Vec<&dyn Array>>(), &sample)
        });
        counter.add(side, &sampled.collect::<Result<Vec<_>, _>>()?)?;
    }
    let stats = KeyStats::new(counter, query.join_type)?;
    Ok(HotKeys(stats.values(&stats.hot(side, conf.shuffle_partitions))?))
}

/// The chunk and row of one random row from each of equal stretches; of a small table, every row.
fn sample_rows(table: &Table, seed: u64) -> Vec<(usize, usize)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let stretches = even_slices(table.rows(), SAMPLE_ROWS.min(table.rows()));
    let (mut chunk, mut chunk_start) = (0, 0);
    let locate = |row: usize| {
        while row >= chunk_start + table.chunks()[chunk].num_rows() {
            chunk_start += table.chunks()[chunk].num_rows();
            chunk += 1;
        }
        (chunk, row - chunk_start)
    };
    stretches.into_iter().map(|stretch| random.random_range(stretch)).map(locate).collect()
}

impl KeyStats {
    /// The side that has most rows of the heaviest key, unless the sides are level.
    pub fn skewed_side(&self) -> Option<Side> {
        let heaviest = *self.heaviest(1, |key| self.shuffled(key).input()).first()?;
        let rows = self.shuffled(heaviest).rows;
        Side::BOTH.into_iter().find(|&side| rows[side] > rows[side.other()])
    }

    /// The non-null keys that have the [`hot_share`] of `side` or of the output, heaviest first.
    pub fn hot(&self, side: Side, partitions: usize) -> Vec<usize> {
        let least = |total: u64| (total as f64 * hot_share(partitions)).max(2.0) as u64;
        let total = self.total();
        let (least_rows, least_output) = (least(total.rows[side]), least(total.output));
        self.heaviest(usize::MAX, |key| {
            let load = self.load(key);
            let explodes = load.output >= least_output && load.output > load.input();
            let is_hot = load.rows[side] >= least_rows || explodes;
            if is_hot && !self.is_null(key) { load.weight() } else { 0 }
        })
    }
}
