//! The messages of `event_store.client.streams.Streams/Read`, with only the fields that are used here.
//!
//! The members of a `oneof` are declared as optional fields, which are the same on the wire.

use std::collections::HashMap;

use prost::{Message, Oneof};

#[derive(Clone, Message)]
pub struct ReadRequest {
    #[prost(message, required, tag = 1)]
    pub options: Options,
}

#[derive(Clone, Message)]
pub struct Options {
    #[prost(message, optional, tag = 1)]
    pub stream: Option<OneStream>,
    #[prost(message, optional, tag = 2)]
    pub all: Option<AllStreams>,
    #[prost(bool, tag = 3)]
    pub backwards: bool,
    #[prost(uint64, tag = 5)]
    pub count: u64,
    #[prost(message, optional, tag = 6)]
    pub subscription: Option<()>,
    #[prost(message, optional, tag = 7)]
    pub filter: Option<FilterOptions>,
    #[prost(message, required, tag = 9)]
    pub uuid: UuidOption,
}

/// With neither `revision` nor `end`, from the start.
#[derive(Clone, Message)]
pub struct OneStream {
    #[prost(message, required, tag = 1)]
    pub stream: StreamName,
    #[prost(uint64, optional, tag = 2)]
    pub revision: Option<u64>,
    #[prost(message, optional, tag = 4)]
    pub end: Option<()>,
}

/// With neither `position` nor `end`, from the start.
#[derive(Clone, Message)]
pub struct AllStreams {
    #[prost(message, optional, tag = 1)]
    pub position: Option<LogPosition>,
    #[prost(message, optional, tag = 3)]
    pub end: Option<()>,
}

#[derive(Clone, Message)]
pub struct StreamName {
    #[prost(string, tag = 3)]
    pub name: String,
}

#[derive(Clone, Copy, Message)]
pub struct LogPosition {
    #[prost(uint64, tag = 1)]
    pub commit: u64,
    #[prost(uint64, tag = 2)]
    pub prepare: u64,
}

#[derive(Clone, Message)]
pub struct FilterOptions {
    #[prost(message, optional, tag = 1)]
    pub stream: Option<Expression>,
    #[prost(message, optional, tag = 2)]
    pub event_type: Option<Expression>,
}

#[derive(Clone, Message)]
pub struct Expression {
    #[prost(string, tag = 1)]
    pub regex: String,
    #[prost(string, repeated, tag = 2)]
    pub prefixes: Vec<String>,
}

#[derive(Clone, Message)]
pub struct UuidOption {
    #[prost(message, optional, tag = 1)]
    pub structured: Option<()>,
}

#[derive(Clone, Message)]
pub struct ReadResponse {
    #[prost(oneof = "Content", tags = "1, 2, 3, 4, 8")]
    pub content: Option<Content>,
}

#[derive(Clone, Oneof)]
pub enum Content {
    #[prost(message, tag = 1)]
    Event(Box<ReadEvent>),
    #[prost(message, tag = 2)]
    Confirmation(Confirmation),
    #[prost(message, tag = 3)]
    Checkpoint(LogPosition),
    #[prost(message, tag = 4)]
    StreamNotFound(StreamNotFound),
    #[prost(message, tag = 8)]
    CaughtUp(()),
}

#[derive(Clone, Message)]
pub struct Confirmation {
    #[prost(string, tag = 1)]
    pub subscription_id: String,
}

#[derive(Clone, Message)]
pub struct StreamNotFound {
    #[prost(message, required, tag = 1)]
    pub stream: StreamName,
}

#[derive(Clone, Message)]
pub struct ReadEvent {
    #[prost(message, required, tag = 1)]
    pub event: RecordedEvent,
    #[prost(uint64, required, tag = 3)]
    pub commit_position: u64,
}

#[derive(Clone, Message)]
pub struct RecordedEvent {
    #[prost(message, required, tag = 1)]
    pub id: Uuid,
    #[prost(message, required, tag = 2)]
    pub stream: StreamName,
    #[prost(uint64, tag = 3)]
    pub revision: u64,
    #[prost(uint64, tag = 4)]
    pub prepare_position: u64,
    #[prost(uint64, tag = 5)]
    pub commit_position: u64,
    #[prost(map = "string, string", tag = 6)]
    pub system_metadata: HashMap<String, String>,
    #[prost(string, tag = 7)]
    pub metadata: String,
    #[prost(string, tag = 8)]
    pub data: String,
}

#[derive(Clone, Message)]
pub struct Uuid {
    #[prost(message, optional, tag = 1)]
    pub halves: Option<UuidHalves>,
    #[prost(string, optional, tag = 2)]
    pub text: Option<String>,
}

#[derive(Clone, Message)]
pub struct UuidHalves {
    #[prost(int64, tag = 1)]
    pub high: i64,
    #[prost(int64, tag = 2)]
    pub low: i64,
}
