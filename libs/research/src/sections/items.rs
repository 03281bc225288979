//! Finds where each item of a filing begins.
//!
//! Many lines look like an item's heading: the contents, an index, running headers, references. Each gets a weight,
//! and the heaviest sequence in which the items rise is taken.

use std::{collections::BTreeMap, ops::Range};

use super::{
    forms::Form,
    lines::{Line, MAX_HEADING_BYTES, lines},
};

/// Entries of an index are at most this far apart, in bytes.
const INDEX_GAP: usize = 1500;
const LEAST_INDEX_ENTRIES: usize = 4;
/// With fewer numbered headings, a report is taken to be one of those that have only a cross-reference index.
const LEAST_ITEMS: usize = 3;

#[derive(Clone)]
pub(super) struct Heading {
    pub id: String,
    /// The other items that it covers.
    pub also: Vec<String>,
    pub title: String,
    pub span: Range<usize>,
}

struct Candidate {
    heading: Heading,
    weight: u32,
    has_page: bool,
    /// The line below has a page, as when the contents list the statements under their item.
    heads_pages: bool,
}

pub(super) fn find(text: &str) -> Vec<Heading> {
    let form = Form::of(text);
    let numbered = heaviest_sequence(outside_indexes(candidates(text, form)), text.len());
    if numbered.len() >= LEAST_ITEMS || form == Form::Other {
        return numbered;
    }
    let titled = by_title(text, form);
    if titled.len() > numbered.len() { titled } else { numbered }
}

fn candidates(text: &str, form: Form) -> Vec<Candidate> {
    let (mut found, mut part) = (Vec::new(), "I");
    let mut lines = lines(text, 0..text.len()).peekable();
    while let Some(line) = lines.next() {
        if let Some((numeral, _)) = line.part().filter(|_| line.is_part_heading() || line.item().is_some()) {
            part = numeral;
        }
        found.extend(candidate(&line, lines.peek(), form, part));
    }
    found
}

fn candidate(line: &Line<'_>, next: Option<&Line<'_>>, form: Form, part: &str) -> Option<Candidate> {
    let item = line.item()?;
    let number = &item.numbers[0];
    // The title may have a line of its own.
    let below = next.filter(|next| item.title.is_empty() && next.words.len() <= MAX_HEADING_BYTES);
    let below =
        below.filter(|next| form.item_titled(number, next.words).is_some() || next.is_heading && next.item().is_none());
    let (last, title) = below.map_or((line, item.title), |next| (next, next.words));
    let known = form.item_titled(number, title);
    let (title, end) = match known.and_then(|(_, length)| run_in(title, length)).filter(|_| !last.is_heading) {
        Some((title, body)) => (title, last.words_at + last.words.len() - body.len()),
        None if last.words.len() > MAX_HEADING_BYTES => return None,
        None => (title, last.span.end),
    };
    let part = known.and_then(|(id, _)| Some(id.split_once('.')?.0)).unwrap_or(part);
    let id = |number: &String| if form == Form::Quarterly { format!("{part}.{number}") } else { number.clone() };
    let title = title.replace(" | ", " ").trim_end_matches(['.', ':', ' ']).to_owned();
    Some(Candidate {
        weight: 4 + 8 * u32::from(known.is_some()) + 4 * u32::from(line.is_heading) + 2 * u32::from(!title.is_empty()),
        has_page: last.ends_with_page(),
        heads_pages: next.is_some_and(Line::ends_with_page),
        heading: Heading {
            id: id(number),
            also: item.numbers[1..].iter().map(id).collect(),
            title,
            span: line.span.start..end,
        },
    })
}

/// Splits `Properties. We lease…` into the title and the text that follows on its line.
fn run_in(line: &str, known_bytes: usize) -> Option<(&str, &str)> {
    let stop = known_bytes + line[known_bytes..].find(['.', ':'])?;
    let (title, body) = (&line[..stop], line[stop + 1..].strip_prefix(' ')?.trim_start());
    let is_title = title.len() <= MAX_HEADING_BYTES / 2 && !title.contains(['”', '"']);
    (is_title && body.starts_with(char::is_uppercase)).then_some((title, body))
}

/// An index is a close run of entries with pages. Its entries that have none, as "Not applicable", go with it.
fn outside_indexes(candidates: Vec<Candidate>) -> Vec<Candidate> {
    let paged: Vec<_> = candidates.iter().filter(|it| it.has_page).map(|it| it.heading.span.start).collect();
    let runs = paged.chunk_by(|left, right| right - left <= INDEX_GAP).filter(|run| run.len() >= LEAST_INDEX_ENTRIES);
    let runs: Vec<_> = runs.map(|run| run[0]..=run[run.len() - 1]).collect();
    let is_indexed = |candidate: &Candidate| {
        let (at, reach) = (candidate.heading.span.start, if candidate.heads_pages { INDEX_GAP } else { 0 });
        runs.get(runs.partition_point(|run| *run.end() < at)).is_some_and(|run| *run.start() <= at + reach)
    };
    candidates.into_iter().filter(|candidate| !candidate.has_page && !is_indexed(candidate)).collect()
}

/// Sorts as items follow each other: `1`, `1A`, `2`, `10`; `I.4`, `II.1`; `2.02`, `9.01`.
fn order(id: &str) -> (usize, u32, String) {
    let number = id.trim_start_matches(['I', 'V', '.']);
    let rest = number.trim_start_matches(|character: char| character.is_ascii_digit());
    (id.len() - number.len(), number[..number.len() - rest.len()].parse().unwrap_or_default(), rest.into())
}

fn heaviest_sequence(candidates: Vec<Candidate>, end: usize) -> Vec<Heading> {
    // For each item, the heaviest sequence so far that ends with it. Heavier ones follow lighter ones.
    let mut best = BTreeMap::<(usize, u32, String), (u32, usize)>::new();
    let mut before = Vec::new();
    for (index, Candidate { heading, weight, .. }) in candidates.iter().enumerate() {
        // A real heading has text under it, where one in a list of contents has the next entry.
        let body =
            candidates.get(index + 1).map_or(end, |next| next.heading.span.start).saturating_sub(heading.span.end);
        let weight = weight + [4, 40, 400].iter().filter(|least| body >= **least).count() as u32;
        let place = order(&heading.id);
        let earlier = best.range(..place.clone()).next_back().map(|(_, earlier)| *earlier);
        let total = earlier.map_or(0, |(total, _)| total) + weight;
        before.push(earlier.map(|(_, index)| index));
        if best.get(&place).is_none_or(|(known, _)| total > *known) {
            while let Some((later, _)) = best.range(place.clone()..).next().filter(|(_, (known, _))| *known <= total) {
                best.remove(&later.clone());
            }
            best.insert(place, (total, index));
        }
    }
    let chosen = std::iter::successors(best.values().next_back().map(|(_, index)| *index), |index| before[*index]);
    let mut headings: Vec<_> = chosen.map(|index| candidates[index].heading.clone()).collect();
    headings.reverse();
    headings
}

/// Some reports have their own order and headings, and map them to items in an index of pages. There an item begins
/// at the heading that is its title, and of several at the one with the most text before the next.
fn by_title(text: &str, form: Form) -> Vec<Heading> {
    let heading = |line: Line<'_>| {
        let is_title = line.is_heading || !line.words.contains(char::is_lowercase);
        let is_title = is_title && line.words.len() <= MAX_HEADING_BYTES && !line.ends_with_page();
        let id = form.item_headed(line.words).filter(|_| is_title)?;
        Some(Heading { id: id.into(), also: Vec::new(), title: line.words.into(), span: line.span })
    };
    let mut found: Vec<_> = lines(text, 0..text.len()).filter_map(heading).collect();
    found.dedup_by(|later, earlier| later.id == earlier.id);
    let mut longest = BTreeMap::new();
    for (index, heading) in found.iter().enumerate() {
        let length = found.get(index + 1).map_or(text.len(), |next| next.span.start) - heading.span.end;
        let known = longest.entry(&heading.id).or_insert((length, index));
        *known = (length, index).max(*known);
    }
    let mut headings: Vec<_> = longest.into_values().map(|(_, index)| found[index].clone()).collect();
    headings.sort_by_key(|heading| heading.span.start);
    headings
}
