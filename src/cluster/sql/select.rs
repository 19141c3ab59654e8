//! A plan's branches as SELECT statements.

use super::condition::{operands, symbol};
use super::relation::Relation;
use super::text::identifier;
use super::{alias, column, column_name};
use crate::plan::{Adaptivity, ColumnRef, Comparator, Join, KeyFilter, Query, Step};
use crate::spark::{JoinType, Operator, Side, Sides};

/// One SELECT, or two where Spark cannot build the side that `join` does.
pub fn join(
    query: &Query,
    join: &Join,
    inputs: &Sides<Relation>,
    views: Sides<&str>,
) -> Vec<String> {
    let (hint, on) = (hint(join), on(query, join.operator, inputs));
    let select = |join_type| {
        let (output, from) = (output(query, inputs), from(inputs, join_type, &on));
        format!("{}SELECT {hint}{output}\n{from}", heading(join))
    };
    let is_hash_join = join.operator == Operator::BroadcastHashJoin;
    match join.build_side.filter(|&side| is_hash_join && query.join_type.preserves(side)) {
        None => vec![select(query.join_type)],
        // Spark broadcasts no preserved side, so that side's unmatched rows are found apart.
        Some(built) => {
            let keeps_probe = query.join_type.preserves(built.other());
            let pairs = select(if keeps_probe { keeping(built.other()) } else { JoinType::Inner });
            let unmatched = Relation::over(query, built, &unmatched(query, built, inputs, &on));
            let unmatched = beside_nulls(query, unmatched, views);
            vec![pairs, format!("-- Hot keys on the {built} that matched nothing\n{unmatched}")]
        }
    }
}

/// `rows`, with nulls for the other side's columns. Spark plans no join for this.
pub fn beside_nulls(query: &Query, rows: Relation, views: Sides<&str>) -> String {
    let side = rows.side;
    let mut inputs = Sides::from_fn(|side| Relation::new(query, side, views[side]));
    inputs[side] = rows;
    let from = from(&inputs, keeping(side), "false");
    format!("SELECT {}\n{from}", output(query, &inputs))
}

/// The rows of the small side `built` that match nothing. Whether a row matches depends only on
/// the columns that ON reads, and the values of those that do are few enough to broadcast.
fn unmatched(query: &Query, built: Side, inputs: &Sides<Relation>, on: &str) -> String {
    let (mut ours, mut theirs) = (inputs[built].keys.clone(), inputs[built.other()].keys.clone());
    let mut source = format!("FROM {}", inputs[built.other()].table());
    let mut hint = String::new();
    if let Some(condition) = &query.condition {
        let compared = condition.columns().into_iter().filter(|at| at.side == built);
        ours.extend(compared.map(|source| column(query, source)));
        theirs = ours.clone();
        source = from(inputs, JoinType::Inner, on).replace('\n', "\n  ");
        hint = format!("/*+ BROADCAST({}) */ ", alias(built));
    }
    let numbered = |values: &[String], write: fn(&String, usize) -> String| -> Vec<String> {
        values.iter().zip(1..).map(|(value, number)| write(value, number)).collect()
    };
    let matched = numbered(&theirs, |value, n| format!("{value} AS value_{n}")).join(", ");
    let equal = numbered(&ours, |value, n| format!("{value} = matched.value_{n}")).join(" AND ");
    format!(
        "SELECT /*+ BROADCAST(matched) */ *\nFROM {}\n\
         LEFT ANTI JOIN (SELECT {hint}DISTINCT {matched} {source}) matched ON {equal}",
        inputs[built].table()
    )
}

fn heading(join: &Join) -> &'static str {
    match join.inputs.left.steps.first() {
        Some(Step::Filter(KeyFilter::Hot(_))) => "-- Hot keys, without a shuffle\n",
        Some(Step::Filter(KeyFilter::Cold(_))) => "-- All other keys\n",
        _ => "",
    }
}

fn keeping(side: Side) -> JoinType {
    Sides { left: JoinType::Left, right: JoinType::Right }[side]
}

fn hint(join: &Join) -> String {
    if join.adaptivity == Adaptivity::PartitionsAndOperator {
        return String::new();
    }
    let name = join.operator.hint().to_string().to_uppercase();
    format!("/*+ {name}({}) */ ", alias(join.build_side.unwrap_or(Side::Right)))
}

fn output(query: &Query, inputs: &Sides<Relation>) -> String {
    let named = |source: ColumnRef, name: &str| match column(query, source) {
        column if column_name(query, source) == name => column,
        column => format!("{column} AS {}", identifier(name)),
    };
    match (query.output.is_empty(), query.join_type.outputs_pairs()) {
        (true, true) => format!("{}, {}", inputs.left.all_columns, inputs.right.all_columns),
        (true, false) => inputs.left.all_columns.clone(),
        _ => Vec::from_iter(query.output.iter().map(|out| named(out.source, &out.name))).join(", "),
    }
}

fn from(inputs: &Sides<Relation>, join_type: JoinType, on: &str) -> String {
    let (left, right) = (inputs.left.table(), inputs.right.table());
    let join = match join_type {
        JoinType::Inner | JoinType::Cross if on.is_empty() => {
            return format!("FROM {left}\nCROSS JOIN {right}");
        }
        JoinType::Inner | JoinType::Cross => "JOIN",
        JoinType::Left => "LEFT JOIN",
        JoinType::Right => "RIGHT JOIN",
        JoinType::Full => "FULL JOIN",
        JoinType::Semi => "LEFT SEMI JOIN",
        JoinType::Anti => "LEFT ANTI JOIN",
    };
    format!("FROM {left}\n{join} {right} ON {}", if on.is_empty() { "true" } else { on })
}

fn on(query: &Query, operator: Operator, inputs: &Sides<Relation>) -> String {
    let keys = inputs.left.keys.iter().zip(&inputs.right.keys);
    let keys = keys.map(|(left, right)| (left.clone(), Comparator::Equal, right.clone()));
    let comparisons = query.condition.iter().flat_map(|condition| &condition.comparisons);
    let tests = keys.chain(comparisons.map(|comparison| operands(comparison, query)));
    let tests = tests.map(|(first, comparator, second)| match (operator, comparator) {
        // Given an equality, Spark plans no nested loop.
        (Operator::BroadcastNestedLoopJoin, Comparator::Equal) => {
            format!("{first} >= {second} AND {first} <= {second}")
        }
        _ => format!("{first} {} {second}", symbol(comparator)),
    });
    Vec::from_iter(tests).join(" AND ")
}
