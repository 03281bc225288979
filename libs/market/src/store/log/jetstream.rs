//! The market log in a JetStream stream of its own.

use std::{sync::Arc, time::Duration};

use async_nats::{
    Client, HeaderMap, Subscriber,
    header::NATS_MESSAGE_ID,
    jetstream::{self, Context, kv, message::StreamMessage, object_store, stream},
};
use async_trait::async_trait;
use bytes::Bytes;
use deskhand_log::{LogError, Nats, patiently};
use futures_util::{StreamExt, TryStreamExt};
use tokio::{io::AsyncReadExt, task::JoinSet};

use super::{Entry, MarketLog, Progress};
use crate::store::unavailable;

const STREAM: &str = "DESKHAND_MARKET";
const BATCHES: &str = "deskhand-market.batches";
/// The batches that expire.
const PRICES: &str = "deskhand-market.prices";
const EITHER: &str = "deskhand-market.*";
const PROGRESS: &str = "deskhand-market.progress.*";
const STORED: &str = "deskhand-market.progress.stored";
const MATCHED: &str = "deskhand-market.progress.matched";
const NOTES: &str = "deskhand-market-notes";
const CHECKPOINTS: &str = "deskhand-market-checkpoints";
const CHECKPOINT: &str = "matcher";
/// How long the server remembers a batch's key.
const KEY_MEMORY: Duration = Duration::from_secs(24 * 3600);
/// Announcements can be lost, so a node that hears none also asks.
const ASK_AFTER: Duration = Duration::from_secs(2);

pub(crate) struct JetStreamMarketLog {
    identity: String,
    client: Client,
    jetstream: Context,
    stream: stream::Stream,
    notes: kv::Store,
    checkpoints: object_store::ObjectStore,
}

impl JetStreamMarketLog {
    pub async fn open(nats: &Nats, progress: Arc<Progress>, tasks: &mut JoinSet<()>) -> Result<Self, LogError> {
        let log = patiently(|| Self::find_or_create(nats)).await?;
        let announcements = nats.client.subscribe(PROGRESS).await.map_err(unavailable)?;
        tasks.spawn(listen(announcements, log.stream.clone(), progress));
        Ok(log)
    }

    async fn find_or_create(nats: &Nats) -> Result<Self, LogError> {
        let (client, num_replicas, max_bytes) = (nats.client.clone(), nats.replicas, nats.small_stream_bytes());
        let jetstream = jetstream::new(client.clone());
        let config = stream::Config {
            name: STREAM.into(),
            subjects: vec![BATCHES.into(), PRICES.into()],
            duplicate_window: KEY_MEMORY,
            num_replicas,
            max_bytes: nats.large_stream_bytes(),
            // When it is full, the oldest batches may not have been matched yet.
            discard: stream::DiscardPolicy::New,
            ..Default::default()
        };
        let stream = jetstream.get_or_create_stream(config.clone()).await.map_err(unavailable)?;
        let found = stream.cached_info().config.clone();
        // A stream from before live prices had a subject of their own lets everything expire.
        if !found.subjects.iter().any(|subject| subject == PRICES) {
            let kept = stream::Config { subjects: config.subjects, max_age: Duration::ZERO, ..found };
            jetstream.update_stream(kept).await.map_err(unavailable)?;
        }
        let notes = nats.bucket(NOTES).await?;
        let checkpoints = match jetstream.get_object_store(CHECKPOINTS).await {
            Ok(checkpoints) => checkpoints,
            Err(_) => {
                let config =
                    object_store::Config { bucket: CHECKPOINTS.into(), num_replicas, max_bytes, ..Default::default() };
                jetstream.create_object_store(config).await.map_err(unavailable)?
            }
        };
        // A server does not keep a stream's time of creation exactly across restarts, so the identity is a note.
        drop(notes.create("identity", deskhand_events::Id::fresh().to_string().into()).await);
        let identity = notes.get("identity").await.map_err(unavailable)?;
        let identity = identity.ok_or_else(|| unavailable("the market log's identity cannot be stored"))?;
        Ok(Self { identity: String::from_utf8_lossy(&identity).into(), client, jetstream, stream, notes, checkpoints })
    }

    async fn announce(&self, subject: &'static str, sequence: u64) {
        if let Err(error) = self.client.publish(subject, sequence.to_string().into()).await {
            tracing::debug!(%error, subject, "market progress was not announced");
        }
    }

    /// The first batch on `subject` after `after`.
    async fn next(&self, subject: &str, after: u64) -> Result<Option<(u64, Bytes)>, LogError> {
        found(self.stream.get_first_raw_message_by_subject(subject, after + 1).await)
    }
}

fn found(message: Result<StreamMessage, stream::RawMessageError>) -> Result<Option<(u64, Bytes)>, LogError> {
    match message {
        Ok(message) => Ok(Some((message.sequence, message.payload))),
        Err(error) if error.kind() == stream::RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(unavailable(error)),
    }
}

async fn listen(mut announcements: Subscriber, stream: stream::Stream, progress: Arc<Progress>) {
    loop {
        match tokio::time::timeout(ASK_AFTER, announcements.next()).await {
            Ok(Some(message)) => match String::from_utf8_lossy(&message.payload).parse() {
                Ok(sequence) if message.subject.as_str() == MATCHED => progress.matched(sequence),
                Ok(sequence) => progress.stored(sequence),
                Err(_) => {}
            },
            Ok(None) => return,
            Err(_) => {
                if let Ok(info) = stream.get_info().await {
                    progress.stored(info.state.last_sequence);
                }
            }
        }
    }
}

#[async_trait]
impl MarketLog for JetStreamMarketLog {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn append(&self, entries: Vec<Entry>) -> Result<Vec<u64>, LogError> {
        let mut sequences = Vec::new();
        for entry in entries {
            let mut headers = HeaderMap::new();
            if let Some(key) = entry.key {
                headers.insert(NATS_MESSAGE_ID, key.to_string());
            }
            let subject = if entry.expires { PRICES } else { BATCHES };
            let sent = self.jetstream.publish_with_headers(subject, headers, entry.bytes).await.map_err(unavailable)?;
            let sequence = sent.await.map_err(unavailable)?.sequence;
            sequences.push(sequence);
        }
        self.announce(STORED, sequences.iter().copied().max().unwrap_or(0)).await;
        Ok(sequences)
    }

    async fn read(&self, after: u64, through: u64, limit: usize) -> Result<Vec<(u64, Bytes)>, LogError> {
        // Retention leaves long gaps.
        let first = self.next(EITHER, after).await?.filter(|(first, _)| *first <= through && limit > 0);
        let Some((first, bytes)) = first else { return Ok(Vec::new()) };
        let rest = futures_util::stream::iter(first + 1..=through.min(first + limit as u64 - 1));
        let rest = rest.map(|sequence| async move { found(self.stream.get_raw_message(sequence).await) }).buffered(16);
        Ok([(first, bytes)].into_iter().chain(rest.try_collect::<Vec<_>>().await?.into_iter().flatten()).collect())
    }

    async fn last_sequence(&self) -> Result<u64, LogError> {
        patiently(|| async { Ok(self.stream.get_info().await.map_err(unavailable)?.state.last_sequence) }).await
    }

    async fn next_lasting(&self, after: u64) -> Result<Option<(u64, Bytes)>, LogError> {
        self.next(BATCHES, after).await
    }

    async fn forget(&self, through: u64) -> Result<(), LogError> {
        self.stream.purge().filter(PRICES).sequence(through + 1).await.map(drop).map_err(unavailable)
    }

    async fn note(&self, name: &str) -> Result<(Option<Bytes>, u64), LogError> {
        let entry = self.notes.entry(name).await.map_err(unavailable)?;
        Ok(entry.map_or((None, 0), |entry| (Some(entry.value), entry.revision)))
    }

    async fn save_note(&self, name: &str, bytes: Bytes, replaces: Option<u64>) -> Result<u64, LogError> {
        match replaces {
            Some(revision) => self.notes.update(name, bytes, revision).await.map_err(unavailable),
            None => self.notes.put(name, bytes).await.map_err(unavailable),
        }
    }

    async fn checkpoint(&self) -> Result<Option<Bytes>, LogError> {
        let mut object = match self.checkpoints.get(CHECKPOINT).await {
            Ok(object) => object,
            Err(error) if error.kind() == object_store::GetErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(unavailable(error)),
        };
        let mut bytes = Vec::new();
        // A checkpoint that is replaced while it is read never ends.
        let read = tokio::time::timeout(Duration::from_secs(30), object.read_to_end(&mut bytes));
        read.await.map_err(unavailable)?.map_err(unavailable)?;
        Ok(Some(bytes.into()))
    }

    async fn save_checkpoint(&self, bytes: Bytes) -> Result<(), LogError> {
        self.checkpoints.put(CHECKPOINT, &mut &bytes[..]).await.map(drop).map_err(unavailable)
    }

    async fn announce_matched(&self, sequence: u64) {
        self.announce(MATCHED, sequence).await;
    }
}
