//! Fitting text without a font at hand: widths are Helvetica's, by class of letter.

/// A size in pixels, and the class that gives it in `chart.css`.
#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub class: &'static str,
    bold: bool,
}

pub const TITLE: Font = Font { size: 19.0, class: "title", bold: true };
pub const HEADING: Font = Font { size: 14.0, class: "heading", bold: true };
pub const STRONG: Font = Font { size: 12.0, class: "strong", bold: true };
pub const LEAD: Font = Font { size: 13.0, class: "lead", bold: false };
pub const LABEL: Font = Font { size: 12.0, class: "label", bold: false };
pub const NOTE: Font = Font { size: 11.0, class: "note", bold: false };

impl Font {
    pub fn line_height(self) -> f64 {
        (self.size * 1.35).round()
    }

    pub fn width(self, text: &str) -> f64 {
        text.chars().map(|letter| self.letter_width(letter)).sum()
    }

    fn letter_width(self, letter: char) -> f64 {
        let ems = match letter {
            'i' | 'l' | 'j' | '\'' | '|' => 0.23,
            ' ' | '.' | ',' | ':' | ';' | 'f' | 't' | 'I' | '/' | '·' => 0.28,
            'r' | '-' | '(' | ')' => 0.34,
            'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.88,
            'A'..='Z' => 0.7,
            ..='\u{24f}' => 0.56,
            _ => 1.0,
        };
        ems * self.size * if self.bold { 1.09 } else { 1.0 }
    }

    /// `text`, cut short with an ellipsis if it is wider than `width`.
    pub fn fit(self, text: &str, width: f64) -> String {
        if self.width(text) <= width {
            return text.to_owned();
        }
        let mut used = self.size;
        let kept = text.chars().take_while(|&letter| {
            used += self.letter_width(letter);
            used <= width
        });
        kept.chain(['…']).collect()
    }

    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if self.width(line) + self.width(" ") + self.width(word) <= width => {
                    line.extend([" ", word]);
                }
                _ => lines.push(self.fit(word, width)),
            }
        }
        lines
    }
}
