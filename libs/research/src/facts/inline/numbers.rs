//! From the characters that a filing shows to the number that it means.

use rust_decimal::Decimal;

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// Nothing, for a format that is not known or text that does not fit it.
pub(super) fn read(text: &str, format: &str, scale: i32, is_negative: bool) -> Option<Decimal> {
    let format = format.rsplit(':').next().unwrap_or_default().replace('-', "");
    let shown = match format.as_str() {
        "" => digits(text, '.', "")?,
        "numdotdecimal" | "numcommadot" | "numspacedot" | "numdotdecimalin" | "numdotdecimalapos" => {
            digits(text, '.', ",'’")?
        }
        "numcommadecimal" | "numdotcomma" | "numspacecomma" | "numcomma" | "numcommadecimalapos" => {
            digits(text, ',', ".'’")?
        }
        "fixedzero" | "zerodash" | "numdash" => Decimal::ZERO,
        "numwordsen" => words(&text.to_lowercase())?.into(),
        _ => return None,
    };
    let value = shown.checked_mul(Decimal::from_scientific(&format!("1e{scale}")).ok()?)?;
    bounded(if is_negative { -value } else { value })
}

/// Leaves room for sums, so that no later arithmetic on facts can overflow.
pub(in crate::facts) fn bounded(value: Decimal) -> Option<Decimal> {
    (value.abs() < Decimal::from(10_u128.pow(21))).then(|| value.normalize())
}

fn digits(text: &str, point: char, separators: &str) -> Option<Decimal> {
    let kept = text.chars().filter(|next| !next.is_whitespace() && !separators.contains(*next));
    let plain = kept.map(|next| if next == point { Some('.') } else { next.is_ascii_digit().then_some(next) });
    plain.collect::<Option<String>>()?.parse().ok()
}

fn words(text: &str) -> Option<u64> {
    let place = |list: &str, word: &str| list.split(' ').zip(0..).find(|(known, _)| *known == word).map(|(_, at)| at);
    let (mut total, mut group) = (0_u64, None::<u64>);
    for word in text.split(|next: char| !next.is_alphabetic()).filter(|word| !matches!(*word, "" | "and")) {
        group = Some(match (word, place("thousand million billion trillion", word)) {
            ("no" | "none" | "nil", _) => 0,
            ("hundred", _) => group?.checked_mul(100)?,
            (_, Some(power)) => {
                total = total.checked_add(group?.checked_mul(1000_u64.pow(power + 1))?)?;
                0
            }
            _ => {
                let number = place(SMALL, word).or_else(|| Some(place(TENS, word)? * 10 + 20))?;
                group.unwrap_or(0).checked_add(number.into())?
            }
        });
    }
    total.checked_add(group?)
}
