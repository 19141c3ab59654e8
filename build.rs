//! Records the compiler and the commit, which every result carries.

use std::path::Path;
use std::process::Command;

fn main() {
    let rustc = std::env::var("RUSTC").expect("cargo sets RUSTC");
    let compiler = output_of(&rustc, &["--version"]).unwrap_or_default();
    println!("cargo::rustc-env=JOINLAB_BUILD_COMPILER={compiler}");
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=datasets");
    if let Some(commit) = packaged_commit().or_else(checked_out_commit) {
        println!("cargo::rustc-env=JOINLAB_BUILD_COMMIT={commit}");
    }
}

/// `cargo package` leaves the commit in a file.
fn packaged_commit() -> Option<String> {
    let info = std::fs::read_to_string(".cargo_vcs_info.json").ok()?;
    Some(info.split('"').skip_while(|&word| word != "sha1").nth(2)?.get(..12)?.to_owned())
}

fn checked_out_commit() -> Option<String> {
    // Naming the folder keeps git from answering for a repository that merely holds this one.
    let git = |arguments: &[&str]| output_of("git", &[&["--git-dir=.git"], arguments].concat());
    let history = git(&["rev-parse", "--git-path", "logs/HEAD"])?;
    if Path::new(&history).exists() {
        println!("cargo::rerun-if-changed={history}");
    }
    git(&["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"])
}

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
