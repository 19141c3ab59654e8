//! Arrow columns as the words that the kernels work on, and back.

mod decode;
mod encode;
mod layout;
mod profile;
mod view;

pub use decode::ColumnBuilder;
pub use encode::Encoder;
pub use layout::{Codec, Field, Flag, Layout, encoded_columns};
pub use profile::Profile;
pub use view::{Heap, Scratch, View};
