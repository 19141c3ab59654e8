//! The rules of thumb.

use std::fs;

use joinlab::results::{Results, Run};

use super::samples::{in_grid, on, run, with_tasks};
use super::{assert_says, reported, summary};
use crate::workspace::{self, Workspace};

/// What the report says of the rule called `motto`, after `runs` on Spark.
fn verdict(grid: &str, motto: &str, runs: Vec<Run>) -> String {
    let text = summary(runs.into_iter().map(|run| on("spark", in_grid(grid, run))));
    let finding = text.lines().find_map(|line| line.split_once("the advice ")).unwrap().1;
    let clause = finding.split("; ").find(|clause| clause.contains(motto)).unwrap();
    clause.split_once(" for “").unwrap().0.to_owned()
}

#[test]
fn each_verdict_follows_the_times() {
    fn plain() -> Run {
        let mut run = with_tasks(run("a", "sort-merge", 1.0), 0.4);
        run.dataset.hot_share = Some(0.4);
        run
    }
    fn varied(name: &str, value: &str, run: Run) -> Run {
        Run { variant: [(name.to_owned(), value.to_owned())].into(), ..run }
    }
    fn remedy(strategy: &str, seconds: f64) -> Run {
        Run { dataset: plain().dataset, ..with_tasks(run("a", strategy, seconds), 0.4) }
    }
    // Each case makes its runs from a time: 0.1 s bears the advice out, and 2 s refutes it.
    type Runs = fn(f64) -> Vec<Run>;
    let cases: [(&str, &str, Runs); 10] = [
        ("broadcast", "10× faster", |time| vec![plain(), remedy("broadcast", time)]),
        ("threshold", "threshold", |time| {
            let setting = "spark.sql.autoBroadcastJoinThreshold";
            vec![
                varied(setting, "10m", remedy("auto", 1.0)),
                varied(setting, "200m", remedy("auto", time)),
            ]
        }),
        ("shuffle-hash", "memory for CPU", |time| {
            let mut hashed = remedy("shuffle-hash", time);
            hashed.stages[0].tasks[0].memory_bytes *= 2;
            vec![plain(), hashed]
        }),
        ("skew", "40% key", |time| vec![with_tasks(plain(), if time < 1.0 { 0.5 } else { 0.1 })]),
        ("skew", "AQE", |time| vec![plain(), remedy("adaptive", time)]),
        ("skew", "salting", |time| vec![plain(), remedy("salted", time)]),
        ("nulls", "nulls", |time| vec![plain(), remedy("isolate", time)]),
        ("layout", "bucket", |time| vec![plain(), remedy("bucketed", time)]),
        ("layout", "columns", |time| {
            vec![plain(), varied("select", "k", remedy("sort-merge", time))]
        }),
        ("partitions", "partitions", |time| {
            vec![Run { partitions: 200, ..plain() }, remedy("sort-merge", time)]
        }),
    ];
    for (grid, motto, runs) in cases {
        let verdicts = [0.1, 2.0].map(|time| verdict(&format!("rules-{grid}"), motto, runs(time)));
        assert_eq!(verdicts, ["holds", "does not hold"], "{motto}");
    }
}

fn broadcast_rule() -> [Run; 4] {
    let runs = [
        run("tiny", "broadcast", 0.1),
        run("tiny", "sort-merge", 1.0),
        run("larger", "broadcast", 0.5),
        run("larger", "sort-merge", 1.0),
    ];
    runs.map(|run| in_grid("rules-broadcast", run))
}

#[test]
fn a_mixed_verdict_gives_its_conditions_and_figures() {
    let text = summary(broadcast_rule().map(|run| on("spark", run)));
    assert_says(
        &text,
        "**Spark, 2 cores**: holds in part. It holds on tiny. It does not on larger.",
    );
    assert_says(&text, "broadcast is 2× as fast as sort-merge (500 ms against 1 s)");
}

#[test]
fn a_lead_that_noise_could_explain_settles_nothing() {
    let noisy = Run { seconds: vec![0.5, 0.5, 1.1], ..run("a", "isolate", 0.0) };
    let runs = vec![noisy, run("a", "sort-merge", 1.0)];
    assert_eq!(verdict("rules-nulls", "nulls", runs), "is too noisy to judge");
}

#[test]
fn native_runs_settle_nothing_about_spark() {
    let text = summary(broadcast_rule());
    assert_says(&text, "can neither confirm nor refute");
    assert_says(&text, "**native, 2 cores (for comparison only)**: holds in part");
}

#[test]
fn the_sweep_files_hold_the_cells_for_every_rule() {
    let workspace = Workspace::new();
    let mut all: Option<Results> = None;
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/rules")).unwrap() {
        // `--rows` leaves varied dimensions as they are, which is too large for a debug build.
        let sweep = fs::read_to_string(file.unwrap().path()).unwrap().replace("_000", "");
        let mut command = workspace.write("sweep.toml", sweep).command("sweep --file sweep.toml");
        let results = workspace::results(command.args(["--rows", "2000", "--repeat", "1"]));
        match &mut all {
            Some(all) => all.merge(results).unwrap(),
            None => all = Some(results),
        }
    }
    let folder = reported(&all.unwrap());
    assert_eq!(folder.read("summary.md").matches("Taken to hold where").count(), 10);
    for chart in ["skew-and-size-winner-map.svg", "skew-and-size-zipf.svg", "salting-salts.svg"] {
        assert!(folder.path(chart).exists(), "{chart}");
    }
}
