//! The strategies by name, and what each needs to know to plan a join.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray, VariantNames};

use super::builders::Planner;
use super::{HotKeys, Plan, Query};
use crate::spark::{Conf, Hint, JoinFacts, Side, Sides};

/// A way to run a join. AQE is on only in `Adaptive` and `Auto`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Strategy {
    /// One side is built into a hash table that every task probes.
    Broadcast,
    /// Both sides are shuffled, sorted and merged.
    SortMerge,
    /// Both sides are shuffled, and each task hashes its share of the smaller.
    ShuffleHash,
    /// Sort-merge, with each key's rows spread over several tasks.
    Salted,
    /// Every row meets every row of a broadcast side.
    NestedLoop,
    /// Sort-merge under AQE, which splits skewed partitions and coalesces small ones.
    Adaptive,
    /// Null keys skip the join, hot keys are joined by broadcast, and the rest by sort-merge.
    Isolate,
    /// Sort-merge over sides that were partitioned ahead.
    Bucketed,
    /// Whatever Spark would do.
    Auto,
}

/// How [`Strategy::Salted`] forms its key.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum SaltRecipe {
    /// The salt is one more key column.
    #[default]
    Columns,
    /// The key is the string `concat(key, '_', salt)`.
    Concat,
    /// As `Columns`, but only hot keys are salted and copied.
    HotKeys,
}

/// All that a strategy knows beside the query.
#[derive(Clone, Debug)]
pub struct Options {
    /// Gives the count of shuffle partitions and of buckets.
    pub conf: Conf,
    /// Spark's size estimates, in bytes.
    pub sizes: Sides<u64>,
    /// Read by [`Strategy::Auto`] alone.
    pub hints: Sides<Option<Hint>>,
    /// The side whose skew a remedy mends, where the join type leaves the choice.
    pub skewed_side: Side,
    /// Those of [`Strategy::hot_side`], or `None` if it has none.
    pub hot_keys: Option<HotKeys>,
    pub salts: u32,
    pub recipe: SaltRecipe,
    pub seed: u64,
}

impl Options {
    pub const DEFAULT_SALTS: u32 = 10;

    /// Takes the larger side for the skewed one.
    pub fn new(conf: Conf, sizes: Sides<u64>) -> Self {
        Options {
            conf,
            sizes,
            hints: Sides::default(),
            skewed_side: if sizes.right > sizes.left { Side::Right } else { Side::Left },
            hot_keys: None,
            salts: Self::DEFAULT_SALTS,
            recipe: SaltRecipe::default(),
            seed: 42,
        }
    }

    /// What Spark's planner knows of `query`.
    pub fn facts(&self, query: &Query) -> JoinFacts {
        let (join_type, has_keys) = (query.join_type, !query.keys.is_empty());
        JoinFacts { join_type, has_keys, bytes: self.sizes, hints: self.hints }
    }
}

/// Why a strategy cannot run a join.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotApplicable(pub String);

impl fmt::Display for NotApplicable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NotApplicable {}

impl Strategy {
    /// The operators that join `query` in this way.
    pub fn plan(self, query: &Query, options: &Options) -> Result<Plan, NotApplicable> {
        if query.keys.is_empty() && !matches!(self, Strategy::NestedLoop | Strategy::Auto) {
            let reason = "there is no equality between the sides to join on; use nested-loop";
            return Err(NotApplicable(reason.to_owned()));
        }
        let planner = Planner { query, options };
        let branches = match self {
            Strategy::Broadcast => planner.broadcast()?.alone(),
            Strategy::SortMerge => planner.sort_merge().alone(),
            Strategy::ShuffleHash => planner.shuffle_hash()?.alone(),
            Strategy::Salted => planner.salted()?.alone(),
            Strategy::NestedLoop => planner.nested_loop().alone(),
            Strategy::Adaptive => planner.adaptive()?.alone(),
            Strategy::Isolate => planner.isolate(),
            Strategy::Bucketed => planner.bucketed().alone(),
            Strategy::Auto => planner.auto().alone(),
        };
        Ok(Plan { query: query.clone(), branches })
    }

    /// Whether AQE is on. These are also the only strategies that read Spark's byte thresholds.
    pub fn uses_aqe(self) -> bool {
        matches!(self, Strategy::Adaptive | Strategy::Auto)
    }

    /// Whether Spark's `setting` can bear on it.
    pub(crate) fn reads(self, setting: &str) -> bool {
        let only_for_aqe = ["spark.sql.adaptive.", "spark.shuffle.accurateBlock"];
        self.uses_aqe() || !only_for_aqe.iter().any(|prefix| setting.starts_with(prefix))
    }

    /// The side whose hot keys must be put in [`Options::hot_keys`] before planning, if any.
    pub fn hot_side(self, query: &Query, options: &Options) -> Option<Side> {
        let planner = Planner { query, options };
        match self {
            _ if query.keys.is_empty() => None,
            Strategy::Isolate => Some(planner.isolated_side()),
            Strategy::Salted if options.recipe == SaltRecipe::HotKeys => planner.salted_side().ok(),
            _ => None,
        }
    }
}
