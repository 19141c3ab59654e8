//! Scenarios, and the tables they describe.
