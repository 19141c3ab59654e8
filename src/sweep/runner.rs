//! Loads one group's tables at a time, and lets its cells take turns.

use std::time::Duration;

use anyhow::Result;

use super::native::Native;
use super::{Cell, EngineKind, Group, Sweep, Trial};
use crate::results::Run;

/// Makes trials, keeping the latest group's tables for the next one.
pub struct Runner<'a> {
    sweep: &'a Sweep,
    native: Option<Native<'a>>,
    pub overhead: Overhead,
}

/// The time that a sweep has spent on other work than joining.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overhead {
    /// Generating or reading tables.
    pub loading: Duration,
    /// The reference join, and the tables' checksums.
    pub checking: Duration,
}

/// Where a sweep stands, just before `cell` is prepared or repeated.
pub struct Progress<'a> {
    pub steps_done: usize,
    pub steps: usize,
    pub group: &'a Group,
    pub cell: &'a Cell,
    finished: &'a [Run],
    trials: &'a [Trial],
}

impl<'a> Runner<'a> {
    pub fn new(sweep: &'a Sweep) -> Self {
        Runner { sweep, native: None, overhead: Overhead::default() }
    }

    /// Does all that comes before the timer. Fails only if the tables cannot be had: a fault of
    /// the cell's own is left in the trial.
    pub fn trial(&mut self, group: &'a Group, cell: &Cell) -> Result<Trial> {
        let blank = cell.blank_run(&group.workload);
        let repeat = match (group.objection(cell), cell.engine) {
            (Some(objection), _) => Err(objection.into()),
            (None, EngineKind::Native) => self.native(group)?.prepare(cell, blank.clone()),
            (None, EngineKind::Spark) => anyhow::bail!("this build runs the native engine only"),
        };
        Ok(Trial::new(blank, cell.cluster, repeat))
    }

    /// Measures every cell, telling `watch` of each step. A group's cells take turns, so that a
    /// change in the machine's speed falls on them all alike.
    pub fn run_all(&mut self, mut watch: impl FnMut(Progress) -> Result<()>) -> Result<Vec<Run>> {
        let repeat = self.sweep.protocol.repeat;
        let steps = self.sweep.cells().count() * (1 + repeat);
        let (mut runs, mut steps_done) = (Vec::new(), 0);
        for group in self.sweep.groups() {
            let mut trials: Vec<Trial> = Vec::new();
            for round in 0..=repeat {
                for (index, cell) in group.cells.iter().enumerate() {
                    watch(Progress {
                        steps_done,
                        steps,
                        group,
                        cell,
                        finished: &runs,
                        trials: &trials,
                    })?;
                    steps_done += 1;
                    match round {
                        0 => trials.push(self.warmed_up_trial(group, cell)?),
                        _ => _ = trials[index].sample(1),
                    }
                }
            }
            runs.extend(trials.iter().filter_map(Trial::run));
        }
        Ok(runs)
    }

    /// A single repetition is wanted for its answer, and Spark warms itself up.
    fn warmed_up_trial(&mut self, group: &'a Group, cell: &Cell) -> Result<Trial> {
        let mut trial = self.trial(group, cell)?;
        if self.sweep.protocol.repeat > 1 && cell.engine == EngineKind::Native {
            trial.sample(1);
            trial.keep_last(0);
        }
        Ok(trial)
    }

    fn native(&mut self, group: &'a Group) -> Result<&mut Native<'a>> {
        // The earlier tables go before the next ones come.
        let kept = self.native.take().filter(|native| std::ptr::eq(native.group, group));
        let load = || Native::load(group, &self.sweep.protocol, &mut self.overhead);
        Ok(self.native.insert(kept.map_or_else(load, Ok)?))
    }
}

impl Progress<'_> {
    /// Whether every cell that has been started is finished.
    pub fn is_between_groups(&self) -> bool {
        self.trials.is_empty()
    }

    /// Every cell so far, the current group's with the samples that they have.
    pub fn runs(&self) -> Vec<Run> {
        self.finished.iter().cloned().chain(self.trials.iter().filter_map(Trial::run)).collect()
    }
}
