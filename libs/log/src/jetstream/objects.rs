//! The object store: blobs, records that are too large for a message, and what is left of erased ones.

use async_nats::{
    HeaderMap, header,
    jetstream::{
        message::StreamMessage,
        object_store::{InfoErrorKind, ObjectInfo, ObjectStore},
        stream::{Config, DiscardPolicy, RawMessageErrorKind, Stream},
    },
};
use bytes::Bytes;
use deskhand_events::{BlobId, Record};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::{
    Nats, patiently,
    publish::means_full,
    stream::{destroy_message, not_made, unavailable},
};
use crate::{LogError, MAX_BLOB_BYTES, OpenBlob, blobs::mismatch};

const BUCKET: &str = "deskhand-blobs";
const MAX_MESSAGE_BYTES: usize = 512 << 10;
const MAX_STUB_BYTES: usize = 200;

/// The message that stands for a large record. Like a record, it starts with the record's hash.
#[derive(Serialize, Deserialize)]
struct Stub {
    hash: String,
    object: String,
}

pub(super) struct Objects {
    nats: Nats,
    store: OnceCell<ObjectStore>,
}

impl Objects {
    pub fn new(nats: &Nats) -> Self {
        Self { nats: nats.clone(), store: OnceCell::new() }
    }

    /// Made as a plain stream, since the client's own buckets let a replica that lags answer "not found".
    pub async fn create(nats: &Nats) -> Result<(), LogError> {
        let config = Config {
            name: format!("OBJ_{BUCKET}"),
            subjects: vec![format!("$O.{BUCKET}.C.>"), format!("$O.{BUCKET}.M.>")],
            num_replicas: nats.replicas,
            max_bytes: nats.large_stream_bytes(),
            discard: DiscardPolicy::New,
            allow_rollup: true,
            ..Config::default()
        };
        nats.jetstream.get_or_create_stream(config).await.map(drop).map_err(not_made)
    }

    async fn store(&self) -> Result<&ObjectStore, LogError> {
        self.store.get_or_try_init(|| self.nats.jetstream.get_object_store(BUCKET)).await.map_err(unavailable)
    }

    pub async fn info(&self, name: &str) -> Result<Option<ObjectInfo>, LogError> {
        match self.store().await?.info(name).await {
            Ok(info) => Ok(Some(info).filter(|info| !info.deleted)),
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
            Err(error) => Err(unavailable(error)),
        }
    }

    pub async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), LogError> {
        if self.info(name).await?.is_some() { Ok(()) } else { self.replace(name, bytes).await }
    }

    /// The store's own removal would leave the bytes in its files.
    pub async fn destroy(&self, name: &str) -> Result<(), LogError> {
        let Some(info) = self.info(name).await? else { return Ok(()) };
        self.destroy_before(&info.nuid, u64::MAX).await?;
        self.store().await?.delete(name).await.map_err(unavailable)
    }

    async fn destroy_before(&self, key: &str, sequence: u64) -> Result<(), LogError> {
        let bucket = bucket(&self.nats).await?;
        loop {
            match bucket.get_first_raw_message_by_subject(subject(key), 1).await {
                Ok(message) if message.sequence < sequence => destroy_message(&bucket, message.sequence).await?,
                Err(error) if error.kind() != RawMessageErrorKind::NoMessageFound => return Err(unavailable(error)),
                _ => return Ok(()),
            }
        }
    }

    /// A value is a bare message, since an object cannot be written on a condition.
    pub async fn value(&self, key: &str) -> Result<Option<Bytes>, LogError> {
        match bucket(&self.nats).await?.get_last_raw_message_by_subject(&subject(key)).await {
            Ok(message) => Ok(Some(message.payload)),
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(unavailable(error)),
        }
    }

    pub async fn set_value(&self, key: &str, value: Bytes, is_first: bool) -> Result<(), LogError> {
        let mut headers = HeaderMap::new();
        if is_first {
            headers.insert(header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, "0");
        }
        let sent = async { self.nats.jetstream.publish_with_headers(subject(key), headers, value).await?.await };
        match sent.await {
            Ok(stored) => self.destroy_before(key, stored.sequence).await,
            Err(_) if is_first && self.value(key).await?.is_some() => Ok(()),
            Err(error) => Err(if means_full(&error) { LogError::Full } else { unavailable(error) }),
        }
    }

    /// Keeps what is left of a record whose message is about to be removed.
    pub async fn keep_erased(&self, record: &Record) -> Result<(), LogError> {
        self.set_value(&erased_key(record.sequence), self.pack(record).await?, false).await
    }

    pub async fn destroy_large(&self, record: &Record) -> Result<(), LogError> {
        self.destroy(&large_name(&record.hash)).await
    }

    /// What is left of the record with this sequence, if it was erased.
    pub async fn erased(&self, sequence: u64) -> Result<Option<Bytes>, LogError> {
        let Some(body) = self.value(&erased_key(sequence)).await? else { return Ok(None) };
        match stub_in(&body) {
            Some(stub) => self.get(&stub.object).await,
            None => Ok(Some(body)),
        }
    }

    pub async fn replace(&self, name: &str, mut bytes: &[u8]) -> Result<(), LogError> {
        let stored = self.store().await?.put(name, &mut bytes).await;
        stored.map(drop).map_err(|error| if means_full(&error) { LogError::Full } else { unavailable(error) })
    }

    pub async fn get(&self, name: &str) -> Result<Option<Bytes>, LogError> {
        let Some(info) = self.info(name).await? else { return Ok(None) };
        let (mut bytes, mut messages) = (Vec::with_capacity(info.size.min(MAX_BLOB_BYTES)), self.messages(&info));
        while messages.bytes_left > 0 {
            let message = messages.fetch().await?;
            bytes.extend_from_slice(&messages.pass(message));
        }
        Ok(Some(bytes.into()))
    }

    /// The last piece of a damaged blob is kept back, so that no reader takes it for whole.
    pub async fn open(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        let Some(info) = self.info(id.as_str()).await? else { return Ok(None) };
        let next = |(mut messages, mut hash, id): (Messages, Sha256, BlobId)| async move {
            if messages.bytes_left == 0 {
                return Ok(None);
            }
            let message = patiently(|| messages.fetch()).await?;
            let piece = messages.pass(message);
            hash.update(&piece);
            if messages.bytes_left == 0 && hex::encode(hash.finalize_reset()) != id.as_str() {
                return Err(LogError::Damaged(mismatch(&id)));
            }
            Ok(Some((piece, (messages, hash, id))))
        };
        let pieces = stream::try_unfold((self.messages(&info), Sha256::new(), id.clone()), next);
        Ok(Some(OpenBlob { length: info.size as u64, pieces: pieces.boxed() }))
    }

    fn messages(&self, info: &ObjectInfo) -> Messages {
        Messages { nats: self.nats.clone(), subject: subject(&info.nuid), sequence: 1, bytes_left: info.size }
    }

    pub async fn names(&self) -> Result<Vec<String>, LogError> {
        let objects = self.store().await?.list().await.map_err(unavailable)?;
        objects.map_ok(|object| object.name).try_collect().await.map_err(unavailable)
    }

    /// The body of the record's message.
    pub async fn pack(&self, record: &Record) -> Result<Bytes, LogError> {
        if record.bytes().len() <= MAX_MESSAGE_BYTES {
            return Ok(record.bytes().clone());
        }
        let name = record.erasure.map_or_else(|| record.hash.clone(), |_| BlobId::of(record.bytes()).to_string());
        let stub = Stub { hash: record.hash.clone(), object: large_name(&name) };
        self.put(&stub.object, record.bytes()).await?;
        Ok(serde_json::to_vec(&stub).map_err(unavailable)?.into())
    }

    /// The bytes of the record that a message holds or stands for.
    pub async fn unpack(&self, sequence: u64, body: Bytes) -> Result<Bytes, LogError> {
        let Some(Stub { object, .. }) = stub_in(&body) else { return Ok(body) };
        match self.get(&object).await? {
            Some(bytes) => Ok(bytes),
            // A stub whose object is gone is handed on as it is, and is reported as a record that cannot be read.
            None => Ok(self.erased(sequence).await?.unwrap_or(body)),
        }
    }
}

fn stub_in(body: &[u8]) -> Option<Stub> {
    (body.len() <= MAX_STUB_BYTES).then(|| serde_json::from_slice(body).ok()).flatten()
}

fn large_name(hash: &str) -> String {
    format!("records/{hash}")
}

fn erased_key(sequence: u64) -> String {
    format!("erased.{sequence}")
}

fn subject(key: &str) -> String {
    format!("$O.{BUCKET}.C.{key}")
}

async fn bucket(nats: &Nats) -> Result<Stream<()>, LogError> {
    nats.jetstream.get_stream_no_info(format!("OBJ_{BUCKET}")).await.map_err(unavailable)
}

/// What is left to read of an object. Each message is asked for when it is wanted: the client's own reader makes a
/// consumer for each object, and has NATS push all of it, however slow its caller.
struct Messages {
    nats: Nats,
    subject: String,
    /// The next is the subject's first from here on.
    sequence: u64,
    bytes_left: usize,
}

impl Messages {
    async fn fetch(&self) -> Result<StreamMessage, LogError> {
        let bucket = bucket(&self.nats).await?;
        bucket.get_first_raw_message_by_subject(&self.subject, self.sequence).await.map_err(unavailable)
    }

    fn pass(&mut self, StreamMessage { sequence, payload, .. }: StreamMessage) -> Bytes {
        (self.sequence, self.bytes_left) = (sequence + 1, self.bytes_left.saturating_sub(payload.len()));
        payload
    }
}

/// Whether a message holds, or stands for, the record with this hash. The hash covers the writer's nonce.
pub(super) fn is_record(body: &[u8], hash: &str) -> bool {
    body.strip_prefix(br#"{"hash":""#).is_some_and(|rest| rest.starts_with(hash.as_bytes()))
}
