//! The side of a join that is held in memory while the other streams past.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use crate::engine::node::Node;
use crate::engine::row::{Flag, Heap, View};
use crate::engine::shuffle::Shuffle;
use crate::engine::sink::Sink;
use crate::kernel::gather::{Pick, Source};
use crate::kernel::hash_table::{Duplicates, HashTable, Search};
use crate::kernel::matches::Matches;
use crate::kernel::memory::{Buffer, Pool};
use crate::kernel::merge::Cursor;
use crate::kernel::sort::sort;
use crate::kernel::{BATCH, MAX_ROWS, Shape};
use crate::spark::aqe::Read;
use crate::spark::{JoinType, Operator, Side, Sides};

/// How stream rows will find their partners.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Hash,
    Sort,
    Loop,
}

impl Method {
    pub fn of(operator: Operator) -> Method {
        match operator {
            Operator::BroadcastHashJoin | Operator::ShuffledHashJoin => Method::Hash,
            Operator::SortMergeJoin => Method::Sort,
            Operator::BroadcastNestedLoopJoin | Operator::CartesianProduct => Method::Loop,
        }
    }
}

pub struct BuildSide {
    pub side: Side,
    pub input_rows: usize,
    index: Index,
    shape: Shape,
    heaps: Arc<[Heap]>,
    /// Rows that can match nothing, kept out of the index.
    null_keys: Vec<u64>,
    /// If rows of this side are output alone: whether those that matched or the others.
    lone: Option<Lone>,
    matched: Vec<AtomicBool>,
}

enum Index {
    Hashed(HashTable),
    Sorted(Buffer),
    Unordered(Buffer),
}

/// What one task needs of its own to find rows in an [`Index`].
#[derive(Default)]
pub struct Finder {
    search: Search,
    cursor: Cursor,
}

/// Which rows of a side are output without a partner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lone {
    Matched,
    Unmatched,
}

impl Lone {
    pub fn of(join_type: JoinType, side: Side) -> Option<Lone> {
        let is_semi = join_type == JoinType::Semi && side == Side::Left;
        is_semi.then_some(Lone::Matched).or(join_type.preserves(side).then_some(Lone::Unmatched))
    }
}

impl BuildSide {
    pub fn new(
        node: &Node,
        side: Side,
        shuffle: &Shuffle,
        read: &Read,
        method: Method,
        pool: &Pool,
    ) -> Result<Self> {
        let (layout, lone) = (&node.layouts[side], Lone::of(node.join_type, side));
        let shape = layout.shape;
        let mut runs = shuffle.runs(read, shape.words);
        let input_rows = shape.rows(&runs);
        ensure!(
            input_rows <= MAX_ROWS,
            "one task cannot build {input_rows} rows; the limit is {MAX_ROWS}"
        );

        let split = layout.null_key.map(|flag| split_by_flag(&runs, shape.words, flag));
        let [keyed, null_keys] = split.unwrap_or_default();
        if layout.null_key.is_some() {
            runs = vec![&keyed];
        }
        let index = if method == Method::Hash {
            let only_existence =
                !node.join_type.outputs_pairs() && lone.is_none() && node.residual.is_empty();
            let duplicates = if only_existence { Duplicates::Skip } else { Duplicates::Keep };
            Index::Hashed(HashTable::build(&runs, shape, duplicates, pool)?)
        } else {
            let (mut rows, mut end) = (pool.take(shape.rows(&runs) * shape.words)?, 0);
            let mut append = |run: &[u64]| {
                rows[end..][..run.len()].copy_from_slice(run);
                end += run.len();
                Ok(())
            };
            if method == Method::Sort {
                sort(&runs, shape, pool, &mut append)?;
                Index::Sorted(rows)
            } else {
                runs.iter().try_for_each(|run| append(run))?;
                Index::Unordered(rows)
            }
        };
        let flags = lone.map_or(0, |_| index.rows().len() / shape.words);
        let matched = std::iter::repeat_with(AtomicBool::default).take(flags).collect();
        Ok(BuildSide {
            side,
            input_rows,
            index,
            shape,
            heaps: shuffle.heaps.clone(),
            null_keys,
            lone,
            matched,
        })
    }

    pub fn is_sorted(&self) -> bool {
        matches!(self.index, Index::Sorted(_))
    }

    /// Whether [`Self::output_lone_rows`] has anything to do, and so whether matches need marking.
    pub fn has_lone_rows(&self) -> bool {
        self.lone.is_some()
    }

    pub fn bytes(&self) -> usize {
        let index = match &self.index {
            Index::Hashed(table) => table.bytes(),
            Index::Sorted(rows) | Index::Unordered(rows) => rows.bytes(),
        };
        index + self.null_keys.len() * 8 + self.matched.len()
    }

    /// Finds the partners of `len` stream rows, whose `keys` have a column for each word.
    pub fn find(&self, keys: &[&[u64]], len: usize, finder: &mut Finder, matches: &mut Matches) {
        match &self.index {
            Index::Hashed(table) => table.find(keys, &mut finder.search, matches),
            Index::Sorted(rows) => finder.cursor.find(rows, self.shape, keys, matches),
            Index::Unordered(rows) => matches.everything(len, rows.len() / self.shape.words),
        }
    }

    pub fn view<'a>(&'a self, pick: Pick<'a>) -> View<'a> {
        self.view_of(self.index.rows(), pick)
    }

    fn view_of<'a>(&'a self, words: &'a [u64], pick: Pick<'a>) -> View<'a> {
        View { source: Source::Rows { words, width: self.shape.words }, pick, heaps: &self.heaps }
    }

    pub fn is_marked(&self, row: usize) -> bool {
        self.matched[row].load(Relaxed)
    }

    pub fn mark(&self, pick: Pick) {
        for position in 0..pick.rows() {
            self.matched[pick.row(position) as usize].store(true, Relaxed);
        }
    }

    /// Outputs the rows that go without a partner. Every stream row must have been paired.
    pub fn output_lone_rows(&self, sink: &mut Sink) -> Result<()> {
        let Some(lone) = self.lone else { return Ok(()) };
        let mut output = |view: View| {
            sink.consume(Sides::from_fn(|side| (side == self.side).then_some(view)), None)
        };
        let mut listed = [0; BATCH];
        for start in (0..self.matched.len()).step_by(BATCH) {
            let mut count = 0;
            for row in start..self.matched.len().min(start + BATCH) {
                listed[count] = row as u32;
                let is_wanted = self.is_marked(row) == (lone == Lone::Matched);
                count += usize::from(is_wanted & self.index.holds(row));
            }
            output(self.view(Pick::Listed(&listed[..count])))?;
        }
        if lone == Lone::Unmatched {
            for rows in self.null_keys.chunks(BATCH * self.shape.words) {
                output(
                    self.view_of(
                        rows,
                        Pick::Range { start: 0, len: rows.len() / self.shape.words },
                    ),
                )?;
            }
        }
        Ok(())
    }
}

impl Index {
    fn rows(&self) -> &[u64] {
        match self {
            Index::Hashed(table) => table.rows(),
            Index::Sorted(rows) | Index::Unordered(rows) => rows,
        }
    }

    fn holds(&self, row: usize) -> bool {
        if let Index::Hashed(table) = self { table.holds(row) } else { true }
    }
}

/// The rows without `flag`, and those with it.
fn split_by_flag(runs: &[&[u64]], width: usize, flag: Flag) -> [Vec<u64>; 2] {
    let mut parts = [Vec::new(), Vec::new()];
    for row in runs.iter().flat_map(|run| run.chunks_exact(width)) {
        parts[usize::from(row[flag.word] & flag.bit != 0)].extend_from_slice(row);
    }
    parts
}
