//! Code to paste: a remedy in Spark SQL, PySpark or Scala, and the SQL that exports key counts.

use strum::{Display, EnumString, VariantNames};

use crate::cluster::sql::{Script, identifier};
use crate::spark::Side;

/// How many keys the exported counts list.
pub const TOP_KEYS: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    #[default]
    Sql,
    Pyspark,
    Scala,
}

impl Language {
    /// Code that joins the views `l` and `r`. Beyond SQL, it leaves the result in `joined`.
    pub fn write(self, script: &Script) -> String {
        let (comment, declaration) = match self {
            Language::Sql => return format!("-- The tables are the views l and r.\n{script}"),
            Language::Pyspark => ("#", ""),
            Language::Scala => ("//", "val "),
        };
        let views = r#"The tables are the views l and r: left.createOrReplaceTempView("l")"#;
        let set =
            |(name, value): (&String, &String)| format!(r#"spark.conf.set("{name}", "{value}")"#);
        let run = |statement: &String| format!("spark.sql({})", literal(statement));
        let lines = [format!("{comment} {views}")]
            .into_iter()
            .chain(script.settings.iter().map(set))
            .chain(script.setup.values().map(run))
            .chain([format!("{declaration}joined = {}", run(&script.query))]);
        Vec::from_iter(lines).join("\n")
    }
}

/// A string that Python and Scala read alike. They differ on escapes inside triple quotes.
fn literal(text: &str) -> String {
    if text.contains(['"', '\\']) {
        serde_json::Value::from(text).to_string()
    } else {
        format!("\"\"\"\n{text}\n\"\"\"")
    }
}

/// Writes the top keys of the view of `side`, beside its totals, to a folder named for the side.
///
/// SQL cannot ask for a row's size, so a sample is measured as JSON: a word for the null bits and
/// for each column, and the text of each string.
pub fn counts_sql(side: Side, keys: &[&str]) -> String {
    let view = if side == Side::Left { "l" } else { "r" };
    let keys = Vec::from_iter(keys.iter().map(|key| identifier(key)));
    let (any_null, keys) = (keys.join(" IS NULL OR ") + " IS NULL", keys.join(", "));
    format!(
        r#"INSERT OVERWRITE DIRECTORY 'joinlab_{side}_counts' USING parquet
WITH counts AS (SELECT {keys}, count(*) AS `count` FROM {view} GROUP BY {keys}),
totals AS (
  SELECT sum(`count`) AS `rows`, count_if(NOT ({any_null})) AS distinct_keys,
    sum(IF({any_null}, `count`, 0)) AS `nulls`
  FROM counts),
width AS (
  SELECT avg(8 + 8 * size(json_object_keys(j))
    + octet_length(j) - octet_length(regexp_replace(j, '":"[^"]*"', ''))) AS row_bytes
  FROM (SELECT to_json(struct(*), map('ignoreNullFields', 'false')) AS j FROM {view} LIMIT 1000))
SELECT /*+ COALESCE(1) */ top.*, totals.*, CAST(totals.`rows` * row_bytes AS bigint) AS bytes
FROM (SELECT * FROM counts ORDER BY `count` DESC LIMIT {TOP_KEYS}) top, totals, width;"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_stay_inside_the_string() {
        assert_eq!(literal("SELECT 1"), "\"\"\"\nSELECT 1\n\"\"\"");
        assert_eq!(literal("k IN ('\"\"\"',\n'\\u003b')"), r#""k IN ('\"\"\"',\n'\\u003b')""#);
    }
}
