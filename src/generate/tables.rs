//! A generated table. Each column of each chunk has its own seed, so any of them can be made alone.

use anyhow::Result;
use arrow_schema::{Field, Schema};

use super::ids::{DimensionIds, FactIds, Ids, SortedIds};
use super::random::Seed;
use super::spec::{Dimension, Fact, Key, Payload};
use crate::spark::Sides;
use crate::table::{CHUNK_ROWS, Part, Sink, Source};

struct Generator {
    rows: u64,
    ids: Box<dyn Ids>,
    key: Key,
    payload: Vec<Payload>,
    /// Shared by both tables, which must give an id the same form.
    key_seed: Seed,
    seed: Seed,
}

pub fn sources(fact: &Fact, dimension: &Dimension, key: &Key, seed: u64) -> Sides<Source> {
    let (seed, keys) = (Seed(seed), dimension.keys());
    let source = |name: &str, rows, payload: &[Payload], ids: Box<dyn Ids>| {
        let generator = Generator {
            rows,
            ids: if key.sorted { Box::new(SortedIds { rows, keys }) } else { ids },
            key: key.clone(),
            payload: payload.to_vec(),
            key_seed: seed.named("keys"),
            seed: seed.named(name),
        };
        Source::generated(generator.schema(name), generator)
    };
    let fact_ids = Box::new(FactIds::new(fact, dimension, seed));
    let dimension_ids = Box::new(DimensionIds::new(dimension, seed));
    Sides {
        left: source("lv", fact.rows, &fact.payload, fact_ids),
        right: source("rv", dimension.rows, &dimension.payload, dimension_ids)
            .with_distinct_keys(keys),
    }
}

impl Generator {
    /// The key columns, and then `lv`, `lv2`, `lv3` and so on, if `name` is `lv`.
    fn schema(&self, name: &str) -> Schema {
        let payload = self.payload.iter().zip(1..).map(|(payload, number)| {
            let name = if number == 1 { name.to_owned() } else { format!("{name}{number}") };
            Field::new(name, payload.data_type(), true)
        });
        Schema::new(self.key.fields().into_iter().chain(payload).collect::<Vec<_>>())
    }
}

impl Part for Generator {
    fn pieces(&self) -> usize {
        self.rows.div_ceil(CHUNK_ROWS as u64) as usize
    }

    fn rows_in(&self, chunk: usize) -> usize {
        (self.rows - chunk as u64 * CHUNK_ROWS as u64).min(CHUNK_ROWS as u64) as usize
    }

    fn variable_bytes(&self, column: usize) -> u64 {
        let payload = column.checked_sub(self.key.columns).map(|at| self.payload[at]);
        self.rows * payload.map_or(self.key.string_bytes(), Payload::mean_string_bytes) as u64
    }

    fn read(&self, chunk: usize, columns: &[usize], sink: Sink) -> Result<()> {
        let (first_row, rows) = (chunk as u64 * CHUNK_ROWS as u64, self.rows_in(chunk));
        let seed = self.seed.numbered(chunk as u64);
        let ids = self.ids.of_rows(first_row..first_row + rows as u64, seed.named("ids").random());
        let generate = |&column: &usize| match column.checked_sub(self.key.columns) {
            None => self.key.column(column, &ids, self.key_seed),
            Some(at) => self.payload[at].column(rows, seed.numbered(at as u64).random()),
        };
        sink(columns.iter().map(generate).collect())
    }
}
