//! Keeps this node's life going, ends the lives of nodes that fall silent, and follows the leases.
//!
//! No two clocks are ever compared. A node trusts its lease for less time after *sending* a renewal than the others
//! wait after *seeing* it, and they end its life with a write that its next renewal cannot get past.

use std::sync::Arc;

use async_nats::jetstream::kv::UpdateErrorKind;
use bytes::Bytes;
use deskhand_events::Id;
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    Cluster, RETRY_PAUSE,
    leases::{Life, Member},
};

/// This node's right to run anything.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub life: Life,
    /// Of the node's entry.
    pub revision: u64,
    /// Rises after each break, however short. What was taken up in one term is dropped in the next.
    pub term: u64,
    pub valid_until: Instant,
    /// Since when renewals have worked. Others' silence before that may have been our own deafness.
    pub in_touch_since: Instant,
}

impl Standing {
    pub fn is_valid(&self) -> bool {
        Instant::now() < self.valid_until
    }
}

impl Cluster {
    fn member(&self, life: Life) -> Bytes {
        let (name, lapse_ms) = (self.name.get().cloned().unwrap_or_default(), self.settings.lapse().as_millis() as u64);
        super::encode(&Member { life, name, lapse_ms, is_leaving: self.leaving.is_cancelled() || self.is_disk_full() })
    }

    /// Replaces whatever life the node had. The lock on its data folder shows that the earlier one is over.
    pub(super) async fn begin_life(&self, node: Id) -> Result<(), async_nats::Error> {
        let (life, sent) = (Life::fresh(node), Instant::now());
        let revision = self.bucket.put(life.key(), self.member(life)).await?;
        self.renewed(life, revision, sent);
        Ok(())
    }

    fn renewed(&self, life: Life, revision: u64, sent: Instant) {
        let mut standing = self.standing.write();
        let has_broken = standing.life != life || !standing.is_valid();
        if has_broken {
            self.stop_singletons();
            (standing.term, standing.in_touch_since) = (standing.term + 1, sent);
            self.nudge.notify_one();
        }
        (standing.life, standing.revision, standing.valid_until) = (life, revision, sent + self.settings.trust());
    }

    pub(super) async fn keep_alive(self: Arc<Self>) {
        let mut pause = self.settings.beat();
        let mut has_said_leaving = false;
        loop {
            let renewal = async {
                tokio::select! {
                    () = sleep(pause) => {}
                    () = self.leaving.cancelled(), if !has_said_leaving => {}
                }
                has_said_leaving = self.leaving.is_cancelled();
                self.renew().await
            };
            let standing = *self.standing.read();
            let renewed = tokio::select! {
                renewed = renewal => renewed,
                () = sleep_until(standing.valid_until), if standing.is_valid() => Err("it ran out".into()),
            };
            pause = if renewed.is_ok() { self.settings.beat() } else { RETRY_PAUSE };
            if let Err(error) = renewed {
                tracing::debug!(%error, "this node's lease was not renewed");
                self.standing.write().in_touch_since = Instant::now();
            }
            if !self.standing.read().is_valid() {
                self.stop_singletons();
                self.nudge.notify_one();
            }
        }
    }

    async fn renew(&self) -> Result<(), async_nats::Error> {
        if !self.nats.is_connected() {
            return Err("the connection to NATS is down".into());
        }
        let (Standing { life, revision, .. }, sent) = (*self.standing.read(), Instant::now());
        match self.bucket.update(life.key(), self.member(life), revision).await {
            Ok(revision) => self.renewed(life, revision, sent),
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => return self.find_out(life).await,
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Someone has written this node's entry.
    async fn find_out(&self, life: Life) -> Result<(), async_nats::Error> {
        let entry = self.bucket.entry(life.key()).await?;
        match entry.and_then(|entry| Some((serde_json::from_slice::<Member>(&entry.value).ok()?, entry.revision))) {
            Some((member, revision)) if member.life == life => {
                self.standing.write().revision = revision;
                Err("the answer to an earlier renewal was lost".into())
            }
            Some(_) => {
                tracing::warn!("another node has this one's id, as after copying a data folder; taking a new id");
                self.begin_life(Id::fresh()).await
            }
            None => {
                tracing::warn!("the other nodes took this one for dead; joining again");
                self.begin_life(life.node).await
            }
        }
    }

    pub(super) async fn end_silent_lives(self: Arc<Self>) {
        loop {
            sleep(self.settings.beat() / 4).await;
            let standing = *self.standing.read();
            let silent = self.table.borrow().silent(standing.in_touch_since);
            for (life, revision) in silent.into_iter().filter(|(life, _)| standing.is_valid() && *life != standing.life)
            {
                if self.write(&life.key(), Bytes::new(), revision).await {
                    tracing::warn!(node = %life.node, "a node has fallen silent, and its projects are being taken over");
                }
            }
        }
    }

    /// Writes the entry unless it has changed since `revision`. Our copy shows the write at once.
    pub(super) async fn write(&self, key: &str, value: Bytes, revision: u64) -> bool {
        let Ok(revision) = self.bucket.update(key, value.clone(), revision).await else { return false };
        self.table.send_if_modified(|table| table.apply(key, &value, revision));
        true
    }

    pub(super) async fn follow_leases(self: Arc<Self>) {
        loop {
            if let Err(error) = self.watch().await {
                tracing::debug!(%error, "watching the leases again");
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn watch(&self) -> Result<(), async_nats::Error> {
        let mut entries = self.bucket.watch_with_history(">").await?;
        // Our own renewals come through it, so a quiet watch is a broken one.
        while let Some(entry) = timeout(self.settings.beat() * 2, entries.next()).await? {
            let entry = entry?;
            self.table.send_if_modified(|table| table.apply(&entry.key, &entry.value, entry.revision));
        }
        Ok(())
    }
}
