//! How a CSV field becomes a value.

use std::borrow::Cow;

use chrono::{Datelike, NaiveDate};
use csv::ByteRecord;

use super::CsvOptions;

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

    /// `None` for a null. A date in the user's format is rewritten as `2024-01-31`.
    pub fn value<'a>(&self, field: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let value = if self.padded { field.trim_ascii() } else { field };
        if value.is_empty() || value == self.options.null_value.as_bytes() {
            return None;
        }
        Some(self.date(value).map_or(value.into(), |date| date.to_string().into_bytes().into()))
    }

    fn date(&self, value: &[u8]) -> Option<NaiveDate> {
        let format = self.options.date_format.as_ref()?;
        let date = NaiveDate::parse_from_str(str::from_utf8(value).ok()?, format).ok()?;
        // `%Y` takes fewer digits too, and would make a date of the version `1.2.3`.
        (date.year() >= 1000).then_some(date)
    }
}
