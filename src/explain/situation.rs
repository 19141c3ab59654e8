//! A join together with the Spark that it is given to: enough to plan it and to play out AQE.

use anyhow::Result;

use crate::plan::{Adaptivity, Condition, Distribution, HotKeys, Join, Options, Plan, Strategy};
use crate::spark::aqe::{self, MapOutput, Revision, ShuffledJoin};
use crate::spark::{Choice, Conf, Hint, Side, Sides, choose_join};
use crate::stats::{Bin, JoinStats, KeyStats};

const COMPUTED_KEY: &str = "Spark would use the equality in --where as a key, and so plan otherwise \
    than this. Only columns are keys here: compute each half as a column, and join --on those.";

#[derive(Clone, Debug)]
pub struct Situation {
    pub stats: JoinStats,
    pub conf: Conf,
    pub hints: Sides<Option<Hint>>,
    /// Of all executors together.
    pub cores: usize,
    /// The rows of each task that scans a side.
    pub scans: Sides<Vec<u64>>,
}

impl Situation {
    pub fn new(
        stats: JoinStats,
        conf: Conf,
        hints: Sides<Option<Hint>>,
        cores: usize,
    ) -> Result<Self> {
        let scans = Sides::try_from_fn(|side| stats.tables[side].scan_rows(&conf, cores))?;
        let mut situation = Situation { stats, conf, hints, cores, scans };
        let mut notes = situation.choice().ignored_hints;
        if situation.stats.query.condition.as_ref().is_some_and(Condition::equates_sides) {
            notes.push(COMPUTED_KEY.to_owned());
        }
        situation.stats.notes.extend(notes);
        Ok(situation)
    }

    /// What Spark's planner picks.
    pub fn choice(&self) -> Choice {
        choose_join(&self.options_by_size().facts(&self.stats.query), &self.conf)
    }

    /// The options under which Spark plans, with the side of the largest key as the skewed one.
    pub fn options(&self) -> Options {
        let options = self.options_by_size();
        let skewed_side = self.stats.keys.as_ref().and_then(KeyStats::skewed_side);
        Options { skewed_side: skewed_side.unwrap_or(options.skewed_side), ..options }
    }

    fn options_by_size(&self) -> Options {
        Options { hints: self.hints, ..Options::new(self.conf.clone(), self.stats.estimates()) }
    }

    /// Plans `strategy`, with the hot keys that it needs.
    pub fn plan(&self, strategy: Strategy, mut options: Options) -> Result<Plan> {
        let query = &self.stats.query;
        if let (Some(side), Some(keys)) = (strategy.hot_side(query, &options), &self.stats.keys) {
            let hot = keys.hot(side, options.conf.shuffle_partitions);
            options.hot_keys = Some(HotKeys(keys.values(&hot)?));
        }
        Ok(strategy.plan(query, &options)?)
    }

    /// How many of the tasks that scan `side` have rows.
    pub fn mappers(&self, side: Side) -> usize {
        self.scans[side].iter().filter(|&&rows| rows > 0).count().max(1)
    }

    /// What AQE makes of `join` when its partitions hold `bins`; `None` if it has no say.
    pub fn adapt(&self, join: &Join, bins: &[Bin], conf: &Conf) -> Option<Revision> {
        let is_shuffled = matches!(join.inputs.left.distribution, Distribution::Exchange { .. });
        (is_shuffled && join.adaptivity != Adaptivity::Off).then(|| {
            let shuffled = ShuffledJoin {
                join_type: self.stats.query.join_type,
                operator: join.operator,
                build_side: join.build_side,
                may_switch: join.adaptivity == Adaptivity::PartitionsAndOperator,
                hints: self.hints,
                outputs: Sides::from_fn(|side| self.map_output(bins, side, conf)),
            };
            aqe::adapt(&shuffled, conf, self.cores)
        })
    }

    /// Every mapper is taken to have an even share of each key.
    fn map_output(&self, bins: &[Bin], side: Side, conf: &Conf) -> MapOutput {
        let (table, mappers) = (&self.stats.tables[side], self.mappers(side));
        let block =
            |bin: &Bin| table.shuffle_bytes(bin.load.rows[side], conf).div_ceil(mappers as u64);
        let data_size = table.bytes(Bin::merged(bins).load.rows[side]);
        MapOutput::even(&Vec::from_iter(bins.iter().map(block)), mappers, data_size, conf)
    }
}
