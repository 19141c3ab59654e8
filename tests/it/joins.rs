//! Every strategy against the reference join.
