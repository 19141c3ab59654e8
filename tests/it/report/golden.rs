//! Whole files and tables. After a deliberate change, `cargo insta review` accepts the new ones.

use insta::assert_snapshot;
use joinlab::report::terminal;

use super::reported;
use super::samples::{self, in_grid, on, results, run};

#[test]
fn every_file_of_a_sweep() {
    let folder = reported(&samples::sweep());
    assert_snapshot!("files", folder.list("").join("\n"));
    for name in folder.list("") {
        if !["index.html", "runs.json"].contains(&name.as_str()) {
            assert_snapshot!(name.as_str(), without_styles(&folder.read(&name)));
        }
    }
}

#[test]
fn a_page() {
    let runs = [run("zipf", "broadcast", 0.1), run("zipf", "sort-merge", 0.3)];
    assert_snapshot!("page", without_styles(&reported(&results(runs)).read("index.html")));
}

#[test]
fn tables_in_the_terminal() {
    let results = samples::sweep();
    let mut projected = results.runs.clone();
    projected.retain(|run| run.projection.is_some());
    let tables = [
        terminal::stages(&projected[0]),
        terminal::comparison(&projected),
        terminal::winners(&results),
    ];
    assert_snapshot!("terminal", tables.join("\n"));
}

#[test]
fn other_engines() {
    let peer = |engine, scenario, seconds| {
        on(engine, joinlab::results::Run { strategy: None, ..run(scenario, "", seconds) })
    };
    let runs = [
        run("small", "broadcast", 0.1),
        run("small", "sort-merge", 0.2),
        peer("duckdb", "small", 0.9),
        peer("polars", "small", 0.8),
        on("spark", run("small", "sort-merge", 6.0)),
        run("large", "shuffle-hash", 1.0),
        peer("duckdb", "large", 0.5),
    ];
    let folder = reported(&results(runs.map(|run| in_grid("peers", run))));
    assert_snapshot!("peers.md", folder.read("summary.md"));
    assert_snapshot!("peers.svg", without_styles(&folder.read("peers.svg")));
}

/// The style sheets are copied as they are, and would repeat in every snapshot.
fn without_styles(text: &str) -> String {
    let mut pieces = text.split("<style");
    let opening = pieces.next().into_iter();
    opening.chain(pieces.map(|piece| piece.split_once("</style>").unwrap().1)).collect()
}
