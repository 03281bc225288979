//! A reader's filter on the names of streams or the types of events.

use deskhand_events::StreamId;
use fancy_regex::{Regex, RegexBuilder};
use tonic::Status;

use super::{
    translate::stream_name,
    wire::{Expression, FilterOptions},
};

const MAX_BACKTRACKS: usize = 10_000;
const MAX_COMPILED_BYTES: usize = 1 << 20;

pub struct Filter {
    is_on_stream: bool,
    /// Clients say "all but these" with a look-ahead, which takes a backtracking engine.
    regex: Option<Regex>,
    prefixes: Vec<String>,
}

impl Filter {
    pub fn new(options: FilterOptions) -> Result<Self, Status> {
        let is_on_stream = options.stream.is_some();
        let Expression { regex, prefixes } = options.stream.or(options.event_type).unwrap_or_default();
        let compile = || {
            RegexBuilder::new(&regex).backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(MAX_COMPILED_BYTES).build()
        };
        let regex = (!regex.is_empty()).then(compile).transpose().map_err(unusable)?;
        Ok(Self { is_on_stream, regex, prefixes })
    }

    pub fn passes(&self, stream: &StreamId, event_type: &str) -> Result<bool, Status> {
        let name = self.is_on_stream.then(|| stream_name(stream));
        let text = name.as_deref().unwrap_or(event_type);
        match &self.regex {
            Some(regex) => regex.is_match(text).map_err(unusable),
            None => Ok(self.prefixes.is_empty() || self.prefixes.iter().any(|prefix| text.starts_with(prefix))),
        }
    }
}

fn unusable(error: fancy_regex::Error) -> Status {
    Status::invalid_argument(format!("The filter's regular expression cannot be used: {error}."))
}
