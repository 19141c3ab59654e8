//! Running cases on Spark, and keeping what it measured.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use super::case::Case;
use crate::advise::setting::Setting;
use crate::cluster::{Spark, SparkCell, SparkFiles, SparkInput, SparkOptions};
use crate::config::parse_toml;
use crate::results::{Invocation, Machine, RESULTS_FILE, Results, Run};
use crate::spark::Sides;
use crate::sweep::combine;

/// The first is cold, and the median leaves it out.
const REPETITIONS: usize = 3;

/// A folder of measurements, and the Spark that adds to them.
pub struct Lab {
    pub folder: PathBuf,
    pub spark: SparkOptions,
    /// After this, no more cases are started.
    pub deadline: Option<Instant>,
    /// Is told of each case before it runs.
    pub progress: fn(&str),
}

/// Each case with its runs, and the file that they are from.
pub(super) struct Measurements {
    pub cases: Vec<(Case, Vec<Run>)>,
    pub machine: Machine,
}

impl Lab {
    /// The runs of each of `scenarios`, kept in the subfolder `name`. A case that has none yet is
    /// run with the settings that `choose` gives for it and for its number.
    pub(super) fn measure(
        &self,
        name: &str,
        scenarios: &str,
        choose: impl Fn(&Case, usize) -> Result<Vec<Setting>>,
    ) -> Result<Measurements> {
        let (folder, tables) = (self.folder.join(name), self.folder.join("tables"));
        let mut results = open(&folder)?;
        let (mut cases, mut spark) = (Vec::new(), None);
        let scenarios: Vec<(String, toml::Table)> =
            parse_toml::<std::collections::BTreeMap<_, _>>(scenarios)?.into_iter().collect();
        for (number, (scenario, fields)) in scenarios.iter().enumerate() {
            for case in Case::pair(scenario, fields, &tables, self.spark.cores)? {
                if !results.runs.iter().any(|run| case.has_run(run)) {
                    if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                        bail!(
                            "time is up after {number} of {} scenarios; the same command goes on",
                            scenarios.len()
                        );
                    }
                    (self.progress)(&format!("{scenario}, for {}", case.cluster));
                    let settings = choose(&case, number)?;
                    let spark = match &mut spark {
                        Some(spark) => spark,
                        unstarted => {
                            results.invocations.push(Invocation::current());
                            unstarted.insert(self.start(&case, &settings)?)
                        }
                    };
                    run_case(spark, &case, &settings)?
                        .into_iter()
                        .for_each(|run| results.push(run));
                    results.save(&folder)?;
                }
                let runs = results.runs.iter().filter(|run| case.has_run(run)).cloned().collect();
                cases.push((case, runs));
            }
        }
        Ok(Measurements { cases, machine: results.machine })
    }

    /// A Spark that has compiled its own code, by running `case` untimed.
    fn start(&self, case: &Case, settings: &[Setting]) -> Result<Spark> {
        let mut spark = Spark::new(SparkOptions { warm_up: false, ..self.spark.clone() })?;
        run_case(&mut spark, case, settings)?;
        Ok(spark)
    }
}

fn open(folder: &Path) -> Result<Results> {
    if folder.join(RESULTS_FILE).exists() {
        return Results::load(folder);
    }
    std::fs::create_dir_all(folder)
        .map_err(|error| anyhow::anyhow!("cannot create {}: {error}", folder.display()))?;
    Ok(Results {
        invocations: Vec::new(),
        ..Results::new(Machine::detect(), Invocation::default())
    })
}

/// The settings take turns, so that a change in the machine's speed falls on them all alike.
fn run_case(spark: &mut Spark, case: &Case, settings: &[Setting]) -> Result<Vec<Run>> {
    let files = Sides::try_from_fn(|side| SparkFiles::of(&case.tables[side]))?;
    let inputs = files.map(|files| SparkInput::Files(files.uncached()));
    let mut repetitions = vec![Vec::new(); settings.len()];
    for _ in 0..REPETITIONS {
        for (setting, runs) in settings.iter().zip(&mut repetitions) {
            let (plan, conf) = (&setting.plan(&case.situation)?, &setting.conf.changed());
            let inputs = inputs.clone();
            let run = spark.run(&SparkCell {
                workload: &case.scenario,
                plan,
                inputs,
                conf,
                expected: None,
            })?;
            let (found, expected) = (run.output_rows, case.situation.stats.output_rows());
            ensure!(
                Some(found) == expected,
                "{} returned {found} rows of {}, which is wrong",
                setting.strategy,
                case.scenario
            );
            runs.push(run);
        }
    }
    let medians = repetitions.iter().filter_map(|runs| combine(runs));
    Ok(settings.iter().zip(medians).map(|(setting, run)| case.labelled(setting, run)).collect())
}
