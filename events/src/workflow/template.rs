//! Text with `${{ … }}` in it. It is split into parts once, so no value is ever searched for more placeholders.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const OPEN: &str = "${{";
const CLOSE: &str = "}}";

/// A piece of a template as it was written.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    /// `written` includes the braces.
    Placeholder {
        written: &'a str,
        path: &'a str,
    },
    Unclosed(&'a str),
}

pub(super) fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some(start) = text.find(OPEN) {
        pieces.push(Piece::Text(&text[..start]));
        text = &text[start..];
        let Some(end) = text.find(CLOSE) else {
            pieces.push(Piece::Unclosed(text.lines().next().unwrap_or(OPEN)));
            return pieces;
        };
        let (written, rest) = text.split_at(end + CLOSE.len());
        let path = text[OPEN.len()..end].trim();
        let quoted = path.strip_prefix('\'').and_then(|path| path.strip_suffix('\''));
        pieces.push(quoted.map_or(Piece::Placeholder { written, path }, Piece::Text));
        text = rest;
    }
    pieces.push(Piece::Text(text));
    pieces
}

/// A template whose inputs are filled in. Only what earlier steps report is still open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Reference(Reference),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub step: usize,
    pub field: Field,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    TaskId,
    Summary,
    /// Keys and array indexes, from the top of the output.
    Output(Vec<String>),
}

impl Template {
    pub(super) fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Part::Text(text.into())),
        }
    }

    pub(super) fn push_reference(&mut self, reference: Reference) {
        self.0.push(Part::Reference(reference));
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.0.iter().filter_map(|part| match part {
            Part::Reference(reference) => Some(reference),
            Part::Text(_) => None,
        })
    }

    /// Gives `None` as soon as the text would be longer than `most` characters.
    pub fn render(&self, most: usize, mut value: impl FnMut(&Reference) -> String) -> Option<String> {
        let (mut text, mut length) = (String::new(), 0);
        for part in &self.0 {
            let piece = match part {
                Part::Text(text) => Cow::Borrowed(text),
                Part::Reference(reference) => Cow::Owned(value(reference)),
            };
            length += piece.chars().count();
            if length > most {
                return None;
            }
            text.push_str(&piece);
        }
        Some(text)
    }
}

/// The part of a value at these keys and array indexes.
pub(super) fn descend<'a>(value: &'a Value, keys: &[impl AsRef<str>]) -> Option<&'a Value> {
    keys.iter().map(AsRef::as_ref).try_fold(value, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

/// A string as it is, and any other value as JSON.
pub(super) fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}
