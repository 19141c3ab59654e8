//! The binary, as users call it.
