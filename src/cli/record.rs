//! The results of `run` and `sweep`: saved as they come, then charted and judged.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};

use crate::report::write_folder;
use crate::results::{Invocation, Machine, Results, Run, Status};
use crate::sweep::Runner;

/// Saving after every short repetition would take longer than the repetitions.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// The results of this process, and the folder that they are saved in.
pub struct Record {
    empty: Results,
    folder: Option<PathBuf>,
    started: Instant,
}

impl Record {
    pub fn new(invocation: Invocation, folder: Option<PathBuf>) -> Self {
        Record {
            empty: Results::new(Machine::detect(), invocation),
            folder,
            started: Instant::now(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn results(&self, runs: Vec<Run>) -> Results {
        let mut results = self.empty.clone();
        runs.into_iter().for_each(|run| results.push(run));
        results
    }

    pub fn save(&self, runs: Vec<Run>) -> Result<()> {
        match &self.folder {
            Some(folder) if !runs.is_empty() => self.results(runs).save(folder),
            _ => Ok(()),
        }
    }

    /// Measures every cell with a progress bar, saving as it goes.
    pub fn measure(&self, runner: &mut Runner) -> Result<Results> {
        let template = "{bar:24} {elapsed:>3} {wide_msg}";
        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?);
        let mut saved = Instant::now();
        let runs = runner.run_all(|progress| {
            bar.set_length(progress.steps as u64);
            bar.set_position(progress.steps_done as u64);
            bar.set_message(format!("{}/{}", progress.group.workload.label(), progress.cell));
            let is_due = progress.is_between_groups() || saved.elapsed() > SAVE_INTERVAL;
            if self.folder.is_some() && is_due {
                self.save(progress.runs())?;
                saved = Instant::now();
            }
            Ok(())
        });
        bar.finish_and_clear();
        Ok(self.results(runs?))
    }

    /// Writes the charts, if there is a folder, and says where they are.
    pub fn publish(&self, results: &Results) -> Result<Option<String>> {
        let page = self.folder.as_ref().map(|folder| write_folder(results, folder));
        Ok(page.transpose()?.map(|page| format!("Charts: {}", page.display())))
    }
}

/// An empty folder would be taken for results.
impl Drop for Record {
    fn drop(&mut self) {
        let _ = self.folder.as_ref().map(std::fs::remove_dir);
    }
}

/// Fails if any cell did, or if none applies.
pub fn verdict(runs: &[Run]) -> Result<()> {
    let failed = runs.iter().find(|run| run.status == Status::Failed);
    let unmeasured = runs.first().filter(|_| runs.iter().all(|run| run.status != Status::Ok));
    let Some(run) = failed.or(unmeasured) else { return Ok(()) };
    let outcome = if failed.is_some() { "failed on" } else { "does not apply to" };
    let [strategy, reason] = [&run.strategy, &run.reason].map(|text| text.as_deref().unwrap_or(""));
    bail!("{strategy} {outcome} {}: {reason}", run.scenario)
}
