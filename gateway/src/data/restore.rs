//! Fills an empty data folder, or an empty JetStream, from a backup.

use std::path::Path;

use deskhand_client::{Failure, OrFail};
use deskhand_log::{
    Nats, NatsOptions, Restore,
    backup::{Contents, Heading, Item, Reader},
};
use deskhand_market::MarketRestore;
use serde::Serialize;

use super::{
    hold::{Held, Holder},
    key,
};
use crate::folder::Folder;

#[derive(Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub contents: Contents,
    #[serde(flatten)]
    pub held: Held,
    /// What a backup does not hold, each with what to do about it.
    pub not_restored: Vec<String>,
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
    while let Some(item) = reader.next_item().or_fail(&unusable)? {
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
    if let Some((key, _)) = &reader.heading.key {
        restore.set_value(key::NAME, key).await?;
    }
    let damaged_batches = market.finish().await?;
    restore.finish().await?;
    Ok(Restored { contents, held, not_restored: not_restored(&reader.heading, damaged_batches) })
}

fn not_restored(heading: &Heading, damaged_batches: u64) -> Vec<String> {
    let variables = Vec::from_iter(heading.variables.iter().map(String::as_str)).join(", ");
    let keyless = "The key for webhooks, which a backup from before 0.3.0 lacks. Copy notices-key from the old data \
                   folder before the first start, or set the same DESKHAND_NOTICES_KEY.";
    let lines = [
        Some("The configuration file. Start the server with the same one.".into()),
        (!variables.is_empty()).then(|| format!("Secrets from the environment. Set these as before: {variables}.")),
        heading.key.is_none().then(|| keyless.into()),
        Some("Sign-ins to outside providers. People with single sign-on sign in again, and so does each MCP server with OAuth.".into()),
        Some("Live prices, and tasks' scratch files.".into()),
        (damaged_batches > 0).then(|| format!("{damaged_batches} of the batches of market data, which were damaged before the backup was taken. Import that data again.")),
    ];
    lines.into_iter().flatten().collect()
}
