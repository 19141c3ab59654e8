//! What the report of one set of results holds, and in which order.

use super::cell::{Cell, cells_of};
use super::document::{Block, Document, Item, Section};
use super::group::{filtered, group_by};
use super::{caveats, charts, explorer, findings, peers, provenance, rules, winners};
use crate::results::Results;
use crate::wording::{NONE, Table, exact, seconds, time};

pub fn of(results: &Results) -> Document {
    let cells = cells_of(&results.runs);
    let cells = Vec::from_iter(&cells);
    let of_peers = filtered(&cells, peers::is_theirs);
    let of_rules = filtered(&cells, rules::is_theirs);
    let own = filtered(&cells, |cell| !peers::is_theirs(cell) && !rules::is_theirs(cell));
    let mut grids = group_by(&own, |cell| &cell.run.grid);
    grids.sort_by_key(|cells| cells[0].run.grid.is_some());

    // The first grid speaks at the top of the page, and any other in its own section.
    let mut findings = grids.iter().map(|cells| findings::of_grid(cells, &results.machine));
    let mut opening = findings.next().unwrap_or_default();
    opening.extend(peers::findings(&of_peers));
    opening.extend(findings::on_spark(&of_rules));
    opening.extend(rules::findings(&of_rules));
    if opening.is_empty() {
        opening.push(Item::new("Nothing to rank", "these results hold no times to compare."));
    }
    let own_findings = [Vec::new()].into_iter().chain(findings);
    let grids =
        grids.iter().zip(own_findings).map(|(cells, findings)| grid(cells, findings, results));

    let mut sections = vec![Section::new("Findings", [Block::List(opening)])];
    sections.extend(grids);
    let record = provenance::blocks(results).into_iter();
    sections.extend([
        explorer::section(if own.is_empty() { &of_rules } else { &own }, results),
        peers::section(&of_peers, results),
        rules::section(&of_rules, results),
        Section::new("Caveats", [Block::List(caveats::all(&cells, results))]),
        Section::new(
            "To repeat it",
            record.chain([Block::Appendix("Every cell", every_cell(&cells))]),
        ),
    ]);
    Document {
        title: "Join strategies, compared",
        subtitle: provenance::machine(&results.machine),
        sections: sections.into_iter().flatten().collect(),
    }
}

fn grid(cells: &[&Cell], findings: Vec<Item>, results: &Results) -> Option<Section> {
    let charts = charts::of_grid(cells, results).into_iter().map(Block::Chart);
    let blocks = [Block::List(findings)].into_iter().chain(charts);
    let title = cells[0].run.grid.as_deref().unwrap_or("Strategies");
    Section::new(title, blocks.chain([Block::Table(winners::table(cells))]))
}

fn every_cell(cells: &[&Cell]) -> Table {
    let rows = cells.iter().map(|cell| {
        let noisy = cell.time.is_noisy().then(|| "noisy".to_owned());
        let notes = cell.run.notes.iter().filter(|_| cell.projection().is_none()).cloned();
        [
            cell.workload_in_grid(),
            cell.platform.to_string(),
            cell.series.clone(),
            exact(cell.run.partitions as u64),
            time(cell.time),
            cell.preparation_seconds().map_or(NONE.to_owned(), seconds),
            Vec::from_iter(noisy.into_iter().chain(notes)).join("; "),
        ]
    });
    let header = ["Scenario", "Where", "Strategy", "Partitions", "Time", "Preparation", "Notes"];
    Table::new(header, rows).compact()
}
