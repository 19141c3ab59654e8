//! Strategies as bars, fastest first: on one platform, or on two side by side.

use super::frame::{figure, look, panel};
use crate::report::cell::{Cell, Platform};
use crate::report::ranking::{Ranking, RankingPair};
use crate::report::svg::{
    Bar, Bars, Figure, Key, Link, LinkedBars, NEUTRAL, Paint, Panel, Segment,
};
use crate::results::Results;
use crate::wording::{counted, listed_briefly, seconds};

const CHARGES: Paint = Paint::Outline(NEUTRAL);

pub fn times(rankings: &[Ranking], results: &Results) -> Figure {
    let rankings = Vec::from_iter(rankings.iter().filter(|ranking| ranking.cells.len() > 1));
    let cells = Vec::from_iter(rankings.iter().flat_map(|ranking| ranking.cells.clone()));
    let bar = |cell: &&Cell| Bar {
        label: format!("{}, {}", cell.series, counted(cell.run.partitions, "partition")),
        note: preparation(cell).unwrap_or_default(),
        ..bar(cell)
    };
    let panels =
        rankings.iter().map(|it| panel(it.best(), Bars(it.cells.iter().map(bar).collect())));
    let subtitle = "Time for the whole join, each strategy at its fastest partition count. \
                    Shorter is better, and each panel has its own scale.";
    Figure {
        panels: panels.collect(),
        ..figure("Which join is fastest", subtitle, &cells, results)
    }
}

/// The projected `cells` of one workload, with each charge spelt out.
pub fn projected_times(cells: &[&Cell], results: &Results) -> Figure {
    let bars = cells.iter().filter_map(|cell| {
        let projection = cell.projection()?;
        let costs = [("compute", projection.compute_seconds)].into_iter();
        let costs = costs.chain(projection.charges.named()).filter(|(_, took)| *took > 0.0);
        let costs = costs.map(|(name, took)| format!("{name} {}", seconds(took)));
        Some(Bar { note: Vec::from_iter(costs).join(" · "), ..bar(cell) })
    });
    let subtitle = "The tasks' own time, and what a cluster would add to it.";
    Figure {
        legend: projection_legend(),
        panels: vec![panel(cells[0], Bars(bars.collect()))],
        ..figure("Compute and charges", subtitle, cells, results)
    }
}

pub fn machine_and_cluster(cells: &[&Cell], results: &Results) -> Figure {
    let title = "This machine beside a cluster";
    let subtitle = "Time for the whole join: as measured, and with the same tasks replayed on a \
                    cluster. Each side has its own scale; coloured lines mark a change of rank.";
    let pairs = RankingPair::measured_and_projected(cells);
    Figure { legend: projection_legend(), ..side_by_side(title, subtitle, &pairs, cells, results) }
}

pub fn native_and_spark(cells: &[&Cell], results: &Results) -> Figure {
    let subtitle = "Time for the same join on joinlab's engine and on Apache Spark. Each side has \
                    its own scale; coloured lines mark where the rankings really differ.";
    let pairs = RankingPair::native_and_spark(cells);
    let figure = side_by_side("Native beside Spark", subtitle, &pairs, cells, results);
    Figure { legend: if figure.modelled { projection_legend() } else { Vec::new() }, ..figure }
}

fn side_by_side(
    title: &str,
    subtitle: &str,
    pairs: &[RankingPair],
    cells: &[&Cell],
    results: &Results,
) -> Figure {
    let shown = pairs.iter().flat_map(|pair| pair.first.cells.iter().chain(&pair.second.cells));
    Figure {
        panels: pairs.iter().map(|pair| linked_panel(pair, cells)).collect(),
        ..figure(title, subtitle, &Vec::from_iter(shown.copied()), results)
    }
}

fn linked_panel(pair: &RankingPair, cells: &[&Cell]) -> Panel {
    let reversals = pair.reversals();
    let links = pair.first.cells.iter().enumerate().filter_map(|(row, cell)| {
        let rows = [row, pair.second.position(&cell.series)?];
        let is_reversed = reversals.iter().any(|&(a, b)| a == cell.series || b == cell.series);
        Some(Link { rows, look: look(cell), emphasised: is_reversed })
    });
    let sides = [&pair.first, &pair.second];
    let plot = LinkedBars {
        headings: sides.map(|ranking| ranking.best().platform.to_string()),
        sides: sides.map(|ranking| Bars(ranking.cells.iter().map(|cell| bar(cell)).collect())),
        links: links.collect(),
    };
    Panel::new(&pair.first.best().workload, &left_out(pair, cells).join(" "), plot)
}

/// What the bars of `pair` do not show.
fn left_out(pair: &RankingPair, cells: &[&Cell]) -> Vec<String> {
    let best = pair.second.best();
    let failing = cells.iter().filter(|cell| {
        let failed = cell.run.projection.as_ref().filter(|it| it.failure.is_some());
        cell.workload == best.workload
            && failed.is_some_and(|it| Platform::projected(cell.run, it) == best.platform)
    });
    let prepared = pair.second.cells.iter().filter(|cell| cell.run.preparation_seconds.is_some());
    let sentence = |opening: &str, cells: Vec<&&Cell>| {
        let names = listed_briefly(cells.iter().map(|cell| &cell.series));
        (!cells.is_empty()).then(|| format!("{opening} {names}."))
    };
    let failing = sentence("Would run out of memory:", failing.collect());
    failing.into_iter().chain(sentence("Preparation is left out of", prepared.collect())).collect()
}

fn bar(cell: &Cell) -> Bar {
    let segment = |length, paint| Segment { length, paint, tip: cell.summary() };
    let segments = match cell.projection() {
        Some(projection) => vec![
            segment(projection.compute_seconds, look(cell).paint()),
            segment(projection.charged_seconds(), CHARGES),
        ],
        None => vec![segment(cell.time.median, look(cell).paint())],
    };
    Bar {
        look: look(cell),
        label: cell.series.clone(),
        value: seconds(cell.time.median),
        segments,
        interval: Some((cell.time.low, cell.time.high)),
        note: String::new(),
    }
}

fn preparation(cell: &Cell) -> Option<String> {
    Some(format!("after {} of preparation", seconds(cell.preparation_seconds()?)))
}

fn projection_legend() -> Vec<(Key, String)> {
    vec![
        (Key::Area(Paint::Dashed(NEUTRAL)), "projected compute".to_owned()),
        (Key::Area(CHARGES), "charges: launch, network, broadcast, spill".to_owned()),
    ]
}
