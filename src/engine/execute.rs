//! The driver: turns a plan into stages, and revises it between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use arrow_array::RecordBatch;

use super::join::{Build, BuildSide, Context, Feed, Method, rows_of};
use super::node::Node;
use super::prepare::{Prepared, PreparedBranch};
use super::row::{Profile, encoded_columns};
use super::shuffle::{MapOutput, Mapper, Shuffle};
use super::sink::Consumed;
use super::timeline::{Pending, Timeline};
use super::{Engine, Execution, Output};
use crate::plan::{Adaptivity, Distribution};
use crate::results::{Stage, StageKind, Task};
use crate::spark::{Operator, Side, Sides, aqe, size};

pub struct Driver<'a> {
    engine: &'a Engine,
    prepared: &'a Prepared,
    output: &'a Output,
    /// The side whose columns reach the output without becoming words.
    passed: Option<Side>,
    timeline: Timeline<'a>,
    /// What the first stage of each branch waits for.
    roots: Vec<usize>,
    /// What the join stage waits for.
    join_parents: Vec<usize>,
    execution: Execution,
}

/// How far one side of a branch has come.
enum Supply {
    InPlace,
    Mapping(Pending<MapOutput>),
    Shuffled(Arc<Shuffle>),
    Broadcasting(Pending<BuildSide>),
}

/// A branch whose map stages have ended.
struct Settled {
    context: Context,
    method: Method,
    stream: Side,
    /// For each task, its rows of the stream side and, unless they are broadcast, of the other.
    tasks: Vec<(Feed, Option<Feed>)>,
    broadcast: Option<Pending<BuildSide>>,
}

pub fn execute(engine: &Engine, prepared: &Prepared, output: &Output) -> Result<Execution> {
    let mut driver = Driver::start(engine, prepared, output);
    let profiles = prepared.profiles.clone().map_or_else(|| driver.profile(), Ok)?;

    let mut started = Vec::new();
    for branch in &prepared.branches {
        let context = driver.context(branch, &profiles)?;
        started.push((
            branch,
            Sides::from_fn(|side| driver.supply(branch, &context, side)),
            context,
        ));
    }
    driver.timeline.run()?;

    let settle = |(branch, supplies, context)| driver.settle(branch, supplies, context);
    let settled: Vec<_> = started.into_iter().map(settle).collect();
    driver.timeline.run()?;

    let consumed = driver.join(settled)?;
    let mut execution = std::mem::take(&mut driver.execution);
    (execution.elapsed, execution.stages) = driver.run_to_end()?;
    execution.rows = consumed.iter().map(|task| task.rows).sum();
    let checksum = consumed.iter().map(|task| task.checksum).fold(0, u64::wrapping_add);
    execution.checksum = (!matches!(output, Output::Materialise)).then_some(checksum);
    execution.batches = consumed.into_iter().flat_map(|task| task.batches).collect();
    Ok(execution)
}

impl<'a> Driver<'a> {
    pub fn start(engine: &'a Engine, prepared: &'a Prepared, output: &'a Output) -> Self {
        let streamed_in_place = match &prepared.branches[..] {
            [PreparedBranch { join, is_join: true, .. }] => (join.build_side.map(Side::other))
                .filter(|&side| join.inputs[side].distribution == Distribution::InPlace),
            _ => None,
        };
        Driver {
            passed: streamed_in_place.filter(|_| matches!(output, Output::Materialise)),
            engine,
            prepared,
            output,
            timeline: Timeline::start(&engine.workers),
            roots: Vec::new(),
            join_parents: Vec::new(),
            execution: Execution::default(),
        }
    }

    pub fn run_to_end(mut self) -> Result<(Duration, Vec<Stage>)> {
        self.timeline.run()?;
        Ok(self.timeline.finish())
    }

    /// Finds which columns have nulls and how long their strings are. Only the latter reads rows,
    /// and so takes a stage.
    pub fn profile(&mut self) -> Result<Sides<Vec<Profile>>> {
        let Prepared { query, inputs, .. } = self.prepared;
        let partitions = |side: Side| (0..inputs[side].len()).map(move |index| (side, index));
        let carried: Sides<Vec<usize>> = Sides::from_fn(|side| {
            let mut columns = encoded_columns(query, side, self.passed);
            columns.extend(query.keys.iter().map(|key| key.columns[side]));
            columns.into_iter().collect()
        });
        let tasks = Side::BOTH.into_iter().flat_map(partitions).map(|(side, index)| {
            let (input, carried) = (inputs[side].clone(), carried[side].clone());
            let columns = query.schemas[side].fields().len();
            move |_: &mut Task| Ok((side, Profile::of(&input[index], columns, &carried)))
        });
        let is_string = |side: Side, &index: &usize| {
            size::is_variable(query.schemas[side].field(index).data_type())
        };
        let parts =
            if Side::BOTH.iter().any(|&side| carried[side].iter().any(|c| is_string(side, c))) {
                let pending =
                    self.timeline.queue(StageKind::Other, "measure strings".into(), &[], tasks);
                self.roots.push(pending.stage);
                self.timeline.run()?;
                pending.results()
            } else {
                tasks.map(|task| task(&mut Task::default())).collect::<Result<_>>()?
            };
        let mut profiles =
            Sides::from_fn(|side| vec![Profile::default(); query.schemas[side].fields().len()]);
        for (side, part) in parts {
            profiles[side].iter_mut().zip(part).for_each(|(all, more)| *all = all.merge(more));
        }
        Ok(profiles)
    }

    pub fn context(
        &self,
        branch: &PreparedBranch,
        profiles: &Sides<Vec<Profile>>,
    ) -> Result<Context> {
        let node = Arc::new(Node::new(&self.prepared.query, &branch.join, profiles, self.passed)?);
        Ok(Context { node, pool: self.engine.pool.clone(), output: self.output.clone() })
    }

    fn supply(&mut self, branch: &PreparedBranch, context: &Context, side: Side) -> Supply {
        match (branch.join.inputs[side].distribution, &branch.buckets[side]) {
            (_, Some(buckets)) => Supply::Shuffled(buckets.clone()),
            (Distribution::Exchange { partitions }, _) => {
                Supply::Mapping(self.queue_map(branch, context, side, partitions))
            }
            (Distribution::Broadcast, _) => {
                let feed = Feed::Scan(Arc::from([branch.inputs[side].concat()]), 0);
                let (method, roots) = (Method::of(branch.join.operator), self.roots.clone());
                Supply::Broadcasting(self.queue_broadcast(context, side, feed, method, &roots))
            }
            _ => Supply::InPlace,
        }
    }

    pub fn queue_map(
        &mut self,
        branch: &PreparedBranch,
        context: &Context,
        side: Side,
        partitions: usize,
    ) -> Pending<MapOutput> {
        let tasks = (0..branch.inputs[side].len()).map(|index| {
            let (Context { node, pool, .. }, input) =
                (context.clone(), branch.inputs[side].clone());
            let compression = branch.compression[side].clone();
            move |task: &mut Task| {
                let start = Instant::now();
                let reader = (&node.scans[side], &node.layouts[side]);
                let mut output = Mapper::write(reader, &input[index], index, partitions, &pool)?;
                compression.inspect(|compression| output.compress(compression));
                *rows_of(task, side) =
                    input[index].iter().map(RecordBatch::num_rows).sum::<usize>() as u64;
                task.output_rows = output.rows;
                task.shuffle_write_bytes = output.bytes();
                task.phases.shuffle_s = start.elapsed().as_secs_f64();
                Ok(output)
            }
        });
        let pending =
            self.timeline.queue(StageKind::Map, format!("shuffle {side}"), &self.roots, tasks);
        self.join_parents.push(pending.stage);
        pending
    }

    /// One task, as Spark's driver builds a broadcast table on one thread.
    fn queue_broadcast(
        &mut self,
        context: &Context,
        side: Side,
        feed: Feed,
        method: Method,
        parents: &[usize],
    ) -> Pending<BuildSide> {
        let context = context.clone();
        let task = move |task: &mut Task| context.build(side, feed, method, task);
        let pending =
            self.timeline.queue(StageKind::Broadcast, format!("broadcast {side}"), parents, [task]);
        self.join_parents.push(pending.stage);
        pending
    }

    /// Decides a branch's tasks, now that the sizes of its shuffle blocks are known.
    fn settle(
        &mut self,
        branch: &PreparedBranch,
        supplies: Sides<Supply>,
        context: Context,
    ) -> Settled {
        let mut broadcast = None;
        let shuffles = supplies.map(|supply| match supply {
            Supply::InPlace => None,
            Supply::Mapping(pending) => {
                let shuffle = Shuffle::new(pending.results());
                self.execution.peak_memory_bytes += shuffle.heap_bytes() as u64;
                Some(Arc::new(shuffle))
            }
            Supply::Shuffled(shuffle) => Some(shuffle),
            Supply::Broadcasting(pending) => {
                broadcast = Some(pending);
                None
            }
        });
        if let Sides { left: Some(left), right: Some(right) } = shuffles {
            return self.settle_shuffled(branch, Sides { left, right }, context);
        }
        self.execution.operators.extend(branch.is_join.then_some(branch.join.operator));
        let stream = branch.join.build_side.map_or(Side::Left, Side::other);
        let scans = |side: Side| {
            (0..branch.inputs[side].len()).map(move |i| Feed::Scan(branch.inputs[side].clone(), i))
        };
        let tasks = if broadcast.is_some() {
            scans(stream).map(|rows| (rows, None)).collect()
        } else {
            let with_each =
                |rows: Feed| scans(stream.other()).map(move |other| (rows.clone(), Some(other)));
            scans(stream).flat_map(with_each).collect()
        };
        Settled { context, method: Method::of(branch.join.operator), stream, tasks, broadcast }
    }

    fn settle_shuffled(
        &mut self,
        branch: &PreparedBranch,
        shuffles: Sides<Arc<Shuffle>>,
        context: Context,
    ) -> Settled {
        let aqe::Revision { operator, build_side, tasks: reads, notes, .. } =
            self.revise(branch, &shuffles);
        self.execution.operators.push(operator);
        self.execution.notes.extend(notes);

        // A merge holds one side sorted and streams the other: the larger, if it has the choice.
        let is_right_larger = shuffles.right.data_size > shuffles.left.data_size;
        let merged = if is_right_larger && context.node.join_type.outputs_pairs() {
            Side::Right
        } else {
            Side::Left
        };
        let stream = build_side.map_or(merged, Side::other);
        let (build, method) = (stream.other(), Method::of(operator));
        let feed = |side: Side, reads: &Sides<aqe::Read>| {
            Feed::Blocks(shuffles[side].clone(), reads[side].clone())
        };

        let broadcast = (operator == Operator::BroadcastHashJoin).then(|| {
            let all = Feed::Blocks(
                shuffles[build].clone(),
                shuffles[build].read_of(0..shuffles[build].partitions()),
            );
            self.queue_broadcast(&context, build, all, method, &self.join_parents.clone())
        });
        let task = |reads| (feed(stream, reads), broadcast.is_none().then(|| feed(build, reads)));
        Settled { context, method, stream, tasks: reads.iter().map(task).collect(), broadcast }
    }

    fn revise(&self, branch: &PreparedBranch, shuffles: &Sides<Arc<Shuffle>>) -> aqe::Revision {
        let (join, conf) = (&branch.join, &self.prepared.conf);
        let (operator, build_side) = (join.operator, join.build_side);
        if join.adaptivity == Adaptivity::Off {
            let reads = |p| Sides::from_fn(|side| shuffles[side].read_of(p..p + 1));
            let tasks = (0..shuffles.left.partitions()).map(reads).collect();
            return aqe::Revision {
                operator,
                build_side,
                tasks,
                is_skew_join: false,
                notes: Vec::new(),
            };
        }
        let shuffled = aqe::ShuffledJoin {
            join_type: self.prepared.query.join_type,
            operator,
            build_side,
            may_switch: join.adaptivity == Adaptivity::PartitionsAndOperator,
            hints: Sides::default(),
            outputs: shuffles
                .as_ref()
                .map(|s| aqe::MapOutput::new(&s.block_bytes, s.data_size, conf)),
        };
        aqe::adapt(&shuffled, conf, self.engine.cores())
    }

    /// Runs the tasks of all branches as one stage, which is how Spark runs a union.
    fn join(&mut self, branches: Vec<Settled>) -> Result<Vec<Consumed>> {
        let (mut tasks, mut owing) = (Vec::new(), Vec::new());
        for Settled { context, method, stream, tasks: feeds, broadcast } in branches {
            let broadcast = broadcast.and_then(|pending| pending.results().pop()).map(Arc::new);
            for (feed, other) in feeds {
                let build = other
                    .map(|other| Build::Local(other, method))
                    .or(broadcast.clone().map(Build::Broadcast));
                let (context, build) =
                    (context.clone(), build.expect("each task has a build side"));
                tasks.push(move |task: &mut Task| context.join(stream, feed, build, task));
            }
            if let Some(built) = broadcast.filter(|built| built.has_lone_rows()) {
                owing.push(move |task: &mut Task| context.finish_broadcast(&built, task));
            }
        }
        let operators = self.execution.operators.iter().map(Operator::to_string);
        let name = operators.collect::<Vec<_>>().join(" + ");
        let parents = if self.join_parents.is_empty() { &self.roots } else { &self.join_parents };
        let joined = self.timeline.queue(StageKind::Join, name, parents, tasks);
        self.timeline.run()?;
        if owing.is_empty() {
            return Ok(joined.results());
        }
        let name = "broadcast rows without a pair".to_owned();
        let owed = self.timeline.queue(StageKind::Join, name, &[joined.stage], owing);
        self.timeline.run()?;
        Ok(joined.results().into_iter().chain(owed.results()).collect())
    }
}
