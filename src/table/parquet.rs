//! A Parquet file, read by row group.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::ArrayRef;
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::statistics::Statistics;
use rayon::prelude::*;

use super::file::DataFile;
use super::layout::{Block, FileLayout};
use super::open::{ColumnType, OpenFile};
use super::{CHUNK_ROWS, Part, Sink, types};

/// Long strings make chunks shorter, to stay far below the 2 GiB that one array can address.
const CHUNK_BYTES: u64 = 128 << 20;
/// The rows read to learn the length of strings, where the footer does not give it.
const SAMPLE_ROWS: usize = 1024;

pub struct ParquetFile {
    file: DataFile,
    footer: ArrowReaderMetadata,
}

impl ParquetFile {
    pub fn open(file: &DataFile) -> Result<OpenFile> {
        // Like Spark, ignore the writer's Arrow schema: dictionaries and large strings read as strings.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let footer = ArrowReaderMetadata::load(file, options)
            .context("it is cut short, damaged or not Parquet")?;
        let parquet = ParquetFile { file: file.clone(), footer: with_int96_as_instants(footer)? };
        let fields = parquet.footer.schema().fields().iter().enumerate();
        let columns = fields.map(|(at, field)| (field.name().clone(), parquet.column_type(at)));
        let blocks = parquet.row_groups().iter().map(block).collect::<Result<_>>()?;
        let layout = FileLayout { bytes: file.bytes, splittable: true, blocks };
        Ok(OpenFile { columns: columns.collect(), layout, part: Arc::new(parquet) })
    }

    fn row_groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    fn column_type(&self, column: usize) -> ColumnType {
        let stored = self.footer.schema().field(column).data_type().clone();
        let loses_nanoseconds = matches!(stored, DataType::Timestamp(TimeUnit::Nanosecond, _))
            && self.column_chunks(column).any(has_odd_nanoseconds);
        if loses_nanoseconds || types::spark_type(&stored).is_none() {
            ColumnType::Opaque(stored)
        } else {
            ColumnType::Declared(stored)
        }
    }

    /// The column's chunk in each row group; for a nested column, the chunks of all its leaves.
    fn column_chunks(&self, column: usize) -> impl Iterator<Item = &ColumnChunkMetaData> {
        let schema = self.footer.parquet_schema();
        let leaves = (0..schema.num_columns())
            .filter(move |&leaf| schema.get_column_root_idx(leaf) == column);
        leaves.flat_map(|leaf| self.row_groups().iter().map(move |group| group.column(leaf)))
    }

    fn reader(&self, group: usize, column: usize, rows: usize) -> Result<ParquetRecordBatchReader> {
        let (file, footer) = (self.file.clone(), self.footer.clone());
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer)
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), [column]))
            .with_batch_size(rows)
            .build()?)
    }

    fn chunk_rows(&self, group: usize) -> usize {
        let chunks = self.row_groups()[group].columns().iter();
        let bytes = chunks.map(|chunk| decoded_bytes(chunk).unwrap_or(stored_bytes(chunk))).max();
        let fewest_chunks = bytes.unwrap_or(0).div_ceil(CHUNK_BYTES).max(1);
        (self.rows_in(group) / fewest_chunks as usize).clamp(1, CHUNK_ROWS)
    }

    /// A dictionary can make a column far larger in memory than its pages are.
    fn sampled_bytes(&self, column: usize) -> Option<u64> {
        let group = (0..self.pieces()).find(|&group| self.rows_in(group) > 0)?;
        let sample = self.reader(group, column, SAMPLE_ROWS).ok()?.next()?.ok()?;
        let rows: usize = (0..self.pieces()).map(|group| self.rows_in(group)).sum();
        Some(types::batch_bytes(&sample) as u64 * rows as u64 / sample.num_rows() as u64)
    }
}

impl Part for ParquetFile {
    fn pieces(&self) -> usize {
        self.row_groups().len()
    }

    fn rows_in(&self, group: usize) -> usize {
        self.row_groups()[group].num_rows() as usize
    }

    fn variable_bytes(&self, column: usize) -> u64 {
        let known: Option<u64> = self.column_chunks(column).map(decoded_bytes).sum();
        known.unwrap_or_else(|| {
            let stored = self.column_chunks(column).map(stored_bytes).sum();
            self.sampled_bytes(column).unwrap_or(0).max(stored)
        })
    }

    fn read(&self, group: usize, columns: &[usize], sink: Sink) -> Result<()> {
        let chunk_rows = self.chunk_rows(group);
        let readers = columns.iter().map(|&column| self.reader(group, column, chunk_rows));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        // With too few row groups to keep the cores busy, they share out the columns as well.
        let has_idle_cores = self.pieces() < 2 * rayon::current_num_threads();
        let columns_per_core = if has_idle_cores { 1 } else { columns.len() };
        for _ in (0..self.rows_in(group)).step_by(chunk_rows) {
            let readers = readers.par_iter_mut().with_min_len(columns_per_core);
            sink(readers.map(next_chunk).collect::<Result<_>>()?)?;
        }
        Ok(())
    }
}

fn next_chunk(reader: &mut ParquetRecordBatchReader) -> Result<ArrayRef> {
    let batch = reader.next().context("it has fewer rows than its footer says")?;
    Ok(batch.context("it is damaged")?.column(0).clone())
}

/// Spark's old timestamps are instants, and reach years that nanoseconds in 64 bits do not.
fn with_int96_as_instants(footer: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let mut fields = footer.schema().fields().to_vec();
    for (field, stored) in fields.iter_mut().zip(footer.parquet_schema().root_schema().get_fields())
    {
        if stored.is_primitive() && stored.get_physical_type() == PhysicalType::INT96 {
            Arc::make_mut(field).set_data_type(types::instant());
        }
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?)
}

fn block(group: &RowGroupMetaData) -> Result<Block> {
    let start = |chunk: &ColumnChunkMetaData| {
        let dictionary = chunk.dictionary_page_offset().filter(|&offset| offset > 0);
        dictionary.unwrap_or(i64::MAX).min(chunk.data_page_offset())
    };
    let (offset, bytes) = (group.columns().first().map_or(0, start), group.compressed_size());
    ensure!(offset >= 0 && bytes >= 0 && group.num_rows() >= 0, "its footer is damaged");
    Ok(Block { offset: offset as u64, bytes: bytes as u64, rows: group.num_rows() as usize })
}

fn has_odd_nanoseconds(chunk: &ColumnChunkMetaData) -> bool {
    let Some(Statistics::Int64(range)) = chunk.statistics() else { return false };
    range.min_opt().into_iter().chain(range.max_opt()).any(|nanoseconds| nanoseconds % 1000 != 0)
}

fn decoded_bytes(chunk: &ColumnChunkMetaData) -> Option<u64> {
    chunk.unencoded_byte_array_data_bytes().map(i64::unsigned_abs)
}

fn stored_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    chunk.uncompressed_size().unsigned_abs()
}
