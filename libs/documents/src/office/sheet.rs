//! A sheet as tab-separated rows. Only filled cells are held, so a far one costs no more than a near one.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    ops::Range,
};

use crate::MAX_TEXT_BYTES;

/// After more empty rows or cells than these, the text says where it goes on.
const MAX_EMPTY_ROWS: u32 = 2;
const MAX_EMPTY_CELLS: u32 = 30;

/// Rows and columns count from 0.
#[derive(Default)]
pub(crate) struct Sheet {
    cells: BTreeMap<(u32, u32), String>,
    bytes: usize,
    pub hidden_rows: BTreeSet<u32>,
    pub hidden_columns: Vec<Range<u32>>,
}

impl Sheet {
    /// Keeps what a cell already has. Gives `false` once the sheet holds more than can be handed over.
    pub fn put(&mut self, at: (u32, u32), text: &str) -> bool {
        if !text.trim().is_empty() && !self.cells.contains_key(&at) {
            self.bytes += text.len() + 1;
            self.cells.insert(at, text.replace(['\t', '\r', '\n'], " "));
        }
        self.bytes <= MAX_TEXT_BYTES
    }

    /// For programs: a line for the sheet, and then one for each cell with its row and column.
    pub fn list(self, name: &str, _is_hidden: bool, text: &mut String) {
        let _ = writeln!(text, "sheet\t{}", name.replace(['\t', '\r', '\n'], " "));
        for ((row, column), cell) in self.cells {
            let _ = writeln!(text, "{row}\t{column}\t{cell}");
        }
    }

    pub fn write(self, name: &str, is_hidden: bool, text: &mut String) {
        let _ = write!(text, "[Sheet {name}{}]", if is_hidden { ", hidden" } else { "" });
        let (mut next_row, mut last_column) = (0, 0);
        for ((row, column), cell) in self.cells {
            if row >= next_row {
                match row - next_row {
                    empty @ 0..=MAX_EMPTY_ROWS => *text += &"\n".repeat(empty as usize + 1),
                    _ => *text += &format!("\n[Row {}]\n", u64::from(row) + 1),
                }
                *text += if self.hidden_rows.contains(&row) { "[hidden row] " } else { "" };
                (next_row, last_column) = (row.saturating_add(1), 0);
            }
            match column.saturating_sub(last_column) {
                tabs @ 0..=MAX_EMPTY_CELLS => *text += &"\t".repeat(tabs as usize),
                _ => *text += &format!("\t[Column {}] ", column_name(column)),
            }
            *text += if self.hidden_columns.iter().any(|hidden| hidden.contains(&column)) { "[hidden] " } else { "" };
            *text += &cell;
            last_column = column;
        }
        text.push('\n');
    }
}

fn column_name(column: u32) -> String {
    let before = if column < 26 { String::new() } else { column_name(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// Fifteen digits are what a spreadsheet keeps: 0.3, not 0.30000000000000004.
pub(super) fn exact(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

/// A number as it is shown, followed by its value if what is shown is rounded, scaled or without its sign.
pub(super) fn figure(shown: &str, number: f64) -> String {
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    let digits: String = shown.chars().filter(|next| next.is_ascii_digit() || *next == '.').collect();
    let sign = if shown.contains(['-', '(']) { -1.0 } else { 1.0 };
    let scale = if shown.contains('%') { 100.0 } else { 1.0 };
    match digits.parse::<f64>() {
        Ok(read) if exact(sign * read / scale) == exact(number) => shown,
        _ => format!("{shown} [={}]", exact(number)).trim_start().into(),
    }
}
