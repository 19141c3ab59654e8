//! The key columns that salting adds.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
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

/// Spark's `concat(key, '_', salt)`.
pub fn concat_key(keys: &[ArrayRef]) -> Result<ArrayRef> {
    let [key, salts] = keys else { bail!("concat salting needs a key of one column") };
    let salts = salts.as_primitive::<Int32Type>().values();
    let mut texts = StringBuilder::with_capacity(salts.len(), salts.len() * 24);
    let (mut key_digits, mut salt_digits) = (itoa::Buffer::new(), itoa::Buffer::new());
    let mut append = |key: &str, salt: i32| {
        let _ = texts.write_str(key);
        let _ = texts.write_char('_');
        texts.append_value(salt_digits.format(salt));
    };
    if let Some(strings) = key.as_string_opt::<i32>() {
        salts.iter().enumerate().for_each(|(row, &salt)| append(strings.value(row), salt));
    } else if key.data_type().is_integer() {
        let longs = arrow_cast::cast(key, &DataType::Int64)?;
        let longs = longs.as_primitive::<Int64Type>().values();
        longs.iter().zip(salts).for_each(|(&key, &salt)| append(key_digits.format(key), salt));
    } else {
        bail!("concat salting needs an integer or string key, not {}", key.data_type());
    }
    let texts = texts.finish();
    if key.null_count() == 0 {
        return Ok(Arc::new(texts));
    }
    let (offsets, data, _) = texts.into_parts();
    Ok(Arc::new(StringArray::try_new(offsets, data, key.nulls().cloned())?))
}
