//! How many cores, slices and partitions a join gets, and where each number comes from.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Cores, Partitions, all_cores, memory};
use crate::cluster::Cluster;
use crate::engine::{Cpus, Engine};
use crate::spark::{Conf, show_bytes};

/// One line of `joinlab env`.
#[derive(Debug, Serialize)]
pub struct Fact {
    pub name: &'static str,
    pub value: serde_json::Value,
    pub origin: String,
}

/// What the user gave that bears on parallelism.
#[derive(Debug, Default)]
pub struct Parallelism {
    pub cores: Option<Cores>,
    pub partitions: Option<Partitions>,
    pub cluster: Option<Cluster>,
    pub conf: Conf,
}

/// The workers when no count is asked for, and why so many.
pub(super) fn default_cores(conf: &Conf) -> Result<(usize, &'static str)> {
    let master = conf.master.as_deref().unwrap_or_default();
    // A second number, as in `local[4,2]`, counts a task's attempts.
    let threads = master.strip_prefix("local[").and_then(|rest| rest.split([',', ']']).next());
    match threads {
        None if master == "local" => Ok((1, "spark.master")),
        None | Some("*") => Ok((all_cores(), "every logical core")),
        Some(count) => {
            Ok((count.parse::<Cores>().context("spark.master")?.count(), "spark.master"))
        }
    }
}

impl Parallelism {
    pub fn facts(&self) -> Result<Vec<Fact>> {
        let conf = &self.conf;
        let (workers, why) = match self.cores {
            Some(cores) => (cores.count(), "--cores"),
            None => default_cores(conf)?,
        };
        let (cores, whose) = match self.cluster {
            Some(cluster) => (cluster.cores(), "the cluster's cores"),
            None => (workers, "the workers"),
        };
        let mut facts = vec![given(conf.master.clone(), "spark.master").or(
            "master",
            format!("local[{workers}]"),
            "one process, a thread for each worker",
        )];
        facts.extend(processors());
        facts.extend([fact("workers", workers, why), pinning(workers)?]);
        facts.extend(self.executors(workers));
        facts.push(given(conf.default_parallelism, "spark.default.parallelism").or(
            "default parallelism",
            cores,
            &format!("one input slice for each of {whose}"),
        ));
        let setting = "spark.sql.shuffle.partitions";
        facts.push(
            given(self.partitions.map(|partitions| partitions.count(cores)), "--partitions").or(
                "shuffle partitions",
                conf.shuffle_partitions,
                if conf.is_set(setting) { setting } else { "Spark's default, whatever the cores" },
            ),
        );
        let memory = show_bytes(memory::available());
        facts.push(fact(
            "memory",
            memory,
            "the least of free memory, a container's limit and ulimit",
        ));
        Ok(facts)
    }

    fn executors(&self, workers: usize) -> [Fact; 2] {
        let (count, cores) = match self.cluster {
            Some(cluster) => (
                given(Some(cluster.executors), "--cluster"),
                given(Some(cluster.executor_cores), "--cluster"),
            ),
            None => (
                given(self.conf.executors, "spark.executor.instances"),
                given(self.conf.executor_cores, "spark.executor.cores"),
            ),
        };
        [
            count.or("executors", 1, "this process"),
            cores.or("executor cores", workers, "the workers"),
        ]
    }
}

fn processors() -> [Fact; 2] {
    let cpus = Cpus::detect();
    let origin = match cpus.allowed.len() {
        mask if mask > cpus.usable => format!("the CPU quota; the affinity mask has {mask}"),
        _ => "the affinity mask; no CPU quota is lower".to_owned(),
    };
    [
        fact("logical cores", cpus.usable, &origin),
        fact("physical cores", cpus.physical.min(cpus.usable), "the distinct cores among those"),
    ]
}

fn pinning(workers: usize) -> Result<Fact> {
    Ok(given(Engine::start(workers)?.pinned_cpus(), "a CPU for each worker, distinct cores first")
        .or(
            "pinned to",
            "none",
            "there are more workers than CPUs, or this system does not pin threads",
        ))
}

fn fact(name: &'static str, value: impl Into<serde_json::Value>, origin: &str) -> Fact {
    Fact { name, value: value.into(), origin: origin.to_owned() }
}

/// A value that may have been given, with where it would then come from.
struct Given<T>(Option<T>, &'static str);

fn given<T>(value: Option<T>, origin: &'static str) -> Given<T> {
    Given(value, origin)
}

impl<T: Into<serde_json::Value>> Given<T> {
    fn or(self, name: &'static str, default: impl Into<serde_json::Value>, origin: &str) -> Fact {
        match self {
            Given(Some(value), origin) => fact(name, value, origin),
            Given(None, _) => fact(name, default, origin),
        }
    }
}
