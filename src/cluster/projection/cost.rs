//! What a stage costs on a cluster: its own compute, and what one machine does not pay.

use super::Cluster;
use crate::results::{Run, Stage, StageKind, Task};
use crate::spark::{Operator, show_bytes};

/// Seconds of compute, then of each charge.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub compute: f64,
    pub launch: f64,
    pub network: f64,
    pub broadcast: f64,
    pub spill: f64,
}

pub struct StageCost {
    pub tasks: Vec<Cost>,
    /// Building a broadcast table and handing it out.
    pub afterwards: Cost,
    pub failure: Option<String>,
}

impl Cost {
    /// The compute and the first `charges` charges.
    pub fn with_charges(&self, charges: usize) -> f64 {
        [self.compute, self.launch, self.network, self.broadcast, self.spill][..=charges]
            .iter()
            .sum()
    }
}

pub fn of_stage(stage: &Stage, run: &Run, cluster: &Cluster) -> StageCost {
    let largest = stage.tasks.iter().map(|task| task.memory_bytes).max().unwrap_or_default();
    let largest = (largest as f64 * cluster.scale) as u64;
    let mut afterwards = Cost { compute: stage.driver_seconds * cluster.scale, ..Cost::default() };
    let operator = memory_holder(stage, run);
    let failure = match (stage.kind, operator) {
        (StageKind::Broadcast, _) => {
            afterwards.broadcast = broadcast_seconds(largest, cluster);
            broadcast_failure(largest, cluster)
        }
        (_, Some(Operator::ShuffledHashJoin)) => build_failure(largest, cluster),
        _ => None,
    };
    let sorts = operator == Some(Operator::SortMergeJoin);
    let tasks = stage.tasks.iter().map(|task| of_task(task, sorts, cluster)).collect();
    StageCost { tasks, afterwards, failure }
}

/// The operator whose memory a join stage's tasks report. A stage's name settles it where a run
/// has both.
fn memory_holder(stage: &Stage, run: &Run) -> Option<Operator> {
    let holders = [Operator::ShuffledHashJoin, Operator::SortMergeJoin];
    let named_in = |text: &str| holders.into_iter().find(|one| text.contains(&one.to_string()));
    let holder = named_in(&stage.name).or_else(|| named_in(&run.operators.concat()));
    holder.filter(|_| stage.kind == StageKind::Join)
}

fn of_task(task: &Task, sorts: bool, cluster: &Cluster) -> Cost {
    let sharers = cluster.executor_cores as f64;
    let remote_share = 1.0 - 1.0 / cluster.executors as f64;
    let remote_bytes = task.shuffle_read_bytes as f64 * cluster.scale * remote_share;
    let sorted_bytes = if sorts { task.memory_bytes as f64 * cluster.scale } else { 0.0 };
    let spilled_bytes = (sorted_bytes - cluster.task_memory_bytes() as f64).max(0.0);
    Cost {
        compute: task.median_seconds * cluster.scale,
        launch: cluster.task_launch_s,
        network: remote_bytes * sharers / cluster.network_bytes_per_s,
        broadcast: 0.0,
        // Written once and read once.
        spill: 2.0 * spilled_bytes * sharers / cluster.disk_bytes_per_s,
    }
}

/// Executors fetch a broadcast from each other, so the number that hold it doubles each round.
fn broadcast_seconds(bytes: u64, cluster: &Cluster) -> f64 {
    let rounds = (cluster.executors as f64).log2().ceil();
    rounds * bytes as f64 / cluster.network_bytes_per_s
}

fn broadcast_failure(bytes: u64, cluster: &Cluster) -> Option<String> {
    let limits = [
        (cluster.max_broadcast_bytes, "that Spark will broadcast"),
        (cluster.usable_memory_bytes(), "that an executor can give it"),
    ];
    let (limit, whose) = limits.into_iter().find(|&(limit, _)| bytes > limit)?;
    let (bytes, limit) = (show_bytes(bytes), show_bytes(limit));
    Some(format!("the broadcast table takes {bytes}, over the {limit} {whose}"))
}

fn build_failure(bytes: u64, cluster: &Cluster) -> Option<String> {
    (bytes > cluster.task_memory_bytes()).then(|| {
        let (bytes, limit) = (show_bytes(bytes), show_bytes(cluster.task_memory_bytes()));
        format!("a task's hash table takes {bytes}, over its {limit} of memory, and cannot spill")
    })
}
