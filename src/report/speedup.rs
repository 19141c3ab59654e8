//! What more cores gain.

use super::cell::Cell;
use super::group::{distinct_count, filtered, group_by};
use super::ranking::{fastest, local};
use crate::results::{Estimate, Machine};

pub struct Step<'a> {
    pub cell: &'a Cell<'a>,
    /// Over the same series on the workload's fewest cores.
    pub speedup: Estimate,
}

/// For each workload that ran on several core counts, for each series, its steps in order of cores.
/// Workers that had to share CPUs are left out: their times show no scaling.
pub fn speedups<'a>(cells: &[&'a Cell<'a>], machine: &Machine) -> Vec<Vec<Vec<Step<'a>>>> {
    let cells = filtered(&local(cells), |it| it.is_measured() && !it.is_oversubscribed(machine));
    let workloads = group_by(&cells, |cell| (&cell.workload, &cell.run.engine));
    let workloads = workloads.iter().map(|cells| {
        let fewest = cells.iter().map(|cell| cell.run.cores).min();
        let series = group_by(cells, |cell| &cell.series).into_iter().map(|cells| steps(&cells));
        series.filter(|steps| steps.len() > 1 && Some(steps[0].cell.run.cores) == fewest).collect()
    });
    workloads.filter(|series: &Vec<_>| !series.is_empty()).collect()
}

/// Holds the partitions for each core fixed, where some multiple ran on every core count.
fn steps<'a>(series: &[&'a Cell<'a>]) -> Vec<Step<'a>> {
    let core_counts = |cells: &[&Cell]| distinct_count(cells, |cell| cell.run.cores);
    let multiples = group_by(series, |cell| cell.partitions_per_core().to_bits());
    let complete = multiples.into_iter().filter(|cells| core_counts(cells) == core_counts(series));
    let complete = Vec::from_iter(complete.flatten());
    let comparable = if complete.is_empty() { series } else { &complete };
    let by_cores = group_by(comparable, |cell| cell.run.cores);
    let mut cells = Vec::from_iter(by_cores.iter().filter_map(|cells| fastest(cells)));
    cells.sort_by_key(|cell| cell.run.cores);
    let speedup = |index: usize| match index {
        0 => Estimate::single(1.0),
        _ => cells[0].time.over(cells[index].time),
    };
    (0..cells.len()).map(|index| Step { cell: cells[index], speedup: speedup(index) }).collect()
}
