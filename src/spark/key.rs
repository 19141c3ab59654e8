//! Which key types can be joined, and the form in which Spark compares their values.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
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

/// Adding zero turns -0.0 into 0.0.
#[inline(always)]
pub(super) fn canonical_f32(value: f32) -> f32 {
    if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value + 0.0 }
}

#[inline(always)]
pub(crate) fn canonical_f64(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7ff8_0000_0000_0000) } else { value + 0.0 }
}
