//! Backups on a schedule, which one node writes to a folder of its own.

use std::{
    fs::DirBuilder, io::Write, num::NonZero, os::unix::fs::DirBuilderExt, path::PathBuf, pin::pin, sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use chrono::{NaiveDateTime, TimeDelta};
use deskhand_client::{Failure, OrFail};
use deskhand_events::Time;
use deskhand_io::{BackOff, settings::duration};
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use crate::{
    access::{Desk, background::on_one_node},
    check::{Check, CheckStatus, Examined},
    data::backup,
};

const NAME: &str = "deskhand-%Y%m%dT%H%M%SZ.jsonl";
const DRAFT_PREFIX: &str = ".deskhand-draft-";

/// `[backups]`
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackupsConfig {
    folder: PathBuf,
    #[serde(default = "daily", deserialize_with = "duration")]
    every: Duration,
    #[serde(default = "a_week")]
    keep: NonZero<usize>,
}

fn daily() -> Duration {
    Duration::from_hours(24)
}

fn a_week() -> NonZero<usize> {
    const { NonZero::new(7).unwrap() }
}

pub struct Backups {
    folder: PathBuf,
    every: TimeDelta,
    keep: usize,
    failure: Mutex<Option<String>>,
}

pub fn start(desk: &Desk, BackupsConfig { folder, every, keep }: BackupsConfig) -> Result<Arc<Backups>, Failure> {
    let allowed = TimeDelta::minutes(1)..=TimeDelta::days(366);
    let every = TimeDelta::from_std(every).ok().filter(|every| allowed.contains(every));
    let every = every.ok_or_else(|| Failure::new("backups.every must be from \"1m\" to \"366d\"."))?;
    let unusable = format!("backups.folder, {}, cannot be used", folder.display());
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).or_fail(unusable)?;
    let backups = Arc::new(Backups { folder, every, keep: keep.get(), failure: Mutex::default() });
    let running = backups.clone();
    on_one_node(desk, "backups", async move |desk| running.run(desk).await);
    Ok(backups)
}

impl Backups {
    async fn run(&self, desk: &Desk) {
        let mut back_off = BackOff::new(Duration::from_secs(1), Duration::from_mins(15));
        loop {
            // One that is dated ahead, by a clock that was since put right, must not hold the next back.
            if let Some((last, _)) = self.saved().into_iter().rfind(|(taken, _)| *taken <= desk.node.clock().now()) {
                desk.node.clock().wait_out(last, self.every).await;
            }
            let failure = self.take(desk).await.err().map(|failure| failure.to_string());
            self.failure.lock().clone_from(&failure);
            if let Some(failure) = failure {
                tracing::error!("the scheduled backup failed: {failure}");
                tokio::time::sleep(back_off.pause()).await;
            } else {
                back_off.reset();
            }
        }
    }

    fn files(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
    }

    /// The oldest first.
    fn saved(&self) -> Vec<(Time, PathBuf)> {
        let dated =
            |(name, path): (String, _)| Some((NaiveDateTime::parse_from_str(&name, NAME).ok()?.and_utc(), path));
        let mut saved = Vec::from_iter(self.files().filter_map(dated));
        saved.sort();
        saved
    }

    async fn take(&self, desk: &Desk) -> Result<(), Failure> {
        let (unwritable, now) = (format!("{} cannot be written to", self.folder.display()), desk.node.clock().now());
        for (_, left) in self.files().filter(|(name, _)| name.starts_with(DRAFT_PREFIX)) {
            std::fs::remove_file(left).or_fail(&unwritable)?;
        }
        let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(&self.folder).or_fail(&unwritable)?;
        let (_permit, last) = desk.begin_scan().await?;
        desk.node.market().last_sequence().await?;
        let mut lines = pin!(backup::write(&desk.data, desk.node.market(), last, now).await?);
        while let Some(lines) = lines.try_next().await? {
            let written = spawn_blocking(move || draft.write_all(&lines).map(|()| draft));
            draft = written.await.or_fail(&unwritable)?.or_fail(&unwritable)?;
        }
        let file = self.folder.join(now.format(NAME).to_string());
        spawn_blocking(move || backup::keep(draft, &file)).await.or_fail(&unwritable)??;
        for (_, old) in self.saved().into_iter().rev().filter(|(taken, _)| *taken <= now).skip(self.keep) {
            std::fs::remove_file(old).or_fail(&unwritable)?;
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Examined for Backups {
    async fn checks(&self) -> Vec<Check> {
        let (status, detail) = match (self.failure.lock().clone(), self.saved().last()) {
            (Some(failure), _) => (CheckStatus::Failed, failure),
            (None, Some((_, file))) => (CheckStatus::Ok, format!("the newest is {}", file.display())),
            (None, None) => (CheckStatus::Warning, "this node's folder has none yet".into()),
        };
        vec![Check { name: "backups".into(), status, detail }]
    }
}
