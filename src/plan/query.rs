//! A join whose column names have been resolved against both tables.

use std::sync::Arc;

use arrow_schema::{DataType, Schema, SchemaRef};

use super::Condition;
use crate::spark::{JoinType, Side, Sides};

/// What to join and what to return, whatever the strategy.
#[derive(Clone, Debug)]
pub struct Query {
    pub schemas: Sides<SchemaRef>,
    pub join_type: JoinType,
    /// In the order of the ON clause, which the partition hash depends on.
    pub keys: Vec<JoinKey>,
    /// Applies to pairs whose keys match; without keys, to every pair.
    pub condition: Option<Condition>,
    pub output: Vec<OutputColumn>,
}

/// One equality between the sides.
#[derive(Clone, Debug)]
pub struct JoinKey {
    pub columns: Sides<usize>,
    /// Both columns are widened to this type before they are hashed or compared.
    pub data_type: DataType,
}

/// A column of one of the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnRef {
    pub side: Side,
    pub index: usize,
}

/// A column of the result, under a name that no other has.
#[derive(Clone, Debug)]
pub struct OutputColumn {
    pub source: ColumnRef,
    pub name: String,
}

impl Query {
    /// The columns of `side` that survive pruning, in table order.
    pub fn carried_columns(&self, side: Side) -> Vec<usize> {
        let outputs = self.output.iter().map(|column| column.source);
        let compared = self.condition.iter().flat_map(Condition::columns);
        let mut columns: Vec<usize> = outputs
            .chain(compared)
            .filter(|column| column.side == side)
            .map(|column| column.index)
            .chain(self.keys.iter().map(|key| key.columns[side]))
            .collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    pub fn data_type(&self, column: ColumnRef) -> &DataType {
        self.schemas[column.side].field(column.index).data_type()
    }

    /// The result's columns. Those of a side are nullable if the other side's rows are preserved.
    pub fn output_schema(&self) -> SchemaRef {
        let fields = self.output.iter().map(|OutputColumn { source, name }| {
            let field = self.schemas[source.side].field(source.index);
            let nullable = field.is_nullable() || self.join_type.preserves(source.side.other());
            field.clone().with_name(name).with_nullable(nullable)
        });
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The same query over tables that hold only their [`carried_columns`](Self::carried_columns).
    pub fn pruned(&self) -> Query {
        let carried = Sides::from_fn(|side| self.carried_columns(side));
        let position = |side, index| carried[side].partition_point(|&kept| kept < index);
        let mut query = self.clone();
        query.schemas = Sides::from_fn(|side| {
            let fields =
                carried[side].iter().map(|&index| self.schemas[side].fields()[index].clone());
            Arc::new(Schema::new(fields.collect::<Vec<_>>()))
        });
        for key in &mut query.keys {
            key.columns = Sides::from_fn(|side| position(side, key.columns[side]));
        }
        let outputs = query.output.iter_mut().map(|column| &mut column.source);
        for column in outputs.chain(query.condition.iter_mut().flat_map(Condition::columns_mut)) {
            column.index = position(column.side, column.index);
        }
        query
    }
}
