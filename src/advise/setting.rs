//! A strategy with all its knobs set.

use anyhow::Result;

use crate::explain::Situation;
use crate::plan::{Options, Plan, SaltRecipe, Strategy};
use crate::spark::{Conf, spell_bytes};
use crate::sweep::Salts;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub strategy: Strategy,
    pub conf: Conf,
    pub salts: Option<Salts>,
}

impl Setting {
    pub fn plain(strategy: Strategy, conf: &Conf) -> Setting {
        Setting { strategy, conf: conf.clone(), salts: None }
    }

    pub fn plan(&self, situation: &Situation) -> Result<Plan> {
        let options = Options { conf: self.conf.clone(), ..situation.options() };
        situation.plan(self.strategy, Salts::applied(self.salts, options))
    }

    pub fn with_partitions(&self, partitions: usize) -> Setting {
        let mut setting = self.clone();
        setting.conf.shuffle_partitions = partitions;
        setting
    }

    /// In a few words: `360 partitions, 16 salts on hot keys`.
    pub fn describe(&self, base: &Conf) -> String {
        let noun = if self.strategy == Strategy::Bucketed { "buckets" } else { "partitions" };
        let partitions = Some(format!("{} {noun}", self.conf.shuffle_partitions));
        let salts = self.salts.map(|Salts { count, recipe }| match recipe {
            SaltRecipe::HotKeys => format!("{count} salts on hot keys"),
            _ => format!("{count} salts"),
        });
        let split = (self.conf.skew_threshold != base.skew_threshold)
            .then(|| format!("split above {}", spell_bytes(self.conf.skew_threshold)));
        Vec::from_iter([partitions, salts, split].into_iter().flatten()).join(", ")
    }
}
