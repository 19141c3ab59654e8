//! Times three strategies on a hot key, here and as projected onto 120 cores:
//! `cargo run --release --example skew`.

use joinlab::{Grid, Partitions, Protocol, Setup, Strategy, Sweep};

fn main() -> anyhow::Result<()> {
    let grid = Grid {
        scenarios: vec!["hot-key".to_owned()],
        rows: Some(500_000),
        strategies: vec![Strategy::SortMerge, Strategy::Salted, Strategy::Isolate],
        partitions: vec![Partitions::PerCore(3.0)],
        cluster: Some("30x4".to_owned()),
        scale: Some(2_000.0),
        ..Grid::default()
    };
    for run in Sweep::new(&[grid], &Setup::default(), Protocol::default())?.run()? {
        let (Some(strategy), Some(time), Some(projection)) =
            (&run.strategy, run.time(), &run.projection)
        else {
            anyhow::bail!("a cell was not measured: {}", run.reason.unwrap_or_default());
        };
        println!(
            "{strategy:<10} {:.3} s measured, {:.1} s projected",
            time.median, projection.seconds
        );
    }
    Ok(())
}
