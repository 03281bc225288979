//! Follows a document's tables, to give each fact the label of its row.

use std::sync::Arc;

const LABEL_BYTES: usize = 160;

#[derive(Default)]
pub(super) struct Rows {
    tables: usize,
    is_in_row: bool,
    cell: String,
    label: Option<Arc<str>>,
}

impl Rows {
    pub fn open(&mut self, name: &str) {
        match name {
            "table" => self.tables += 1,
            "tr" => (self.is_in_row, self.label) = (true, None),
            "td" | "th" => self.cell.clear(),
            "br" | "div" | "p" => self.text(" "),
            _ => {}
        }
    }

    pub fn text(&mut self, text: &str) {
        if self.is_in_row && self.label.is_none() {
            self.cell.push_str(&text[..text.floor_char_boundary(LABEL_BYTES.saturating_sub(self.cell.len()))]);
        }
    }

    pub fn close(&mut self, name: &str) {
        match name {
            "td" | "th" if self.label.is_none() && self.cell.contains(char::is_alphabetic) => {
                self.label = Some(without_footnotes(&Vec::from_iter(self.cell.split_whitespace()).join(" ")).into());
            }
            "tr" | "table" => (self.is_in_row, self.label) = (false, None),
            _ => {}
        }
    }

    /// Nothing for a number that is inside the label itself, or outside a table.
    pub fn current(&self) -> Option<(usize, Arc<str>)> {
        Some((self.tables, self.label.clone()?))
    }
}

fn without_footnotes(mut label: &str) -> &str {
    loop {
        label = label.trim_end_matches([' ', ':', '*', ',']);
        match label.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
            Some((before, mark)) if mark.len() == 1 || mark.parse::<u8>().is_ok() => label = before,
            _ => return label,
        }
    }
}
