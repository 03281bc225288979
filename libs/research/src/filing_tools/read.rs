//! The `read_filing` tool. Whatever a model reads stays in its conversation, so it gets an outline before a long text.

use deskhand_events::{Effect, Refusal, market::Ticker};
use deskhand_market::Market;
use deskhand_tools::{Invocation, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::eight_k;
use crate::{
    market_tools::{dated, describe},
    sections::{Outline, Part, Section, changes, opening},
    sources::{Document, Sources, Viewpoint, blocking},
};

/// A longer text is abridged, unless a part of it is asked for.
const LONG_BYTES: usize = 10_000;
const ABRIDGED_BYTES: usize = 6500;
const OPENING_CHARACTERS: usize = 300;
const TITLE_CHARACTERS: usize = 45;
/// A risk factor's heading is a sentence that sums it up.
const HEADING_CHARACTERS: usize = 140;
const MAX_LISTED: usize = 200;
const EXHIBITS: &str = "exhibits";

/// Read a filing or other document. source gives its outline, and section that section. ticker alone gives the latest
/// 8-K with its exhibits.
#[derive(Deserialize, ToSchema)]
pub(super) struct ReadFiling {
    /// An accession number, project file or fetched URL.
    source: Option<String>,
    /// Such as 1A or 7; in a 10-Q, I.2.
    section: Option<String>,
    /// Of a long section: 3, 3-5 or all.
    part: Option<String>,
    /// An earlier source: gives only what changed.
    changed_since: Option<String>,
    ticker: Option<String>,
    /// An 8-K's, from market_events.
    id: Option<String>,
}

impl Tool for ReadFiling {
    type Needs = (Market, Sources);

    fn terms(_: &Self::Needs) -> Terms {
        Terms::of::<Self>("read_filing", Effect::ReadOnly).held_to_clock()
    }

    async fn run(mut self, needs: &Self::Needs, call: &Invocation) -> ToolResult {
        // Models fill in what they mean to leave out.
        for field in [&mut self.source, &mut self.section, &mut self.part, &mut self.changed_since, &mut self.id] {
            field.take_if(|text| text.trim().is_empty());
        }
        let (sources, view) = (&needs.1, Viewpoint::of(call));
        let text = match (self.source.as_ref().or(self.id.as_ref().filter(|_| self.ticker.is_none())), &self.ticker) {
            (Some(source), _) => {
                let document = sources.document(&view, source).await?;
                self.read(sources, &view, &document).await?
            }
            (None, Some(ticker)) => {
                let ticker = ticker.parse().map_err(|error| Refusal::invalid(format!("{error}.")))?;
                self.read_8k(needs, &view, ticker).await?
            }
            (None, None) => return Err(Refusal::invalid("Give a source from list_filings, or a ticker.").into()),
        };
        Ok(dated(text, call))
    }
}

impl ReadFiling {
    async fn read_8k(self, needs: &(Market, Sources), view: &Viewpoint, ticker: Ticker) -> Result<String, Refusal> {
        let (event, document) = eight_k::find(needs, view, ticker, self.id.clone()).await?;
        let event = event.as_ref().map(|event| describe(event) + "\n").unwrap_or_default();
        let text = match document {
            None => "\nIts text is not recorded. To fetch it takes its address, and a contact for the SEC.".into(),
            Some(document) if self.section.is_none() && self.changed_since.is_none() => {
                format!("{}\n\n{}", caption(&document), needs.1.text(&document).await?)
            }
            Some(document) => self.read(&needs.1, view, &document).await.map_err(|refusal| Refusal {
                detail: format!(
                    "{} That is the 8-K. For another form, give a source from list_filings.",
                    refusal.detail
                ),
                ..refusal
            })?,
        };
        Ok(event + &text)
    }

    async fn read(self, sources: &Sources, view: &Viewpoint, document: &Document) -> Result<String, Refusal> {
        let caption = caption(document);
        if let Some(filing) = document.filing.as_ref().filter(|_| self.section.as_deref() == Some(EXHIBITS)) {
            let names = sources.exhibits(view, filing).await?;
            let names = if names.is_empty() { "EDGAR lists none.".into() } else { names.join("\n") };
            return Ok(format!("{caption}\nIts other documents, each a source:\n{names}"));
        }
        let outline = sources.outline(document).await?;
        let text = if let Some(earlier) = &self.changed_since {
            let earlier = sources.document(view, earlier).await?;
            let (old, since) = (sources.outline(&earlier).await?, earlier.name());
            let changes = blocking(move || changed(&old, &outline, self.section.as_deref())).await??;
            format!("Changes since {since}. {}\n{changes}", changes::LEGEND)
        } else {
            let has_exhibits = document.filing.as_ref().is_some_and(|filing| !filing.is_current_report());
            blocking(move || self.excerpt(&outline, has_exhibits)).await??
        };
        Ok(format!("{caption}\n{text}"))
    }

    fn excerpt(&self, outline: &Outline, has_exhibits: bool) -> Result<String, Refusal> {
        let section = match (&self.section, &outline.sections[..]) {
            (Some(id), _) => outline.section(id)?,
            (None, [only]) => only,
            (None, sections) => {
                let row = |it: &Section| row(&it.id, &it.title, TITLE_CHARACTERS, outline.characters(&it.span));
                let rows = String::from_iter(sections.iter().take(MAX_LISTED).map(row));
                let more = if has_exhibits { "exhibits | Lists its other documents" } else { "" };
                return Ok(format!("section | title | characters\n{rows}{more}"));
            }
        };
        let heading = format!("Section {}: {}", section.id, section.title);
        Ok(match &self.part {
            Some(part) => format!("{heading}, part {part}\n\n{}", outline.part_text(section, part.trim())?),
            None if section.span.len() <= LONG_BYTES => format!("{heading}\n\n{}", outline.text(&section.span)),
            None => format!("{heading}\n\n{}", abridged(outline, section)),
        })
    }
}

/// The first parts, as many as there is room for beside the headings of the others.
fn abridged(outline: &Outline, section: &Section) -> String {
    let parts = outline.parts(section);
    let row = |(part, number): (&Part, usize)| {
        row(&number.to_string(), &part.title, HEADING_CHARACTERS, outline.characters(&part.span))
    };
    let rows: Vec<_> = parts.iter().zip(1..).take(MAX_LISTED).map(row).collect();
    let bytes = |shown: usize| {
        parts[shown].span.start - section.span.start + rows[shown..].iter().map(String::len).sum::<usize>()
    };
    let shown = (1..rows.len()).rfind(|shown| bytes(*shown) <= ABRIDGED_BYTES).unwrap_or(0);
    let start = match shown {
        0 => opening(outline.text(&section.span), OPENING_CHARACTERS),
        _ => outline.text(&(section.span.start..parts[shown].span.start)).trim_end().into(),
    };
    let (count, rest) = (parts.len(), rows[shown..].concat());
    format!(
        "{start}\n\nIt goes on, in {count} parts in all. To read one, call again with part.\npart | heading | characters\n{rest}"
    )
}

fn caption(document: &Document) -> String {
    format!("Source: {}", document.name())
}

fn row(id: &str, title: &str, most: usize, characters: usize) -> String {
    format!("{id} | {} | {characters}\n", opening(title, most))
}

/// Of one section, or of all if that is short, or else how much each has changed.
fn changed(old: &Outline, new: &Outline, section: Option<&str>) -> Result<String, Refusal> {
    fn text<'a>(outline: &'a Outline, id: &str) -> &'a str {
        // A 10-Q's risk factors are II.1A, and a 10-K's 1A.
        let found = outline.section(id).or_else(|error| if id == "II.1A" { outline.section("1A") } else { Err(error) });
        found.map_or("", |section| outline.text(&section.span))
    }
    let ids: Vec<_> = match section {
        Some(id) => vec![&new.section(id)?.id],
        None => {
            let gone = old.sections.iter().filter(|it| text(new, &it.id).is_empty() && !it.span.is_empty());
            new.sections.iter().chain(gone).take(MAX_LISTED).map(|section| &section.id).collect()
        }
    };
    let changes = ids.iter().map(|id| (id, changes::between(text(old, id), text(new, id))));
    let changes: Vec<_> = changes.filter(|(_, changes)| !changes.is_empty()).collect();
    Ok(match changes.iter().map(|(_, changes)| changes.len()).sum() {
        0 => "Nothing changed.".into(),
        bytes if bytes <= LONG_BYTES || ids.len() == 1 => {
            changes.iter().map(|(id, changes)| format!("Section {id}\n{changes}")).collect()
        }
        _ => {
            let rows = changes.iter().map(|(id, changes)| format!("{id} | {}\n", changes.chars().count()));
            format!("Call again with section.\nsection | characters of changes\n{}", String::from_iter(rows))
        }
    })
}
