//! Spark's rules as pure functions. Nothing here knows of threads, files or clocks.

mod join;

pub use join::{JoinType, Operator, Side, Sides};
