//! Generated workloads that differ in their skew.

use super::frame::{LineLooks, figure, look};
use super::trends::Axis;
use crate::report::cell::Cell;
use crate::report::group::{distinct, distinct_count, filtered, group_by};
use crate::report::names::{strategy_name, table_sizes};
use crate::report::ranking::{Ranking, headline};
use crate::report::svg::{Figure, Key, Look, NEUTRAL, Paint, Panel, Tile, Tiles};
use crate::results::Results;
use crate::wording::{count, factor, listed, number, percent};

pub fn zipf(cells: &[&Cell], results: &Results) -> Figure {
    let axis = Axis {
        title: "Zipf exponent (0 is uniform)",
        value: |cell| Some(skew(cell)?.1),
        label: |cell| number(cell.run.dataset.zipf_exponent.unwrap_or_default()),
        series: |cell| cell.series.clone(),
    };
    let families = families(cells).into_iter().flat_map(|family| {
        let family = filtered(&family, |cell| skew(cell).is_some_and(|(hot, _)| hot == 0.0));
        group_by(&family, |cell| cell.run.right_rows)
    });
    let families = axis.that_vary(families.collect());
    let shown = families.concat();
    let looks = LineLooks::of(&shown, axis.series);
    let panels = families.iter().map(|cells| {
        let sizes = table_sizes(cells[0].run).unwrap_or_default();
        Panel::new(&sizes, &cells[0].platform.to_string(), axis.lines(cells, &looks))
    });
    let subtitle = "Time for the whole join as the fact table's keys grow more skewed, each \
                    strategy at its fastest partition count; lower is better.";
    let figure = figure("Time against skew", subtitle, &shown, results);
    Figure { legend: looks.legend(), panels: panels.collect(), ..figure }
}

pub fn winner_map(cells: &[&Cell], results: &Results) -> Figure {
    let mut families = families(cells);
    families.retain(|cells| {
        distinct_count(cells, skew_label) > 1
            && distinct_count(cells, |cell| cell.run.right_rows) > 1
            && distinct_count(cells, |cell| &cell.series) > 1
    });
    let panels = families.iter().map(|cells| {
        let heading = format!("{} fact rows", count(cells[0].run.left_rows as f64));
        Panel::new(&heading, &cells[0].platform.to_string(), tiles(cells))
    });
    let shown = families.concat();
    let strategies = distinct(&shown, |cell| strategy_name(cell.run));
    let keys = strategies.into_iter().map(|name| (Key::Marker(Look::of(&name)), name));
    let subtitle = "The fastest strategy, and how many times as fast it is as the next. \
                    Strategies that noise cannot tell apart are a tie.";
    Figure {
        legend: keys.chain([(Key::Area(Paint::Outline(NEUTRAL)), "tie".to_owned())]).collect(),
        panels: panels.collect(),
        ..figure("Who wins where", subtitle, &shown, results)
    }
}

/// Cells whose workloads differ in skew and dimension size alone, as far as their runs tell.
fn families<'a>(cells: &[&'a Cell<'a>]) -> Vec<Vec<&'a Cell<'a>>> {
    let cells = Vec::from_iter(headline(cells).into_iter().flat_map(|ranking| ranking.cells));
    let mut families = group_by(&filtered(&cells, |cell| skew(cell).is_some()), |cell| {
        let nulls = cell.run.dataset.null_share.unwrap_or_default().to_bits();
        (&cell.platform, cell.run.left_rows, &cell.run.join_type, nulls)
    });
    // Two workloads in one place must differ in something else.
    families.retain(|cells| {
        distinct_count(cells, |cell| (skew_label(cell), cell.run.right_rows))
            == distinct_count(cells, |cell| &cell.workload)
    });
    families
}

/// The hot key's share and the Zipf exponent.
fn skew(cell: &Cell) -> Option<(f64, f64)> {
    let (hot, zipf) = (cell.run.dataset.hot_share, cell.run.dataset.zipf_exponent);
    hot.or(zipf).map(|_| (hot.unwrap_or_default(), zipf.unwrap_or_default()))
}

fn skew_label(cell: &Cell) -> String {
    match skew(cell).unwrap_or_default() {
        (0.0, 0.0) => "uniform".to_owned(),
        (0.0, zipf) => format!("Zipf {}", number(zipf)),
        (hot, _) => format!("{} hot", percent(hot)),
    }
}

fn tiles(cells: &[&Cell]) -> Tiles {
    let mut cells = cells.to_vec();
    cells.sort_by(|a, b| skew(a).partial_cmp(&skew(b)).unwrap_or(std::cmp::Ordering::Equal));
    let columns = distinct(&cells, skew_label);
    cells.sort_by_key(|cell| std::cmp::Reverse(cell.run.right_rows));
    let rows = group_by(&cells, |cell| cell.run.right_rows).into_iter().map(|row| {
        let at = |column: &String| Ranking::of(&filtered(&row, |it| skew_label(it) == *column));
        let tiles = columns.iter().map(|column| at(column).map(tile));
        (count(row[0].run.right_rows as f64), tiles.collect())
    });
    Tiles {
        x_title: "keys of the fact table",
        y_title: "dimension rows",
        rows: rows.collect(),
        columns,
    }
}

fn tile(ranking: Ranking) -> Tile {
    let (best, leaders) = (ranking.best(), ranking.leaders());
    let label = match (leaders.len(), ranking.runner_up()) {
        (1, Some(next)) => factor(next.time.median / best.time.median),
        (1, None) => "alone".to_owned(),
        _ => "tie".to_owned(),
    };
    let names = listed(leaders.iter().map(|cell| &cell.series));
    let tip = format!("Fastest: {names}\n{}", best.summary());
    Tile { winners: leaders.into_iter().map(look).collect(), label, tip }
}
