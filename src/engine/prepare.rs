//! What comes before the timer: bucketing, and a sample of how well the shuffle compresses.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::execute::Driver;
use super::node::join_of;
use super::row::Profile;
use super::scan::{Piece, Scan};
use super::shuffle::Shuffle;
use super::{Engine, Job, Output};
use crate::plan::{Distribution, Input, Join, Query};
use crate::spark::hash::Partitioner;
use crate::spark::{Compression, Conf, Side, Sides};
use crate::table::Partition;

/// A [`Job`] that is ready to be timed.
pub struct Prepared {
    /// How long it took to bucket the inputs, if the plan reads buckets.
    pub bucketing: Option<Duration>,
    pub(super) query: Query,
    pub(super) conf: Conf,
    pub(super) branches: Vec<PreparedBranch>,
    /// Buckets fix the row layout, so with them the columns are not profiled again.
    pub(super) profiles: Option<Sides<Vec<Profile>>>,
    pub(super) inputs: Sides<Arc<[Partition]>>,
}

pub(super) struct PreparedBranch {
    pub join: Join,
    /// False for unmatched rows, which only borrow a join's machinery.
    pub is_join: bool,
    pub inputs: Sides<Arc<[Partition]>>,
    pub compression: Sides<Option<Arc<Compression>>>,
    pub buckets: Sides<Option<Arc<Shuffle>>>,
}

impl Prepared {
    pub(super) fn new(engine: &Engine, Job { plan, inputs, conf }: Job) -> Result<Self> {
        // A table without partitions still gets a task, in which to find that it is empty.
        let nothing = || Arc::from([Partition::new()]);
        let inputs: Sides<Arc<[Partition]>> =
            inputs.map(|all| if all.is_empty() { nothing() } else { all.into() });
        let mut branches = Vec::new();
        for branch in &plan.branches {
            let (join, unread) = join_of(branch);
            let compression = Sides::try_from_fn(|side| {
                let sample =
                    || sample_compression(&plan.query, side, &join.inputs[side], &inputs[side]);
                if conf.shuffle_compress { sample() } else { Ok(None) }
            })?;
            let inputs =
                Sides::from_fn(
                    |side| if unread == Some(side) { nothing() } else { inputs[side].clone() },
                );
            branches.push(PreparedBranch {
                join,
                is_join: unread.is_none(),
                inputs,
                compression,
                buckets: Sides::default(),
            });
        }
        let mut prepared =
            Prepared { bucketing: None, query: plan.query, conf, branches, profiles: None, inputs };
        prepared.write_buckets(engine)?;
        Ok(prepared)
    }

    fn write_buckets(&mut self, engine: &Engine) -> Result<()> {
        let buckets_of = |branch: &PreparedBranch, side| match branch.join.inputs[side].distribution
        {
            Distribution::Bucketed { buckets } => Some(buckets),
            _ => None,
        };
        let wanted: Vec<_> =
            self.branches.iter().map(|b| Sides::from_fn(|side| buckets_of(b, side))).collect();
        if wanted.iter().all(|buckets| *buckets == Sides::default()) {
            return Ok(());
        }
        let mut driver = Driver::start(engine, self, &Output::Checksum);
        let profiles = driver.profile()?;
        let mut written = Vec::new();
        for (branch, wanted) in self.branches.iter().zip(wanted) {
            let context = driver.context(branch, &profiles)?;
            written.push(Sides::from_fn(|side| {
                Some(driver.queue_map(branch, &context, side, wanted[side]?))
            }));
        }
        self.bucketing = Some(driver.run_to_end()?.0);
        for (branch, written) in self.branches.iter_mut().zip(written) {
            branch.buckets =
                written.map(|outputs| Some(Arc::new(Shuffle::new(outputs?.results()))));
        }
        self.profiles = Some(profiles);
        Ok(())
    }
}

/// Looks at the first rows that one mapper would shuffle.
fn sample_compression(
    query: &Query,
    side: Side,
    input: &Input,
    mappers: &[Partition],
) -> Result<Option<Arc<Compression>>> {
    let Distribution::Exchange { partitions } = input.distribution else { return Ok(None) };
    let scan = Scan::new(query, side, &input.steps)?;
    let mut rows_wanted = Compression::SAMPLE_ROWS.div_ceil(scan.copies());
    let mut head = Partition::new();
    for chunk in mappers.iter().find(|mapper| !mapper.is_empty()).into_iter().flatten() {
        head.push(chunk.slice(0, chunk.num_rows().min(rows_wanted)));
        rows_wanted = rows_wanted.saturating_sub(chunk.num_rows());
    }

    let (mut pieces, mut targets) = (Vec::<Vec<ArrayRef>>::new(), Vec::new());
    scan.read(&head, 0, &mut |piece: Piece| {
        let dropped = piece.key_nulls().filter(|_| scan.drops_null_keys());
        let piece = piece.filter(
            dropped.map_or_else(|| BooleanBuffer::new_set(piece.rows), |n| n.into_inner()),
        )?;
        targets.extend(Partitioner::new(partitions).partition_keys(&piece.keys));
        pieces.push(scan.shuffled_columns(&piece).cloned().collect());
        Ok(())
    })?;
    if targets.is_empty() {
        return Ok(None);
    }
    let column = |index: usize| {
        arrow_select::concat::concat(
            &pieces.iter().map(|piece| piece[index].as_ref()).collect::<Vec<_>>(),
        )
    };
    let columns = (0..pieces[0].len()).map(column).collect::<Result<Vec<_>, _>>()?;
    Ok(Some(Arc::new(Compression::sample(&columns, &targets, partitions))))
}
