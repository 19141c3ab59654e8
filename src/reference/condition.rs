//! A `--where` condition on one pair of rows.

use arrow_buffer::i256;

use super::cell::Cell;
use crate::plan::{Comparison, Condition, Sum, Term, nearest_double};
use crate::spark::Side;
use crate::spark::key::canonical_f64;

/// `cell` gives the pair's value in a column of a side.
pub fn holds<'a>(condition: &'a Condition, cell: &impl Fn(Side, usize) -> Cell<'a>) -> bool {
    condition.comparisons.iter().all(|comparison| compare(comparison, cell) == Some(true))
}

/// `None` if it reads a null.
fn compare<'a>(
    comparison: &'a Comparison,
    cell: &impl Fn(Side, usize) -> Cell<'a>,
) -> Option<bool> {
    Some(match comparison {
        Comparison::Exact(first, comparator, second) => {
            comparator.accepts(exact(first, cell)?.cmp(&exact(second, cell)?))
        }
        Comparison::Float(first, comparator, second) => {
            comparator.accepts(float(first, cell)?.total_cmp(&float(second, cell)?))
        }
        Comparison::Bytes(first, comparator, second) => {
            comparator.accepts(bytes(first, cell)?.cmp(bytes(second, cell)?))
        }
    })
}

fn exact<'a>(sum: &Sum<i128>, cell: &impl Fn(Side, usize) -> Cell<'a>) -> Option<i256> {
    sum.iter().try_fold(i256::ZERO, |total, (factor, term)| {
        let Cell::Exact(value) = read(term, |&value| Cell::Exact(value), cell) else { return None };
        Some(total.wrapping_add(i256::from_i128(value).wrapping_mul(i256::from_i128(*factor))))
    })
}

fn float<'a>(sum: &Sum<f64>, cell: &impl Fn(Side, usize) -> Cell<'a>) -> Option<f64> {
    let total = sum.iter().try_fold(0.0, |total, (divisor, term)| {
        let value = match read(term, |&value| Cell::Double(value), cell) {
            Cell::Exact(value) => nearest_double(value, *divisor),
            Cell::Float(value) => f64::from(value) / divisor,
            Cell::Double(value) => value / divisor,
            Cell::Null | Cell::Bytes(_) => return None,
        };
        Some(total + value)
    });
    total.map(canonical_f64)
}

fn bytes<'a>(term: &'a Term<Vec<u8>>, cell: &impl Fn(Side, usize) -> Cell<'a>) -> Option<&'a [u8]> {
    let Cell::Bytes(bytes) = read(term, |bytes| Cell::Bytes(bytes), cell) else { return None };
    Some(bytes)
}

fn read<'t, 'a, T>(
    term: &'t Term<T>,
    literal: impl Fn(&'t T) -> Cell<'a>,
    cell: &impl Fn(Side, usize) -> Cell<'a>,
) -> Cell<'a> {
    match term {
        Term::Column(column) => cell(column.side, column.index),
        Term::Literal(value) => literal(value),
    }
}
