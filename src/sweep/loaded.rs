//! A workload's tables in memory, with the answer that every cell must give.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::cell::Planned;
use super::{Cell, Workload};
use crate::engine::{Execution, Job};
use crate::plan::{Distribution, HotKeys, Options, Plan, Query};
use crate::results::{Answer, Run};
use crate::spark::{Side, Sides};
use crate::stats::JoinStats;
use crate::table::Table;
use crate::{reference, stats};

/// The time that a sweep has spent on other work than joining.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overhead {
    /// Generating or reading tables.
    pub loading: Duration,
    /// The reference join, and the tables' checksums.
    pub checking: Duration,
}

/// The columns that a join carries, and its query over just those.
pub(super) struct Loaded<'a> {
    workload: &'a Workload,
    query: Query,
    tables: Sides<Table>,
    /// The reference join's answer, unless checking is off.
    pub expected: Option<Answer>,
    checksums: Sides<Option<String>>,
}

impl<'a> Loaded<'a> {
    pub fn new(workload: &'a Workload, check: bool, overhead: &mut Overhead) -> Result<Self> {
        let start = Instant::now();
        let (sources, query) = (workload.sources()?, workload.query()?);
        let read = |side| sources[side].read(&query.carried_columns(side));
        let (left, right) = rayon::join(|| read(Side::Left), || read(Side::Right));
        let (query, tables) = (query.pruned(), Sides { left: left?, right: right? });
        overhead.loading += start.elapsed();

        let start = Instant::now();
        let expected = check.then(|| reference::answer(&query, tables.as_ref())).transpose()?;
        let checksums =
            tables.as_ref().map(|table| check.then(|| format!("{:016x}", table.checksum())));
        overhead.checking += start.elapsed();
        Ok(Loaded { workload, query, tables, expected, checksums })
    }

    /// Plans `cell` and slices its input, noting in `run` what that took and gave.
    pub fn job(&self, cell: &Cell, run: &mut Run) -> Result<Job> {
        let Loaded { workload, query, tables, .. } = self;
        let mut options = cell.options(workload.sizes(&cell.conf)?);
        if cell.strategy.hot_side(query, &options).is_some() {
            options.skewed_side = self.skewed_side(&options)?.unwrap_or(options.skewed_side);
        }
        let Planned { plan, finding_hot_keys } =
            cell.plan(query, options, |side, options| self.hot_keys(side, options))?;
        let conf = cell.effective_conf();
        let streamed = streamed_side(&plan);
        let inputs = Sides::from_fn(|side| {
            let asked = cell.partitions.filter(|_| streamed == Some(side));
            let for_cluster = cell.cluster.and(conf.default_parallelism);
            tables[side].partitions(&conf, cell.cores, asked.or(for_cluster))
        });
        run.preparation_seconds = finding_hot_keys.map(|time| time.as_secs_f64());
        run.partitions = streamed.map_or(conf.shuffle_partitions, |side| inputs[side].len());
        Sides { left: run.dataset.left_checksum, right: run.dataset.right_checksum } =
            self.checksums.clone();
        Ok(Job { plan, inputs, conf })
    }

    fn hot_keys(&self, side: Side, options: &Options) -> Result<HotKeys> {
        stats::hot_keys(&self.query, side, &self.tables[side], &options.conf, options.seed)
    }

    /// As `explain` finds it, by counting every key. That is spared unless a sample of the smaller
    /// side has hot keys.
    fn skewed_side(&self, options: &Options) -> Result<Option<Side>> {
        if self.hot_keys(options.skewed_side.other(), options)?.is_empty() {
            return Ok(None);
        }
        let evidence = self.workload.sources()?.map(|table| table.clone().into());
        let counted = JoinStats::gather(self.workload.spec.clone(), evidence, &options.conf)?;
        Ok(counted.keys.and_then(|keys| keys.skewed_side()))
    }
}

/// Fails unless `execution` gave the reference join's rows.
pub(super) fn check_answer(execution: &Execution, expected: Answer) -> Result<()> {
    let answer = match execution.checksum {
        Some(checksum) => Answer { rows: execution.rows, checksum },
        None => reference::answer_of(&execution.batches),
    };
    let describe = |Answer { rows, checksum }| format!("{rows} rows with checksum {checksum:016x}");
    ensure!(
        answer == expected,
        "wrong answer: {}, where the reference join has {}",
        describe(answer),
        describe(expected)
    );
    Ok(())
}

/// The side whose slices are the join's tasks, in a plan without a shuffle.
fn streamed_side(plan: &Plan) -> Option<Side> {
    let join = plan.joins().next().filter(|_| !plan.shuffles())?;
    Side::BOTH.into_iter().find(|&side| join.inputs[side].distribution == Distribution::InPlace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_right_count_of_wrong_rows_is_an_error() {
        let execution = Execution { rows: 3, checksum: Some(7), ..Execution::default() };
        assert!(check_answer(&execution, Answer { rows: 3, checksum: 7 }).is_ok());
        assert!(check_answer(&execution, Answer { rows: 3, checksum: 8 }).is_err());
        assert!(check_answer(&execution, Answer { rows: 4, checksum: 7 }).is_err());
    }
}
