//! Finding `spark-sql`, and the command that starts it.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::settings::{LOOPBACK, Settings, owned};

pub const EVENTS_FOLDER: &str = "events";
const SECRETS_FILE: &str = "secrets.properties";

pub fn find_spark_sql() -> Result<PathBuf> {
    let home = env::var_os("SPARK_HOME").map(|home| Path::new(&home).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut programs = home.into_iter().chain(env::split_paths(&path)).map(|d| d.join("spark-sql"));
    let program = programs.find(|program| program.is_file()).context(
        "spark-sql is in neither $SPARK_HOME/bin nor PATH; get it with `pip install pyspark`, \
         and Java 17 or later",
    )?;
    Ok(std::path::absolute(program)?)
}

/// Runs `program` in `folder`, so that whatever Spark leaves behind goes with the folder.
pub fn spark_sql(program: &Path, settings: &Settings, folder: &Path) -> Result<Command> {
    let events = folder.join(EVENTS_FOLDER);
    fs::create_dir(&events)?;
    let mut all = owned([("spark.local.dir", &folder.to_string_lossy())]);
    all.extend(settings.clone());
    // Whatever the user says, the engine needs a log that it can follow.
    all.extend(owned([
        ("spark.eventLog.enabled", "true"),
        ("spark.eventLog.dir", &format!("file:{}", events.display())),
        ("spark.eventLog.rolling.enabled", "false"),
        ("spark.eventLog.compress", "false"),
    ]));

    let mut command = Command::new(program);
    command.current_dir(folder).args(["--silent", "--hiveconf", "hive.exec.scratchdir=hive"]);
    let (secrets, others): (Vec<_>, Vec<_>) = all.iter().partition(|(name, _)| is_secret(name));
    for (name, value) in others {
        command.arg("--conf").arg(format!("{name}={value}"));
    }
    if !secrets.is_empty() {
        // Every user of the machine can read a command line.
        let mut file =
            java_properties::PropertiesWriter::new(File::create(folder.join(SECRETS_FILE))?);
        secrets.into_iter().try_for_each(|(name, value)| file.write(name, value))?;
        file.finish()?;
        command.args(["--properties-file", SECRETS_FILE, "--load-spark-defaults"]);
    }
    if all.get("spark.driver.bindAddress").is_some_and(|address| address == LOOPBACK) {
        command.env("SPARK_LOCAL_IP", LOOPBACK);
    }
    let mut java_options = env::var_os("SPARK_SUBMIT_OPTS").unwrap_or_default();
    java_options.push(" -Dfile.encoding=UTF-8 -Djava.io.tmpdir=.");
    command.env("SPARK_SUBMIT_OPTS", java_options);
    Ok(command)
}

fn is_secret(setting: &str) -> bool {
    let setting = setting.to_lowercase();
    let words = ["secret", "password", "token", "credential", ".key", "_key", "accesskey"];
    words.iter().any(|word| setting.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_stays_off_the_command_line() {
        let folder = tempfile::tempdir().unwrap();
        let settings =
            owned([("spark.hadoop.fs.s3a.secret.key", "sesame"), ("spark.app.name", "a")]);
        let command = spark_sql(Path::new("spark-sql"), &settings, folder.path()).unwrap();
        let line = format!("{command:?}");
        assert!(line.contains("spark.app.name=a") && !line.contains("sesame"), "{line}");
        let secrets = fs::read_to_string(folder.path().join(SECRETS_FILE)).unwrap();
        assert_eq!(secrets.trim(), "spark.hadoop.fs.s3a.secret.key=sesame");
    }
}
