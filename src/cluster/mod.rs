//! Beyond this machine: projection, real Spark and event logs.
