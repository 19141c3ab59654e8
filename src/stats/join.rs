//! All that is known of a join before it runs.

use anyhow::Result;

use super::evidence::{self, Evidence};
use super::{KeyCounter, KeyStats, Load, TableStats};
use crate::plan::{JoinSpec, Query};
use crate::spark::{Conf, Side, Sides};

#[derive(Clone, Debug)]
pub struct JoinStats {
    /// Its output is empty if it returns every column and some are unknown.
    pub query: Query,
    /// The query's condition, as the user wrote it.
    pub condition: Option<String>,
    pub tables: Sides<TableStats>,
    /// `None` if the join has no keys, or if only a side's size is known.
    pub keys: Option<KeyStats>,
    /// What was assumed.
    pub notes: Vec<String>,
}

impl JoinStats {
    /// Streams the tables or reads the counts.
    pub fn gather(spec: JoinSpec, mut evidence: Sides<Evidence>, conf: &Conf) -> Result<JoinStats> {
        let mut notes = Vec::new();
        let query = evidence::bind(spec.clone(), &mut evidence, &mut notes)?;
        let known = Side::BOTH.map(|side| evidence[side].table.as_ref()?.distinct_keys());
        let known = known.into_iter().flatten().max().unwrap_or(0);
        let counter = KeyCounter::new(&query)?.within_memory(known)?;
        let tables = Sides::try_from_fn(|side| {
            TableStats::gather(&evidence[side], &query, side, &counter, conf)
        })?;
        for (side, table) in [("left", &tables.left), ("right", &tables.right)] {
            let assumed = table.assumptions.join("; ");
            notes.extend(
                (!assumed.is_empty()).then(|| format!("Assumed of the {side} table: {assumed}.")),
            );
        }
        let has_keys = !query.keys.is_empty() && tables.left.rows.and(tables.right.rows).is_some();
        let keys = has_keys.then(|| KeyStats::new(counter, query.join_type)).transpose()?;
        let keys = keys.map(|keys| keys.with_unlisted(tables.as_ref().map(|table| table.unlisted)));
        let condition = spec.condition.filter(|_| query.condition.is_some());
        Ok(JoinStats { query, condition, tables, keys, notes })
    }

    /// Whether every key was counted.
    pub fn is_complete(&self) -> bool {
        self.tables.left.unlisted.rows == 0 && self.tables.right.unlisted.rows == 0
    }

    /// The rows that the join returns, if counts can tell.
    pub fn output_rows(&self) -> Option<u64> {
        let rows = Sides { left: self.tables.left.rows?, right: self.tables.right.rows? };
        let every_pair = || Load::matching(rows, self.query.join_type);
        let load = self.keys.as_ref().map_or_else(every_pair, KeyStats::total);
        self.query.condition.is_none().then_some(load.output)
    }

    pub fn estimates(&self) -> Sides<u64> {
        self.tables.as_ref().map(|table| table.estimate)
    }
}
