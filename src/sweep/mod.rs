//! The grid of cells behind `cargo bench` and `joinlab sweep`.
