//! A join task: one side is built, and the other streams past it.
//!
//! The three families of join differ only in how a stream row finds its partners: in a hash table,
//! beside a cursor in sorted rows, or among all rows. Join types and conditions are shared.

mod build_side;
mod pairing;
mod residual;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use arrow_array::RecordBatch;

pub use self::build_side::{BuildSide, Method};
use self::pairing::Pairing;
pub use self::residual::Residual;
use super::Output;
use super::node::Node;
use super::row::{Encoder, Heap};
use super::shuffle::{Mapper, Shuffle};
use super::sink::{Consumed, Sink};
use crate::kernel::gather::Source;
use crate::kernel::memory::Pool;
use crate::kernel::sort::sort;
use crate::results::Task;
use crate::spark::Side;
use crate::spark::aqe::Read;
use crate::table::Partition;

/// Where a task gets the rows of one side.
#[derive(Clone)]
pub enum Feed {
    /// The input partition with this index.
    Scan(Arc<[Partition]>, usize),
    Blocks(Arc<Shuffle>, Read),
}

/// Where a task gets its build side.
pub enum Build {
    Broadcast(Arc<BuildSide>),
    Local(Feed, Method),
}

/// What the tasks of one branch share.
#[derive(Clone)]
pub struct Context {
    pub node: Arc<Node>,
    pub pool: Pool,
    pub output: Output,
}

impl Context {
    /// Builds `side` from `feed`, on this thread alone.
    pub fn build(
        &self,
        side: Side,
        feed: Feed,
        method: Method,
        task: &mut Task,
    ) -> Result<BuildSide> {
        let (start, node) = (Instant::now(), &self.node);
        let (shuffle, read) = match feed {
            Feed::Blocks(shuffle, read) => {
                task.shuffle_read_bytes += shuffle.bytes(&read);
                (shuffle, read)
            }
            Feed::Scan(partitions, index) => {
                let reader = (&node.scans[side], &node.layouts[side]);
                let rows = Mapper::write(reader, &partitions[index], 0, 1, &self.pool)?;
                let shuffle = Arc::new(Shuffle::new(vec![rows]));
                task.memory_bytes += shuffle.heap_bytes() as u64;
                let read = shuffle.read_of(0..1);
                (shuffle, read)
            }
        };
        let built = BuildSide::new(node, side, &shuffle, &read, method, &self.pool)?;
        *rows_of(task, side) = built.input_rows as u64;
        task.memory_bytes += built.bytes() as u64;
        let phase =
            if method == Method::Sort { &mut task.phases.sort_s } else { &mut task.phases.build_s };
        *phase += start.elapsed().as_secs_f64();
        Ok(built)
    }

    /// Joins `feed`, which has rows of side `stream`, with `build`.
    pub fn join(
        &self,
        stream: Side,
        feed: Feed,
        build: Build,
        task: &mut Task,
    ) -> Result<Consumed> {
        let (built, is_shared) = match build {
            Build::Broadcast(built) => (built, true),
            Build::Local(feed, method) => {
                (Arc::new(self.build(stream.other(), feed, method, task)?), false)
            }
        };
        let start = Instant::now();
        let mut pairing = Pairing::new(&self.node, &built, Sink::new(&self.node, &self.output));
        let mut sorting = Duration::ZERO;
        match feed {
            Feed::Scan(partitions, index) => {
                self.stream_scan(stream, &partitions[index], index, &mut pairing, task)?
            }
            Feed::Blocks(shuffle, read) => {
                let shape = self.node.layouts[stream].shape;
                let runs = shuffle.runs(&read, shape.words);
                *rows_of(task, stream) = shape.rows(&runs) as u64;
                task.shuffle_read_bytes += shuffle.bytes(&read);
                let mut push = |rows: &[u64]| pairing.push_rows(rows, &shuffle.heaps);
                if built.is_sorted() {
                    let mut merging = Duration::ZERO;
                    task.memory_bytes += sort(&runs, shape, &self.pool, &mut |rows| {
                        let start = Instant::now();
                        push(rows).map(|()| merging += start.elapsed())
                    })? as u64;
                    sorting = start.elapsed() - merging;
                } else {
                    runs.into_iter().try_for_each(push)?;
                }
            }
        }
        let mut sink = pairing.into_sink();
        // Whether a broadcast row has a match is known only when every task has ended.
        if !is_shared {
            built.output_lone_rows(&mut sink)?;
        }
        let consumed = sink.finish()?;
        task.output_rows = consumed.rows;
        task.phases.sort_s += sorting.as_secs_f64();
        task.phases.probe_s = (start.elapsed() - sorting).as_secs_f64();
        Ok(consumed)
    }

    /// Outputs what a broadcast side still owes once all tasks have probed it.
    pub fn finish_broadcast(&self, built: &BuildSide, task: &mut Task) -> Result<Consumed> {
        let start = Instant::now();
        let mut sink = Sink::new(&self.node, &self.output);
        built.output_lone_rows(&mut sink)?;
        let consumed = sink.finish()?;
        task.output_rows = consumed.rows;
        task.phases.probe_s = start.elapsed().as_secs_f64();
        Ok(consumed)
    }

    fn stream_scan(
        &self,
        side: Side,
        partition: &[RecordBatch],
        index: usize,
        pairing: &mut Pairing,
        task: &mut Task,
    ) -> Result<()> {
        let (mut encoder, mut heap) = (Encoder::new(&self.node.layouts[side]), Heap::new(0));
        self.node.scans[side].read(partition, index, &mut |piece| {
            *rows_of(task, side) += piece.rows as u64;
            pairing.sink().pass_from(&piece.columns)?;
            encoder.encode(&piece, &mut heap, |rows, columns, heap| {
                pairing.sink().passthrough.first_row = rows.start;
                pairing.push(Source::Columns(columns), rows.len(), std::slice::from_ref(heap))?;
                heap.clear();
                Ok(())
            })
        })?;
        pairing.sink().pass_from(&[])
    }
}

pub fn rows_of(task: &mut Task, side: Side) -> &mut u64 {
    match side {
        Side::Left => &mut task.left_rows,
        Side::Right => &mut task.right_rows,
    }
}
