//! What to join, and the operators that a strategy joins it with. A plan never sees rows.

mod condition;
mod query;
mod tree;

pub use condition::{Comparator, Comparison, Condition, Sum, Term};
pub use query::{ColumnRef, JoinKey, OutputColumn, Query};
pub use tree::{
    Adaptivity, Branch, Distribution, HotKeys, Input, Join, KeyFilter, Plan, Salting, Step,
};
