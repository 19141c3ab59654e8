//! Projection, event logs and real Spark.
