//! Spark's settings, under its own names and in its own units.

mod settings;
mod value;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
pub use settings::Conf;
use settings::{SETTINGS, Setting, UNMODELLED};

/// A name this many edits from a known one is taken for a slip of the hand.
const TYPO_EDITS: usize = 2;

impl Conf {
    /// Sets one setting, and refuses any that our rules do not follow.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let (name, value) = (name.trim(), value.trim());
        if let Some(setting) = find(name) {
            (setting.set)(self, value).context(setting.name)?;
            self.given.insert(setting.name);
            return Ok(());
        }
        match assumed_value(name) {
            Some(assumed) if assumed.eq_ignore_ascii_case(value) => Ok(()),
            Some(_) => bail!("{name}={value} is not modelled; only --engine spark follows it"),
            None => bail!("unknown setting `{name}`; the nearest is {}", nearest(name)),
        }
    }

    /// Like [`Conf::set`], but keeps what that would refuse by name in [`Conf::passed`].
    pub fn set_or_pass(&mut self, name: &str, value: &str) -> Result<()> {
        if find(name.trim()).is_some() {
            return self.set(name, value);
        }
        self.passed.insert(name.trim().to_owned(), value.to_owned());
        Ok(())
    }

    /// Applies the text of a `spark-defaults.conf` through [`Conf::set_or_pass`]. Returns a warning
    /// for each line that was passed over although it seems to bear on joins.
    pub fn load_properties(&mut self, text: &str) -> Result<Vec<String>> {
        let mut properties = Vec::new();
        java_properties::PropertiesIter::new(escape_non_ascii(text).as_bytes())
            .read_into(|name, value| properties.push((name, value)))
            .map_err(|error| {
                // The text is ASCII by now, so only an escape can be at fault.
                let line = error.line_number().unwrap_or_default();
                anyhow!("line {line}: `\\u` starts an escape; in a path, double each backslash")
            })?;
        let mut warnings = Vec::new();
        for (name, value) in properties.iter().filter(|(name, _)| name.starts_with("spark.")) {
            self.set_or_pass(name, value.trim())?;
            if strsim::levenshtein(name, nearest(name)) <= TYPO_EDITS {
                warnings.extend(self.set(name, value).err().map(|refusal| refusal.to_string()));
            }
        }
        Ok(warnings)
    }

    /// A setting's value as Spark would read it; empty if it is unset and has no default.
    pub fn get(&self, name: &str) -> Option<String> {
        find(name).map(|setting| (setting.get)(self))
    }

    /// Whether a setting was given by name, even if at its default.
    pub fn is_set(&self, name: &str) -> bool {
        self.given.contains(name)
    }

    /// The settings that are not at Spark's defaults.
    pub fn changed(&self) -> BTreeMap<String, String> {
        self.changed_from(&Conf::default())
    }

    /// The settings that differ from those of `base`.
    pub fn changed_from(&self, base: &Conf) -> BTreeMap<String, String> {
        let changed = SETTINGS.iter().filter(|setting| (setting.get)(self) != (setting.get)(base));
        changed.map(|setting| (setting.name.to_owned(), (setting.get)(self))).collect()
    }

    /// The settings that only Spark itself reads. They may hold secrets: keep them out of results.
    pub fn passed(&self) -> &BTreeMap<String, String> {
        &self.passed
    }

    /// Whether `name` changes how Spark joins, whether or not our rules follow it.
    pub fn bears_on_joins(name: &str) -> bool {
        names().any(|known| known == name)
    }

    /// Spark's `defaultParallelism` on this many cores.
    pub fn parallelism(&self, cores: usize) -> usize {
        self.default_parallelism.unwrap_or(cores).max(1)
    }
}

fn find(name: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.name == name)
}

fn assumed_value(name: &str) -> Option<&'static str> {
    UNMODELLED.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
}

fn names() -> impl Iterator<Item = &'static str> {
    SETTINGS.iter().map(|setting| setting.name).chain(UNMODELLED.iter().map(|(name, _)| *name))
}

/// By shared letter pairs, which also finds a name whose prefix was left off.
fn nearest(name: &str) -> &'static str {
    let likeness = |known: &str| strsim::sorensen_dice(&known.to_lowercase(), &name.to_lowercase());
    names().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

/// Spark reads properties as UTF-8, but the parser reads Latin-1 and `\u` escapes.
fn escape_non_ascii(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ if char::from_u32(unit.into()).is_none() => "?".to_owned(),
        _ => format!("\\u{unit:04x}"),
    };
    text.trim_start_matches('\u{feff}').encode_utf16().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_settings_read_back() {
        let mut conf = Conf::default();
        conf.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
        conf.set("spark.executor.memory", "2048").unwrap();
        conf.set("spark.sql.adaptive.enabled", "FALSE").unwrap();
        conf.set("spark.sql.shuffle.partitions", "200").unwrap();
        assert_eq!(conf.changed().into_values().collect::<Vec<_>>(), ["2g", "false", "-1"]);
        assert!(conf.is_set("spark.sql.shuffle.partitions"));
    }

    #[test]
    fn refusals_name_the_cause() {
        let refusal = |name, value| format!("{:#}", Conf::default().set(name, value).unwrap_err());
        assert!(refusal("shuffle.partition", "6").ends_with("is spark.sql.shuffle.partitions"));
        assert!(refusal("spark.sql.shuffle.partitions", "0").contains("`0` is not a count"));
        assert!(refusal("spark.sql.cbo.enabled", "true").contains("not modelled"));
    }

    #[test]
    fn a_windows_path_is_told_to_double_its_backslashes() {
        let error = Conf::default().load_properties("\nspark.local.dir C:\\users\\me").unwrap_err();
        assert!(error.to_string().starts_with("line 2") && error.to_string().contains("double"));
    }

    #[test]
    fn properties_pass_over_other_settings() {
        let text = "\u{feff}spark.sql.shuffle.partitions   12 \r\n# note\r\n\
            spark.app.name=café\nspark.sql.adaptive.enable=false\nspark.sql.cbo.enabled: false\n";
        let mut conf = Conf::default();
        let warnings = conf.load_properties(text).unwrap();
        assert_eq!((conf.shuffle_partitions, conf.changed().len()), (12, 1));
        assert_eq!(conf.passed()["spark.app.name"], "café");
        assert!(matches!(&warnings[..], [only] if only.ends_with("spark.sql.adaptive.enabled")));
    }
}
