//! Sizes as Spark's settings spell them. Every multiple is a power of two.

use anyhow::{Context, Result, ensure};

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

const PREFIXES: [&str; 6] = ["", "k", "m", "g", "t", "p"];

/// Reads `500g`, `10MB` or a plain number of bytes.
pub fn parse_bytes(text: &str) -> Result<u64> {
    let expected = || format!("`{text}` is not a size such as 512k, 10m or 500g");
    let lower = text.trim().to_ascii_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let suffix = &lower[number.len()..];
    let prefix = suffix.strip_suffix("ib").or(suffix.strip_suffix('b')).unwrap_or(suffix);
    let power = PREFIXES.iter().position(|known| *known == prefix).with_context(expected)?;
    let unit = KIB.pow(power as u32);
    let bytes = match number.trim().parse::<u64>() {
        Ok(whole) => whole.saturating_mul(unit),
        Err(_) => {
            let fraction = number.trim().parse::<f64>().ok().filter(|value| *value >= 0.0);
            (fraction.with_context(expected)? * unit as f64) as u64
        }
    };
    ensure!(i64::try_from(bytes).is_ok(), "`{text}` is more bytes than Spark can count");
    Ok(bytes)
}

/// The shortest exact spelling that Spark reads back: `64m`, `1500b`.
pub fn spell_bytes(bytes: u64) -> String {
    match (bytes.trailing_zeros() as usize / 10).min(PREFIXES.len() - 1) {
        power if power == 0 || bytes == 0 => format!("{bytes}b"),
        power => format!("{}{}", bytes >> (10 * power), PREFIXES[power]),
    }
}

/// A size for people, as in Spark's UI: `1.5 MiB`.
pub fn show_bytes(bytes: u64) -> String {
    match (bytes.max(1).ilog2() as usize / 10).min(PREFIXES.len() - 1) {
        0 => format!("{bytes} B"),
        power => {
            let value = bytes as f64 / KIB.pow(power as u32) as f64;
            format!("{value:.1} {}iB", PREFIXES[power].to_ascii_uppercase())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_in_spark() {
        let sizes = [("0", 0), ("7b", 7), ("10MB", 10 * MIB), (" 2k", 2048), ("1.5GiB", 3 << 29)];
        for (text, bytes) in sizes {
            assert_eq!(parse_bytes(text).unwrap(), bytes);
            assert_eq!(parse_bytes(&spell_bytes(bytes)).unwrap(), bytes);
        }
        for text in ["", "m", "-1", "10x", "nan", "9999999p"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_show_in_the_largest_unit() {
        assert_eq!([0, 1023, 3 << 19].map(show_bytes), ["0 B", "1023 B", "1.5 MiB"]);
    }
}
