//! Rows for the kernels: keys in some pattern, each with one carried word.

use joinlab::kernel::checksum::scramble;
use joinlab::kernel::{Shape, text};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

pub struct Keys {
    pub words: Vec<u64>,
    pub shape: Shape,
}

type Pattern = fn(usize) -> Keys;

pub const PATTERNS: [(&str, Pattern); 9] = [
    ("random", Keys::random),
    ("sorted", |rows| Keys::random(rows).sorted()),
    ("strided", |rows| Keys::of(rows, |id| [id * 4096])),
    ("same-low-bits", |rows| Keys::of(rows, |id| [in_40_bits(id) << 24 | 0xabc])),
    ("same-high-bits", |rows| Keys::of(rows, |id| [0xabc << 52 | in_40_bits(id)])),
    ("one-outlier", |rows| Keys::of(rows, |id| [if id == 0 { 1 << 62 } else { id * 5 }])),
    ("one-duplicate", |rows| Keys::of(rows, |id| [scramble(id.max(1))])),
    ("random-text", |rows| Keys::text(rows, |id| format!("{0:016x}{0:016x}", scramble(id)))),
    ("prefixed-text", |rows| Keys::text(rows, |id| format!("https://example.com/{id:012}"))),
];

impl Keys {
    pub fn random(rows: usize) -> Keys {
        Keys::of(rows, |id| [scramble(id)])
    }

    fn text(rows: usize, key: fn(u64) -> String) -> Keys {
        Keys::of(rows, |id| Vec::from_iter(text::words(key(id).as_bytes())))
    }

    fn of<K: AsRef<[u64]>>(rows: usize, key: impl Fn(u64) -> K) -> Keys {
        let (key_words, mut words) = (key(0).as_ref().len(), Vec::new());
        for id in shuffled(Vec::from_iter(0..rows as u64)) {
            words.extend(key(id).as_ref());
            words.push(id);
        }
        Keys { words, shape: Shape { key_words, words: key_words + 1 } }
    }

    /// `rows` of these rows, drawn at random.
    pub fn drawn(&self, rows: usize) -> Keys {
        let all = Vec::from_iter(self.words.chunks(self.shape.words));
        let drawn = (0..rows as u64).flat_map(|row| all[scramble(row) as usize % all.len()]);
        Keys { words: drawn.copied().collect(), shape: self.shape }
    }

    pub fn sorted(self) -> Keys {
        let mut pairs = Vec::from_iter(self.pairs());
        pairs.sort_unstable();
        let words = pairs.into_iter().flat_map(|(key, value)| [key as u64, value as u64]);
        Keys { words: words.collect(), shape: self.shape }
    }

    /// The rows, if their keys are one word.
    pub fn pairs(&self) -> impl Iterator<Item = (i64, i64)> {
        self.words.as_chunks().0.iter().map(|&[key, value]| (key as i64, value as i64))
    }

    pub fn columns(&self) -> Vec<Vec<u64>> {
        let column = |word| self.words[word..].iter().step_by(self.shape.words).copied().collect();
        (0..self.shape.words).map(column).collect()
    }
}

/// Scatters ids without letting two meet, which would send a hash table down its slower path.
fn in_40_bits(id: u64) -> u64 {
    let round = |value: u64| (value ^ value >> 20).wrapping_mul(0x9e_3779_b97f) % (1 << 40);
    round(round(id))
}

pub fn shuffled<T>(mut values: Vec<T>) -> Vec<T> {
    values.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(1));
    values
}
