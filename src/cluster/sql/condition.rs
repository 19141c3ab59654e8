//! A typed `--where` condition, written back as SQL.

use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_schema::DataType;

use super::{column, text};
use crate::plan::{ColumnRef, Comparator, Comparison, Query, Sum, Term};

/// The two operands of `comparison`, and what compares them.
pub fn operands(comparison: &Comparison, query: &Query) -> (String, Comparator, String) {
    match comparison {
        Comparison::Exact(first, comparator, second) => {
            let unit = Unit::of(first.iter().chain(second), query);
            let term = |factor: &i128, term: &Term<i128>| exact(factor.abs(), term, unit, query);
            (sum(first, term), *comparator, sum(second, term))
        }
        Comparison::Float(first, comparator, second) => {
            let term = |_: &f64, term: &Term<f64>| float(term, query);
            (sum(first, term), *comparator, sum(second, term))
        }
        Comparison::Bytes(first, comparator, second) => {
            (bytes(first, second, query), *comparator, bytes(second, first, query))
        }
    }
}

pub fn symbol(comparator: Comparator) -> &'static str {
    match comparator {
        Comparator::Less => "<",
        Comparator::LessOrEqual => "<=",
        Comparator::Equal => "=",
        Comparator::NotEqual => "<>",
        Comparator::GreaterOrEqual => ">=",
        Comparator::Greater => ">",
    }
}

fn sum<T: Default + PartialOrd>(terms: &Sum<T>, write: impl Fn(&T, &Term<T>) -> String) -> String {
    let signed = terms.iter().map(|(factor, term)| {
        format!(" {} {}", if *factor < T::default() { '-' } else { '+' }, write(factor, term))
    });
    signed.collect::<String>().trim_start_matches(" + ").trim_start().to_owned()
}

/// What an exact comparison counts, which only its columns still tell.
#[derive(Clone, Copy)]
enum Unit {
    Boolean,
    /// Days or microseconds.
    Time,
    /// Ten to the power of minus `scale`.
    Number {
        scale: i8,
    },
}

impl Unit {
    fn of<'a>(terms: impl Iterator<Item = &'a (i128, Term<i128>)>, query: &Query) -> Unit {
        let mut unit = Unit::Number { scale: 0 };
        for (factor, term) in terms {
            let Term::Column(source) = term else { continue };
            let shift = factor.abs().ilog10() as i8;
            unit = match query.data_type(*source) {
                DataType::Boolean => return Unit::Boolean,
                DataType::Date32 | DataType::Timestamp(..) => return Unit::Time,
                DataType::Decimal128(_, scale) => Unit::Number { scale: scale + shift },
                _ => Unit::Number { scale: shift },
            };
        }
        unit
    }
}

fn exact(factor: i128, term: &Term<i128>, unit: Unit, query: &Query) -> String {
    match (term, unit) {
        (Term::Literal(value), Unit::Boolean) => (*value != 0).to_string(),
        (Term::Literal(value), Unit::Time) => (value * factor).to_string(),
        (Term::Literal(value), Unit::Number { scale }) => {
            Decimal128Type::format_decimal(value * factor, Decimal128Type::MAX_PRECISION, scale)
        }
        (Term::Column(source), Unit::Time) if factor == 1 => since_1970(*source, query),
        (Term::Column(source), Unit::Time) => format!("{} * {factor}", since_1970(*source, query)),
        (Term::Column(source), _) => column(query, *source),
    }
}

fn since_1970(source: ColumnRef, query: &Query) -> String {
    let name = column(query, source);
    match query.data_type(source) {
        DataType::Date32 => format!("unix_date({name})"),
        DataType::Timestamp(_, Some(_)) => format!("unix_micros({name})"),
        DataType::Timestamp(_, None) => {
            format!("timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {name})")
        }
        _ => name,
    }
}

fn float(term: &Term<f64>, query: &Query) -> String {
    match *term {
        Term::Literal(value) => format!("{value:?}D"),
        Term::Column(at) if *query.data_type(at) == DataType::Float64 => column(query, at),
        Term::Column(at) => format!("CAST({} AS double)", column(query, at)),
    }
}

fn bytes(term: &Term<Vec<u8>>, other: &Term<Vec<u8>>, query: &Query) -> String {
    match (term, other) {
        (Term::Column(source), _) => column(query, *source),
        (Term::Literal(value), Term::Column(at)) if *query.data_type(*at) == DataType::Binary => {
            text::binary(value)
        }
        (Term::Literal(value), _) => text::string(&String::from_utf8_lossy(value)),
    }
}
