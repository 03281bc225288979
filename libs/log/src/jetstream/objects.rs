//! The object store, with its objects and named values.
//!
//! Objects are laid out as NATS's clients expect, but written here. The client's own upload puts its chunks under a
//! random name, so erasure could not find those of one that broke off or was sent twice.

use std::collections::BTreeSet;

use async_nats::{
    HeaderMap,
    jetstream::{
        message::StreamMessage,
        object_store::ObjectInfo,
        stream::{Config, DiscardPolicy, Stream},
    },
};
use base64::{Engine, engine::general_purpose::URL_SAFE};
use bytes::Bytes;
use deskhand_events::BlobId;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    Nats, patiently,
    publish::{following, means_full},
    stream::{destroy_message, found, not_made, unavailable},
};
use crate::{LogError, MAX_BLOB_BYTES, OpenBlob, blobs::mismatch};

const BUCKET: &str = "deskhand-blobs";
pub(super) const MAX_MESSAGE_BYTES: usize = 512 << 10;

pub(super) struct Objects {
    nats: Nats,
}

impl Objects {
    pub fn new(nats: &Nats) -> Self {
        Self { nats: nats.clone() }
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

    pub async fn info(&self, name: &str) -> Result<Option<ObjectInfo>, LogError> {
        Ok(self.entry(name).await?.0.filter(|info| !info.deleted))
    }

    /// What was last said of the object, if only that it is deleted, and the sequence of that message.
    async fn entry(&self, name: &str) -> Result<(Option<ObjectInfo>, u64), LogError> {
        let Some(message) = self.last_on(&entry_subject(name)).await? else { return Ok((None, 0)) };
        Ok((Some(serde_json::from_slice(&message.payload).map_err(unavailable)?), message.sequence))
    }

    pub async fn put(&self, name: &str, bytes: &Bytes) -> Result<(), LogError> {
        match self.entry(name).await? {
            (Some(info), _) if !info.deleted => Ok(()),
            (_, replaced) => self.upload(name, bytes, replaced).await,
        }
    }

    pub async fn replace(&self, name: &str, bytes: &Bytes) -> Result<(), LogError> {
        self.upload(name, bytes, self.entry(name).await?.1).await
    }

    async fn upload(&self, name: &str, bytes: &Bytes, replaced: u64) -> Result<(), LogError> {
        let upload = format!("{name}.{:016x}", fastrand::u64(..));
        for chunk in bytes.chunks(MAX_MESSAGE_BYTES) {
            self.send(subject(&upload), HeaderMap::new(), bytes.slice_ref(chunk)).await?;
        }
        self.enter(name, &upload, Some(bytes), replaced).await.map(drop)
    }

    /// With no `bytes`, the object is deleted. It fails if the entry has changed since `replaced`, so an upload never
    /// names chunks that were destroyed meanwhile.
    async fn enter(&self, name: &str, upload: &str, bytes: Option<&[u8]>, replaced: u64) -> Result<u64, LogError> {
        let size = bytes.map_or(0, <[u8]>::len);
        let entry = json!({
            "name": name, "bucket": BUCKET, "nuid": upload, "size": size, "chunks": size.div_ceil(MAX_MESSAGE_BYTES),
            "digest": bytes.map(|bytes| format!("SHA-256={}", URL_SAFE.encode(Sha256::digest(bytes)))),
            "deleted": bytes.is_none(),
        });
        let mut headers = following(Some(replaced));
        headers.insert("Nats-Rollup", "sub");
        self.send(entry_subject(name), headers, entry.to_string().into()).await
    }

    /// Enters each small blob whose upload broke off after its one chunk.
    pub async fn finish_uploads(&self) -> Result<(), LogError> {
        let subjects = self.subjects(">").await?;
        for chunks in &subjects {
            if let Some(upload) = chunks.strip_prefix(&subject(""))
                && let Some((name, _)) = upload.split_once('.')
                && !subjects.contains(&entry_subject(name))
                && BlobId::try_from(name.to_owned()).is_ok()
                && let Some(chunk) = self.last_on(chunks).await?
                && BlobId::of(&chunk.payload).as_str() == name
            {
                self.enter(name, upload, Some(&chunk.payload), 0).await?;
            }
        }
        Ok(())
    }

    /// Overwrites the chunks of every upload under this name, finished or not.
    pub async fn destroy(&self, name: &str) -> Result<(), LogError> {
        let (uploads, (info, replaced)) = (format!("{name}.*"), self.entry(name).await?);
        if info.is_none() && self.first_on(&subject(&uploads)).await?.is_none() {
            return Ok(());
        }
        // The entry goes first, so that nobody takes the object for stored. It keeps the upload, whose name is random
        // if the client made it.
        let entered = info.map_or_else(|| name.into(), |info| info.nuid);
        let deleted = self.enter(name, &entered, None, replaced).await?;
        self.destroy_before(&entered, deleted).await?;
        self.destroy_before(&uploads, deleted).await
    }

    async fn destroy_before(&self, key: &str, sequence: u64) -> Result<(), LogError> {
        while let Some(message) = self.first_on(&subject(key)).await?.filter(|message| message.sequence < sequence) {
            destroy_message(&bucket(&self.nats).await?, message.sequence).await?;
        }
        Ok(())
    }

    /// A value is a bare message, so it is written in one step.
    pub async fn value(&self, key: &str) -> Result<Option<Bytes>, LogError> {
        Ok(self.last_on(&subject(key)).await?.map(|message| message.payload))
    }

    pub async fn set_value(&self, key: &str, value: Bytes, is_first: bool) -> Result<(), LogError> {
        match self.send(subject(key), following(is_first.then_some(0)), value).await {
            Ok(sequence) => self.destroy_before(key, sequence).await,
            Err(_) if is_first && self.value(key).await?.is_some() => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn send(&self, subject: String, headers: HeaderMap, body: Bytes) -> Result<u64, LogError> {
        let sent = async { self.nats.jetstream.publish_with_headers(subject, headers, body).await?.await };
        let failed = |error| if means_full(&error) { LogError::Full } else { unavailable(error) };
        sent.await.map(|stored| stored.sequence).map_err(failed)
    }

    async fn first_on(&self, subject: &str) -> Result<Option<StreamMessage>, LogError> {
        found(bucket(&self.nats).await?.get_first_raw_message_by_subject(subject, 1).await)
    }

    async fn last_on(&self, subject: &str) -> Result<Option<StreamMessage>, LogError> {
        found(bucket(&self.nats).await?.get_last_raw_message_by_subject(subject).await)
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

    /// Those of deleted objects too.
    pub async fn names(&self) -> Result<Vec<String>, LogError> {
        let entries = entry_subject("");
        let name = |subject: &String| String::from_utf8(URL_SAFE.decode(subject.strip_prefix(&entries)?).ok()?).ok();
        Ok(self.subjects(&format!("{entries}>")).await?.iter().filter_map(name).collect())
    }

    /// From the stream's leader. A consumer may read a replica that lags, and miss the newest.
    async fn subjects(&self, filter: &str) -> Result<BTreeSet<String>, LogError> {
        let subjects = bucket(&self.nats).await?.info_with_subjects(filter).await.map_err(unavailable)?;
        subjects.map_ok(|(subject, _)| subject).try_collect().await.map_err(unavailable)
    }
}

fn subject(key: &str) -> String {
    format!("$O.{BUCKET}.C.{key}")
}

fn entry_subject(name: &str) -> String {
    format!("$O.{BUCKET}.M.{}", URL_SAFE.encode(name))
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
