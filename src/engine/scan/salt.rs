//! The salt that each row is given.

use arrow_buffer::BooleanBuffer;
use multiversion::multiversion;

use crate::kernel::checksum::scramble;
use crate::plan::Salting;

/// A salt depends on the seed and the row's place in the input, never on which core reads it.
#[multiversion(targets = "simd")]
pub fn draw_salts(
    salting: &Salting,
    first_row: u64,
    rows: usize,
    hot: Option<BooleanBuffer>,
) -> Vec<i32> {
    let first = scramble(salting.seed).wrapping_add(first_row);
    let mut salts = vec![0; rows];
    for (row, salt) in salts.iter_mut().enumerate() {
        let random = scramble(first.wrapping_add(row as u64)) >> 32;
        *salt = ((random * u64::from(salting.salts)) >> 32) as i32;
    }
    if let Some(hot) = hot {
        salts.iter_mut().zip(&hot).for_each(|(salt, is_hot)| *salt *= i32::from(is_hot));
    }
    salts
}
