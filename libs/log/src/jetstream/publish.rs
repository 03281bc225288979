//! Sends messages to the stream, one by one or as an atomic batch.

use std::fmt::Display;

use async_nats::{
    HeaderMap, Subject, header,
    jetstream::{publish::PublishAck, response::Response},
};
use bytes::Bytes;
use deskhand_events::StreamId;
use futures_util::future::join_all;

use super::{
    Nats,
    stream::{SUBJECT_PREFIX, unavailable},
};
use crate::LogError;

/// The server's own default limit.
pub(super) const MAX_BATCH: usize = 1000;
/// The server syncs once for a message and about four times for a batch, so fewer than this go one by one.
const MIN_BATCH: usize = 5;

pub(super) struct Message {
    subject: Subject,
    /// The sequence at which the subject must end.
    pub guard: Option<u64>,
    pub body: Bytes,
}

impl Message {
    pub fn new(stream: &StreamId, guard: Option<u64>, body: Bytes) -> Self {
        Self { subject: format!("{SUBJECT_PREFIX}{stream}").into(), guard, body }
    }
}

/// Has a message refused unless its subject ends at the sequence `guard`.
pub(super) fn following(guard: Option<u64>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    if let Some(guard) = guard {
        headers.insert(header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, guard.to_string());
    }
    headers
}

/// Gives each message's sequence. Any error but [`LogError::Full`] leaves it open whether the message is stored.
pub(super) async fn publish(nats: &Nats, messages: &[&Message], may_batch: bool) -> Vec<Result<u64, LogError>> {
    if may_batch && messages.len() >= MIN_BATCH && nats.has_atomic_batches() {
        let last = as_batch(nats, messages).await;
        return (0..messages.len() as u64).rev().map(|from_end| last.clone().map(|last| last - from_end)).collect();
    }
    join_all(messages.iter().map(|message| request(nats, message, following(message.guard)))).await
}

/// Gives the sequence of the last message.
async fn as_batch(nats: &Nats, messages: &[&Message]) -> Result<u64, LogError> {
    let id = format!("{:016x}", fastrand::u64(..));
    let headers = |message: &Message, number: usize| {
        let mut headers = following(message.guard);
        headers.insert(header::NATS_BATCH_ID, id.as_str());
        headers.insert(header::NATS_BATCH_SEQUENCE, number.to_string());
        headers
    };
    let (last, others) = messages.split_last().ok_or_else(|| unavailable("the batch is empty"))?;
    for (number, message) in (1..).zip(others) {
        let sent =
            nats.client.publish_with_headers(message.subject.clone(), headers(message, number), message.body.clone());
        sent.await.map_err(unavailable)?;
    }
    let mut commit = headers(last, messages.len());
    commit.insert(header::NATS_BATCH_COMMIT, header::NATS_BATCH_COMMIT_FINAL);
    request(nats, last, commit).await
}

async fn request(nats: &Nats, message: &Message, headers: HeaderMap) -> Result<u64, LogError> {
    let reply = nats.client.request_with_headers(message.subject.clone(), headers, message.body.clone()).await;
    match serde_json::from_slice(&reply.map_err(unavailable)?.payload).map_err(unavailable)? {
        Response::Ok(PublishAck { sequence, .. }) => Ok(sequence),
        Response::Err { error } if means_full(&error) => Err(LogError::Full),
        Response::Err { error } => Err(unavailable(error)),
    }
}

/// One code covers every failure to store, and the object store hides even that, so this reads the words.
pub(super) fn means_full(error: &impl Display) -> bool {
    let text = error.to_string();
    ["no space left", "maximum bytes", "maximum messages", "resource limits exceeded", "insufficient resources"]
        .iter()
        .any(|words| text.contains(words))
}
