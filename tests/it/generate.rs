//! Scenarios and their tables.
