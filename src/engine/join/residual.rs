//! What a candidate pair must still pass: the `--where` condition, and any key not yet compared.

use anyhow::{Context, Result};
use arrow_schema::DataType;
use multiversion::multiversion;

use crate::engine::row::{Codec, Field, Flag, Layout, Scratch, View};
use crate::kernel::BATCH;
use crate::kernel::gather::positions;
use crate::kernel::strings::Strings;
use crate::plan::{ColumnRef, Comparator, Comparison, Query, Sum, Term, nearest_double};
use crate::spark::key::canonical_f64;
use crate::spark::{Side, Sides};

const OVERFLOW: &str = "the arithmetic in --where overflows 38 digits";

pub struct Residual(Vec<Test>);

enum Test {
    SameWord(usize),
    NotNull(Side, Flag),
    /// The sum of the terms and the constant, against zero.
    Exact {
        terms: Vec<(i128, Column)>,
        constant: i128,
        comparator: Comparator,
    },
    Float([Vec<(f64, Operand<f64>)>; 2], Comparator),
    Bytes([Operand<Vec<u8>>; 2], Comparator),
}

struct Column {
    side: Side,
    field: Field,
    data_type: DataType,
}

enum Operand<T> {
    Column(Column),
    Literal(T),
}

impl Residual {
    /// A nested loop has not looked at the keys, so for it `compares_keys`.
    pub fn new(query: &Query, layouts: &Sides<Layout>, compares_keys: bool) -> Result<Self> {
        let column = |column: ColumnRef| Column {
            side: column.side,
            field: layouts[column.side].field(column.index),
            data_type: query.data_type(column).clone(),
        };
        let key_words = if compares_keys { layouts.left.shape.key_words } else { 0 };
        let mut tests: Vec<_> = (0..key_words).map(Test::SameWord).collect();
        for key in 0..layouts.left.whole_keys.len() {
            let whole = |side: Side| {
                let field = layouts[side].whole_keys[key];
                Operand::Column(Column { side, field, data_type: DataType::Binary })
            };
            tests.push(Test::Bytes(Side::BOTH.map(whole), Comparator::Equal));
        }
        if let Some(condition) = &query.condition {
            let nullable = condition.columns().into_iter().map(column);
            tests.extend(nullable.filter_map(|c| Some(Test::NotNull(c.side, c.field.null?))));
            for comparison in &condition.comparisons {
                tests.push(Test::new(comparison, &column).context(OVERFLOW)?);
            }
        }
        Ok(Residual(tests))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Test {
    fn new(comparison: &Comparison, column: &impl Fn(ColumnRef) -> Column) -> Option<Test> {
        Some(match comparison {
            Comparison::Exact(first, comparator, second) => {
                let (mut terms, mut constant) = (Vec::new(), 0i128);
                let negated = second.iter().map(|(factor, term)| (-factor, term));
                for (factor, term) in
                    first.iter().map(|(factor, term)| (*factor, term)).chain(negated)
                {
                    match term {
                        Term::Column(reference) => terms.push((factor, column(*reference))),
                        Term::Literal(value) => {
                            constant = constant.checked_add(value.checked_mul(factor)?)?
                        }
                    }
                }
                Test::Exact { terms, constant, comparator: *comparator }
            }
            Comparison::Float(first, comparator, second) => {
                let sum = |sum: &Sum<f64>| {
                    sum.iter().map(|(f, term)| (*f, Operand::new(term, column))).collect()
                };
                Test::Float([sum(first), sum(second)], *comparator)
            }
            Comparison::Bytes(first, comparator, second) => {
                Test::Bytes([first, second].map(|term| Operand::new(term, column)), *comparator)
            }
        })
    }
}

impl<T: Clone> Operand<T> {
    fn new(term: &Term<T>, column: &impl Fn(ColumnRef) -> Column) -> Self {
        match term {
            Term::Column(reference) => Operand::Column(column(*reference)),
            Term::Literal(value) => Operand::Literal(value.clone()),
        }
    }
}

/// One task's working memory for a [`Residual`].
#[derive(Default)]
pub struct Evaluator {
    keep: Vec<bool>,
    sums: Vec<i64>,
    scratch: Sides<Scratch>,
    passed: Sides<Vec<u32>>,
}

impl Evaluator {
    /// The rows of each side in the `pairs` that pass.
    pub fn filter(&mut self, residual: &Residual, pairs: Sides<View>) -> Result<Sides<&[u32]>> {
        self.keep.clear();
        self.keep.resize(pairs.left.rows(), true);
        for test in &residual.0 {
            self.apply(test, pairs)?;
            if !self.keep.iter().fold(false, |any, &keep| any | keep) {
                return Ok(Sides::default());
            }
        }
        let mut kept = [0; BATCH];
        let kept = positions(&self.keep, |keep| keep, &mut kept);
        for side in Side::BOTH {
            self.passed[side].clear();
            self.passed[side].extend(kept.iter().map(|&pair| pairs[side].pick.row(pair as usize)));
        }
        Ok(self.passed.as_ref().map(Vec::as_slice))
    }

    fn apply(&mut self, test: &Test, pairs: Sides<View>) -> Result<()> {
        match test {
            Test::SameWord(word) => {
                let left = pairs.left.word(*word, &mut self.scratch.left);
                let right = pairs.right.word(*word, &mut self.scratch.right);
                retain(&mut self.keep, left.iter().zip(right).map(|(left, right)| left == right));
            }
            Test::NotNull(side, flag) => {
                let masks = pairs[*side].word(flag.word, &mut self.scratch.left);
                retain(&mut self.keep, masks.iter().map(|mask| mask & flag.bit == 0));
            }
            Test::Exact { terms, constant, comparator } => {
                let [below, zero, above] =
                    [-1, 0, 1].map(|sign: i32| comparator.accepts(sign.cmp(&0)));
                if self.sum_in_64_bits(terms, *constant, pairs).is_some() {
                    let accepts =
                        |&sum: &i64| (sum < 0) & below | (sum == 0) & zero | (sum > 0) & above;
                    retain(&mut self.keep, self.sums.iter().map(accepts));
                } else {
                    let mut sums = vec![*constant; self.keep.len()];
                    for (factor, column) in terms {
                        for (sum, value) in sums.iter_mut().zip(self.exact_values(column, pairs)) {
                            let term = value.checked_mul(*factor);
                            *sum = term.and_then(|term| sum.checked_add(term)).context(OVERFLOW)?;
                        }
                    }
                    retain(&mut self.keep, sums.iter().map(|sum| comparator.accepts(sum.cmp(&0))));
                }
            }
            Test::Float(sums, comparator) => {
                let [first, second] = sums.each_ref().map(|sum| self.float_sums(sum, pairs));
                let order = |(&a, &b)| canonical_f64(a).total_cmp(&canonical_f64(b));
                retain(
                    &mut self.keep,
                    first.iter().zip(&second).map(|pair| comparator.accepts(order(pair))),
                );
            }
            Test::Bytes([first, second], comparator) => {
                let (first, second) = (self.strings(first, pairs)?, self.strings(second, pairs)?);
                let orders = (0..self.keep.len()).map(|pair| first.get(pair).cmp(second.get(pair)));
                retain(&mut self.keep, orders.map(|order| comparator.accepts(order)));
            }
        }
        Ok(())
    }

    /// Fills `self.sums` with vector instructions, unless these values could overflow them.
    fn sum_in_64_bits(
        &mut self,
        terms: &[(i128, Column)],
        constant: i128,
        pairs: Sides<View>,
    ) -> Option<()> {
        let constant = i64::try_from(constant).ok()?;
        let mut bound = constant.checked_abs()?;
        self.sums.clear();
        self.sums.resize(self.keep.len(), constant);
        for (factor, column) in terms {
            let factor =
                i64::try_from(*factor).ok().filter(|_| column.field.codec == Codec::Word)?;
            let words = pairs[column.side].word(column.field.word, &mut self.scratch.left);
            let magnitude = i64::try_from(add_term(&mut self.sums, words, factor)).ok()?;
            bound = bound.checked_add(magnitude.checked_mul(factor.checked_abs()?)?)?;
        }
        Some(())
    }

    fn exact_values(&mut self, column: &Column, pairs: Sides<View>) -> Vec<i128> {
        let Field { word, codec, .. } = column.field;
        match pairs[column.side].words(word, codec.words(), &mut self.scratch.left)[..] {
            [low, high] => low
                .iter()
                .zip(high)
                .map(|(&l, &h)| i128::from(h as i64) << 64 | i128::from(l))
                .collect(),
            ref words => words[0].iter().map(|&word| i128::from(word as i64)).collect(),
        }
    }

    fn float_sums(&mut self, terms: &[(f64, Operand<f64>)], pairs: Sides<View>) -> Vec<f64> {
        let mut sums = vec![0.0; self.keep.len()];
        for (divisor, operand) in terms {
            let values: Vec<f64> = match operand {
                Operand::Literal(value) => vec![*value; sums.len()],
                Operand::Column(column) => {
                    let stored = self.exact_values(column, pairs).into_iter();
                    match column.data_type {
                        DataType::Float32 => {
                            stored.map(|bits| f32::from_bits(bits as u32).into()).collect()
                        }
                        DataType::Float64 => {
                            stored.map(|bits| f64::from_bits(bits as u64)).collect()
                        }
                        _ => stored.map(|value| nearest_double(value, divisor.abs())).collect(),
                    }
                }
            };
            let sign = divisor.signum();
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += sign * value);
        }
        sums
    }

    fn strings(&mut self, operand: &Operand<Vec<u8>>, pairs: Sides<View>) -> Result<Strings> {
        let mut strings = Strings::with_capacity(self.keep.len(), 0);
        match operand {
            Operand::Column(column) => pairs[column.side].strings(
                column.field,
                None,
                &mut self.scratch.left,
                &mut strings,
            )?,
            Operand::Literal(value) => {
                strings.data = value.repeat(self.keep.len());
                strings
                    .offsets
                    .extend((1..=self.keep.len()).map(|pair| (pair * value.len()) as i32));
            }
        }
        Ok(strings)
    }
}

#[multiversion(targets = "simd")]
fn retain(keep: &mut [bool], passes: impl Iterator<Item = bool>) {
    keep.iter_mut().zip(passes).for_each(|(keep, passes)| *keep &= passes);
}

/// Adds `factor` times each word to its sum, and returns a bound on the words' magnitudes.
#[multiversion(targets = "simd")]
fn add_term(sums: &mut [i64], words: &[u64], factor: i64) -> u64 {
    let mut magnitudes = 0;
    for (sum, &word) in sums.iter_mut().zip(words) {
        *sum = sum.wrapping_add((word as i64).wrapping_mul(factor));
        magnitudes |= (word as i64).unsigned_abs();
    }
    magnitudes
}
