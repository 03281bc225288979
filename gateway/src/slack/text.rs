//! Text on its way to and from Slack, where `<…>` is a mention or a link.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Slack takes 3,000 in a section. The rest is room for a code fence.
const PIECE_CHARACTERS: usize = 2900;

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Escapes the text, in pieces that each fit a section. They end at line ends where they can.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = String> {
    let next = move || {
        let mut width = 0;
        let overflow = text.char_indices().find(|(_, character)| {
            width += if matches!(character, '&' | '<' | '>') { "&amp;".len() } else { character.len_utf16() };
            width > PIECE_CHARACTERS
        });
        let line_end = |at: usize| text[..at].rfind('\n').filter(|end| *end > at / 2).map_or(at, |end| end + 1);
        let (piece, rest) = text.split_at(overflow.map_or(text.len(), |(at, _)| line_end(at)));
        text = rest;
        (!piece.is_empty()).then(|| escape(piece))
    };
    std::iter::from_fn(next).filter(|piece| !piece.trim().is_empty())
}

/// Markdown in Slack's own marks, not yet escaped. A link shows its address, so that none can be disguised.
pub(super) fn from_markdown(markdown: &str) -> String {
    let (mut text, mut lists, mut addresses) = (String::new(), Vec::new(), Vec::new());
    let start_line = |text: &mut String| text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH) {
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
