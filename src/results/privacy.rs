//! Results get published, so user names, host names and secrets are taken out of their text.

use std::path::Path;

const HIDDEN: &str = "...";

/// Shortens every path and address in `text` that could name a user or a host.
pub fn without_names(text: &str) -> String {
    let is_delimiter = |c: char| c.is_whitespace() || "=,'\"`()[]".contains(c);
    let words = text.split_inclusive(is_delimiter).map(|piece| {
        let word = piece.trim_end_matches(is_delimiter);
        short_location(word) + &piece[word.len()..]
    });
    words.collect()
}

/// One word of a command, quoted for a POSIX shell.
pub fn public_argument(argument: &str) -> String {
    let public = match argument.trim_start_matches("--conf=").split_once('=') {
        Some((name, value)) if may_be_secret(name) => {
            format!("{}{HIDDEN}", &argument[..argument.len() - value.len()])
        }
        // A path that is the whole argument may have spaces in it.
        _ if Path::new(argument).is_absolute() => short_location(argument),
        _ => without_names(argument),
    };
    let is_plain = |c: char| c.is_alphanumeric() || "-_=,./:+@%".contains(c);
    if !public.is_empty() && public.chars().all(is_plain) {
        return public;
    }
    format!("'{}'", public.replace('\'', r"'\''"))
}

/// Any setting may be passed to Spark, credentials included. Those named here hold none.
fn may_be_secret(setting: &str) -> bool {
    const HARMLESS: [&str; 9] = [
        "spark.sql.adaptive.",
        "spark.sql.autoBroadcast",
        "spark.sql.files.",
        "spark.sql.join.",
        "spark.sql.shuffle",
        "spark.shuffle.compress",
        "spark.default.",
        "spark.executor.memory",
        "spark.driver.memory",
    ];
    setting.starts_with("spark.") && !HARMLESS.iter().any(|prefix| setting.starts_with(prefix))
}

/// A path under the working directory becomes relative; any other keeps its last part alone.
fn short_location(word: &str) -> String {
    let last_part = |path: &str| match path.trim_end_matches('/').rsplit_once('/') {
        Some((_, name)) => format!("{HIDDEN}/{name}"),
        None => HIDDEN.to_owned(),
    };
    if let Some((scheme, address)) = word.split_once("://") {
        return format!("{scheme}://{}", last_part(address));
    }
    let path = word.trim_start_matches("file:");
    if !(path.starts_with('/') && path.len() > 1 || path.starts_with("../")) {
        return word.to_owned();
    }
    // From `/` or `/home`, even a relative path would name the user.
    let here = std::env::current_dir().ok().filter(|here| here.components().count() > 2);
    match here.and_then(|here| Path::new(path).strip_prefix(here).ok()) {
        Some(relative) => Path::new(".").join(relative).display().to_string(),
        None => last_part(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_lose_names_and_secrets_but_stay_one_word() {
        for (argument, public) in [
            ("--cores=1,2", "--cores=1,2"),
            ("data/left.csv", "data/left.csv"),
            ("/home/ada/my data/left.csv", ".../left.csv"),
            ("--left=/home/ada/left/", "--left=.../left"),
            ("spark://node7:7077", "spark://..."),
            ("hdfs://node7/user/ada/sales", "hdfs://.../sales"),
            ("spark.hadoop.fs.s3a.secret.key=abc", "spark.hadoop.fs.s3a.secret.key=..."),
            ("spark.sql.shuffle.partitions=6", "spark.sql.shuffle.partitions=6"),
            ("l.a < 'x'", r"'l.a < '\''x'\'''"),
        ] {
            assert_eq!(public_argument(argument), public);
        }
    }

    #[test]
    fn paths_inside_a_message_are_shortened() {
        let message = "cannot read `/home/ada/l.csv`: 1 / 2 rows (file:/home/ada/r.csv)";
        assert_eq!(without_names(message), "cannot read `.../l.csv`: 1 / 2 rows (.../r.csv)");
    }
}
