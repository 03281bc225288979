//! Ticker symbols, in one spelling however they were written.

use std::{borrow::Cow, fmt, str::FromStr};

use chrono_tz::Tz;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

use super::{
    Venue, calendar,
    exchanges::{Exchange, has_word},
};
use crate::Refusal;

const MAX_LENGTH: usize = 16;
/// With an exchange's name around it.
const MAX_WRITTEN: usize = 40;
/// Share classes that brokers and funds write without their dot.
const JOINED_CLASSES: [&str; 20] = [
    "AGMA", "AKOA", "AKOB", "BFA", "BFB", "BIOB", "BRKA", "BRKB", "CRDA", "CRDB", "CWENA", "GEFB", "HEIA", "LENB",
    "MKCV", "MOGA", "MOGB", "PBRA", "UHALB", "WSOB",
];
/// What follows a New York symbol, besides a class or a series of preferred shares.
const OTHER_SHARES: &str = "WS WT UN RT RI WI PR";
/// What a coin or a currency is priced in.
const CURRENCIES: [&str; 8] = ["USDT", "USDC", "USD", "EUR", "GBP", "JPY", "BTC", "ETH"];
const PAIR_SOURCES: &str = "X C FX CRYPTO BINANCE BITSTAMP COINBASE KRAKEN";

/// A symbol such as `NVDA`, `BRK.B`, `7203.T` or `BTC.USD`. Case is ignored, a class may follow `.`, `-`, `/`, `_` or a
/// space, and an exchange may be named as in `TSX:T`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, example = "BRK.B")]
pub struct Ticker([u8; MAX_LENGTH]);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a ticker: write up to 16 letters and digits, with any share class after a dot, as in BRK.B")]
pub struct InvalidTicker(String);

impl Ticker {
    /// Upper case, with a dot before the class and before the exchange.
    pub fn as_str(&self) -> &str {
        let length = self.0.iter().position(|&byte| byte == 0).unwrap_or(MAX_LENGTH);
        std::str::from_utf8(&self.0[..length]).unwrap_or_default()
    }

    /// Whose days and hours it keeps. One that cannot be placed keeps New York's.
    pub fn venue(&self) -> Venue {
        // Every price asks, and nearly all are of letters alone.
        let is_plain = self.0.iter().all(|&byte| byte == 0 || byte.is_ascii_uppercase());
        if is_plain { Venue::NEW_YORK } else { self.place().unwrap_or(Venue::NEW_YORK) }
    }

    /// Reading is lenient, so that whatever is stored goes on opening. What is to be followed must also pass this.
    pub fn check(&self) -> Result<(), Refusal> {
        self.place().map(drop).ok_or_else(|| {
            Refusal::invalid(format!(
                "{self} cannot be placed on an exchange. Write it as in NVDA, BRK.B, 7203.T, TSX:T or BTC-USD."
            ))
        })
    }

    /// The symbol on the exchange that a file names beside it, if that exchange is known.
    pub fn on_exchange(self, name: &str) -> Option<Self> {
        let exchange = Exchange::named(&name.trim().to_uppercase(), self.as_str())?;
        if self.venue() == exchange.venue { Some(self) } else { Self::spelled(&on(exchange, self.as_str())) }
    }

    fn place(&self) -> Option<Venue> {
        let text = self.as_str();
        if text.starts_with('^') {
            return Some(Exchange::of_index(text).map_or(Venue::NEW_YORK, |exchange| exchange.venue));
        }
        let (symbol, suffix) = text.rsplit_once(['.', '=']).unwrap_or((text, ""));
        let is_a_share = suffix.len() < 2 || has_word(OTHER_SHARES, suffix) || suffix.starts_with("PR");
        match (text.contains('='), suffix) {
            _ if text.contains(':') => None,
            (true, "X") => Some(Venue::AllDay(Tz::UTC)),
            (true, "F") => Some(Venue::AllDay(calendar::ZONE)),
            (true, _) => None,
            _ if CURRENCIES.contains(&suffix) => Some(Venue::AllDay(Tz::UTC)),
            _ if is_new_york_class(symbol, suffix) => Some(Venue::NEW_YORK),
            _ => match Exchange::with_suffix(suffix, symbol).filter(|_| !suffix.is_empty()) {
                Some(exchange) => Some(exchange.venue),
                None => (is_a_share && text.starts_with(char::is_alphabetic)).then_some(Venue::NEW_YORK),
            },
        }
    }

    fn spelled(text: &str) -> Option<Self> {
        let mut spelling = [0; MAX_LENGTH];
        spelling.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self(spelling))
    }
}

/// Such as `MKC.V`, whose class is also an exchange's suffix, or a series of preferred shares.
fn is_new_york_class(symbol: &str, class: &str) -> bool {
    symbol.ends_with(".PR") || JOINED_CLASSES.iter().any(|joined| joined.strip_prefix(symbol) == Some(class))
}

/// Upper case, with a dot for each mark that can set a class off.
fn plain(written: &str) -> Option<String> {
    let mut spelling = String::with_capacity(written.len());
    for character in written.chars() {
        let follows_a_word = spelling.ends_with(|last: char| last.is_ascii_alphanumeric());
        spelling.push(match character {
            _ if character.is_ascii_alphanumeric() => character.to_ascii_uppercase(),
            '.' | '-' | '/' | '_' | ' ' if follows_a_word => '.',
            ':' | '=' | '&' if follows_a_word => character,
            '^' => character,
            _ => return None,
        });
    }
    spelling.ends_with(|last: char| last.is_ascii_alphanumeric()).then_some(spelling)
}

/// The one spelling of what is plain already. It gives its own results back unchanged.
fn resolved(text: &str) -> String {
    if let Some((code, symbol)) = text.split_once(':') {
        return match Exchange::with_code(code, symbol) {
            _ if has_word(PAIR_SOURCES, code) => pair(&symbol.replace('.', "")).unwrap_or_else(|| text.into()),
            Some(exchange) => on(exchange, symbol),
            None => text.into(),
        };
    }
    // As Bloomberg writes it, where UN is an exchange and no unit.
    let text = text.strip_suffix(".UN.EQUITY").or(text.strip_suffix(".EQUITY")).unwrap_or(text);
    let Some((symbol, code)) = text.rsplit_once('.') else { return in_new_york(text) };
    let exchange = Exchange::with_code(code, symbol).filter(|_| !is_new_york_class(symbol, code));
    exchange.map_or_else(|| text.into(), |exchange| on(exchange, symbol))
}

fn on(exchange: &Exchange, symbol: &str) -> String {
    let suffix = exchange.suffix;
    let symbol = symbol.strip_suffix(suffix).and_then(|rest| rest.strip_suffix('.')).unwrap_or(symbol);
    match exchange.digits {
        _ if suffix.is_empty() => resolved(symbol),
        Some(digits) => format!("{:0>digits$}.{suffix}", symbol.trim_start_matches('0')),
        None => format!("{symbol}.{suffix}"),
    }
}

fn in_new_york(symbol: &str) -> String {
    match symbol.split_at_checked(symbol.len().saturating_sub(1)) {
        Some((company, class)) if JOINED_CLASSES.contains(&symbol) => format!("{company}.{class}"),
        // No share has so long a symbol.
        _ => pair(symbol).filter(|_| symbol.len() > 5).unwrap_or_else(|| symbol.into()),
    }
}

fn pair(joined: &str) -> Option<String> {
    let split =
        |currency: &&'static str| Some((joined.strip_suffix(currency).filter(|coin| coin.len() > 1)?, *currency));
    CURRENCIES.iter().find_map(split).map(|(coin, currency)| format!("{coin}.{currency}"))
}

impl FromStr for Ticker {
    type Err = InvalidTicker;

    fn from_str(text: &str) -> Result<Self, InvalidTicker> {
        let invalid = || InvalidTicker(text.chars().take(2 * MAX_LENGTH).collect());
        let written = text.trim();
        let written = written.strip_prefix('$').unwrap_or(written);
        let is_usual = (1..=5).contains(&written.len()) && written.bytes().all(|byte| byte.is_ascii_uppercase());
        if is_usual && !(written.ends_with(['A', 'B', 'V']) && JOINED_CLASSES.contains(&written)) {
            return Self::spelled(written).ok_or_else(invalid);
        }
        let mut spelling = plain(written).filter(|_| written.len() <= MAX_WRITTEN).ok_or_else(invalid)?;
        // BAC-PA is a series of preferred shares, and MC.PA is in Paris.
        if let [.., b'-', b'P' | b'p', series] = written.as_bytes()
            && !series.eq_ignore_ascii_case(&b'R')
        {
            spelling.insert_str(spelling.len() - 1, "R.");
        }
        Self::spelled(&resolved(&spelling)).or_else(|| Self::spelled(&spelling)).ok_or_else(invalid)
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
    fn every_spelling_of_an_instrument_is_one_ticker_on_one_exchange() {
        for (spellings, ticker, zone) in [
            ("brk-b|BRK/B| brk b |$Brk_B|BRKB|NYSE:BRKB|BRK/B US Equity", "BRK.B", "America/New_York"),
            ("NASDAQ:ACME|acme.us|ACME.O|ACME UN Equity", "ACME", "America/New_York"),
            ("MKCV|MKC-V", "MKC.V", "America/New_York"),
            ("BAC-PA", "BAC.PR.A", "America/New_York"),
            ("09988.HK|HKEX:9988|9988 HK", "9988.HK", "Asia/Hong_Kong"),
            ("700.hk|00700.HK", "0700.HK", "Asia/Hong_Kong"),
            ("TSE:7203|TYO:7203|7203 JP Equity", "7203.T", "Asia/Tokyo"),
            ("TSX:T|TSE:T|TSX:T.TO", "T.TO", "America/Toronto"),
            ("EPA:MC|MC FP", "MC.PA", "Europe/Paris"),
            ("BTC-USD|btc/usd|BTCUSD|X:BTCUSD|COINBASE:BTC-USD", "BTC.USD", "UTC"),
        ] {
            for spelling in spellings.split('|').chain([ticker]) {
                let read = spelling.parse::<Ticker>().unwrap();
                assert_eq!((read.as_str(), read.venue().zone().name(), read.check()), (ticker, zone, Ok(())));
            }
        }
    }

    #[test]
    fn what_names_no_known_exchange_opens_but_cannot_be_followed() {
        for unplaced in ["TICKERS.TXT", "7203", "MOON:ACME", "NVDA.AMD", "ABCDEFGHIJKLMUSD.Z9"] {
            assert!(!unplaced.parse::<Ticker>().is_ok_and(|ticker| ticker.check().is_ok()), "{unplaced}");
        }
        for stored in ["MOON:ACME", "ABCDEFGHIJKLMUSD", "0", "0.HK", "US:US", "X:USD"] {
            let ticker = stored.parse::<Ticker>().unwrap();
            assert_eq!(ticker.as_str().parse().ok(), Some(ticker));
        }
    }

    #[test]
    fn text_that_is_no_symbol_is_refused() {
        for bad in ["", "$", ".B", "A..B", "A.", "A,B", "É", "A\0B", "<b>", "ABCDEFGHIJKLMNOPQ"] {
            assert!(bad.parse::<Ticker>().is_err(), "{bad}");
        }
    }
}
