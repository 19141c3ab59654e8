//! Who wins, and who only seems to.

use std::ptr;

use super::cell::Cell;
use super::group::{filtered, group_by};
use crate::results::Estimate;

/// The fastest cell of each series, fastest first. Never empty.
pub struct Ranking<'a> {
    pub cells: Vec<&'a Cell<'a>>,
}

/// One workload, ranked on two platforms with the same series.
pub struct RankingPair<'a> {
    pub first: Ranking<'a>,
    pub second: Ranking<'a>,
}

/// A ranking for each workload on each platform.
fn rankings<'a>(cells: &[&'a Cell<'a>]) -> Vec<Ranking<'a>> {
    let contests = group_by(cells, Cell::contest);
    contests.iter().filter_map(|contest| Ranking::of(contest)).collect()
}

/// The cells that speak for this machine. Those cut for a cluster count only if there is no other.
pub fn local<'a>(cells: &[&'a Cell<'a>]) -> Vec<&'a Cell<'a>> {
    let contests = group_by(&filtered(cells, |cell| cell.projection().is_none()), Cell::contest);
    let fair = contests.into_iter().flat_map(|contest| {
        let unsliced = filtered(&contest, |cell| !cell.is_sliced_for_cluster());
        if unsliced.is_empty() { contest } else { unsliced }
    });
    fair.collect()
}

/// For each workload and engine, the ranking on the most cores of this machine.
pub fn widest<'a>(cells: &[&'a Cell<'a>]) -> Vec<Ranking<'a>> {
    let jobs = group_by(&local(cells), |cell| (&cell.run.grid, &cell.workload, &cell.run.engine));
    let widest = |job| rankings(job).into_iter().max_by_key(|it| it.best().platform.cores);
    jobs.iter().map(Vec::as_slice).filter_map(widest).collect()
}

/// The rankings that a summary shows: the widest on this machine, then the projected.
pub fn headline<'a>(cells: &[&'a Cell<'a>]) -> Vec<Ranking<'a>> {
    widest(cells).into_iter().chain(projected(cells)).collect()
}

fn projected<'a>(cells: &[&'a Cell<'a>]) -> Vec<Ranking<'a>> {
    rankings(&filtered(cells, |cell| cell.projection().is_some()))
}

pub fn fastest<'a>(cells: &[&'a Cell<'a>]) -> Option<&'a Cell<'a>> {
    cells.iter().copied().min_by(|a, b| a.time.median.total_cmp(&b.time.median))
}

pub fn geometric_mean(ratios: &[Estimate]) -> f64 {
    (ratios.iter().map(|ratio| ratio.median.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

impl<'a> Ranking<'a> {
    pub fn of(cells: &[&'a Cell<'a>]) -> Option<Self> {
        let series = group_by(cells, |cell| &cell.series);
        let mut cells: Vec<_> = series.iter().filter_map(|cells| fastest(cells)).collect();
        cells.sort_by(|a, b| a.time.median.total_cmp(&b.time.median));
        (!cells.is_empty()).then_some(Ranking { cells })
    }

    pub fn best(&self) -> &'a Cell<'a> {
        self.cells[0]
    }

    /// The fastest, and those that noise cannot tell from it.
    pub fn leaders(&self) -> Vec<&'a Cell<'a>> {
        self.cells.iter().copied().filter(|cell| !self.best().time.is_below(cell.time)).collect()
    }

    /// The fastest of those that really lose.
    pub fn runner_up(&self) -> Option<&'a Cell<'a>> {
        self.cells.iter().copied().find(|cell| self.best().time.is_below(cell.time))
    }

    pub fn position(&self, series: &str) -> Option<usize> {
        self.cells.iter().position(|cell| cell.series == series)
    }

    /// How many times as fast `series` is as `other`, if it really is faster.
    pub fn lead(&self, series: &str, other: &str) -> Option<f64> {
        let time = |series| self.position(series).map(|at| self.cells[at].time);
        let (time, other) = time(series).zip(time(other))?;
        time.is_below(other).then(|| other.median / time.median)
    }
}

impl<'a> RankingPair<'a> {
    /// Native beside Spark, wherever both ran two or more series at the same setting.
    pub fn native_and_spark(cells: &[&'a Cell<'a>]) -> Vec<Self> {
        let same_cell = |cell: &'a Cell| (&cell.series, cell.run.partitions);
        let contests = group_by(cells, |cell| {
            (&cell.run.grid, &cell.workload, cell.platform.basis, cell.platform.size())
        });
        let pairs = contests.iter().filter_map(|contest| {
            let twins = group_by(contest, same_cell).into_iter().filter_map(|twins| {
                let on = |engine| twins.iter().copied().find(|cell| cell.run.engine == engine);
                on("native").zip(on("spark"))
            });
            let (native, spark): (Vec<_>, Vec<_>) = twins.unzip();
            Some(RankingPair { first: Ranking::of(&native)?, second: Ranking::of(&spark)? })
        });
        pairs.filter(|pair| pair.first.cells.len() > 1).collect()
    }

    /// Each projection's ranking after that of the same runs as they were measured.
    pub fn measured_and_projected(cells: &[&'a Cell<'a>]) -> Vec<Self> {
        let pairs = projected(cells).into_iter().filter_map(|second| {
            let was_projected =
                |cell: &Cell| second.cells.iter().any(|it| ptr::eq(it.run, cell.run));
            let first = Ranking::of(&filtered(cells, |it| it.is_measured() && was_projected(it)))?;
            Some(RankingPair { first, second })
        });
        pairs.collect()
    }

    /// Each `(a, b)` where `a` really beats `b` on the first platform and really loses on the second.
    pub fn reversals(&self) -> Vec<(&'a str, &'a str)> {
        let series = || self.first.cells.iter().map(|cell| cell.series.as_str());
        let pairs = series().flat_map(|a| series().map(move |b| (a, b)));
        pairs.filter(|(a, b)| self.first.lead(a, b).and(self.second.lead(b, a)).is_some()).collect()
    }
}
