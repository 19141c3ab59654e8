//! Rows land in the partitions that Spark recorded.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::*;
use arrow_cast::cast;
use arrow_schema::DataType;
use joinlab::spark::hash::{Partitioner, hash_keys};
use serde_json::Value;

use crate::spark_rules::{cases, data_type, field};

/// Copies of a value, enough to fill the vector instructions and leave a remainder.
const ROWS: usize = 37;

fn column(data_type: &DataType, value: &Value) -> ArrayRef {
    let bits = |hex: &str| u64::from_str_radix(hex, 16).unwrap();
    let plain: ArrayRef = match (data_type, value) {
        (_, Value::Null) => new_null_array(data_type, ROWS),
        (_, Value::Bool(value)) => Arc::new(BooleanArray::from(vec![*value; ROWS])),
        (DataType::Float32, Value::String(hex)) => {
            Arc::new(Float32Array::from_value(f32::from_bits(bits(hex) as u32), ROWS))
        }
        (DataType::Float64, Value::String(hex)) => {
            Arc::new(Float64Array::from_value(f64::from_bits(bits(hex)), ROWS))
        }
        (DataType::Binary, Value::String(hex)) => {
            let bytes: Vec<_> =
                (0..hex.len() / 2).map(|i| bits(&hex[2 * i..][..2]) as u8).collect();
            Arc::new(BinaryArray::from_vec(vec![&bytes; ROWS]))
        }
        (_, Value::String(text)) => Arc::new(StringArray::from(vec![text.as_str(); ROWS])),
        (_, number) => Arc::new(Int64Array::from_value(number.as_i64().unwrap(), ROWS)),
    };
    cast(&plain, data_type).unwrap()
}

fn check(case: &Value, keys: &[ArrayRef]) {
    assert_eq!(hash_keys(keys), [field::<i32>(case, "hash"); ROWS], "{case}");
    for (count, partition) in field::<BTreeMap<String, u32>>(case, "partition") {
        let partitioner = Partitioner::new(count.parse().unwrap());
        assert_eq!(partitioner.partition_keys(keys), [partition; ROWS], "{case}");
    }
}

#[test]
fn keys_of_every_type() {
    for case in cases("hash.json", "cases") {
        let types = field::<Vec<String>>(&case, "types").into_iter().map(|name| data_type(&name));
        let values: Vec<Value> = field(&case, "values");
        check(&case, &Vec::from_iter(types.zip(&values).map(|(to, value)| column(&to, value))));
    }
}

#[test]
fn keys_concatenated_with_a_salt() {
    for case in cases("hash.json", "salted") {
        let parts = [(DataType::Int64, 0), (DataType::Int32, 1)];
        let parts = parts.map(|(data_type, index)| column(&data_type, &case["values"][index]));
        let key = joinlab::spark::key::concat_salt(&parts).unwrap();
        assert_eq!(&key, &column(&DataType::Utf8, &case["key"]));
        check(&case, &[key]);
    }
}
