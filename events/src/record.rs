//! The stored form of one decision.
//!
//! A record is one line of JSON: `{"hash":"…","header":{…},"events":[…]}`. The hash is the SHA-256 of every byte
//! after the comma that follows it, so a reader can check it without re-encoding anything.
//!
//! An erased record keeps that hash, which the next record names. After it come `erased`, the SHA-256 of the first
//! hash and of every byte after the next comma, and `erasure`, the id of its tombstone.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::{Expected, Id, Name, StreamId, Time};

const HASH_PREFIX: &[u8] = br#"{"hash":""#;
const HASH_END: usize = HASH_PREFIX.len() + 64;
const HASHED_FROM: usize = HASH_END + 2;
const ERASED_PREFIX: &str = r#""erased":""#;
/// The one event of a record that only follows an erased one. No aggregate sees it.
const MARK: &str = "content_erased";

/// Where an event stands in the whole log. It serves cursors and is never stored, because a restore renumbers it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Position(pub u64);

impl Position {
    pub fn new(sequence: u64, index: usize) -> Self {
        Self(sequence * Record::MAX_EVENTS as u64 + index as u64)
    }

    /// After every event of the record, and before every later one.
    #[doc(hidden)]
    pub fn end_of(sequence: u64) -> Self {
        Self::new(sequence, Record::MAX_EVENTS - 1)
    }

    pub fn sequence(self) -> u64 {
        self.0 / Record::MAX_EVENTS as u64
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The end of a stream. The default is a stream that has no record yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// Of the last event.
    pub position: Position,
    /// Of the last event. The first event of a stream has revision 1.
    pub revision: u64,
    /// Of the last record.
    pub hash: String,
}

/// Who acted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Principal {
    Person(Name),
    /// An agent or an outside process, acting for this task.
    Task(Id),
    Automation(Name),
    #[default]
    System,
}

impl Principal {
    pub fn person(&self) -> Option<&Name> {
        match self {
            Self::Person(name) => Some(name),
            Self::Task(_) | Self::Automation(_) | Self::System => None,
        }
    }
}

/// The event in another stream that led to a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub stream: StreamId,
    pub revision: u64,
}

/// Makes a command safe to send twice: a stream carries out each `key` once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandId {
    pub key: Id,
    /// Stands for what was asked, so that a key used again for something else can be refused.
    pub content: Id,
}

impl CommandId {
    /// For a hand-off between actors, whose cause fixes its content.
    pub fn derive(cause: impl fmt::Display) -> Self {
        let key = Id::derive(cause);
        Self { key, content: key }
    }
}

/// Where a command came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub by: Principal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Shared by all the records of one piece of work: the id of the task at its root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correlation: Option<Id>,
    /// It is checked before the command is decided, and never stored.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Box<Expected>>,
}

impl Origin {
    pub fn person(name: &Name) -> Self {
        Self { by: Principal::Person(name.clone()), ..Self::default() }
    }

    pub fn once(self, command: CommandId) -> Self {
        Self { command: Some(command), ..self }
    }
}

/// When an aggregate next has something to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wake {
    Now,
    At(Time),
    #[default]
    Never,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub stream: StreamId,
    /// Of the record's first event. The others follow without gaps.
    pub revision: u64,
    /// The hash of the stream's previous record, or empty for its first.
    pub previous: String,
    /// Random for each append, so that a writer can tell its own record from an equal one.
    pub nonce: String,
    pub at: Time,
    pub origin: Origin,
    pub wake: Wake,
}

/// An event whose data has not been decoded.
#[derive(Debug, Deserialize)]
pub struct StoredEvent<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub version: u32,
    #[serde(borrow, default)]
    pub data: Option<&'a RawValue>,
}

#[derive(Clone, Debug)]
pub struct Record {
    /// The record's place in the log, or 0 until it is appended.
    pub sequence: u64,
    pub header: Header,
    pub hash: String,
    pub event_count: usize,
    /// The erasure that took its words out.
    pub erasure: Option<Id>,
    is_mark: bool,
    /// The first version among its events that this program has no reader for.
    unknown_version: Option<u32>,
    bytes: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("the record cannot be read: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("the record has stored format {0}, which is newer than this program; upgrade Deskhand")]
    NewerFormat(u32),
    #[error("a record holds 1 to {most} events, not {0}", most = Record::MAX_EVENTS)]
    EventCount(usize),
    #[error("the record holds an event of version {0}, which this program does not know; upgrade Deskhand")]
    UnknownVersion(u32),
}

impl Record {
    pub const FORMAT: u32 = 1;
    pub const MAX_EVENTS: usize = 1000;
    /// An event whose shape changes gets the next version, and a reader for the older one.
    const EVENT_VERSION: u32 = 1;

    /// Encodes a decision. Each event must serialise as `{"type": …, "data": …}`.
    pub fn seal<E: Serialize>(header: Header, events: &[E]) -> Result<Self, RecordError> {
        #[derive(Serialize)]
        struct Versioned<'a, E> {
            #[serde(flatten)]
            event: &'a E,
            version: u32,
        }

        let event_count = Self::check_count(events.len())?;
        let mut bytes = Vec::with_capacity(1024);
        bytes.extend_from_slice(HASH_PREFIX);
        bytes.resize(HASH_END, b'0');
        bytes.extend_from_slice(br#"","header":"#);
        serde_json::to_writer(&mut bytes, &header)?;
        bytes.extend_from_slice(br#","events":"#);
        let events: Vec<_> = events.iter().map(|event| Versioned { event, version: Self::EVENT_VERSION }).collect();
        serde_json::to_writer(&mut bytes, &events)?;
        bytes.push(b'}');
        let (digest, place) = (Sha256::digest(&bytes[HASHED_FROM..]), &mut bytes[HASH_PREFIX.len()..HASH_END]);
        hex::encode_to_slice(digest, place).expect("the place fits a hash");
        let hash = str::from_utf8(place).expect("hexadecimal is text").to_owned();
        let (erasure, is_mark, unknown_version) = (None, false, None);
        Ok(Self { sequence: 0, header, hash, event_count, erasure, is_mark, unknown_version, bytes: bytes.into() })
    }

    /// The same record, holding what `erasure` has left of its events.
    pub(crate) fn erased(&self, erasure: Id, events: &[Value]) -> Result<Self, RecordError> {
        let (hash, header, events) = (&self.hash, serde_json::to_string(&self.header)?, serde_json::to_string(events)?);
        let rest = format!(r#""erasure":"{erasure}","header":{header},"events":{events}}}"#);
        let own = hex::encode(Sha256::new().chain_update(hash).chain_update(&rest).finalize());
        Self::parse(self.sequence, format!(r#"{{"hash":"{hash}",{ERASED_PREFIX}{own}",{rest}"#).into())
    }

    /// A record that changes nothing, for a store that cannot remove the last of a stream.
    #[doc(hidden)]
    pub fn mark_after(&self, at: Time, nonce: String) -> Result<Self, RecordError> {
        let (revision, previous) = (self.last_revision() + 1, self.hash.clone());
        let header = Header { revision, previous, nonce, at, origin: Origin::default(), ..self.header.clone() };
        Self::parse(0, Self::seal(header, &[json!({ "type": MARK })])?.bytes)
    }

    /// Reads stored bytes. It does not check the hash: [`Record::is_intact`] does.
    pub fn parse(sequence: u64, bytes: Bytes) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Outline {
            hash: String,
            erasure: Option<Id>,
            header: Header,
            events: Vec<Versioned>,
        }
        #[derive(Deserialize)]
        struct Versioned {
            #[serde(rename = "type")]
            kind: Role,
            version: u32,
        }
        #[derive(Deserialize)]
        enum Role {
            #[serde(rename = "content_erased")]
            Mark,
            #[serde(other)]
            Event,
        }

        let Outline { hash, erasure, header, events } = serde_json::from_slice(&bytes)?;
        if header.format > Self::FORMAT {
            return Err(RecordError::NewerFormat(header.format));
        }
        // Such a record is sound, and can be verified, copied and passed on. Only decoding its events fails.
        let unknown_version = events.iter().map(|event| event.version).find(|it| *it != Self::EVENT_VERSION);
        let (event_count, is_mark) = (Self::check_count(events.len())?, matches!(events[0].kind, Role::Mark));
        Ok(Self { sequence, header, hash, event_count, erasure, is_mark, unknown_version, bytes })
    }

    fn check_count(count: usize) -> Result<usize, RecordError> {
        (1..=Self::MAX_EVENTS).contains(&count).then_some(count).ok_or(RecordError::EventCount(count))
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    #[doc(hidden)]
    pub fn is_intact(&self) -> bool {
        let Some(hashed) = self.bytes.get(HASHED_FROM..).filter(|_| self.bytes.starts_with(HASH_PREFIX)) else {
            return false;
        };
        if self.erasure.is_none() {
            return hex::encode(Sha256::digest(hashed)) == self.hash;
        }
        let parts = hashed.strip_prefix(ERASED_PREFIX.as_bytes()).and_then(|rest| rest.split_at_checked(64));
        parts.and_then(|(own, rest)| Some((own, rest.strip_prefix(br#"","#)?))).is_some_and(|(own, rest)| {
            hex::encode(Sha256::new().chain_update(&self.hash).chain_update(rest).finalize()).as_bytes() == own
        })
    }

    /// The events, as an aggregate's event type. An unknown version is an error, since its fields may mean other things.
    pub fn events<'a, E: Deserialize<'a>>(&'a self) -> Result<Vec<E>, RecordError> {
        match self.unknown_version {
            Some(version) => Err(RecordError::UnknownVersion(version)),
            None if self.is_mark => Ok(Vec::new()),
            None => self.decode(),
        }
    }

    /// The events as they are stored, of whatever type and version.
    pub fn stored_events(&self) -> Result<Vec<StoredEvent<'_>>, RecordError> {
        self.decode()
    }

    fn decode<'a, E: Deserialize<'a>>(&'a self) -> Result<Vec<E>, RecordError> {
        #[derive(Deserialize)]
        struct Body<E> {
            events: Vec<E>,
        }

        Ok(serde_json::from_slice::<Body<E>>(&self.bytes)?.events)
    }

    /// The events, each with its revision.
    pub fn revisions<E: DeserializeOwned>(&self) -> Result<impl Iterator<Item = (u64, E)> + use<E>, RecordError> {
        Ok((self.header.revision..).zip(self.events()?))
    }

    pub fn position(&self, index: usize) -> Position {
        Position::new(self.sequence, index)
    }

    #[doc(hidden)]
    pub fn last_revision(&self) -> u64 {
        self.header.revision + self.event_count as u64 - 1
    }

    /// The head of the stream once it ends with this record.
    pub fn head(&self) -> Head {
        Head { position: self.position(self.event_count - 1), revision: self.last_revision(), hash: self.hash.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "type", content = "data", rename_all = "snake_case")]
    enum Event {
        Opened,
        Noted { text: String },
    }

    fn record() -> Record {
        let header = testing::header(&StreamId::workspace(), &Head::default());
        Record::seal(header, &[Event::Opened, Event::Noted { text: "hi".into() }]).unwrap()
    }

    #[test]
    fn a_record_reads_back_typed_or_raw() {
        let record = Record::parse(7, record().bytes().clone()).unwrap();
        assert_eq!(record.events::<Event>().unwrap(), [Event::Opened, Event::Noted { text: "hi".into() }]);
        let raw = record.stored_events().unwrap();
        assert_eq!((raw[1].kind, raw[1].version, raw[1].data.unwrap().get()), ("noted", 1, r#"{"text":"hi"}"#));
        assert_eq!((record.head().revision, record.head().position), (2, Position(7001)));
    }

    #[test]
    fn an_event_of_an_unknown_version_reads_only_raw() {
        let text = String::from_utf8_lossy(record().bytes()).replace(r#""version":1}]"#, r#""version":2}]"#);
        let record = Record::parse(7, text.into()).unwrap();
        assert!(matches!(record.events::<Event>(), Err(RecordError::UnknownVersion(2))));
        assert_eq!(Vec::from_iter(record.stored_events().unwrap().iter().map(|event| event.version)), [1, 2]);
    }

    #[test]
    fn no_byte_can_change_unnoticed() {
        let erased = record().erased(Id::derive("erasure"), &[json!({"type": "opened", "version": 1})]).unwrap();
        for bytes in [record().bytes().to_vec(), erased.bytes().to_vec()] {
            assert!(Record::parse(1, bytes.clone().into()).unwrap().is_intact());
            for index in 0..bytes.len() {
                let mut changed = bytes.clone();
                changed[index] ^= 1;
                assert!(!Record::parse(1, changed.into()).is_ok_and(|record| record.is_intact()), "byte {index}");
            }
        }
    }
}
