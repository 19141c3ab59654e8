//! Key statistics to ranked remedies.
