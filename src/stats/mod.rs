//! Key counts, and what follows from them without running a join.
