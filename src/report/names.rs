//! What a report calls engines, workloads and strategies.

use crate::results::{OutputMode, Run};
use crate::wording::{count, counted};

pub fn engine_name(engine: &str) -> &str {
    match engine {
        "spark" => "Spark",
        "duckdb" => "DuckDB",
        "polars" => "Polars",
        "datafusion" => "DataFusion",
        other => other,
    }
}

pub fn workload_name(run: &Run) -> String {
    let varied = run.dataset.varied.iter().map(|(field, value)| {
        // Rounding could give two workloads one name.
        let is_round = value.trim_end_matches('0').len() <= 3;
        let value = value.parse().ok().filter(|_| is_round).map_or_else(|| value.clone(), count);
        format!("{} {value}", field.trim_start_matches("fact.").replace(['.', '_'], " "))
    });
    let output = (run.output != OutputMode::Checksum).then(|| format!("{} output", run.output));
    Vec::from_iter([run.scenario.clone()].into_iter().chain(varied).chain(output)).join(", ")
}

/// An imported query has operators in place of a strategy, and a peer has neither.
pub fn strategy_name(run: &Run) -> String {
    match (&run.strategy, run.operators.first()) {
        (Some(strategy), _) => strategy.clone(),
        (None, Some(operator)) => operator.clone(),
        (None, None) => engine_name(&run.engine).to_owned(),
    }
}

/// The strategy, with those of its variant's settings that `is_named` picks.
pub fn series_name(run: &Run, is_named: impl Fn(&str) -> bool) -> String {
    let is_usual = |name: &str, value: &str| (name, value) == ("recipe", "columns");
    let settings = run.variant.iter().filter(|(name, it)| is_named(name) && !is_usual(name, it));
    let settings = settings.map(|(name, value)| match (name.as_str(), value.as_str()) {
        ("salts", _) => format!("{value} salts"),
        ("recipe", _) => value.replace('-', " "),
        ("config", _) => value.clone(),
        ("select", "*") => "all columns".to_owned(),
        ("select", _) => format!("columns {value}"),
        ("spark.sql.autoBroadcastJoinThreshold", _) => format!("threshold {value}"),
        _ => format!("{} {value}", name.trim_start_matches("spark.sql.")),
    });
    match Vec::from_iter(settings).join(", ") {
        settings if settings.is_empty() => strategy_name(run),
        settings => format!("{} ({settings})", strategy_name(run)),
    }
}

/// `10M × 1M rows`, if the sizes are known.
pub fn table_sizes(run: &Run) -> Option<String> {
    let [left, right] = [run.left_rows, run.right_rows].map(|rows| count(rows as f64));
    (run.left_rows > 0 && run.right_rows > 0).then(|| format!("{left} × {right} rows"))
}

/// All that tells a run from the others, for one that is named alone.
pub fn run_name(run: &Run) -> String {
    let (series, workload) = (series_name(run, |_| true), workload_name(run));
    let (cores, partitions) = (counted(run.cores, "core"), counted(run.partitions, "partition"));
    format!("{series} on {workload} ({}, {cores}, {partitions})", engine_name(&run.engine))
}
