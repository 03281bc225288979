//! What commands take in besides plain words: text files, the API's own values, and limits that can be lifted.

use std::{fs::File, io::Read, path::Path, str::FromStr};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use deskhand_documents::text::decode_strictly;
use deskhand_events::workflow::file::MAX_FILE_BYTES;
use serde::de::{self, DeserializeOwned, IntoDeserializer};

use crate::{Failure, OrFail};

/// A whole number, or `none` for no limit.
#[derive(Clone, Copy)]
pub struct Limit(pub Option<u64>);

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = (text != "none").then(|| text.parse()).transpose();
        limit.map(Self).map_err(|_| "expected a whole number, or `none`")
    }
}

/// Reads an option as the API reads a JSON string.
pub fn parsed<T: DeserializeOwned>(text: &str) -> Result<T, de::value::Error> {
    T::deserialize(text.into_deserializer())
}

/// Reads one of an enum's words, which the help then lists.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>() -> impl TypedValueParser<Value = T> {
    let Words(words) = T::deserialize("".into_deserializer()).err().unwrap_or_default();
    PossibleValuesParser::new(words).try_map(|word| parsed(&word))
}

/// What an enum says that it expected, when it is given a word that it does not know.
#[derive(Debug, Default, thiserror::Error)]
#[error("{0:?}")]
struct Words(&'static [&'static str]);

impl de::Error for Words {
    fn custom<T>(_: T) -> Self {
        Self::default()
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}

/// Reads a file, or standard input for `-`. No text that the server takes is longer than a workflow.
pub fn read_text(file: &Path) -> Result<String, Failure> {
    let unreadable = format!("{} cannot be read", file.display());
    let source: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(File::open(file).or_fail(&unreadable)?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).or_fail(&unreadable)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Failure::new(format!("{unreadable}: it is over {MAX_FILE_BYTES} bytes. Split it up.")));
    }
    decode_strictly(&bytes).or_fail(&unreadable)
}

/// Asks a person at a terminal, and fails with `otherwise` unless they say yes.
pub fn confirm(question: &str, otherwise: &str) -> Result<(), Failure> {
    super::output::progress(format_args!("{question} [y/N]"));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).or_fail("No answer")?;
    if matches!(answer.trim(), "y" | "Y" | "yes") { Ok(()) } else { Err(Failure::new(otherwise)) }
}
