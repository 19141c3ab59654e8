//! Runs a plan as stages of tasks on pinned workers.
//!
//! A task is one partition on one core, and no other core helps it. The engine knows operators,
//! never strategies by name.

mod cpus;
mod execute;
mod join;
mod node;
mod passthrough;
mod prepare;
mod row;
mod scan;
mod shuffle;
mod sink;
mod timeline;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arrow_array::RecordBatch;

pub use self::cpus::Cpus;
pub use self::prepare::Prepared;
use self::workers::Workers;
use crate::kernel::memory::Pool;
use crate::plan::Plan;
use crate::results::Stage;
use crate::spark::{Conf, Operator, Sides};
use crate::table::Partition;

/// Long-lived workers, and the memory that they reuse from one repetition to the next.
pub struct Engine {
    workers: Workers,
    pool: Pool,
}

/// A plan, and the input partitions to run it on.
#[derive(Clone)]
pub struct Job {
    pub plan: Plan,
    pub inputs: Sides<Vec<Partition>>,
    pub conf: Conf,
}

/// What becomes of the joined rows.
#[derive(Clone)]
pub enum Output {
    /// Each is read into a checksum and forgotten.
    Checksum,
    /// All are kept, as Arrow batches.
    Materialise,
    /// They are checksummed, and the workers pass them in batches to this function.
    Stream(Arc<dyn Fn(RecordBatch) -> Result<()> + Send + Sync>),
}

/// One timed repetition.
#[derive(Debug, Default)]
pub struct Execution {
    pub elapsed: Duration,
    pub rows: u64,
    /// `None` if the output was materialised.
    pub checksum: Option<u64>,
    pub batches: Vec<RecordBatch>,
    pub stages: Vec<Stage>,
    /// The join operators that ran, after any change by AQE.
    pub operators: Vec<Operator>,
    /// Why AQE acted, or did not.
    pub notes: Vec<String>,
    /// The most memory held at once beyond the input and any materialised output.
    pub peak_memory_bytes: u64,
}

impl Engine {
    /// Starts a worker for each of `cores`, pinned if each can have a CPU to itself.
    pub fn start(cores: usize) -> Result<Self> {
        Ok(Engine { workers: Workers::start(cores, &Cpus::detect())?, pool: Pool::default() })
    }

    /// Another engine that reuses this one's memory. The two must not execute at the same time.
    pub fn with_cores(&self, cores: usize) -> Result<Self> {
        Ok(Engine { pool: self.pool.clone(), ..Engine::start(cores)? })
    }

    pub fn cores(&self) -> usize {
        self.workers.len()
    }

    /// The CPU of each worker, or `None` if they could not all be pinned.
    pub fn pinned_cpus(&self) -> Option<Vec<usize>> {
        self.workers.pinned_cpus.clone()
    }

    /// Does what comes before the timer: bucketing, and sampling how well the shuffle compresses.
    pub fn prepare(&self, job: Job) -> Result<Prepared> {
        Prepared::new(self, job)
    }

    /// Runs the join once, from input partitions to consumed output.
    pub fn execute(&self, prepared: &Prepared, output: &Output) -> Result<Execution> {
        let (execution, peak) = self.pool.peak_during(|| execute::execute(self, prepared, output));
        let mut execution = execution?;
        execution.peak_memory_bytes += peak as u64;
        Ok(execution)
    }
}
