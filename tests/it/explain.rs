//! Plans and partition profiles.
