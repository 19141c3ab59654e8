//! How a CSV field becomes a value.

use std::borrow::Cow;

use chrono::{Datelike, NaiveDate};
use csv::ByteRecord;

use super::CsvOptions;
use crate::table::text::{Kind, is_grouped};

pub struct Cells {
    /// The header has a space after each separator, so spaces around values are only layout.
    padded: bool,
    options: CsvOptions,
}

impl Cells {
    pub fn new(header: &ByteRecord, options: &CsvOptions) -> Cells {
        let padded = header.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(b" "));
        Cells { padded, options: options.clone() }
    }

    /// `None` for a null. A date in the user's format is rewritten as `2024-01-31`, and in a
    /// `numeric` column a number with a decimal comma as `1234.5`.
    pub fn value<'a>(&self, field: &'a [u8], numeric: bool) -> Option<Cow<'a, [u8]>> {
        let value = self.text(field);
        if value.is_empty() || *value == *self.options.null_value.as_bytes() {
            return None;
        }
        let rewritten = match self.date(&value) {
            Some(date) => Some(date.to_string()),
            None if numeric && self.options.decimal == Some(b',') => with_decimal_point(&value),
            None => None,
        };
        Some(rewritten.map_or(value, |text| text.into_bytes().into()))
    }

    /// Without padding, and without the quotes that padding hid from the reader.
    pub fn text<'a>(&self, field: &'a [u8]) -> Cow<'a, [u8]> {
        match field.trim_ascii() {
            _ if !self.padded => field.into(),
            [b'"', quoted @ .., b'"'] if has_space_before_quote(field) => {
                String::from_utf8_lossy(quoted).replace("\"\"", "\"").into_bytes().into()
            }
            trimmed => trimmed.into(),
        }
    }

    /// The narrowest type of a value that is still as it was written.
    pub fn kind(&self, value: &str) -> Kind {
        let kind = Kind::of(value);
        if self.options.decimal != Some(b',') || kind == Kind::Timestamp {
            return kind;
        }
        with_decimal_point(value.as_bytes()).map_or(Kind::Text, |number| Kind::of(&number))
    }

    fn date(&self, value: &[u8]) -> Option<NaiveDate> {
        let format = self.options.date_format.as_ref()?;
        let date = NaiveDate::parse_from_str(str::from_utf8(value).ok()?, format).ok()?;
        // `%Y` takes fewer digits too, and would make a date of the version `1.2.3`.
        (date.year() >= 1000).then_some(date)
    }
}

/// The reader takes a quote for one only at the very start of a field.
pub fn has_space_before_quote(field: &[u8]) -> bool {
    field.starts_with(b" ") && field.trim_ascii_start().starts_with(b"\"")
}

/// `1.234,5` as `1234.5`. `None` if a point stands anywhere but between thousands.
fn with_decimal_point(value: &[u8]) -> Option<String> {
    let text = str::from_utf8(value).ok()?.trim_ascii();
    let (whole, fraction) = text.split_once(',').unwrap_or((text, ""));
    let fits = (!whole.contains('.') || is_grouped(whole)) && !fraction.contains('.');
    fits.then(|| text.replace('.', "").replace(',', "."))
}
