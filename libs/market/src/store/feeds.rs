//! What live feeds keep beside the market log: their cursors and their health.

use deskhand_events::{Refusal, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

use super::{Market, unavailable};

const HEALTH: &str = "feeds";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FeedState {
    Starting,
    /// No watchlist or enabled automation names a ticker.
    Idle,
    Working,
    /// The last attempt failed, and the feed is waiting to try again.
    Failing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FeedHealth {
    pub name: String,
    pub state: FeedState,
    /// The alarm: nothing was heard for longer than this feed should ever be quiet.
    pub silent: bool,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_heard: Option<Time>,
    /// What is wrong, and what to do about it.
    pub detail: Option<String>,
}

impl Market {
    /// Every configured feed, as the node that runs them last reported.
    pub async fn feeds(&self) -> Result<Vec<FeedHealth>, Refusal> {
        self.load_note(HEALTH).await
    }

    pub async fn report_feeds(&self, feeds: &[FeedHealth]) -> Result<(), Refusal> {
        self.save_note(HEALTH, feeds).await
    }

    /// The default if the feed has saved none.
    pub async fn feed_cursor<T: DeserializeOwned + Default>(&self, feed: &str) -> Result<T, Refusal> {
        self.load_note(&cursor_name(feed)).await
    }

    pub async fn save_feed_cursor(&self, feed: &str, cursor: &impl Serialize) -> Result<(), Refusal> {
        self.save_note(&cursor_name(feed), cursor).await
    }

    /// With the revision that [`Self::replace_feed_cursor`] needs.
    pub async fn feed_cursor_to_replace<T: DeserializeOwned + Default>(&self, feed: &str) -> Result<(T, u64), Refusal> {
        self.read_note(&cursor_name(feed)).await
    }

    /// For a cursor that must never go back: a node's late write fails once another has taken over and saved.
    pub async fn replace_feed_cursor(
        &self,
        feed: &str,
        cursor: &impl Serialize,
        revision: u64,
    ) -> Result<u64, Refusal> {
        self.write_note(&cursor_name(feed), cursor, Some(revision)).await
    }

    pub(super) async fn load_note<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, Refusal> {
        Ok(self.read_note(name).await?.0)
    }

    pub(super) async fn save_note(&self, name: &str, value: &(impl Serialize + ?Sized)) -> Result<(), Refusal> {
        self.write_note(name, value, None).await.map(drop)
    }

    async fn read_note<T: DeserializeOwned + Default>(&self, name: &str) -> Result<(T, u64), Refusal> {
        let (bytes, revision) = self.shared.log.note(name).await?;
        Ok((bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default(), revision))
    }

    async fn write_note(
        &self,
        name: &str,
        value: &(impl Serialize + ?Sized),
        replaces: Option<u64>,
    ) -> Result<u64, Refusal> {
        let bytes = serde_json::to_vec(value).map_err(unavailable)?;
        Ok(self.shared.log.save_note(name, bytes.into(), replaces).await?)
    }
}

fn cursor_name(feed: &str) -> String {
    format!("cursor.{feed}")
}
