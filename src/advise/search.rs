//! Finding each strategy's best setting, or the reason that it has none.

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::choices::Choices;
use super::model::{BroadcastSize, Costs, Outline, Prediction};
use super::setting::Setting;
use crate::cluster::Cluster;
use crate::explain::Situation;
use crate::plan::{NotApplicable, Plan, Strategy};
use crate::spark::{Conf, JoinType, Operator, Side};
use crate::stats::KeyStats;

/// A plainer setting is kept unless another is faster by more than this share.
const TIE: f64 = 0.02;

/// A setting, and what the model makes of it.
pub struct Candidate {
    pub setting: Setting,
    pub plan: Plan,
    pub prediction: Prediction,
    /// The last join, once AQE has had its say.
    pub operator: (Operator, Option<Side>),
    pub broadcast: Option<BroadcastSize>,
}

pub struct Search<'a> {
    pub situation: &'a Situation,
    pub keys: &'a KeyStats,
    pub cluster: &'a Cluster,
    pub costs: &'a Costs,
}

impl Search<'_> {
    pub fn predict(&self, setting: Setting) -> Result<Candidate> {
        let plan = setting.plan(self.situation)?;
        let outline = Outline::of(self.situation, &plan, &setting.conf)?;
        Ok(Candidate {
            prediction: outline.predict(self.costs, self.cluster, &setting.conf),
            operator: *outline.operators.last().expect("every plan has a join"),
            broadcast: outline.broadcasts.first().copied(),
            setting,
            plan,
        })
    }

    /// Fails with [`NotApplicable`] if `strategy` would change the answer or has nothing to mend.
    /// What it returns may still be predicted to fail.
    pub fn best(&self, strategy: Strategy, conf: &Conf) -> Result<Candidate> {
        if matches!(strategy, Strategy::Salted | Strategy::Isolate) && !self.has_skew() {
            bail!(NotApplicable("no key is hot, and no null keys are shuffled".to_owned()));
        }
        if (strategy, self.keys.join_type) == (Strategy::Salted, JoinType::Right)
            && self.situation.options().skewed_side == Side::Left
        {
            let reason = "salting copies the right side, whose unmatched rows a right join would \
                          then repeat; use isolate";
            bail!(NotApplicable(reason.to_owned()));
        }
        let choices = Choices { situation: self.situation, keys: self.keys };
        let mut best = self.fastest(choices.forms(strategy, conf))?;
        // A hash table cannot spill, so only the user's word raises the partitions to make it fit.
        let is_unsafe = strategy == Strategy::ShuffleHash && best.prediction.failure.is_some();
        if best.plan.shuffles() && !is_unsafe {
            let counts = choices.partitions().into_iter();
            best =
                self.fastest(counts.map(|count| best.setting.with_partitions(count)).collect())?;
            let mut conf = conf.clone();
            conf.shuffle_partitions = best.setting.conf.shuffle_partitions;
            best = self.fastest(choices.forms(strategy, &conf))?;
        }
        Ok(best)
    }

    fn has_skew(&self) -> bool {
        let partitions = self.situation.conf.shuffle_partitions.max(self.situation.cores);
        let shuffled_nulls = self.keys.nulls().without_dropped_nulls(self.keys.join_type).input();
        let is_hot = |side| !self.keys.hot(side, partitions).is_empty();
        shuffled_nulls > 0 || is_hot(self.situation.options().skewed_side)
    }

    fn fastest(&self, settings: Vec<Setting>) -> Result<Candidate> {
        let candidates = settings.into_par_iter().map(|setting| self.predict(setting));
        let mut candidates = candidates.collect::<Result<Vec<_>>>()?;
        let least = candidates.iter().map(Candidate::seconds).fold(f64::INFINITY, f64::min);
        let plainest = candidates.iter().position(|one| one.seconds() <= least * (1.0 + TIE));
        Ok(candidates.swap_remove(plainest.unwrap_or(0)))
    }
}

impl Candidate {
    /// Infinite if it would fail.
    pub fn seconds(&self) -> f64 {
        if self.prediction.failure.is_some() { f64::INFINITY } else { self.prediction.seconds }
    }
}
