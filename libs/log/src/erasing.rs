//! The only changes that are ever made to what is stored. Each step is safe to repeat.
//!
//! One node first erases what all nodes share. Then each node erases its own copy.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use deskhand_events::{BlobId, Code, Record, Refusal, Time};

use crate::{LogError, Store, blobs, sqlite::BlobReader};

impl Store {
    pub async fn check_erasable(&self) -> Result<(), Refusal> {
        match &self.0.jetstream {
            Some(log) if !log.allows_removal().await? => Err(Refusal::new(
                Code::NotErasable,
                "This NATS stream was made so that no message can ever be removed. Take a backup, restore it into an \
                 empty JetStream, and destroy the old one.",
            )),
            _ => Ok(self.check_writable()?),
        }
    }

    /// Takes what is left of each record.
    pub async fn erase_shared(&self, records: &[Arc<Record>], now: Time) -> Result<(), LogError> {
        let Some(log) = &self.0.jetstream else { return Ok(()) };
        for left in records {
            log.erase(left, now).await?;
        }
        Ok(())
    }

    /// Until the next call, this node refuses to store these. A new record would name a blob that is about to go.
    pub fn refuse_blobs(&self, doomed: BTreeSet<BlobId>) {
        *self.0.file.doomed.lock() = doomed;
    }

    /// A blob that is still `named` stays, as does whatever another blob shares with these.
    pub async fn destroy_blobs(&self, doomed: BTreeSet<BlobId>, named: &HashSet<BlobId>) -> Result<(), LogError> {
        blobs::destroy(self.shelf(), doomed, named).await
    }

    pub async fn erase_own(&self, records: &[Arc<Record>]) -> Result<(), LogError> {
        match &self.0.jetstream {
            _ if records.is_empty() => Ok(()),
            Some(log) => log.replace_own(records).await,
            None => self.0.file.replace(records).await,
        }
    }

    /// Leaves no trace in this node's file of what was erased.
    pub async fn scrub(&self) -> Result<(), LogError> {
        if self.0.jetstream.is_some() {
            self.0.file.shelf(BlobReader::Scan).clear().await?;
        }
        self.0.file.scrub().await
    }
}
