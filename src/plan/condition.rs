//! A `--where` condition: comparisons of sums, joined by AND.

use super::ColumnRef;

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

/// Terms, each with the factor that gives its sign and brings it to the comparison's unit. A
/// column counts as its stored value: days, microseconds, or a decimal's unscaled digits.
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

impl Condition {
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
