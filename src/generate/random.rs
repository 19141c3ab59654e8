//! Seeded randomness that needs no table as large as the keys: a Zipf law and a permutation.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

/// Named, because the standard generators may change between releases.
pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// A tree of seeds: each use of randomness takes its own branch, so none depends on another.
#[derive(Clone, Copy)]
pub struct Seed(pub u64);

impl Seed {
    pub fn named(self, name: &str) -> Seed {
        name.bytes().fold(self, |seed, byte| seed.numbered(byte.into()))
    }

    pub fn numbered(self, number: u64) -> Seed {
        Seed(scatter(scatter(self.0).wrapping_add(number).wrapping_add(MULTIPLIERS[0])))
    }

    pub fn random(self) -> Random {
        Random::seed_from_u64(self.0)
    }
}

/// SplitMix64's constants. All are odd, so multiplying by one loses nothing.
const MULTIPLIERS: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];

/// A one-to-one scrambling of 64-bit values.
pub fn scatter(value: u64) -> u64 {
    scatter_bits(value, u64::BITS, 0)
}

/// A one-to-one scrambling of the values below `2^bits`, a different one for each `seed`.
#[inline]
pub fn scatter_bits(value: u64, bits: u32, seed: u64) -> u64 {
    let mask = u64::MAX >> (u64::BITS - bits);
    MULTIPLIERS.iter().fold(value, |value, &multiplier| {
        let product = value.wrapping_add(seed).wrapping_mul(multiplier) & mask;
        product ^ (product >> bits.div_ceil(2))
    })
}

/// A shuffle of `0..length`, computed one value at a time.
pub struct Permutation {
    length: u64,
    bits: u32,
    seed: u64,
}

impl Permutation {
    pub fn new(length: u64, seed: Seed) -> Permutation {
        Permutation { length, bits: length.max(2).next_power_of_two().ilog2(), seed: seed.0 }
    }

    /// Scrambles until the value is back in range, which takes under two tries on average.
    pub fn of(&self, mut value: u64) -> u64 {
        loop {
            value = scatter_bits(value, self.bits, self.seed);
            if value < self.length {
                return value;
            }
        }
    }
}

/// Draws ranks, counted from 0, with probability proportional to `1 / (rank + 1)^exponent`.
///
/// An alias table picks a band of ranks, and a rank is drawn evenly from that. The first 2,000 or so
/// bands hold one rank each, and later ones span at most a thousandth of their first rank. So the
/// table fits in cache however many ranks there are.
pub struct Zipf {
    bands: Vec<Range<u64>>,
    /// `None` if all ranks are equally likely.
    alias: Option<WeightedAliasIndex<f64>>,
}

impl Zipf {
    pub fn new(ranks: Range<u64>, exponent: f64) -> Zipf {
        if exponent == 0.0 {
            return Zipf { bands: vec![ranks], alias: None };
        }
        let band = |start: u64| start..(start + (start >> 10).max(1)).min(ranks.end);
        let next = |last: &Range<u64>| (last.end < ranks.end).then(|| band(last.end));
        let bands: Vec<_> = std::iter::successors(Some(band(ranks.start)), next).collect();
        let weight = |band: &Range<u64>| {
            let middle = (band.start + band.end + 1) as f64 / 2.0;
            (band.end - band.start) as f64 * (middle / (ranks.start + 1) as f64).powf(-exponent)
        };
        let alias = WeightedAliasIndex::new(bands.iter().map(weight).collect());
        Zipf { bands, alias: Some(alias.expect("the first band weighs 1, and none is negative")) }
    }

    #[inline]
    pub fn draw(&self, random: &mut Random) -> u64 {
        let band = self.alias.as_ref().map_or(0, |alias| alias.sample(random));
        random.random_range(self.bands[band].clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permutation_gives_each_value_once() {
        for length in [1, 2, 3, 64, 65, 1000] {
            let permutation = Permutation::new(length, Seed(length));
            let mut values: Vec<u64> = (0..length).map(|value| permutation.of(value)).collect();
            assert!(length < 64 || !values.is_sorted());
            values.sort_unstable();
            assert!(values.into_iter().eq(0..length));
        }
    }

    #[test]
    fn zipf_follows_its_law_in_head_and_tail() {
        const RANKS: u64 = 100_000;
        const DRAWS: usize = 100_000;
        for exponent in [0.0, 0.5, 1.0, 1.1, 3.0, 5000.0] {
            let (zipf, mut random) = (Zipf::new(0..RANKS, exponent), Seed(1).random());
            let draws: Vec<u64> = (0..DRAWS).map(|_| zipf.draw(&mut random)).collect();
            let mass = |ranks: u64| (1..=ranks).map(|r| (r as f64).powf(-exponent)).sum::<f64>();
            for limit in [1, 10, 3000, 50_000, RANKS] {
                let share =
                    draws.iter().filter(|&&rank| rank < limit).count() as f64 / DRAWS as f64;
                assert!((share - mass(limit) / mass(RANKS)).abs() < 0.006, "{exponent} {limit}");
            }
        }
    }
}
