//! The object store: blobs, and records that are too large for a message.

use async_nats::jetstream::{
    message::StreamMessage,
    object_store::{InfoErrorKind, ObjectInfo, ObjectStore},
    stream::{Config, DiscardPolicy},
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
    stream::{not_made, unavailable},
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

    pub async fn put(&self, name: &str, mut bytes: &[u8]) -> Result<(), LogError> {
        if self.info(name).await?.is_some() {
            return Ok(());
        }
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
        let subject = format!("$O.{BUCKET}.C.{}", info.nuid);
        Messages { nats: self.nats.clone(), subject, sequence: 1, bytes_left: info.size }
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
        let stub = Stub { hash: record.hash.clone(), object: format!("records/{}", record.hash) };
        self.put(&stub.object, record.bytes()).await?;
        Ok(serde_json::to_vec(&stub).map_err(unavailable)?.into())
    }

    /// The bytes of the record that a message holds or stands for.
    pub async fn unpack(&self, body: Bytes) -> Result<Bytes, LogError> {
        let stub = (body.len() <= MAX_STUB_BYTES).then(|| serde_json::from_slice(&body).ok()).flatten();
        let Some(Stub { object, .. }) = stub else { return Ok(body) };
        // A stub whose object is gone is handed on as it is, and is reported as a record that cannot be read.
        Ok(self.get(&object).await?.unwrap_or(body))
    }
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
        let bucket = self.nats.jetstream.get_stream_no_info(format!("OBJ_{BUCKET}")).await.map_err(unavailable)?;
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
