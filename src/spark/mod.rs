//! Spark's rules as pure functions. Nothing here knows of threads, files or clocks.

mod conf;
mod join;
mod planner;
pub mod size;
pub mod slicing;
mod units;

pub use conf::Conf;
pub use join::{JoinType, Operator, Side, Sides};
pub use planner::{Choice, Hint, JoinFacts, choose_join};
pub use units::{GIB, KIB, MIB, parse_bytes, show_bytes, spell_bytes};
