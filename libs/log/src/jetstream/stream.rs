//! The JetStream stream that holds the records: its settings, its state, and reading it in order.

use std::{collections::HashMap, fmt::Display, time::Duration};

use async_nats::jetstream::{
    ErrorCode,
    consumer::{AckPolicy, DeliverPolicy, pull},
    context::{CreateStreamError, CreateStreamErrorKind},
    message::StreamMessage,
    response::Response,
    stream::{Config, DiscardPolicy, RawMessageError, RawMessageErrorKind, Stream},
};
use bytes::Bytes;
use futures_util::StreamExt;
use serde::Deserialize;

use super::Nats;
use crate::{LogError, sqlite::Lineage};

pub(super) const NAME: &str = "DESKHAND";
pub(super) const SUBJECT_PREFIX: &str = "deskhand.log.";
const IDENTITY: &str = "deskhand.identity";
const EPOCH_START: &str = "deskhand.epoch_start";
const RESTORING: &str = "deskhand.restoring";

pub(super) fn unavailable(error: impl Display) -> LogError {
    LogError::Unavailable(error.to_string())
}

pub(super) fn not_made(error: CreateStreamError) -> LogError {
    let CreateStreamErrorKind::JetStream(refusal) = error.kind() else { return unavailable(error) };
    match refusal.error_code() {
        ErrorCode::STREAM_MAX_BYTES_REQUIRED => {
            LogError::Unfit("this NATS account takes only streams with a limit. Set max_bytes under [log]")
        }
        ErrorCode::STORAGE_RESOURCES_EXCEEDED => {
            LogError::Unfit("NATS has no room for another stream. Give it more storage, or lower max_bytes under [log]")
        }
        _ => unavailable(error),
    }
}

pub(super) fn config(nats: &Nats, lineage: &Lineage, is_restoring: bool) -> Config {
    let mut metadata = HashMap::from([
        (IDENTITY.into(), lineage.identity.clone()),
        (EPOCH_START.into(), lineage.epoch_start.to_string()),
    ]);
    metadata.extend(is_restoring.then(|| (RESTORING.into(), "true".into())));
    Config {
        name: NAME.into(),
        description: Some("Deskhand's log: one subject for each aggregate".into()),
        subjects: vec![format!("{SUBJECT_PREFIX}>")],
        num_replicas: nats.replicas,
        max_bytes: nats.large_stream_bytes(),
        discard: DiscardPolicy::New,
        deny_purge: true,
        allow_atomic_publish: nats.has_atomic_batches(),
        first_sequence: (lineage.epoch_start > 0).then_some(lineage.epoch_start + 1),
        metadata,
        ..Config::default()
    }
}

/// What the stream's leader says of it.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub lineage: Lineage,
    pub last_sequence: u64,
    pub replicas: usize,
    pub allows_batches: bool,
    /// As in a stream that 0.1.0 or 0.2.0 made. NATS never takes that back.
    pub denies_removal: bool,
    pub is_restoring: bool,
}

impl State {
    /// Whether it has records, other than those of a restore that did not finish.
    pub fn holds_log(&self) -> bool {
        !self.is_restoring && self.last_sequence > self.lineage.epoch_start
    }
}

/// `None` when there is no such stream.
pub(super) async fn state(nats: &Nats) -> Result<Option<State>, LogError> {
    #[derive(Deserialize)]
    struct Info {
        config: Settings,
        state: Counts,
        cluster: Option<Cluster>,
    }
    #[derive(Deserialize)]
    struct Settings {
        num_replicas: usize,
        #[serde(default)]
        allow_atomic: bool,
        #[serde(default)]
        deny_delete: bool,
        #[serde(default)]
        metadata: HashMap<String, String>,
    }
    #[derive(Deserialize)]
    struct Counts {
        last_seq: u64,
    }
    #[derive(Deserialize)]
    struct Cluster {
        leader: Option<String>,
    }

    if !nats.is_connected() {
        return Err(unavailable("the connection to NATS is down"));
    }
    let response = nats.jetstream.request(format!("STREAM.INFO.{NAME}"), &serde_json::Map::new()).await;
    let Info { mut config, state, cluster } = match response.map_err(|error| unavailable(format!("NATS: {error}")))? {
        Response::Ok(info) => info,
        Response::Err { error } if error.error_code() == ErrorCode::STREAM_NOT_FOUND => return Ok(None),
        Response::Err { error } => return Err(unavailable(error)),
    };
    if config.num_replicas > 1 && cluster.and_then(|cluster| cluster.leader).is_none() {
        return Err(unavailable("the NATS cluster is electing a leader"));
    }
    let epoch_start = config.metadata.get(EPOCH_START).and_then(|text| text.parse().ok());
    let Some((identity, epoch_start)) = config.metadata.remove(IDENTITY).zip(epoch_start) else {
        return Err(LogError::Damaged(format!("the NATS stream {NAME} was not made by Deskhand")));
    };
    Ok(Some(State {
        lineage: Lineage { identity, epoch_start },
        last_sequence: state.last_seq.max(epoch_start),
        replicas: config.num_replicas,
        allows_batches: config.allow_atomic,
        denies_removal: config.deny_delete,
        is_restoring: config.metadata.contains_key(RESTORING),
    }))
}

/// Lets a stream that an older server made take batches.
pub(super) async fn allow_batches(nats: &Nats) -> Result<(), LogError> {
    let config = nats.jetstream.get_stream(NAME).await.map_err(unavailable)?.cached_info().config.clone();
    nats.jetstream.update_stream(Config { allow_atomic_publish: true, ..config }).await.map(drop).map_err(unavailable)
}

pub(super) async fn message(nats: &Nats, sequence: u64) -> Result<Option<Bytes>, LogError> {
    let stream = nats.jetstream.get_stream_no_info(NAME).await.map_err(unavailable)?;
    Ok(found(stream.get_raw_message(sequence).await)?.map(|message| message.payload))
}

pub(super) fn found(answer: Result<StreamMessage, RawMessageError>) -> Result<Option<StreamMessage>, LogError> {
    match answer {
        Ok(message) => Ok(Some(message)),
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(unavailable(error)),
    }
}

/// Overwrites it in the server's files. One that is gone already is no failure.
pub(super) async fn destroy_message(stream: &Stream<()>, sequence: u64) -> Result<(), LogError> {
    let Err(error) = stream.delete_message(sequence).await else { return Ok(()) };
    found(stream.get_raw_message(sequence).await)?.map_or(Ok(()), |_| Err(unavailable(error)))
}

/// Gives the stream's messages in order, or fails: it skips none but those that were removed. After a failure, open another.
pub(super) struct Reader {
    messages: pull::Stream,
    delivered: u64,
    name: String,
    nats: Nats,
}

impl Reader {
    pub async fn open(nats: &Nats, after: u64) -> Result<Self, LogError> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: after + 1 },
            ack_policy: AckPolicy::None,
            inactive_threshold: Duration::from_secs(30),
            num_replicas: 1,
            memory_storage: true,
            ..pull::Config::default()
        };
        let consumer = nats.jetstream.create_consumer_on_stream(config, NAME).await.map_err(unavailable)?;
        let messages = consumer.stream().max_messages_per_batch(2000).max_bytes_per_batch(4 << 20).messages();
        let messages = messages.await.map_err(unavailable)?;
        Ok(Self { messages, delivered: 0, name: consumer.cached_info().name.clone(), nats: nats.clone() })
    }

    pub async fn next(&mut self) -> Result<(u64, Bytes), LogError> {
        let message = self.messages.next().await.ok_or_else(|| unavailable("NATS ended the read"))?;
        let message = message.map_err(unavailable)?;
        let info = message.info().map_err(unavailable)?;
        self.delivered += 1;
        if info.consumer_sequence != self.delivered {
            return Err(unavailable("a message from NATS was lost on the way"));
        }
        // A copy, so that one record kept in memory does not pin the whole read buffer.
        Ok((info.stream_sequence, Bytes::copy_from_slice(&message.payload)))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let (jetstream, name) = (self.nats.jetstream.clone(), std::mem::take(&mut self.name));
        self.nats.runtime.spawn(async move { jetstream.delete_consumer_from_stream(name, NAME).await.ok() });
    }
}
