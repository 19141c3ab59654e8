//! Real tables, against row counts from DuckDB 2.0.1.

use joinlab::results::Status;

use crate::workspace::{Workspace, results};

const STRATEGIES: &str = "broadcast,sort-merge,shuffle-hash,salted,adaptive,isolate,bucketed,auto";
const JOIN_TYPES: [&str; 6] = ["inner", "left", "right", "full", "semi", "anti"];

/// `expected` is in the order of [`JOIN_TYPES`].
fn check_counts(right: &str, on: &str, strategies: &str, expected: [u64; 6]) {
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/nycflights13");
    for (how, rows) in JOIN_TYPES.into_iter().zip(expected) {
        let workspace = Workspace::new();
        let mut command = workspace.command(&format!(
            "run --left flights.parquet --right {right} --on {on} --how {how} --select l.month \
             --strategy {strategies} --partitions 5 --no-check"
        ));
        let results = results(command.current_dir(data));
        assert_eq!(results.runs.len(), strategies.split(',').count());
        for run in results.runs {
            let strategy = run.strategy.unwrap();
            let expected = match (strategy.as_str(), how) {
                ("broadcast" | "salted", "full") => (Status::NotApplicable, 0),
                _ => (Status::Ok, rows),
            };
            assert_eq!((run.status, run.output_rows), expected, "{strategy}, {how}");
        }
    }
}

#[test]
fn planes() {
    let rows = [284_170, 336_776, 284_170, 336_776, 284_170, 52_606];
    check_counts("planes.csv", "tailnum", STRATEGIES, rows);
}

#[test]
fn airlines() {
    let rows = [336_776, 336_776, 336_776, 336_776, 336_776, 0];
    check_counts("airlines.csv", "carrier", &format!("{STRATEGIES},nested-loop"), rows);
}

#[test]
fn airports() {
    let rows = [329_174, 336_776, 330_531, 338_133, 329_174, 7_602];
    check_counts("airports.csv", "dest=faa", STRATEGIES, rows);
}

#[test]
fn the_built_in_scenario_agrees_with_the_reference_join() {
    let runs =
        Workspace::new().results(&format!("run flights --repeat 1 --strategy {STRATEGIES}")).runs;
    let answers = Vec::from_iter(runs.iter().map(|run| (run.output_rows, run.checked)));
    assert_eq!(answers, [(284_170, true); 8]);
}
