//! One input of a join: a view with the plan's filters and helper columns.

use anyhow::Result;

use super::alias;
use super::text::{identifier, literal, needs_escapes, qualified};
use crate::plan::{ColumnRef, Distribution, HotKeys, Input, KeyFilter, Query, Step};
use crate::spark::{Side, type_name};

/// Holds a whole row beside helper columns, which `*` would otherwise return too.
const WHOLE_ROW: &str = "whole_row";

pub struct Relation<'a> {
    query: &'a Query,
    pub side: Side,
    source: String,
    filters: Vec<String>,
    helpers: Vec<String>,
    /// What the ON clause compares.
    pub keys: Vec<String>,
    /// Selects the view's own columns.
    pub all_columns: String,
    /// Creates the source, if that is a bucketed copy of the view.
    pub setup: Option<(String, String)>,
}

impl<'a> Relation<'a> {
    pub fn new(query: &'a Query, side: Side, view: &str) -> Self {
        let mut relation = Relation {
            query,
            side,
            source: view.to_owned(),
            filters: Vec::new(),
            helpers: Vec::new(),
            keys: Vec::new(),
            all_columns: format!("{}.*", alias(side)),
            setup: None,
        };
        relation.keys = relation.key_names().iter().map(|key| relation.qualified(key)).collect();
        relation
    }

    pub fn planned(query: &'a Query, side: Side, view: &str, input: &Input) -> Result<Self> {
        let mut relation = Relation::new(query, side, view);
        if let Distribution::Bucketed { buckets } = input.distribution {
            relation.bucket(buckets);
        }
        input.steps.iter().try_for_each(|step| relation.apply(step))?;
        Ok(relation)
    }

    /// The rows of another query that has the view's columns.
    pub fn over(query: &'a Query, side: Side, select: &str) -> Self {
        Relation::new(query, side, &format!("(\n  {}\n)", select.replace('\n', "\n  ")))
    }

    /// As it stands after FROM or JOIN.
    pub fn table(&self) -> String {
        let alias = alias(self.side);
        match (self.filters.is_empty() && self.helpers.is_empty(), self.source == alias) {
            (true, true) => alias.to_owned(),
            (true, false) => format!("{} {alias}", self.source),
            (false, _) => format!("(SELECT {}) {alias}", self.selection()),
        }
    }

    pub fn filter(&mut self, filter: &KeyFilter) -> Result<()> {
        let keys = self.key_identifiers();
        let each = |test: &str| Vec::from_iter(keys.iter().map(|key| format!("{key} {test}")));
        let filters = match filter {
            // Spark infers this where the join drops null keys anyway.
            KeyFilter::NotNull if !self.query.join_type.preserves(self.side) => Vec::new(),
            KeyFilter::NotNull => each("IS NOT NULL"),
            KeyFilter::Null => vec![each("IS NULL").join(" OR ")],
            KeyFilter::Hot(hot) => vec![self.is_hot(hot)?],
            KeyFilter::Cold(hot) => {
                [each("IS NOT NULL"), vec![format!("NOT ({})", self.is_hot(hot)?)]].concat()
            }
        };
        self.filters.extend(filters);
        Ok(())
    }

    fn apply(&mut self, step: &Step) -> Result<()> {
        let salt = match step {
            Step::Filter(filter) => return self.filter(filter),
            Step::ConcatKey => {
                self.concat_keys();
                return Ok(());
            }
            Step::Salt(salting) => {
                let draw =
                    format!("CAST(rand({}) * {} AS int)", salting.seed as i64, salting.salts);
                self.if_hot(salting.only.as_ref(), draw)?
            }
            Step::Explode(salting) => {
                let last = self.if_hot(salting.only.as_ref(), (salting.salts - 1).to_string())?;
                format!("explode(sequence(0, {last}))")
            }
        };
        let salt = self.add_helper(&salt, "salt");
        self.keys.push(self.qualified(&salt));
        Ok(())
    }

    fn concat_keys(&mut self) {
        // Equal decimals of different scales have different texts.
        for key in 0..self.query.keys.len() {
            if let Some(widened) = self.widened(key, &self.keys[key]) {
                self.keys[key] = widened;
            }
        }
        self.keys = vec![format!("concat({})", self.keys.join(", '_', "))];
    }

    /// A key is bucketed in the type it is joined in, or Spark would shuffle it again, and under a
    /// name that a hint can hold.
    fn bucket(&mut self, buckets: usize) {
        let mut keys = self.key_names();
        for (key, name) in keys.iter_mut().enumerate() {
            let renamed = needs_escapes(name).then(|| identifier(name));
            if let Some(value) = self.widened(key, &identifier(name)).or(renamed) {
                *name = self.add_helper(&value, &format!("bucket_key_{}", key + 1));
            }
        }
        self.keys = keys.iter().map(|key| self.qualified(key)).collect();
        let keys = Vec::from_iter(keys.iter().map(|key| identifier(key))).join(", ");
        let table = format!("{}_in_{buckets}_buckets", self.source);
        let create = format!(
            "CREATE TABLE {table} USING parquet CLUSTERED BY ({keys}) INTO {buckets} BUCKETS\n\
             AS SELECT /*+ REPARTITION({buckets}, {keys}) */ {}",
            self.selection()
        );
        self.helpers.clear();
        self.source = table.clone();
        self.setup = Some((table, create));
    }

    fn widened(&self, key: usize, expression: &str) -> Option<String> {
        let key = &self.query.keys[key];
        let stored =
            self.query.data_type(ColumnRef { side: self.side, index: key.columns[self.side] });
        let wanted = type_name(&key.data_type);
        (type_name(stored) != wanted).then(|| format!("CAST({expression} AS {wanted})"))
    }

    /// Returns the name that the new column got.
    fn add_helper(&mut self, expression: &str, name: &str) -> String {
        if self.query.output.is_empty() && self.helpers.is_empty() {
            self.helpers.push(format!("struct(*) AS {WHOLE_ROW}"));
            self.all_columns = format!("{}.*", self.qualified(WHOLE_ROW));
        }
        // The view may have more columns than the query knows of.
        let mut name = format!("join_{name}");
        let fields = self.query.schemas[self.side].fields();
        while fields.iter().any(|field| field.name().eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        self.helpers.push(format!("{expression} AS {name}"));
        name
    }

    /// What follows SELECT.
    fn selection(&self) -> String {
        let helpers: String = self.helpers.iter().map(|helper| format!(", {helper}")).collect();
        let keyword = if self.filters.is_empty() { "" } else { " WHERE " };
        format!("*{helpers} FROM {}{keyword}{}", self.source, self.filters.join(" AND "))
    }

    fn if_hot(&self, only: Option<&HotKeys>, value: String) -> Result<String> {
        only.map_or(Ok(value.clone()), |hot| Ok(format!("IF({}, {value}, 0)", self.is_hot(hot)?)))
    }

    fn is_hot(&self, hot: &HotKeys) -> Result<String> {
        let key = |row| hot.0.iter().map(|column| literal(column, row)).collect();
        let keys: Vec<Vec<String>> = (0..hot.len()).map(key).collect::<Result<_>>()?;
        let names = self.key_identifiers();
        let equals = |values: &Vec<String>| {
            let pairs = names.iter().zip(values).map(|(name, value)| format!("{name} = {value}"));
            format!("({})", Vec::from_iter(pairs).join(" AND "))
        };
        Ok(match &names[..] {
            _ if keys.is_empty() => "false".to_owned(),
            [name] => format!("{name} IN ({})", keys.concat().join(", ")),
            _ => any_of(&Vec::from_iter(keys.iter().map(equals))),
        })
    }

    fn key_names(&self) -> Vec<String> {
        let fields = &self.query.schemas[self.side];
        self.query
            .keys
            .iter()
            .map(|key| fields.field(key.columns[self.side]).name().clone())
            .collect()
    }

    fn key_identifiers(&self) -> Vec<String> {
        self.key_names().iter().map(|name| identifier(name)).collect()
    }

    fn qualified(&self, name: &str) -> String {
        qualified(alias(self.side), name)
    }
}

/// Spark's optimiser recurses once for each OR of a chain, so a long one is nested in halves.
fn any_of(tests: &[String]) -> String {
    if tests.len() <= 16 {
        return tests.join(" OR ");
    }
    let (first, second) = tests.split_at(tests.len() / 2);
    format!("({}) OR ({})", any_of(first), any_of(second))
}
