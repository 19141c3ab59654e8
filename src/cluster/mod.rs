//! Beyond this machine: projection, real Spark and event logs.

mod projection;
pub mod sql;

pub use projection::{Cluster, project};
