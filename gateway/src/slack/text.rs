//! Text on its way to and from Slack, where `<…>` is a mention or a link.

use pulldown_cmark::{Event, Options, Tag, TagEnd};
use url::Url;

const SECTION_CHARACTERS: usize = 3000;
/// The rest of a section is room for a code fence, or for the marks of links.
const PIECE_CHARACTERS: usize = 2900;

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Escapes the text, in pieces that each fit a section. They end at a line end where they can, or a space.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = String> {
    let next = move || {
        let mut width = 0;
        let overflow = text.char_indices().find(|(_, character)| {
            width += if matches!(character, '&' | '<' | '>') { "&amp;".len() } else { character.len_utf16() };
            width > PIECE_CHARACTERS
        });
        let last = |mark, at: usize| text[..at].rfind(mark).filter(|end| *end > at / 2);
        let cut = |at| last('\n', at).or(last(' ', at)).map_or(at, |end| end + 1);
        let (piece, rest) = text.split_at(overflow.map_or(text.len(), |(at, _)| cut(at)));
        text = rest;
        (!piece.is_empty()).then(|| escape(piece))
    };
    std::iter::from_fn(next).filter(|piece| !piece.trim().is_empty())
}

/// Marks the web addresses in escaped text, since Slack links none in text that is verbatim. Each shows as itself.
pub(super) fn with_links(escaped: &str) -> String {
    let mut room = SECTION_CHARACTERS.saturating_sub(escaped.encode_utf16().count()) / "<>".len();
    let link = |word: &str| match address_in(word).filter(|_| room > 0) {
        Some(address) => {
            room -= 1;
            word.replacen(address, &format!("<{address}>"), 1)
        }
        None => word.to_owned(),
    };
    escaped.split_inclusive(char::is_whitespace).map(link).collect()
}

fn address_in(word: &str) -> Option<&str> {
    let start = ["https://", "http://"].into_iter().filter_map(|scheme| word.find(scheme)).min()?;
    let mut address = word[start..].trim_end();
    for end in ["&lt;", "&gt;", "\"", "`"] {
        address = address.split(end).next()?;
    }
    let mut unopened = address.matches(')').count().saturating_sub(address.matches('(').count());
    loop {
        address = match address.chars().next_back()? {
            ')' if unopened > 0 => {
                unopened -= 1;
                &address[..address.len() - 1]
            }
            ';' if address.ends_with("&amp;") => break,
            '.' | ',' | ':' | ';' | '!' | '?' | '*' | '_' | '~' | '\'' | ']' => &address[..address.len() - 1],
            _ => break,
        };
    }
    // A bar would start a label. Other alphabets can pass for ASCII, and an ellipsis means that it was cut short.
    let is_plain = address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'|');
    (is_plain && Url::parse(address).is_ok()).then_some(address)
}

/// Markdown in Slack's own marks, not yet escaped. A link shows its address, so that none can be disguised.
pub(super) fn from_markdown(markdown: &str) -> String {
    let (mut text, mut lists, mut addresses) = (String::new(), Vec::new(), Vec::new());
    let start_line = |text: &mut String| text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    for (event, _) in deskhand_notes::markdown::events(markdown, Options::empty()) {
        match event {
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => text.push_str(&words),
            Event::Code(code) => text.extend(["`", &*code, "`"]),
            Event::SoftBreak | Event::HardBreak => text.push('\n'),
            Event::Start(Tag::Strong | Tag::Heading { .. }) | Event::End(TagEnd::Strong) => text.push('*'),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => text.push('_'),
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => text.push('~'),
            Event::End(TagEnd::Heading(_)) => text.push_str("*\n"),
            Event::End(TagEnd::Paragraph) => text.push_str("\n\n"),
            Event::Start(Tag::BlockQuote(_)) => text.push_str("> "),
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                start_line(&mut text);
                text.push_str("```\n");
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => addresses.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(address) = addresses.pop().filter(|address| !text.ends_with(&**address)) {
                    text.extend([" (", &*address, ")"]);
                }
            }
            Event::Start(Tag::List(first)) => lists.push(first),
            Event::End(TagEnd::List(_)) => {
                lists.pop();
                start_line(&mut text);
                text.extend(lists.is_empty().then_some('\n'));
            }
            Event::Start(Tag::Item) => {
                start_line(&mut text);
                text.push_str(&"    ".repeat(lists.len().clamp(1, 5) - 1));
                match lists.last_mut() {
                    Some(Some(number)) => {
                        text.push_str(&format!("{number}. "));
                        *number += 1;
                    }
                    _ => text.push_str("• "),
                }
            }
            _ => {}
        }
    }
    text.trim_end().to_owned()
}

/// What a person typed. `name_of` gives the words that stand for a mentioned user.
pub(super) fn from_slack(mut sent: &str, name_of: impl Fn(&str) -> String) -> String {
    let mut typed = String::new();
    while let Some((before, (inside, after))) =
        sent.split_once('<').and_then(|(before, rest)| Some((before, rest.split_once('>')?)))
    {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        typed.push_str(before);
        typed.push_str(&match target.split_at_checked(1) {
            Some(("@", user)) => name_of(user),
            Some(("#", channel)) => format!("#{}", if label.is_empty() { channel } else { label }),
            Some(("!", group)) => (if label.is_empty() { group } else { label }).trim_start_matches('@').to_owned(),
            _ if label.is_empty() || label == target => target.to_owned(),
            // Slack makes a link of whatever looks like an address, such as `notes.md`.
            _ if ["http://", "https://", "mailto:"].iter().any(|scheme| target.strip_prefix(scheme) == Some(label)) => {
                label.to_owned()
            }
            _ => format!("{label} ({target})"),
        });
        sent = after;
    }
    typed.push_str(sent);
    typed.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_becomes_a_link_that_shows_itself() {
        for (text, expected) in [
            ("See (https://a.example/x_(y)).", "See (<https://a.example/x_(y)>)."),
            ("*http://a.example/?b&c*\nnext", "*<http://a.example/?b&amp;c>*\nnext"),
            ("<https://a.example><!here>", "&lt;<https://a.example>&gt;&lt;!here&gt;"),
            ("https://a.example|bank https://а.example", "https://a.example|bank https://а.example"),
            ("https://a.example/cu… https://", "https://a.example/cu… https://"),
        ] {
            assert_eq!(with_links(&escape(text)), expected);
        }
        let crowded = "http://a.example ".repeat(500);
        assert!(pieces(&crowded).all(|piece| with_links(&piece).len() <= SECTION_CHARACTERS));
    }
}
