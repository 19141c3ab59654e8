//! The table of who wins where.

use super::cell::Cell;
use super::ranking::{self, Ranking};
use crate::wording::{NONE, Table, factor, time};

/// A row for each workload on the most cores it ran on, and for each projection.
pub fn table(cells: &[&Cell]) -> Table {
    let header = ["Scenario", "Where", "Fastest", "Partitions", "Time", "Next", "Slower by"];
    Table::new(header, ranking::headline(cells).into_iter().map(row)).compact()
}

fn row(ranking: Ranking) -> [String; 7] {
    let (best, next) = (ranking.best(), ranking.runner_up());
    let leaders = Vec::from_iter(ranking.leaders().iter().map(|cell| cell.series.as_str()));
    [
        best.workload.clone(),
        best.platform.to_string(),
        leaders.join(" = "),
        best.run.partitions.to_string(),
        time(best.time),
        next.map_or(NONE.into(), |next| next.series.clone()),
        next.map_or(NONE.into(), |next| factor(next.time.median / best.time.median)),
    ]
}
