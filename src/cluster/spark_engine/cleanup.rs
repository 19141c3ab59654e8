//! Child processes and scratch folders that outlive neither their owner nor a Ctrl-C.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use anyhow::{Context, Result};

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// In the order they were made.
type Resources = BTreeMap<usize, Box<dyn Send>>;

static LIVE: Mutex<Resources> = Mutex::new(BTreeMap::new());

/// Owns one of the [`LIVE`] resources.
#[derive(Debug)]
pub struct Guard(usize);

/// A folder that only this user can read, since it gets their rows and settings.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _guard: Guard,
}

struct KilledOnDrop(Child);

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("joinlab-spark-").tempdir()?;
        Ok(Scratch { path: folder.path().to_owned(), _guard: Guard::of(folder, &mut live()) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Starts `command`, which is killed when the guard is dropped.
pub fn spawn(command: &mut Command) -> Result<(Guard, ChildStdin, ChildStdout)> {
    let mut live = live();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (input, output) = pipes.context(io::ErrorKind::BrokenPipe)?;
    Ok((Guard::of(KilledOnDrop(child), &mut live), input, output))
}

impl Guard {
    fn of(resource: impl Send + 'static, live: &mut Resources) -> Self {
        static HANDLER: Once = Once::new();
        // A program that has its own handler keeps it, and then drops its guards itself.
        HANDLER.call_once(|| _ = ctrlc::set_handler(release_all_and_exit));
        let id = live.last_key_value().map_or(0, |(last, _)| last + 1);
        live.insert(id, Box::new(resource));
        Guard(id)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        live().remove(&self.0);
    }
}

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn live() -> MutexGuard<'static, Resources> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spark takes Ctrl-C to mean "cancel this statement", and would stay.
fn release_all_and_exit() {
    // Held to the end, so that no other thread starts a new child or reports the old one's death.
    let mut live = live();
    while live.pop_last().is_some() {}
    std::process::exit(INTERRUPTED);
}
