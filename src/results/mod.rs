//! [`Run`], the plain data that everything shown or compared is read from, and its file.

mod run;

pub use run::{Answer, Phases, Projection, Run, Source, Stage, StageKind, Status, Task};
