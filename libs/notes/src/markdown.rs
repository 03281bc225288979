//! Markdown, read so that it never alters a figure.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// As the parser gives them, with their bytes, except that `2*3*4` and `~$5B-~$6B` keep their marks as text.
pub fn events(markdown: &str, options: Options) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(markdown, options | Options::ENABLE_STRIKETHROUGH).into_offset_iter().map(move |(event, place)| {
        let is_arithmetic = || {
            let (before, after) = (markdown[..place.start].chars().next_back(), markdown[place.end..].chars().next());
            [before, after].into_iter().flatten().any(|next| next.is_numeric() || is_slot(next))
        };
        let mark = match &event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_arithmetic() => 1,
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_arithmetic() => 2,
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough)
                if !markdown[place.clone()].starts_with("~~") =>
            {
                1
            }
            _ => return (event, place),
        };
        (Event::Text(markdown[place.start..][..mark].into()), place)
    })
}

/// While a note is parsed, each of its formulas is one character of this private plane, which no mark can split.
const SLOTS: Range<u32> = 0xf_0000..0xf_fffe;

pub(crate) fn slot_mark(slot: usize) -> char {
    let mark = u32::try_from(slot).ok().and_then(|slot| SLOTS.clone().nth(slot as usize));
    mark.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

pub(crate) fn slot_of(character: char) -> Option<usize> {
    SLOTS.contains(&character.into()).then(|| (u32::from(character) - SLOTS.start) as usize)
}

pub(crate) fn is_slot(character: char) -> bool {
    slot_of(character).is_some()
}

/// Text that Markdown shows as it is, within a line or a cell.
pub(crate) fn escape(text: &str) -> String {
    let escaped =
        text.chars().flat_map(|character| ["\\`*_[]<>|~".contains(character).then_some('\\'), Some(character)]);
    escaped.flatten().collect()
}
