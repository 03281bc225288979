//! A figure as it reads in a sentence.

use std::str::FromStr;

use rust_decimal::{Decimal, RoundingStrategy};

use super::Unit;
use crate::facts::{NoFigure, refuse};

const SCALES: [(u64, &str); 3] =
    [(1_000_000_000_000, " trillion"), (1_000_000_000, " billion"), (1_000_000, " million")];
const SIGNS: [(&str, &str); 4] = [("USD", "$"), ("EUR", "€"), ("GBP", "£"), ("JPY", "¥")];
const MAX_DIGITS: u32 = 10;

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

/// What a formula's filters ask for. It changes how a figure is printed, and never what it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    scale: Option<(u64, &'static str)>,
    ratio: Option<Ratio>,
    pub digits: Option<u32>,
    /// For after a word such as "fell", which gives the sign.
    is_unsigned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ratio {
    Percent,
    BasisPoints,
    Times,
}

impl FromStr for Style {
    type Err = NoFigure;

    /// As in `millions | digits(2)`.
    fn from_str(filters: &str) -> Result<Self, NoFigure> {
        let mut style = Self::default();
        for filter in filters.split('|').map(|filter| filter.replace(char::is_whitespace, "").to_lowercase()) {
            let digits = filter.strip_prefix("digits(").and_then(|rest| rest.strip_suffix(')')?.parse().ok());
            match &*filter {
                "" => {}
                "whole" => style.scale = Some((1, "")),
                "thousands" => style.scale = Some((1000, " thousand")),
                "millions" => style.scale = Some(SCALES[2]),
                "billions" => style.scale = Some(SCALES[1]),
                "trillions" => style.scale = Some(SCALES[0]),
                "percent" => style.ratio = Some(Ratio::Percent),
                "bps" => style.ratio = Some(Ratio::BasisPoints),
                "times" => style.ratio = Some(Ratio::Times),
                "abs" => style.is_unsigned = true,
                _ if digits.is_some_and(|digits| digits <= MAX_DIGITS) => style.digits = digits,
                _ => {
                    return refuse(format!(
                        "There is no filter {filter:.40}. There are whole, thousands, millions, billions, trillions, \
                         percent, bps, times, abs, and digits(0) to digits({MAX_DIGITS})."
                    ));
                }
            }
        }
        Ok(style)
    }
}

impl Style {
    pub(super) fn check(self, unit: &Unit, look: Look) -> Result<(), NoFigure> {
        if self.ratio.is_some() && !unit.is_none() {
            refuse(format!("percent, bps and times are for a ratio, and this is in {unit}."))
        } else if self.scale.is_some() && unit.is_none() && (look != Look::Number || self.ratio.is_some()) {
            refuse("A scale such as millions is for an amount, and this is a ratio.")
        } else {
            Ok(())
        }
    }

    /// The same with its sign, which a changed figure may not share with the words around it.
    #[must_use]
    pub fn signed(self) -> Self {
        Self { is_unsigned: false, ..self }
    }
}

pub(super) fn print(value: Decimal, unit: &Unit, look: Look, style: Style) -> String {
    let (sign, size) = (if value < Decimal::ZERO && !style.is_unsigned { "-" } else { "" }, value.abs());
    let usual = match look {
        Look::Number | Look::Truth => None,
        Look::Percent => Some(Ratio::Percent),
        Look::Quotient if size < Decimal::TWO => Some(Ratio::Percent),
        Look::Quotient | Look::Multiple => Some(Ratio::Times),
    };
    let ratio = style.ratio.or(usual).and_then(|ratio| {
        let (factor, places, word) = match ratio {
            Ratio::Percent => (100, 1, "%"),
            Ratio::BasisPoints => (10_000, 0, " basis points"),
            Ratio::Times => (1, 1, "x"),
        };
        Some(grouped(size.checked_mul(factor.into())?, style.digits.unwrap_or(places)) + word)
    });
    let text = match ratio {
        _ if !unit.is_none() => amount(size, unit, style),
        _ if look == Look::Truth => (!value.is_zero()).to_string(),
        Some(ratio) => ratio,
        None => scaled(size, size.normalize().scale().min(2), style),
    };
    format!("{sign}{text}")
}

fn amount(size: Decimal, unit: &Unit, style: Style) -> String {
    let Some(currency) = unit.currencies().find(|currency| unit.power_of(currency) == 1) else {
        return format!("{} {unit}", scaled(size, size.normalize().scale().min(2), style));
    };
    let rest = unit.clone().times(&Unit::named(currency), -1);
    let is_per_share = rest == Unit::default().per_share();
    let has_cents = is_per_share || (size < Decimal::ONE_THOUSAND && !size.fract().is_zero());
    let number = scaled(size, if has_cents { 2 } else { 0 }, style);
    let rest = match rest.to_string() {
        _ if is_per_share || rest.is_none() => String::new(),
        rest => rest.strip_prefix("1/").map_or_else(|| format!(" {rest}"), |below| format!(" per {below}")),
    };
    match SIGNS.iter().find(|(code, _)| *code == currency) {
        Some((_, sign)) => format!("{sign}{number}{rest}"),
        None => format!("{currency} {number}{rest}"),
    }
}

fn scaled(size: Decimal, places: u32, style: Style) -> String {
    // What would round to 1,000.0 million is 1.0 billion.
    let reaches = |scale: u64| size >= Decimal::from(scale - scale / 20_000);
    let (scale, word) = style.scale.or(SCALES.into_iter().find(|(scale, _)| reaches(*scale))).unwrap_or((1, ""));
    let size = size / Decimal::from(scale);
    let is_many = style.scale.is_some() && size >= Decimal::ONE_HUNDRED;
    grouped(size, style.digits.unwrap_or(if scale == 1 { places } else { u32::from(!is_many) })) + word
}

/// With commas, and with more places where the usual ones would show a number that is not zero as zero.
pub fn grouped(size: Decimal, places: u32) -> String {
    let round = |places| size.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
    let places = (places..=MAX_DIGITS).find(|places| size.is_zero() || !round(*places).is_zero()).unwrap_or(places);
    let text = round(places).to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let point = if places > 0 { "." } else { "" };
    format!("{}{point}{fraction:0<width$}", groups.join(","), width = places as usize)
}
