//! A group's cells on Apache Spark.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anyhow::Result;
use arrow_array::{ArrayRef, RecordBatch};

use super::cell::Planned;
use super::loaded::{Loaded, check_answer};
use super::parallelism::is_local_master;
use super::trial::Repeat;
use super::workload::Location;
use super::{Cell, Group, Overhead, Protocol, all_cores, limits, memory};
use crate::cluster::{Spark, SparkCell, SparkFiles, SparkInput, SparkOptions};
use crate::engine::{Engine, Job, Output};
use crate::plan::{Plan, Query};
use crate::results::{Answer, Run, StageKind};
use crate::room;
use crate::spark::hash::hash_keys;
use crate::spark::key::canonical;
use crate::spark::{Conf, GIB, Sides};
use crate::stats;

/// Without an answer to check, larger tables are left for Spark to load.
const MOST_LOADED_UNCHECKED: u64 = GIB;

/// The trials of a group share one Spark, and so do all groups on as many cores.
pub(super) type SharedSpark = Rc<RefCell<Spark>>;

/// A group's tables, as Spark gets them.
pub(super) struct OnSpark<'a> {
    group: &'a Group,
    spark: SharedSpark,
    tables: Tables<'a>,
}

enum Tables<'a> {
    /// Cut into the slices that the native engine gets, and checked against its answer.
    Here { loaded: Loaded<'a>, answer: Option<Answer> },
    /// Never loaded here, and so unchecked.
    Files { files: Sides<SparkFiles>, query: Query, rows: Sides<u64>, bytes: Sides<u64> },
}

/// Fails if Spark is not installed. It starts on first use.
pub(super) fn spark_for(cell: &Cell, given: &Conf, protocol: &Protocol) -> Result<SharedSpark> {
    // The threads of a local master have already become the cell's cores.
    let master = given.master.clone().filter(|name| !is_local_master(name));
    let conf = given.passed().clone();
    let options = SparkOptions { master, cores: cell.cores, conf, warm_up: protocol.repeat > 1 };
    Ok(Rc::new(RefCell::new(Spark::new(options)?)))
}

impl<'a> OnSpark<'a> {
    pub fn load(
        group: &'a Group,
        spark: SharedSpark,
        check: bool,
        overhead: &mut Overhead,
    ) -> Result<Self> {
        let tables = if loads_here(group, check) {
            Tables::Here { loaded: Loaded::new(&group.workload, check, overhead)?, answer: None }
        } else {
            let start = Instant::now();
            let files = Tables::in_files(group, &mut spark.borrow_mut())?;
            overhead.loading += start.elapsed();
            files
        };
        Ok(OnSpark { group, spark, tables })
    }

    pub fn prepare(&mut self, cell: &Cell, mut run: Run) -> Result<Repeat> {
        let (plan, inputs, expected) = self.plan(cell, &mut run)?;
        let mut conf = cell.effective_conf().changed();
        conf.extend(cell.conf.passed().clone());
        let (spark, workload) = (Rc::clone(&self.spark), self.group.identity());
        let is_sliced_by_spark = !plan.shuffles() && matches!(self.tables, Tables::Files { .. });
        Ok(Box::new(move || {
            let (plan, inputs, conf) = (&plan, inputs.clone(), &conf);
            let cell = SparkCell { workload: &workload, plan, inputs, conf, expected };
            let mut run = with_setting(spark.borrow_mut().run(&cell)?, &run);
            if is_sliced_by_spark && let Some(stage) = run.slowest_stage(StageKind::Join) {
                run.partitions = stage.tasks.len();
            }
            Ok(run)
        }))
    }

    fn plan(
        &mut self,
        cell: &Cell,
        run: &mut Run,
    ) -> Result<(Plan, Sides<SparkInput>, Option<Answer>)> {
        match &mut self.tables {
            Tables::Here { loaded, answer } => {
                let job = loaded.job(cell, run)?;
                if let (None, Some(expected)) = (*answer, loaded.expected) {
                    *answer = Some(answer_for_spark(&job, expected)?);
                }
                Ok((job.plan, job.inputs.map(SparkInput::Partitions), *answer))
            }
            Tables::Files { files, query, rows, bytes } => {
                let sizes =
                    Sides::from_fn(|side| stats::estimate(query, side, bytes[side], &cell.conf));
                let Planned { plan, finding_hot_keys } =
                    cell.plan(query, cell.options(sizes), |side, options| {
                        let share = stats::hot_share(options.conf.shuffle_partitions);
                        self.spark.borrow_mut().hot_keys(query, side, &files[side], share)
                    })?;
                limits::check_pairs(&plan, *rows)?;
                run.preparation_seconds = finding_hot_keys.map(|time| time.as_secs_f64());
                run.notes
                    .push("Only Spark loaded the tables, so the answer is unchecked.".to_owned());
                Ok((plan, files.clone().map(SparkInput::Files), None))
            }
        }
    }
}

impl Tables<'_> {
    fn in_files(group: &Group, spark: &mut Spark) -> Result<Self> {
        let files = Sides::try_from_fn(|side| match &group.workload.locations[side] {
            Location::Here(source) => SparkFiles::of(source),
            Location::Url(url) => Ok(SparkFiles::at(url)),
        })?;
        let facts = Sides::try_from_fn(|side| spark.describe(&files[side]))?;
        let query = group.workload.spec.bind(facts.as_ref().map(|facts| facts.schema.clone()))?;
        let rows = facts.as_ref().map(|facts| facts.rows);
        Ok(Tables::Files { files, query, rows, bytes: facts.map(|facts| facts.bytes) })
    }
}

/// Half of the memory is left for Spark.
fn loads_here(group: &Group, check: bool) -> bool {
    let most = if check { room::available() / 2 } else { MOST_LOADED_UNCHECKED };
    let needed = if check { memory::of_group(group, check) } else { memory::of_tables(group) };
    needed.is_ok_and(|bytes| bytes <= most)
}

/// Spark cannot compute our checksum. The native engine computes both it and one that Spark can.
fn answer_for_spark(job: &Job, expected: Answer) -> Result<Answer> {
    let engine = Engine::start(all_cores())?;
    check_answer(&engine.execute(&engine.prepare(job.clone())?, &Output::Checksum)?, expected)?;
    native_answer(&engine, job.clone())
}

/// The native engine's answer to `job` in terms that Spark can compute: the rows, and the sum of
/// Spark's `hash` of each.
fn native_answer(engine: &Engine, job: Job) -> Result<Answer> {
    let sum = Arc::new(AtomicU64::new(0));
    let shared = sum.clone();
    let output = Output::Stream(Arc::new(move |batch: RecordBatch| {
        let columns = batch.columns().iter().map(|column| canonical(column, column.data_type()));
        let hashes = hash_keys(&columns.collect::<Result<Vec<ArrayRef>>>()?);
        shared.fetch_add(hashes.into_iter().map(i64::from).sum::<i64>() as u64, Ordering::Relaxed);
        Ok(())
    }));
    let execution = engine.execute(&engine.prepare(job)?, &output)?;
    Ok(Answer { rows: execution.rows, checksum: sum.load(Ordering::Relaxed) })
}

/// What Spark `measured`, under the names and settings of the cell.
fn with_setting(measured: Run, cell: &Run) -> Run {
    Run {
        cores: measured.cores,
        engine_version: measured.engine_version,
        operators: measured.operators,
        left_rows: measured.left_rows,
        right_rows: measured.right_rows,
        output_rows: measured.output_rows,
        checked: measured.checked,
        seconds: measured.seconds,
        preparation_seconds: cell.preparation_seconds.or(measured.preparation_seconds),
        peak_memory_bytes: measured.peak_memory_bytes,
        notes: [cell.notes.clone(), measured.notes].concat(),
        stages: measured.stages,
        ..cell.clone()
    }
}
