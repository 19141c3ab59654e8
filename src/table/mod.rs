//! Arrow columns in partitions; Parquet and CSV in and out. Nothing here knows of joins.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

/// The rows that one task reads.
pub type Partition = Vec<RecordBatch>;

/// A table in memory. Cloning shares the columns.
///
/// Columns have Spark's types only: `Boolean`, `Int8` to `Int64`, `Float32`, `Float64`, `Date32`,
/// `Timestamp` in microseconds, `Decimal128`, `Utf8` and `Binary`.
#[derive(Clone, Debug)]
pub struct Table {
    schema: SchemaRef,
    chunks: Vec<RecordBatch>,
}

impl Table {
    pub fn try_new(schema: SchemaRef, chunks: Vec<RecordBatch>) -> anyhow::Result<Self> {
        Ok(Table { schema, chunks })
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn chunks(&self) -> &[RecordBatch] {
        &self.chunks
    }

    pub fn rows(&self) -> usize {
        self.chunks.iter().map(RecordBatch::num_rows).sum()
    }

    /// The given rows, without copying them.
    pub fn slice(&self, rows: Range<usize>) -> Partition {
        let mut chunk_start = 0;
        let overlaps = self.chunks.iter().filter_map(|chunk| {
            let start = rows.start.saturating_sub(chunk_start);
            let end = rows.end.saturating_sub(chunk_start).min(chunk.num_rows());
            chunk_start += chunk.num_rows();
            (start < end).then(|| chunk.slice(start, end - start))
        });
        overlaps.collect()
    }
}
