//! The `search` tool.

use deskhand_events::Effect;
use deskhand_tools::{Invocation, Kit, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Hit, Hits, Passage, Search};
use crate::{sections::opening, sources::Viewpoint};

const SHOWN: usize = 8;

pub fn kit(search: &Search) -> Kit {
    Kit::default().with::<Find>(search.clone())
}

/// Find passages in the project's files, PDFs and spreadsheets too, its notes, and filings read so far.
#[derive(Deserialize, ToSchema)]
struct Find {
    /// A few words.
    query: String,
}

impl Tool for Find {
    type Needs = Search;

    fn terms(_: &Search) -> Terms {
        Terms::of::<Self>("search", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, search: &Search, call: &Invocation) -> ToolResult {
        let Hits { notes, items, pending } = search.find(&Viewpoint::of(call), &self.query, SHOWN).await?;
        let mut lines =
            Vec::from_iter(notes.iter().map(|note| format!("Note {}: {}\n{}", note.id, note.title, note.passage)));
        lines.extend(items.iter().enumerate().map(|(at, hit)| show(hit, &items[..at])));
        lines.push(match lines.is_empty() {
            true => "Nothing matches. A filing is searched only once read_filing has opened it.".into(),
            false => "To read on, give read_filing the source, section and part.".into(),
        });
        lines.extend((pending > 0).then(|| format!("{pending} new documents were not searched yet. Try again soon.")));
        Ok(lines.join("\n\n").into())
    }
}

fn show(Hit { document, passage: Passage { section, part, heading, text } }: &Hit, earlier: &[Hit]) -> String {
    let is_new = earlier.iter().all(|hit| hit.document.source != document.source);
    let source = if is_new { document.name() } else { document.source.clone() };
    let heading = heading.as_ref().filter(|_| !text.starts_with('#'));
    let heading = heading.map(|heading| format!(": {}", opening(heading, 80))).unwrap_or_default();
    format!("{source}, section {section}, part {part}{heading}\n{text}")
}
