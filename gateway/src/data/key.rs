//! The server's own key. All nodes share it, and a backup holds it.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use deskhand_client::local;
use deskhand_events::Refusal;
use deskhand_log::Store;
use tokio::sync::OnceCell;

use crate::folder::Folder;

pub(super) const NAME: &str = "server-key";
/// Where versions before 0.3.0 kept it.
const FILE: &str = "notices-key";

pub(super) struct ServerKey {
    saved: Option<String>,
    settled: OnceCell<String>,
}

impl ServerKey {
    /// A log that takes no writes can still be served, and gets its key later.
    pub async fn open(store: &Store, folder: &Folder) -> Self {
        let key = Self { saved: local::saved(folder.path(), FILE), settled: OnceCell::new() };
        if let Err(refusal) = key.get(store).await {
            tracing::warn!("the server has no key yet: {refusal}");
        }
        key
    }

    pub async fn get(&self, store: &Store) -> Result<&str, Refusal> {
        let settle = async || {
            let mut random = [0; 32];
            getrandom::fill(&mut random)
                .map_err(|error| Refusal::unavailable(format!("No randomness to be had: {error}.")))?;
            let offered = self.saved.clone().unwrap_or_else(|| BASE64_URL_SAFE_NO_PAD.encode(random));
            Ok::<_, Refusal>(store.settle_value(NAME, &offered).await?)
        };
        Ok(self.settled.get_or_try_init(settle).await?)
    }
}
