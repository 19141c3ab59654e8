//! Event logs, and the Spark engine against a stand-in. `.ci/spark` holds it to real Spark.

mod eventlog;
#[cfg(unix)]
mod spark_engine;

use std::path::PathBuf;

fn log_path(name: &str) -> PathBuf {
    crate::spark_rules::fixture_path("eventlogs").join(name)
}

/// A sort-merge join of the `zipf` fixture tables into 24 partitions, as plain text.
fn sort_merge_log() -> String {
    let file = std::fs::File::open(log_path("smj_skew_aqe_off.zstd")).unwrap();
    String::from_utf8(zstd::decode_all(file).unwrap()).unwrap()
}
