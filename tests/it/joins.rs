//! The engine's joins, against a nested loop and against what Spark recorded.

mod columns;
mod fixtures;
mod hashes;
mod properties;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use joinlab::engine::{Engine, Execution, Job, Output};
use joinlab::plan::{JoinSpec, NotApplicable, Options, Query, Strategy};
use joinlab::spark::Sides;
use joinlab::stats::hot_keys;
use joinlab::table::Table;

/// A join of two tables, ready for any strategy.
struct Join {
    tables: Sides<Table>,
    query: Query,
    /// `None` cuts the input by Spark's rules.
    slices: Option<usize>,
}

impl Join {
    fn new(tables: Sides<Table>, spec: &JoinSpec) -> Join {
        let query = spec.bind(tables.as_ref().map(|table| table.schema().clone())).unwrap();
        Join { tables, query, slices: None }
    }

    fn run(
        &self,
        engine: &Engine,
        strategy: Strategy,
        options: &Options,
        output: Output,
    ) -> Result<Execution, NotApplicable> {
        let Options { conf, seed, .. } = options.clone();
        let hot_keys = strategy
            .hot_side(&self.query, options)
            .map(|side| hot_keys(&self.query, side, &self.tables[side], &conf, seed).unwrap());
        let plan = strategy.plan(&self.query, &Options { hot_keys, ..options.clone() })?;
        let partitions = |table: &Table| table.partitions(&conf, engine.cores(), self.slices);
        let job = Job { plan, inputs: self.tables.as_ref().map(partitions), conf };
        Ok(engine.execute(&engine.prepare(job).unwrap(), &output).unwrap())
    }

    fn rows_of(&self, execution: &Execution) -> RecordBatch {
        concat_batches(&self.query.output_schema(), &execution.batches).unwrap()
    }
}
