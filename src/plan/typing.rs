//! The types of `--where`: brings both halves of a comparison to one unit, or refuses.

use anyhow::{Context, Result, bail, ensure};
use arrow_array::types::{Date32Type, TimestampMicrosecondType};
use arrow_cast::parse::Parser;
use arrow_schema::{DataType, TimeUnit};

use super::names::Scope;
use super::{ColumnRef, Comparator, Comparison, Sum, Term, nearest_double};
use crate::spark::type_name;

const MICROSECONDS_PER_DAY: i128 = 86_400_000_000;

/// An operand, and 1 or -1 for whether it is added or subtracted.
pub(super) type Signed = (i8, Operand);

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Column(ColumnRef),
    Decimal { unscaled: i128, scale: i32 },
    Double(f64),
    Boolean(bool),
    Text(String),
    Date(i32),
    Timestamp(i64),
    Interval(i128),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Exact { scale: i32 },
    Float,
    Boolean,
    Bytes,
    Date,
    Timestamp,
    Interval,
}

impl Operand {
    /// As in Spark, only a number with an exponent is a double.
    pub fn number(text: &str) -> Option<Operand> {
        if text.contains(['e', 'E']) {
            return text.parse().ok().filter(|value: &f64| value.is_finite()).map(Operand::Double);
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let unscaled = format!("{whole}{fraction}").parse().ok()?;
        Some(Operand::Decimal { unscaled, scale: fraction.len() as i32 })
    }

    pub fn date(text: &str) -> Result<Operand> {
        Date32Type::parse(text).map(Operand::Date).with_context(|| format!("'{text}' is no date"))
    }

    pub fn timestamp(text: &str) -> Result<Operand> {
        let parsed = TimestampMicrosecondType::parse(text).map(Operand::Timestamp);
        parsed.with_context(|| format!("'{text}' is no timestamp"))
    }

    fn data_type(&self, scope: Scope) -> DataType {
        match self {
            Operand::Column(column) => scope.field(*column).data_type().clone(),
            Operand::Decimal { scale: 0, .. } => DataType::Int64,
            Operand::Decimal { scale, .. } => DataType::Decimal128(38, (*scale).min(127) as i8),
            Operand::Double(_) => DataType::Float64,
            Operand::Boolean(_) => DataType::Boolean,
            Operand::Text(_) => DataType::Utf8,
            Operand::Date(_) => DataType::Date32,
            Operand::Timestamp(_) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Operand::Interval(_) => DataType::Duration(TimeUnit::Microsecond),
        }
    }

    fn kind(&self, scope: Scope) -> Kind {
        match self.data_type(scope) {
            DataType::Decimal128(_, scale) => Kind::Exact { scale: scale.into() },
            DataType::Boolean => Kind::Boolean,
            DataType::Date32 => Kind::Date,
            DataType::Timestamp(..) => Kind::Timestamp,
            DataType::Duration(_) => Kind::Interval,
            other if other.is_integer() => Kind::Exact { scale: 0 },
            other if other.is_floating() => Kind::Float,
            _ => Kind::Bytes,
        }
    }

    /// The operand's stored value, and a bound on its magnitude.
    fn exact(&self, scope: Scope) -> (Term<i128>, f64) {
        let literal = |value: i128| (Term::Literal(value), value.unsigned_abs() as f64);
        match *self {
            Operand::Column(column) => match scope.field(column).data_type() {
                DataType::Decimal128(digits, _) => {
                    (Term::Column(column), 10f64.powi((*digits).into()))
                }
                _ => (Term::Column(column), i64::MAX as f64),
            },
            Operand::Decimal { unscaled: value, .. } | Operand::Interval(value) => literal(value),
            Operand::Boolean(value) => literal(value.into()),
            Operand::Date(days) => literal(days.into()),
            Operand::Timestamp(microseconds) => literal(microseconds.into()),
            Operand::Double(_) | Operand::Text(_) => unreachable!("compared in their own types"),
        }
    }
}

pub(super) fn compare(
    first: Vec<Signed>,
    comparator: Comparator,
    second: Vec<Signed>,
    scope: Scope,
) -> Result<Comparison> {
    let halves = Halves { halves: [first, second], comparator, scope }.with_times_parsed()?;
    let is_number = |kind| matches!(kind, Kind::Exact { .. } | Kind::Float);
    if halves.are_single(Kind::Bytes) {
        Ok(halves.bytes())
    } else if halves.are_single(Kind::Boolean) {
        halves.exact(|_| Some(1))
    } else if halves.kinds().all(is_number) {
        if halves.has(Kind::Float) { halves.floats() } else { halves.decimals() }
    } else if halves.are_times() {
        halves.times()
    } else {
        let types = halves.operands().map(|operand| type_name(&operand.data_type(scope)));
        bail!("their types do not go together ({})", types.collect::<Vec<_>>().join(", "))
    }
}

/// The two halves of one comparison.
struct Halves<'a> {
    halves: [Vec<Signed>; 2],
    comparator: Comparator,
    scope: Scope<'a>,
}

impl Halves<'_> {
    fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.halves.iter().flatten().map(|(_, operand)| operand)
    }

    fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.operands().map(|operand| operand.kind(self.scope))
    }

    fn has(&self, kind: Kind) -> bool {
        self.kinds().any(|other| other == kind)
    }

    fn are_single(&self, kind: Kind) -> bool {
        self.halves.iter().all(|half| matches!(half[..], [(1, _)]))
            && self.kinds().all(|other| other == kind)
    }

    /// A quoted text beside a date or a timestamp is one too.
    fn with_times_parsed(mut self) -> Result<Self> {
        let parse = match (self.has(Kind::Timestamp), self.has(Kind::Date)) {
            (true, _) => Operand::timestamp,
            (_, true) => Operand::date,
            _ => return Ok(self),
        };
        for (_, operand) in self.halves.iter_mut().flatten() {
            if let Operand::Text(text) = operand {
                *operand = parse(text)?;
            }
        }
        Ok(self)
    }

    /// Whether both halves are points in time, or both are spans. Integers count days, which
    /// Spark adds to dates but not to timestamps.
    fn are_times(&self) -> bool {
        let is_point = |kind| matches!(kind, Kind::Date | Kind::Timestamp);
        let is_days = |kind| kind == Kind::Exact { scale: 0 } && !self.has(Kind::Timestamp);
        let points = self.halves.each_ref().map(|half| -> i32 {
            let points = half.iter().filter(|(_, operand)| is_point(operand.kind(self.scope)));
            points.map(|(sign, _)| i32::from(*sign)).sum()
        });
        self.kinds().all(|kind| is_point(kind) || is_days(kind) || kind == Kind::Interval)
            && matches!(points, [0, 0] | [1, 1])
    }

    fn times(&self) -> Result<Comparison> {
        let is_fine = |kind| matches!(kind, Kind::Timestamp | Kind::Interval);
        let day = if self.kinds().any(is_fine) { MICROSECONDS_PER_DAY } else { 1 };
        self.exact(|kind| Some(if is_fine(kind) { 1 } else { day }))
    }

    fn decimals(&self) -> Result<Comparison> {
        let finest = self.kinds().map(Kind::scale).max().unwrap_or(0);
        self.exact(|kind| 10i128.checked_pow(finest.abs_diff(kind.scale())))
    }

    /// Refuses sums that could leave 128 bits, so that the engine need not check each row.
    fn exact(&self, unit: impl Fn(Kind) -> Option<i128>) -> Result<Comparison> {
        const TOO_WIDE: &str = "the values could need more than 38 digits";
        let sum = |half: &[Signed]| -> Result<Sum<i128>> {
            let (mut terms, mut bound) = (Vec::new(), 0.0);
            for (sign, operand) in half {
                let factor = unit(operand.kind(self.scope)).context(TOO_WIDE)?;
                let (term, magnitude) = operand.exact(self.scope);
                bound += magnitude * factor as f64;
                terms.push((i128::from(*sign) * factor, term));
            }
            ensure!(bound < i128::MAX as f64, TOO_WIDE);
            Ok(terms)
        };
        Ok(Comparison::Exact(sum(&self.halves[0])?, self.comparator, sum(&self.halves[1])?))
    }

    fn floats(&self) -> Result<Comparison> {
        ensure!(
            self.halves.iter().all(|half| self.adds_as_doubles(half)),
            "Spark adds two decimals, or two floats, in their own type, and joinlab only as \
             doubles: write a double first, as in 0e0 + a + b"
        );
        let term = |(sign, operand): &Signed| {
            let (sign, scale) = (f64::from(*sign), 10f64.powi(operand.kind(self.scope).scale()));
            match *operand {
                Operand::Column(column) => (sign * scale, Term::Column(column)),
                Operand::Decimal { unscaled, .. } => {
                    (sign, Term::Literal(nearest_double(unscaled, scale)))
                }
                Operand::Double(value) => (sign, Term::Literal(value)),
                _ => unreachable!("only numbers are compared as doubles"),
            }
        };
        let [first, second] = self.halves.each_ref().map(|half| half.iter().map(term).collect());
        Ok(Comparison::Float(first, self.comparator, second))
    }

    /// Whether doubles give Spark's sum. From the first double on, Spark's sum is one too.
    fn adds_as_doubles(&self, half: &[Signed]) -> bool {
        let kinds = half.iter().map(|(_, operand)| operand.kind(self.scope));
        let exact = Vec::from_iter(kinds.take_while(|&kind| kind != Kind::Float));
        let is_single = |(_, it): &Signed| it.data_type(self.scope) == DataType::Float32;
        let adds_decimals = exact.len() > 1 && exact.iter().any(|kind| kind.scale() != 0);
        !adds_decimals && !half.get(..2).is_some_and(|pair| pair.iter().all(is_single))
    }

    fn bytes(&self) -> Comparison {
        let [first, second] = self.halves.each_ref().map(|half| match &half[0].1 {
            Operand::Column(column) => Term::Column(*column),
            Operand::Text(text) => Term::Literal(text.clone().into_bytes()),
            _ => unreachable!("only text is compared as bytes"),
        });
        Comparison::Bytes(first, self.comparator, second)
    }
}

impl Kind {
    fn scale(self) -> i32 {
        if let Kind::Exact { scale } = self { scale } else { 0 }
    }
}
