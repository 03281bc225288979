//! Collects the paragraphs and tables of a web page or a Word file. No line is ever wrapped.

use super::table::Table;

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
        current.truncate(current.trim_end().len());
        if !current.is_empty() {
            current.push('\n');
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
            table.write(self.current());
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
