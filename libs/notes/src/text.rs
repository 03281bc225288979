//! A page as plain text, or as Markdown in which every word stays as it is.

use std::collections::HashSet;

use crate::{
    layout::{Block, BlockKind, Span, words},
    markdown::escape,
    page::Page,
};

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn plain(page: &Page) -> String {
    write(page.title.clone(), &page.blocks, false)
}

/// Without its title.
pub fn markdown(page: &Page) -> String {
    write(String::new(), &page.blocks, true)
}

fn write(mut text: String, blocks: &[Block], is_markdown: bool) -> String {
    let (mut was_listed, mut linked) = (false, HashSet::new());
    for block in blocks {
        let is_listed = !block.marker.is_empty();
        text += if is_listed && was_listed { "\n" } else { "\n\n" };
        was_listed = is_listed;
        let mut spans = block.spans.clone();
        // The list of sources names a filing many times, and its address is long.
        for span in spans.iter_mut().filter(|_| block.kind == BlockKind::Aside) {
            span.link.take_if(|link| !linked.insert(link.clone()));
        }
        let line = line(&spans, is_markdown);
        let indent = "  ".repeat(block.depth.saturating_sub(1));
        text += &match block.kind {
            BlockKind::Heading if is_markdown => format!("{} {line}", "#".repeat(block.depth)),
            BlockKind::Heading => format!("{line}\n{}", "-".repeat(line.chars().count().min(60))),
            BlockKind::Quote => format!("> {}", line.replace('\n', "\n> ")),
            BlockKind::Rule => "---".into(),
            BlockKind::Table | BlockKind::Bars | BlockKind::Line if is_markdown => {
                format!("{line}\n\n    {}", grid(block).replace('\n', "\n    "))
            }
            BlockKind::Table | BlockKind::Bars | BlockKind::Line => {
                format!("{line}\n{}", grid(block)).trim_start_matches('\n').into()
            }
            _ if is_listed => format!("{indent}{} {}", block.marker.replace('•', "-"), line.trim_end()),
            _ => line.trim_end().into(),
        };
    }
    text.trim().into()
}

/// A link shows its address, so that none can be disguised.
fn line(spans: &[Span], is_markdown: bool) -> String {
    let shown = |span: &Span| {
        let text = match &span.link {
            _ if span.is_reference => format!("[{}]", span.text),
            Some(link) if *link != span.text => format!("{} ({link})", span.text),
            _ => span.text.clone(),
        };
        let text = if is_markdown { escape(&text) } else { text };
        if span.struck { format!("~~{text}~~") } else { text }
    };
    spans.iter().map(shown).collect()
}

/// A table in columns for a fixed-width font, or a line chart in one row of bars.
pub fn grid(block: &Block) -> String {
    let rows = Vec::from_iter(block.rows.iter().map(|row| Vec::from_iter(row.iter().map(|cell| line(cell, false)))));
    if block.kind == BlockKind::Line {
        let (low, high) = extent(&block.values);
        let level = |value: &f64| LEVELS[((value - low) / (high - low).max(f64::MIN_POSITIVE) * 7.0).round() as usize];
        let ends = [block.rows.get(1), block.rows.last()]
            .map(|row| row.and_then(|row| row.last()).map(|cell| words(cell)).unwrap_or_default());
        return format!("{} {} {}", ends[0], String::from_iter(block.values.iter().map(level)), ends[1]);
    }
    const WIDEST: usize = 40;
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0).min(WIDEST)
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(&widths).enumerate();
        let cells = cells.map(
            |(column, (cell, width))| if column == 0 { format!("{cell:width$}") } else { format!("{cell:>width$}") },
        );
        Vec::from_iter(cells).join("  ")
    });
    Vec::from_iter(lines).join("\n")
}

pub(crate) fn extent(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(*value), high.max(*value)))
}
