//! Ticker symbols, in one spelling however they were written.

use std::{borrow::Cow, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

const MAX_LENGTH: usize = 16;

/// A symbol such as `NVDA` or `BRK.B`. Case is ignored, and a class may follow `.`, `-`, `/`, `_` or a space.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, example = "BRK.B")]
pub struct Ticker([u8; MAX_LENGTH]);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a ticker: write up to 16 letters and digits, with any share class after a dot, as in BRK.B")]
pub struct InvalidTicker(String);

impl Ticker {
    /// Upper case, with a dot before the class.
    pub fn as_str(&self) -> &str {
        let length = self.0.iter().position(|&byte| byte == 0).unwrap_or(MAX_LENGTH);
        std::str::from_utf8(&self.0[..length]).unwrap_or_default()
    }
}

impl FromStr for Ticker {
    type Err = InvalidTicker;

    fn from_str(text: &str) -> Result<Self, InvalidTicker> {
        let invalid = || InvalidTicker(text.chars().take(2 * MAX_LENGTH).collect());
        let symbol = text.trim();
        let symbol = symbol.strip_prefix('$').unwrap_or(symbol).as_bytes();
        if symbol.len() > MAX_LENGTH || !symbol.last().is_some_and(u8::is_ascii_alphanumeric) {
            return Err(invalid());
        }
        let mut spelling = [0; MAX_LENGTH];
        for (index, &byte) in symbol.iter().enumerate() {
            let follows_a_word = index > 0 && symbol[index - 1].is_ascii_alphanumeric();
            spelling[index] = match byte {
                _ if byte.is_ascii_alphanumeric() => byte.to_ascii_uppercase(),
                b'.' | b'-' | b'/' | b'_' | b' ' if follows_a_word => b'.',
                b':' | b'=' | b'&' if follows_a_word => byte,
                b'^' => byte,
                _ => return Err(invalid()),
            };
        }
        Ok(Self(spelling))
    }
}

impl fmt::Display for Ticker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl fmt::Debug for Ticker {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Ticker {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Ticker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        Text::deserialize(deserializer)?.0.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_class_is_one_ticker() {
        for spelling in ["BRK.B", "brk-b", "BRK/B", " brk b ", "$Brk_B"] {
            assert_eq!(spelling.parse::<Ticker>().unwrap().as_str(), "BRK.B");
        }
    }

    #[test]
    fn text_that_is_no_symbol_is_refused() {
        for bad in ["", "$", ".B", "A..B", "A.", "A,B", "É", "A\0B", "<b>", "ABCDEFGHIJKLMNOPQ"] {
            assert!(bad.parse::<Ticker>().is_err(), "{bad}");
        }
    }
}
