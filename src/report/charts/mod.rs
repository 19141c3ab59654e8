//! From cells to figures. Each function draws nothing unless the cells hold its data.

mod frame;
mod phases;
mod ranked;
mod skew;
mod tasks;
mod trends;

pub use frame::{figure, look};
pub use phases::phases;
pub use ranked::projected_times;
pub use tasks::{partition_sizes, timeline};

use super::cell::Cell;
use super::ranking;
use super::svg::Figure;
use crate::results::Results;

/// More panels than this make a chart too tall to publish, so it continues in another.
const MOST_PANELS: usize = 12;

pub struct Chart {
    /// The stem of its file.
    pub name: String,
    pub figure: Figure,
}

/// Every chart that the cells of one grid have the data for.
pub fn of_grid(cells: &[&Cell], results: &Results) -> Vec<Chart> {
    let (map, mut widest) = (skew::winner_map(cells, results), ranking::widest(cells));
    // For many workloads, the map or the winners table says as much as a panel for each.
    let is_mapped = !map.panels.is_empty() && widest.len() > MOST_PANELS / 2;
    if is_mapped || widest.len() > MOST_PANELS {
        widest.clear();
    }
    let figures = [
        ("times", ranked::times(&widest, results)),
        ("cluster", ranked::machine_and_cluster(if is_mapped { &[] } else { cells }, results)),
        ("engines", ranked::native_and_spark(cells, results)),
        ("partitions", trends::partitions(cells, results)),
        ("scaling", trends::scaling(cells, results)),
        ("winner-map", map),
        ("zipf", skew::zipf(cells, results)),
        ("salts", trends::salts(cells, results)),
        ("phases", phases(&Vec::from_iter(widest.into_iter().map(|it| it.cells)), results)),
    ];
    named(cells[0].run.grid.as_deref(), figures)
}

/// The few charts that show the evidence for a rule of thumb.
pub fn of_rule(cells: &[&Cell], results: &Results) -> Vec<Chart> {
    let engines = ranked::native_and_spark(cells, results);
    let mut figures = vec![("partitions", trends::partitions(cells, results))];
    if !engines.panels.is_empty() {
        figures.push(("engines", engines));
    } else if cells.iter().any(|cell| cell.projection().is_some()) {
        figures.push(("cluster", ranked::machine_and_cluster(cells, results)));
    } else {
        figures.push(("times", ranked::times(&ranking::widest(cells), results)));
    }
    named(cells[0].run.grid.as_deref(), figures)
}

/// A chart for each page of each figure's panels, and so none for a figure without any.
pub fn named(
    grid: Option<&str>,
    figures: impl IntoIterator<Item = (&'static str, Figure)>,
) -> Vec<Chart> {
    let mut charts = Vec::new();
    for (name, mut figure) in figures {
        let name = grid.map_or(name.to_owned(), |grid| format!("{}-{name}", file_stem(grid)));
        for panels in std::mem::take(&mut figure.panels).chunks(MOST_PANELS) {
            let figure = Figure { panels: panels.to_vec(), ..figure.clone() };
            charts.push(Chart { name: name.clone(), figure });
        }
    }
    charts
}

fn file_stem(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    if words.is_empty() {
        "grid".to_owned()
    } else {
        words.to_lowercase().chars().take(40).collect()
    }
}
