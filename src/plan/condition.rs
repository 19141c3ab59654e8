//! A `--where` condition: comparisons of sums, joined by AND.

use super::ColumnRef;
use crate::spark::Side;

/// Holds when every comparison does. A comparison that reads a null does not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub comparisons: Vec<Comparison>,
}

/// Two operands, already brought to one type.
#[derive(Clone, Debug, PartialEq)]
pub enum Comparison {
    /// Integers, booleans, dates, timestamps and decimals, compared exactly.
    Exact(Sum<i128>, Comparator, Sum<i128>),
    /// Doubles, added left to right. NaN equals itself and exceeds all else, as in Spark.
    Float(Sum<f64>, Comparator, Sum<f64>),
    /// Strings and binary, compared byte by byte.
    Bytes(Term<Vec<u8>>, Comparator, Term<Vec<u8>>),
}

/// Terms, each with the number that gives its sign and brings it to the comparison's unit: a factor
/// in an exact sum, a divisor among doubles. A column counts as its stored value: days,
/// microseconds, or a decimal's unscaled digits.
pub type Sum<T> = Vec<(T, Term<T>)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Term<T> {
    Column(ColumnRef),
    Literal(T),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparator {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

/// The double nearest to a decimal's `unscaled` digits over `divisor`, a signed power of ten.
pub fn nearest_double(unscaled: i128, divisor: f64) -> f64 {
    let both_fit = unscaled.unsigned_abs() < 1 << 53 && (1.0..=1e22).contains(&divisor.abs());
    if both_fit || divisor.abs() == 1.0 {
        return unscaled as f64 / divisor;
    }
    // Dividing would round twice.
    let text = format!("{unscaled}e{}", -divisor.abs().log10().round() as i32);
    divisor.signum() * text.parse::<f64>().expect("digits with an exponent are a double")
}

impl Condition {
    /// Whether it equates a value of one side with one of the other, which Spark makes a key.
    pub fn equates_sides(&self) -> bool {
        fn sides<'a, T: 'a>(terms: impl IntoIterator<Item = &'a Term<T>>) -> Vec<Side> {
            let mut sides = Vec::from_iter(terms.into_iter().filter_map(|term| match term {
                Term::Column(column) => Some(column.side),
                Term::Literal(_) => None,
            }));
            sides.dedup();
            sides
        }
        fn of_sum<T>(sum: &Sum<T>) -> Vec<Side> {
            sides(sum.iter().map(|(_, term)| term))
        }
        self.comparisons.iter().any(|comparison| {
            let (first, second) = match comparison {
                Comparison::Exact(a, Comparator::Equal, b) => (of_sum(a), of_sum(b)),
                Comparison::Float(a, Comparator::Equal, b) => (of_sum(a), of_sum(b)),
                Comparison::Bytes(a, Comparator::Equal, b) => (sides([a]), sides([b])),
                _ => return false,
            };
            matches!((&first[..], &second[..]), ([a], [b]) if a != b)
        })
    }

    /// Every column that the condition reads.
    pub fn columns(&self) -> Vec<ColumnRef> {
        self.clone().columns_mut().into_iter().map(|column| *column).collect()
    }

    pub(super) fn columns_mut(&mut self) -> Vec<&mut ColumnRef> {
        fn in_sums<'a, T>(first: &'a mut Sum<T>, second: &'a mut Sum<T>) -> Vec<&'a mut ColumnRef> {
            first.iter_mut().chain(second).filter_map(|(_, term)| term.column_mut()).collect()
        }
        let columns = self.comparisons.iter_mut().flat_map(|comparison| match comparison {
            Comparison::Exact(first, _, second) => in_sums(first, second),
            Comparison::Float(first, _, second) => in_sums(first, second),
            Comparison::Bytes(first, _, second) => {
                first.column_mut().into_iter().chain(second.column_mut()).collect()
            }
        });
        columns.collect()
    }
}

impl<T> Term<T> {
    fn column_mut(&mut self) -> Option<&mut ColumnRef> {
        match self {
            Term::Column(column) => Some(column),
            Term::Literal(_) => None,
        }
    }
}

impl Comparator {
    pub fn accepts(self, ordering: std::cmp::Ordering) -> bool {
        match self {
            Comparator::Less => ordering.is_lt(),
            Comparator::LessOrEqual => ordering.is_le(),
            Comparator::Equal => ordering.is_eq(),
            Comparator::NotEqual => ordering.is_ne(),
            Comparator::GreaterOrEqual => ordering.is_ge(),
            Comparator::Greater => ordering.is_gt(),
        }
    }
}
