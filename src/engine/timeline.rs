//! The stages of one repetition: queued side by side, run to a barrier, and recorded.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::Receiver;

use super::workers::{Work, Workers};
use crate::results::{Stage, StageKind, Task};

pub struct Timeline<'a> {
    workers: &'a Workers,
    epoch: Instant,
    stages: Vec<Stage>,
    /// The work of the last stages, which have not run yet, and how many tasks each has.
    queued: Vec<Work>,
    queued_tasks: Vec<usize>,
}

/// What a stage's tasks return, once it has run.
pub struct Pending<T> {
    pub stage: usize,
    results: Receiver<(usize, T)>,
}

impl<'a> Timeline<'a> {
    /// Starts the clock.
    pub fn start(workers: &'a Workers) -> Self {
        let epoch = Instant::now();
        Timeline { workers, epoch, stages: vec![], queued: vec![], queued_tasks: vec![] }
    }

    /// Queues a stage behind any others that wait for the next [`run`](Self::run).
    pub fn queue<T: Send + 'static>(
        &mut self,
        kind: StageKind,
        name: String,
        parents: &[usize],
        tasks: impl IntoIterator<Item = impl FnOnce(&mut Task) -> Result<T> + Send + 'static>,
    ) -> Pending<T> {
        let (deliver, results) = crossbeam_channel::unbounded();
        let already_queued = self.queued.len();
        for (index, work) in tasks.into_iter().enumerate() {
            let deliver = deliver.clone();
            self.queued.push(Box::new(move |task| {
                let _ = deliver.send((index, work(task)?));
                Ok(())
            }));
        }
        self.queued_tasks.push(self.queued.len() - already_queued);
        let id = self.stages.len();
        self.stages.push(Stage { id, parents: parents.to_vec(), kind, name, ..Stage::default() });
        Pending { stage: id, results }
    }

    /// Runs the queued stages, and returns when their last task has ended.
    pub fn run(&mut self) -> Result<()> {
        let mut tasks = self.workers.run(std::mem::take(&mut self.queued), self.epoch)?.into_iter();
        let first = self.stages.len() - self.queued_tasks.len();
        for (stage, count) in self.stages[first..].iter_mut().zip(self.queued_tasks.drain(..)) {
            stage.tasks = tasks.by_ref().take(count).collect();
        }
        Ok(())
    }

    /// Stops the clock.
    pub fn finish(self) -> (Duration, Vec<Stage>) {
        (self.epoch.elapsed(), self.stages)
    }
}

impl<T> Pending<T> {
    /// In task order.
    pub fn results(self) -> Vec<T> {
        let mut results: Vec<_> = self.results.try_iter().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
