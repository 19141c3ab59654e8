//! Consumes output rows into a sum that depends on every value and on how rows were paired.
//!
//! A row's digest is the sum of its words, each times a weight for its column and place. The
//! checksum adds up a non-linear mix of the digests, so rows may come in any order, but trading a
//! value between two rows changes it.

use multiversion::multiversion;

use super::gather::{Pick, Source};
use super::prefetch::{prefetch_next, prefetch_row, visit_ahead};
use super::shape::{Fixed, Width, with_width};

/// What a word of output column `column` is multiplied by. Odd, so that no bit is lost.
pub fn weight(column: usize, word: usize) -> u64 {
    scramble(((column as u64) << 32) + word as u64 + 1) | 1
}

/// What a null in `column` adds to the digest. Its words count as zero.
pub fn null_weight(column: usize) -> u64 {
    weight(column, u32::MAX as usize - 1)
}

/// The digest of one value of `column`.
pub fn digest(column: usize, words: impl IntoIterator<Item = u64>) -> u64 {
    let terms = words.into_iter().enumerate().map(|(i, word)| word.wrapping_mul(weight(column, i)));
    terms.fold(0, u64::wrapping_add)
}

/// What a row adds to the checksum.
#[inline(always)]
pub fn mix(digest: u64) -> u64 {
    let mixed = (digest ^ (digest >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

/// A bijection under which each bit of the input changes about half of the output's.
#[inline(always)]
pub fn scramble(value: u64) -> u64 {
    mix(mix(value))
}

/// Adds to each digest the words of its picked row, times `weights`, which has one for each word.
pub fn add_words(digests: &mut [u64], source: Source, pick: Pick, weights: &[u64]) {
    match source {
        Source::Rows { words, width } => with_width!(width, [1, 2, 3, 4, 5, 6, 7, 8], |width| {
            add_rows(digests, words, width, pick, weights)
        }),
        Source::Columns(columns) => {
            for (column, &weight) in columns.iter().zip(weights).filter(|(_, weight)| **weight != 0)
            {
                add_rows(digests, column, Fixed::<1>, pick, &[weight]);
            }
        }
    }
}

#[multiversion(targets = "simd")]
fn add_rows(digests: &mut [u64], words: &[u64], width: impl Width, pick: Pick, weights: &[u64]) {
    let weights = &weights[..width.get()];
    let add = |digest: &mut u64, row: &[u64]| {
        let terms = row.iter().zip(weights).map(|(word, &weight)| word.wrapping_mul(weight));
        *digest = terms.fold(*digest, u64::wrapping_add);
    };
    match pick {
        Pick::Range { start, len } => {
            let rows = &words[start * width.get()..][..len * width.get()];
            prefetch_next(rows);
            digests.iter_mut().zip(rows.chunks_exact(width.get())).for_each(|(d, row)| add(d, row));
        }
        Pick::Repeat { row, .. } => {
            digests.iter_mut().for_each(|digest| add(digest, width.row(words, row)));
        }
        Pick::Listed(rows) => {
            let fetch = |row| prefetch_row(words, width.get(), row);
            visit_ahead(words, rows, digests.iter_mut(), fetch, |row, digest| {
                add(digest, width.row(words, row as usize));
            });
        }
    }
}

/// Adds `weight` to each row whose mask has `flag` set.
#[multiversion(targets = "simd")]
pub fn add_nulls(digests: &mut [u64], masks: &[u64], flag: u64, weight: u64) {
    for (digest, mask) in digests.iter_mut().zip(masks) {
        *digest = digest.wrapping_add(if mask & flag == 0 { 0 } else { weight });
    }
}

/// The checksum of rows whose digests are `digests`, each plus `shared`. Zeroes `digests`.
#[multiversion(targets = "simd")]
pub fn drain(digests: &mut [u64], shared: u64) -> u64 {
    let mixed = digests.iter_mut().map(|digest| mix(std::mem::take(digest).wrapping_add(shared)));
    mixed.fold(0, u64::wrapping_add)
}
