//! What to join, and the operators that a strategy joins it with. A plan never sees rows.

mod builders;
mod condition;
mod names;
mod parse;
mod query;
mod spec;
mod strategy;
#[cfg(test)]
mod tests;
mod tree;
mod typing;

pub use condition::{Comparator, Comparison, Condition, Sum, Term, nearest_double};
pub use query::{ColumnRef, JoinKey, OutputColumn, Query};
pub use spec::JoinSpec;
pub use strategy::{NotApplicable, Options, SaltRecipe, Strategy};
pub use tree::{
    Adaptivity, Branch, Distribution, HotKeys, Input, Join, KeyFilter, Plan, Salting, Step,
};
