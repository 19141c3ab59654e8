//! A plan as Spark SQL. The Spark engine runs it, and `advise` hands it to users.

mod condition;
mod relation;
mod select;
mod text;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use relation::Relation;
pub use text::{identifier, string};

use crate::plan::{Adaptivity, Branch, ColumnRef, Distribution, Join, Plan, Query};
use crate::spark::{Side, Sides};

/// What makes Spark follow a plan. Displays as statements to paste.
#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    pub settings: BTreeMap<String, String>,
    /// Statements to run once, by the name of the bucketed table that each creates.
    pub setup: BTreeMap<String, String>,
    /// Returns the same columns and rows as the plain join.
    pub query: String,
}

/// The script over the views `l` and `r`. A query without output columns returns all that the
/// views have, for when only their keys are known.
pub fn script(plan: &Plan) -> Result<Script> {
    script_over(plan, Sides::from_fn(alias))
}

pub(super) fn script_over(plan: &Plan, views: Sides<&str>) -> Result<Script> {
    let query = &plan.query;
    let (mut selects, mut setup) = (Vec::new(), BTreeMap::new());
    for branch in &plan.branches {
        match branch {
            Branch::Join(join) => {
                let input = |side| Relation::planned(query, side, views[side], &join.inputs[side]);
                let inputs = Sides::try_from_fn(input)?;
                selects.extend(select::join(query, join, &inputs, views));
                setup.extend(inputs.left.setup.into_iter().chain(inputs.right.setup));
            }
            Branch::Unmatched { side, filter } => {
                let mut rows = Relation::new(query, *side, views[*side]);
                rows.filter(filter)?;
                let select = select::beside_nulls(query, rows, views);
                selects.push(format!("-- Null keys on the {side} match nothing\n{select}"));
            }
        }
    }
    Ok(Script { settings: settings(plan), setup, query: selects.join("\nUNION ALL\n") })
}

fn settings(plan: &Plan) -> BTreeMap<String, String> {
    let adaptive = plan.joins().any(|join| join.adaptivity != Adaptivity::Off);
    let partitions = |join: &Join| match join.inputs.left.distribution {
        Distribution::Exchange { partitions } => Some(partitions.to_string()),
        _ => None,
    };
    let settings = [
        ("spark.sql.adaptive.enabled", Some(adaptive.to_string())),
        ("spark.sql.shuffle.partitions", plan.joins().find_map(partitions)),
    ];
    settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

impl fmt::Display for Script {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (name, value) in &self.settings {
            writeln!(formatter, "SET {name}={value};")?;
        }
        self.setup.values().try_for_each(|statement| writeln!(formatter, "{statement};"))?;
        write!(formatter, "{};", self.query)
    }
}

fn alias(side: Side) -> &'static str {
    Sides { left: "l", right: "r" }[side]
}

fn column_name(query: &Query, source: ColumnRef) -> &str {
    query.schemas[source.side].field(source.index).name()
}

fn column(query: &Query, source: ColumnRef) -> String {
    text::qualified(alias(source.side), column_name(query, source))
}

#[cfg(test)]
mod tests;
