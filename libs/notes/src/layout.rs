//! A note as a flat list of blocks, from which every form of it is made. All that it holds is plain text.

use std::ops::Range;

use deskhand_events::note::{Edition, Exhibit, ExhibitKind, FigureKind, Piece};
use pulldown_cmark::{Event, Options, Tag, TagEnd};
use rust_decimal::prelude::ToPrimitive;
use serde::Serialize;
use utoipa::ToSchema;

use crate::markdown::{self, is_slot, slot_mark, slot_of};

const MAX_DEPTH: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
#[schema(as = NoteBlock)]
pub struct Block {
    pub kind: BlockKind,
    /// A heading's level, or how many lists the block is in.
    pub depth: usize,
    /// What a list's item starts with: a bullet, or its number as it was typed.
    pub marker: String,
    /// For a table or a chart, its caption.
    pub spans: Vec<Span>,
    /// A table's rows of cells, headings first. A chart has the same, with a label and a figure in each.
    pub rows: Vec<Vec<Vec<Span>>>,
    /// What a chart draws for each row under the headings.
    pub values: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = NoteBlockKind)]
pub enum BlockKind {
    #[default]
    Paragraph,
    Heading,
    Item,
    Quote,
    Code,
    Rule,
    Table,
    Bars,
    Line,
    /// What the server says of the note's standing.
    Alert,
    /// Small print.
    Aside,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
#[schema(as = NoteSpan)]
pub struct Span {
    pub text: String,
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    /// An `http`, `https` or `mailto` address.
    pub link: Option<String>,
    /// Its index among the note's figures.
    pub figure: Option<usize>,
    /// The number of a source, which is raised.
    #[serde(skip)]
    pub is_reference: bool,
    /// Where it stands in the draft.
    #[serde(skip)]
    pub line: usize,
}

impl Span {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Block {
    pub fn of(kind: BlockKind, spans: Vec<Span>) -> Self {
        Self { kind, spans, ..Self::default() }
    }

    /// Its own text, and then each cell's.
    pub(crate) fn passages(&self) -> impl Iterator<Item = &Vec<Span>> {
        [&self.spans].into_iter().chain(self.rows.iter().flatten())
    }

    pub(crate) fn passages_mut(&mut self) -> impl Iterator<Item = &mut Vec<Span>> {
        [&mut self.spans].into_iter().chain(self.rows.iter_mut().flatten())
    }
}

pub fn words(spans: &[Span]) -> String {
    spans.iter().map(|span| &*span.text).collect()
}

/// The body, with its figures printed and its exhibits drawn.
pub fn of(edition: &Edition) -> Vec<Block> {
    let pieces = &edition.body.pieces;
    let mut blocks = Vec::new();
    for mut block in read(&edition.body.text, pieces.iter().map(|(place, _)| place.clone())) {
        let mut exhibits = Vec::new();
        for spans in block.passages_mut() {
            spans.retain_mut(|span| match span.figure.map(|slot| &pieces[slot].1) {
                None => true,
                Some(Piece::Exhibit(exhibit)) => {
                    exhibits.push(drawn(exhibit, edition));
                    false
                }
                Some(Piece::Figure(index)) => {
                    (span.figure, span.text) = (Some(*index), edition.figures[*index].text.clone());
                    edition.figures[*index].kind != FigureKind::Watch
                }
            });
        }
        let is_empty = block.kind != BlockKind::Rule && block.rows.is_empty() && words(&block.spans).trim().is_empty();
        blocks.extend((!is_empty).then_some(block).into_iter().chain(exhibits));
    }
    blocks
}

fn drawn(exhibit: &Exhibit, edition: &Edition) -> Block {
    let cell = |text: &String| vec![Span::plain(text)];
    let figure = |index: &usize| vec![Span { figure: Some(*index), ..Span::plain(&edition.figures[*index].text) }];
    let headings = [&String::new()].into_iter().chain(&exhibit.columns).map(cell).collect();
    let rows =
        exhibit.rows.iter().map(|row| [cell(&row.label)].into_iter().chain(row.figures.iter().map(figure)).collect());
    let firsts = exhibit.rows.iter().filter_map(|row| edition.figures[*row.figures.first()?].value.to_f64());
    let (kind, values) = match exhibit.kind {
        ExhibitKind::Table => (BlockKind::Table, Vec::new()),
        ExhibitKind::Bars => (BlockKind::Bars, firsts.collect()),
        ExhibitKind::Line => (BlockKind::Line, firsts.collect()),
    };
    Block { rows: [headings].into_iter().chain(rows).collect(), values, ..Block::of(kind, cell(&exhibit.title)) }
}

/// Each of `slots` becomes a span of its own, whose `figure` is the slot's number.
pub(crate) fn read(text: &str, slots: impl Iterator<Item = Range<usize>>) -> Vec<Block> {
    let mut reader = Reader::default();
    let mut from = 0;
    for (slot, place) in slots.enumerate() {
        reader.add_source(&text[from..place.start]);
        reader.source.push(slot_mark(slot));
        reader.line_ends.extend(text[place.clone()].matches('\n').map(|_| reader.source.len()));
        reader.unseen.push(true);
        from = place.end;
    }
    reader.add_source(&text[from..]);
    let source = std::mem::take(&mut reader.source);
    for (event, place) in markdown::events(&source, Options::ENABLE_TABLES) {
        reader.style.line = 1 + reader.line_ends.partition_point(|end| *end <= place.start);
        reader.take(event, &source[place]);
    }
    reader.end_block();
    reader.blocks
}

#[derive(Default)]
struct Reader {
    source: String,
    line_ends: Vec<usize>,
    /// For each slot. An entity can spell a slot's mark too, and must not stand for it again.
    unseen: Vec<bool>,
    blocks: Vec<Block>,
    block: Block,
    style: Span,
    lists: usize,
    quotes: usize,
}

impl Reader {
    fn add_source(&mut self, text: &str) {
        for character in text.chars() {
            self.source.push(if is_slot(character) { char::REPLACEMENT_CHARACTER } else { character });
            self.line_ends.extend((character == '\n').then_some(self.source.len()));
        }
    }

    fn take(&mut self, event: Event<'_>, typed: &str) {
        match event {
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.add(&text),
            Event::Code(code) => {
                self.style.code = true;
                self.add(&code);
                self.style.code = false;
            }
            Event::SoftBreak => self.add(" "),
            Event::HardBreak => self.add("\n"),
            Event::Rule => {
                self.end_block();
                self.blocks.push(Block::of(BlockKind::Rule, Vec::new()));
            }
            Event::Start(tag) => self.start(tag, typed),
            Event::End(tag) => self.end(tag),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, typed: &str) {
        match tag {
            Tag::Emphasis => self.style.italic = true,
            Tag::Strong => self.style.bold = true,
            Tag::Strikethrough => self.style.struck = true,
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let is_safe = ["https://", "http://", "mailto:"].iter().any(|scheme| dest_url.starts_with(scheme));
                self.style.link = (is_safe && !dest_url.contains(char::is_whitespace)).then(|| dest_url.into_string());
            }
            Tag::Heading { level, .. } => self.begin(BlockKind::Heading).depth = level as usize,
            Tag::CodeBlock(_) => _ = self.begin(BlockKind::Code),
            Tag::Table(_) => _ = self.begin(BlockKind::Table),
            Tag::TableHead | Tag::TableRow => self.block.rows.push(Vec::new()),
            Tag::TableCell => self.block.rows.last_mut().into_iter().for_each(|row| row.push(Vec::new())),
            Tag::List(_) => {
                self.end_block();
                self.lists += 1;
            }
            Tag::BlockQuote(_) => {
                self.end_block();
                self.quotes += 1;
            }
            Tag::Item => {
                let number = typed.split_whitespace().next().filter(|word| word.starts_with(char::is_numeric));
                self.begin(BlockKind::Item).marker = number.unwrap_or("•").into();
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis => self.style.italic = false,
            TagEnd::Strong => self.style.bold = false,
            TagEnd::Strikethrough => self.style.struck = false,
            TagEnd::Link | TagEnd::Image => self.style.link = None,
            TagEnd::TableHead | TagEnd::TableRow | TagEnd::TableCell => {}
            _ => {
                self.end_block();
                self.lists -= usize::from(matches!(tag, TagEnd::List(_)));
                self.quotes -= usize::from(matches!(tag, TagEnd::BlockQuote(_)));
            }
        }
    }

    fn begin(&mut self, kind: BlockKind) -> &mut Block {
        self.end_block();
        self.block.kind = kind;
        &mut self.block
    }

    fn end_block(&mut self) {
        let mut block = std::mem::take(&mut self.block);
        if block.kind != BlockKind::Heading {
            block.depth = self.lists.min(MAX_DEPTH);
        }
        if block.kind == BlockKind::Paragraph && self.quotes > 0 {
            block.kind = BlockKind::Quote;
        }
        // "2024." alone on a line is an item with no text.
        if block.spans.is_empty() && block.marker.starts_with(char::is_numeric) {
            block.spans.push(Span::plain(std::mem::take(&mut block.marker)));
        }
        self.blocks.extend((!block.spans.is_empty() || !block.rows.is_empty()).then_some(block));
    }

    fn add(&mut self, text: &str) {
        let Block { spans, rows, .. } = &mut self.block;
        let spans = rows.last_mut().and_then(|row| row.last_mut()).unwrap_or(spans);
        for character in text.chars() {
            let slot = slot_of(character).filter(|slot| self.unseen.get_mut(*slot).is_some_and(std::mem::take));
            let style = &self.style;
            let goes_on = |last: &&mut Span| {
                let look = |span: &Span| (span.bold, span.italic, span.struck, span.code, span.line);
                slot.is_none() && last.figure.is_none() && look(last) == look(style) && last.link == style.link
            };
            match spans.last_mut().filter(goes_on) {
                Some(last) => last.text.push(character),
                None => spans.push(Span { text: character.into(), figure: slot, ..style.clone() }),
            }
            self.style.line += usize::from(character == '\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(markdown: &str) -> Vec<String> {
        let blocks = read(markdown, std::iter::empty());
        blocks.iter().map(|block| format!("{}{}", block.marker, words(&block.spans))).collect()
    }

    #[test]
    fn markdown_alters_no_figure_and_html_stays_text() {
        for text in ["~$5B-~$6B", "2*3*4", "2**3**4", "~5 to 6~", "a <b onclick=x>5</b>"] {
            assert_eq!(shown(text), [text]);
        }
        assert_eq!(shown("*2024* was ~~bad~~"), ["2024 was bad"]);
        assert_eq!(shown("2023. One\n2025. Two\n   - Three\n\n---"), ["2023.One", "2025.Two", "•Three", ""]);
    }

    #[test]
    fn only_the_web_and_mail_are_linked_and_depth_is_bounded() {
        let blocks = read("[a](javascript:x) ![b](https://example.com/b.png)", std::iter::empty());
        let links = Vec::from_iter(blocks[0].spans.iter().filter_map(|span| span.link.as_deref()));
        assert_eq!(links, ["https://example.com/b.png"]);
        assert_eq!(read(&("> - ".repeat(5000) + "x"), std::iter::empty())[0].depth, MAX_DEPTH);
    }
}
