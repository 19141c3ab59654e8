//! How a file's bytes become records: its compression, encoding, separator and quoting.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use csv::{ByteRecord, Reader, ReaderBuilder};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::options::{CsvOptions, flag};
use super::quotes::QuoteCheck;
use crate::table::file::DataFile;
use crate::table::text::Kind;

const SEPARATORS: [u8; 4] = *b",;\t|";
const SAMPLE_BYTES: u64 = 1 << 16;
const SAMPLE_RECORDS: usize = 20;

pub struct Dialect {
    file: DataFile,
    gzipped: bool,
    encoding: Option<&'static Encoding>,
    pub separator: u8,
    escape: Option<u8>,
    /// The text before the header, in bytes and in lines.
    preamble: (u64, u64),
    /// Where the text starts in the file, if it is stored as it is read and can be entered anywhere.
    pub stored_at: Option<u64>,
}

impl Dialect {
    /// Settles what `options` leave open from the start of the file.
    pub fn of(file: &DataFile, options: &CsvOptions) -> Result<Dialect> {
        let mut dialect = Dialect {
            file: file.clone(),
            gzipped: file.starts_with(b"\x1f\x8b")?,
            encoding: options.encoding,
            separator: b',',
            escape: None,
            preamble: (0, 0),
            stored_at: None,
        };
        let mut sample = Vec::new();
        dialect.text()?.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let first_line = lines(&sample).next().unwrap_or_default();
        ensure!(!first_line.contains(&0), "it is neither Parquet nor CSV, plain or gzipped");

        let mut preamble: Vec<&[u8]> = lines(&sample)
            .enumerate()
            .take_while(|(at, line)| *at < options.skip_rows || is_preamble(line))
            .map(|(_, line)| line)
            .collect();
        let body = &sample[preamble.concat().len()..];
        dialect.escape = options.escape.or_else(|| backslash_escape(body)).filter(|&c| c != b'"');
        let declared = preamble.iter().find_map(|line| line.strip_prefix(b"sep=")?.first());
        dialect.separator = match options.separator.or(declared.copied()) {
            Some(separator) => separator,
            None => dialect.likeliest_separator(body)?,
        };
        if preamble.len() > options.skip_rows {
            preamble.pop_if(|line| dialect.is_header(line, body, options));
        }
        dialect.preamble = (preamble.concat().len() as u64, preamble.len() as u64);
        let bom: &[u8] = if file.starts_with(b"\xef\xbb\xbf")? { b"\xef\xbb\xbf" } else { b"" };
        if options.encoding.is_none() && file.starts_with(&[bom, &sample].concat())? {
            dialect.stored_at = Some(bom.len() as u64);
        }
        Ok(dialect)
    }

    /// The records from the header on, and how many bytes and lines of text come before them.
    pub fn records(&self) -> Result<(Reader<impl Read>, (u64, u64))> {
        let mut text = self.text()?;
        std::io::copy(&mut text.by_ref().take(self.preamble.0), &mut std::io::sink())?;
        let text = QuoteCheck::new(text, self.separator, self.escape, self.preamble.1 + 1);
        Ok((self.reader(self.separator, text), self.preamble))
    }

    /// The records from the one at `offset` in the file on.
    pub fn records_at(&self, offset: u64) -> Result<Reader<impl Read>> {
        Ok(self.reader(self.separator, self.file.read_from(offset)?))
    }

    fn text(&self) -> Result<impl Read + use<>> {
        let mut bytes = self.file.read_from(0)?;
        if self.gzipped {
            bytes = Box::new(MultiGzDecoder::new(bytes));
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(decoder.build(bytes))
    }

    fn reader<R: Read>(&self, separator: u8, text: R) -> Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).buffer_capacity(SAMPLE_BYTES as usize);
        builder.delimiter(separator).escape(self.escape).from_reader(text)
    }

    /// Whether `line`, such as `# of items,id`, only looks like a comment: it is as wide as the
    /// line below it, which has a number and so is no header, unless the user has said.
    fn is_header(&self, line: &[u8], below: &[u8], options: &CsvOptions) -> bool {
        let first = |text| self.reader(self.separator, text).into_byte_records().flatten().next();
        let (Some(names), Some(row)) = (first(line), first(below)) else { return false };
        let is_number =
            |field| str::from_utf8(field).is_ok_and(|it| Kind::of(it).data_type().is_numeric());
        line.starts_with(b"# ")
            && names.len() > 1
            && names.len() == row.len()
            && options.header.unwrap_or_else(|| row.iter().any(is_number))
    }

    /// The separator that cuts the first records into the same number of fields, and into the most.
    fn likeliest_separator(&self, sample: &[u8]) -> Result<u8> {
        let score = |separator| {
            let records = self.reader(separator, sample).into_byte_records().flatten();
            let widths: Vec<usize> = (records.filter(|record| !is_blank(record)))
                .take(SAMPLE_RECORDS)
                .map(|record| record.len())
                .collect();
            let header = widths.first().copied().filter(|&width| width > 1)?;
            Some((widths.iter().filter(|&&width| width == header).count(), header))
        };
        let mut ranked = SEPARATORS.map(|separator| (score(separator), separator));
        ranked.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        let [(best, first), (next_best, second), ..] = ranked;
        if best.is_some() && best == next_best {
            let (first, second) = (char::from(first), char::from(second));
            bail!(
                "both {first:?} and {second:?} could separate its fields: say which with {}",
                flag("sep=X")
            );
        }
        Ok(first)
    }
}

/// A line of nothing but separators and spaces, as spreadsheets save an empty row.
pub fn is_blank(record: &ByteRecord) -> bool {
    record.as_slice().iter().all(|byte| matches!(byte, b' ' | b'\t' | 0))
}

/// A comment, Excel's `sep=;`, or nothing.
fn is_preamble(line: &[u8]) -> bool {
    line.starts_with(b"# ") || line.starts_with(b"sep=") || line.trim_ascii().is_empty()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    text.split_inclusive(move |&byte| byte == end)
}

/// Spark writes a quote inside quotes as `\"`. In standard CSV those two can only end a field, or
/// be followed by a second quote.
fn backslash_escape(sample: &[u8]) -> Option<u8> {
    let goes_on = |next: u8| !SEPARATORS.contains(&next) && !b"\"\r\n".contains(&next);
    sample.windows(3).any(|three| three.starts_with(b"\\\"") && goes_on(three[2])).then_some(b'\\')
}
