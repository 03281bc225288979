//! Numbers as exports and spreadsheets write them.

use std::borrow::Cow;

use rust_decimal::Decimal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

const CURRENCY_SIGNS: &str = "$€£¥₹₩₽₺₪¢";
const CURRENCY_CODES: [&str; 16] =
    ["USD", "US", "EUR", "GBP", "CHF", "JPY", "CAD", "AUD", "PLN", "SEK", "NOK", "DKK", "HKD", "INR", "zł", "kr"];
const SUFFIXES: [(&str, u32); 9] =
    [("Mio.", 6), ("Mio", 6), ("Mrd.", 9), ("Mrd", 9), ("K", 3), ("k", 3), ("M", 6), ("B", 9), ("T", 12)];

/// Whether a cell says that there is no value.
pub(super) fn is_blank(cell: &str) -> bool {
    ["", "-", "--", "–", "—", "null", "none", "n/a", "na", "nan"].iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Turns full-width characters, special spaces and the minus sign into their ASCII forms.
pub(super) fn narrow(cell: &str) -> Cow<'_, str> {
    let narrow = |character: char| match character {
        '！'..='～' => char::from_u32(character as u32 - 0xfee0).unwrap_or(character),
        '−' => '-',
        '’' => '\'',
        _ if character.is_whitespace() => ' ',
        _ => character,
    };
    if cell.is_ascii() { cell.into() } else { cell.chars().map(narrow).collect() }
}

/// Without a currency on either side.
fn bare(cell: &str) -> &str {
    let is_padding = |character: char| character == ' ' || CURRENCY_SIGNS.contains(character);
    let cell = cell.trim_matches(is_padding);
    let without = |code: &&str| cell.strip_prefix(code).or_else(|| cell.strip_suffix(code));
    let has_letters = cell.bytes().any(|byte| byte.is_ascii_alphabetic());
    has_letters.then(|| CURRENCY_CODES.iter().find_map(without)).flatten().unwrap_or(cell).trim_matches(is_padding)
}

impl DecimalMark {
    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    /// `None` unless the whole cell is a number whose thousands, if marked, come in threes.
    pub(super) fn parse(self, cell: &str) -> Option<Decimal> {
        let (point, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let cell = narrow(cell);
        let (is_negative, cell) = cell.strip_prefix('-').map_or((false, &*cell), |rest| (true, rest));
        let cell = bare(cell);
        let (digits, exponent) =
            cell.split_once(['e', 'E']).map_or((cell, None), |(digits, power)| (digits, Some(power)));
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        let mut groups = whole.split([thousands, ' ', '\'']);
        let mut plain = groups.next()?.to_owned();
        let may_group = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
        for group in groups {
            plain += Some(group).filter(|group| may_group && group.len() == 3)?;
        }
        if plain.len() + fraction.len() == 0 || !plain.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let plain = if fraction.is_empty() { plain } else { format!("0{plain}.{fraction}") };
        let value = match exponent {
            Some(power) => Decimal::from_scientific(&format!("{plain}e{}", power.parse::<i8>().ok()?)).ok()?,
            None => plain.parse().ok()?,
        };
        Some(if is_negative { -value } else { value })
    }

    /// Also takes `89.14M`.
    pub(super) fn parse_count(self, cell: &str) -> Option<Decimal> {
        let shortened = SUFFIXES.iter().find_map(|(suffix, zeros)| Some((cell.strip_suffix(suffix)?, *zeros)));
        let (digits, zeros) = shortened.unwrap_or((cell, 0));
        Some(self.parse(digits)?.checked_mul(10_u64.pow(zeros).into())?.normalize())
    }

    /// The mark that more cells need. Otherwise, the first cell that can be read both ways, if there is one.
    pub(super) fn infer<'a>(cells: impl Iterator<Item = &'a str>) -> Result<Self, Option<&'a str>> {
        let (mut lead, mut ambiguous) = (0_i64, None);
        for cell in cells {
            match (Self::Point.parse_count(cell), Self::Comma.parse_count(cell)) {
                (Some(_), None) => lead += 1,
                (None, Some(_)) => lead -= 1,
                (Some(one), Some(other)) if one != other => ambiguous = ambiguous.or(Some(cell)),
                _ => {}
            }
            if lead.abs() > 1000 {
                break;
            }
        }
        match lead {
            0 => Err(ambiguous),
            1.. => Ok(Self::Point),
            _ => Ok(Self::Comma),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark::*, *};

    #[test]
    fn a_number_is_read_exactly_or_not_at_all() {
        for (mark, cell, value) in [
            (Point, "$1,234.50", Some("1234.50")),
            (Point, "USD 1'234.5", Some("1234.5")),
            (Point, "6.14E+01", Some("61.4")),
            (Point, "１２.５", Some("12.5")),
            (Comma, "1\u{a0}234,5 €", Some("1234.5")),
            (Comma, "1.458.905", Some("1458905")),
            (Point, "12,5", None),
            (Point, "0,125", None),
            (Point, "about 12", None),
            (Point, "3.8%", None),
            (Point, "1e99", None),
        ] {
            assert_eq!(mark.parse(cell), value.map(|value| value.parse().unwrap()), "{cell}");
        }
    }

    #[test]
    fn three_digits_after_a_mark_settle_nothing() {
        assert_eq!(DecimalMark::infer(["1.234", "12"].into_iter()), Err(Some("1.234")));
        assert_eq!(DecimalMark::infer(["1.234", "12,5"].into_iter()), Ok(Comma));
    }
}
