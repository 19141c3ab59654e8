//! Key counts, and what follows from them without running a join.

mod counter;
mod hot;
mod keys;
mod load;
mod tail;

pub use counter::KeyCounter;
pub use hot::{hot_keys, hot_share};
pub use keys::KeyStats;
pub use load::Load;
pub use tail::Unlisted;
