//! The plain join that every benchmark is checked against.
//!
//! It shares nothing with the engine but the checksum's definition: a map from each key to its
//! right rows, and a loop over the left rows.

mod cell;
mod condition;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use arrow_array::{Array, RecordBatch};
use arrow_row::{RowConverter, Rows, SortField};
use hashbrown::HashMap;
use rayon::prelude::*;

use self::cell::{Cell, cells, digests};
use crate::kernel::checksum::{mix, null_weight};
use crate::plan::{Condition, Query};
use crate::results::Answer;
use crate::spark::{JoinType, Side, Sides, key};
use crate::table::Table;

const SLICE_ROWS: usize = 4096;

/// The row count and checksum that every strategy must give.
pub fn answer(query: &Query, tables: Sides<&Table>) -> Result<Answer> {
    let slices = tables.map(|table| slices(table.chunks()));
    let right = slices.right.par_iter().map(|slice| Slice::read(query, Side::Right, slice));
    let right: Vec<Slice> = right.collect::<Result<_>>()?;

    let mut by_key: HashMap<&[u8], Vec<(&Slice, usize)>> = HashMap::new();
    for slice in &right {
        for row in 0..slice.digests.len() {
            slice.key(row).inspect(|&key| by_key.entry(key).or_default().push((slice, row)));
        }
    }

    let join =
        |slice| anyhow::Ok(join_slice(query, &Slice::read(query, Side::Left, slice)?, &by_key));
    let mut answer =
        slices.left.par_iter().map(join).try_reduce(Answer::default, |a, b| Ok(add(a, b)))?;
    if query.join_type.preserves(Side::Right) {
        let missing = missing(query, Side::Left);
        for (digest, matched) in
            right.iter().flat_map(|slice| slice.digests.iter().zip(&slice.matched))
        {
            if !matched.load(Relaxed) {
                answer = add(answer, one_row(digest.wrapping_add(missing)));
            }
        }
    }
    Ok(answer)
}

/// The row count and checksum of a join's materialised output.
pub fn answer_of(batches: &[RecordBatch]) -> Answer {
    let of_slice = |slice: &RecordBatch| {
        let rows = digests(slice.columns().iter().enumerate(), slice.num_rows());
        rows.into_iter().map(one_row).fold(Answer::default(), add)
    };
    slices(batches).par_iter().map(of_slice).reduce(Answer::default, add)
}

fn join_slice(
    query: &Query,
    left: &Slice,
    by_key: &HashMap<&[u8], Vec<(&Slice, usize)>>,
) -> Answer {
    let (mut answer, missing) = (Answer::default(), missing(query, Side::Right));
    // Looking all keys up first lets their cache misses overlap.
    let rows = 0..left.digests.len();
    let candidates: Vec<_> = rows.map(|row| by_key.get(left.key(row)?)).collect();
    for (row, (digest, candidates)) in left.digests.iter().zip(candidates).enumerate() {
        let mut matched = false;
        for &(right, right_row) in candidates.into_iter().flatten() {
            if let Some(condition) = &query.condition {
                let cell = |side, column: usize| match side {
                    Side::Left => left.cells[column][row],
                    Side::Right => right.cells[column][right_row],
                };
                if !condition::holds(condition, &cell) {
                    continue;
                }
            }
            matched = true;
            if !query.join_type.outputs_pairs() {
                break;
            }
            answer = add(answer, one_row(digest.wrapping_add(right.digests[right_row])));
            if query.join_type.preserves(Side::Right) {
                right.matched[right_row].store(true, Relaxed);
            }
        }
        let alone = if matched {
            query.join_type == JoinType::Semi
        } else {
            query.join_type.preserves(Side::Left)
        };
        if alone {
            answer = add(answer, one_row(digest.wrapping_add(missing)));
        }
    }
    answer
}

/// Some rows of one side.
struct Slice<'a> {
    /// `None` if the join has no keys, so that all rows go together.
    keys: Option<Rows>,
    has_null_key: Vec<bool>,
    /// Each row's part of an output row's digest.
    digests: Vec<u64>,
    /// By table column; empty unless the condition reads it.
    cells: Vec<Vec<Cell<'a>>>,
    matched: Vec<AtomicBool>,
}

impl<'a> Slice<'a> {
    fn read(query: &Query, side: Side, batch: &'a RecordBatch) -> Result<Self> {
        let keys = query
            .keys
            .iter()
            .map(|key| key::canonical(batch.column(key.columns[side]), &key.data_type));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let converter = RowConverter::new(
            keys.iter().map(|key| SortField::new(key.data_type().clone())).collect(),
        )?;

        let outputs =
            query.output.iter().enumerate().filter(|(_, column)| column.source.side == side);
        let outputs =
            outputs.map(|(position, column)| (position, batch.column(column.source.index)));
        let mut compared = vec![Vec::new(); batch.num_columns()];
        for column in
            query.condition.iter().flat_map(Condition::columns).filter(|column| column.side == side)
        {
            compared[column.index] = cells(batch.column(column.index));
        }
        let rows = 0..batch.num_rows();
        Ok(Slice {
            keys: (!keys.is_empty()).then(|| converter.convert_columns(&keys)).transpose()?,
            has_null_key: rows.clone().map(|row| keys.iter().any(|key| key.is_null(row))).collect(),
            digests: digests(outputs, batch.num_rows()),
            cells: compared,
            matched: rows.map(|_| AtomicBool::new(false)).collect(),
        })
    }

    /// `None` for a null key, which matches nothing.
    fn key(&self, row: usize) -> Option<&[u8]> {
        (!self.has_null_key[row])
            .then(|| self.keys.as_ref().map_or(&[][..], |keys| keys.row(row).data()))
    }
}

fn slices(batches: &[RecordBatch]) -> Vec<RecordBatch> {
    let slices = batches.iter().flat_map(|batch| {
        let starts = (0..batch.num_rows()).step_by(SLICE_ROWS);
        starts.map(|start| batch.slice(start, SLICE_ROWS.min(batch.num_rows() - start)))
    });
    slices.collect()
}

/// What `side` adds to the digest of an output row in which it is all nulls.
fn missing(query: &Query, side: Side) -> u64 {
    let columns = query.output.iter().enumerate().filter(|(_, column)| column.source.side == side);
    columns.map(|(position, _)| null_weight(position)).fold(0, u64::wrapping_add)
}

fn one_row(digest: u64) -> Answer {
    Answer { rows: 1, checksum: mix(digest) }
}

fn add(first: Answer, second: Answer) -> Answer {
    Answer {
        rows: first.rows + second.rows,
        checksum: first.checksum.wrapping_add(second.checksum),
    }
}
