//! Each rule's claim, and the test that one workload on one platform puts it to.

use crate::report::cell::Cell;
use crate::report::group::filtered;
use crate::report::ranking::fastest;
use crate::results::{Run, StageKind};
use crate::spark::{MIB, parse_bytes, show_bytes};
use crate::wording::{factor, seconds, straggler, versus};

/// A lead of this much that is no real difference calls for a quieter run, not for a verdict.
const LEANING: f64 = 1.1;

pub struct Rule {
    /// The name of the grids that test it.
    pub grid: &'static str,
    pub claim: &'static str,
    /// The claim in a few words.
    pub motto: &'static str,
    /// What `check` asks, in words.
    pub criterion: &'static str,
    /// `None` if these cells do not test the rule.
    pub check: fn(&[&Cell]) -> Option<Evidence>,
}

pub struct Evidence {
    /// `None` if the medians lean the advice's way, but noise could explain it.
    pub holds: Option<bool>,
    pub figure: String,
}

pub static RULES: [Rule; 10] = [
    Rule {
        grid: "rules-broadcast",
        claim: "Broadcasting a small dimension is about 10× faster",
        motto: "broadcast is 10× faster",
        criterion: "broadcast is at least 7× as fast as sort-merge",
        check: broadcast,
    },
    Rule {
        grid: "rules-threshold",
        claim: "A broadcast threshold of 100 to 200 MB beats the default 10 MB",
        motto: "raise the broadcast threshold",
        criterion: "Spark's own choice of join is faster under the higher threshold",
        check: threshold,
    },
    Rule {
        grid: "rules-shuffle-hash",
        claim: "Shuffle-hash uses less CPU and more memory than sort-merge",
        motto: "shuffle-hash trades memory for CPU",
        criterion: "its tasks take at least 5% less CPU time, and its largest 5% more memory",
        check: shuffle_hash,
    },
    Rule {
        grid: "rules-skew",
        claim: "A 40% key makes the stage as long as one task",
        motto: "a 40% key decides its stage",
        criterion: "sort-merge's longest join task lasts at least 90% of its stage",
        check: one_long_task,
    },
    Rule {
        grid: "rules-skew",
        claim: "AQE mends most skew",
        motto: "AQE mends most skew",
        criterion: "AQE at least halves sort-merge's longest join task",
        check: adaptive,
    },
    Rule {
        grid: "rules-skew",
        claim: "Salting wins on extreme skew",
        motto: "salting wins on extreme skew",
        criterion: "one key has 40% of the rows or more, and salting is faster than sort-merge",
        check: salting,
    },
    Rule {
        grid: "rules-nulls",
        claim: "Null keys are best handled apart",
        motto: "handle nulls apart",
        criterion: "isolate, which keeps null keys out of the shuffle, is faster than sort-merge",
        check: nulls,
    },
    Rule {
        grid: "rules-layout",
        claim: "Bucketing speeds up sort-merge",
        motto: "bucket the tables",
        criterion: "the join of bucketed tables is faster, leaving out the bucketing itself",
        check: bucketing,
    },
    Rule {
        grid: "rules-layout",
        claim: "Fewer columns speed up sort-merge",
        motto: "select fewer columns",
        criterion: "sort-merge is faster with a few columns than with all",
        check: fewer_columns,
    },
    Rule {
        grid: "rules-partitions",
        claim: "2× to 3× the cores is the right partition count",
        motto: "2× to 3× partitions",
        criterion: "no count outside that range is faster than the best one inside it",
        check: partition_count,
    },
];

impl Rule {
    pub fn is_tested_by(&self, cell: &Cell) -> bool {
        cell.run.grid.as_deref() == Some(self.grid)
    }
}

fn best<'a>(cells: &[&'a Cell<'a>], strategy: &str) -> Option<&'a Cell<'a>> {
    fastest(&filtered(cells, |cell| cell.is(strategy)))
}

/// Holds if `cell` is faster than `other` by more than the noise.
fn faster(cell: &Cell, other: &Cell) -> Evidence {
    let is_faster = cell.time.is_below(other.time);
    let leans = other.time.median > LEANING * cell.time.median;
    let (standing, times) =
        (versus(cell.time, other.time), [cell, other].map(|it| seconds(it.time.median)));
    Evidence {
        holds: (is_faster || !leans).then_some(is_faster),
        figure: format!(
            "{} is {standing} {} ({})",
            cell.series,
            other.series,
            times.join(" against ")
        ),
    }
}

fn broadcast(cells: &[&Cell]) -> Option<Evidence> {
    let (broadcast, shuffled) = (best(cells, "broadcast")?, best(cells, "sort-merge")?);
    let holds = Some(shuffled.time.median >= 7.0 * broadcast.time.median);
    Some(Evidence { holds, ..faster(broadcast, shuffled) })
}

fn threshold(cells: &[&Cell]) -> Option<Evidence> {
    let with_threshold = |mebibytes: std::ops::RangeInclusive<u64>| {
        fastest(&filtered(cells, |cell| {
            let threshold = cell.run.variant.get("spark.sql.autoBroadcastJoinThreshold");
            threshold
                .and_then(|it| parse_bytes(it).ok())
                .is_some_and(|it| mebibytes.contains(&(it / MIB)))
        }))
    };
    let (raised, default) = (with_threshold(100..=200)?, with_threshold(10..=10)?);
    let mut evidence = faster(raised, default);
    let [raised, default] = [raised, default].map(|cell| cell.run.operators.join(" + "));
    evidence.figure += &format!(": {raised} against {default}");
    Some(evidence)
}

fn shuffle_hash(cells: &[&Cell]) -> Option<Evidence> {
    let runs = [best(cells, "shuffle-hash")?.run, best(cells, "sort-merge")?.run];
    // A native task never waits, so all its time is CPU time.
    let cpu = |run: &Run| run.tasks().map(|it| it.cpu_seconds.unwrap_or(it.median_seconds)).sum();
    let memory = |run: &Run| {
        run.slowest_stage(StageKind::Join)?.tasks.iter().map(|task| task.memory_bytes).max()
    };
    let (cpu, memory): ([f64; 2], _) = (runs.map(cpu), [memory(runs[0])?, memory(runs[1])?]);
    let (cpu_ratio, memory_ratio) = (cpu[0] / cpu[1], memory[0] as f64 / memory[1] as f64);
    let figure = format!(
        "shuffle-hash takes {} the CPU time ({}) and {} the memory in a task ({})",
        factor(cpu_ratio),
        cpu.map(seconds).join(" against "),
        factor(memory_ratio),
        memory.map(show_bytes).join(" against "),
    );
    Some(Evidence { holds: Some(cpu_ratio <= 0.95 && memory_ratio >= 1.05), figure })
}

fn one_long_task(cells: &[&Cell]) -> Option<Evidence> {
    let cell = best(cells, "sort-merge").filter(|it| it.run.dataset.hot_share == Some(0.4))?;
    let task = cell.straggler()?;
    let figure = format!("the longest task takes {}", straggler(task));
    Some(Evidence { holds: Some(task.share_of_stage() >= 0.9), figure })
}

fn adaptive(cells: &[&Cell]) -> Option<Evidence> {
    let (adaptive, plain) = (best(cells, "adaptive")?, best(cells, "sort-merge")?);
    let (before, after) = (plain.straggler()?.seconds, adaptive.straggler()?.seconds);
    let whole = faster(adaptive, plain).figure;
    let figure =
        format!("the longest task goes from {} to {}; {whole}", seconds(before), seconds(after));
    Some(Evidence { holds: Some(after <= before / 2.0), figure })
}

fn salting(cells: &[&Cell]) -> Option<Evidence> {
    let salted = best(cells, "salted").filter(|it| it.run.dataset.hot_share >= Some(0.4))?;
    let mut evidence = faster(salted, best(cells, "sort-merge")?);
    let against_aqe = best(cells, "adaptive").map(|it| versus(salted.time, it.time));
    evidence.figure.extend(against_aqe.map(|standing| format!(", and {standing} adaptive")));
    Some(evidence)
}

fn nulls(cells: &[&Cell]) -> Option<Evidence> {
    Some(faster(best(cells, "isolate")?, best(cells, "sort-merge")?))
}

fn has_all_columns(cell: &Cell) -> bool {
    cell.run.variant.get("select").is_none_or(|columns| columns == "*")
}

fn bucketing(cells: &[&Cell]) -> Option<Evidence> {
    let cells = filtered(cells, has_all_columns);
    let (bucketed, plain) = (best(&cells, "bucketed")?, best(&cells, "sort-merge")?);
    let mut evidence = faster(bucketed, plain);
    if let Some(preparation) =
        bucketed.preparation_seconds().filter(|_| evidence.holds == Some(true))
    {
        let joins = (preparation / (plain.time.median - bucketed.time.median)).ceil();
        evidence.figure +=
            &format!("; bucketing takes {} and pays from join {joins}", seconds(preparation));
    }
    Some(evidence)
}

fn fewer_columns(cells: &[&Cell]) -> Option<Evidence> {
    let (all, few): (Vec<_>, Vec<_>) = cells.iter().partition(|cell| has_all_columns(cell));
    Some(faster(best(&few, "sort-merge")?, best(&all, "sort-merge")?))
}

fn partition_count(cells: &[&Cell]) -> Option<Evidence> {
    let (advised, others): (Vec<_>, Vec<_>) =
        cells.iter().partition(|cell| (2.0..=3.0).contains(&cell.partitions_per_core()));
    let (advised, other) = (best(&advised, "sort-merge")?, best(&others, "sort-merge")?);
    let figure = format!(
        "a count of {} is {} the best outside the range, {} ({} against {})",
        advised.run.partitions,
        versus(advised.time, other.time),
        other.run.partitions,
        seconds(advised.time.median),
        seconds(other.time.median),
    );
    Some(Evidence { holds: faster(other, advised).holds.map(|is_beaten| !is_beaten), figure })
}
