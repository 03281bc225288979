//! What has been posted in a Slack channel. It is kept with the feeds' cursors, which every node can read.

use std::{collections::BTreeMap, fmt};

use deskhand_events::{Id, Refusal, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::access::Desk;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The last of the session's messages that was dealt with.
    pub last: Option<Mark>,
    /// Where the last message for an ordinary reply was typed, if that was in this Slack channel.
    pub asked_at: Option<Via>,
    /// The tasks whose posts may still change, oldest first.
    pub shown: Vec<Shown>,
    /// The `ts` of the last post.
    pub posted: Option<String>,
    /// Posts that were attempted, and may or may not have arrived, by key.
    pub in_doubt: BTreeMap<Id, Attempt>,
}

/// It holds no position, because a restore changes those.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub id: Id,
    pub at: Time,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Shown {
    pub task: Id,
    /// Where its cards go. With a bar, this is the bar's `ts`.
    pub thread: Option<String>,
    pub has_bar: bool,
    /// Of the bar as Slack has it, if that is known.
    pub digest: Option<Id>,
    pub cards: Vec<ShownCard>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ShownCard {
    pub id: Id,
    /// The task that opened it.
    pub task: Id,
    pub ts: String,
    pub title: String,
    pub is_approvable: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Attempt {
    /// The `ts` of an earlier post. The search goes by Slack's clock, since ours may be wrong.
    pub after: Option<String>,
    pub starts_thread: bool,
}

/// A place in Slack. As a message's `via` it reads `slack:CHANNEL:THREAD`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Via {
    pub channel: String,
    pub thread: Option<String>,
}

impl Via {
    pub fn parse(via: &str) -> Option<Self> {
        let (channel, thread) = via.strip_prefix("slack:")?.split_once(':')?;
        Some(Self { channel: channel.into(), thread: (!thread.is_empty()).then(|| thread.into()) })
    }
}

impl fmt::Display for Via {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "slack:{}:{}", self.channel, self.thread.as_deref().unwrap_or_default())
    }
}

/// One Slack channel's entries. Only its mirror writes them.
#[derive(Clone, Copy)]
pub(super) struct Store<'a> {
    pub desk: &'a Desk,
    pub channel: &'a str,
}

impl Store<'_> {
    /// With its revision.
    pub async fn ledger(&self) -> Result<(Ledger, u64), Refusal> {
        self.desk.node.market().feed_cursor_to_replace(&self.key("ledger")).await
    }

    /// Gives the next revision.
    pub async fn save_ledger(&self, ledger: &Ledger, revision: u64) -> Result<u64, Refusal> {
        self.desk.node.market().replace_feed_cursor(&self.key("ledger"), ledger, revision).await
    }

    /// The `ts` of the task's bar.
    pub async fn bar_of(&self, task: Id) -> Result<Option<String>, Refusal> {
        self.load(&format!("bar of {task}")).await
    }

    /// The task whose bar has this `ts`.
    pub async fn task_at(&self, ts: &str) -> Result<Option<Id>, Refusal> {
        self.load(&format!("task at {ts}")).await
    }

    pub async fn save_bar(&self, task: Id, ts: &str) -> Result<(), Refusal> {
        self.save(&format!("task at {ts}"), &task).await?;
        self.save(&format!("bar of {task}"), &ts).await
    }

    async fn load<T: DeserializeOwned + Default>(&self, entry: &str) -> Result<T, Refusal> {
        self.desk.node.market().feed_cursor(&self.key(entry)).await
    }

    async fn save(&self, entry: &str, value: &impl Serialize) -> Result<(), Refusal> {
        self.desk.node.market().save_feed_cursor(&self.key(entry), value).await
    }

    /// Hashed, so that whatever Slack sends makes a valid key.
    fn key(&self, entry: &str) -> String {
        format!("slack.{}.{}", self.channel, Id::derive(entry))
    }
}
