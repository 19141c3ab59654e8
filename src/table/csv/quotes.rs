//! Finds a quote that is never closed. The CSV reader would run it on to the next quote in the
//! file, and take the rows between for one field.

use std::io::{self, Read};

/// Passes text through, and fails at such a quote.
pub struct QuoteCheck<R> {
    text: R,
    separator: u8,
    escape: Option<u8>,
    place: Place,
    line: u64,
    /// The line of the latest opening quote, and whether its field goes on to another.
    opened: u64,
    spans_lines: bool,
}

#[derive(Clone, Copy)]
enum Place {
    FieldStart,
    Plain,
    Quoted,
    AfterEscape,
    AfterQuote,
}

impl<R> QuoteCheck<R> {
    /// `text` starts a record, on line number `line`.
    pub fn new(text: R, separator: u8, escape: Option<u8>, line: u64) -> Self {
        let place = Place::FieldStart;
        QuoteCheck { text, separator, escape, place, line, opened: line, spans_lines: false }
    }

    fn step(&mut self, byte: u8) -> io::Result<()> {
        use Place::*;
        let ends_line = matches!(byte, b'\n' | b'\r');
        self.place = match (self.place, byte) {
            (FieldStart, b'"') => {
                (self.opened, self.spans_lines) = (self.line, false);
                Quoted
            }
            (Quoted, b'"') => AfterQuote,
            (Quoted, _) if Some(byte) == self.escape => AfterEscape,
            (Quoted | AfterEscape, _) | (AfterQuote, b'"') => Quoted,
            _ if ends_line || byte == self.separator => FieldStart,
            (AfterQuote, _) if self.spans_lines => return Err(self.unclosed()),
            _ => Plain,
        };
        self.spans_lines |= ends_line;
        self.line += u64::from(byte == b'\n');
        Ok(())
    }

    fn unclosed(&self) -> io::Error {
        io::Error::other(format!("line {}: a quote is opened and never closed", self.opened))
    }
}

impl<R: Read> Read for QuoteCheck<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        if length == 0 && matches!(self.place, Place::Quoted | Place::AfterEscape) {
            return Err(self.unclosed());
        }
        buffer[..length].iter().try_for_each(|&byte| self.step(byte))?;
        Ok(length)
    }
}
