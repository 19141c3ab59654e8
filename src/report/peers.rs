//! The native engine against other engines, on the workloads of `benches/peers`.

use super::cell::Cell;
use super::charts;
use super::document::{Block, Item, Section};
use super::group::{distinct, filtered, group_by};
use super::names::engine_name;
use super::ranking::{fastest, geometric_mean};
use super::svg::{Figure, Key, Look, Panel, RatioRow, Ratios};
use crate::results::{Estimate, OutputMode, Results};
use crate::wording::{Table, counted, factor, ratio, span, time};

/// The grids of `benches/peers` have names that start so.
const GRID: &str = "peers";

/// Our fastest strategy on one workload, and every other engine at its fastest.
struct Race<'a> {
    ours: &'a Cell<'a>,
    /// Fastest first. Never empty.
    peers: Vec<&'a Cell<'a>>,
}

pub fn is_theirs(cell: &Cell) -> bool {
    cell.run.grid.as_ref().is_some_and(|grid| grid.starts_with(GRID))
}

pub fn findings(cells: &[&Cell]) -> Vec<Item> {
    let races = races(cells);
    let against_fastest = by_course(&races).into_iter().filter_map(|races| {
        let losses =
            races.iter().filter(|race| race.peers[0].time.is_below(race.ours.time)).count();
        let losses = if losses > 0 { format!(" It loses {losses}.") } else { String::new() };
        let leads = Vec::from_iter(races.iter().map(|race| race.lead()));
        let text =
            format!("joinlab's best strategy is {}.{losses}", leads_in_words(&leads, "workload")?);
        Some(Item::new(format!("Against the fastest other engine, {}", races[0].course()), text))
    });
    let twins = twins(cells);
    let like_for_like =
        group_by(&twins, |(_, theirs)| &theirs.run.engine).into_iter().filter_map(|twins| {
            let leads =
                Vec::from_iter(twins.iter().map(|(ours, theirs)| theirs.time.over(ours.time)));
            let topic =
                format!("Against the same strategy in {}", engine_name(&twins[0].1.run.engine));
            Some(Item::new(topic, format!("joinlab is {}.", leads_in_words(&leads, "case")?)))
        });
    against_fastest.chain(like_for_like).collect()
}

pub fn section(cells: &[&Cell], results: &Results) -> Option<Section> {
    let races = races(cells);
    let rows = races.iter().map(|race @ Race { ours, peers }| {
        let peer = engine_name(&peers[0].run.engine).to_owned();
        [
            ours.workload.clone(),
            ours.series.clone(),
            time(ours.time),
            peer,
            time(peers[0].time),
            ratio(race.lead()),
        ]
    });
    let best =
        Table::new(["Workload", "Our best", "Time", "Fastest peer", "Its time", "Ratio"], rows);
    let rows = twins(cells).into_iter().map(|(ours, theirs)| {
        let (peer, lead) =
            (engine_name(&theirs.run.engine).to_owned(), theirs.time.over(ours.time));
        [
            ours.workload.clone(),
            ours.series.clone(),
            time(ours.time),
            peer,
            time(theirs.time),
            ratio(lead),
        ]
    });
    let same = Table::new(["Workload", "Same strategy", "Time", "Peer", "Its time", "Ratio"], rows);
    let charts = charts::named(None, [("peers", chart(&races, results))]);
    let tables = [Block::Table(best), Block::Table(same)];
    Section::new("Other engines", charts.into_iter().map(Block::Chart).chain(tables))
}

/// `3× as fast (geometric mean of 12 workloads; 2× to 5×)`.
fn leads_in_words(leads: &[Estimate], noun: &str) -> Option<String> {
    let range = span(leads.iter().map(|lead| lead.median), factor)?;
    let (mean, cases) = (factor(geometric_mean(leads)), counted(leads.len(), noun));
    Some(match leads.len() {
        1 => format!("{mean} as fast, in {cases}"),
        _ => format!("{mean} as fast (geometric mean of {cases}; {range})"),
    })
}

/// Each workload's native cells and the others'.
fn fields<'a>(cells: &[&'a Cell<'a>]) -> Vec<(Vec<&'a Cell<'a>>, Vec<&'a Cell<'a>>)> {
    let workloads = group_by(cells, |cell| (&cell.run.grid, &cell.workload, cell.platform.cores));
    workloads
        .into_iter()
        .map(|it| it.into_iter().partition(|it| it.run.engine == "native"))
        .collect()
}

fn races<'a>(cells: &[&'a Cell<'a>]) -> Vec<Race<'a>> {
    let races = fields(cells).into_iter().filter_map(|(ours, theirs)| {
        let engines = group_by(&theirs, |cell| &cell.run.engine);
        let mut peers = Vec::from_iter(engines.iter().filter_map(|cells| fastest(cells)));
        peers.sort_by(|a, b| a.time.median.total_cmp(&b.time.median));
        Some(Race { ours: fastest(&ours)?, peers }).filter(|race| !race.peers.is_empty())
    });
    races.collect()
}

/// Our cell and a peer's, wherever both ran one strategy, each at its fastest.
fn twins<'a>(cells: &[&'a Cell<'a>]) -> Vec<(&'a Cell<'a>, &'a Cell<'a>)> {
    let twins = fields(cells).into_iter().flat_map(|(ours, theirs)| {
        let strategies = group_by(&theirs, |cell| (&cell.run.engine, &cell.run.strategy));
        strategies.into_iter().filter_map(move |theirs| {
            let strategy = theirs[0].run.strategy.as_ref()?;
            fastest(&filtered(&ours, |cell| cell.is(strategy))).zip(fastest(&theirs))
        })
    });
    twins.collect()
}

fn by_course<'r, 'a>(races: &'r [Race<'a>]) -> Vec<Vec<&'r Race<'a>>> {
    group_by(&Vec::from_iter(races), Race::course)
}

fn chart(races: &[Race], results: &Results) -> Figure {
    let row = |race: &&Race| {
        let marks = race.peers.iter().map(|peer| {
            let tip = format!("{}\n{}", peer.summary(), race.ours.summary());
            (engine_look(peer), peer.time.over(race.ours.time), tip)
        });
        let label = race.ours.workload.replace(&format!(", {} output", race.ours.run.output), "");
        RatioRow { label, value: factor(race.lead().median), marks: marks.collect() }
    };
    let courses = by_course(races);
    let rows = courses.iter().map(|races| races.iter().map(row).collect()).collect();
    let plots = Ratios::sharing_an_axis(rows, "the other engine's time ÷ joinlab's");
    let panels = courses
        .iter()
        .zip(plots)
        .map(|(races, plot)| Panel::new(&races[0].course(), &races[0].ours.platform.size(), plot));
    let shown =
        Vec::from_iter(races.iter().flat_map(|it| it.peers.iter().copied().chain([it.ours])));
    let peers = filtered(&shown, |cell| cell.run.engine != "native");
    let legend = distinct(&peers, |cell| engine_name(&cell.run.engine));
    let subtitle = "How many times as fast joinlab's best strategy is; right of 1× it wins. The \
                    figure at the right is against the fastest of them.";
    Figure {
        legend: legend.iter().map(|&name| (Key::Marker(Look::of(name)), name.to_owned())).collect(),
        panels: panels.collect(),
        columns: 1,
        ..charts::figure("joinlab beside other engines", subtitle, &shown, results)
    }
}

fn engine_look(cell: &Cell) -> Look {
    Look::of(engine_name(&cell.run.engine))
}

impl Race<'_> {
    fn lead(&self) -> Estimate {
        self.peers[0].time.over(self.ours.time)
    }

    /// What the timer covers. Ratios are averaged only within one course.
    fn course(&self) -> String {
        match (self.ours.run.grid.as_deref(), self.ours.run.output) {
            (Some("peers-files"), _) => "from Parquet files to the answer".to_owned(),
            (_, OutputMode::Checksum) => "output checksummed".to_owned(),
            (_, OutputMode::Materialised) => "output materialised".to_owned(),
            (_, OutputMode::File) => "output written to a file".to_owned(),
        }
    }
}
