//! Runs a plan as stages of tasks on pinned workers.
