//! Deskhand's streams and events, in EventStoreDB's terms.

use deskhand_events::{Id, Kind, Record, StoredEvent, StreamId};
use serde_json::json;

use super::wire::{ReadEvent, RecordedEvent, StreamName, Uuid, UuidHalves};
use crate::access::public_data;

/// `KIND-PROJECT.KEY`, or `KIND-KEY` where the key alone is unique. The kind is what EventStoreDB calls a category.
pub fn stream_name(stream: &StreamId) -> String {
    let StreamId { project, kind, key } = stream;
    match kind {
        Kind::Task | Kind::Project | Kind::Inbox => format!("{}-{key}", kind.as_str()),
        _ if stream.is_workspace_wide() => format!("{}-{key}", kind.as_str()),
        _ => format!("{}-{project}.{key}", kind.as_str()),
    }
}

/// What a stream's name stands for. A task's does not say which project it is in.
pub enum Named {
    Task(Id),
    Stream(StreamId),
}

pub fn parse_name(name: &str) -> Option<Named> {
    let (kind, rest) = name.split_once('-')?;
    let workspace = StreamId::workspace_scope();
    let (project, key) = match Kind::parse(kind)? {
        Kind::Task => return rest.parse().ok().map(Named::Task),
        Kind::Project | Kind::Inbox => (rest, rest),
        _ => rest.split_once('.').unwrap_or((&workspace, rest)),
    };
    format!("{project}.{kind}.{key}").parse().ok().map(Named::Stream)
}

/// EventStoreDB counts a stream's events from 0, and the log from 1.
pub fn revision(record: &Record, index: usize) -> u64 {
    record.header.revision - 1 + index as u64
}

pub fn event(record: &Record, index: usize, stored: &StoredEvent<'_>, has_structured_id: bool) -> ReadEvent {
    let (header, position) = (&record.header, record.position(index).0);
    let mut metadata = json!({
        "project": header.stream.project,
        "version": stored.version,
        "by": header.origin.by,
    });
    if let Some(correlation) = header.origin.correlation {
        metadata["$correlationId"] = correlation.to_string().into();
    }
    if let Some(cause) = &header.origin.cause {
        metadata["$causationId"] = event_id(&cause.stream, cause.revision.saturating_sub(1)).into();
    }
    // In ticks of 100 ns since 1970.
    let created = (header.at.timestamp_micros() * 10).to_string();
    let system = [("type", stored.kind), ("content-type", "application/json"), ("created", &created)];
    let id = event_id(&header.stream, revision(record, index));
    let event = RecordedEvent {
        id: if has_structured_id { structured(&id) } else { Uuid { halves: None, text: Some(id) } },
        stream: StreamName { name: stream_name(&header.stream) },
        revision: revision(record, index),
        prepare_position: position,
        commit_position: position,
        system_metadata: system.map(|(name, value)| (name.into(), value.into())).into(),
        metadata: metadata.to_string(),
        data: public_data(&header.stream, stored).as_deref().map_or("{}", |data| data.get()).into(),
    };
    ReadEvent { event, commit_position: position }
}

/// Stays the same through a restore, as positions do not.
fn event_id(stream: &StreamId, revision: u64) -> String {
    Id::derive(format_args!("event {revision} of {stream}")).to_string()
}

fn structured(id: &str) -> Uuid {
    let bits = u128::from_str_radix(&id.replace('-', ""), 16).unwrap_or_default();
    Uuid { halves: Some(UuidHalves { high: (bits >> 64) as i64, low: bits as i64 }), text: None }
}
