//! Scenarios, and the tables they describe. The same seed gives the same rows at any thread count.

mod ids;
mod keys;
mod payload;
mod random;
mod scenario;
mod spec;
mod tables;

pub use scenario::Scenario;
