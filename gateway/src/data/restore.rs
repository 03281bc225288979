//! Fills an empty data folder, or an empty JetStream, from a backup.

use std::path::Path;

use deskhand_client::{Failure, OrFail};
use deskhand_log::{Nats, NatsOptions, Restore};
use deskhand_market::MarketRestore;
use serde::Serialize;

use super::{
    backup::{Contents, Item, Reader},
    hold::{Held, Holder},
};
use crate::folder::Folder;

#[derive(Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub contents: Contents,
    #[serde(flatten)]
    pub held: Held,
}

/// With `resume`, tasks and automations go on as the backup left them.
pub async fn run(file: &Path, data: &Path, nats: Option<&NatsOptions>, resume: bool) -> Result<Restored, Failure> {
    let unusable = format!("The backup {} cannot be used", file.display());
    let mut holder = Holder::default();
    // The whole file is checked before anything is written.
    let contents =
        Reader::open(file).and_then(|reader| reader.check(|record| holder.survey(record))).or_fail(&unusable)?;

    let folder = Folder::lock(data)?;
    let mut reader = Reader::open(file).or_fail(&unusable)?;
    let restore = Restore::begin(folder.path(), nats, reader.heading.last_sequence).await;
    let mut restore = restore.or_fail("Nothing was restored")?;
    let connection = match nats {
        Some(options) => Some(Nats::connect(options).await.or_fail("Nothing was restored")?),
        None => None,
    };
    let mut market = MarketRestore::begin(folder.path(), connection.as_ref()).await?;
    while let Some(item) = reader.next().or_fail(&unusable)? {
        match item {
            Item::Record(record) => {
                if !resume {
                    holder.follow(&record).or_fail(&unusable)?;
                }
                restore.add_record(*record).await?;
            }
            Item::Blob(blob) => restore.add_blob(blob).await?,
            Item::MarketBatch(bytes) => market.add(&bytes).await?,
        }
    }
    let (holds, held) = holder.finish(chrono::Utc::now()).or_fail(&unusable)?;
    for record in holds {
        restore.add_record(record).await?;
    }
    market.finish().await?;
    restore.finish().await?;
    Ok(Restored { contents, held })
}
