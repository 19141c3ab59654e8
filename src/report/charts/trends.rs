//! Time as one setting changes: partitions, cores or salts.

use super::frame::{LineLooks, figure, panel};
use crate::report::cell::Cell;
use crate::report::group::{distinct_count, filtered, group_by};
use crate::report::names::{engine_name, series_name};
use crate::report::ranking::{fastest, local};
use crate::report::speedup::speedups;
use crate::report::svg::{Figure, Guide, Key, Line, Lines, Panel, Point, Tick};
use crate::results::Results;
use crate::wording::{counted, factor, number, seconds};

/// A setting that cells differ in. Its values stand evenly spaced, in ascending order.
pub struct Axis {
    pub title: &'static str,
    pub value: fn(&Cell) -> Option<f64>,
    pub label: fn(&Cell) -> String,
    /// Cells of one series make a line.
    pub series: fn(&Cell) -> String,
}

pub fn partitions(cells: &[&Cell], results: &Results) -> Figure {
    let axis = Axis {
        title: "partitions (and as a multiple of the cores)",
        value: |cell| Some(cell.run.partitions as f64),
        label: |cell| format!("{} ({})", cell.run.partitions, factor(cell.partitions_per_core())),
        series: |cell| cell.series.clone(),
    };
    let cells = [local(cells), filtered(cells, |cell| cell.projection().is_some())].concat();
    let contests = axis.that_vary(group_by(&cells, Cell::contest));
    let subtitle = "Time for the whole join; lower is better. A broadcast join has no shuffle, so \
                    its partitions are its input slices.";
    let shown = contests.concat();
    let looks = LineLooks::of(&shown, axis.series);
    Figure {
        legend: looks.legend(),
        panels: contests.iter().map(|it| panel(it[0], axis.lines(it, &looks))).collect(),
        ..figure("Strategies across partition counts", subtitle, &shown, results)
    }
}

pub fn salts(cells: &[&Cell], results: &Results) -> Figure {
    fn salts<'a>(cell: &Cell<'a>) -> Option<&'a String> {
        cell.run.variant.get("salts")
    }
    let axis = Axis {
        title: "salts",
        value: |cell| salts(cell)?.parse().ok(),
        label: |cell| salts(cell).cloned().unwrap_or_default(),
        series: |cell| series_name(cell.run, |setting| setting != "salts"),
    };
    let settings = group_by(cells, |cell| (cell.contest(), cell.run.partitions));
    let settings = axis.that_vary(settings);
    let shown = filtered(&settings.concat(), |cell| salts(cell).is_some());
    let looks = LineLooks::of(&shown, axis.series);
    let unsalted = |cells: &[&Cell]| {
        let time = cells.iter().find(|cell| cell.is("sort-merge"))?.time.median;
        Some(Guide(time, time))
    };
    let panels = settings.iter().map(|cells| {
        let heading = counted(cells[0].run.partitions, "partition");
        let lines = Lines { guide: unsalted(cells), ..axis.lines(cells, &looks) };
        let heading = format!("{}, {heading}", cells[0].workload);
        Panel::new(&heading, &cells[0].platform.to_string(), lines)
    });
    let mut legend = looks.legend();
    if settings.iter().any(|cells| unsalted(cells).is_some()) {
        legend.push((Key::Guide, "sort-merge without salt".to_owned()));
    }
    let subtitle = "Time for the whole join; lower is better. More salts spread a hot key over \
                    more tasks, and copy the other side more often.";
    let figure = figure("How many salts", subtitle, &shown, results);
    Figure { legend, panels: panels.collect(), ..figure }
}

pub fn scaling(cells: &[&Cell], results: &Results) -> Figure {
    let workloads = speedups(cells, &results.machine);
    let shown = Vec::from_iter(workloads.iter().flatten().flatten().map(|step| step.cell));
    let looks = LineLooks::of(&shown, |cell| cell.series.clone());
    let panels = workloads.iter().map(|series| {
        let mut cores = Vec::from_iter(series.iter().flatten().map(|step| step.cell.run.cores));
        cores.sort_unstable();
        cores.dedup();
        let lines = series.iter().map(|steps| Line {
            look: looks.get(&steps[0].cell.series, steps[0].cell),
            points: Vec::from_iter(steps.iter().map(|step| Point {
                x: step.cell.run.cores as f64,
                y: step.speedup,
                tip: step.cell.summary(),
            })),
        });
        let plot = Lines {
            ticks: cores
                .iter()
                .map(|&it| Tick { x: it as f64, label: number(it as f64) })
                .collect(),
            x_title: "cores",
            show_y: factor,
            lines: lines.collect(),
            guide: Some(Guide(1.0, cores[cores.len() - 1] as f64 / cores[0] as f64)),
        };
        let first = series[0][0].cell;
        Panel::new(&first.workload, engine_name(&first.run.engine), plot)
    });
    let subtitle = "Each strategy's speed, relative to its own on the fewest cores; higher is better. Where \
         partitions grow with the cores, smaller tasks can carry it past the ideal.";
    Figure {
        legend: [looks.legend(), vec![(Key::Guide, "ideal".to_owned())]].concat(),
        panels: panels.collect(),
        ..figure("Scaling across cores", subtitle, &shown, results)
    }
}

impl Axis {
    /// The groups in which some series has two or more values.
    pub fn that_vary<'a>(&self, mut groups: Vec<Vec<&'a Cell<'a>>>) -> Vec<Vec<&'a Cell<'a>>> {
        let varies = |series: &Vec<&Cell>| distinct_count(series, self.label) > 1;
        groups.retain(|cells| group_by(&self.on_axis(cells), self.series).iter().any(varies));
        groups
    }

    /// A point is the fastest cell of its series at its value.
    pub fn lines(&self, cells: &[&Cell], looks: &LineLooks) -> Lines {
        let cells = self.on_axis(cells);
        let steps = group_by(&cells, self.label);
        let line = |series: &Vec<&Cell>| {
            let name = (self.series)(series[0]);
            let points = steps.iter().enumerate().filter_map(|(index, step)| {
                let cell = fastest(&filtered(step, |cell| (self.series)(cell) == name))?;
                Some(Point { x: index as f64, y: cell.time, tip: cell.summary() })
            });
            Line { points: points.collect(), look: looks.get(&name, series[0]) }
        };
        let ticks = steps.iter().enumerate();
        Lines {
            ticks: ticks
                .map(|(at, step)| Tick { x: at as f64, label: (self.label)(step[0]) })
                .collect(),
            x_title: self.title,
            show_y: seconds,
            lines: group_by(&cells, self.series).iter().map(line).collect(),
            guide: None,
        }
    }

    /// The cells that have a value, in its order.
    fn on_axis<'a>(&self, cells: &[&'a Cell<'a>]) -> Vec<&'a Cell<'a>> {
        let valued = cells.iter().filter_map(|&cell| Some(((self.value)(cell)?, cell)));
        let mut valued = Vec::from_iter(valued);
        valued.sort_by(|a, b| a.0.total_cmp(&b.0));
        valued.into_iter().map(|(_, cell)| cell).collect()
    }
}
