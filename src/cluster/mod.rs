//! Beyond this machine: projection, real Spark and event logs.

mod eventlog;
mod projection;
mod spark_engine;
pub mod sql;

pub use eventlog::{LoggedQuery, import};
pub use projection::{Cluster, project};
pub use spark_engine::{
    FileFacts, Spark, SparkCell, SparkFiles, SparkInput, SparkOptions, is_on_this_machine,
};
