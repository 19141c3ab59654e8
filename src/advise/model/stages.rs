//! A plan as the stages and tasks that Spark makes of it.

use anyhow::{Context, Result};

use super::operators::{TaskBuilder, chance_of_a_row};
use super::{BroadcastSize, Outline, StageOutline, TaskOutline, Unit, Work};
use crate::explain::Situation;
use crate::plan::{Branch, Distribution, Join, Plan, Step};
use crate::results::StageKind;
use crate::spark::aqe::{Read, Revision};
use crate::spark::{Conf, Operator, Side, Sides};
use crate::stats::{Bin, KeyStats};

pub fn outline(situation: &Situation, plan: &Plan, conf: &Conf) -> Result<Outline> {
    let keys = situation.stats.keys.as_ref().context("the join has no key counts")?;
    let mut stager = Stager { situation, keys, conf, outline: Outline::default() };
    // A union runs the last tasks of all its branches as one stage.
    let mut tasks = Vec::new();
    for branch in &plan.branches {
        tasks.extend(match branch {
            Branch::Join(join) => stager.join(join)?,
            Branch::Unmatched { side, .. } => stager.null_keys(*side),
        });
    }
    if plan.branches.len() > 1 {
        for TaskOutline { task, work } in &mut tasks {
            *work = work.and(Unit::UnionRow, task.output_rows as f64);
        }
    }
    let name = Vec::from_iter(stager.outline.operators.iter().map(|(join, _)| join.to_string()));
    let everything = (0..stager.outline.stages.len()).collect();
    stager.push(StageOutline::new(StageKind::Join, name.join(", "), everything, tasks));
    Ok(stager.outline)
}

struct Stager<'a> {
    situation: &'a Situation,
    keys: &'a KeyStats,
    conf: &'a Conf,
    outline: Outline,
}

impl<'a> Stager<'a> {
    /// Adds the stages that feed `join`, and returns its own tasks.
    fn join(&mut self, join: &Join) -> Result<Vec<TaskOutline>> {
        match join.inputs.left.distribution {
            Distribution::Exchange { partitions } => {
                Ok(self.shuffled(join, &self.keys.place(&join.inputs, partitions)?))
            }
            Distribution::Bucketed { buckets } => {
                Ok(self.bucketed(&self.keys.place(&join.inputs, buckets)?))
            }
            _ => {
                let is_hashed = join.operator == Operator::BroadcastHashJoin;
                let build = join.build_side.filter(|_| is_hashed);
                let build =
                    build.with_context(|| format!("a {} is not modelled", join.operator))?;
                Ok(self.broadcast(build, &self.keys.place(&join.inputs, 1)?[0]))
            }
        }
    }

    fn broadcast(&mut self, build: Side, all: &Bin) -> Vec<TaskOutline> {
        self.outline.operators.push((Operator::BroadcastHashJoin, Some(build)));
        let sources = self.scan(build, all).map(|(task, part)| (task, part.load.rows[build]));
        self.collect(build, all, sources.collect(), Vec::new());
        if self.keys.join_type.preserves(build) {
            // One more pass finds the keys that matched, and so the rows that did not.
            let tasks = self.scan(build.other(), all).map(|(task, _)| task.finish()).collect();
            self.push(StageOutline::new(StageKind::Map, "matched keys".into(), Vec::new(), tasks));
        }
        let probe = |(task, part): (TaskBuilder<'a>, Bin)| {
            task.probe(build, all, &part).output(part.load.output).finish()
        };
        self.scan(build.other(), all).map(probe).collect()
    }

    /// The stage in which each of `sources` sends its rows to the driver.
    fn collect(
        &mut self,
        side: Side,
        all: &Bin,
        sources: Vec<(TaskBuilder<'a>, u64)>,
        parents: Vec<usize>,
    ) {
        let size =
            BroadcastSize::of(&self.situation.stats, side, all.load.rows[side], all.keys(side));
        let send =
            |(task, rows): (TaskBuilder<'a>, u64)| task.collect(side, rows, size.memory_bytes);
        let tasks = sources.into_iter().map(send).map(TaskBuilder::finish).collect();
        let stage =
            StageOutline::new(StageKind::Broadcast, format!("broadcast {side}"), parents, tasks);
        let driver = Work::of(Unit::BroadcastRow, size.rows as f64)
            .and(Unit::BroadcastByte, size.memory_bytes as f64);
        self.push(StageOutline { driver, ..stage });
        self.outline.broadcasts.push(size);
    }

    fn shuffled(&mut self, join: &Join, bins: &[Bin]) -> Vec<TaskOutline> {
        // Without AQE, Spark starts no shuffle before every broadcast is built.
        let earlier = Vec::from_iter(0..self.outline.stages.len());
        let maps = Sides::from_fn(|side| self.push(self.map_stage(side, bins, earlier.clone())));
        let revision = self.situation.adapt(join, bins, self.conf);
        let Revision { operator, build_side, tasks, notes, .. } =
            revision.unwrap_or_else(|| self.unrevised(join, bins.len()));
        self.outline.notes.extend(notes);
        self.outline.operators.push((operator, build_side));

        let all = Bin::merged(bins);
        if let (Operator::BroadcastHashJoin, Some(build)) = (operator, build_side) {
            let (mappers, rows) = (self.situation.mappers(build), all.load.rows[build]);
            let part = rows / mappers as u64;
            let sources = (0..mappers).map(|_| (self.task().fetch(build, part, 1), part));
            self.collect(build, &all, sources.collect(), vec![maps[build]]);
        }
        let is_salted = join.inputs.left.steps.iter().any(|step| !matches!(step, Step::Filter(_)));
        let joining = |reads: &Sides<Read>| {
            let bin = self.read(reads, bins, build_side.map_or(Side::Left, Side::other));
            let fetch = |task: TaskBuilder<'a>, side: Side| {
                task.fetch(side, bin.load.rows[side], reads[side].mappers.len())
            };
            let both = || Side::BOTH.into_iter().fold(self.task(), fetch);
            let task = match (operator, build_side) {
                (Operator::BroadcastHashJoin, Some(build)) => {
                    fetch(self.task(), build.other()).probe(build, &all, &bin)
                }
                (_, Some(build)) => both().build(build, &bin).probe(build, &bin, &bin),
                (_, None) => {
                    both().sort(Side::Left, &bin, is_salted).sort(Side::Right, &bin, is_salted)
                }
            };
            task.output(bin.load.output).finish()
        };
        tasks.iter().map(joining).collect()
    }

    /// One task for each partition.
    fn unrevised(&self, join: &Join, partitions: usize) -> Revision {
        let reads = |partition: usize| {
            let read = |side| Read {
                partitions: partition..partition + 1,
                mappers: 0..self.situation.mappers(side),
            };
            Sides::from_fn(read)
        };
        Revision {
            operator: join.operator,
            build_side: join.build_side,
            tasks: (0..partitions).map(reads).collect(),
            is_skew_join: false,
            notes: Vec::new(),
        }
    }

    /// The rows of a task that reads `reads`, in the partitions of the `streamed` side.
    fn read(&self, reads: &Sides<Read>, bins: &[Bin], streamed: Side) -> Bin {
        let share =
            |side: Side| reads[side].mappers.len() as f64 / self.situation.mappers(side) as f64;
        Bin::merged(&bins[reads[streamed].partitions.clone()]).sampled(Sides::from_fn(share))
    }

    fn map_stage(&self, side: Side, bins: &[Bin], parents: Vec<usize>) -> StageOutline {
        let mappers = self.situation.mappers(side);
        let blocks: f64 =
            bins.iter().map(|bin| chance_of_a_row(bin.load.rows[side], mappers)).sum();
        let write = |(task, part): (TaskBuilder<'a>, Bin)| {
            let rows = part.load.rows[side];
            task.write(side, rows, blocks.min(rows as f64), bins.len()).finish()
        };
        let tasks = self.scan(side, &Bin::merged(bins)).map(write).collect();
        StageOutline::new(StageKind::Map, format!("shuffle {side}"), parents, tasks)
    }

    fn bucketed(&mut self, bins: &[Bin]) -> Vec<TaskOutline> {
        self.outline.operators.push((Operator::SortMergeJoin, None));
        for side in Side::BOTH {
            let position = self.outline.preparation.len();
            let map = self.map_stage(side, bins, position.checked_sub(1).into_iter().collect());
            let store = |bin: &Bin| {
                let (rows, mappers) = (bin.load.rows[side], self.situation.mappers(side));
                self.task().fetch(side, rows, mappers).store(side, rows).finish()
            };
            let tasks = bins.iter().map(store).collect();
            let store =
                StageOutline::new(StageKind::Other, format!("store {side}"), vec![position], tasks);
            self.outline.preparation.extend([map, store]);
        }
        let merge = |bin: &Bin| {
            let load = |task: TaskBuilder<'a>, side| {
                task.scan(side, bin.load.rows[side]).sort(side, bin, false)
            };
            Side::BOTH.into_iter().fold(self.task(), load).output(bin.load.output).finish()
        };
        bins.iter().map(merge).collect()
    }

    fn null_keys(&self, side: Side) -> Vec<TaskOutline> {
        let nulls = self.keys.nulls().rows[side];
        let share =
            nulls as f64 / self.situation.stats.tables[side].rows.unwrap_or(0).max(1) as f64;
        let pass = |&rows: &u64| {
            // Parquet's statistics let a scan skip every row group that has no nulls.
            let scanned = if nulls == 0 { 0 } else { rows };
            self.task().scan(side, scanned).output((rows as f64 * share) as u64).finish()
        };
        self.situation.scans[side].iter().map(pass).collect()
    }

    /// Each task that scans `side`, with its part of `all`.
    fn scan(&self, side: Side, all: &Bin) -> impl Iterator<Item = (TaskBuilder<'a>, Bin)> {
        let scans = &self.situation.scans[side];
        let total = scans.iter().sum::<u64>().max(1) as f64;
        scans.iter().map(move |&rows| {
            let share = |of: Side| if of == side { rows as f64 / total } else { 1.0 };
            (self.task().scan(side, rows), all.sampled(Sides::from_fn(share)))
        })
    }

    fn task(&self) -> TaskBuilder<'a> {
        TaskBuilder::new(&self.situation.stats, self.conf)
    }

    /// Returns the stage's position.
    fn push(&mut self, stage: StageOutline) -> usize {
        self.outline.stages.push(stage);
        self.outline.stages.len() - 1
    }
}

impl StageOutline {
    fn new(
        kind: StageKind,
        name: String,
        parents: Vec<usize>,
        mut tasks: Vec<TaskOutline>,
    ) -> Self {
        let rows = |outline: &&mut TaskOutline| {
            outline.task.input_rows().saturating_add(outline.task.output_rows)
        };
        if let Some(largest) = tasks.iter_mut().rev().max_by_key(rows) {
            largest.work = largest.work.and(Unit::Stage, 1.0);
        }
        StageOutline { kind, name, parents, tasks, driver: Work::default() }
    }
}
