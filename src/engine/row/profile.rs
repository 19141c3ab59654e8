//! What a row layout must know about a column's values.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use crate::kernel::text;

#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub has_nulls: bool,
    rows: usize,
    /// Of strings, in bytes.
    longest: usize,
    total: usize,
}

impl Profile {
    /// One profile for each column of the table. Those not in `carried` stay empty.
    pub fn of(partition: &[RecordBatch], columns: usize, carried: &[usize]) -> Vec<Profile> {
        let mut profiles = vec![Profile::default(); columns];
        for chunk in partition {
            for &index in carried {
                profiles[index] = profiles[index].merge(Profile::of_array(chunk.column(index)));
            }
        }
        profiles
    }

    fn of_array(array: &dyn Array) -> Profile {
        let offsets = match array.data_type() {
            DataType::Utf8 => array.as_string::<i32>().value_offsets(),
            DataType::Binary => array.as_binary::<i32>().value_offsets(),
            _ => &[0],
        };
        Profile {
            has_nulls: array.null_count() > 0,
            rows: array.len(),
            longest: text::longest(offsets),
            total: (offsets[offsets.len() - 1] - offsets[0]) as usize,
        }
    }

    pub fn merge(self, other: Profile) -> Profile {
        Profile {
            has_nulls: self.has_nulls || other.has_nulls,
            rows: self.rows + other.rows,
            longest: self.longest.max(other.longest),
            total: self.total + other.total,
        }
    }

    /// The profile of these strings with `bytes` more in each.
    pub fn lengthened(self, bytes: usize) -> Profile {
        Profile { longest: self.longest + bytes, total: self.total + self.rows * bytes, ..self }
    }

    /// The words to give each string in a row, and whether all strings fit them. A few long
    /// strings must not widen every row.
    pub fn text_words(self) -> (usize, bool) {
        let affordable =
            text::words_for(3 * self.total / self.rows.max(1) + 40).min(text::MAX_WORDS);
        let needed = text::words_for(self.longest);
        (needed.min(affordable), needed <= affordable)
    }
}
