//! Each strategy as a short function over the shared operators.

use arrow_array::new_empty_array;
use arrow_schema::DataType;

use super::{
    Adaptivity, Branch, Distribution, HotKeys, Input, Join, KeyFilter, NotApplicable, Options,
    Query, SaltRecipe, Salting, Step,
};
use crate::spark::{Hint, JoinFacts, JoinType, Operator, Side, Sides, choose_join};

pub(super) struct Planner<'a> {
    pub query: &'a Query,
    pub options: &'a Options,
}

impl Planner<'_> {
    pub fn broadcast(&self) -> Result<Join, NotApplicable> {
        self.hash_join(Operator::BroadcastHashJoin)
    }

    pub fn sort_merge(&self) -> Join {
        self.join(Operator::SortMergeJoin, None)
    }

    pub fn shuffle_hash(&self) -> Result<Join, NotApplicable> {
        self.hash_join(Operator::ShuffledHashJoin)
    }

    pub fn salted(&self) -> Result<Join, NotApplicable> {
        let Options { salts, seed, recipe, .. } = *self.options;
        let salted_side = self.salted_side()?;
        let only = (recipe == SaltRecipe::HotKeys).then(|| self.hot_keys());
        let salting = Salting { salts, seed, only };
        let mut join = self.sort_merge();
        join.inputs[salted_side].steps.push(Step::Salt(salting.clone()));
        join.inputs[salted_side.other()].steps.push(Step::Explode(salting));
        if recipe == SaltRecipe::Concat {
            self.check_keys_survive_concat()?;
            Side::BOTH.into_iter().for_each(|side| join.inputs[side].steps.push(Step::ConcatKey));
        }
        Ok(join)
    }

    /// Builds the side that Spark would if both had a broadcast hint and there were no keys.
    pub fn nested_loop(&self) -> Join {
        let hints = Sides::from_fn(|_| Some(Hint::Broadcast));
        let choice = choose_join(
            &JoinFacts { has_keys: false, hints, ..self.options.facts(self.query) },
            &self.options.conf,
        );
        self.join(choice.operator, choice.build_side)
    }

    pub fn adaptive(&self) -> Result<Join, NotApplicable> {
        if !self.options.conf.adaptive {
            return Err(NotApplicable("spark.sql.adaptive.enabled is false".to_owned()));
        }
        Ok(Join { adaptivity: Adaptivity::Partitions, ..self.sort_merge() })
    }

    pub fn isolate(&self) -> Vec<Branch> {
        let hot_keys = self.hot_keys();
        let mut branches = Vec::new();
        if hot_keys.is_empty() {
            branches.push(Branch::Join(self.sort_merge().over(KeyFilter::NotNull)));
        } else {
            let hot = self.join(Operator::BroadcastHashJoin, Some(self.isolated_side().other()));
            branches.push(Branch::Join(hot.over(KeyFilter::Hot(hot_keys.clone()))));
            branches.push(Branch::Join(self.sort_merge().over(KeyFilter::Cold(hot_keys))));
        }
        let preserved = Side::BOTH.into_iter().filter(|&side| self.query.join_type.preserves(side));
        branches.extend(preserved.map(|side| Branch::Unmatched { side, filter: KeyFilter::Null }));
        branches
    }

    pub fn bucketed(&self) -> Join {
        let buckets = self.options.conf.shuffle_partitions;
        let mut join = self.sort_merge();
        for side in Side::BOTH {
            join.inputs[side].distribution = Distribution::Bucketed { buckets };
        }
        join
    }

    pub fn auto(&self) -> Join {
        let Options { conf, hints, .. } = self.options;
        let choice = choose_join(&self.options.facts(self.query), conf);
        let follows_hint = [hints.left, hints.right].contains(&Some(choice.operator.hint()));
        let adaptivity = match (conf.adaptive, follows_hint) {
            (false, _) => Adaptivity::Off,
            (true, true) => Adaptivity::Partitions,
            (true, false) => Adaptivity::PartitionsAndOperator,
        };
        Join { adaptivity, ..self.join(choice.operator, choice.build_side) }
    }

    /// The other side is copied, and so must not be preserved: each copy that met no row with its
    /// salt would be output as unmatched.
    pub fn salted_side(&self) -> Result<Side, NotApplicable> {
        match (self.query.join_type, self.options.skewed_side) {
            (JoinType::Inner | JoinType::Cross, side) => Ok(side),
            (JoinType::Left | JoinType::Semi | JoinType::Anti, _) => Ok(Side::Left),
            (JoinType::Right, _) => Ok(Side::Right),
            (JoinType::Full, side) => Err(NotApplicable(format!(
                "salting copies the {} side, whose unmatched rows a full join would then \
                 repeat; use isolate",
                side.other()
            ))),
        }
    }

    /// The side whose hot rows stay in place, to meet a broadcast of the other's.
    pub fn isolated_side(&self) -> Side {
        if self.query.join_type.outputs_pairs() { self.options.skewed_side } else { Side::Left }
    }

    /// Builds the smaller of the sides that Spark allows, the right on a tie.
    fn hash_join(&self, operator: Operator) -> Result<Join, NotApplicable> {
        let join_type = self.query.join_type;
        let allowed = [Side::Right, Side::Left]
            .into_iter()
            .filter(|&side| operator.can_build(join_type, side));
        match allowed.min_by_key(|&side| self.options.sizes[side]) {
            Some(side) => Ok(self.join(operator, Some(side))),
            None => Err(NotApplicable(format!(
                "a {join_type} join preserves both sides, and Spark broadcasts no preserved side"
            ))),
        }
    }

    fn join(&self, operator: Operator, build_side: Option<Side>) -> Join {
        let partitions = self.options.conf.shuffle_partitions;
        let shuffles = matches!(operator, Operator::SortMergeJoin | Operator::ShuffledHashJoin);
        let inputs = Sides::from_fn(|side| {
            let drops_nulls = !self.query.keys.is_empty() && !self.query.join_type.preserves(side);
            let distribution = match (shuffles, build_side == Some(side)) {
                (true, _) => Distribution::Exchange { partitions },
                (false, true) => Distribution::Broadcast,
                (false, false) => Distribution::InPlace,
            };
            let steps = drops_nulls.then_some(Step::Filter(KeyFilter::NotNull));
            Input { steps: steps.into_iter().collect(), distribution }
        });
        Join { operator, build_side, inputs, adaptivity: Adaptivity::Off }
    }

    fn hot_keys(&self) -> HotKeys {
        let none = || self.query.keys.iter().map(|key| new_empty_array(&key.data_type)).collect();
        self.options.hot_keys.clone().unwrap_or_else(|| HotKeys(none()))
    }

    /// Keys must be equal exactly when their texts are.
    fn check_keys_survive_concat(&self) -> Result<(), NotApplicable> {
        match &self.query.keys[..] {
            [key] if key.data_type.is_integer() || key.data_type == DataType::Utf8 => Ok(()),
            _ => Err(NotApplicable(
                "concat could change the answer unless the key is one integer or string; \
                 use --recipe columns"
                    .to_owned(),
            )),
        }
    }
}

impl Join {
    pub(super) fn alone(self) -> Vec<Branch> {
        vec![Branch::Join(self)]
    }

    /// The join of those rows of both sides that pass `filter`.
    fn over(mut self, filter: KeyFilter) -> Join {
        for side in Side::BOTH {
            self.inputs[side].steps = vec![Step::Filter(filter.clone())];
        }
        self
    }
}
