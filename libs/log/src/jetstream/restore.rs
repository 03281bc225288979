//! Fills a new stream from a backup. Until that is finished, the stream is marked so that no node starts on it.

use std::sync::Arc;

use deskhand_events::Record;

use super::{
    Nats,
    objects::Objects,
    patiently,
    publish::{MAX_BATCH, Message, publish},
    shelf::{object_name, value_key},
    stream::{self, not_made, unavailable},
};
use crate::{LogError, OpenError, StoredBlob, sqlite::Lineage};

pub(crate) struct Restoring {
    nats: Nats,
    objects: Objects,
    lineage: Lineage,
}

impl Restoring {
    pub async fn begin(nats: Nats, lineage: Lineage) -> Result<Self, OpenError> {
        if let Some(state) = patiently(|| stream::state(&nats)).await? {
            if state.holds_log() {
                return Err(OpenError::Lasting(format!(
                    "this NATS already holds a log, in the stream {}. Restore into an empty JetStream.",
                    stream::NAME
                )));
            }
            nats.jetstream.delete_stream(stream::NAME).await.map_err(unavailable)?;
        }
        patiently(|| Objects::create(&nats)).await?;
        nats.jetstream.create_stream(stream::config(&nats, &lineage, true)).await.map_err(not_made)?;
        Ok(Self { objects: Objects::new(&nats), nats, lineage })
    }

    pub async fn add_records(&self, records: &[Arc<Record>]) -> Result<(), LogError> {
        for records in records.chunks(MAX_BATCH) {
            let mut messages = Vec::new();
            for record in records {
                messages.push(Message::new(&record.header.stream, None, self.objects.pack(record).await?));
            }
            // Without batches each message has a sync of its own, and a long queue of them would time out.
            let group = if self.nats.has_atomic_batches() { MAX_BATCH } else { 32 };
            for (records, messages) in records.chunks(group).zip(messages.chunks(group)) {
                let outcomes = publish(&self.nats, &messages.iter().collect::<Vec<_>>(), true).await;
                for (record, outcome) in records.iter().zip(outcomes) {
                    if outcome? != record.sequence {
                        return Err(unavailable("something else wrote to the stream during the restore"));
                    }
                }
            }
        }
        Ok(())
    }

    pub async fn add_blob(&self, blob: &StoredBlob) -> Result<(), LogError> {
        self.objects.put(&object_name(blob.form, &blob.id), &blob.bytes).await
    }

    pub async fn set_value(&self, name: &str, value: &str) -> Result<(), LogError> {
        self.objects.set_value(&value_key(name), value.to_owned().into(), false).await
    }

    pub async fn finish(self) -> Result<(), LogError> {
        let config = stream::config(&self.nats, &self.lineage, false);
        self.nats.jetstream.update_stream(config).await.map(drop).map_err(unavailable)
    }
}
