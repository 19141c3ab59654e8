//! `joinlab explain`

use anyhow::{Result, ensure};

use super::console::{print, print_json};
use super::settings::one_of;
use super::situation::SituationArgs;
use crate::cluster::Cluster;
use crate::explain::Explanation;
use crate::plan::{Options, Strategy};
use crate::sweep::limits;

/// Show Spark's plan for a join, why it chooses that, and how the rows spread, without joining
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  joinlab explain hot-key --partitions 6\n  \
    joinlab explain --left-size 500g --right-size 5m")]
pub struct Args {
    /// The strategy to explain; auto is whatever Spark would do
    #[arg(long, default_value = "auto", value_parser = one_of::<Strategy>())]
    strategy: Strategy,
    /// The salted strategy's salt count
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_SALTS)]
    salts: u32,
    /// Executors x cores, such as 30x4
    #[arg(long, value_name = "EXECUTORSxCORES")]
    cluster: Option<Cluster>,
    /// List the keys in each partition
    #[arg(long)]
    glom: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    situation: SituationArgs,
}

pub fn run(args: Args) -> Result<()> {
    limits::check("salts", args.salts as usize, limits::MAX_SALTS)?;
    let places_keys = !matches!(args.strategy, Strategy::Salted | Strategy::Isolate);
    ensure!(places_keys || !args.glom, "--glom cannot follow the {} strategy", args.strategy);
    let conf = args.situation.conf.conf()?;
    let cores = args.situation.cluster(args.cluster, &conf)?.cores();
    let situation = args.situation.gather(conf, cores)?;
    ensure!(
        situation.stats.keys.is_some() || !args.glom,
        "--glom needs keys, and both sides' tables or counts"
    );
    let explanation = Explanation::of(&situation, args.strategy, args.salts, args.glom)?;
    if args.json { print_json(&explanation) } else { print(explanation) }
}
