//! Rules of thumb, judged on the grids of `benches/rules`.

mod checks;

use checks::{Evidence, RULES, Rule};
use strum::Display;

use super::cell::Cell;
use super::charts;
use super::document::{Block, Item, Section};
use super::group::{filtered, group_by};
use crate::results::Results;
use crate::wording::{Table, listed};

const PREFACE: &str = "Each verdict is computed from the runs below it. Only runs on Spark can \
    confirm or refute advice about Spark: the native engine has no disk, network or JVM, and is \
    shown for comparison. A projection replays measured tasks, and is no measurement.";

/// A rule on one platform, over the workloads that test it.
struct Verdict<'a> {
    rule: &'static Rule,
    /// Each workload's first cell, and what the workload shows. Never empty.
    cases: Vec<(&'a Cell<'a>, Evidence)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
enum Outcome {
    #[strum(to_string = "holds")]
    Holds,
    #[strum(to_string = "holds in part")]
    HoldsInPart,
    #[strum(to_string = "does not hold")]
    Fails,
    #[strum(to_string = "is too noisy to judge")]
    Undecided,
}

pub fn is_theirs(cell: &Cell) -> bool {
    RULES.iter().any(|rule| rule.is_tested_by(cell))
}

/// Which rules hold on Spark.
pub fn findings(cells: &[&Cell]) -> Vec<Item> {
    let verdicts = Vec::from_iter(RULES.iter().flat_map(|rule| verdicts(rule, cells)));
    let on_spark = filtered(&Vec::from_iter(&verdicts), |it| it.cases[0].0.platform.is_spark());
    if on_spark.is_empty() && !verdicts.is_empty() {
        let text = "these ran on the native engine alone, which can neither confirm nor refute \
                    advice about Spark. Run them with --engine spark too.";
        return vec![Item::new("Rules of thumb", text)];
    }
    let platforms = group_by(&on_spark, |verdict| &verdict.cases[0].0.platform);
    let findings = platforms.into_iter().map(|mut verdicts| {
        verdicts.sort_by_key(|verdict| verdict.outcome());
        let outcomes = group_by(&verdicts, Verdict::outcome).into_iter().map(|verdicts| {
            let names = verdicts.iter().map(|verdict| format!("“{}”", verdict.rule.motto));
            format!("{} for {}", verdicts[0].outcome(), listed(names))
        });
        let topic = format!("Rules of thumb ({})", verdicts[0].cases[0].0.platform);
        Item::new(topic, format!("the advice {}.", Vec::from_iter(outcomes).join("; ")))
    });
    findings.collect()
}

pub fn section(cells: &[&Cell], results: &Results) -> Option<Section> {
    let mut blocks = Vec::new();
    for rules in group_by(&Vec::from_iter(&RULES), |rule| rule.grid) {
        let cells = filtered(cells, |cell| rules[0].is_tested_by(cell));
        if !cells.is_empty() {
            blocks.extend(rules.iter().flat_map(|rule| judgement(rule, &cells)));
            blocks.extend(charts::of_rule(&cells, results).into_iter().map(Block::Chart));
        }
    }
    let preface = (!blocks.is_empty()).then(|| Block::Text(PREFACE.to_owned()));
    Section::new("Rules of thumb", preface.into_iter().chain(blocks))
}

fn judgement(rule: &'static Rule, cells: &[&Cell]) -> Vec<Block> {
    let verdicts = verdicts(rule, cells);
    let criterion = match verdicts.len() {
        0 => "Not judged: some of the cells that it needs have no time.".to_owned(),
        _ => format!("Taken to hold where {}.", rule.criterion),
    };
    let rows = verdicts.iter().flat_map(|verdict| &verdict.cases).map(|(cell, evidence)| {
        let holds = evidence.holds.map_or("too noisy", |holds| if holds { "yes" } else { "no" });
        let sizes = cell.sizes().map(|sizes| format!(" ({sizes})")).unwrap_or_default();
        [
            cell.platform.to_string(),
            cell.workload.clone() + &sizes,
            holds.to_owned(),
            evidence.figure.clone(),
        ]
    });
    vec![
        Block::Heading(format!("“{}”", rule.claim)),
        Block::Text(criterion),
        Block::List(verdicts.iter().map(Verdict::item).collect()),
        Block::Table(Table::new(["Where", "Workload", "Holds", "Figure"], rows)),
    ]
}

/// Spark's first, and measured before projected.
fn verdicts<'a>(rule: &'static Rule, cells: &[&'a Cell<'a>]) -> Vec<Verdict<'a>> {
    let mut cells = filtered(cells, |cell| rule.is_tested_by(cell));
    cells.sort_by_key(|cell| (!cell.platform.is_spark(), cell.platform.basis));
    let verdicts = group_by(&cells, |cell| &cell.platform).into_iter().map(|cells| {
        let workloads = group_by(&cells, |cell| &cell.workload).into_iter();
        Verdict {
            rule,
            cases: workloads.filter_map(|it| Some((it[0], (rule.check)(&it)?))).collect(),
        }
    });
    verdicts.filter(|verdict| !verdict.cases.is_empty()).collect()
}

impl Verdict<'_> {
    fn outcome(&self) -> Outcome {
        match [true, false].map(|holds| self.workloads(holds).len()) {
            [0, 0] => Outcome::Undecided,
            [0, _] => Outcome::Fails,
            [_, 0] => Outcome::Holds,
            _ => Outcome::HoldsInPart,
        }
    }

    fn workloads(&self, holds: bool) -> Vec<&str> {
        let cases = self.cases.iter().filter(|(_, evidence)| evidence.holds == Some(holds));
        cases.map(|(cell, _)| cell.workload.as_str()).collect()
    }

    fn item(&self) -> Item {
        let platform = &self.cases[0].0.platform;
        let [holding, failing] = [true, false].map(|holds| self.workloads(holds).join("; "));
        let conditions = match self.outcome() {
            Outcome::HoldsInPart => format!(". It holds on {holding}. It does not on {failing}"),
            _ => String::new(),
        };
        let aside = if platform.is_spark() { "" } else { " (for comparison only)" };
        Item::new(format!("{platform}{aside}"), format!("{}{conditions}.", self.outcome()))
    }
}
