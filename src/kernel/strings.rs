//! The buffers of an Arrow string array, while they are being filled.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, BinaryArray, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use multiversion::multiversion;

const TOO_LONG: &str = "one batch of one column's strings exceeds 2 GB";

pub struct Strings {
    pub offsets: Vec<i32>,
    pub data: Vec<u8>,
}

impl Strings {
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Strings { offsets, data: Vec::with_capacity(bytes) }
    }

    /// The strings `rows` of an array.
    pub fn take(offsets: &[i32], data: &[u8], rows: &[u32]) -> Result<Self> {
        let (mut taken, mut bytes) = (Strings::with_capacity(rows.len(), 0), 0);
        let (starts, ends) = (&offsets[..offsets.len() - 1], &offsets[1..]);
        taken.offsets.extend(rows.iter().map(|&row| {
            bytes += (ends[row as usize] - starts[row as usize]) as usize;
            bytes as i32
        }));
        i32::try_from(bytes).context(TOO_LONG)?;
        if bytes <= 12 * rows.len() {
            taken.fill::<16>(starts, data, rows);
        } else {
            taken.fill::<64>(starts, data, rows);
        }
        Ok(taken)
    }

    /// Copies `STEP` bytes for each string that has no more, and lets the next overwrite the rest.
    fn fill<const STEP: usize>(&mut self, starts: &[i32], data: &[u8], rows: &[u32]) {
        let bytes = self.offsets[rows.len()] as usize;
        self.data.resize(bytes + STEP, 0);
        let out = self.data.as_mut_slice();
        for (&row, ends) in rows.iter().zip(self.offsets.windows(2)) {
            let (from, to) = (starts[row as usize] as u32 as usize, ends[0] as u32 as usize);
            let len = (ends[1] - ends[0]) as usize;
            match data.get(from..from + STEP) {
                Some(step) if len <= STEP => out[to..to + STEP].copy_from_slice(step),
                _ => copy_exactly(&data[from..from + len], &mut out[to..]),
            }
        }
        self.data.truncate(bytes);
    }

    pub fn push(&mut self, string: &[u8]) -> Result<()> {
        self.offsets.push(i32::try_from(self.data.len() + string.len()).context(TOO_LONG)?);
        self.data.extend_from_slice(string);
        Ok(())
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.data[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }

    pub fn into_binary(self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let offsets = OffsetBuffer::new(self.offsets.into());
        Ok(Arc::new(BinaryArray::try_new(offsets, self.data.into(), nulls)?))
    }

    pub fn into_text(self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let nulls_fit = nulls.as_ref().is_none_or(|nulls| nulls.len() + 1 == self.offsets.len());
        let is_valid = nulls_fit && is_ascii_in_order(&self.offsets, &self.data);
        let (offsets, data) = (self.offsets.into(), self.data.into());
        if !is_valid {
            return Ok(Arc::new(StringArray::try_new(OffsetBuffer::new(offsets), data, nulls)?));
        }
        // SAFETY: the offsets ascend from 0 to the end of the data, each byte of which is a whole
        // character, and there is a null flag for each string. Arrow checks the same a row at a
        // time; `docs/performance.md` has what that costs.
        Ok(Arc::new(unsafe {
            StringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets), data, nulls)
        }))
    }
}

#[cold]
#[inline(never)]
fn copy_exactly(string: &[u8], out: &mut [u8]) {
    out[..string.len()].copy_from_slice(string);
}

#[multiversion(targets = "simd")]
fn is_ascii_in_order(offsets: &[i32], data: &[u8]) -> bool {
    offsets.first() == Some(&0)
        && usize::try_from(offsets[offsets.len() - 1]) == Ok(data.len())
        && offsets.iter().zip(&offsets[1..]).fold(true, |all, (start, end)| all & (start <= end))
        && data.iter().fold(0, |bits, byte| bits | byte).is_ascii()
}
