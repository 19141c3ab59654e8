//! A key column from a CSV file has no type of its own, so it takes the other side's.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};

use super::{Source, is_opaque, text};

/// Gives two columns that are to be compared one type, if either is stored as text.
///
/// Where some values do not fit the other side's type, both columns become strings, so that no
/// value is lost or changed; the note that is returned says so.
pub fn align_keys(
    left: &mut Source,
    left_column: usize,
    right: &mut Source,
    right_column: usize,
) -> Result<Option<String>> {
    let mut left = Key { source: left, column: left_column };
    let mut right = Key { source: right, column: right_column };
    let are_integers = left.data_type().is_integer() && right.data_type().is_integer();
    let is_nested = is_opaque(left.field()) || is_opaque(right.field());
    if are_integers || is_nested || left.data_type() == right.data_type() {
        return Ok(None);
    }
    match (left.is_inferred(), right.is_inferred()) {
        (false, false) => Ok(None),
        (true, false) => left.follow(&mut right),
        (false, true) => right.follow(&mut left),
        (true, true) => reconcile(&mut left, &mut right).map(|()| None),
    }
}

/// Of two text columns, one with a value such as `007` or `x1` makes both strings.
fn reconcile(left: &mut Key, right: &mut Key) -> Result<()> {
    let (left_type, right_type) = (left.data_type().clone(), right.data_type().clone());
    let mut common = DataType::Utf8;
    if left_type != common && right_type != common {
        for (key, wanted) in [(&*left, right_type), (&*right, left_type)] {
            let is_better = common == DataType::Utf8 || wanted.is_integer();
            if is_better && key.try_as(&wanted)?.misfit.is_none() {
                common = wanted;
            }
        }
    }
    left.set_type(&common);
    right.set_type(&common);
    Ok(())
}

struct Key<'a> {
    source: &'a mut Source,
    column: usize,
}

/// How a text column reads as some type.
struct Trial {
    any_fits: bool,
    misfit: Option<String>,
}

impl Key<'_> {
    fn field(&self) -> &Field {
        self.source.schema().field(self.column)
    }

    fn data_type(&self) -> &DataType {
        self.field().data_type()
    }

    fn is_inferred(&self) -> bool {
        self.source.inferred[self.column]
    }

    fn set_type(&mut self, data_type: &DataType) {
        *self.source = self.source.with_type(self.column, data_type);
    }

    fn follow(&mut self, typed: &mut Key) -> Result<Option<String>> {
        let wanted = typed.data_type().clone();
        let trial = self.try_as(&wanted)?;
        let Some(misfit) = trial.misfit else {
            self.set_type(&wanted);
            return Ok(None);
        };
        let (name, other) = (self.field().name(), typed.field().name());
        let cause = format!(
            "key `{name}` holds text such as {misfit:?}, but the other side's `{other}` is {wanted}"
        );
        if !trial.any_fits {
            bail!("{cause}, and no value is of that type");
        }
        self.set_type(&DataType::Utf8);
        typed.set_type(&DataType::Utf8);
        Ok(Some(format!("{cause}, so both are compared as strings")))
    }

    fn try_as(&self, wanted: &DataType) -> Result<Trial> {
        let (any_fits, misfits) = (AtomicBool::new(false), Mutex::new(BTreeSet::new()));
        if !matches!(wanted, DataType::Utf8 | DataType::Binary) {
            self.source.as_text(self.column).for_each_chunk(&[self.column], |chunk| {
                let texts = chunk.column(0).as_string();
                let values = text::parse_or_null(texts, wanted);
                any_fits.fetch_or(values.null_count() < values.len(), Ordering::Relaxed);
                let misfit = text::first_misfit(texts, &values).map(str::to_owned);
                misfits.lock().expect("no holder panics").extend(misfit);
                Ok(())
            })?;
        }
        Ok(Trial { any_fits: any_fits.into_inner(), misfit: misfits.into_inner()?.pop_first() })
    }
}
