//! Loops over slices. Nothing here knows of threads, files, clocks or plans.
