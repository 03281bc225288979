//! A source's text, as a person sees it.

use std::sync::Arc;

use bytes::Bytes;
use deskhand_events::{BlobId, Refusal};
use deskhand_market::edgar::is_block_page;
use quick_cache::{Weighter, sync::Cache};
use tokio::sync::Semaphore;

use super::{Document, Sources};

const CACHE_BYTES: u64 = 40 << 20;
/// So few that the cache is one shard, in which the longest text fits.
const USUAL_TEXTS: usize = 32;
/// Each holds a whole document while it is read.
const READ_AT_ONCE: usize = 2;

/// The same bytes read differently as a page and as plain text, so the key has the media type or the extension.
type Key = (BlobId, String);

pub(super) struct Texts {
    cache: Cache<Key, Arc<str>, ByLength>,
    readers: Semaphore,
}

#[derive(Clone)]
struct ByLength;

impl Weighter<Key, Arc<str>> for ByLength {
    fn weight(&self, _: &Key, text: &Arc<str>) -> u64 {
        (text.len() + size_of::<Key>()) as u64
    }
}

impl Default for Texts {
    fn default() -> Self {
        Self { cache: Cache::with_weighter(USUAL_TEXTS, CACHE_BYTES, ByLength), readers: Semaphore::new(READ_AT_ONCE) }
    }
}

impl Document {
    /// With the hash, it decides the text.
    pub(crate) fn kind(&self) -> &str {
        self.media_type.as_deref().unwrap_or_else(|| self.source.rsplit_once('.').unwrap_or_default().1)
    }

    pub(crate) async fn read(&self, bytes: Bytes) -> Result<Arc<str>, Refusal> {
        let text = match &self.media_type {
            _ if is_block_page(&bytes) => Err("it is the SEC's notice to a blocked client. Download it again".into()),
            Some(media_type) => deskhand_documents::reply_text(media_type, bytes.into()).await,
            None => deskhand_documents::file_text(&self.source, bytes.into(), false).await,
        };
        text.map(Into::into).map_err(|why| Refusal::invalid(format!("{} cannot be read: {why}.", self.source)))
    }
}

impl Sources {
    /// A heading is a line that starts with `#`, and a table's row is a line with ` | ` between its cells.
    pub async fn text(&self, document: &Document) -> Result<Arc<str>, Refusal> {
        let key = (document.hash.clone(), document.kind().to_owned());
        self.0.texts.cache.get_or_insert_async(&key, self.read(document)).await
    }

    async fn read(&self, document: &Document) -> Result<Arc<str>, Refusal> {
        let _reader = self.0.texts.readers.acquire().await;
        document.read(self.bytes(document).await?).await
    }
}
