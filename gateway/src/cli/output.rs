//! Prints results on stdout, for people or as JSON, and everything else on stderr.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
};

use comfy_table::{Table, presets};
use serde::Serialize;
use serde_json::{Value, json};

use crate::failure::Failure;
pub use crate::text::{brief, plain};

const MAX_CELL: usize = 64;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `result` as one line of JSON, or else `text`.
    pub fn line(self, result: &impl Serialize, text: impl Display) {
        let line = if self.json { json!(result).to_string() } else { plain(&text.to_string()) };
        write(format!("{line}\n").as_bytes());
    }

    /// Prints a list. Each column has a heading and a JSON pointer into an item, such as `("SPENT", "/credits/spent")`.
    pub fn table(self, items: &[Value], columns: &[(&str, &str)]) {
        if items.is_empty() && !self.json {
            return progress("Nothing to list.");
        }
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(columns.iter().map(|(heading, _)| *heading));
        for item in items {
            table.add_row(columns.iter().map(|(_, pointer)| brief(&text(item.pointer(pointer)), MAX_CELL)));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        self.line(&json!({ "items": items }), table.trim_fmt());
    }

    /// Prints one thing, with a line for each field that has a value. Fields are given like a table's columns.
    pub fn fields(self, item: &Value, fields: &[(&str, &str)]) {
        let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or(0) + 2;
        let values = fields.iter().map(|(label, pointer)| (label, text(item.pointer(pointer))));
        let lines = values
            .filter(|(_, value)| !value.is_empty())
            .map(|(label, value)| format!("{label:width$}{}", value.replace('\n', &format!("\n{:width$}", ""))));
        self.line(item, lines.collect::<Vec<_>>().join("\n"));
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

/// A JSON value as people read it.
pub fn text<'a>(value: impl Into<Option<&'a Value>>) -> String {
    match value.into() {
        None | Some(Value::Null) => String::new(),
        Some(Value::Bool(yes)) => if *yes { "yes" } else { "no" }.to_owned(),
        Some(Value::String(text)) => match chrono::DateTime::parse_from_rfc3339(text) {
            Ok(time) => time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            Err(_) => text.clone(),
        },
        Some(Value::Number(number)) if number.is_f64() => {
            let rounded = format!("{:.2}", number.as_f64().unwrap_or_default());
            rounded.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        Some(Value::Array(items)) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        Some(other) => other.to_string(),
    }
}

/// The items of a JSON array. Anything else has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
