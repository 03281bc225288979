//! Cleans this node's data folder of what finished erasures have destroyed.

use std::{convert::Infallible, io, path::Path, sync::Arc};

use deskhand_client::local;
use deskhand_events::{Record, Refusal, erasure::Erasures};

use super::{
    Eraser, Scan,
    tombstones::{self, Tombstone},
    unreadable,
};

const FILE: &str = "erased-through";

pub fn cleaned_before(folder: &Path) -> u64 {
    local::saved(folder, FILE).and_then(|revision| revision.parse().ok()).unwrap_or(0)
}

pub async fn run(eraser: &Eraser) -> Result<Infallible, Refusal> {
    let (desk, views) = (&eraser.desk, eraser.desk.node.views());
    let unwritable = |error| Refusal::unavailable(format!("The data folder cannot be cleaned: {error}."));
    loop {
        let before = *eraser.cleaned.borrow();
        let through = views.watch(&Erasures::stream(), |it: &Erasures| it.finished_at > before).await?.finished_at;
        let mut finished = tombstones::read(desk, before).await?;
        finished.retain(|it| it.finished_at.is_some_and(|revision| revision <= through));
        if *desk.data.erased_through.borrow() < through {
            erase_records(eraser, &finished).await?;
            desk.data.erased_through.send_replace(through);
        }
        for tombstone in &finished {
            remove_files(eraser, tombstone).await.map_err(unwritable)?;
        }
        desk.data.store.scrub().await?;
        views.rebuild().await?;
        for tombstone in &finished {
            eraser.search.forget(&tombstone.project).await;
        }
        // Losing this only repeats the work.
        std::fs::write(eraser.folder.join(FILE), through.to_string()).map_err(unwritable)?;
        eraser.cleaned.send_replace(through);
        *eraser.trouble.lock() = None;
    }
}

async fn erase_records(eraser: &Eraser, finished: &[Tombstone]) -> Result<(), Refusal> {
    let (mut scan, mut no_scans) = (Scan::begin(&eraser.desk).await?, None);
    while let Some(records) = scan.next().await? {
        let mut erased = Vec::new();
        for record in &records {
            let mut left: Option<Record> = None;
            for it in finished.iter().filter(|it| record.sequence < it.scoped_at) {
                left = it.scope.redact(it.id, left.as_ref().unwrap_or(record)).map_err(unreadable)?.or(left);
            }
            erased.extend(left.filter(|left| left.bytes() != record.bytes()).map(Arc::new));
        }
        if !erased.is_empty() && no_scans.is_none() {
            no_scans = eraser.desk.data.no_scans().await;
        }
        eraser.desk.data.store.erase_own(&erased).await?;
    }
    Ok(())
}

async fn remove_files(eraser: &Eraser, Tombstone { project, scope, .. }: &Tombstone) -> io::Result<()> {
    for task in &scope.tasks {
        eraser.desk.node.toolbox().files().remove_scratch(project, *task).await?;
    }
    // Version 0.1.0 kept a copy of each file.
    let copies = scope.files.iter().map(|path| eraser.folder.join("files").join(project.as_str()).join(path));
    copies.filter(|copy| copy.is_file()).try_for_each(std::fs::remove_file)
}
