//! Figures as SVG: a frame of title, legend and footnote around panels of a few forms.
//! Nothing here knows of runs.

mod bars;
mod canvas;
mod columns;
mod figure;
mod lanes;
mod lines;
mod look;
mod ratios;
mod scale;
mod text;
mod tiles;

pub use bars::{Bar, Bars, Link, LinkedBars, Segment};
pub use columns::{Column, Columns};
pub use figure::{Figure, Key, Medium, Panel, Plot};
pub use lanes::{Lanes, Span};
pub use lines::{Guide, Line, Lines, Point, Tick};
pub use look::{Look, NEUTRAL, Paint};
pub use ratios::{RatioRow, Ratios};
pub use scale::largest;
pub use tiles::{Tile, Tiles};
