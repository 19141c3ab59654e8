//! Tables, charts and pages, drawn from results alone.

mod cell;
mod csv;
mod folder;
mod group;
mod names;
mod ranking;
pub mod terminal;
mod winners;

pub use folder::{claim_folder, new_folder, write_folder};
