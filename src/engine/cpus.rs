//! Which CPUs this process may use, and in what order workers should take them.

use std::collections::HashMap;
use std::num::NonZero;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpus {
    /// The affinity mask: one CPU of each physical core, then their hyper-thread siblings.
    pub allowed: Vec<usize>,
    /// The physical cores among them.
    pub physical: usize,
    /// How many can run at once: fewer than `allowed` under a container's CPU quota.
    pub usable: usize,
}

impl Cpus {
    pub fn detect() -> Self {
        let usable = std::thread::available_parallelism().map_or(1, NonZero::get);
        let mask = core_affinity::get_core_ids()
            .map_or_else(|| (0..usable).collect(), |ids| ids.iter().map(|cpu| cpu.id).collect());
        Cpus::ordered(mask, usable, physical_core)
    }

    fn ordered(mut allowed: Vec<usize>, usable: usize, core_of: impl Fn(usize) -> String) -> Self {
        let mut threads_seen: HashMap<String, usize> = HashMap::new();
        let mut rank_on_core = HashMap::new();
        for &cpu in &allowed {
            let seen = threads_seen.entry(core_of(cpu)).or_default();
            rank_on_core.insert(cpu, *seen);
            *seen += 1;
        }
        allowed.sort_by_key(|cpu| (rank_on_core[cpu], *cpu));
        Cpus { allowed, physical: threads_seen.len(), usable }
    }
}

/// A name that hyper-thread siblings share. Where the system does not say, each CPU is a core.
fn physical_core(cpu: usize) -> String {
    let siblings = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    std::fs::read_to_string(siblings).unwrap_or_else(|_| cpu.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_physical_cores_come_first() {
        let cpus = Cpus::ordered(vec![1, 2, 3, 4, 5], 5, |cpu| (cpu / 2).to_string());
        assert_eq!((cpus.allowed, cpus.physical), (vec![1, 2, 4, 3, 5], 3));
    }
}
