//! The event types that a reader has asked for.

use std::collections::BTreeSet;

use deskhand_events::{Record, Refusal};
use deskhand_projections::is_event_type;
use memchr::memmem::Finder;

/// With none, every type is wanted.
#[derive(Default)]
pub(super) struct Types(Vec<Finder<'static>>);

impl Types {
    pub fn parse(list: &str) -> Result<Self, Refusal> {
        let names: BTreeSet<_> = list.split(',').map(str::trim).collect();
        if let Some(unknown) = names.iter().find(|name| !is_event_type(name)) {
            return Err(Refusal::invalid(format!(
                "types names {unknown:?}, which is no type of event. Use names such as task_ended, between commas."
            )));
        }
        Ok(Self(names.into_iter().map(|name| Finder::new(name).into_owned()).collect()))
    }

    /// Passes over most records without decoding them.
    pub fn may_be_in(&self, record: &Record) -> bool {
        self.0.is_empty() || self.0.iter().any(|name| name.find(record.bytes()).is_some())
    }

    pub fn include(&self, kind: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|name| name.needle() == kind.as_bytes())
    }
}
