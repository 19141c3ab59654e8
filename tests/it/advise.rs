//! Advice for typical slow joins.
