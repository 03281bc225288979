//! A connection for one kind of read, so that it queues behind no other kind.

use std::{path::Path, sync::Arc};

use rusqlite::Connection;
use tokio::sync::Mutex;

use super::schema;
use crate::LogError;

#[derive(Clone)]
pub(super) struct Lane(Arc<Mutex<Connection>>);

impl Lane {
    pub fn open(path: &Path) -> Result<Self, LogError> {
        Ok(Self(Arc::new(schema::connect(path, 128)?.into())))
    }

    /// Waits for its turn, and reads on another thread.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, LogError> + Send + 'static,
    ) -> Result<T, LogError> {
        let connection = self.0.clone().lock_owned().await;
        let reading = tokio::task::spawn_blocking(move || read(&connection));
        reading.await.map_err(|error| LogError::Unavailable(error.to_string()))?
    }
}
