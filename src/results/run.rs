//! One cell of a sweep: its setting, its times, and the stages of its median repetition.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub scenario: String,
    /// `native`, `spark`, or the name of a peer.
    pub engine: String,
    pub strategy: Option<String>,
    pub cores: usize,
    pub partitions: usize,
    pub source: Source,
    pub status: Status,
    /// Why the status is not `ok`.
    pub reason: Option<String>,
    /// The Spark settings that bear on this run and are not at their defaults.
    pub conf: BTreeMap<String, String>,
    /// The join operators that ran, by Spark's names.
    pub operators: Vec<String>,
    pub left_rows: u64,
    pub right_rows: u64,
    pub output_rows: u64,
    /// Whether the answer was compared with the reference join's.
    pub checked: bool,
    /// Every repetition, in the order run.
    pub seconds: Vec<f64>,
    /// A remedy's work ahead of the join: finding hot keys, or bucketing.
    pub preparation_seconds: Option<f64>,
    /// The most memory held at once beyond the input.
    pub peak_memory_bytes: u64,
    /// What a reader should know, such as why AQE did not act.
    pub notes: Vec<String>,
    pub stages: Vec<Stage>,
    pub projection: Option<Projection>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Measured,
    Predicted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Ok,
    Failed,
    NotApplicable,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    pub id: usize,
    /// The stages that must end before this one starts.
    pub parents: Vec<usize>,
    pub kind: StageKind,
    pub name: String,
    /// In task order.
    pub tasks: Vec<Task>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StageKind {
    /// Writes a shuffle.
    Map,
    /// Gathers and builds a broadcast table.
    Broadcast,
    Join,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub core: Option<usize>,
    /// Since the start of the repetition.
    pub start_s: f64,
    pub seconds: f64,
    /// This task's median over all repetitions.
    pub median_seconds: f64,
    pub left_rows: u64,
    pub right_rows: u64,
    pub output_rows: u64,
    /// Shuffle bytes are in Spark's row format, whichever engine ran.
    pub shuffle_read_bytes: u64,
    pub shuffle_write_bytes: u64,
    /// What the task's hash table or sort holds; for a broadcast, the table each executor gets.
    pub memory_bytes: u64,
    pub phases: Phases,
}

/// Where a task's time went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Phases {
    pub shuffle_s: f64,
    pub sort_s: f64,
    pub build_s: f64,
    /// Probing or merging, and consuming the output.
    pub probe_s: f64,
}

/// A run's tasks replayed on a cluster. Never a measurement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Projection {
    pub executors: usize,
    pub executor_cores: usize,
    /// How many times the measured data the projection assumes.
    pub scale: f64,
    /// Compute and charges together.
    pub seconds: f64,
    /// The same replay without any charge.
    pub compute_seconds: f64,
}

/// What a join returned, reduced to a value that depends on every pair but not on their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub rows: u64,
    pub checksum: u64,
}
