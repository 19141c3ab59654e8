//! One branch of a plan, resolved to scans and row layouts.

use anyhow::Result;
use arrow_schema::SchemaRef;

use super::join::{Method, Residual};
use super::row::{Field, Layout, Profile};
use super::scan::Scan;
use crate::plan::{Adaptivity, Branch, ColumnRef, Distribution, Input, Join, Query, Step};
use crate::spark::{JoinType, Operator, Side, Sides};

pub struct Node {
    pub join_type: JoinType,
    pub scans: Sides<Scan>,
    pub layouts: Sides<Layout>,
    /// What a pair must still pass once its keys have found each other.
    pub residual: Residual,
    pub output: Vec<Column>,
    pub schema: SchemaRef,
    /// The side, if any, whose output columns are a [`Passthrough`](super::passthrough::Passthrough).
    pub passed: Option<Side>,
}

/// Where an output column comes from.
#[derive(Clone, Copy)]
pub enum Column {
    Encoded(Side, Field),
    /// This one of the passed side's carried columns.
    Passed(usize),
}

impl Node {
    pub fn new(
        query: &Query,
        join: &Join,
        profiles: &Sides<Vec<Profile>>,
        passed: Option<Side>,
    ) -> Result<Self> {
        let scans = Sides::try_from_fn(|side| Scan::new(query, side, &join.inputs[side].steps))?;
        let layouts = Sides::from_fn(|side| {
            // A shuffle discards null keys for free. In place, flagging them beats copying the rest.
            let in_place = join.inputs[side].distribution == Distribution::InPlace;
            Layout::new(
                query,
                (side, passed),
                &scans[side],
                profiles,
                in_place || !scans[side].drops_null_keys(),
            )
        });
        let column = |ColumnRef { side, index }| match passed == Some(side) {
            true => Column::Passed(scans[side].carried.partition_point(|&other| other < index)),
            false => Column::Encoded(side, layouts[side].field(index)),
        };
        Ok(Node {
            join_type: query.join_type,
            residual: Residual::new(query, &layouts, Method::of(join.operator) == Method::Loop)?,
            output: query.output.iter().map(|output| column(output.source)).collect(),
            passed,
            schema: query.output_schema(),
            scans,
            layouts,
        })
    }
}

/// The join that runs a branch, and any side that it must take to be empty: unmatched rows are
/// what a join with no rows leaves.
pub fn join_of(branch: &Branch) -> (Join, Option<Side>) {
    match branch {
        Branch::Join(join) => (join.clone(), None),
        Branch::Unmatched { side, filter } => {
            let input = |_| Input {
                steps: vec![Step::Filter(filter.clone())],
                distribution: Distribution::InPlace,
            };
            let join = Join {
                operator: Operator::CartesianProduct,
                build_side: Some(side.other()),
                inputs: Sides::from_fn(input),
                adaptivity: Adaptivity::Off,
            };
            (join, Some(side.other()))
        }
    }
}
