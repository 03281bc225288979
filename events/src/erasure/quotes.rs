//! The places in which one task's prompt quotes another's words. An erasure takes out the quotation, and no more.

use std::collections::BTreeSet;

use serde_json::Value;

use super::ERASED;
use crate::{BlobId, Name};

/// Each is the source of a block that [`as_data`](crate::as_data) marks.
pub const EARLIER_CHAT: &str = "earlier in this session";
pub const LAST_FIRING: &str = "summary of the last firing";
pub const LAST_TASK: &str = "the last task";
const SOURCES: [&str; 3] = [EARLIER_CHAT, LAST_FIRING, LAST_TASK];

pub struct Quote<'a> {
    pub source: &'static str,
    pub words: &'a str,
    /// Stands for the words in a tombstone.
    pub hash: BlobId,
}

impl Quote<'_> {
    pub fn all_in<'a>(project: &Name, text: &'a str) -> Vec<Quote<'a>> {
        let quote = |block: &'a str| {
            let (source, rest) = block.split_once("\">\n")?;
            let (source, words) =
                (SOURCES.into_iter().find(|known| *known == source)?, rest.split_once("\n</data>")?.0);
            Some(Quote { source, words, hash: BlobId::of(format!("{project} {source} {words}").as_bytes()) })
        };
        text.match_indices("<data source=\"").filter_map(|(at, mark)| quote(&text[at + mark.len()..])).collect()
    }
}

pub(super) fn may_be_in(record: &[u8]) -> bool {
    str::from_utf8(record).is_ok_and(|text| SOURCES.iter().any(|source| text.contains(source)))
}

pub(super) fn blank(value: &mut Value, project: &Name, doomed: &BTreeSet<BlobId>) {
    match value {
        Value::String(text) => {
            let quotes = Quote::all_in(project, text).into_iter().filter(|quote| doomed.contains(&quote.hash));
            let marked = |source, words| format!("{source}\">\n{words}\n</data>");
            *text = quotes
                .fold(text.clone(), |text, it| text.replace(&marked(it.source, it.words), &marked(it.source, ERASED)));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, project, doomed)),
        Value::Object(fields) => fields.values_mut().for_each(|field| blank(field, project, doomed)),
        _ => {}
    }
}
