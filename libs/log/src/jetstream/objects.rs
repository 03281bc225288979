//! The object store: blobs, and records that are too large for a message.

use std::time::Duration;

use async_nats::jetstream::{
    object_store::{GetErrorKind, InfoErrorKind, ObjectStore},
    stream::{Config, DiscardPolicy},
};
use bytes::Bytes;
use deskhand_events::{BlobId, Record};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::{io::AsyncReadExt, sync::OnceCell, time::timeout};

use super::{
    Nats, patiently,
    publish::means_full,
    stream::{not_made, unavailable},
};
use crate::{LogError, OpenBlob};

const BUCKET: &str = "deskhand-blobs";
const MAX_MESSAGE_BYTES: usize = 512 << 10;
const MAX_STUB_BYTES: usize = 200;
const READ_TIMEOUT: Duration = Duration::from_secs(5);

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

    pub async fn put(&self, name: &str, mut bytes: &[u8]) -> Result<(), LogError> {
        let store = self.store().await?;
        match store.info(name).await {
            Ok(info) if !info.deleted => return Ok(()),
            Err(error) if error.kind() != InfoErrorKind::NotFound => return Err(unavailable(error)),
            Ok(_) | Err(_) => {}
        }
        let stored = store.put(name, &mut bytes).await;
        stored.map(drop).map_err(|error| if means_full(&error) { LogError::Full } else { unavailable(error) })
    }

    pub async fn get(&self, name: &str) -> Result<Option<Bytes>, LogError> {
        let mut object = match self.store().await?.get(name).await {
            Ok(object) => object,
            Err(error) if error.kind() == GetErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(unavailable(error)),
        };
        let size = object.info().size;
        let mut bytes = Vec::with_capacity(size.min(crate::MAX_BLOB_BYTES));
        while bytes.len() < size {
            let read = timeout(READ_TIMEOUT, object.read_buf(&mut bytes)).await.map_err(unavailable)?;
            if read.map_err(unavailable)? == 0 {
                break;
            }
        }
        Ok(Some(bytes.into()))
    }

    /// Asks for each chunk when it is wanted. The client's own reader has NATS push them all, however slow its caller.
    pub async fn open(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        let info = match self.store().await?.info(id.as_str()).await {
            Ok(info) if !info.deleted => info,
            Err(error) if error.kind() != InfoErrorKind::NotFound => return Err(unavailable(error)),
            Ok(_) | Err(_) => return Ok(None),
        };
        let chunks = Chunks {
            nats: self.nats.clone(),
            id: id.clone(),
            subject: format!("$O.{BUCKET}.C.{}", info.nuid),
            sequence: 1,
            bytes_left: info.size,
            hash: Sha256::new(),
        };
        Ok(Some(OpenBlob { length: info.size as u64, pieces: stream::try_unfold(chunks, Chunks::next).boxed() }))
    }

    pub async fn blob_ids(&self) -> Result<Vec<BlobId>, LogError> {
        let objects = self.store().await?.list().await.map_err(unavailable)?;
        let blobs = objects.try_filter_map(|object| async move { Ok(BlobId::try_from(object.name).ok()) });
        blobs.try_collect().await.map_err(unavailable)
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

/// What is left to read of a blob.
struct Chunks {
    nats: Nats,
    id: BlobId,
    subject: String,
    /// The next chunk is the subject's first message from here on.
    sequence: u64,
    bytes_left: usize,
    hash: Sha256,
}

impl Chunks {
    /// The last chunk of a damaged blob is kept back, so that no reader takes it for whole.
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, LogError> {
        if self.bytes_left == 0 {
            return Ok(None);
        }
        let bucket = self.nats.jetstream.get_stream_no_info(format!("OBJ_{BUCKET}")).await.map_err(unavailable)?;
        let fetch = || bucket.get_first_raw_message_by_subject(&self.subject, self.sequence).map_err(unavailable);
        let chunk = patiently(fetch).await?;
        self.hash.update(&chunk.payload);
        (self.sequence, self.bytes_left) = (chunk.sequence + 1, self.bytes_left.saturating_sub(chunk.payload.len()));
        if self.bytes_left == 0 && hex::encode(self.hash.finalize_reset()) != self.id.as_str() {
            return Err(mismatch(&self.id));
        }
        Ok(Some((chunk.payload, self)))
    }
}

pub(super) fn mismatch(id: &BlobId) -> LogError {
    LogError::Damaged(format!("blob {id} does not match its hash"))
}

/// Whether a message holds, or stands for, the record with this hash. The hash covers the writer's nonce.
pub(super) fn is_record(body: &[u8], hash: &str) -> bool {
    body.strip_prefix(br#"{"hash":""#).is_some_and(|rest| rest.starts_with(hash.as_bytes()))
}
