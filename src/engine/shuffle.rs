//! The exchange: map tasks write rows by partition, and join tasks read ranges of what they wrote.
//!
//! A mapper partitions one chunk of its input at a time with a counting sort, so no memory is set
//! aside for partitions that stay empty. A block, (mapper, partition), is one run in each chunk.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::RecordBatch;

use super::row::{Encoder, Heap, Layout};
use super::scan::{Piece, Scan};
use crate::kernel::memory::{Buffer, Pool};
use crate::kernel::scatter;
use crate::spark::aqe::Read;
use crate::spark::hash::Partitioner;
use crate::spark::{Compression, size};

/// A chunk has this many rows for each partition, so that its runs are worth reading.
const RUN_ROWS: usize = 256;
const CHUNK_ROWS: std::ops::RangeInclusive<usize> = 64 << 10..=1 << 20;
/// Memory is taken in segments of at least this size, since filters leave the total unknown.
const SEGMENT_WORDS: usize = 4 << 20;

/// All that the mappers of one side wrote.
pub struct Shuffle {
    mappers: Vec<Blocks>,
    pub heaps: Arc<[Heap]>,
    /// As Spark would write them, by mapper and partition.
    pub block_bytes: Vec<Vec<u64>>,
    /// The rows' bytes in Spark's format, before compression.
    pub data_size: u64,
}

/// What one mapper wrote.
pub struct MapOutput {
    blocks: Blocks,
    heap: Heap,
    block_bytes: Vec<u64>,
    data_size: u64,
    pub rows: u64,
}

#[derive(Default)]
struct Blocks {
    segments: Vec<Buffer>,
    chunks: Vec<Chunk>,
}

struct Chunk {
    segment: usize,
    /// In words.
    start: usize,
    /// The row at which each partition starts, and one more for the end of the last.
    bounds: Vec<u32>,
}

/// One map task.
pub struct Mapper<'a> {
    scan: &'a Scan,
    layout: &'a Layout,
    pool: &'a Pool,
    encoder: Encoder<'a>,
    partitions: usize,
    /// The next chunk's pieces, each with its rows' partitions, and how many rows they have.
    pieces: Vec<(Piece, Vec<u32>)>,
    piece_rows: usize,
    /// An upper bound on the rows still to be written.
    rows_left: usize,
    segment_used: usize,
    output: MapOutput,
}

impl Shuffle {
    pub fn new(outputs: Vec<MapOutput>) -> Self {
        let data_size = outputs.iter().map(|output| output.data_size).sum();
        let parts =
            outputs.into_iter().map(|output| (output.blocks, output.heap, output.block_bytes));
        let (mappers, heaps, block_bytes): (_, Vec<_>, _) = parts.collect();
        Shuffle { mappers, heaps: heaps.into(), block_bytes, data_size }
    }

    pub fn partitions(&self) -> usize {
        self.block_bytes[0].len()
    }

    /// Every mapper's blocks of `partitions`.
    pub fn read_of(&self, partitions: std::ops::Range<usize>) -> Read {
        Read { partitions, mappers: 0..self.mappers.len() }
    }

    /// The rows, of `width` words each, in the blocks of `read`.
    pub fn runs(&self, read: &Read, width: usize) -> Vec<&[u64]> {
        let runs = self.mappers[read.mappers.clone()].iter().flat_map(|blocks| {
            blocks.chunks.iter().map(move |chunk| {
                let word =
                    |partition: usize| chunk.start + chunk.bounds[partition] as usize * width;
                &blocks.segments[chunk.segment]
                    [word(read.partitions.start)..word(read.partitions.end)]
            })
        });
        runs.filter(|run| !run.is_empty()).collect()
    }

    pub fn heap_bytes(&self) -> usize {
        self.heaps.iter().map(Heap::bytes).sum()
    }

    pub fn bytes(&self, read: &Read) -> u64 {
        let mappers = self.block_bytes[read.mappers.clone()].iter();
        mappers.flat_map(|blocks| &blocks[read.partitions.clone()]).sum()
    }
}

impl MapOutput {
    pub fn bytes(&self) -> u64 {
        self.block_bytes.iter().sum()
    }

    /// Turns the sizes of the blocks into those that Spark's compression would leave.
    pub fn compress(&mut self, compression: &Compression) {
        for (partition, bytes) in self.block_bytes.iter_mut().enumerate() {
            *bytes = compression.compressed_bytes(partition, *bytes);
        }
    }
}

impl<'a> Mapper<'a> {
    /// Writes `input`, which is input partition number `index`, to `partitions` partitions.
    pub fn write(
        (scan, layout): (&'a Scan, &'a Layout),
        input: &[RecordBatch],
        index: usize,
        partitions: usize,
        pool: &'a Pool,
    ) -> Result<MapOutput> {
        let mut mapper = Mapper {
            scan,
            layout,
            pool,
            encoder: Encoder::new(layout),
            partitions,
            pieces: Vec::new(),
            piece_rows: 0,
            rows_left: input.iter().map(RecordBatch::num_rows).sum::<usize>() * scan.copies(),
            segment_used: 0,
            output: MapOutput {
                blocks: Blocks::default(),
                heap: Heap::new(index),
                block_bytes: vec![0; partitions + 1],
                data_size: 0,
                rows: 0,
            },
        };
        scan.read(input, index, &mut |piece| mapper.push(piece))?;
        mapper.write_chunk()?;
        let mut output = mapper.output;
        output.block_bytes.truncate(partitions);
        output.data_size = output.bytes() - output.rows * size::ROW_LENGTH_BYTES;
        Ok(output)
    }

    fn push(&mut self, piece: Piece) -> Result<()> {
        let mut targets = match self.partitions {
            1 => vec![0; piece.rows],
            partitions => Partitioner::new(partitions).partition_keys(&piece.keys),
        };
        // Unwanted rows go to one more partition, which the next chunk overwrites.
        if let Some(nulls) = piece.key_nulls().filter(|_| self.scan.drops_null_keys()) {
            (!nulls.inner()).set_indices().for_each(|row| targets[row] = self.partitions as u32);
        }
        self.add_string_bytes(&piece, &targets);
        self.piece_rows += piece.rows;
        self.pieces.push((piece, targets));
        let wanted = (self.partitions * RUN_ROWS).clamp(*CHUNK_ROWS.start(), *CHUNK_ROWS.end());
        if self.piece_rows >= wanted { self.write_chunk() } else { Ok(()) }
    }

    fn add_string_bytes(&mut self, piece: &Piece, targets: &[u32]) {
        let mut sizes = Vec::new();
        for column in self.scan.shuffled_columns(piece).filter(|c| size::is_variable(c.data_type()))
        {
            sizes.resize(piece.rows, 0);
            size::add_variable_bytes(column, 0..piece.rows, &mut sizes);
        }
        for (&bytes, &target) in sizes.iter().zip(targets) {
            self.output.block_bytes[target as usize] += u64::from(bytes);
        }
    }

    fn write_chunk(&mut self) -> Result<()> {
        let Some((first, _)) = self.pieces.first() else { return Ok(()) };
        let types = self.scan.shuffled_columns(first).map(|column| column.data_type());
        let row_bytes = size::fixed_row_bytes(types) + size::ROW_LENGTH_BYTES;

        let mut bounds = vec![0; self.partitions + 1];
        self.pieces.iter().for_each(|(_, targets)| scatter::count(targets, &mut bounds));
        for (bytes, &rows) in self.output.block_bytes.iter_mut().zip(&bounds) {
            *bytes += u64::from(rows) * row_bytes;
        }
        scatter::counts_to_starts(&mut bounds);

        let (segment, start) = self.make_room()?;
        let rows = &mut self.output.blocks.segments[segment][start..];
        let mut cursors = bounds.clone();
        for (piece, targets) in self.pieces.drain(..) {
            self.encoder.encode(&piece, &mut self.output.heap, |batch, columns, _| {
                scatter::scatter(columns, &targets[batch], &mut cursors, rows);
                anyhow::Ok(())
            })?;
        }
        let kept = bounds[self.partitions] as usize;
        self.output.rows += kept as u64;
        self.segment_used += kept * self.layout.shape.words;
        self.rows_left -= std::mem::take(&mut self.piece_rows);
        self.output.blocks.chunks.push(Chunk { segment, start, bounds });
        Ok(())
    }

    /// The segment that has room for the next chunk, and the word at which that starts.
    fn make_room(&mut self) -> Result<(usize, usize)> {
        let (segments, width) = (&mut self.output.blocks.segments, self.layout.shape.words);
        let needed = self.piece_rows * width;
        if segments.last().is_none_or(|segment| segment.len() - self.segment_used < needed) {
            segments
                .push(self.pool.take(SEGMENT_WORDS.max(8 * needed).min(self.rows_left * width))?);
            self.segment_used = 0;
        }
        Ok((segments.len() - 1, self.segment_used))
    }
}
