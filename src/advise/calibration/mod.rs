//! Fitting the costs to real Spark, and checking the advice on scenarios that the fit never saw.
//!
//! Both keep Spark's measurements in a folder and run only what it lacks. So either can be
//! stopped and resumed, and a changed model can be fitted or scored again without Spark.

mod case;
mod check;
mod fit;
mod lab;
mod least_squares;
mod scorecard;

pub use check::{Scorecard, check};
pub use fit::fit;
pub use lab::Lab;
