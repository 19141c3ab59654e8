//! What Spark would do with a join, and why, without running it.
