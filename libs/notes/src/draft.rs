//! A note as its writer typed it, and where its formulas are.

use std::ops::Range;

use deskhand_events::Refusal;

pub const MAX_BODY_CHARACTERS: usize = 100_000;
const MAX_TITLE_CHARACTERS: usize = 1000;

pub struct Draft {
    pub title: String,
    pub body: String,
    /// How many lines of its file come before the body.
    pub(crate) lines_before: usize,
}

impl Draft {
    pub fn new(title: &str, body: &str) -> Result<Self, Refusal> {
        let (title, body) = (Vec::from_iter(tidy(title).split_whitespace()).join(" "), tidy(body));
        Refusal::check_text("The title", &title, MAX_TITLE_CHARACTERS)?;
        Refusal::check_text("The note", &body, MAX_BODY_CHARACTERS)?;
        Ok(Self { title, body, lines_before: 0 })
    }

    /// Its title is the heading that it starts with, or else the file's name.
    pub fn of_file(path: &str, text: &str) -> Result<Self, Refusal> {
        let text = tidy(text);
        let (first, rest) = text.trim_start().split_once('\n').unwrap_or((text.trim_start(), ""));
        let Some(title) = first.strip_prefix("# ") else {
            let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
            return Self::new(name.rsplit_once('.').map_or(name, |(stem, _)| stem), &text);
        };
        let body = rest.trim_start_matches('\n');
        Ok(Self { lines_before: text[..text.len() - body.len()].matches('\n').count(), ..Self::new(title, body)? })
    }
}

/// Without what no reader sees, and what would turn a figure's digits around.
fn tidy(text: &str) -> String {
    let is_unseen = |character: char| {
        (character.is_control() && !matches!(character, '\n' | '\t'))
            || matches!(character, '\u{ad}' | '\u{200b}' | '\u{feff}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace(is_unseen, "")
}

/// One `{{ formula | filters }}`.
pub(crate) struct Slot<'a> {
    pub place: Range<usize>,
    pub formula: &'a str,
    pub filters: &'a str,
    pub is_closed: bool,
}

pub(crate) fn slots(text: &str) -> impl Iterator<Item = Slot<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find("{{")?;
        let rest = &text[start + 2..];
        // A missing end or quote must not swallow the formulas that follow.
        let rest = &rest[..rest.find("{{").unwrap_or(rest.len())];
        let (bar, end) = marks(rest);
        let end = end.or_else(|| rest.find("}}"));
        let inside = &rest[..end.unwrap_or(0)];
        let (formula, filters) =
            bar.and_then(|bar| Some((inside.get(..bar)?, inside.get(bar + 1..)?))).unwrap_or((inside, ""));
        from = start + 2 + end.map_or(0, |end| end + 2);
        Some(Slot { place: start..from, formula: formula.trim(), filters: filters.trim(), is_closed: end.is_some() })
    })
}

/// The first `|` and the first `}}` that are outside quotes.
fn marks(text: &str) -> (Option<usize>, Option<usize>) {
    let (mut characters, mut closing, mut bar) = (text.char_indices(), None, None);
    while let Some((at, character)) = characters.next() {
        match (closing, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(quote), _) => closing = Some(quote).filter(|quote| *quote != character),
            (None, '"' | '\'') => closing = Some(character),
            (None, '“') => closing = Some('”'),
            (None, '|') => bar = bar.or(Some(at)),
            (None, '}') if text[at..].starts_with("}}") => return (bar, Some(at)),
            (None, _) => {}
        }
    }
    (bar, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_ends_outside_its_quotes_and_a_broken_one_spoils_no_other() {
        let text = r#"{{ cited("a", "x | }} \" y", "1") | millions | abs }} {{ open {{ f("it) }} {{g()}}"#;
        let found = Vec::from_iter(slots(text).map(|slot| (slot.formula, slot.filters, slot.is_closed)));
        let cited = r#"cited("a", "x | }} \" y", "1")"#;
        assert_eq!(
            found,
            [(cited, "millions | abs", true), ("", "", false), (r#"f("it)"#, "", true), ("g()", "", true)]
        );
    }

    #[test]
    fn a_file_from_any_editor_gives_its_heading_as_the_title() {
        let draft = Draft::of_file("a/b.md", "\u{feff}\r\n# Acme  grows\r\n\r\nText.\r\n").unwrap();
        assert_eq!((&*draft.title, &*draft.body, draft.lines_before), ("Acme grows", "Text.\n", 3));
        assert_eq!(Draft::of_file("notes/acme.md", "Text.").unwrap().title, "acme");
    }
}
