//! The records that lie in the object store: those too large for a message, and what is left of erased ones.

use bytes::Bytes;
use deskhand_events::{BlobId, Record};
use serde::{Deserialize, Serialize};

use super::{
    objects::{MAX_MESSAGE_BYTES, Objects},
    stream::unavailable,
};
use crate::LogError;

const MAX_STUB_BYTES: usize = 200;

/// The message that stands for a large record. Like a record, it starts with the record's hash.
#[derive(Serialize, Deserialize)]
struct Stub {
    hash: String,
    object: String,
}

impl Objects {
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

/// Whether a message holds, or stands for, the record with this hash. The hash covers the writer's nonce.
pub(super) fn is_record(body: &[u8], hash: &str) -> bool {
    body.strip_prefix(br#"{"hash":""#).is_some_and(|rest| rest.starts_with(hash.as_bytes()))
}
