//! A docx file as Word shows it with its tracked changes accepted.

use super::{super::prose::Prose, Archive, Node, attribute, parts, walk};

/// Deleted text, a second copy of a drawing for old programs, and formatting that no longer holds or shapes no text.
const LEFT_OUT: [&str; 9] =
    ["del", "moveFrom", "Fallback", "tabs", "rPrChange", "pPrChange", "tcPrChange", "trPrChange", "rt"];

pub(super) fn text(archive: &mut Archive<'_>) -> Result<String, String> {
    let mut text = String::new();
    for kind in ["document", "footnotes", "endnotes", "header", "footer"] {
        for part in parts(archive, &format!("word/{kind}")) {
            let read = part_text(archive, &part)?;
            let is_margin = matches!(kind, "header" | "footer");
            if is_margin && !read.is_empty() {
                text += &format!("[Page {kind}] ");
            }
            text += &read;
        }
    }
    (!text.is_empty()).then_some(text).ok_or_else(|| "the Word file has no text. Pictures of text need OCR".into())
}

fn part_text(archive: &mut Archive<'_>, part: &str) -> Result<String, String> {
    let mut prose = Prose::default();
    let (mut left_out_depth, mut is_in_text, mut is_hidden) = (0_usize, false, false);
    walk(archive, part, |node| match node {
        Node::Open(name, _) if left_out_depth > 0 || LEFT_OUT.contains(&name) => left_out_depth += 1,
        Node::Close(_) if left_out_depth > 0 => left_out_depth -= 1,
        Node::Open(name, element) => {
            let value = || attribute::<String>(element, "val").unwrap_or_default();
            let note = |kind: &str| format!("[{kind} {}]", attribute::<i64>(element, "id").unwrap_or_default());
            match name {
                "r" => (is_hidden, prose.is_raised) = (false, false),
                "vanish" => is_hidden = !matches!(&*value(), "0" | "false" | "off"),
                "vertAlign" => prose.is_raised = value() == "superscript",
                "t" => is_in_text = !is_hidden,
                "tab" | "ptab" => prose.verbatim("\t"),
                "txbxContent" | "br" | "cr" => prose.end_line(),
                "noBreakHyphen" => prose.verbatim("-"),
                // The Symbol font's minus. Its other signs have no letters of their own.
                "sym" if attribute::<String>(element, "char").is_some_and(|code| code == "F02D") => prose.verbatim("-"),
                "sym" => prose.verbatim("\u{fffd}"),
                "pStyle" => {
                    let level = value().strip_prefix("Heading").and_then(|level| level.parse::<usize>().ok());
                    prose.line_mark = level.map(|level| "#".repeat(level.min(6)) + " ").unwrap_or_default();
                }
                "numPr" if prose.line_mark.is_empty() => prose.line_mark = "- ".into(),
                "footnoteReference" | "endnoteReference" => {
                    prose.word_note += &format!(" {}", note(name.trim_end_matches("Reference")));
                }
                "footnote" | "endnote" if attribute::<String>(element, "type").is_none_or(|kind| kind == "normal") => {
                    prose.words(&note(name));
                    prose.space();
                }
                "tbl" => prose.open_table(),
                "tr" | "tc" | "gridSpan" | "gridBefore" => match (prose.table(), value().parse::<usize>()) {
                    (Some(table), _) if name == "tr" => table.open_row(),
                    (Some(table), _) if name == "tc" => table.open_cell(1, 1),
                    (Some(table), Ok(span)) => table.widen(span.saturating_sub(usize::from(name == "gridSpan"))),
                    _ => {}
                },
                _ => {}
            }
        }
        Node::Text(text) if is_in_text => prose.words(text),
        Node::Close("t") => is_in_text = false,
        Node::Close("p") => {
            prose.end_line();
            prose.line_mark.clear();
        }
        Node::Close("tbl") => prose.close_table(),
        _ => {}
    })?;
    Ok(prose.finish())
}
