//! Cuts a document into passages that can be read alone.

use crate::sections::Outline;

const PASSAGE_BYTES: usize = 600;
const MAX_COLUMN_HEADING_BYTES: usize = 300;

#[derive(Debug, PartialEq, Eq)]
pub struct Passage {
    pub section: String,
    /// Counts from 1.
    pub part: u32,
    /// What it stands under.
    pub heading: Option<String>,
    pub text: String,
}

pub fn passages(outline: &Outline) -> impl Iterator<Item = Passage> {
    outline.sections.iter().flat_map(move |section| {
        outline.parts(section).into_iter().zip(1..).flat_map(move |(part, number)| {
            let text = outline.text(&part.span);
            let heading = text.starts_with('#').then_some(part.title);
            let passage =
                move |text| Passage { section: section.id.clone(), part: number, heading: heading.clone(), text };
            cut(text).into_iter().map(passage)
        })
    })
}

/// A passage that starts inside a table opens with the table's column headings.
fn cut(text: &str) -> Vec<String> {
    let (mut passages, mut passage) = (Vec::new(), String::new());
    let (mut columns, mut is_in_table) = (String::new(), false);
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        let is_row = line.contains("| ");
        let is_heading_row = is_row && (!is_in_table || line.starts_with('|'));
        if !is_in_table {
            columns.clear();
        }
        // A row that is only a label has no bar, and does not end its table.
        is_in_table = is_row || is_in_table && line.len() < 80 && !line.starts_with('#');
        for piece in pieces(line) {
            if passage.len() + piece.len() > PASSAGE_BYTES && passage.len() > PASSAGE_BYTES / 4 {
                passages.push(passage.trim_end().to_owned());
                passage = if is_in_table { columns.clone() } else { String::new() };
            }
            passage += piece;
        }
        passage.push('\n');
        if is_heading_row && columns.len() + line.len() < MAX_COLUMN_HEADING_BYTES {
            columns.extend([line, "\n"]);
        }
    }
    passages.extend(Some(passage.trim_end().to_owned()).filter(|last| !last.is_empty()));
    passages
}

/// A long line by its sentences, or failing that between its words, so that no figure is cut in two.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let start = &line[..line.floor_char_boundary(PASSAGE_BYTES)];
        let end = || start.rfind(". ").map(|at| at + 2).or_else(|| start.rfind([' ', '\t']).map(|at| at + 1));
        let (piece, rest) = line.split_at(if start.len() == line.len() { None } else { end() }.unwrap_or(start.len()));
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_passage_of_a_long_table_has_its_columns_and_no_figure_is_cut() {
        let table = format!("| 2025 | 2024\n{}", "Anvils | 1,234 | 5,678\n".repeat(100));
        assert!(cut(&table).len() > 3 && cut(&table).iter().all(|it| it.starts_with("| 2025 | 2024\nAnvils")));
        let line = "1,234.56 ".repeat(500);
        assert_eq!(cut(&line).join(" "), line.trim_end());
    }
}
