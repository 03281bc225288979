//! A document's sections: a filing's items and exhibits, each in parts by its headings.

pub mod changes;
mod forms;
mod items;
mod lines;
mod parts;
#[cfg(test)]
mod tests;

use std::{ops::Range, sync::Arc};

use deskhand_events::{Refusal, shorten};

pub use self::parts::{Part, opening};
use self::{items::Heading, lines::lines};
use crate::sources::{Document, Sources, blocking};

/// What comes before the first item, what follows the last, and all of a document that has none.
const COVER: &str = "cover";
const SIGNATURES: &str = "signatures";
const WHOLE: &str = "all";
/// What stands between two items and belongs to neither.
const PART_III: &str = "part-III";
const OFFICERS: &str = "officers";
const LONG_BYTES: usize = 15_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// `1A` or `7`; in a 10-Q `I.2` or `II.1A`; in an 8-K `2.02` or `EX-99.1`.
    pub id: String,
    pub title: String,
    /// Its text, without its own heading.
    pub span: Range<usize>,
    /// The other items under the same heading.
    also: Vec<String>,
}

impl Section {
    /// What is no item can be read, but is listed only if it is long, as when the statements follow the signatures.
    pub fn is_listed(&self) -> bool {
        ![COVER, SIGNATURES, PART_III, OFFICERS].contains(&&*self.id) || self.span.len() > LONG_BYTES
    }
}

pub struct Outline {
    text: Arc<str>,
    /// In the document's order. No two have the same id.
    pub sections: Vec<Section>,
}

impl Sources {
    pub async fn outline(&self, document: &Document) -> Result<Outline, Refusal> {
        let text = self.text(document).await?;
        blocking(|| Outline::of(text)).await
    }
}

impl Outline {
    pub fn of(text: Arc<str>) -> Self {
        let plain =
            |id: &str, title: &str, span| Heading { id: id.into(), also: Vec::new(), title: title.into(), span };
        let exhibit = |line: lines::Line<'_>| Some(plain(line.exhibit()?, "Exhibit", line.span));
        let mut exhibits: Vec<_> = lines(&text, 0..text.len()).filter_map(exhibit).collect();
        let report_end = exhibits.first().map_or(text.len(), |first| first.span.start);
        let mut headings = items::find(&text[..report_end]);
        if let Some(last) = headings.last() {
            let signatures = lines(&text, last.span.end..report_end).find(lines::Line::is_signatures);
            headings.extend(signatures.map(|line| plain(SIGNATURES, "Signatures, and what follows them", line.span)));
        }
        let interlude = |pair: &[Heading]| {
            let mut between = lines(&text, pair[0].span.end..pair[1].span.start.max(pair[0].span.end));
            let (id, line) = match (&*pair[0].id, &*pair[1].id) {
                ("4", "5") => (OFFICERS, between.find(lines::Line::is_officers)?),
                (_, "10") => {
                    let part =
                        between.find(|line| line.is_part_heading() && line.part().is_some_and(|it| it.0 == "III"));
                    (PART_III, part.filter(|_| between.any(|line| !line.is_heading))?)
                }
                _ => return None,
            };
            Some(plain(id, line.words, line.span))
        };
        headings.extend(Vec::from_iter(headings.windows(2).filter_map(interlude)));
        headings.sort_by_key(|heading| heading.span.start);
        number_repeats(&mut exhibits);
        headings.append(&mut exhibits);
        match headings.first() {
            None => headings.push(plain(WHOLE, "The whole document", 0..0)),
            Some(first) if first.span.start > 0 => headings.insert(0, plain(COVER, "Cover and contents", 0..0)),
            Some(_) => {}
        }
        let ends = Vec::from_iter(headings.iter().skip(1).map(|next| next.span.start).chain([text.len()]));
        let section = |(Heading { id, also, title, span }, end): (Heading, usize)| Section {
            span: trimmed(&text, span.end.min(end)..end),
            id,
            title,
            also,
        };
        Self { sections: headings.into_iter().zip(ends).map(section).collect(), text }
    }

    /// Takes an id as people write it: `1a`, `Item 1A.`, or in a 10-Q a number that only one part has.
    pub fn section(&self, id: &str) -> Result<&Section, Refusal> {
        // An exhibit's id is its filer's, and can have any spaces, stops and letters.
        if let Some(section) = self.sections.iter().find(|section| section.id == id) {
            return Ok(section);
        }
        let wanted = id.to_ascii_uppercase().replace("ITEM", ".").replace("PART ", "");
        let wanted = Vec::from_iter(wanted.split([' ', '.', ',']).filter(|word| !word.is_empty())).join(".");
        let having = |fits: &dyn Fn(&String) -> bool| {
            Vec::from_iter(self.sections.iter().filter(|section| fits(&section.id) || section.also.iter().any(fits)))
        };
        let (exact, ending) = (having(&|id| id.eq_ignore_ascii_case(&wanted)), format!("I.{wanted}"));
        match (&exact[..], &having(&|id| id.ends_with(&ending))[..]) {
            ([section, ..], _) | ([], [section]) => Ok(section),
            _ => {
                let ids = Vec::from_iter(self.sections.iter().take(60).map(|section| &*section.id)).join(", ");
                Err(Refusal::not_found(format!("There is no section {:?}. There are: {ids}.", shorten(id, 40))))
            }
        }
    }

    pub fn text(&self, span: &Range<usize>) -> &str {
        &self.text[span.clone()]
    }

    pub fn characters(&self, span: &Range<usize>) -> usize {
        self.text(span).chars().count()
    }

    pub fn parts(&self, section: &Section) -> Vec<Part> {
        parts::divide(&self.text, section.span.clone())
    }

    /// `wanted` is a part's number, which counts from 1, a range such as `3-5`, or `all`.
    pub fn part_text(&self, section: &Section, wanted: &str) -> Result<&str, Refusal> {
        let parts = self.parts(section);
        let index = |number: &str| number.trim().parse::<usize>().ok()?.checked_sub(1);
        let (first, last) = wanted.split_once('-').unwrap_or((wanted, wanted));
        match index(first).zip(index(last)) {
            _ if wanted == WHOLE => Ok(self.text(&section.span)),
            Some((first, last)) if first <= last && first < parts.len() => {
                Ok(self.text(&(parts[first].span.start..parts[last.min(parts.len() - 1)].span.end)).trim_end())
            }
            _ => Err(Refusal::invalid(format!(
                "Section {} has parts 1 to {}. Give one, a range such as 1-2, or all.",
                section.id,
                parts.len()
            ))),
        }
    }
}

/// Two exhibits can have the same type. The second is then `EX-99~2`.
fn number_repeats(exhibits: &mut [Heading]) {
    let mut counts = std::collections::HashMap::<String, usize>::new();
    for exhibit in exhibits {
        let count = counts.entry(exhibit.id.replace('~', "-")).and_modify(|count| *count += 1).or_insert(1);
        exhibit.id = exhibit.id.replace('~', "-") + &if *count > 1 { format!("~{count}") } else { String::new() };
    }
}

/// Without blank lines at its ends, or the heading of the part of the filing that comes next.
fn trimmed(text: &str, span: Range<usize>) -> Range<usize> {
    let tail = text.floor_char_boundary(span.end.saturating_sub(200)).max(span.start);
    let is_whole_line = |line: &lines::Line<'_>| line.span.start > tail || tail == span.start;
    let last: Vec<_> = lines(text, tail..span.end).filter(is_whole_line).collect();
    let next_part = last.iter().rposition(lines::Line::is_part_heading);
    let next_part = next_part.filter(|at| last[at + 1..].iter().all(|line| line.is_heading));
    let body = text[span.start..next_part.map_or(span.end, |at| last[at].span.start)].trim_end();
    span.start + body.len() - body.trim_start_matches(['\n', '\r']).len()..span.start + body.len()
}
