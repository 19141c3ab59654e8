//! A group's cells on our own engine.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::cell::Planned;
use super::trial::Repeat;
use super::{Cell, Destination, Group, Loaded, Overhead, Protocol, memory};
use crate::engine::{Engine, Execution, Job, Output, Prepared};
use crate::plan::{Distribution, Plan};
use crate::results::{Answer, OutputMode, Run};
use crate::spark::{Side, Sides};
use crate::table::Writer;
use crate::{reference, stats};

/// A group's tables in memory, and the workers for each of its counts of cores.
pub(super) struct Native<'a> {
    pub group: &'a Group,
    protocol: &'a Protocol,
    loaded: Loaded,
    /// Made before the tables are read, so that a bad path costs no time.
    writer: Option<Writer>,
    expected: Option<Answer>,
    checksums: Sides<Option<String>>,
    engines: BTreeMap<usize, Rc<Engine>>,
}

impl<'a> Native<'a> {
    pub fn load(group: &'a Group, protocol: &'a Protocol, overhead: &mut Overhead) -> Result<Self> {
        let writer = match &protocol.destination {
            Destination::File(path) => {
                Some(Writer::create(path, group.workload.query()?.output_schema())?)
            }
            _ => None,
        };
        let loaded = timed(&mut overhead.loading, || group.workload.load())?;
        let (mut expected, mut checksums) = (None, Sides::default());
        if protocol.check {
            let answer = || reference::answer(&loaded.query, loaded.tables.as_ref());
            expected = Some(timed(&mut overhead.checking, answer)?);
            checksums = timed(&mut overhead.checking, || loaded.checksums());
        }
        let engines = BTreeMap::new();
        Ok(Native { group, protocol, loaded, writer, expected, checksums, engines })
    }

    pub fn prepare(&mut self, cell: &Cell, mut run: Run) -> Result<Repeat> {
        let engine = self.engine(cell.cores)?;
        let job = self.loaded.job(self.group, cell, &mut run)?;
        let prepared = engine.prepare(job)?;
        if let Some(bucketing) = prepared.bucketing {
            run.preparation_seconds = Some(bucketing.as_secs_f64());
        }
        run.pinned_cpus = engine.pinned_cpus();
        if run.pinned_cpus.is_none() {
            run.notes.push("The workers could not each be pinned to a CPU.".to_owned());
        }
        run.checked = self.expected.is_some();
        Sides { left: run.dataset.left_checksum, right: run.dataset.right_checksum } =
            self.checksums.clone();
        run.output = match self.protocol.destination {
            Destination::Checksum => OutputMode::Checksum,
            Destination::Memory => OutputMode::Materialised,
            Destination::File(_) => OutputMode::File,
        };
        let mut join =
            Join { engine, prepared, writer: self.writer.take(), expected: self.expected, run };
        if self.protocol.destination == Destination::Memory {
            let needed = memory::of_output(self.group, join.output_rows()?)?;
            memory::ensure_fits("the output", needed, memory::available(), "drop --materialise")?;
        }
        Ok(Box::new(move || join.repeat()))
    }

    fn engine(&mut self, cores: usize) -> Result<Rc<Engine>> {
        Ok(Rc::clone(match self.engines.entry(cores) {
            Entry::Occupied(started) => started.into_mut(),
            Entry::Vacant(entry) => entry.insert(Rc::new(Engine::start(cores)?)),
        }))
    }
}

impl Loaded {
    /// Plans `cell` and slices its input, noting in `run` what that took and gave.
    pub(super) fn job(&self, group: &Group, cell: &Cell, run: &mut Run) -> Result<Job> {
        let Loaded { query, tables } = self;
        let Planned { plan, finding_hot_keys } =
            cell.plan(query, group.workload.sizes(&cell.conf)?, |side, options| {
                stats::hot_keys(query, side, &tables[side], &options.conf, options.seed)
            })?;
        let conf = cell.effective_conf();
        let streamed = streamed_side(&plan);
        let inputs = Sides::from_fn(|side| {
            let asked = cell.partitions.filter(|_| streamed == Some(side));
            let for_cluster = cell.cluster.and(conf.default_parallelism);
            tables[side].partitions(&conf, cell.cores, asked.or(for_cluster))
        });
        run.preparation_seconds = finding_hot_keys.map(|time| time.as_secs_f64());
        run.partitions = streamed.map_or(conf.shuffle_partitions, |side| inputs[side].len());
        Ok(Job { plan, inputs, conf })
    }

    pub(super) fn checksums(&self) -> Sides<Option<String>> {
        self.tables.as_ref().map(|table| Some(format!("{:016x}", table.checksum())))
    }
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = work();
    *total += start.elapsed();
    outcome
}

/// The side whose slices are the join's tasks, in a plan without a shuffle.
fn streamed_side(plan: &Plan) -> Option<Side> {
    let join = plan.joins().next().filter(|_| !plan.shuffles())?;
    Side::BOTH.into_iter().find(|&side| join.inputs[side].distribution == Distribution::InPlace)
}

/// A cell that is ready to be timed.
struct Join {
    engine: Rc<Engine>,
    prepared: Prepared,
    writer: Option<Writer>,
    expected: Option<Answer>,
    run: Run,
}

impl Join {
    fn output_rows(&self) -> Result<u64> {
        let counted = || Ok(self.execute(Output::Checksum)?.rows);
        self.expected.map_or_else(counted, |answer| Ok(answer.rows))
    }

    fn repeat(&mut self) -> Result<Run> {
        let execution = match self.writer.take() {
            Some(writer) => self.execute_into(writer)?,
            None if self.run.output == OutputMode::Materialised => {
                self.execute(Output::Materialise)?
            }
            None => self.execute(Output::Checksum)?,
        };
        let Execution { elapsed, rows, mut stages, operators, notes, peak_memory_bytes, .. } =
            execution;
        for task in stages.iter_mut().flat_map(|stage| &mut stage.tasks) {
            task.median_seconds = task.seconds;
        }
        Ok(Run {
            operators: operators.iter().map(ToString::to_string).collect(),
            output_rows: rows,
            seconds: vec![elapsed.as_secs_f64()],
            peak_memory_bytes,
            notes: [self.run.notes.clone(), notes].concat(),
            stages,
            ..self.run.clone()
        })
    }

    /// The file appears only once the answer has proved right.
    fn execute_into(&self, writer: Writer) -> Result<Execution> {
        let writer = Arc::new(writer);
        let shared = Arc::clone(&writer);
        let execution = self.execute(Output::Stream(Arc::new(move |batch| shared.write(batch))))?;
        Arc::into_inner(writer).context("a worker still holds the output file")?.finish()?;
        Ok(execution)
    }

    fn execute(&self, output: Output) -> Result<Execution> {
        let execution = self.engine.execute(&self.prepared, &output)?;
        if let Some(expected) = self.expected {
            let answer = match execution.checksum {
                Some(checksum) => Answer { rows: execution.rows, checksum },
                None => reference::answer_of(&execution.batches),
            };
            let describe =
                |Answer { rows, checksum }| format!("{rows} rows with checksum {checksum:016x}");
            ensure!(
                answer == expected,
                "wrong answer: {}, where the reference join has {}",
                describe(answer),
                describe(expected)
            );
        }
        Ok(execution)
    }
}
