//! What lets a chart stand alone: where its figures come from, and how far to trust them.

use crate::report::cell::Cell;
use crate::report::group::{distinct, filtered, group_by};
use crate::report::names::strategy_name;
use crate::report::provenance;
use crate::report::svg::{Figure, Key, Look, Panel, Plot};
use crate::results::Results;
use crate::wording::{counted, listed};

/// A figure about `cells`, still without a legend or panels.
pub fn figure(title: &str, subtitle: &str, cells: &[&Cell], results: &Results) -> Figure {
    let mut footnote = vec![provenance::machine(&results.machine) + "."];
    footnote.extend(uncertainty(cells));
    footnote.extend(provenance::doubts(cells, results));
    Figure {
        title: title.to_owned(),
        subtitle: subtitle.to_owned(),
        provenance: provenance_of(cells),
        modelled: cells.iter().any(|cell| !cell.is_measured()),
        columns: 2,
        footnote: footnote.join(" "),
        ..Figure::default()
    }
}

/// A plot about one workload on one platform, which are those of `cell`.
pub fn panel(cell: &Cell, plot: impl Plot + 'static) -> Panel {
    Panel::new(&cell.workload, &cell.conditions(), plot)
}

pub fn look(cell: &Cell) -> Look {
    Look::of(&strategy_name(cell.run)).hollow_if(!cell.is_measured())
}

/// A line's look for each series among some cells. Series of one strategy differ in their dashes.
pub struct LineLooks(Vec<(String, Look)>);

impl LineLooks {
    pub fn of(cells: &[&Cell], series: impl Fn(&Cell) -> String) -> Self {
        let strategies = group_by(cells, |cell| strategy_name(cell.run));
        let looks = strategies.iter().flat_map(|cells| {
            let look = Look::of(&strategy_name(cells[0].run));
            let names = distinct(cells, &series).into_iter().enumerate();
            names.map(move |(index, name)| (name, look.variant(index)))
        });
        LineLooks(looks.collect())
    }

    pub fn get(&self, series: &str, cell: &Cell) -> Look {
        let known = self.0.iter().find(|(name, _)| name == series);
        known.map_or(look(cell), |(_, look)| look.hollow_if(!cell.is_measured()))
    }

    pub fn legend(&self) -> Vec<(Key, String)> {
        self.0.iter().map(|(name, look)| (Key::Line(*look), name.clone())).collect()
    }
}

fn provenance_of(cells: &[&Cell]) -> String {
    match distinct(cells, |cell| cell.platform.provenance())[..] {
        [ref only] => only.clone(),
        _ => listed(distinct(cells, |cell| cell.platform.basis)),
    }
}

fn uncertainty(cells: &[&Cell]) -> Vec<String> {
    let mut sentences = Vec::new();
    let samples = || cells.iter().filter(|it| it.is_measured()).map(|it| it.time.samples);
    if let Some((fewest, most)) = samples().min().zip(samples().max()) {
        let runs = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
        sentences.push(match (fewest, most) {
            (_, 1) => "One run each, so the noise is unknown.".to_owned(),
            (_, ..6) => format!("Medians of {runs} runs, with their range."),
            (..6, _) => {
                format!("Medians of {runs} runs, with 95% intervals (ranges under 6 runs).")
            }
            _ => format!("Medians of {runs} runs, with 95% intervals."),
        });
    }
    let noisy = filtered(cells, |cell| cell.time.is_noisy());
    if !noisy.is_empty() {
        sentences.push(format!("Noisy: {} of {}.", noisy.len(), counted(cells.len(), "cell")));
    }
    if cells.iter().any(|cell| cell.projection().is_some()) {
        sentences.push("Projections replay this machine's tasks and have no interval.".to_owned());
    }
    sentences
}
