//! Beyond this machine: projection, real Spark and event logs.

mod projection;

pub use projection::{Cluster, project};
