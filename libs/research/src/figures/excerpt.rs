//! Finds the place in its document where a figure's source stands.

use std::{ops::Range, sync::Arc};

use deskhand_events::{BlobId, Name, Refusal, market::Ticker, note::Source};
use rust_decimal::Decimal;

use super::Figures;
use crate::{
    facts::Facts,
    sources::{Document, Viewpoint, blocking},
};

/// On each side of the place.
const CONTEXT_BYTES: usize = 3000;
/// They stand around a tag while its page is turned into text. No document has a use for them.
const MARKS: [char; 2] = ['\u{f8f0}', '\u{f8f1}'];

/// A part of a document's text, as a person sees it.
pub struct Excerpt {
    pub document: Document,
    pub before: String,
    pub marked: String,
    pub after: String,
    /// False where the document has no tag for the figure, so that its digits were looked for.
    pub is_exact: bool,
}

impl Figures {
    /// `ticker` is the company that the figure was asked of, if it was.
    pub async fn excerpt(&self, project: &Name, ticker: Option<Ticker>, source: &Source) -> Result<Excerpt, Refusal> {
        let (view, sources) = (Viewpoint::new(project, None), &self.sources);
        let hash = source.hash.clone().and_then(|hash| BlobId::try_from(hash).ok());
        let hash = hash.ok_or_else(|| Refusal::not_found("A price or an estimate has no document."))?;
        // What was read was a copy in the company's facts, so the filing itself may not be here yet.
        let is_copy = source.concept.is_some() && source.place.is_none();
        let document = if is_copy {
            let listed = match ticker {
                Some(ticker) => sources.company(&view, ticker.as_str(), source.filed).await?.filings,
                None => Vec::new(),
            };
            match listed.iter().find(|filing| filing.accession == source.source) {
                Some(filing) => sources.filing(&view, filing).await?,
                None => sources.document(&view, &source.source).await?,
            }
        } else {
            sources.version(project, &source.source, hash).await?
        };
        let tagged = if source.concept.is_some() { self.tagged(&document, source).await? } else { None };
        let (text, place) = match tagged {
            Some((text, place)) => (text, Some(place)),
            None => (sources.text(&document).await?, source.place.clone().filter(|_| source.concept.is_none())),
        };
        let place = place.filter(|place| text.get(place.clone()).is_some());
        let is_exact = place.is_some();
        let place = place.or_else(|| by_digits(&text, source)).ok_or_else(|| {
            Refusal::not_found(format!("The text of {} does not show this figure. Open it whole.", document.name()))
        })?;
        let start = text.floor_char_boundary(place.start.saturating_sub(CONTEXT_BYTES));
        let start = text[start..place.start].find('\n').filter(|_| start > 0).map_or(start, |at| start + at + 1);
        let end = text.ceil_char_boundary(place.end + CONTEXT_BYTES);
        let end = text[place.end..end].rfind('\n').filter(|_| end < text.len()).map_or(end, |at| place.end + at);
        let [before, marked, after] =
            [start..place.start, place.clone(), place.end..end].map(|part| text[part].replace(MARKS, ""));
        Ok(Excerpt { document, before, marked, after, is_exact })
    }

    /// The document's text, and where in it the fact's tag is shown.
    async fn tagged(&self, document: &Document, source: &Source) -> Result<Option<(Arc<str>, Range<usize>)>, Refusal> {
        let _parser = self.memory.parsers.acquire().await;
        let (bytes, source) = (self.sources.bytes(document).await?, source.clone());
        let mark = move || {
            let place = source.place.clone().or_else(|| tag_of(&Facts::read(&bytes).ok()?, &source))?;
            let (page, ..) = encoding_rs::UTF_8.decode(&bytes);
            let [open, close] = MARKS.map(u32::from);
            let (before, tag, after) = (page.get(..place.start)?, page.get(place.clone())?, page.get(place.end..)?);
            Some(format!("{before}&#{open};{tag}&#{close};{after}"))
        };
        let Some(page) = blocking(mark).await? else { return Ok(None) };
        let text = document.read(page.into()).await?;
        let place = text.find(MARKS[0]).zip(text.find(MARKS[1])).filter(|(start, end)| start < end);
        Ok(place.map(|(start, end)| (text, start..end)))
    }
}

/// A statement's row is preferred to a mention in prose.
fn tag_of(facts: &Facts, source: &Source) -> Option<Range<usize>> {
    let same = facts.all().filter(|(concept, fact)| {
        Some(*concept) == source.concept.as_deref()
            && fact.members.is_empty()
            && fact.value == source.value
            && source.dates.as_ref() == Some(&fact.span.to_string())
    });
    let shown = same.filter_map(|(_, fact)| fact.shown.as_deref());
    shown.min_by_key(|shown| (shown.row.is_none(), shown.place.start)).map(|shown| shown.place.clone())
}

/// The first place that shows the value in some scale, in a row like the source's label if there is one.
fn by_digits(text: &str, source: &Source) -> Option<Range<usize>> {
    let is_part = |character: char| character.is_ascii_digit() || ".,".contains(character);
    let scales = [1, 1000, 1_000_000].map(|scale| source.value.abs() / Decimal::from(scale));
    let label = source.label.to_lowercase();
    let (mut best, mut start) = (None::<(usize, Range<usize>)>, 0);
    for line in text.split_inclusive('\n') {
        let mut at = start;
        for piece in line.split_inclusive(|character| !is_part(character)) {
            let digits = piece.trim_end_matches(|character: char| !character.is_ascii_digit());
            if digits.replace(',', "").parse().is_ok_and(|number| scales.contains(&number)) {
                let row = line.to_lowercase();
                let likeness =
                    usize::from(row.contains('|')) + label.split(' ').filter(|word| row.contains(word)).count();
                if best.as_ref().is_none_or(|(best, _)| likeness > *best) {
                    best = Some((likeness, at..at + digits.len()));
                }
            }
            at += piece.len();
        }
        start += line.len();
    }
    best.map(|(_, place)| place)
}
