//! The tool lists of conversations. Most tasks share one, so each is stored once, as a blob.

use std::sync::Arc;

use deskhand_events::{BlobId, ToolSpec};
use deskhand_log::{Log, LogError};
use quick_cache::sync::Cache;

const LISTS_CACHED: usize = 64;

pub(crate) struct ToolLists {
    /// Only lists that are known to be in the log.
    stored: Cache<BlobId, Arc<[ToolSpec]>>,
}

impl Default for ToolLists {
    fn default() -> Self {
        Self { stored: Cache::new(LISTS_CACHED) }
    }
}

impl ToolLists {
    /// Gives the list's blob and its size.
    pub(super) async fn store(&self, log: &dyn Log, tools: Vec<ToolSpec>) -> Result<(BlobId, u64), LogError> {
        let bytes = serde_json::to_vec(&tools).map_err(damaged)?;
        let (id, size) = (BlobId::of(&bytes), bytes.len() as u64);
        let put = async { log.put_blob(bytes.into()).await.map(|_| tools.into()) };
        self.stored.get_or_insert_async(&id, put).await?;
        Ok((id, size))
    }

    pub(super) async fn load(&self, log: &dyn Log, id: &BlobId) -> Result<Arc<[ToolSpec]>, LogError> {
        let get = async {
            let bytes = log.get_blob(id).await?.ok_or_else(|| damaged(format!("blob {id} is missing")))?;
            serde_json::from_slice(&bytes).map_err(damaged)
        };
        self.stored.get_or_insert_async(id, get).await
    }
}

fn damaged(cause: impl ToString) -> LogError {
    LogError::Damaged(cause.to_string())
}
