//! Collects the paragraphs and tables of a web page or a Word file. No line is ever wrapped.

use super::{pages::PAGE_BREAK, style::Emphasis, table::Table};

/// Each level copies its text once more, so tables nested deeper than this are read as paragraphs.
const MAX_TABLE_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct Prose {
    text: String,
    tables: Vec<Table>,
    tables_too_deep: usize,
    /// Written before the next word, so that an empty heading or list item leaves nothing behind.
    pub line_mark: String,
    /// Written after the current word, so that it never lands inside a number.
    pub word_note: String,
    /// The next text is a superscript.
    pub is_raised: bool,
    was_raised: bool,
    /// What all the words of the current line, or table, have in common.
    emphasis: Option<Emphasis>,
}

impl Prose {
    fn current(&mut self) -> &mut String {
        self.tables.last_mut().map_or(&mut self.text, Table::cell_text)
    }

    /// Each run of white space becomes one space.
    pub fn words(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.space();
            }
            self.verbatim(word);
        }
    }

    pub fn emphasised_words(&mut self, text: &str, emphasis: Emphasis) {
        if text.contains(char::is_alphanumeric) {
            // A line with a mark of its own is a heading already, or an item of a list.
            let emphasis = if self.line_mark.is_empty() { emphasis } else { Emphasis::default() };
            self.emphasis = Some(self.emphasis.map_or(emphasis, |so_far| so_far.shared_with(emphasis)));
        }
        self.words(text);
    }

    pub fn verbatim(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let (mark, is_raised) = (std::mem::take(&mut self.line_mark), std::mem::take(&mut self.is_raised));
        let was_raised = std::mem::replace(&mut self.was_raised, is_raised);
        let current = self.current();
        *current += &mark;
        // A footnote's number must not become one more digit of the figure beside it.
        match (was_raised, is_raised) {
            _ if !current.ends_with(char::is_numeric) => {}
            (false, true) if !text.starts_with(char::is_alphabetic) => current.push('^'),
            (true, false) if text.starts_with(char::is_numeric) => current.push(' '),
            _ => {}
        }
        current.extend(text.split(['\u{ad}', '\u{200b}', '\u{feff}']));
    }

    pub fn space(&mut self) {
        let note = std::mem::take(&mut self.word_note);
        let current = self.current();
        *current += &note;
        if current.ends_with(|last: char| !last.is_whitespace()) {
            current.push(' ');
        }
    }

    pub fn end_line(&mut self) {
        self.space();
        let current = self.current();
        current.truncate(current.trim_end_matches(|last: char| last.is_whitespace() && last != PAGE_BREAK).len());
        if !current.is_empty() {
            current.push('\n');
        }
        self.mark_heading();
    }

    /// Marks the last line, if all of it was emphasised.
    fn mark_heading(&mut self) {
        if let Some(emphasis) = self.emphasis.take_if(|_| self.tables.is_empty()) {
            let start = self.text.trim_end().rfind('\n').map_or(0, |at| at + 1);
            self.text.insert_str(start, emphasis.heading_mark(self.text[start..].trim_end()).unwrap_or_default());
        }
    }

    /// Inside a table, a page's end changes nothing.
    pub fn end_page(&mut self) {
        if self.tables.is_empty() {
            self.end_line();
            self.text.extend([PAGE_BREAK, '\n']);
        }
    }

    pub fn open_table(&mut self) {
        self.end_line();
        if self.tables.len() < MAX_TABLE_DEPTH { self.tables.push(Table::default()) } else { self.tables_too_deep += 1 }
    }

    /// Ends the line, and gives the table that rows and cells go in.
    pub fn table(&mut self) -> Option<&mut Table> {
        // Asking for the text between two cells would make a cell of it.
        if self.tables.last().is_none_or(|table| table.is_in_cell) {
            self.end_line();
        }
        self.line_mark.clear();
        self.tables.last_mut().filter(|_| self.tables_too_deep == 0)
    }

    pub fn close_table(&mut self) {
        self.end_line();
        if self.tables_too_deep > 0 {
            self.tables_too_deep -= 1;
        } else if let Some(table) = self.tables.pop() {
            let start = self.text.len();
            table.write(self.current());
            // A table of one row is how a heading gets its indent or its band of colour.
            self.emphasis.take_if(|_| self.tables.is_empty() && self.text[start..].lines().count() != 1);
            self.mark_heading();
        }
    }

    pub fn finish(mut self) -> String {
        self.end_line();
        while !self.tables.is_empty() {
            self.close_table();
        }
        self.text
    }
}
