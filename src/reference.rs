//! The plain join that every benchmark is checked against.
