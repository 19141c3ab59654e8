//! Several runs, a row each.

use super::{items, lines};
use crate::report::caveats::missing;
use crate::report::cell::{Cell, cells_of};
use crate::report::group::group_by;
use crate::results::Run;
use crate::spark::show_bytes;
use crate::wording::{NONE, Table, factor, percent, seconds, time};

/// A table for each workload on each platform, fastest first, and the runs that have no time.
pub fn comparison(runs: &[Run]) -> String {
    let cells = cells_of(runs);
    let contests = group_by(&Vec::from_iter(&cells), Cell::contest);
    let tables = contests.into_iter().map(|mut cells| {
        cells.sort_by(|a, b| a.time.median.total_cmp(&b.time.median));
        let header = [
            "Strategy",
            "Partitions",
            "Time",
            "To fastest",
            "Compute",
            "Charges",
            "Preparation",
            "Longest join task",
            "Of its stage",
            "Shuffle",
            "Memory",
        ];
        let table = Table::new(header, cells.iter().map(|cell| row(cell, cells[0]))).compact();
        lines([format!("{}: {}", cells[0].workload, cells[0].platform)]) + &table.to_string()
    });
    Vec::from_iter(tables).join("\n") + &items(&missing(runs))
}

fn row(cell: &Cell, best: &Cell) -> [String; 11] {
    let or_none = |text: Option<String>| text.unwrap_or(NONE.to_owned());
    let bytes = |bytes| or_none((bytes > 0 && cell.is_measured()).then(|| show_bytes(bytes)));
    let is_tied = !std::ptr::eq(cell, best) && !best.time.is_below(cell.time);
    let (projection, straggler) = (cell.projection(), cell.straggler());
    [
        cell.series.clone(),
        cell.run.partitions.to_string(),
        time(cell.time),
        factor(cell.time.median / best.time.median) + if is_tied { " (tie)" } else { "" },
        or_none(projection.map(|it| seconds(it.compute_seconds))),
        or_none(projection.map(|it| seconds(it.charged_seconds()))),
        or_none(cell.preparation_seconds().map(seconds)),
        or_none(straggler.map(|it| seconds(it.seconds))),
        or_none(straggler.map(|it| percent(it.share_of_stage()))),
        bytes(cell.run.shuffle_bytes()),
        bytes(cell.run.peak_memory_bytes),
    ]
}
