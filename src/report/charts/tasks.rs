//! A run task by task: when and where each ran, and how many rows it got.

use super::frame::{figure, look};
use crate::report::cell::Cell;
use crate::report::provenance;
use crate::report::svg::{
    Column, Columns, Figure, Key, Lanes, NEUTRAL, Paint, Panel, Span, largest,
};
use crate::results::{Results, Stage, StageKind, Task, median};
use crate::spark::show_bytes;
use crate::wording::{count, counted, exact, factor, seconds, straggler};

const OTHER_TASK: Paint = Paint::Tint(NEUTRAL);
const TABLE_BUILD: Paint = Paint::Solid(NEUTRAL);

/// Where and when a task ran on a cell's platform.
#[derive(Clone, Copy)]
struct Placed<'a> {
    stage: &'a Stage,
    index: usize,
    core: usize,
    start: f64,
    seconds: f64,
}

/// For `cells` of one workload on one platform. The longest `tips` tasks of each tell their details.
pub fn timeline(cells: &[&Cell], tips: usize, results: &Results) -> Figure {
    let spans = Vec::from_iter(cells.iter().map(|cell| spans(cell, tips)));
    let until = largest(spans.iter().flatten().map(|span| span.end));
    let panels = cells.iter().zip(spans).map(|(cell, spans)| {
        let lanes = spans.iter().map(|span| span.lane + 1).max().unwrap_or(1);
        let longest = cell.straggler().map(|it| format!("longest join task {}", straggler(it)));
        let plot = Lanes { lanes: lanes.max(cell.platform.cores), until, spans };
        Panel::new(&heading(cell), &longest.unwrap_or_default(), plot)
    });
    let subtitle = format!(
        "{}: {}. A lane for each core, and a bar for each task of the median run. Tasks that join \
         have their strategy's colour.",
        cells[0].workload, cells[0].platform
    );
    let legend = [(OTHER_TASK, "other tasks"), (TABLE_BUILD, "building the broadcast table")];
    Figure {
        legend: legend.map(|(paint, name)| (Key::Area(paint), name.to_owned())).to_vec(),
        panels: panels.collect(),
        columns: 1,
        ..figure("Task timeline", &subtitle, cells, results)
    }
}

/// For `cells` of one workload on one platform. Stages of up to `tips` tasks tell their details.
pub fn partition_sizes(cells: &[&Cell], tips: usize, results: &Results) -> Figure {
    let stages =
        cells.iter().filter_map(|cell| Some((cell, cell.run.slowest_stage(StageKind::Join)?)));
    let stages = Vec::from_iter(stages.filter(|(_, stage)| !stage.tasks.is_empty()));
    let rows = |stage: &Stage| Vec::from_iter(stage.tasks.iter().map(|it| it.input_rows() as f64));
    let highest = largest(stages.iter().flat_map(|(_, stage)| rows(stage)));
    let panels = stages.iter().map(|(cell, stage)| {
        let (median, most) = (median(rows(stage)), largest(rows(stage)));
        let columns = rows(stage).into_iter().enumerate().map(|(index, value)| {
            let tells = stage.tasks.len() <= tips || value == most && most > median;
            Column {
                value,
                tip: tells.then(|| format!("task {index}: {} rows", exact(value as u64))),
            }
        });
        let paint = Paint::Solid(look(cell).colour);
        let plot = Columns {
            columns: columns.collect(),
            paint,
            median,
            highest,
            x_title: "tasks, in order",
        };
        let skew =
            if median > 0.0 { format!(" ({})", factor(most / median)) } else { String::new() };
        Panel::new(
            &heading(cell),
            &format!("median {}, max {}{skew}", count(median), count(most)),
            plot,
        )
    });
    let subtitle = format!(
        "{}: {}. Rows read by each task of the slowest join stage.",
        cells[0].workload, cells[0].platform
    );
    Figure {
        legend: vec![(Key::Guide, "median".to_owned())],
        panels: panels.collect(),
        // Rows are counted, not timed or projected.
        provenance: "counted rows".to_owned(),
        modelled: false,
        footnote: provenance::machine(&results.machine) + ". No projection's scale is applied.",
        ..figure("Partition sizes", &subtitle, cells, results)
    }
}

fn heading(cell: &Cell) -> String {
    format!("{}, {}", cell.series, counted(cell.run.partitions, "partition"))
}

fn spans(cell: &Cell, tips: usize) -> Vec<Span> {
    let mut tasks = Vec::new();
    let mut builds = Vec::new();
    for stage in &cell.run.stages {
        let placed = placed(cell, stage);
        builds.extend(table_build(cell, stage, &placed));
        tasks.extend(placed);
    }
    tasks.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let tasks = tasks.iter().enumerate().map(|(rank, task)| Span {
        lane: task.core,
        start: task.start,
        end: task.start + task.seconds,
        paint: match task.stage.kind {
            StageKind::Join => Paint::Solid(look(cell).colour),
            // On Spark these tasks only collect the rows, and the driver builds the table.
            StageKind::Broadcast if cell.run.engine == "native" => TABLE_BUILD,
            _ => OTHER_TASK,
        },
        tip: (rank < tips).then(|| details(task)),
    });
    tasks.chain(builds).collect()
}

fn placed<'a>(cell: &Cell, stage: &'a Stage) -> Vec<Placed<'a>> {
    let places: Vec<_> = match cell.projection() {
        Some(projection) => {
            let tasks = projection.stage(stage.id).into_iter().flat_map(|stage| &stage.tasks);
            tasks.map(|task| (task.core, task.start_s, task.seconds)).collect()
        }
        None => {
            stage.tasks.iter().map(|it| (it.core.unwrap_or(0), it.start_s, it.seconds)).collect()
        }
    };
    let places = places.into_iter().zip(0..stage.tasks.len());
    places
        .map(|((core, start, seconds), index)| Placed { stage, index, core, start, seconds })
        .collect()
}

/// The driver builds a broadcast table once the stage's tasks have ended.
fn table_build(cell: &Cell, stage: &Stage, tasks: &[Placed]) -> Option<Span> {
    let start = largest(tasks.iter().map(|task| task.start + task.seconds));
    let took = stage.driver_seconds * cell.projection().map_or(1.0, |it| it.scale);
    let tip = Some(format!("building the broadcast table: {}", seconds(took)));
    (took > 0.0).then_some(Span { lane: 0, start, end: start + took, paint: TABLE_BUILD, tip })
}

fn details(placed: &Placed) -> String {
    let Placed { stage, index, core, .. } = placed;
    let task: &Task = &stage.tasks[*index];
    let bytes = [
        ("shuffle read", task.shuffle_read_bytes),
        ("shuffle write", task.shuffle_write_bytes),
        ("memory", task.memory_bytes),
        ("spill", task.spill_bytes),
    ];
    let bytes = bytes.into_iter().filter(|(_, bytes)| *bytes > 0);
    let bytes = Vec::from_iter(bytes.map(|(name, bytes)| format!("{name} {}", show_bytes(bytes))));
    format!(
        "stage {} ({}), task {index}\n{} on core {core}\nrows: {} left, {} right, {} out\n{}",
        stage.id,
        stage.name,
        seconds(placed.seconds),
        exact(task.left_rows),
        exact(task.right_rows),
        exact(task.output_rows),
        bytes.join(", "),
    )
}
