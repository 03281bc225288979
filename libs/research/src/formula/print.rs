//! A figure as it reads in a sentence.

use rust_decimal::{Decimal, RoundingStrategy};

use super::Unit;

const SCALES: [(u64, &str); 3] =
    [(1_000_000_000_000, " trillion"), (1_000_000_000, " billion"), (1_000_000, " million")];
const SIGNS: [(&str, &str); 4] = [("USD", "$"), ("EUR", "€"), ("GBP", "£"), ("JPY", "¥")];

/// How a figure with no unit reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Number,
    Percent,
    /// One amount over another: a percentage while it is small, and then a multiple.
    Quotient,
    Multiple,
    Truth,
}

pub(super) fn print(value: Decimal, unit: &Unit, look: Look) -> String {
    let (sign, size) = (if value < Decimal::ZERO { "-" } else { "" }, value.abs());
    let percent = size.checked_mul(Decimal::ONE_HUNDRED);
    let text = match (look, percent) {
        _ if !unit.is_none() => amount(size, unit),
        (Look::Truth, _) => (!value.is_zero()).to_string(),
        (Look::Percent, Some(percent)) => digits(percent, 1) + "%",
        (Look::Quotient, Some(percent)) if size < Decimal::TWO => digits(percent, 1) + "%",
        (Look::Quotient | Look::Multiple, _) => digits(size, 1) + "x",
        _ => scaled(size, size.normalize().scale().min(2)),
    };
    format!("{sign}{text}")
}

fn amount(size: Decimal, unit: &Unit) -> String {
    let Some(currency) = unit.currencies().find(|currency| unit.power_of(currency) == 1) else {
        return format!("{} {unit}", scaled(size, size.normalize().scale().min(2)));
    };
    let rest = unit.clone().times(&Unit::named(currency), -1);
    let is_per_share = rest == Unit::default().per_share();
    let has_cents = is_per_share || (size < Decimal::ONE_THOUSAND && !size.fract().is_zero());
    let number = scaled(size, if has_cents { 2 } else { 0 });
    let rest = match rest.to_string() {
        _ if is_per_share || rest.is_none() => String::new(),
        rest => rest.strip_prefix("1/").map_or_else(|| format!(" {rest}"), |below| format!(" per {below}")),
    };
    match SIGNS.iter().find(|(code, _)| *code == currency) {
        Some((_, sign)) => format!("{sign}{number}{rest}"),
        None => format!("{currency} {number}{rest}"),
    }
}

fn scaled(size: Decimal, places: u32) -> String {
    // What would round to 1,000.0 million is 1.0 billion.
    let reaches = |scale: u64| size >= Decimal::from(scale - scale / 20_000);
    match SCALES.iter().find(|(scale, _)| reaches(*scale)) {
        Some((scale, word)) => digits(size / Decimal::from(*scale), 1) + word,
        None => digits(size, places),
    }
}

/// With commas, and with more places where the usual ones would show a number that is not zero as zero.
fn digits(size: Decimal, places: u32) -> String {
    let round = |places| size.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
    let places = (places..=10).find(|places| size.is_zero() || !round(*places).is_zero()).unwrap_or(places);
    let text = round(places).to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let point = if places > 0 { "." } else { "" };
    format!("{}{point}{fraction:0<width$}", groups.join(","), width = places as usize)
}
