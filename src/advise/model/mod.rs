//! From a plan and key counts to a predicted [`Run`].
//!
//! An [`Outline`] has each task's rows and bytes, by Spark's rules, and its [`Work`]. [`Costs`]
//! turn work into seconds, and the projection turns tasks into the time of the whole.

mod costs;
mod memory;
mod operators;
mod stages;
mod work;

use anyhow::Result;
pub use costs::{Costs, MeasuredError};
pub use memory::BroadcastSize;
pub use work::{Unit, Work};

use crate::cluster::{Cluster, project};
use crate::explain::Situation;
use crate::plan::Plan;
use crate::results::{Charges, Run, Source, Stage, StageKind, Task};
use crate::spark::{Conf, Operator, Side};

/// The stages that Spark would run, without their times.
#[derive(Default)]
pub struct Outline {
    /// Those that write bucketed tables, ahead of the join.
    pub preparation: Vec<StageOutline>,
    pub stages: Vec<StageOutline>,
    /// The joins that run once AQE has had its say, each with its build side.
    pub operators: Vec<(Operator, Option<Side>)>,
    pub broadcasts: Vec<BroadcastSize>,
    /// Why AQE acts, or does not.
    pub notes: Vec<String>,
}

pub struct StageOutline {
    pub kind: StageKind,
    name: String,
    /// By position among the stages.
    parents: Vec<usize>,
    pub tasks: Vec<TaskOutline>,
    pub driver: Work,
}

#[derive(Clone)]
pub struct TaskOutline {
    task: Task,
    pub work: Work,
}

/// An outline with times, on a cluster.
pub struct Prediction {
    pub run: Run,
    /// Includes `run.preparation_seconds`.
    pub seconds: f64,
    /// The part of `seconds`, preparation aside, that is not compute.
    pub charges: Charges,
    pub failure: Option<String>,
}

impl Outline {
    pub fn of(situation: &Situation, plan: &Plan, conf: &Conf) -> Result<Outline> {
        stages::outline(situation, plan, conf)
    }

    pub fn predict(&self, costs: &Costs, cluster: &Cluster, conf: &Conf) -> Prediction {
        let prices = costs.prices();
        let projected = |stages: &[StageOutline]| {
            let stages = stages.iter().enumerate().map(|(id, stage)| stage.timed(id, &prices));
            let run = Run { source: Source::Predicted, stages: stages.collect(), ..Run::default() };
            (project(&run, cluster), run)
        };
        let (projection, run) = projected(&self.stages);
        let preparation_seconds =
            (!self.preparation.is_empty()).then(|| projected(&self.preparation).0.seconds);
        let on_driver = || self.broadcasts.iter().find_map(|size| size.failure(cluster, conf));
        Prediction {
            seconds: projection.seconds + preparation_seconds.unwrap_or(0.0),
            charges: projection.charges,
            failure: projection.failure.clone().or_else(on_driver),
            run: Run {
                seconds: vec![projection.seconds],
                preparation_seconds,
                notes: self.notes.clone(),
                ..run
            },
        }
    }
}

impl StageOutline {
    fn timed(&self, id: usize, prices: &Work) -> Stage {
        let timed = |TaskOutline { task, work }: &TaskOutline| {
            let seconds = work.seconds(prices);
            Task { seconds, median_seconds: seconds, ..task.clone() }
        };
        Stage {
            id,
            parents: self.parents.clone(),
            kind: self.kind,
            name: self.name.clone(),
            driver_seconds: self.driver.seconds(prices),
            tasks: self.tasks.iter().map(timed).collect(),
            ..Stage::default()
        }
    }
}
