//! Finds a quoted passage in its source, and reads the figure there. The source's own characters give the value,
//! so a quotation that stops short of "million" or of a bracket changes nothing.

use std::ops::Range;

use rust_decimal::Decimal;

use super::{
    Look, table,
    written::{self, Written},
};

/// How far around a passage a figure's signs and words can reach, in bytes.
const REACH: usize = 80;
/// How many places of one passage are compared.
const PLACES: usize = 50;

/// The figure, and a note if something outside the passage gave it its scale.
pub(super) fn find(text: &str, passage: &str, figure: &str) -> Result<(Written, Option<String>), String> {
    let Some(wanted) = written::whole(figure) else {
        return Err(format!(
            "{figure:?} is not one figure. Give it as the passage has it, such as \"$293.6 million\"."
        ));
    };
    let places = places(text, passage)?;
    let (mut readings, mut others) = (Vec::new(), Vec::new());
    for place in places {
        let figures = written::all(text, around(text, &place));
        for (at, found) in figures.iter().enumerate() {
            if found.place.end <= place.start || place.end <= found.place.start {
                continue;
            }
            let is_inside = place.start <= found.place.start && found.place.end <= place.end;
            if is_inside && is_same(found, &wanted) {
                readings.push(in_context(text, found, figures.get(at + 1))?);
            } else if !others.contains(&&text[found.place.clone()]) {
                others.push(&text[found.place.clone()]);
            }
        }
    }
    match &readings[..] {
        [] if others.is_empty() => Err("The passage has no figure in it.".into()),
        [] => Err(format!(
            "{figure:?} is not a whole figure inside the passage. There the source has: {}.",
            others.join("; ")
        )),
        [first, rest @ ..] if rest.iter().all(|other| other.0.value == first.0.value) => Ok(first.clone()),
        _ => Err("The passage is there more than once, with different scales. Quote more of it.".into()),
    }
}

/// Where a passage is, unless it cuts a word or a figure short.
pub(super) fn quoted(text: &str, passage: &str) -> Result<Range<usize>, String> {
    let is_in_word = |at: usize| {
        let is_letter = |next: Option<char>| next.is_some_and(char::is_alphanumeric);
        is_letter(text[..at].chars().next_back()) && is_letter(text[at..].chars().next())
    };
    let is_whole = |place: &Range<usize>| {
        let figures = written::all(text, around(text, place));
        let cuts =
            |at: usize| is_in_word(at) || figures.iter().any(|found| found.place.start < at && at < found.place.end);
        !cuts(place.start) && !cuts(place.end)
    };
    let whole = places(text, passage)?.into_iter().find(is_whole);
    whole.ok_or_else(|| "The passage starts or ends inside a word or a figure. Quote more of it.".into())
}

fn around(text: &str, place: &Range<usize>) -> Range<usize> {
    text.floor_char_boundary(place.start.saturating_sub(REACH))..text.ceil_char_boundary(place.end + REACH)
}

/// The currency may be left out, but not changed.
fn is_same(found: &Written, wanted: &Written) -> bool {
    let is_same_currency = wanted.unit.currencies().all(|currency| found.unit.power_of(currency) == 1);
    found.value == wanted.value && found.look == wanted.look && is_same_currency
}

fn in_context(text: &str, found: &Written, next: Option<&Written>) -> Result<(Written, Option<String>), String> {
    if found.scale != Decimal::ONE || found.look != Look::Number {
        return Ok((found.clone(), None));
    }
    // In "$1.2 to $1.5 billion" and "5-7%", the words at the end are for both.
    let is_range_end = |next: &&Written| {
        let between = text[found.place.end..next.place.start].trim();
        let digits = next.value / next.scale;
        let is_alike = found.unit == next.unit || next.unit.is_none() || found.unit.is_none();
        let is_near = found.value / Decimal::TEN < digits && digits / Decimal::TEN < found.value;
        matches!(between, "to" | "and" | "-" | "–" | "—") && next.scale != Decimal::ONE && is_alike && is_near
    };
    match next.filter(is_range_end) {
        Some(end) => {
            let unit = if found.unit.is_none() { end.unit.clone() } else { found.unit.clone() };
            let note = format!("{} takes its scale from {}.", &text[found.place.clone()], &text[end.place.clone()]);
            let value = found.value.checked_mul(end.scale).ok_or("The figure is too large.")?;
            Ok((Written { value, unit, look: end.look, ..found.clone() }, Some(note)))
        }
        None => table::in_table(text, found),
    }
}

/// What is compared: no spacing or bars between cells, and one kind of quote and of dash.
fn plain(letter: char) -> Option<char> {
    match letter {
        '|' | '\u{200b}' | '\u{ad}' | '\u{feff}' => None,
        '"' | '“' | '”' | '‘' | '’' | '`' | '„' => Some('\''),
        '‐'..='―' | '−' => Some('-'),
        _ => (!letter.is_whitespace()).then_some(letter.to_ascii_lowercase()),
    }
}

fn places(text: &str, passage: &str) -> Result<Vec<Range<usize>>, String> {
    let [source, wanted] = [text, passage].map(|text| text.chars().filter_map(plain).collect::<String>());
    let found: Vec<_> = source.match_indices(&wanted).take(PLACES).map(|(at, _)| at..at + wanted.len()).collect();
    if !found.is_empty() && !wanted.is_empty() {
        return Ok(in_text(text, &found));
    }
    let cuts: Vec<_> = wanted.char_indices().map(|(at, _)| at).collect();
    let matched = cuts.partition_point(|cut| source.contains(&wanted[..*cut])).saturating_sub(1);
    let start =
        cuts.get(matched).filter(|_| matched >= 12).and_then(|cut| source.find(&wanted[..*cut]).map(|at| at..at + cut));
    let hint = start.and_then(|start| in_text(text, &[start]).pop()).map(|place| {
        let from = text.ceil_char_boundary(place.start.max(place.end.saturating_sub(REACH)));
        format!(
            " Where it starts to differ, the source has: {:?}",
            &text[from..text.floor_char_boundary(place.end + REACH)]
        )
    });
    Err(format!("The passage is not in the source. Quote it exactly.{}", hint.unwrap_or_default()))
}

/// From places in the plain text, in order, to those in the text itself.
fn in_text(text: &str, places: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut found, mut start, mut plain_at) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        let Some(place) = places.get(found.len()) else { break };
        let Some(kept) = plain(letter) else { continue };
        if plain_at == place.start {
            start = at;
        }
        plain_at += kept.len_utf8();
        if plain_at == place.end {
            found.push(start..at + letter.len_utf8());
        }
    }
    found
}
