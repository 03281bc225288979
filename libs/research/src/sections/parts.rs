//! A section in numbered parts, one for each of its headings, so that a reader need not take all of it.

use std::ops::Range;

use deskhand_events::shorten;

use super::lines::lines;

/// With more headings than this, short parts are joined.
const USUAL_PARTS: usize = 80;
/// Text that runs on this long without a heading is divided at a line.
const MAX_PART_BYTES: usize = 12_000;
const UNTITLED_CHARACTERS: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The headings that it opens with, or else its first words.
    pub title: String,
    pub span: Range<usize>,
}

/// The parts follow each other without a gap.
pub(super) fn divide(text: &str, section: Range<usize>) -> Vec<Part> {
    let headings = lines(text, section.clone()).filter(|line| line.is_heading).count();
    let least_bytes = if headings > USUAL_PARTS { section.len() / USUAL_PARTS } else { 0 };
    let mut parts = Vec::new();
    let (mut start, mut titles, mut has_body) = (section.start, Vec::new(), false);
    let mut close = |start: usize, end: usize, titles: &[&str]| {
        let first = text[start..end].trim_start().lines().next().unwrap_or_default();
        let title = if titles.is_empty() { opening(first, UNTITLED_CHARACTERS) } else { titles.join(": ") };
        parts.push(Part { title, span: start..end });
    };
    for line in lines(text, section.clone()) {
        let length = line.span.start - start;
        let is_note = line.words.get(..5).is_some_and(|word| word.eq_ignore_ascii_case("note "));
        let is_row = line.words.contains(" | ");
        let opens = match line.is_heading {
            true => has_body && (length >= least_bytes || is_note),
            false => length >= MAX_PART_BYTES * if is_row { 2 } else { 1 },
        };
        if opens {
            close(start, line.span.start, &titles);
            (start, titles, has_body) = (line.span.start, Vec::new(), false);
        }
        if line.is_heading && !has_body && titles.len() < 3 {
            titles.push(line.words);
        }
        has_body |= !line.is_heading;
    }
    close(start, section.end, &titles);
    parts
}

/// The first characters of a text. It ends between two words, since half of a figure reads as another figure.
pub fn opening(text: &str, most: usize) -> String {
    match text.char_indices().nth(most).and_then(|(end, _)| text[..end].rfind(char::is_whitespace)) {
        Some(end) => format!("{}…", &text[..end]),
        None => shorten(text, most),
    }
}
