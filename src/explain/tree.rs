//! A plan in the form of Spark's `EXPLAIN`.

use std::fmt;

use crate::plan::{
    Adaptivity, Branch, ColumnRef, Distribution, HotKeys, Input, Join, KeyFilter, Plan, Salting,
    Step,
};
use crate::spark::{JoinType, Operator, Side, show_bytes};
use crate::stats::{JoinStats, carried_columns};
use crate::wording::{counted, printable};

/// An operator, over the operators that feed it.
pub struct Node(String, Vec<Node>);

impl Node {
    pub fn of(plan: &Plan, stats: &JoinStats) -> Node {
        let mut branches: Vec<Node> = plan.branches.iter().map(|b| branch(b, stats)).collect();
        let root = match branches.len() {
            1 => branches.remove(0),
            _ => Node("Union".to_owned(), branches),
        };
        let is_adaptive = plan.joins().any(|join| join.adaptivity != Adaptivity::Off);
        if is_adaptive { root.under("AdaptiveSparkPlan".to_owned()) } else { root }
    }

    fn under(self, operator: String) -> Node {
        Node(operator, vec![self])
    }

    fn write(&self, formatter: &mut fmt::Formatter, indent: &str) -> fmt::Result {
        writeln!(formatter, "{}", printable(&self.0))?;
        for (index, child) in self.1.iter().enumerate() {
            let (arm, rail) =
                if index + 1 < self.1.len() { (":- ", ":  ") } else { ("+- ", "   ") };
            write!(formatter, "{indent}{arm}")?;
            child.write(formatter, &format!("{indent}{rail}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.write(formatter, "")
    }
}

fn branch(branch: &Branch, stats: &JoinStats) -> Node {
    match branch {
        Branch::Join(planned) => join(planned, stats),
        Branch::Unmatched { side, filter } => scan(*side, stats)
            .under(filter_text(filter, &key_names(*side, stats).join(", ")))
            .under(format!("Project [nulls for the {} columns]", side.other())),
    }
}

fn join(join: &Join, stats: &JoinStats) -> Node {
    let [(left, left_keys), (right, right_keys)] =
        Side::BOTH.map(|side| input(&join.inputs[side], side, join.operator, stats));
    let keys = (!left_keys.is_empty()).then(|| format!("[{left_keys}], [{right_keys}]"));
    let join_type = match stats.query.join_type {
        JoinType::Inner => "Inner",
        JoinType::Left => "LeftOuter",
        JoinType::Right => "RightOuter",
        JoinType::Full => "FullOuter",
        JoinType::Semi => "LeftSemi",
        JoinType::Anti => "LeftAnti",
        JoinType::Cross => "Cross",
    };
    let build = join.build_side.map(|side| match side {
        Side::Left => "BuildLeft",
        Side::Right => "BuildRight",
    });
    let arguments = [keys.as_deref(), Some(join_type), build, stats.condition.as_deref()];
    let arguments: Vec<&str> = arguments.into_iter().flatten().collect();
    Node(format!("{} {}", join.operator, arguments.join(", ")), vec![left, right])
}

/// One side's operators, and the key that they end with.
fn input(input: &Input, side: Side, operator: Operator, stats: &JoinStats) -> (Node, String) {
    let (mut node, mut keys) = (scan(side, stats), key_names(side, stats).join(", "));
    for step in &input.steps {
        node = node.under(match step {
            Step::Filter(filter) => filter_text(filter, &keys),
            Step::Salt(salting) => format!("Project [a random salt {}]", salts(salting)),
            Step::Explode(salting) => format!("Generate explode(each salt {})", salts(salting)),
            Step::ConcatKey => format!("Project [concat({keys})]"),
        });
        if matches!(step, Step::Salt(_) | Step::Explode(_)) {
            keys += ", salt";
        }
    }
    match input.distribution {
        Distribution::InPlace => {}
        Distribution::Broadcast => node = node.under("BroadcastExchange".to_owned()),
        Distribution::Bucketed { buckets } => node.0 += &format!(", in {buckets} buckets"),
        Distribution::Exchange { partitions } => {
            node = node.under(format!("Exchange hashpartitioning({keys}, {partitions})"));
        }
    }
    if operator == Operator::SortMergeJoin {
        node = node.under(format!("Sort [{keys}]"));
    }
    (node, keys)
}

fn scan(side: Side, stats: &JoinStats) -> Node {
    let columns = carried_columns(&stats.query, side).into_iter();
    let columns: Vec<&str> = columns.map(|index| name(ColumnRef { side, index }, stats)).collect();
    let estimate = show_bytes(stats.tables[side].estimate);
    Node(format!("Scan {side} [{}], estimated at {estimate}", columns.join(", ")), Vec::new())
}

fn key_names(side: Side, stats: &JoinStats) -> Vec<&str> {
    let keys = stats.query.keys.iter();
    keys.map(|key| name(ColumnRef { side, index: key.columns[side] }, stats)).collect()
}

fn name(column: ColumnRef, stats: &JoinStats) -> &str {
    stats.query.schemas[column.side].field(column.index).name()
}

fn filter_text(filter: &KeyFilter, keys: &str) -> String {
    match filter {
        KeyFilter::NotNull => format!("Filter isnotnull({keys})"),
        KeyFilter::Null => format!("Filter isnull({keys})"),
        KeyFilter::Hot(hot) => format!("Filter ({keys}) IN ({})", hot_keys(hot)),
        KeyFilter::Cold(hot) => format!("Filter ({keys}) NOT IN ({})", hot_keys(hot)),
    }
}

fn salts(Salting { salts, only, .. }: &Salting) -> String {
    let only = only.as_ref().map(|hot| format!(", for {}", hot_keys(hot)));
    format!("of {salts}{}", only.unwrap_or_default())
}

fn hot_keys(keys: &HotKeys) -> String {
    counted(keys.len(), "hot key")
}
