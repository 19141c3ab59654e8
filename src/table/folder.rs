//! The data files under a path, listed as Spark lists them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::file::{DataFile, unreadable};
use crate::nearest::nearest;

/// How Spark and Hive name the folder of a null.
const NULL_FOLDER_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";
/// Delta Lake's and Hudi's logs, which say which of a folder's files are still part of the table.
const TABLE_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];

/// The columns that `key=value` folders give to every row under them.
pub type FolderValues = Vec<(String, Option<String>)>;

/// The file at `path`, or those in the folder there that are not hidden or empty, by name.
pub fn list(path: &Path) -> Result<Vec<(DataFile, FolderValues)>> {
    if let Some(meant) = meant_instead(path) {
        bail!("{}: there is no such file; did you mean {}?", unreadable(path), meant.display());
    }
    let mut files = Vec::new();
    visit(path, &Vec::new(), &mut files)?;
    files.retain(|(file, _)| file.bytes > 0);
    ensure!(!files.is_empty(), "{} is empty", path.display());
    Ok(files)
}

/// If nothing is at `path`, the nearest name in its folder. A shared extension is no likeness.
fn meant_instead(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().err().filter(|error| error.kind() == ErrorKind::NotFound)?;
    let entries = fs::read_dir(Path::new(".").join(path.parent()?)).ok()?.flatten();
    let names = Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    let stem = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let name = path.file_name()?.to_str()?;
    let alike = names.iter().filter(|other| nearest(&stem(name), [&*stem(other)]).is_some());
    Some(path.with_file_name(nearest(name, alike.map(String::as_str))?))
}

fn visit(
    path: &Path,
    values: &FolderValues,
    files: &mut Vec<(DataFile, FolderValues)>,
) -> Result<()> {
    let unreadable = || unreadable(path);
    let metadata = fs::metadata(path).with_context(unreadable)?;
    if metadata.is_file() {
        let file = DataFile { path: path.to_owned(), bytes: metadata.len(), embedded: None };
        files.push((file, values.clone()));
        return Ok(());
    }
    ensure!(metadata.is_dir(), "{}: it is not a file or a folder; save it first", unreadable());
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(unreadable)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        ensure!(
            !TABLE_LOGS.contains(&name.as_str()),
            "{}: it has a {name} folder, so its files may hold deleted rows; export it as Parquet",
            unreadable()
        );
        if !is_hidden(&name) {
            let value = folder_value(&name).filter(|_| entry.path().is_dir());
            visit(&entry.path(), &values.iter().cloned().chain(value).collect(), files)?;
        }
    }
    Ok(())
}

/// Such as `_SUCCESS`, `_temporary` and `.part-0.crc`.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn folder_value(name: &str) -> Option<(String, Option<String>)> {
    let unescape = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (key, value) = name.split_once('=')?;
    Some((unescape(key), (value != NULL_FOLDER_VALUE).then(|| unescape(value))))
}
