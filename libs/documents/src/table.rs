//! A table as lines of cells between bars, with each figure whole and under its heading.

use std::ops::Range;

/// The most columns that one cell spans, and the last column in which a cell spans rows.
const MAX_SPAN: usize = 256;
/// A cell longer than this lays out a page, and keeps its lines.
const LAYOUT_BYTES: usize = 1000;

#[derive(Default)]
pub(super) struct Table {
    cells: Vec<Cell>,
    row: usize,
    next_column: usize,
    /// For each column, the first row that no cell from above reaches into.
    free_from: Vec<usize>,
    pub is_in_cell: bool,
}

struct Cell {
    row: usize,
    columns: Range<usize>,
    text: String,
}

impl Table {
    pub fn open_row(&mut self) {
        (self.row, self.next_column, self.is_in_cell) = (self.row + 1, 0, false);
    }

    pub fn open_cell(&mut self, columns: usize, rows: usize) {
        while self.free_from.get(self.next_column).is_some_and(|free| *free > self.row) {
            self.next_column += 1;
        }
        let column = self.next_column;
        self.add(column);
        self.widen(columns);
        if rows > 1 && self.next_column <= MAX_SPAN {
            self.free_from.resize(self.free_from.len().max(self.next_column), 0);
            self.free_from[column..self.next_column].fill(self.row.saturating_add(rows));
        }
    }

    fn add(&mut self, column: usize) {
        self.cells.push(Cell { row: self.row, columns: column..column + 1, text: String::new() });
        self.is_in_cell = true;
    }

    /// Before a row's first cell, this skips columns.
    pub fn widen(&mut self, columns: usize) {
        self.next_column += columns.min(MAX_SPAN);
        if let Some(cell) = self.cells.last_mut().filter(|_| self.is_in_cell) {
            cell.columns.end = cell.columns.end.max(self.next_column);
        }
    }

    /// Text outside any cell, such as a caption, takes no column.
    pub fn cell_text(&mut self) -> &mut String {
        if !self.is_in_cell {
            self.add(0);
        }
        let last = self.cells.len() - 1;
        &mut self.cells[last].text
    }

    /// Uses the fewest columns that give each cell a place: filings have two spacers for each column of figures.
    pub fn write(self, text: &mut String) {
        let mut cells: Vec<Cell> = Vec::new();
        for mut cell in self.cells {
            let is_layout = cell.text.len() > LAYOUT_BYTES || cell.text.contains(" | ");
            cell.text = if is_layout { cell.text.trim().into() } else { cell.text.trim().replace('\n', " ") };
            match cells.last_mut() {
                _ if cell.text.is_empty() => {}
                Some(last) if last.row == cell.row && are_one_figure(&last.text, &cell.text) => {
                    last.text += &cell.text;
                    last.columns.end = cell.columns.end;
                }
                _ => cells.push(cell),
            }
        }
        let mut spans: Vec<_> = cells.iter().map(|cell| &cell.columns).collect();
        spans.sort_by_key(|span| span.end);
        spans.dedup_by(|span, kept| span.start < kept.end);
        for row in cells.chunk_by(|left, right| left.row == right.row) {
            let (mut line, mut bars) = (String::new(), 0);
            for cell in row {
                let place = spans.partition_point(|span| span.end <= cell.columns.start);
                let more = place.saturating_sub(bars).max(usize::from(!line.is_empty()));
                line.extend([&" |".repeat(more), " ", &cell.text]);
                bars += more;
            }
            text.extend([line.trim_start(), "\n"]);
        }
    }
}

/// Filings give the signs around a figure cells of their own, to keep the digits in line.
fn are_one_figure(left: &str, right: &str) -> bool {
    let opens = matches!(left, "$" | "€" | "£" | "¥" | "(" | "$(")
        && right.starts_with(|first: char| first.is_ascii_digit() || "(.-−–—".contains(first));
    let closes = matches!(right, ")" | "%" | ")%" | "%)")
        && left.ends_with(|last: char| last.is_ascii_digit() || ")—".contains(last));
    opens || closes
}
