//! A whole note in Slack. It is sent as rich text, in which no character is a mark or a mention.

use deskhand_events::{Id, Refusal};
use deskhand_notes::{
    layout::{Block, BlockKind, Span},
    page::Page,
    text::grid,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Slack, blocks::Content, text::escape};

/// Slack takes 50 blocks in a message, and refuses one whose blocks pass about 13,000 characters in all.
const BLOCKS_IN_A_MESSAGE: usize = 45;
const MESSAGE_BYTES: usize = 11_000;
const SPAN_CHARACTERS: usize = 1500;

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    thread: Option<String>,
    posted: usize,
}

/// The first message goes to the channel, and the others to its thread.
pub(super) async fn post(slack: &Slack, to: &str, key: Id, messages: Vec<Content>) -> Result<(), Refusal> {
    let (market, name) =
        (slack.desk.node.market(), format!("slack.note.{}", if messages.len() > 1 { key } else { Id::default() }));
    let mut progress: Progress = market.feed_cursor(&name).await?;
    for message in messages.iter().skip(progress.posted) {
        slack.web.turn_to_post_soon(to).await?;
        let posted = slack.web.post(to, progress.thread.as_deref(), message, None).await?;
        if !posted.is_whole {
            return Err(Refusal::invalid("Slack refused a part of the note, and shows only its title."));
        }
        progress = Progress { thread: progress.thread.or(Some(posted.ts)), posted: progress.posted + 1 };
        if messages.len() > 1 {
            market.save_feed_cursor(&name, &progress).await?;
        }
    }
    Ok(())
}

pub(super) fn messages(subject: &str, page: &Page, link: Option<&str>) -> Vec<Content> {
    let title = Block::of(BlockKind::Heading, vec![Span::plain(&page.title)]);
    let link =
        link.map(|link| Block::of(BlockKind::Aside, vec![Span { link: Some(link.into()), ..Span::plain(link) }]));
    let (mut messages, mut bytes) = (Vec::<Content>::new(), 0);
    for block in [&title].into_iter().chain(&page.blocks).chain(&link).flat_map(blocks) {
        let size = block.to_string().len();
        match messages
            .last_mut()
            .filter(|last| last.blocks.len() < BLOCKS_IN_A_MESSAGE && bytes + size <= MESSAGE_BYTES)
        {
            Some(last) => {
                last.blocks.push(block);
                bytes += size;
            }
            None => {
                messages.push(Content { text: escape(subject), blocks: vec![block] });
                bytes = size;
            }
        }
    }
    messages
}

fn blocks(block: &Block) -> Vec<Value> {
    let indent = "    ".repeat(block.depth.saturating_sub(1));
    let marker = (!block.marker.is_empty()).then(|| Span::plain(format!("{indent}{} ", block.marker)));
    let styled =
        block.spans.iter().map(|span| Span { bold: span.bold || block.kind == BlockKind::Heading, ..span.clone() });
    let kind = match block.kind {
        BlockKind::Rule => return vec![json!({ "type": "divider" })],
        BlockKind::Quote | BlockKind::Alert => "rich_text_quote",
        BlockKind::Code => "rich_text_preformatted",
        _ => "rich_text_section",
    };
    let mut blocks = rich_text(kind, marker.into_iter().chain(styled));
    blocks.extend(rich_text(
        "rich_text_preformatted",
        (!block.rows.is_empty()).then(|| Span::plain(grid(block))).into_iter(),
    ));
    blocks
}

/// As many blocks as it takes for each to fit a message.
fn rich_text(kind: &str, spans: impl Iterator<Item = Span>) -> Vec<Value> {
    let (mut groups, mut bytes) = (Vec::<Vec<Value>>::new(), 0);
    for element in spans.flat_map(|span| elements(&span)) {
        let size = element.to_string().len() + 1;
        if groups.is_empty() || bytes + size > MESSAGE_BYTES - 200 {
            groups.push(Vec::new());
            bytes = 0;
        }
        bytes += size;
        groups.last_mut().into_iter().for_each(|group| group.push(element.clone()));
    }
    groups
        .into_iter()
        .map(|elements| json!({ "type": "rich_text", "elements": [{ "type": kind, "elements": elements }] }))
        .collect()
}

fn elements(span: &Span) -> Vec<Value> {
    let text = if span.is_reference { format!(" [{}]", span.text) } else { span.text.clone() };
    let style = json!({ "bold": span.bold, "italic": span.italic, "strike": span.struck, "code": span.code });
    let link = span.link.as_ref().filter(|link| link.len() <= SPAN_CHARACTERS);
    let element = |piece: &[char]| {
        let mut element =
            json!({ "type": if link.is_some() { "link" } else { "text" }, "text": String::from_iter(piece) });
        if let Some(link) = link {
            element["url"] = json!(link);
        }
        if span.bold || span.italic || span.struck || span.code {
            element["style"] = style.clone();
        }
        element
    };
    Vec::from_iter(text.chars()).chunks(SPAN_CHARACTERS).map(element).collect()
}
