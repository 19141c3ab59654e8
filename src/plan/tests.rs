use std::sync::Arc;

use arrow_schema::DataType::{Date32, Decimal128, Float64, Int32, Int64, Timestamp, Utf8};
use arrow_schema::{DataType, Field, Schema, TimeUnit};

use super::*;
use crate::spark::{Conf, Hint, JoinType, Operator, Side, Sides};

fn bind(spec: JoinSpec) -> anyhow::Result<Query> {
    let schema = |fields: &[(&str, DataType)]| {
        let fields = fields.iter().map(|(name, kind)| Field::new(*name, kind.clone(), false));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    };
    let at = Timestamp(TimeUnit::Microsecond, None);
    spec.bind(Sides {
        left: schema(&[
            ("id", Int32),
            ("price", Decimal128(9, 2)),
            ("day", Date32),
            ("name", Utf8),
        ]),
        right: schema(&[("ID", Int64), ("name", Utf8), ("at", at), ("weight", Float64)]),
    })
}

fn spec(how: JoinType, on: &str, select: &str) -> JoinSpec {
    let list = |text: &str| text.split_terminator(',').map(str::to_owned).collect();
    JoinSpec { on: list(on), how, select: list(select), condition: None }
}

fn filtered(condition: &str) -> anyhow::Result<Query> {
    bind(JoinSpec { condition: Some(condition.to_owned()), ..JoinSpec::default() })
}

fn column<T>(side: Side, index: usize) -> Term<T> {
    Term::Column(ColumnRef { side, index })
}

#[test]
fn keys_match_in_any_case_and_widen() {
    for on in ["Id", "id=id", "l.id = r.id", "r.ID=l.id"] {
        let keys = bind(spec(JoinType::Inner, on, "")).unwrap().keys;
        assert_eq!((keys[0].columns, &keys[0].data_type), (Sides { left: 0, right: 0 }, &Int64));
    }
}

#[test]
fn output_names_are_unique_and_nullable_where_unmatched() {
    let schema = bind(spec(JoinType::Left, "id", "id,l.name,r.*")).unwrap().output_schema();
    let fields: Vec<_> =
        schema.fields().iter().map(|f| (f.name().as_str(), f.is_nullable())).collect();
    let right = [("ID_right", true), ("name_right", true), ("at", true), ("weight", true)];
    assert_eq!(fields, [&[("id", false), ("name", false)][..], &right].concat());
}

#[test]
fn a_bare_key_comes_from_the_side_that_every_row_has() {
    for (how, side) in [(JoinType::Left, Side::Left), (JoinType::Right, Side::Right)] {
        assert_eq!(bind(spec(how, "id", "id")).unwrap().output[0].source.side, side);
    }
}

#[test]
fn mistakes_name_their_cause() {
    let inner = |on, select| bind(spec(JoinType::Inner, on, select));
    for (outcome, expected) in [
        (inner("nmae", ""), "did you mean `name`?"),
        (inner("name=id", ""), "`name` (string) to `ID` (bigint)"),
        (inner("id", "name"), "write l.name or r.name"),
        (inner("", ""), "nothing to join on"),
        (bind(spec(JoinType::Full, "id", "id")), "write l.id or r.id"),
        (bind(spec(JoinType::Semi, "id", "r.at")), "no column of the right table"),
        (filtered("l.id < r.id OR l.id > 5"), "is not supported"),
        (filtered("l.id < r.id; DROP TABLE l"), "Expected: EOF"),
        (filtered("l.name < r.id"), "(string, bigint)"),
        (filtered("l.day < 5"), "(date, bigint)"),
        (filtered("r.at + 1 > l.day"), "do not go together"),
        (filtered("l.day > 'soon'"), "'soon' is no date"),
        (filtered("l.id < 0.000000000000000000000000001"), "38 digits"),
        (filtered(&format!("l.id < 1{}", "+1".repeat(5_000))), "at most"),
    ] {
        let message = format!("{:#}", outcome.unwrap_err());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn comparisons_are_brought_to_one_unit() {
    use Comparator::{Greater, Less};
    use Side::{Left, Right};
    use Term::Literal;
    const DAY: i128 = 86_400_000_000;
    let exact = Comparison::Exact;
    let expected = [
        (
            "l.price < r.id - (1.5 - 2)",
            exact(
                vec![(1, column(Left, 1))],
                Less,
                vec![(100, column(Right, 0)), (-10, Literal(15)), (100, Literal(2))],
            ),
        ),
        (
            "l.day + INTERVAL 2 HOURS > r.at",
            exact(
                vec![(DAY, column(Left, 2)), (1, Literal(DAY / 12))],
                Greater,
                vec![(1, column(Right, 2))],
            ),
        ),
        ("day > '1970-01-03'", exact(vec![(1, column(Left, 2))], Greater, vec![(1, Literal(2))])),
        (
            "weight < -0.5",
            Comparison::Float(vec![(1.0, column(Right, 3))], Less, vec![(-1.0, Literal(0.5))]),
        ),
        ("l.`name` < 'b'", Comparison::Bytes(column(Left, 3), Less, Literal(b"b".to_vec()))),
    ];
    for (text, comparison) in expected {
        assert_eq!(filtered(text).unwrap().condition.unwrap().comparisons, [comparison], "{text}");
    }
}

#[test]
fn equalities_become_keys_and_pruning_follows_every_column() {
    let condition = Some("r.name = l.name AND r.weight BETWEEN 1 AND l.price".to_owned());
    let query = bind(JoinSpec { condition, ..spec(JoinType::Inner, "", "at") }).unwrap().pruned();
    assert_eq!(query.keys[0].columns, Sides { left: 1, right: 0 });
    assert_eq!(query.output[0].source, ColumnRef { side: Side::Right, index: 1 });
    let compared = query.condition.as_ref().unwrap().columns();
    let types: Vec<_> =
        compared.into_iter().map(|column| query.data_type(column).clone()).collect();
    assert_eq!(types, [Float64, Float64, Decimal128(9, 2)]);
}

fn options() -> Options {
    Options::new(Conf::default(), Sides { left: 1 << 30, right: 1 << 20 })
}

fn only_join(strategy: Strategy, how: JoinType, options: &Options) -> Option<Join> {
    let plan = strategy.plan(&bind(spec(how, "id", "")).unwrap(), options).ok()?;
    plan.joins().next().cloned()
}

#[test]
fn no_preserved_side_is_broadcast_or_copied() {
    let built = |how| only_join(Strategy::Broadcast, how, &options()).map(|join| join.build_side);
    assert_eq!(built(JoinType::Inner), Some(Some(Side::Right)));
    assert_eq!(built(JoinType::Right), Some(Some(Side::Left)));
    assert_eq!(built(JoinType::Full), None);

    let right_skewed = Options { skewed_side: Side::Right, ..options() };
    let mirrored = only_join(Strategy::Salted, JoinType::Right, &options()).unwrap();
    assert!(matches!(mirrored.inputs.left.steps.last(), Some(Step::Explode(_))));
    assert!(only_join(Strategy::Salted, JoinType::Full, &right_skewed).is_none());
}

#[test]
fn auto_lets_aqe_change_only_an_unhinted_operator() {
    let auto = |options| only_join(Strategy::Auto, JoinType::Inner, options).unwrap();
    let (plain, hints) = (options(), Sides { left: Some(Hint::Merge), right: None });
    let hinted = Options { hints, ..options() };
    let choices = [auto(&plain), auto(&hinted)].map(|join| (join.operator, join.adaptivity));
    assert_eq!(choices[0], (Operator::BroadcastHashJoin, Adaptivity::PartitionsAndOperator));
    assert_eq!(choices[1], (Operator::SortMergeJoin, Adaptivity::Partitions));
}
