//! The tool lists of conversations. Most tasks share one, so each is stored once, as a blob.

use std::{borrow::Cow, sync::Arc};

use deskhand_events::{BlobId, Name, ToolSpec};
use deskhand_log::{Log, LogError};
use deskhand_models::{Model, Preamble};
use quick_cache::sync::Cache;

const LISTS_CACHED: usize = 64;

pub(crate) struct ToolLists {
    /// Only lists that are known to be in the log.
    stored: Cache<BlobId, Arc<[ToolSpec]>>,
    /// By model and list.
    preambles: Cache<(Name, BlobId), Preamble>,
}

impl Default for ToolLists {
    fn default() -> Self {
        Self { stored: Cache::new(LISTS_CACHED), preambles: Cache::new(LISTS_CACHED) }
    }
}

impl ToolLists {
    /// Gives the list's blob and its size.
    pub(super) async fn store(&self, log: &dyn Log, tools: &[Cow<'_, ToolSpec>]) -> Result<(BlobId, u64), LogError> {
        let bytes = serde_json::to_vec(tools).map_err(damaged)?;
        let (id, size) = (BlobId::of(&bytes), bytes.len() as u64);
        let owned = |_| tools.iter().map(|tool| ToolSpec::clone(tool)).collect();
        let put = async { log.put_blob(bytes.into()).await.map(owned) };
        self.stored.get_or_insert_async(&id, put).await?;
        Ok((id, size))
    }

    /// How the model's requests with this list start.
    pub(super) async fn preamble(&self, log: &dyn Log, model: &Model, id: &BlobId) -> Result<Preamble, LogError> {
        let encode = async { Ok(model.preamble(&self.load(log, id).await?)) };
        self.preambles.get_or_insert_async(&(model.name.clone(), id.clone()), encode).await
    }

    async fn load(&self, log: &dyn Log, id: &BlobId) -> Result<Arc<[ToolSpec]>, LogError> {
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
