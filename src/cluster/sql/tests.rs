//! How the SQL reads. That Spark gives the right answer for it is checked on Spark itself.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_schema::{DataType, Field, Schema};

use super::*;
use crate::plan::{HotKeys, JoinSpec, Options, SaltRecipe, Strategy};
use crate::spark::{Conf, JoinType};

fn query(how: JoinType, condition: Option<&str>) -> Query {
    let schema = |columns: [(&str, DataType); 3]| {
        let fields = columns.map(|(name, data_type)| Field::new(name, data_type, true));
        Arc::new(Schema::new(fields.to_vec()))
    };
    let price = DataType::Decimal128(9, 2);
    let left = schema([("k", DataType::Int64), ("price", price), ("day", DataType::Date32)]);
    let right =
        schema([("k", DataType::Int32), ("rate", DataType::Float32), ("to", DataType::Utf8)]);
    let condition = condition.map(str::to_owned);
    let spec = JoinSpec { on: vec!["k".into()], how, condition, ..JoinSpec::default() };
    spec.bind(Sides { left, right }).unwrap()
}

fn written(query: &Query, strategy: Strategy, recipe: SaltRecipe) -> String {
    let hot_keys = Some(HotKeys(vec![Arc::new(Int64Array::from(vec![7, -1]))]));
    let sizes = Sides { left: 100, right: 1 };
    let options = Options { hot_keys, recipe, ..Options::new(Conf::default(), sizes) };
    script(&strategy.plan(query, &options).unwrap()).unwrap().to_string()
}

#[test]
fn each_strategy_reads_as_recorded() {
    let left = query(JoinType::Left, None);
    let unknown_columns = Query { output: Vec::new(), ..left.clone() };
    let (full, right) = (query(JoinType::Full, None), query(JoinType::Right, Some("price < rate")));
    let cases = [
        (&left, Strategy::Broadcast, SaltRecipe::Columns),
        (&left, Strategy::Auto, SaltRecipe::Columns),
        (&left, Strategy::NestedLoop, SaltRecipe::Columns),
        (&left, Strategy::Bucketed, SaltRecipe::Columns),
        (&left, Strategy::Salted, SaltRecipe::Concat),
        (&unknown_columns, Strategy::Salted, SaltRecipe::HotKeys),
        (&full, Strategy::Isolate, SaltRecipe::Columns),
        (&right, Strategy::Isolate, SaltRecipe::Columns),
    ];
    let scripts = cases.map(|(query, strategy, recipe)| {
        format!("-- {strategy}, {}\n{}", query.join_type, written(query, strategy, recipe))
    });
    insta::assert_snapshot!("strategies", scripts.join("\n\n"));
}

#[test]
fn conditions_keep_their_meaning() {
    for (condition, expected) in [
        ("price - 1.005 < r.k + 2", "l.price - 1.005 < r.k + 2.000"),
        ("-price != rate + 1", "- CAST(l.price AS double) <> CAST(r.rate AS double) + 1.0D"),
        ("day + 3 >= '1970-01-09'", "unix_date(l.day) + 3 >= 8"),
        ("r.`to` = 'it''s'", r"r.`to` = 'it\'s'"),
    ] {
        let query = query(JoinType::Inner, Some(condition));
        let sql = written(&query, Strategy::SortMerge, SaltRecipe::Columns);
        assert!(sql.ends_with(&format!("ON l.k = r.k AND {expected};")), "{sql}");
    }
}
