//! What Spark would do with a join, and why, without running it.

mod profile;
mod situation;
mod text;
mod tree;

use anyhow::{Context, Result};
pub use profile::{InAndOut, KeyRows, Profile, Spread, ranked};
use serde::Serialize;
pub use situation::Situation;
pub(crate) use text::key_table;

use crate::plan::{Options, Strategy};
use crate::spark::aqe::Revision;
use crate::spark::{Operator, Side, Sides};

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub operator: Operator,
    pub build_side: Option<Side>,
    pub reason: String,
    pub ruled_out: Vec<RuledOut>,
    /// The sizes that the planner sees, in bytes.
    pub estimates: Sides<u64>,
    pub plan: String,
    /// Whether the plan shuffles. If not, `profile` is what a shuffle would give.
    pub shuffles: bool,
    /// Unknown without key counts, and when a condition filters the matches.
    pub output_rows: Option<u64>,
    /// False if some keys are unlisted, and so estimated.
    pub exact: bool,
    #[serde(flatten)]
    pub profile: Option<Profile>,
    pub adaptive: Option<Adapted>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RuledOut {
    pub operator: Operator,
    pub reason: String,
}

/// What AQE is expected to make of the plan.
#[derive(Clone, Debug, Serialize)]
pub struct Adapted {
    pub operator: Operator,
    pub build_side: Option<Side>,
    pub tasks: usize,
    pub notes: Vec<String>,
}

impl Explanation {
    /// Explains `strategy`. With `glom`, lists the keys of every partition.
    pub fn of(situation: &Situation, strategy: Strategy, salts: u32, glom: bool) -> Result<Self> {
        let Situation { stats, conf, .. } = situation;
        let plan = situation.plan(strategy, Options { salts, ..situation.options() })?;
        let join = plan.joins().last().context("the plan has no join")?;
        let (mut profile, mut adaptive, mut notes) = (None, None, stats.notes.clone());
        if let Some(keys) = &stats.keys {
            let bins = keys.place(&join.inputs, conf.shuffle_partitions)?;
            profile = Some(Profile::new(keys, &bins, glom));
            adaptive = situation.adapt(join, &bins, conf).map(Adapted::from);
            if stats.condition.is_some() {
                notes.push("Output rows are counted before --where.".to_owned());
            }
            if strategy == Strategy::Salted {
                notes.push("Salts are random, so the partitions show expected rows.".to_owned());
            }
        }
        let (reason, ruled_out) = reasons(situation, strategy);
        Ok(Explanation {
            operator: join.operator,
            build_side: join.build_side,
            reason,
            ruled_out,
            estimates: stats.estimates(),
            plan: tree::Node::of(&plan, stats).to_string(),
            shuffles: plan.shuffles(),
            output_rows: stats.output_rows(),
            exact: stats.is_complete(),
            profile,
            adaptive,
            notes,
        })
    }
}

/// Why the operator was chosen, and why each other was not.
fn reasons(situation: &Situation, strategy: Strategy) -> (String, Vec<RuledOut>) {
    if strategy != Strategy::Auto {
        return (format!("the {strategy} strategy asks for it"), Vec::new());
    }
    let choice = situation.choice();
    let others = choice.ruled_out.into_iter();
    (choice.reason, others.map(|(operator, reason)| RuledOut { operator, reason }).collect())
}

impl From<Revision> for Adapted {
    fn from(Revision { operator, build_side, tasks, notes, .. }: Revision) -> Self {
        Adapted { operator, build_side, tasks: tasks.len(), notes }
    }
}
