//! Spark's join strategies on pinned threads over explicit partitions.

pub mod advise;
pub mod cli;
pub mod cluster;
mod config;
pub mod engine;
pub mod explain;
pub mod generate;
pub mod kernel;
mod nearest;
pub mod plan;
pub mod reference;
pub mod report;
pub mod results;
pub mod spark;
pub mod stats;
pub mod sweep;
pub mod table;
pub mod wording;
