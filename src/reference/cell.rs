//! Arrow values one at a time.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType};
use arrow_schema::DataType;

use crate::kernel::{checksum, text};

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Null,
    Exact(i128),
    Float(f32),
    Double(f64),
    Bytes(&'a [u8]),
}

pub fn cells(array: &ArrayRef) -> Vec<Cell<'_>> {
    fn all<'a, T>(
        values: impl IntoIterator<Item = Option<T>>,
        cell: impl Fn(T) -> Cell<'a>,
    ) -> Vec<Cell<'a>> {
        values.into_iter().map(|value| value.map_or(Cell::Null, &cell)).collect()
    }
    fn exact<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef) -> Vec<Cell<'_>> {
        all(array.as_primitive::<T>(), |value| Cell::Exact(value.into()))
    }
    match array.data_type() {
        DataType::Boolean => all(array.as_boolean(), |value| Cell::Exact(value.into())),
        DataType::Int8 => exact::<Int8Type>(array),
        DataType::Int16 => exact::<Int16Type>(array),
        DataType::Int32 => exact::<Int32Type>(array),
        DataType::Int64 => exact::<Int64Type>(array),
        DataType::Date32 => exact::<Date32Type>(array),
        DataType::Timestamp(..) => exact::<TimestampMicrosecondType>(array),
        DataType::Decimal128(..) => exact::<Decimal128Type>(array),
        DataType::Float32 => all(array.as_primitive::<Float32Type>(), Cell::Float),
        DataType::Float64 => all(array.as_primitive::<Float64Type>(), Cell::Double),
        DataType::Utf8 => all(array.as_string::<i32>(), |value| Cell::Bytes(value.as_bytes())),
        _ => all(array.as_binary::<i32>(), Cell::Bytes),
    }
}

/// Each row's digest over `columns`, which come with their positions in the output.
pub fn digests<'a>(columns: impl Iterator<Item = (usize, &'a ArrayRef)>, rows: usize) -> Vec<u64> {
    let mut digests = vec![0u64; rows];
    for (position, array) in columns {
        let is_wide = matches!(array.data_type(), DataType::Decimal128(19.., _));
        for (digest, cell) in digests.iter_mut().zip(cells(array)) {
            *digest = digest.wrapping_add(match cell {
                Cell::Null => checksum::null_weight(position),
                Cell::Exact(value) if is_wide => {
                    checksum::digest(position, [value as u64, (value >> 64) as u64])
                }
                Cell::Exact(value) => checksum::digest(position, [value as u64]),
                Cell::Float(value) => checksum::digest(position, [value.to_bits() as i32 as u64]),
                Cell::Double(value) => checksum::digest(position, [value.to_bits()]),
                Cell::Bytes(bytes) => checksum::digest(position, text::words(bytes)),
            });
        }
    }
    digests
}
