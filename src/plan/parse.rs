//! The syntax of `--where`: from SQL text to keys and comparisons of signed operands.

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlparser::ast::{self, BinaryOperator, DateTimeField, Expr, UnaryOperator, Value};
use sqlparser::dialect::SparkSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::names::{Scope, side_of};
use super::spec::typed_key;
use super::typing::{self, Operand, Signed};
use super::{Comparator, Comparison, JoinKey};
use crate::spark::{Side, Sides};
use crate::table::is_opaque;

/// Bounds the depth of the syntax tree, which is walked recursively.
const MAX_LENGTH: usize = 2_000;

#[derive(Default)]
pub(super) struct Conjunction {
    /// Equalities between a column of each side, which Spark joins on.
    pub keys: Vec<JoinKey>,
    pub comparisons: Vec<Comparison>,
}

pub(super) fn conjunction(text: &str, scope: Scope) -> Result<Conjunction> {
    ensure!(text.len() <= MAX_LENGTH, "a condition may be {MAX_LENGTH} bytes long at most");
    let mut parser = Parser::new(&SparkSqlDialect).try_with_sql(text)?;
    let expr = parser.parse_expr()?;
    parser.expect_token(&Token::EOF)?;
    let mut conjunction = Conjunction::default();
    conjunction.add(&expr, scope)?;
    Ok(conjunction)
}

impl Conjunction {
    fn add(&mut self, expr: &Expr, scope: Scope) -> Result<()> {
        match expr {
            Expr::Nested(inner) => self.add(inner, scope),
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                self.add(left, scope)?;
                self.add(right, scope)
            }
            Expr::Between { expr, negated: false, low, high } => {
                self.compare(expr, Comparator::GreaterOrEqual, low, scope)?;
                self.compare(expr, Comparator::LessOrEqual, high, scope)
            }
            Expr::BinaryOp { left, op, right } => {
                self.compare(left, comparator(op).ok_or_else(|| unsupported(expr))?, right, scope)
            }
            _ => Err(unsupported(expr)),
        }
    }

    fn compare(&mut self, a: &Expr, comparator: Comparator, b: &Expr, scope: Scope) -> Result<()> {
        let (first, second) = (operands(a, 1, scope)?, operands(b, 1, scope)?);
        match as_key(&first, &second, scope).filter(|_| comparator == Comparator::Equal) {
            Some(key) => self.keys.push(key),
            None => {
                let cannot = || format!("cannot compare `{a}` with `{b}`");
                let comparison =
                    typing::compare(first, comparator, second, scope).with_context(cannot)?;
                let is_regrouped = [a, b].into_iter().any(|half| has_later_sum(half, false));
                ensure!(
                    !(is_regrouped && matches!(comparison, Comparison::Float(..))),
                    "{}: doubles are added from left to right, so put the sum in brackets first",
                    cannot()
                );
                self.comparisons.push(comparison);
            }
        }
        Ok(())
    }
}

fn as_key(first: &[Signed], second: &[Signed], scope: Scope) -> Option<JoinKey> {
    let ([(1, Operand::Column(a))], [(1, Operand::Column(b))]) = (first, second) else {
        return None;
    };
    let columns = Sides::from_fn(|side| if side == a.side { a.index } else { b.index });
    (a.side != b.side).then(|| typed_key(scope, columns).ok())?
}

fn comparator(operator: &BinaryOperator) -> Option<Comparator> {
    Some(match operator {
        BinaryOperator::Lt => Comparator::Less,
        BinaryOperator::LtEq => Comparator::LessOrEqual,
        BinaryOperator::Eq => Comparator::Equal,
        BinaryOperator::NotEq => Comparator::NotEqual,
        BinaryOperator::GtEq => Comparator::GreaterOrEqual,
        BinaryOperator::Gt => Comparator::Greater,
        _ => return None,
    })
}

/// Flattens a sum, giving each operand the sign that it ends up with.
fn operands(expr: &Expr, sign: i8, scope: Scope) -> Result<Vec<Signed>> {
    let both = |left, right, right_sign| {
        Ok([operands(left, sign, scope)?, operands(right, right_sign, scope)?].concat())
    };
    match expr {
        Expr::Nested(expr) | Expr::UnaryOp { op: UnaryOperator::Plus, expr } => {
            operands(expr, sign, scope)
        }
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => operands(expr, -sign, scope),
        Expr::BinaryOp { left, op: BinaryOperator::Plus, right } => both(left, right, sign),
        Expr::BinaryOp { left, op: BinaryOperator::Minus, right } => both(left, right, -sign),
        _ => match operand(expr, scope)? {
            Operand::Column(column) if is_opaque(scope.field(column)) => {
                bail!("`{expr}` has a type that can be carried, but not compared")
            }
            operand => Ok(vec![(sign, operand)]),
        },
    }
}

/// Whether a sum follows a `+` or `-`. Flattening that would round doubles otherwise.
fn has_later_sum(expr: &Expr, follows: bool) -> bool {
    match expr {
        Expr::Nested(expr) | Expr::UnaryOp { expr, .. } => has_later_sum(expr, follows),
        Expr::BinaryOp { left, right, .. } => {
            follows || has_later_sum(left, false) || has_later_sum(right, true)
        }
        _ => false,
    }
}

fn operand(expr: &Expr, scope: Scope) -> Result<Operand> {
    let literal = match expr {
        Expr::Identifier(name) => {
            return Ok(Operand::Column(scope.unqualified(&Side::BOTH, &name.value)?));
        }
        Expr::CompoundIdentifier(parts) if parts.len() == 2 => {
            let side = side_of(&parts[0].value)
                .with_context(|| format!("`{expr}` names no table: they are called l and r"))?;
            return Ok(Operand::Column(scope.column(side, &parts[1].value)?));
        }
        Expr::Value(value) => match &value.value {
            Value::Number(digits, _) => Operand::number(digits),
            Value::Boolean(value) => Some(Operand::Boolean(*value)),
            other => other.clone().into_string().map(Operand::Text),
        },
        Expr::TypedString(typed) => match (&typed.data_type, typed.value.clone().into_string()) {
            (ast::DataType::Date, Some(text)) => Some(Operand::date(&text)?),
            (ast::DataType::Timestamp(..), Some(text)) => Some(Operand::timestamp(&text)?),
            _ => None,
        },
        Expr::Interval(interval) => Some(Operand::Interval(microseconds(interval)?)),
        _ => None,
    };
    literal.ok_or_else(|| unsupported(expr))
}

fn microseconds(interval: &ast::Interval) -> Result<i128> {
    let seconds = match (&interval.leading_field, &interval.last_field) {
        (Some(DateTimeField::Second | DateTimeField::Seconds), None) => Some(1),
        (Some(DateTimeField::Minute | DateTimeField::Minutes), None) => Some(60),
        (Some(DateTimeField::Hour | DateTimeField::Hours), None) => Some(3_600),
        (Some(DateTimeField::Day | DateTimeField::Days), None) => Some(86_400),
        _ => None,
    };
    match (interval.value.to_string().trim_matches('\'').parse::<i32>(), seconds) {
        (Ok(count), Some(seconds)) => Ok(i128::from(count) * seconds * 1_000_000),
        _ => bail!("write `{interval}` in whole seconds, minutes, hours or days: INTERVAL 5 DAYS"),
    }
}

fn unsupported(expr: &Expr) -> anyhow::Error {
    anyhow!("`{expr}` is not supported: use columns, literals, comparisons, BETWEEN, AND, + and -")
}
