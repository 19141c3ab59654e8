//! From key counts to ranked remedies, by a cost model that is fitted to real Spark.

pub mod calibration;
mod choices;
mod code;
mod diagnosis;
mod export;
mod model;
mod remedy;
mod search;
mod setting;
mod text;

use anyhow::{Context, Result};
pub use code::Language;
pub use diagnosis::Diagnosis;
pub use export::counts_sql;
pub use model::{BroadcastSize, Costs, MeasuredError, Unit};
use rayon::prelude::*;
pub use remedy::{BroadcastFit, Excluded, Remedy};
use search::{Candidate, Search};
use serde::Serialize;
use setting::Setting;

use crate::cluster::Cluster;
use crate::explain::Situation;
use crate::plan::{NotApplicable, Strategy};
use crate::results::Source;
use crate::spark::{Operator, Side, show_bytes};
use crate::stats::{JoinStats, KeyStats};

/// The remedies. Of two that tie, the earlier is the smaller change.
const STRATEGIES: [Strategy; 7] = [
    Strategy::Broadcast,
    Strategy::SortMerge,
    Strategy::Adaptive,
    Strategy::ShuffleHash,
    Strategy::Isolate,
    Strategy::Salted,
    Strategy::Bucketed,
];
/// The share of the time that a remedy must save to be worth a change.
const LEAST_GAIN: f64 = 0.1;
/// How many keys the model places one by one. It spreads the rest evenly.
const TOP_KEYS: usize = 10_000;
const CHANGE_NOTHING: &str = "change nothing";

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub warnings: Vec<String>,
    /// Always predicted.
    pub source: Source,
    pub error: MeasuredError,
    pub executors: usize,
    pub executor_cores: usize,
    pub executor_memory_bytes: u64,
    pub as_configured: Diagnosis,
    /// The best remedy's strategy, or `change nothing`.
    pub advice: String,
    /// Best first. The join as configured is among them, as `auto`, unless it would fail.
    pub remedies: Vec<Remedy>,
    pub excluded: Vec<Excluded>,
    /// `None` if the join type allows no broadcast.
    pub broadcast: Option<BroadcastFit>,
    /// What was assumed.
    pub notes: Vec<String>,
}

impl Advice {
    pub fn of(situation: Situation, cluster: &Cluster, costs: &Costs) -> Result<Advice> {
        let situation = &Situation { stats: abridged(situation.stats)?, ..situation };
        let keys = keys(&situation.stats)?;
        let search = Search { situation, keys, cluster, costs };
        let configured = search.predict(Setting::plain(Strategy::Auto, &situation.conf))?;
        let as_configured = Diagnosis::of(situation, keys, &configured);

        let (mut candidates, mut excluded) = search_all(&search, &configured)?;
        let broadcast = candidates.iter().find(|one| one.setting.strategy == Strategy::Broadcast);
        let broadcast =
            broadcast.and_then(|one| Some(BroadcastFit::of(one.broadcast?, situation, cluster)));
        excluded.extend(candidates.iter().filter_map(Excluded::for_failing));
        excluded.extend(Excluded::tempting(situation, keys));

        let configured_seconds = configured.seconds();
        candidates.insert(0, configured);
        candidates.retain(|candidate| candidate.prediction.failure.is_none());
        candidates.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        let best = candidates.first().context("every strategy would fail on this cluster")?;
        let gains = best.seconds() <= configured_seconds * (1.0 - LEAST_GAIN);
        let advised = gains.then_some(best.setting.strategy);
        let remedies = candidates.into_iter().map(|one| Remedy::of(one, &situation.conf));
        Ok(Advice {
            warnings: diagnosis::explosion(keys).into_iter().collect(),
            source: Source::Predicted,
            error: costs.error,
            executors: cluster.executors,
            executor_cores: cluster.executor_cores,
            executor_memory_bytes: cluster.executor_memory_bytes,
            as_configured,
            advice: advised.map_or(CHANGE_NOTHING.to_owned(), |strategy| strategy.to_string()),
            remedies: remedies.collect::<Result<_>>()?,
            excluded,
            broadcast,
            notes: notes(&search, advised),
        })
    }

    /// The remedy of `strategy`, or else the one that is advised.
    pub fn remedy(&self, strategy: Option<Strategy>) -> Result<&Remedy> {
        let strategy = strategy.or(self.advice.parse().ok()).unwrap_or(Strategy::Auto);
        self.remedies.iter().find(|remedy| remedy.strategy == strategy).with_context(|| {
            let excluded = self.excluded.iter().find(|other| other.strategy == strategy);
            let reason =
                excluded.map(|other| &other.reason).or(self.as_configured.failure.as_ref());
            format!(
                "{strategy} is not offered: {}",
                reason.map_or("it is not a remedy", String::as_str)
            )
        })
    }
}

/// Each strategy at its best setting, and those that do not apply.
fn search_all(search: &Search, configured: &Candidate) -> Result<(Vec<Candidate>, Vec<Excluded>)> {
    let mut conf = search.situation.conf.clone();
    if configured.operator.0 == Operator::BroadcastHashJoin
        && configured.prediction.failure.is_some()
    {
        conf.broadcast_threshold = -1;
    }
    let outcomes =
        STRATEGIES.into_par_iter().map(|strategy| (strategy, search.best(strategy, &conf)));
    let (mut candidates, mut excluded) = (Vec::new(), Vec::new());
    for (strategy, outcome) in outcomes.collect::<Vec<_>>() {
        match outcome {
            Ok(candidate) => candidates.push(candidate),
            Err(error) => {
                excluded.push(Excluded::new(strategy, error.downcast::<NotApplicable>()?.0))
            }
        }
    }
    Ok((candidates, excluded))
}

fn abridged(stats: JoinStats) -> Result<JoinStats> {
    Ok(JoinStats { keys: Some(keys(&stats)?.abridged(TOP_KEYS)?), ..stats })
}

fn keys(stats: &JoinStats) -> Result<&KeyStats> {
    stats.keys.as_ref().with_context(|| {
        match Side::BOTH.into_iter().find(|&side| stats.tables[side].rows.is_none()) {
            Some(side) => format!(
                "advice needs the {side} table's keys: give --{side}, or --{side}-counts \
                 (--counts-sql prints the SQL that exports them)"
            ),
            None => {
                "advice needs an equality of two columns to join on; explain shows Spark's plan"
                    .to_owned()
            }
        }
    })
}

fn notes(search: &Search, advised: Option<Strategy>) -> Vec<String> {
    let Search { situation, keys, cluster, .. } = search;
    let mut notes = situation.stats.notes.clone();
    if situation.stats.condition.is_some() {
        notes.push("Rows and times are those before --where filters the matches.".to_owned());
    }
    if advised == Some(Strategy::Broadcast) && situation.conf.driver_memory.is_none() {
        notes.push(format!(
            "The driver builds the broadcast, and is assumed to have an executor's {}: \
             give spark.driver.memory if it has not.",
            show_bytes(cluster.executor_memory_bytes)
        ));
    }
    notes.extend(diagnosis::needless_duplicates(situation, keys));
    notes
}
