//! What scenario files and sweep files share in reading TOML.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// Fails with one line. The parser's own message takes several, and draws the place.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })
}

/// Each value under its dotted name, which TOML reads as nested tables unless it is quoted.
pub fn flatten(table: &Table) -> Vec<(String, Value)> {
    let entries = table.iter().flat_map(|(name, value)| match value.as_table() {
        Some(inner) => flatten(inner)
            .into_iter()
            .map(|(part, leaf)| (format!("{name}.{part}"), leaf))
            .collect(),
        None => vec![(name.clone(), value.clone())],
    });
    entries.collect()
}

/// A value as it would be typed after a flag: a string loses its quotes.
pub fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
