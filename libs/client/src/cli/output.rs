//! Prints results on stdout, for people or as JSON, and everything else on stderr.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
};

use comfy_table::{Table, presets};
use deskhand_io::text::{brief, plain};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Answer, Failure, api::Page};

const MAX_CELL: usize = 64;

/// One thing as people read it: a label or a heading for each value.
pub type Row = Vec<(String, String)>;

/// Makes a [`Row`], as in `row! { "ID" => bar.id, "SPENT" => bar.credits.spent }`.
macro_rules! row {
    ($($label:literal => $value:expr),* $(,)?) => { vec![$((String::from($label), $crate::cli::output::text(&$value))),*] };
}
pub(crate) use row;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `result` as one line of JSON, or else `text`.
    pub fn line(self, result: &impl Serialize, text: impl Display) {
        let line = if self.json { serde_json::to_string(result).unwrap_or_default() } else { plain(&text.to_string()) };
        write(format!("{line}\n").as_bytes());
    }

    /// Prints the answer as the server sent it, or else what `text` makes of it.
    pub fn show<T: DeserializeOwned>(self, answer: &Answer<T>, text: impl FnOnce(T) -> String) -> Result<(), Failure> {
        self.line(answer, if self.json { String::new() } else { text(answer.read()?) });
        Ok(())
    }

    /// Prints one thing, with a line for each field that has a value.
    pub fn fields<T: DeserializeOwned>(self, answer: &Answer<T>, row: impl FnOnce(T) -> Row) -> Result<(), Failure> {
        self.show(answer, |item| {
            let fields = row(item);
            let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or(0) + 2;
            let lines = fields
                .iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(label, value)| format!("{label:width$}{}", value.replace('\n', &format!("\n{:width$}", ""))));
            lines.collect::<Vec<_>>().join("\n")
        })
    }

    /// Prints a list, with a row for each item.
    pub fn table<T: DeserializeOwned>(self, items: Vec<Answer<T>>, row: impl Fn(T) -> Row) -> Result<(), Failure> {
        if self.json {
            self.line(&Page { items, next: None }, "");
        } else {
            self.rows(items.iter().map(|item| item.read().map(&row)).collect::<Result<Vec<_>, _>>()?);
        }
        Ok(())
    }

    /// Prints a table, unless JSON was asked for.
    pub fn rows(self, rows: impl IntoIterator<Item = Row>) {
        let mut table = Table::new();
        for row in rows {
            table.set_header(row.iter().map(|(heading, _)| heading));
            table.add_row(row.iter().map(|(_, value)| brief(value, MAX_CELL)));
        }
        for column in table.load_style(presets::NOTHING).column_iter_mut() {
            column.set_padding((0, 2));
        }
        match (self.json, table.is_empty()) {
            (true, _) => {}
            (false, true) => progress("Nothing to list."),
            (false, false) => self.line(&(), table.trim_fmt()),
        }
    }

    pub fn failure(self, failure: &Failure) {
        if !matches!(failure, Failure::Shown) {
            progress(format_args!("error: {failure}"));
        }
        match failure {
            Failure::Shown => {}
            _ if !self.json => {}
            Failure::Refused(problem) => self.line(problem, ""),
            Failure::Usage(detail) | Failure::Failed(detail) => {
                self.line(&json!({ "code": failure.code(), "detail": detail }), "");
            }
        }
    }
}

/// Prints a line that is not the result.
pub fn progress(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", plain(&text.to_string()));
}

/// Writes to stdout. If nobody is reading any more, as after `| head`, the program ends quietly.
pub fn write(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            progress(format_args!("error: The output cannot be written: {error}"));
            std::process::exit(1)
        }
    }
}

/// Writes content exactly as it is, unless it goes to a terminal.
pub fn write_content(bytes: &[u8]) {
    if console::user_attended() { write(plain(&String::from_utf8_lossy(bytes)).as_bytes()) } else { write(bytes) }
}

/// A value as people read it, in the API's words.
pub fn text(value: &impl Serialize) -> String {
    match json!(value) {
        Value::Null => String::new(),
        Value::Bool(yes) => if yes { "yes" } else { "no" }.to_owned(),
        Value::String(text) => match chrono::DateTime::parse_from_rfc3339(&text) {
            Ok(time) => time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            Err(_) => text,
        },
        Value::Number(number) if number.is_f64() => {
            let rounded = format!("{:.2}", number.as_f64().unwrap_or_default());
            rounded.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
