//! The operator tree that `explain`, the native engine and the Spark SQL all start from.

use arrow_array::ArrayRef;

use super::Query;
use crate::spark::{Operator, Side, Sides};

/// The union of one or more branches, each over its own share of the keys.
#[derive(Clone, Debug)]
pub struct Plan {
    pub query: Query,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug)]
pub enum Branch {
    Join(Join),
    /// Rows known to match nothing, output beside nulls without a join.
    Unmatched {
        side: Side,
        filter: KeyFilter,
    },
}

#[derive(Clone, Debug)]
pub struct Join {
    pub operator: Operator,
    /// `None` for the operators that build nothing.
    pub build_side: Option<Side>,
    pub inputs: Sides<Input>,
    /// What AQE may revise once the map stages have ended.
    pub adaptivity: Adaptivity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Adaptivity {
    #[default]
    Off,
    /// Split skewed partitions and coalesce small ones, under the planned operator.
    Partitions,
    /// That, or switch to a broadcast or shuffled hash join.
    PartitionsAndOperator,
}

/// A scan of one table, the steps on its rows, and how they reach the join's tasks.
#[derive(Clone, Debug)]
pub struct Input {
    pub steps: Vec<Step>,
    pub distribution: Distribution,
}

#[derive(Clone, Debug)]
pub enum Step {
    Filter(KeyFilter),
    /// Adds a last key column: a seeded random int below the salt count.
    Salt(Salting),
    /// Adds a last key column, copying each row once for each salt.
    Explode(Salting),
    /// Replaces the key columns by one string: their texts joined by `_`, null if any is.
    ConcatKey,
}

#[derive(Clone, Debug)]
pub enum KeyFilter {
    /// No key column is null. Spark infers this for a side that is not preserved.
    NotNull,
    /// Some key column is null.
    Null,
    Hot(HotKeys),
    /// Neither hot nor null.
    Cold(HotKeys),
}

#[derive(Clone, Debug)]
pub struct Salting {
    pub salts: u32,
    pub seed: u64,
    /// If given, every other key keeps salt 0 and is not copied.
    pub only: Option<HotKeys>,
}

/// Keys singled out by a remedy: an array for each key column, in the key's type, without nulls.
#[derive(Clone, Debug)]
pub struct HotKeys(pub Vec<ArrayRef>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// Each input partition is read where it is, by one task.
    InPlace,
    /// Hash partitioned on the key columns.
    Exchange { partitions: usize },
    /// Partitioned like an exchange, but ahead of the join and timed apart from it.
    Bucketed { buckets: usize },
    /// Gathered and built by one thread, then shared by every task.
    Broadcast,
}

impl Plan {
    pub fn joins(&self) -> impl Iterator<Item = &Join> {
        self.branches.iter().filter_map(|branch| match branch {
            Branch::Join(join) => Some(join),
            Branch::Unmatched { .. } => None,
        })
    }

    /// Whether any rows are partitioned by key. If not, a join has one task for each input slice.
    pub fn shuffles(&self) -> bool {
        self.joins().any(|join| {
            let distribution = join.inputs.left.distribution;
            matches!(distribution, Distribution::Exchange { .. } | Distribution::Bucketed { .. })
        })
    }

    pub fn is_bucketed(&self) -> bool {
        self.joins()
            .any(|join| matches!(join.inputs.left.distribution, Distribution::Bucketed { .. }))
    }
}

impl HotKeys {
    pub fn len(&self) -> usize {
        self.0.first().map_or(0, |column| column.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
