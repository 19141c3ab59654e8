//! How much memory a group needs on the native engine, before any of its rows is read.

use anyhow::Result;

use super::{Cell, Group};
use crate::plan::{Distribution, Plan, Salting, Step};
use crate::spark::{Side, Sides};

/// A running task holds its rows twice more than the shuffle does: sorted, and as scratch space.
const TASK_COPIES: f64 = 2.0;
/// Skew is not known before the rows are read, so one task is assumed to get this share of them.
const HOT_SHARE: f64 = 0.4;
/// What a hash table adds to each row: a slot at half load, and the link to its duplicates.
const HASHED_ROW_BYTES: f64 = 40.0;
/// What the reference join adds to each right row: its key, its digest and an entry in a map.
const REFERENCE_ROW_BYTES: f64 = 160.0;
/// The bookkeeping for what one mapper writes to one partition.
const BLOCK_BYTES: f64 = 32.0;
/// The text and the offset of a concatenated key.
const CONCAT_KEY_BYTES: f64 = 28.0;
const SALT_BYTES: f64 = 4.0;

/// The carried columns of one side.
#[derive(Clone, Copy)]
struct Size {
    rows: f64,
    bytes: f64,
}

/// The peak of a group whose cells take turns. They share one pool of memory, but each bucketed
/// cell keeps its own buckets.
pub fn of_group(group: &Group, check: bool) -> Result<u64> {
    let sizes = sizes(group)?;
    let (mut pool, mut buckets) = (0.0, 0.0);
    for cell in &group.cells {
        let Ok(plan) = group.draft_plan(cell) else { continue };
        pool = of_plan(&plan, cell, sizes).max(pool);
        if plan.is_bucketed() {
            buckets += sizes.left.bytes + sizes.right.bytes;
        }
    }
    let reference = if check { of_reference(sizes) } else { 0.0 };
    let work = reference + pool + buckets;
    Ok(of_tables(group)?.saturating_add(work as u64))
}

/// About how many bytes the group's tables take once loaded.
pub fn of_tables(group: &Group) -> Result<u64> {
    let Sides { left, right } = sizes(group)?;
    Ok((left.bytes + right.bytes) as u64)
}

/// About how many bytes `rows` rows of the group's output take.
pub fn of_output(group: &Group, rows: u64) -> Result<u64> {
    let (sources, query) = (group.workload.sources()?, group.workload.query()?);
    let row_bytes = query.output.iter().map(|column| {
        let source = sources[column.source.side];
        source.memory_estimate(&[column.source.index]) as f64 / source.rows().max(1) as f64
    });
    Ok((row_bytes.sum::<f64>() * rows as f64) as u64)
}

fn sizes(group: &Group) -> Result<Sides<Size>> {
    let (sources, query) = (group.workload.sources()?, group.workload.query()?);
    Ok(Sides::from_fn(|side| Size {
        rows: sources[side].rows() as f64,
        bytes: sources[side].memory_estimate(&query.carried_columns(side)) as f64,
    }))
}

fn of_reference(sizes: Sides<Size>) -> f64 {
    sizes.right.bytes + sizes.right.rows * REFERENCE_ROW_BYTES
}

fn of_plan(plan: &Plan, cell: &Cell, sizes: Sides<Size>) -> f64 {
    let mappers = cell.effective_conf().parallelism(cell.cores) as f64;
    let inputs =
        plan.joins().flat_map(|join| Side::BOTH.map(|side| (&join.inputs[side], sizes[side])));
    let bytes = inputs.map(|(input, size)| {
        let Size { rows, bytes } = input.steps.iter().fold(size, after_step);
        match input.distribution {
            Distribution::InPlace => 0.0,
            Distribution::Broadcast => bytes + rows * HASHED_ROW_BYTES,
            Distribution::Exchange { partitions }
            | Distribution::Bucketed { buckets: partitions } => {
                let running = (HOT_SHARE + cell.cores as f64 / partitions as f64).min(1.0);
                bytes * (1.0 + running * TASK_COPIES) + mappers * partitions as f64 * BLOCK_BYTES
            }
        }
    });
    bytes.sum()
}

fn after_step(Size { rows, bytes }: Size, step: &Step) -> Size {
    match *step {
        Step::Filter(_) => Size { rows, bytes },
        Step::Explode(Salting { salts, only: None, .. }) => {
            let copies = f64::from(salts);
            Size { rows: rows * copies, bytes: (bytes + rows * SALT_BYTES) * copies }
        }
        Step::Salt(_) | Step::Explode(_) => Size { rows, bytes: bytes + rows * SALT_BYTES },
        Step::ConcatKey => Size { rows, bytes: bytes + rows * CONCAT_KEY_BYTES },
    }
}
