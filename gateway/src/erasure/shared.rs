//! Carries out the erasures that wait, as far as what all nodes share.

use std::{collections::HashSet, convert::Infallible, sync::Arc, time::Duration};

use deskhand_events::{
    Aggregate, BlobId, Kind, Origin, Record, Refusal, StreamId,
    erasure::{Command, Erasures, Order, Scope},
    project::{self, Project},
    task::{self, Task},
};

use super::{Scan, record, survey, tombstones, unreadable};
use crate::access::Desk;

const TIME_TO_REST: Duration = Duration::from_secs(60);
/// For every node to refuse the doomed blobs, and for those stored or confirmed just before to be named in the log.
const TIME_TO_RECORD: Duration = Duration::from_secs(2);

pub async fn run(desk: &Desk) -> Result<Infallible, Refusal> {
    loop {
        let erasures = desk.node.views().watch(&Erasures::stream(), |it: &Erasures| !it.queue.is_empty()).await?;
        let (order, id) = (&erasures.queue[0], erasures.queue[0].id);
        let command = match &erasures.scope {
            None => Command::Scope { id, scope: bring_to_rest(desk, order).await?.into() },
            Some(scope) => destroy(desk, order, scope).await.map(|()| Command::Finish { id })?,
        };
        record(desk, command, Origin::default()).await?;
        desk.node.views().caught_up().await?;
    }
}

/// Runs on every node.
pub async fn refuse_doomed(desk: &Desk) -> Result<Infallible, Refusal> {
    loop {
        let scope = desk.erasures()?.scope.clone();
        desk.data.store.refuse_blobs(scope.as_deref().map(Scope::doomed).unwrap_or_default());
        desk.node.views().watch(&Erasures::stream(), |it: &Erasures| it.scope != scope).await?;
    }
}

/// A task may read the file, or pass its words on, until the moment at which it is stopped. So it looks again.
async fn bring_to_rest(desk: &Desk, order: &Order) -> Result<Scope, Refusal> {
    let (node, mut resting) = (&desk.node, Scope::default());
    loop {
        let scope = survey::of(desk, &order.project, &order.subject).await?;
        let was_present = remove_files(desk, order, &scope).await?;
        if !was_present && scope.tasks.is_subset(&resting.tasks) && scope.openings.is_subset(&resting.openings) {
            return Ok(scope);
        }
        let stream = |task| StreamId::task(&order.project, task);
        for task in scope.tasks.difference(&resting.tasks) {
            node.send::<Task>(&stream(*task), task::Command::Erase, Origin::default()).await?;
        }
        for task in scope.openings.difference(&resting.openings) {
            node.send::<Task>(&stream(*task), task::Command::CloseConversation, Origin::default()).await?;
        }
        for stream in scope.tasks.iter().map(|task| stream(*task)) {
            let rests = node.views().watch(&stream, |task: &Task| task.owed().is_empty() || !task.is_erased);
            let busy = |_| Refusal::unavailable(format!("Task {} has not come to rest.", stream.key));
            tokio::time::timeout(TIME_TO_REST, rests).await.map_err(busy)??;
        }
        resting = scope;
    }
}

async fn change_project(desk: &Desk, order: &Order, command: project::Command) -> Result<(), Refusal> {
    desk.node.send::<Project>(&StreamId::project(&order.project), command, Origin::default()).await.map(drop)
}

/// Says whether there was any to remove.
async fn remove_files(desk: &Desk, order: &Order, scope: &Scope) -> Result<bool, Refusal> {
    let mut was_present = false;
    for path in &scope.files {
        if desk.node.views().file_content(&order.project, path)?.is_some_and(|blob| scope.hashes.contains(&blob)) {
            change_project(desk, order, project::Command::RemoveFile { path: path.clone() }).await?;
            was_present = true;
        }
    }
    Ok(was_present)
}

async fn destroy(desk: &Desk, order: &Order, scope: &Scope) -> Result<(), Refusal> {
    let doomed = scope.doomed();
    if !doomed.is_empty() {
        tokio::time::sleep(TIME_TO_RECORD).await;
    }
    let (store, _no_scans) = (&desk.data.store, desk.data.no_scans().await);
    remove_files(desk, order, scope).await?;
    change_project(desk, order, project::Command::EraseVersions { hashes: scope.hashes.clone() }).await?;
    let mut scan = Scan::begin(desk).await?;
    let scoped_at = tombstones::read(desk, desk.erasures()?.finished_at).await?.first().map_or(0, |it| it.scoped_at);
    let mut named = HashSet::new();
    while let Some(records) = scan.next().await? {
        let mut erased = Vec::new();
        for record in records.iter().filter(|record| record.header.stream.kind != Kind::Erasure) {
            let left = (record.sequence < scoped_at).then(|| scope.redact(order.id, record)).transpose();
            let left = left.map_err(unreadable)?.flatten();
            if !doomed.is_empty() {
                let is_own = record.header.stream.project == order.project;
                let is_doomed_task = record.header.stream.key.parse().is_ok_and(|task| scope.tasks.contains(&task));
                let is_given_up = |blob: &BlobId| {
                    (is_own && scope.hashes.contains(blob)) || (is_doomed_task && scope.blobs.contains(blob))
                };
                named.extend(blobs_named_in(left.as_ref().unwrap_or(record))?.filter(|blob| !is_given_up(blob)));
            }
            erased.extend(left.map(Arc::new));
        }
        store.erase_shared(&erased, desk.node.clock().now()).await?;
    }
    Ok(store.destroy_blobs(doomed, &named).await?)
}

/// Whatever looks like a hash, so that no kind of reference is missed.
fn blobs_named_in(record: &Record) -> Result<impl Iterator<Item = BlobId>, Refusal> {
    let data = record.stored_events().map_err(unreadable)?.into_iter().filter_map(|event| event.data);
    let texts = data.flat_map(|data| data.get().split('"')).chain([record.header.stream.key.as_str()]);
    Ok(texts.filter(|text| text.len() == 64).filter_map(|text| text.to_owned().try_into().ok()))
}
