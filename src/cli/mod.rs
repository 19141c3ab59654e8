//! The command line: one thin file for each subcommand.

mod advise;
mod cluster;
mod completions;
mod console;
mod costs;
mod env;
mod explain;
mod generate;
mod import;
mod join;
mod measure;
mod record;
mod report;
mod run;
mod settings;
mod situation;
mod sweep;

use std::process::ExitCode;

use clap::Parser;
pub use console::{exit_status, print, tell, warn};
pub use join::row_count;
pub use record::verdict;
pub use sweep::Args as SweepArgs;

/// Spark's join strategies on pinned threads: benchmark them, explain them, fix a skewed join
#[derive(Parser)]
#[command(name = "joinlab", version, max_term_width = 100)]
#[command(mut_subcommands(|command| command.mut_args(take_negative_values)))]
enum Command {
    Sweep(sweep::Args),
    Run(run::Args),
    Explain(explain::Args),
    Advise(advise::Args),
    Generate(generate::Args),
    Import(import::Args),
    Costs(costs::Args),
    Report(report::Args),
    Env(env::Args),
    Completions(completions::Args),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    exit_status(Command::try_parse().map_err(Into::into).and_then(|command| match command {
        Command::Sweep(args) => sweep::run(args),
        Command::Run(args) => run::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Advise(args) => advise::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Import(args) => import::run(args),
        Command::Costs(args) => costs::run(args),
        Command::Report(args) => report::run(args),
        Command::Env(args) => env::run(args),
        Command::Completions(args) => completions::run(args),
    }))
}

/// So that `--cores -1` is told what is wrong with its value, not that `-1` is no flag.
fn take_negative_values(flag: clap::Arg) -> clap::Arg {
    let takes_value = flag.get_action().takes_values();
    flag.allow_negative_numbers(takes_value)
}
