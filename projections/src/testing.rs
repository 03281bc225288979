//! A real log and its views in a temporary folder.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use deskhand_events::{Head, Header, Name, Record, StreamId, testing};
use deskhand_log::{Log, SqliteLog};
use serde::Serialize;
use tempfile::TempDir;

use crate::Views;

pub(crate) struct Fixture {
    pub log: Arc<dyn Log>,
    pub views: Views,
    heads: HashMap<StreamId, Head>,
    folder: TempDir,
}

pub(crate) fn name(text: &str) -> Name {
    text.parse().unwrap()
}

impl Fixture {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log: Arc<dyn Log> = Arc::new(SqliteLog::open(folder.path().join("log")).unwrap());
        let views = Views::open(folder.path().join("views"), log.clone()).await.unwrap();
        Self { log, views, heads: HashMap::new(), folder }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("views")
    }

    pub async fn append<E: Serialize>(&mut self, stream: &StreamId, events: &[E]) -> Head {
        self.append_with(stream, events, |_| {}).await
    }

    /// Appends a record, and waits until the views have applied it.
    pub async fn append_with<E: Serialize>(
        &mut self,
        stream: &StreamId,
        events: &[E],
        adjust: impl FnOnce(&mut Header),
    ) -> Head {
        let head = self.heads.entry(stream.clone()).or_default();
        let mut header = testing::header(stream, head);
        adjust(&mut header);
        let mut record = Record::seal(header, events).unwrap();
        record.sequence = self.log.append(head, record.clone()).await.unwrap();
        *head = record.head();
        self.views.applied(head.position).await;
        head.clone()
    }

    /// Stops the views, lets `meanwhile` at their file, and starts them again.
    pub async fn restart(self, meanwhile: impl FnOnce(PathBuf)) -> Self {
        let path = self.path();
        self.views.close().await;
        drop(self.views);
        meanwhile(path.clone());
        Self { views: Views::open(path, self.log.clone()).await.unwrap(), ..self }
    }
}
