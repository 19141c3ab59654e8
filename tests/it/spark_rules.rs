//! Spark's rules against fixtures recorded from Spark.
