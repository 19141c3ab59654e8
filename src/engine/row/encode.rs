//! Arrow columns to words, a batch at a time.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, downcast_primitive_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use multiversion::multiversion;

use super::layout::Origin;
use super::{Codec, Flag, Heap, Layout};
use crate::engine::scan::Piece;
use crate::kernel::{BATCH, text};

/// A line more than a batch, so that the columns of one row do not compete for one cache set.
const STRIDE: usize = BATCH + 8;

pub struct Encoder<'a> {
    layout: &'a Layout,
    /// A column for each word of the row.
    words: Vec<u64>,
}

/// An array's values, by how they are stored rather than by what they mean.
#[derive(Clone, Copy)]
enum Values<'a> {
    Bits(&'a BooleanBuffer),
    Fixed { bytes: &'a [u8], width: usize },
    Strings { offsets: &'a [i32], data: &'a [u8] },
}

impl<'a> Encoder<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Encoder { layout, words: vec![0; layout.shape.words * STRIDE] }
    }

    /// Gives `consume` each batch of `piece`: its rows, and a column for each of their words.
    pub fn encode<E>(
        &mut self,
        piece: &Piece,
        heap: &mut Heap,
        mut consume: impl FnMut(Range<usize>, &[&[u64]], &mut Heap) -> Result<(), E>,
    ) -> Result<(), E> {
        let layout = self.layout;
        let array = |origin| -> &ArrayRef {
            match origin {
                Origin::Key(position) => &piece.keys[position],
                Origin::Column(position) => &piece.columns[position],
            }
        };
        let inputs: Vec<_> = (layout.values.iter())
            .map(|&(origin, ..)| (Values::of(array(origin)), nulls_of(array(origin))))
            .collect();
        let key_nulls = piece.key_nulls();
        let flags: Vec<_> = (layout.flags.iter())
            .map(|&(position, flag)| (flag, nulls_of(&piece.columns[position])))
            .chain(layout.null_key.map(|flag| (flag, key_nulls.as_ref())))
            .collect();

        for start in (0..piece.rows).step_by(BATCH) {
            let rows = start..piece.rows.min(start + BATCH);
            let mut borrowed = Vec::new();
            for (&(_, codec, word), &(values, nulls)) in layout.values.iter().zip(&inputs) {
                match values {
                    Values::Fixed { bytes, width: 8 } if nulls.is_none() => {
                        borrowed.push((word, &bytemuck::cast_slice(bytes)[rows.clone()]));
                    }
                    _ => self.write(values, nulls, codec, word, rows.clone(), heap),
                }
            }
            self.write_flags(&flags, rows.clone());
            let mut columns: Vec<_> =
                self.words.chunks_exact(STRIDE).map(|column| &column[..rows.len()]).collect();
            borrowed.into_iter().for_each(|(word, column)| columns[word] = column);
            consume(rows, &columns, heap)?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        values: Values,
        nulls: Option<&NullBuffer>,
        codec: Codec,
        word: usize,
        rows: Range<usize>,
        heap: &mut Heap,
    ) {
        let out = &mut self.words[word * STRIDE..][..codec.words() * STRIDE];
        match values {
            Values::Bits(bits) => {
                out.iter_mut()
                    .zip(rows.clone())
                    .for_each(|(word, row)| *word = bits.value(row).into());
            }
            Values::Fixed { bytes, width } => {
                let bytes = &bytes[rows.start * width..rows.end * width];
                match width {
                    1 => widen::<i8>(bytemuck::cast_slice(bytes), out),
                    2 => widen::<i16>(bytemuck::cast_slice(bytes), out),
                    4 => widen::<i32>(bytemuck::cast_slice(bytes), out),
                    8 => widen::<i64>(bytemuck::cast_slice(bytes), out),
                    _ => {
                        let decimals: &[[u64; 2]] = bytemuck::cast_slice(bytes);
                        for (half, column) in out.chunks_exact_mut(STRIDE).enumerate() {
                            column.iter_mut().zip(decimals).for_each(|(word, d)| *word = d[half]);
                        }
                    }
                }
            }
            Values::Strings { offsets, data } => {
                let offsets = &offsets[rows.start..=rows.end];
                if let Codec::Text(width) = codec {
                    text::encode(offsets, data, width, out, STRIDE);
                } else {
                    for (word, ends) in out.iter_mut().zip(offsets.windows(2)) {
                        *word = heap.store(&data[ends[0] as usize..ends[1] as usize]);
                    }
                }
            }
        }
        for_each_null(nulls, rows, |row| {
            out[row..].iter_mut().step_by(STRIDE).for_each(|word| *word = 0)
        });
    }

    fn write_flags(&mut self, flags: &[(Flag, Option<&NullBuffer>)], rows: Range<usize>) {
        for (flag, _) in flags.iter().filter(|(flag, _)| flag.bit == 1) {
            self.words[flag.word * STRIDE..][..rows.len()].fill(0);
        }
        for &(flag, nulls) in flags {
            for_each_null(nulls, rows.clone(), |row| {
                self.words[flag.word * STRIDE + row] |= flag.bit
            });
        }
    }
}

impl<'a> Values<'a> {
    fn of(array: &'a dyn Array) -> Self {
        downcast_primitive_array!(
            array => {
                let width = array.data_type().primitive_width().expect("a primitive has a width");
                Values::Fixed { bytes: array.values().inner(), width }
            }
            DataType::Boolean => Values::Bits(array.as_boolean().values()),
            DataType::Utf8 => {
                let strings = array.as_string::<i32>();
                Values::Strings { offsets: strings.value_offsets(), data: strings.value_data() }
            }
            _ => {
                let strings = array.as_binary::<i32>();
                Values::Strings { offsets: strings.value_offsets(), data: strings.value_data() }
            }
        )
    }
}

fn nulls_of(array: &ArrayRef) -> Option<&NullBuffer> {
    array.nulls().filter(|nulls| nulls.null_count() > 0)
}

/// Visits the nulls among `rows`, counted from its start.
fn for_each_null(nulls: Option<&NullBuffer>, rows: Range<usize>, visit: impl FnMut(usize)) {
    if let Some(nulls) = nulls {
        (!&nulls.inner().slice(rows.start, rows.len())).set_indices().for_each(visit);
    }
}

#[multiversion(targets = "simd")]
fn widen<T: Copy + Into<i64>>(values: &[T], words: &mut [u64]) {
    words.iter_mut().zip(values).for_each(|(word, &value)| *word = value.into() as u64);
}
