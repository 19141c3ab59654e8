//! Results folders. Nothing that a folder already holds is overwritten by other results.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use chrono::Utc;

use super::document::Document;
use super::svg::Medium;
use super::{csv, html, markdown, outline};
use crate::results::{RESULTS_FILE, Results, write_whole};

const PAGE: &str = "index.html";
const MARKDOWN: &str = "summary.md";
const CSV: &str = "summary.csv";

/// Creates `folder` if need be, and refuses one in which a report could replace a file.
pub fn claim_folder(folder: &Path) -> Result<()> {
    let cannot = || format!("cannot use {} as a folder for results", folder.display());
    fs::create_dir_all(folder).with_context(cannot)?;
    for entry in fs::read_dir(folder).with_context(cannot)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if [RESULTS_FILE, PAGE, MARKDOWN, CSV].contains(&name.as_str()) || name.ends_with(".svg") {
            bail!("{} already holds {name}: choose another folder", folder.display());
        }
    }
    // Better to learn now than after the measuring that nothing can be saved.
    tempfile::tempfile_in(folder).map(drop).with_context(cannot)
}

/// Claims `folder`, or without one makes a new folder under `results`.
pub fn claim_or_make_folder(folder: Option<&Path>) -> Result<PathBuf> {
    match folder {
        Some(folder) => claim_folder(folder).map(|()| folder.to_owned()),
        None => new_folder(Path::new("results")),
    }
}

/// Creates a folder in `parent`, named after the time in UTC.
fn new_folder(parent: &Path) -> Result<PathBuf> {
    let cannot = || format!("cannot create a folder in {}", parent.display());
    fs::create_dir_all(parent).with_context(cannot)?;
    let time = Utc::now().format("%Y-%m-%d-%H%M%S").to_string();
    let mut folder = parent.join(&time);
    for attempt in 2.. {
        match fs::create_dir(&folder) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                folder = parent.join(format!("{time}-{attempt}"));
            }
            Err(error) => return Err(error).with_context(cannot),
        }
    }
    Ok(folder)
}

/// Saves `results` and their report in a claimed folder, and returns the page's path.
pub fn write_folder(results: &Results, folder: &Path) -> Result<PathBuf> {
    results.save(folder)?;
    publish(&outline::of(results), &csv::summary(&results.runs)?, folder)
}

pub(super) fn publish(document: &Document, csv: &str, folder: &Path) -> Result<PathBuf> {
    let write = |name: &str, text: &str| write_whole(&folder.join(name), text.as_bytes());
    for (name, chart) in document.chart_files() {
        write(&name, &chart.figure.render(Medium::File)?)?;
    }
    write(CSV, csv)?;
    write(MARKDOWN, &markdown::summary(document))?;
    write(PAGE, &html::page(document)?)?;
    Ok(folder.join(PAGE))
}
