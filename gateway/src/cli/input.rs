//! What commands take in besides plain words: text files, and limits that can be lifted.

use std::{fs::File, io::Read, path::Path, str::FromStr};

use deskhand_events::workflow::file::MAX_FILE_BYTES;
use serde::Serialize;

use crate::{
    failure::{Failure, OrFail},
    text::decode,
};

/// A whole number, or `none` for no limit.
#[derive(Clone, Copy, Serialize)]
pub struct Limit(pub Option<u64>);

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = (text != "none").then(|| text.parse()).transpose();
        limit.map(Self).map_err(|_| "expected a whole number, or `none`")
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
    decode(&bytes).or_fail(&unreadable)
}
