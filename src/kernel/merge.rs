//! Walks a sorted build side in step with a sorted stream.

use std::cmp::Ordering;

use super::Shape;
use super::matches::{MISS, Matches};
use super::shape::{Width, with_width};

/// A position in rows that [`sort`](super::sort::sort) has ordered.
#[derive(Default)]
pub struct Cursor {
    /// The rows that have the last key asked for. Those before it are smaller.
    start: usize,
    end: usize,
}

impl Cursor {
    /// Finds the rows of `build` for each of `keys`, which must not be below any key before them.
    pub fn find(&mut self, build: &[u64], shape: Shape, keys: &[&[u64]], matches: &mut Matches) {
        with_width!(shape.key_words, [1, 2], |key_width| {
            self.advance(build, shape.words, key_width, keys, matches)
        });
    }

    #[inline(always)]
    fn advance(
        &mut self,
        build: &[u64],
        width: usize,
        key_width: impl Width,
        keys: &[&[u64]],
        matches: &mut Matches,
    ) {
        let keys = &keys[..key_width.get()];
        let rows = build.len() / width;
        let compare = |row: usize, index: usize| {
            let words = build[row * width..][..key_width.get()].iter().zip(keys);
            let mut orders = words.map(|(&word, key)| (word as i64).cmp(&(key[index] as i64)));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        let (mut start, mut end, mut most) = (self.start, self.end, self.end - self.start);
        let found = matches.first.iter_mut().zip(&mut matches.count);
        for (index, (first, count)) in found.take(keys[0].len()).enumerate() {
            if start == end || compare(start, index).is_ne() {
                start = end;
                while start < rows && compare(start, index).is_lt() {
                    start += 1;
                }
                end = start;
                while end < rows && compare(end, index).is_eq() {
                    end += 1;
                }
                most = most.max(end - start);
            }
            *first = if start == end { MISS } else { start as u32 };
            *count = (end - start) as u32;
        }
        matches.single = most <= 1;
        (self.start, self.end) = (start, end);
    }
}
