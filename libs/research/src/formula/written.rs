//! Figures as people write them: `$293.6 million`, `(3.2)%`, `40 basis points`.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};
use rust_decimal::Decimal;

use super::{Look, Unit};

static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let codes = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|INR|KRW|TWD|HKD|BRL|MXN|SEK|DKK|NOK";
    let pattern = format!(
        r"(?x)
        (?<open>\(\ ?)? (?<minus>[-−–])?
        (?: (?<currency>(?:US|C|CA|A|AU|HK|NT|R|S|MX|NZ)?\$|[€£¥₹₩]|{codes}) \s? )?
        (?<open2>\(\ ?)? (?<minus2>[-−])?
        (?<digits>[0-9]+(?:[,.][0-9]+)*|\.[0-9]+)
        (?<close>\ ?\))?
        (?: [\s-]* (?<scale>(?i:thousand|million|billion|trillion|mm|mn|bn))s?(?-u:\b) | (?<letter>[kKmMbBT])(?-u:\b) )?
        (?: \s* (?<percent>%|(?i:percentage\s+points?|per\s?cent)(?-u:\b))
          | [\s-]* (?<points>(?i:basis[\s-]points?|bps?))(?-u:\b)
          | (?<times>x|\s+times)(?-u:\b)
          | \s+ (?<measure>(?i:cents?|dollars|euros|yen|shares)|{codes})(?-u:\b) )?
        (?<close2>\))?"
    );
    Regex::new(&pattern).expect("a valid pattern")
});
static PER_SHARE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?i)\s*(per|a)\s+(\w+\s+){0,2}share(\W|$)").expect("a valid pattern"));

#[derive(Clone, Debug)]
pub(super) struct Written {
    pub value: Decimal,
    pub unit: Unit,
    pub look: Look,
    /// What its words of scale multiply its digits by.
    pub scale: Decimal,
    /// Of its digits.
    pub places: u32,
    pub place: Range<usize>,
}

/// Every whole figure in a part of the text.
pub(super) fn all(text: &str, within: Range<usize>) -> Vec<Written> {
    let found = FIGURE.captures_iter(&text[within.clone()]);
    found.filter_map(|found| read(text, within.start, &found)).collect()
}

/// The figure that is all of the text.
pub(super) fn whole(text: &str) -> Option<Written> {
    let [figure] = <[Written; 1]>::try_from(all(text, 0..text.len())).ok()?;
    let rest = PER_SHARE.replace(&text[figure.place.end..], "");
    (text[..figure.place.start].trim_matches([' ', '+']).is_empty() && rest.trim().is_empty()).then_some(figure)
}

/// A cell's stored number, with the unit that its format shows. Text is read as it is written.
pub(super) fn of_cell(stored: Option<Decimal>, shown: &str) -> Option<(Decimal, Unit, Look)> {
    let written = whole(&Vec::from_iter(shown.split_whitespace()).join(" "));
    let Some(stored) = stored else { return written.map(|written| (written.value, written.unit, written.look)) };
    let Some(written) = written else { return Some((stored, Unit::default(), Look::Number)) };
    // A format either shortens the number, as 1.2M for 1200000, or only names its scale, as 1.2M for 1.2.
    let digits = (written.value / written.scale).abs();
    let only_names = !digits.is_zero() && (stored.abs() - digits).abs() <= Decimal::new(5, written.places + 1);
    Some((if only_names { stored.checked_mul(written.scale)? } else { stored }, written.unit, written.look))
}

fn read(text: &str, offset: usize, found: &Captures) -> Option<Written> {
    let part = |name: &str| found.name(name).map(|part| part.start() + offset..part.end() + offset);
    let word = |name: &str| found.name(name).map(|part| part.as_str().to_lowercase());
    let digits = part("digits")?;
    let joins = |next: Option<char>| next.is_some_and(char::is_alphanumeric);
    let before = |at: usize| text[..at].chars().next_back();

    // A dash between two things is no minus, and a bracket counts only with its partner.
    let minus = part("minus2")
        .or(part("minus"))
        .filter(|minus| !joins(before(minus.start)) && before(minus.start) != Some('%'));
    let brackets = part("open2").or(part("open")).zip(part("close").or(part("close2")));
    let starts = [Some(digits.clone()), part("currency"), minus.clone(), brackets.clone().map(|(open, _)| open)];
    let start = starts.into_iter().flatten().map(|part| part.start).min()?;
    let ends = ["digits", "scale", "letter", "percent", "points", "times", "measure"].map(part);
    let end =
        ends.into_iter().chain([brackets.clone().map(|(_, close)| close)]).flatten().map(|part| part.end).max()?;
    let is_in_a_word =
        (start == digits.start && joins(before(start))) || (end == digits.end && joins(text[end..].chars().next()));
    if is_in_a_word || (brackets.is_none() && part("close").is_some() && end > digits.end) {
        return None;
    }

    let number = number(&text[digits])?;
    let mut scale = word("scale").or(word("letter")).map_or(Some(Decimal::ONE), |word| scale_of(&word))?;
    let measure = word("measure").unwrap_or_default();
    let (fraction, look) = match () {
        () if part("percent").is_some() => (2, Look::Percent),
        () if part("points").is_some() => (4, Look::Percent),
        () if part("times").is_some() => (0, Look::Multiple),
        () => (if measure.starts_with("cent") { 2 } else { 0 }, Look::Number),
    };
    scale *= Decimal::new(1, fraction);
    let mut unit =
        Unit::named(&unit_of(&word("currency").filter(|sign| sign != "$" || measure.len() != 3).unwrap_or(measure)));
    if unit.currencies().next().is_some() && PER_SHARE.is_match(&text[end..]) {
        unit = unit.per_share();
    }
    let value = number.checked_mul(scale)?;
    let value = if minus.is_some() || brackets.is_some() { -value } else { value };
    Some(Written { value, unit, look, scale, places: number.scale(), place: start..end })
}

/// Commas must part thousands, so that `1,5` and `1.234,56` are not misread.
fn number(digits: &str) -> Option<Decimal> {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3) && !fraction.contains([',', '.']);
    Decimal::from_str_exact(&digits.replace(',', "")).ok().filter(|number| is_grouped && number.scale() < 20)
}

pub(super) fn scale_of(word: &str) -> Option<Decimal> {
    let zeros = match word {
        "thousand" | "k" | "000" => 3,
        "million" | "mm" | "mn" | "m" => 6,
        "billion" | "bn" | "b" => 9,
        "trillion" | "t" => 12,
        _ => return None,
    };
    Some(10_i64.pow(zeros).into())
}

fn unit_of(sign: &str) -> String {
    let code = match sign {
        "shares" => return sign.into(),
        "$" | "us$" | "dollars" | "cent" | "cents" => "USD",
        "€" | "euros" => "EUR",
        "£" => "GBP",
        "¥" | "yen" => "JPY",
        "₹" => "INR",
        "₩" => "KRW",
        "rmb" => "CNY",
        "c$" | "ca$" => "CAD",
        "a$" | "au$" => "AUD",
        "hk$" => "HKD",
        "nt$" => "TWD",
        "r$" => "BRL",
        "s$" => "SGD",
        "mx$" => "MXN",
        "nz$" => "NZD",
        code => code,
    };
    code.to_uppercase()
}
