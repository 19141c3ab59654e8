//! Scoring the advice against what Spark measured for each remedy.

use std::fmt::{self, Formatter};

use anyhow::{Context, Result};

use super::case::{Case, Timing};
use super::lab::Lab;
use crate::advise::setting::Setting;
use crate::advise::{Advice, Costs, MeasuredError};
use crate::plan::Strategy;
use crate::results::{Run, median};
use crate::wording::{counted, percent, seconds};

const SCENARIOS: &str = include_str!("check.toml");
/// A choice is good if it takes no more than this share longer than the best one.
const TOLERANCE: f64 = 0.15;

/// A way to pick one of a scenario's runs.
type Chooser = fn(&Score) -> Option<Timing>;

/// Displays as Markdown.
pub struct Scorecard {
    measured: Vec<Score>,
    replayed: Vec<Score>,
}

/// One scenario on one cluster.
struct Score {
    scenario: String,
    cluster: String,
    timings: Vec<(Strategy, Timing)>,
}

/// Runs whichever of the check's scenarios `lab` has not yet, and scores `costs` on them all.
pub fn check(lab: &Lab, costs: &Costs) -> Result<Scorecard> {
    let measurements = lab.measure("check", SCENARIOS, |case, _| advised(case, costs))?;
    let mut card = Scorecard { measured: Vec::new(), replayed: Vec::new() };
    for (case, runs) in &measurements.cases {
        let scores = if case.is_replayed { &mut card.replayed } else { &mut card.measured };
        scores.push(Score::of(case, runs, costs)?);
    }
    Ok(card)
}

/// Each remedy as it is advised. Bucketing is a sort-merge join and more, so it is never the best.
fn advised(case: &Case, costs: &Costs) -> Result<Vec<Setting>> {
    let advice = Advice::of(case.situation.clone(), &case.cluster, costs)?;
    let settings = advice.remedies.into_iter().map(|remedy| remedy.setting);
    Ok(settings.filter(|setting| setting.strategy != Strategy::Bucketed).collect())
}

impl Score {
    fn of(case: &Case, runs: &[Run], costs: &Costs) -> Result<Score> {
        let timing = |run| Ok((Case::setting_of(run)?.strategy, case.timing(run, costs)?));
        let timings: Vec<_> = runs.iter().map(timing).collect::<Result<_>>()?;
        timings.first().with_context(|| format!("{} has no runs", case.scenario))?;
        Ok(Score { scenario: case.scenario.clone(), cluster: case.cluster.to_string(), timings })
    }

    fn least(&self, seconds: fn(&Timing) -> f64) -> (Strategy, Timing) {
        let least = self.timings.iter().min_by(|a, b| seconds(&a.1).total_cmp(&seconds(&b.1)));
        *least.expect("a score has runs")
    }

    fn top_ranked(&self) -> (Strategy, Timing) {
        self.least(|timing| timing.predicted)
    }

    fn best(&self) -> (Strategy, Timing) {
        self.least(|timing| timing.measured)
    }

    /// The first of `strategies` that was run.
    fn first_of(&self, strategies: &[Strategy]) -> Option<Timing> {
        let timing = |wanted| self.timings.iter().find(|(strategy, _)| strategy == wanted);
        strategies.iter().find_map(timing).map(|(_, timing)| *timing)
    }

    fn rule_of_thumb(&self) -> Option<Timing> {
        self.first_of(&[Strategy::Broadcast, Strategy::Adaptive])
    }

    /// How much longer than the best `choice` took, as a share.
    fn loss(&self, choice: Option<Timing>) -> f64 {
        choice.map_or(f64::INFINITY, |timing| timing.measured / self.best().1.measured - 1.0)
    }
}

fn errors(scores: &[Score]) -> impl Iterator<Item = f64> {
    scores.iter().flat_map(|score| &score.timings).map(|(_, timing)| timing.error())
}

impl Scorecard {
    pub fn error(&self) -> MeasuredError {
        let errors = errors(&self.measured).chain(errors(&self.replayed));
        MeasuredError::of(errors, self.measured.len(), true)
    }
}

impl fmt::Display for Scorecard {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let columns = [(&self.measured, "measured"), (&self.replayed, "replayed")];
        let [measured, replayed] =
            columns.map(|(scores, how)| format!("{}, {how}", scores[0].cluster));
        writeln!(
            out,
            "| Within {} of the best | {measured} | {replayed} |\n|---|--:|--:|",
            percent(TOLERANCE)
        )?;
        let choosers: [(&str, Chooser); 3] = [
            ("The top-ranked remedy", |score| Some(score.top_ranked().1)),
            ("Broadcast when it fits, else AQE", Score::rule_of_thumb),
            ("Changing nothing", |score| score.first_of(&[Strategy::Auto])),
        ];
        for (name, choose) in choosers {
            let [measured, replayed] = columns.map(|(scores, _)| {
                let good = scores.iter().filter(|score| score.loss(choose(score)) <= TOLERANCE);
                format!("{} of {}", good.count(), scores.len())
            });
            writeln!(out, "| {name} | {measured} | {replayed} |")?;
        }
        for ((scores, _), title) in columns.into_iter().zip([measured, replayed]) {
            let runs = counted(scores.iter().map(|score| score.timings.len()).sum(), "prediction");
            let error = percent(median(errors(scores)));
            writeln!(out, "\n{title}: the median error of {runs} is {error}.\n")?;
            writeln!(
                out,
                "| Scenario | Top-ranked | Predicted | Took | Best | Over the best | Broadcast, else AQE |"
            )?;
            writeln!(out, "|---|---|--:|--:|---|--:|--:|")?;
            scores.iter().try_for_each(|score| writeln!(out, "{score}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let ((top, timing), (best, _)) = (self.top_ranked(), self.best());
        let (predicted, took) = (seconds(timing.predicted), seconds(timing.measured));
        let [loss, rule] = [Some(timing), self.rule_of_thumb()].map(|it| percent(self.loss(it)));
        write!(
            out,
            "| {} | {top} | {predicted} | {took} | {best} | {loss} | {rule} |",
            self.scenario
        )
    }
}
