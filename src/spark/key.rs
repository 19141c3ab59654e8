//! Which key types can be joined, and the form in which Spark compares their values.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Result, bail};
use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::DataType;

/// The type in which two key columns are compared, or `None` if they do not go together.
pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    match (left, right) {
        _ if left == right => Some(left.clone()),
        _ if left.is_signed_integer() && right.is_signed_integer() => {
            let wider = if left.primitive_width() > right.primitive_width() { left } else { right };
            Some(wider.clone())
        }
        // To Spark both are instants: the zone only says how to print them.
        (DataType::Timestamp(_, Some(_)), DataType::Timestamp(_, Some(_))) => Some(left.clone()),
        _ => None,
    }
}

/// A key column in its [`common_type`], such that equal keys have equal bits.
pub fn canonical(column: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    Ok(match data_type {
        DataType::Float32 => {
            Arc::new(column.as_primitive::<Float32Type>().unary::<_, Float32Type>(canonical_f32))
        }
        DataType::Float64 => {
            Arc::new(column.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical_f64))
        }
        _ if column.data_type() == data_type => column.clone(),
        _ => arrow_cast::cast(column, data_type)?,
    })
}

/// Spark's `concat(key, '_', salt)`.
pub fn concat_salt(keys: &[ArrayRef]) -> Result<ArrayRef> {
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

/// Adding zero turns -0.0 into 0.0.
#[inline(always)]
pub(super) fn canonical_f32(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value + 0.0 }
}

#[inline(always)]
pub(crate) fn canonical_f64(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7ff8_0000_0000_0000) } else { value + 0.0 }
}
