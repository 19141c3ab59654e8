use joinlab::results::{OutputMode, Run, StageKind, Status};

use super::{USERS, with_users};
use crate::workspace::{Workspace, results};

fn runs(arguments: &str) -> Vec<Run> {
    Workspace::new().results(&format!("run --rows 4000 --repeat 1 {arguments}")).runs
}

fn task_counts(run: &Run, kind: StageKind) -> Vec<usize> {
    run.stages.iter().filter(|stage| stage.kind == kind).map(|stage| stage.tasks.len()).collect()
}

#[test]
fn input_slices_and_shuffle_partitions_leave_each_other_alone() {
    for (flags, slices, partitions) in [
        ("", 2, 200),
        ("--partitions 1.5x", 2, 3),
        ("--conf spark.default.parallelism=7", 7, 200),
        ("--conf spark.sql.shuffle.partitions=9", 2, 9),
        ("--cluster 3x4 --partitions 3x", 12, 36),
    ] {
        let run = &runs(&format!("uniform --strategy sort-merge --cores 2 {flags}"))[0];
        assert_eq!(task_counts(run, StageKind::Map), [slices; 2], "{flags}");
        assert_eq!(task_counts(run, StageKind::Join), [partitions], "{flags}");
        assert_eq!(run.partitions, partitions);
    }
}

#[test]
fn a_broadcast_joins_partitions_are_its_input_slices() {
    let run = &runs("uniform --strategy broadcast --partitions 5")[0];
    assert_eq!((run.partitions, task_counts(run, StageKind::Join)), (5, vec![5]));
}

#[test]
fn a_conf_flag_overrides_the_properties_file() {
    let workspace = Workspace::new();
    let properties =
        "spark.app.name x\nspark.sql.shuffle.partitions 4\nspark.default.parallelism=3";
    workspace.write("spark.conf", properties);
    let flags = "--properties-file spark.conf --conf spark.sql.shuffle.partitions=5";
    let results = workspace.results(&format!("run zipf --rows 100 --strategy sort-merge {flags}"));
    let run = &results.runs[0];
    assert_eq!((task_counts(run, StageKind::Map), run.partitions), (vec![3, 3], 5));
    assert!(!run.conf.contains_key("spark.app.name"));
}

#[test]
fn remedies_show_their_preparation_and_aqe_its_scaled_thresholds() {
    let runs = runs("hot-key --strategy sort-merge,adaptive,isolate,bucketed --partitions 16");
    let prepared = runs.iter().map(|run| run.preparation_seconds.is_some());
    assert_eq!(Vec::from_iter(prepared), [false, false, true, true]);
    let says_scaled = |run: &Run| run.notes.iter().any(|note| note.contains("times Spark's"));
    assert_eq!(Vec::from_iter(runs.iter().map(says_scaled)), [false, true, false, false]);
    assert!(task_counts(&runs[3], StageKind::Map).is_empty());
}

#[test]
fn pruned_columns_leave_the_shuffle() {
    let bytes = |flags| runs(&format!("wide --strategy sort-merge {flags}"))[0].shuffle_bytes();
    assert!(bytes("--select lv,rv") * 2 < bytes(""));
}

#[test]
fn remedies_shorten_the_largest_task_on_a_cluster() {
    let flags = "--cluster 30x4 --scale 100 --partitions 200";
    let runs =
        runs(&format!("hot-key --strategy sort-merge,salted,adaptive,isolate,broadcast {flags}"));
    let largest = |run: &Run| run.tasks().map(|task| task.output_rows).max().unwrap();
    assert!(largest(&runs[0]) > 1500);
    for run in &runs[1..] {
        assert!(largest(run) < 500, "{:?}", run.strategy);
        let projection = run.projection.as_ref().unwrap();
        assert_eq!((projection.cores(), projection.scale), (120, 100.0));
    }
}

#[test]
fn spark_decides_as_it_would_on_the_data_that_a_projection_assumes() {
    let workspace = Workspace::new();
    workspace.write("plain.toml", "[fact]\nrows = 4000\nhot_share = 0.4\n[dimension]\nrows = 400");
    let outcome = |scale| {
        let flags = format!("--cluster 3x4 --scale {scale} --partitions 20 --repeat 1");
        let run = workspace.results(&format!("run plain.toml {flags}")).runs.remove(0);
        let largest = run.tasks().map(|task| task.output_rows).max().unwrap();
        (run.operators.concat(), largest < 1000)
    };
    assert_eq!(outcome(1), ("BroadcastHashJoin".to_owned(), true));
    assert_eq!(outcome(100_000), ("SortMergeJoin".to_owned(), true));
}

#[test]
fn results_say_how_the_output_was_consumed_and_whether_it_was_checked() {
    for (flags, expected) in [
        ("", (OutputMode::Checksum, true, 5)),
        ("--no-check", (OutputMode::Checksum, false, 1)),
        ("--materialise --repeat 2", (OutputMode::Materialised, true, 2)),
        ("--output joined.parquet", (OutputMode::File, true, 1)),
    ] {
        let run = &with_users().results(&format!("run {USERS} {flags}")).runs[0];
        assert_eq!((run.output, run.checked, run.seconds.len()), expected);
        assert_eq!(run.output_rows, 3);
    }
}

#[test]
fn the_output_file_holds_the_joined_rows() {
    let workspace = with_users();
    let join = "--how left --where l.total<r.credit --select total,name";
    workspace.stdout(&format!("run {USERS} {join} --output joined.csv"));
    let text = workspace.read("joined.csv");
    let mut lines = Vec::from_iter(text.lines());
    lines[1..].sort();
    assert_eq!(lines, ["total,name", "10,Ada", "20,", "30,Bo", "40,", "50,"]);
}

#[test]
fn a_strategy_that_does_not_apply_says_why() {
    let workspace = with_users();
    let full = format!("run {USERS} --how full --strategy broadcast");
    assert!(workspace.error(&full).contains("broadcasts no preserved side"));
    let runs = workspace.results(&format!("{full},sort-merge")).runs;
    assert_eq!([runs[0].status, runs[1].status], [Status::NotApplicable, Status::Ok]);
    assert!(
        workspace.stdout(&format!("{full},sort-merge")).contains("broadcasts no preserved side")
    );
}

#[test]
fn the_same_seed_gives_the_same_tables_on_any_number_of_threads() {
    let dataset = |threads| {
        let workspace = Workspace::new();
        let mut command = workspace.command("run zipf --rows 0.3m --repeat 1");
        results(command.env("RAYON_NUM_THREADS", threads)).runs.remove(0).dataset
    };
    let one = dataset("1");
    assert!(one.seed.is_some() && one.left_checksum.is_some());
    assert_eq!(one, dataset("3"));
}

#[test]
fn skew_in_the_smaller_table_is_mended_there() {
    let workspace = Workspace::new();
    let unique = String::from_iter((0..5_000).map(|key| format!("{key}\n")));
    workspace
        .write("l.csv", format!("k\n{unique}"))
        .write("r.csv", "k\n".to_owned() + &"7\n".repeat(900));
    let join = "run --left l.csv --right r.csv --on k --repeat 1";
    let run = |flags| workspace.results(&format!("{join} {flags}")).runs.remove(0);
    assert!(run("--strategy isolate").operators.contains(&"BroadcastHashJoin".to_owned()));
    for flags in ["--strategy salted --recipe hot-keys", "--strategy salted --how right"] {
        assert!(
            run(flags).tasks().all(|task| task.shuffle_read_bytes == 0 || task.output_rows < 450),
            "{flags}"
        );
    }
}

#[test]
fn unmatched_rows_carry_no_copy_of_a_long_string() {
    let workspace = Workspace::new();
    let keys = String::from_iter((0..1024).map(|key| format!("{key}\n")));
    workspace.write("l.csv", format!("k\n{keys}"));
    // A copy for each row would be more than one array can hold.
    workspace.write("r.csv", format!("k,text\n0,{}\n", "x".repeat(2_200_000)));
    let join = "--left l.csv --right r.csv --on k --how left --strategy broadcast --partitions 1";
    let run = &workspace.results(&format!("run {join} --materialise --repeat 1")).runs[0];
    assert_eq!((run.output_rows, run.checked), (1024, true));
}
