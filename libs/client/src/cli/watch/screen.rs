//! Keeps two status lines above the line that a person types on, and prints everything else above those.
//!
//! The terminal stays in line mode, so its own editing keys work and no way of exiting can leave it in a mess.

use std::io::{IsTerminal, Write};

use console::{Style, Term, measure_text_width, truncate_str};
use deskhand_io::text::plain;

use crate::cli::output::progress;

const SAVE: &str = "\x1b7";
const RESTORE: &str = "\x1b8";
/// Moves down a line, scrolling if need be, and keeps the column.
const INDEX: &str = "\x1bD";
const ERASE_LINE: &str = "\r\x1b[2K";
const INSERT_LINE: &str = "\r\x1b[L";
const PROMPT: &str = "> ";

pub struct Screen {
    /// Without a terminal there is no status, and lines are simply printed.
    pub is_live: bool,
}

impl Screen {
    pub fn open() -> Self {
        let can_draw = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        let screen = Self { is_live: can_draw && std::io::stderr().is_terminal() && std::io::stdin().is_terminal() };
        screen.draw(&format!("\n\n{PROMPT}"));
        screen
    }

    pub fn print(&self, text: &str, style: &Style) {
        if !self.is_live {
            return progress(text);
        }
        let style = style.clone().for_stderr();
        for row in plain(text).replace('\t', "    ").lines().flat_map(|line| rows(line, width())) {
            self.draw(&format!("{INDEX}{SAVE}\x1b[3A{INSERT_LINE}{}{RESTORE}", style.apply_to(row)));
        }
    }

    pub fn status(&self, lines: [(&str, Style); 2]) {
        let [upper, lower] = lines.map(|(line, style)| style.for_stderr().apply_to(truncate_str(line, width(), "…")));
        self.draw(&format!("{SAVE}\x1b[2A{ERASE_LINE}{upper}\n{ERASE_LINE}{lower}{RESTORE}"));
    }

    /// After Enter: keeps what was typed, and moves the status below it.
    pub fn line_was_entered(&self, typed: &str) {
        let typed_rows = (PROMPT.len() + measure_text_width(typed)).div_ceil(width() + 1).max(1);
        self.draw(&format!("\x1b[{}A\r\x1b[2M\x1b[{typed_rows}B\n\n{PROMPT}", typed_rows + 2));
    }

    fn draw(&self, codes: &str) {
        if self.is_live {
            let _ = std::io::stderr().write_all(codes.as_bytes());
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.draw("\x1b[2A\r\x1b[J");
    }
}

/// One less than the terminal's, so that a full row never wraps by itself.
pub fn width() -> usize {
    usize::from(Term::stderr().size().1).max(20) - 1
}

/// Breaks a line after spaces, or anywhere in a word that is too long.
pub fn rows(line: &str, width: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for word in line.split_inclusive(' ') {
        let word_width = measure_text_width(word);
        for (index, character) in word.char_indices() {
            let columns = measure_text_width(character.encode_utf8(&mut [0; 4]));
            let needed = if index == 0 && word_width <= width { word_width } else { columns };
            if used + needed > width {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.push(character);
            used += columns;
        }
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_row_is_wider_than_the_terminal_and_nothing_is_lost() {
        assert_eq!(super::rows("one two three", 8), ["one two ", "three"]);
        assert_eq!(super::rows("日本語のテキスト", 6), ["日本語", "のテキ", "スト"]);
        assert_eq!(super::rows("", 6), [""]);
    }
}
