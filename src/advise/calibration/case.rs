//! One scenario as Parquet files, prepared for one cluster.

use std::path::Path;

use anyhow::Result;

use crate::advise::model::Outline;
use crate::advise::setting::Setting;
use crate::advise::{Costs, abridged};
use crate::cluster::{Cluster, project};
use crate::explain::Situation;
use crate::generate::Scenario;
use crate::results::{Run, median, write_whole};
use crate::spark::{Conf, Sides};
use crate::stats::JoinStats;
use crate::sweep::{JoinChanges, Salts, Workload};
use crate::table::{CsvOptions, Source};

/// The cluster that task times are replayed on.
const REPLAYED: (usize, usize) = (30, 4);

pub struct Case {
    pub scenario: String,
    pub tables: Sides<Source>,
    pub situation: Situation,
    pub cluster: Cluster,
    /// Whether its times are Spark's task times replayed on `cluster`, not Spark's own clock.
    pub is_replayed: bool,
}

impl Case {
    /// The scenario for the `cores` that Spark has, and for a large cluster. Its file and tables
    /// are written to `folder`, unless they are there.
    pub fn pair(
        name: &str,
        fields: &toml::Table,
        folder: &Path,
        cores: usize,
    ) -> Result<[Case; 2]> {
        let file = folder.join(format!("{name}.toml"));
        write_whole(&file, toml::to_string(fields)?.as_bytes())?;
        let scenario = Scenario::find(&file.to_string_lossy())?;
        let workload = Workload::of_scenario(&scenario, &JoinChanges::default())?;
        let tables = Sides::try_from_fn(|side| {
            let path = folder.join(format!("{name}-{side}.parquet"));
            if !path.exists() {
                workload.sources()?[side].write(&path)?;
            }
            Source::open(&path, &CsvOptions::default())
        })?;
        let conf = workload.conf(&Conf::default())?;
        let stats = JoinStats::gather(workload.spec, tables.clone().map(Into::into), &conf)?;
        let stats = abridged(stats)?;

        let case = |(executors, cores), is_replayed| -> Result<Case> {
            let (cluster, mut conf) = (Cluster::new(executors, cores).under(&conf), conf.clone());
            conf.default_parallelism = Some(cluster.cores());
            let situation = Situation::new(stats.clone(), conf, Sides::default(), cluster.cores())?;
            Ok(Case {
                scenario: name.to_owned(),
                tables: tables.clone(),
                situation,
                cluster,
                is_replayed,
            })
        };
        Ok([case((1, cores), false)?, case(REPLAYED, true)?])
    }

    /// What a run of `setting` records, so that [`Case::setting_of`] can read it back.
    pub fn labelled(&self, setting: &Setting, run: Run) -> Run {
        Run {
            grid: Some(self.cluster.to_string()),
            scenario: self.scenario.clone(),
            strategy: Some(setting.strategy.to_string()),
            variant: setting.salts.into_iter().flat_map(Salts::labels).collect(),
            conf: setting.conf.changed(),
            join_type: Some(self.situation.stats.query.join_type.to_string()),
            ..run
        }
    }

    pub fn has_run(&self, run: &Run) -> bool {
        run.scenario == self.scenario && run.grid == Some(self.cluster.to_string())
    }

    pub fn setting_of(run: &Run) -> Result<Setting> {
        let mut conf = Conf::default();
        run.conf.iter().try_for_each(|(name, value)| conf.set(name, value))?;
        let salts = Salts::of_run(run)?;
        Ok(Setting { strategy: run.strategy.as_deref().unwrap_or_default().parse()?, conf, salts })
    }

    /// What the model expects `run` to have done.
    pub fn outline(&self, run: &Run) -> Result<Outline> {
        let setting = Case::setting_of(run)?;
        Outline::of(&self.situation, &setting.plan(&self.situation)?, &setting.conf)
    }

    pub fn timing(&self, run: &Run, costs: &Costs) -> Result<Timing> {
        let predicted = self.outline(run)?.predict(costs, &self.cluster, &self.situation.conf);
        Ok(Timing { predicted: predicted.run.seconds[0], measured: self.seconds(run) })
    }

    /// What `run` took, or would on the cluster.
    pub fn seconds(&self, run: &Run) -> f64 {
        match self.is_replayed {
            true => project(run, &self.cluster).seconds,
            false => median(run.seconds.iter().copied()),
        }
    }
}

/// The seconds of one join, without any preparation.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub predicted: f64,
    pub measured: f64,
}

impl Timing {
    pub fn error(&self) -> f64 {
        (self.predicted / self.measured - 1.0).abs()
    }
}
