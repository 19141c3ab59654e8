//! Results as plain text.

mod comparison;
mod stages;

pub use comparison::comparison;
pub use stages::stages;

use super::cell::cells_of;
use super::group::group_by;
use super::names::run_name;
use crate::results::{Results, Run};
use crate::wording::printable;

/// Who wins each scenario, and the cells that have no time.
pub fn winners(results: &Results) -> String {
    let cells = cells_of(&results.runs);
    let grids = group_by(&Vec::from_iter(&cells), |cell| &cell.run.grid);
    let tables = grids
        .iter()
        .map(|cells| lines(cells[0].run.grid.clone()) + &super::winners::table(cells).to_string());
    Vec::from_iter(tables).join("\n") + &lines(results.runs.iter().filter_map(mishap))
}

/// Why a run has no time, here or on its cluster.
fn mishap(run: &Run) -> Option<String> {
    match (&run.reason, run.projection.as_ref().and_then(|it| it.failure.as_ref())) {
        (Some(reason), _) => Some(format!("{}: {}: {reason}", run_name(run), run.status)),
        (_, Some(why)) => Some(format!("{} would fail on the cluster: {why}", run_name(run))),
        _ => None,
    }
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}
