//! The columns that a join only carries.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int32Array, Int64Array};
use arrow_schema::DataType;
use rand::RngExt;

use super::keys::{spell, strings};
use super::random::Random;
use super::spec::Payload;

const STRING_LENGTHS: RangeInclusive<usize> = 8..=24;
pub const MEAN_STRING_BYTES: usize = (*STRING_LENGTHS.start() + *STRING_LENGTHS.end()) / 2;

impl Payload {
    pub fn data_type(self) -> DataType {
        match self {
            Payload::Int => DataType::Int32,
            Payload::Long => DataType::Int64,
            Payload::Double => DataType::Float64,
            Payload::String => DataType::Utf8,
        }
    }

    pub fn column(self, rows: usize, mut random: Random) -> ArrayRef {
        // Integers stay below 2^31, so that a SQL sum over billions of rows does not overflow.
        let mut integer = || (random.random::<u32>() >> 1) as i32;
        match self {
            Payload::Int => Arc::new(Int32Array::from_iter_values((0..rows).map(|_| integer()))),
            Payload::Long => {
                Arc::new(Int64Array::from_iter_values((0..rows).map(|_| integer().into())))
            }
            Payload::Double => {
                Arc::new(Float64Array::from_iter_values((0..rows).map(|_| random.random())))
            }
            // A little over the mean, so that the text seldom has to be moved.
            Payload::String => strings(rows, MEAN_STRING_BYTES + 1, None, |_, text| {
                spell(random.random(), random.random_range(STRING_LENGTHS), text);
            }),
        }
    }
}
