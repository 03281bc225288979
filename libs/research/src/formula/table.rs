//! What a table says about a bare number in it: its heading gives the scale, and the cells above it the sign.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;

use super::{
    Look, Unit,
    written::{self, Written},
};

/// How far above a row its table's heading can be, in lines of the table and in lines of text before it.
const ROWS: usize = 150;
const CAPTIONS: usize = 6;
/// A line this long, with no cells, is no row of a table, apart from one in every statement of cash flows.
const SENTENCE: usize = 100;

static SCALE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:(?-u:\b)in\s+|\(\s*\$?\s*)(thousand|million|billion|000)'?s(?-u:\b)[^)|\n]*")
        .expect("a valid pattern")
});
static SCALE_HINT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)(^|[^\d\s])\s*(thousand|million|billion)|['’(]000|[$€£]\s?(000|mm?|mn|bn?|k)(\W|$)";
    Regex::new(pattern).expect("a valid pattern")
});
static SHARES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(per\s+(\w+\s+){0,2})?shares?([^\w-]|$)").expect("a valid pattern"));
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)number of|count(\W|$)|stores (open|closed)|employees|%|percent|ratio(\W|$)|days|square f")
        .expect("a valid pattern")
});

pub(super) fn in_table(text: &str, found: &Written) -> Result<(Written, Option<String>), String> {
    let line_start = text[..found.place.start].rfind('\n').map_or(0, |at| at + 1);
    let before = &text[line_start..found.place.start];
    let Some((label, _)) = before.split_once('|') else { return Ok((found.clone(), None)) };
    let above = above(&text[..line_start]);
    let column = before.matches('|').count();
    let cells = above.iter().filter_map(|row| written::whole(row.split('|').nth(column)?.trim()));
    let signed: Vec<_> = cells.filter(|cell| cell.look == Look::Percent || !cell.unit.is_none()).collect();
    let shown = &text[found.place.clone()];
    let scaled = |scale: Decimal, unit: Unit, look, why: &str| {
        let value = found.value.checked_mul(scale).ok_or("The figure is too large.")?;
        Ok((Written { value, unit, look, ..found.clone() }, Some(format!("{shown} is {why}."))))
    };
    if found.unit.is_none() && !signed.is_empty() && signed.iter().all(|cell| cell.look == Look::Percent) {
        return scaled(Decimal::new(1, 2), Unit::default(), Look::Percent, "a percentage, as its column is");
    }
    let unit = signed.first().filter(|_| found.unit.is_none()).unwrap_or(found).unit.clone();
    let unclear = |heading: &str| {
        Err(format!(
            "It is unclear whether {heading:?} applies to {shown}. Use fact(), or cite a sentence that gives its scale."
        ))
    };

    // A row such as "Diluted" is explained by the row with no figures above it.
    let group = above.iter().find(|row| !row.contains('|')).filter(|_| label.split_whitespace().count() <= 3);
    let about = [Some(label), group.copied().filter(|group| !SCALE.is_match(group))];
    let shares = about.into_iter().flatten().find_map(|words| SHARES.captures(words));
    if found.places >= 2 && shares.as_ref().is_some_and(|shares| shares.get(1).is_some()) && !unit.is_none() {
        return Ok((Written { unit: unit.per_share(), ..found.clone() }, None));
    }
    let Some(heading) = [label].iter().chain(&above).find_map(|line| SCALE.captures(line)) else {
        // A scale that is worded some other way, or stated further up, may still be this table's.
        let near = [label].iter().chain(&above).find_map(|line| SCALE_HINT.find(line));
        return match near.or_else(|| SCALE.find_iter(&text[..line_start]).last().filter(|_| found.places < 2)) {
            Some(hint) => unclear(hint.as_str().trim()),
            _ => Ok((found.clone(), None)),
        };
    };
    let words = heading[0].trim_start_matches('(').trim();
    let scale = written::scale_of(&heading[1].to_lowercase()).unwrap_or(Decimal::ONE);
    // Some tables have no signs at all, and say "millions of dollars".
    let is_counted = above.iter().filter_map(|row| row.split('|').nth(column)).any(|cell| COUNT.is_match(cell));
    let is_in_dollars =
        signed.is_empty() && found.places == 0 && !is_counted && words.to_lowercase().contains("of dollars");
    let unit = if unit.is_none() && is_in_dollars && !label.contains('(') { Unit::named("USD") } else { unit };
    let excepts_shares = SHARES.captures_iter(words).any(|shares| shares.get(1).is_none());
    let is_doubtful = found.places >= 2 || unit.is_none() || (found.unit.is_none() && COUNT.is_match(label));
    let why = format!("read as {words:?}, by its table's heading");
    match shares {
        _ if is_doubtful => unclear(words),
        Some(_) if excepts_shares || found.unit.is_none() => unclear(words),
        _ => scaled(scale, unit, Look::Number, &why),
    }
}

/// The rows above in the same table and then its captions, nearest first, as far as one that gives a scale.
fn above(text: &str) -> Vec<&str> {
    let (mut lines, mut since_row, mut has_left) = (Vec::new(), 0, false);
    for line in text.lines().rev().take(ROWS) {
        let is_sentence = !line.contains('|') && line.len() > SENTENCE && !line.starts_with("Adjustments");
        has_left |= line.trim().is_empty() || is_sentence;
        since_row = if line.contains('|') { 0 } else { since_row + usize::from(!line.trim().is_empty()) };
        if since_row > CAPTIONS || (has_left && line.contains('|')) {
            break;
        }
        lines.extend(Some(line).filter(|line| !line.trim().is_empty()));
        if SCALE.is_match(line) {
            break;
        }
    }
    lines
}
