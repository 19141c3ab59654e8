//! Columns of every type, made from numbers that stand for their values.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::DataType;
use joinlab::kernel::checksum::scramble;
use strum::VariantArray;

/// A column's type, and how its values are spread.
#[derive(Clone, Copy, Debug, VariantArray)]
pub enum Kind {
    Boolean,
    Byte,
    Short,
    Int,
    DenseLong,
    ScatteredLong,
    /// An int on the left and a long on the right.
    Widened,
    Float,
    Double,
    Date,
    Timestamp,
    Decimal,
    WideDecimal,
    ShortText,
    /// Alike in their first hundred bytes.
    PrefixedText,
    /// Mostly short, but some far too long to lie in a row.
    UnevenText,
    Binary,
}

impl Kind {
    /// Different ids below this stand for different values.
    pub fn values(self) -> u32 {
        match self {
            Kind::Boolean => 2,
            Kind::Byte => 100,
            _ => 10_000,
        }
    }

    /// The lowest ids stand for the type's extremes.
    pub fn column(self, ids: &[Option<u32>], is_left: bool) -> ArrayRef {
        fn array<A, T>(ids: &[Option<u32>], value: impl Fn(u32) -> T) -> ArrayRef
        where
            A: Array + FromIterator<Option<T>> + 'static,
        {
            Arc::new(ids.iter().map(|id| id.map(&value)).collect::<A>())
        }
        fn among<T: Copy>(id: u32, extremes: [T; 4], other: T) -> T {
            *extremes.get(id as usize).unwrap_or(&other)
        }
        let int = |id| among(id, [i32::MIN, i32::MAX, 0, -1], id as i32);
        let long = |id| among(id, [i64::MIN, i64::MAX, 0, -1], scramble(id.into()) as i64);
        // Spark takes the two zeros for one key, and all NaNs for another.
        let sign = if is_left { 1.0 } else { -1.0 };
        let double = |id: u32| {
            among(
                id,
                [0f64.copysign(sign), f64::NAN.copysign(sign), f64::INFINITY, -0.5],
                id.into(),
            )
        };
        let decimal = |digits: u8| {
            let max = 10i128.pow(digits.into()) - 1;
            let value = |id| among(id, [-max, max, 0, -1], max / 10_001 * i128::from(id));
            let values: Decimal128Array = ids.iter().map(|id| id.map(value)).collect();
            Arc::new(values.with_data_type(DataType::Decimal128(digits, 2)))
        };
        let text = |id| among(id, ["", "\0", "é", "a_1"], &id.to_string()).to_owned();
        match self {
            Kind::Boolean => array::<BooleanArray, _>(ids, |id| id == 1),
            Kind::Byte => array::<Int8Array, _>(ids, |id| among(id, [-128, 127, 0, -1], id as i8)),
            Kind::Short => array::<Int16Array, _>(ids, |id| id as i16 - 5),
            Kind::Widened if !is_left => array::<Int64Array, _>(ids, |id| i64::from(int(id))),
            Kind::Int | Kind::Widened => array::<Int32Array, _>(ids, int),
            Kind::DenseLong => array::<Int64Array, _>(ids, |id| i64::from(id) - 2),
            Kind::ScatteredLong => array::<Int64Array, _>(ids, long),
            Kind::Float => array::<Float32Array, _>(ids, |id| double(id) as f32),
            Kind::Double => array::<Float64Array, _>(ids, double),
            Kind::Date => array::<Date32Array, _>(ids, int),
            Kind::Timestamp => array::<TimestampMicrosecondArray, _>(ids, long),
            Kind::Decimal => decimal(18),
            Kind::WideDecimal => decimal(38),
            Kind::ShortText => array::<StringArray, _>(ids, text),
            Kind::PrefixedText => array::<StringArray, _>(ids, |id| "p".repeat(100) + &text(id)),
            Kind::UnevenText => array::<StringArray, _>(ids, |id| {
                "u".repeat(if id % 7 == 1 { 600 } else { id as usize % 19 }) + &text(id)
            }),
            Kind::Binary => array::<BinaryArray, _>(ids, |id| {
                [&[0xff; 9][..id as usize % 10], &id.to_be_bytes()].concat()
            }),
        }
    }
}
