//! Takes the words out of a record, and leaves its shape, so that it folds to the same states and sums.
//!
//! No list says which fields hold words. Each value is replaced wherever the event still reads with the replacement,
//! which a name, an id, a time or an amount does not. So a field that is added later is erased too.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Scope, quotes};
use crate::{BlobId, Id, Kind, Principal, Record, RecordError, note, notebook, outbox, session, task, workflow};

pub const ERASED: &str = "[erased]";
/// Free text that says what was done and to what, and that the folds match on.
const KEPT: &str = "id call_id tool provider_model path paths files versions letter ticker evidence capability \
                    asked_under period via fetched";
/// They point into a note's text.
const EMPTIED: [&str; 2] = ["pieces", "figures"];

impl Scope {
    /// The record as it is to be stored from now on, or `None` if this erasure does not touch it.
    pub fn redact(&self, erasure: Id, record: &Record) -> Result<Option<Record>, RecordError> {
        let (header, is_of) = (&record.header, |event: &Value, kind: &str| event["type"] == kind);
        let task = header.stream.key.parse().unwrap_or_default();
        let is_by_erased = header.origin.correlation.is_some_and(|root| self.tasks.contains(&root))
            || matches!(header.origin.by, Principal::Task(by) if self.tasks.contains(&by));
        let is_whole =
            || Ok::<_, RecordError>(is_by_erased || record.events::<Value>()?.iter().any(|it| self.is_named_in(it)));
        let events = match header.stream.kind {
            Kind::Task if self.tasks.contains(&task) => self.blank::<task::Event>(record, |_| true),
            Kind::Task if !self.quotes.is_empty() && quotes::may_be_in(record.bytes()) => {
                self.blank::<task::Event>(record, |_| false)
            }
            Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => self
                .blank::<session::Event>(record, |event| !is_of(event, "session_defined") && self.is_named_in(event)),
            Kind::Notebook if is_whole()? => self.blank::<notebook::Event>(record, |_| true),
            Kind::Workflow if is_whole()? => self.blank::<workflow::Event>(record, |it| !is_of(it, "workflow_planned")),
            Kind::Note => {
                self.blank::<note::Event>(record, |event| is_of(event, "note_tried") && self.is_named_in(event))
            }
            Kind::Outbox => self.blank::<outbox::Event>(record, |event| {
                let notice = &event["data"]["notice"];
                notice["note"].is_null() && self.is_named_in(&notice["task"])
            }),
            _ => Ok(None),
        };
        match events? {
            Some(events) => record.erased(erasure, &events).map(Some),
            // The erasure may have broken off halfway through it.
            None => Ok((record.erasure == Some(erasure)).then(|| record.clone())),
        }
    }

    fn is_named_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => text.parse().is_ok_and(|id| self.tasks.contains(&id) || self.messages.contains(&id)),
            Value::Array(items) => items.iter().any(|item| self.is_named_in(item)),
            Value::Object(fields) => fields.values().any(|field| self.is_named_in(field)),
            _ => false,
        }
    }

    fn blank<E: DeserializeOwned>(
        &self,
        record: &Record,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Option<Vec<Value>>, RecordError> {
        let (mut events, mut is_touched) = (record.events::<Value>()?, false);
        for event in &mut events {
            let before = event.clone();
            if is_wanted(event) {
                self.blank_at::<E>(event, "/data");
            }
            quotes::blank(event, &record.header.stream.project, &self.quotes);
            is_touched |= *event != before;
        }
        Ok(is_touched.then_some(events))
    }

    fn blank_at<E: DeserializeOwned>(&self, event: &mut Value, place: &str) {
        let key = place.rsplit('/').next().unwrap_or_default();
        let Some(value) = event.pointer(place) else { return };
        let is_destroyed = |blob: &Value| {
            let id = blob.as_str().filter(|text| text.len() == 64).map(|text| BlobId::try_from(text.to_owned()));
            id.and_then(Result::ok).is_some_and(|id| self.blobs.contains(&id))
        };
        let is_kept = KEPT.split_whitespace().any(|kept| kept == key) || (key == "name" && place.contains("/calls/"));
        let inside: Vec<String> = match value {
            _ if is_destroyed(value) || (key == "fetched" && is_destroyed(&value["blob"])) => {
                replace::<E>(event, place, Value::Null);
                return;
            }
            Value::Array(_) if EMPTIED.contains(&key) => {
                replace::<E>(event, place, Value::Array(Vec::new()));
                return;
            }
            _ if is_kept => return,
            Value::String(text) if !text.is_empty() => Vec::new(),
            Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
            Value::Object(fields) => fields.keys().map(|key| key.replace('~', "~0").replace('/', "~1")).collect(),
            // A bare number is content only where any JSON may stand.
            Value::Number(_) if key == "output" => Vec::new(),
            _ => return,
        };
        if !replace::<E>(event, place, ERASED.into()) {
            inside.iter().for_each(|key| self.blank_at::<E>(event, &format!("{place}/{key}")));
        }
    }
}

/// Keeps the replacement only if the event still reads.
fn replace<E: DeserializeOwned>(event: &mut Value, place: &str, new: Value) -> bool {
    let Some(old) = event.pointer_mut(place).map(|value| std::mem::replace(value, new)) else { return false };
    let reads = E::deserialize(&*event).is_ok();
    if let Some(value) = event.pointer_mut(place).filter(|_| !reads) {
        *value = old;
    }
    reads
}
