//! A group's cells on our own engine.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::loaded::{Loaded, check_answer};
use super::trial::Repeat;
use super::{Cell, Destination, Group, Overhead, Protocol, memory};
use crate::engine::{Engine, Execution, Output, Prepared};
use crate::results::{Answer, OutputMode, Run};
use crate::room;
use crate::table::Writer;

/// A group's tables in memory, and the workers for each of its counts of cores.
pub(super) struct Native<'a> {
    group: &'a Group,
    output: OutputMode,
    loaded: Loaded<'a>,
    writer: Option<Writer>,
    engines: BTreeMap<usize, Rc<Engine>>,
}

impl<'a> Native<'a> {
    pub fn load(group: &'a Group, protocol: &Protocol, overhead: &mut Overhead) -> Result<Self> {
        // The file comes before the tables, so that a bad path costs no time.
        let (output, writer) = match &protocol.destination {
            Destination::Checksum => (OutputMode::Checksum, None),
            Destination::Memory => (OutputMode::Materialised, None),
            Destination::File(path) => {
                let schema = group.workload.query()?.output_schema();
                (OutputMode::File, Some(Writer::create(path, schema)?))
            }
        };
        let loaded = Loaded::new(&group.workload, protocol.check, overhead)?;
        Ok(Native { group, output, loaded, writer, engines: BTreeMap::new() })
    }

    pub fn prepare(&mut self, cell: &Cell, mut run: Run) -> Result<Repeat> {
        let engine = self.engine(cell.cores)?;
        let prepared = engine.prepare(self.loaded.job(cell, &mut run)?)?;
        let bucketing = prepared.bucketing.map(|time| time.as_secs_f64());
        run.preparation_seconds = run.preparation_seconds.or(bucketing);
        run.pinned_cpus = engine.pinned_cpus();
        if run.pinned_cpus.is_none() {
            run.notes.push("The workers could not each be pinned to a CPU.".to_owned());
        }
        let expected = self.loaded.expected;
        (run.checked, run.output) = (expected.is_some(), self.output);
        let mut join = Join { engine, prepared, writer: self.writer.take(), expected, run };
        if self.output == OutputMode::Materialised {
            let needed = memory::of_output(self.group, join.output_rows()?)?;
            room::ensure_fits("the output", needed, "drop --materialise")?;
        }
        Ok(Box::new(move || join.repeat()))
    }

    /// All share one pool of memory.
    fn engine(&mut self, cores: usize) -> Result<Rc<Engine>> {
        if !self.engines.contains_key(&cores) {
            let first = self.engines.values().next();
            let engine =
                first.map_or_else(|| Engine::start(cores), |first| first.with_cores(cores))?;
            self.engines.insert(cores, Rc::new(engine));
        }
        Ok(Rc::clone(&self.engines[&cores]))
    }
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
    fn repeat(&mut self) -> Result<Run> {
        let execution = match (self.writer.take(), self.run.output) {
            (Some(writer), _) => self.execute_into(writer)?,
            (None, OutputMode::Materialised) => self.execute(Output::Materialise)?,
            (None, _) => self.execute(Output::Checksum)?,
        };
        let Execution { elapsed, rows, stages, operators, notes, peak_memory_bytes, .. } =
            execution;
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

    fn output_rows(&self) -> Result<u64> {
        match self.expected {
            Some(answer) => Ok(answer.rows),
            None => Ok(self.execute(Output::Checksum)?.rows),
        }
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
        self.expected.map_or(Ok(()), |expected| check_answer(&execution, expected))?;
        Ok(execution)
    }
}
