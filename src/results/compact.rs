//! Serde helpers that keep a file of many thousand tasks small.

use serde::Serializer;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Writes seconds to a tenth of a microsecond, which is finer than a task can be timed.
pub fn rounded<S: Serializer>(seconds: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((seconds * 1e7).round() / 1e7)
}
