//! The work of each operator, added to a task one operator at a time.

use arrow_schema::DataType;

use super::memory::{has_long_key, hash_table_bytes, sort_bytes};
use super::{TaskOutline, Unit, Work};
use crate::results::Task;
use crate::spark::{Conf, MIB, Side};
use crate::stats::{Bin, JoinStats};

/// Spark's `spark.shuffle.sort.bypassMergeThreshold`.
const MAX_BLOCK_FILES: usize = 200;
/// A hash table of this size is taken to stay in a core's cache.
const CACHE_BYTES: f64 = MIB as f64;
/// By then every access misses, and a larger table is no slower.
const MAX_CACHE_DOUBLINGS: f64 = 8.0;

pub struct TaskBuilder<'a> {
    stats: &'a JoinStats,
    conf: &'a Conf,
    task: Task,
    work: Work,
}

impl<'a> TaskBuilder<'a> {
    pub fn new(stats: &'a JoinStats, conf: &'a Conf) -> Self {
        TaskBuilder { stats, conf, task: Task::default(), work: Work::of(Unit::Task, 1.0) }
    }

    pub fn finish(self) -> TaskOutline {
        TaskOutline { task: self.task, work: self.work }
    }

    fn add(mut self, unit: Unit, amount: f64) -> Self {
        self.work = self.work.and(unit, amount);
        self
    }

    pub fn scan(self, side: Side, rows: u64) -> Self {
        let bytes = self.bytes(side, rows);
        self.taking(side, rows).add(Unit::ScannedRow, rows as f64).add(Unit::ScannedByte, bytes)
    }

    /// Writes `rows` as `blocks` blocks of a shuffle into `partitions`.
    pub fn write(mut self, side: Side, rows: u64, blocks: f64, partitions: usize) -> Self {
        self.task.output_rows = rows;
        self.task.shuffle_write_bytes = self.stats.tables[side].shuffle_bytes(rows, self.conf);
        let block = if partitions <= MAX_BLOCK_FILES { Unit::BlockFile } else { Unit::SortedBlock };
        let bytes = self.bytes(side, rows);
        self.add(Unit::WrittenRow, rows as f64).add(Unit::WrittenByte, bytes).add(block, blocks)
    }

    pub fn fetch(mut self, side: Side, rows: u64, mappers: usize) -> Self {
        let fetched = self.stats.tables[side].shuffle_bytes(rows, self.conf);
        self.task.shuffle_read_bytes = self.task.shuffle_read_bytes.saturating_add(fetched);
        let bytes = self.bytes(side, rows);
        self.taking(side, rows)
            .add(Unit::FetchedBlock, mappers as f64 * chance_of_a_row(rows, mappers))
            .add(Unit::FetchedByte, bytes)
    }

    /// Sends `rows` to the driver, which makes a table of `table_bytes` from them all.
    pub fn collect(mut self, side: Side, rows: u64, table_bytes: u64) -> Self {
        self.task.memory_bytes = table_bytes;
        let bytes = self.bytes(side, rows);
        self.add(Unit::CollectedByte, bytes)
    }

    pub fn store(self, side: Side, rows: u64) -> Self {
        let bytes = self.bytes(side, rows);
        self.add(Unit::StoredByte, bytes)
    }

    pub fn sort(mut self, side: Side, bin: &Bin, is_salted: bool) -> Self {
        let rows = bin.load.rows[side];
        self.task.memory_bytes =
            self.task.memory_bytes.saturating_add(sort_bytes(self.stats, side, rows));
        let (rows, bits) = (rows as f64, rows as f64 * bin.entropy(side));
        let by_radix = !is_salted
            && matches!(&self.stats.query.keys[..], [key] if fits_a_prefix(&key.data_type));
        let sorted = self.add(Unit::SortedRow, rows).add(Unit::SortedBit, bits);
        if by_radix {
            sorted
        } else {
            sorted.add(Unit::ComparedRow, rows).add(Unit::ComparedBit, bits)
        }
    }

    pub fn build(mut self, side: Side, bin: &Bin) -> Self {
        let rows = bin.load.rows[side];
        let table_bytes = hash_table_bytes(self.stats, side, rows, bin.keys(side));
        // It grows by doubling, so it may take twice what it holds.
        self.task.memory_bytes = table_bytes.saturating_mul(2);
        self.add(Unit::HashedRow, rows as f64).look_up(side, rows).miss(rows as f64, table_bytes)
    }

    /// Probes a table of `built`'s rows of side `build` with `bin`'s rows of the other.
    pub fn probe(self, build: Side, built: &Bin, bin: &Bin) -> Self {
        let table = hash_table_bytes(self.stats, build, built.load.rows[build], built.keys(build));
        let rows = bin.load.rows[build.other()];
        let found = rows.max(bin.load.output) as f64 * bin.scattered_share(build.other());
        self.add(Unit::ProbedRow, rows as f64).look_up(build, rows).miss(found, table)
    }

    pub fn output(mut self, rows: u64) -> Self {
        self.task.output_rows = rows;
        let right_rows = if self.stats.query.join_type.outputs_pairs() { rows } else { 0 };
        let bytes = self.bytes(Side::Left, rows) + self.bytes(Side::Right, right_rows);
        self.add(Unit::OutputRow, rows as f64).add(Unit::OutputByte, bytes)
    }

    fn look_up(self, build: Side, rows: u64) -> Self {
        let wide_rows = if has_long_key(&self.stats.query, build) { 0 } else { rows };
        self.add(Unit::WideKeyRow, wide_rows as f64)
    }

    fn miss(self, rows: f64, table_bytes: u64) -> Self {
        let doublings = (table_bytes as f64 / CACHE_BYTES).log2().clamp(0.0, MAX_CACHE_DOUBLINGS);
        self.add(Unit::CacheMiss, rows * doublings)
    }

    fn taking(mut self, side: Side, rows: u64) -> Self {
        match side {
            Side::Left => self.task.left_rows += rows,
            Side::Right => self.task.right_rows += rows,
        }
        self
    }

    fn bytes(&self, side: Side, rows: u64) -> f64 {
        rows as f64 * self.stats.tables[side].row_bytes
    }
}

/// That a given one of `mappers` mappers has any of `rows` rows.
pub fn chance_of_a_row(rows: u64, mappers: usize) -> f64 {
    1.0 - (-(rows as f64) / mappers as f64).exp()
}

/// Whether a sort's 8-byte prefix holds the whole key.
fn fits_a_prefix(key: &DataType) -> bool {
    !matches!(key, DataType::Utf8 | DataType::Binary | DataType::Decimal128(19.., _))
}
