//! Reads each erasure's order, scope and end together.

use std::sync::Arc;

use deskhand_client::api::erasures::{Erasure, ErasureState};
use deskhand_events::{
    Id, Name, Record, Refusal, Time,
    erasure::{Erasures, Event, Order, Scope},
};

use super::unreadable;
use crate::access::Desk;

pub struct Tombstone {
    pub id: Id,
    pub project: Name,
    pub scope: Arc<Scope>,
    /// The sequence before which it erases.
    pub scoped_at: u64,
    /// A revision.
    pub finished_at: Option<u64>,
}

/// Of the erasures that were given their scope after this revision, in that order.
pub async fn read(desk: &Desk, after: u64) -> Result<Vec<Tombstone>, Refusal> {
    Ok(tombstones_in(&history(desk, after).await?))
}

/// The project's, the newest first. One is done once this node is clean up to its end.
pub async fn list(desk: &Desk, project: &Name, cleaned: u64) -> Result<Vec<Erasure>, Refusal> {
    let history = history(desk, 0).await?;
    let (mut tombstones, mut listed) = (tombstones_in(&history).into_iter(), Vec::new());
    for (record, event) in &history {
        let Event::ErasureOrdered(order) = event else { continue };
        // They are carried out in order.
        let (scope, end) = tombstones.next().map(|it| (it.scope, it.finished_at)).unwrap_or_default();
        let state = if end.is_some_and(|end| end <= cleaned) { ErasureState::Done } else { ErasureState::Working };
        let by = record.header.origin.by.person();
        listed.extend((order.project == *project).then(|| view(order, &scope, state, by, record.header.at)));
    }
    listed.reverse();
    Ok(listed)
}

async fn history(desk: &Desk, after: u64) -> Result<Vec<(Arc<Record>, Event)>, Refusal> {
    let (mut pages, mut history) = (desk.node.views().pages(&Erasures::stream(), after), Vec::new());
    while let Some(records) = pages.next().await? {
        for record in records {
            history.extend(record.events().map_err(unreadable)?.into_iter().map(|event| (record.clone(), event)));
        }
    }
    Ok(history)
}

fn tombstones_in(history: &[(Arc<Record>, Event)]) -> Vec<Tombstone> {
    let mut found = Vec::<Tombstone>::new();
    for (record, event) in history {
        match (event, found.last_mut()) {
            (Event::ErasureScoped { id, project, scope }, _) => found.push(Tombstone {
                id: *id,
                project: project.clone(),
                scope: scope.clone(),
                scoped_at: record.sequence,
                finished_at: None,
            }),
            (Event::ErasureFinished { .. }, Some(last)) => last.finished_at = Some(record.last_revision()),
            _ => {}
        }
    }
    found
}

pub fn view(order: &Order, scope: &Scope, state: ErasureState, by: Option<&Name>, at: Time) -> Erasure {
    let Scope { files, hashes, tasks, messages, spent, notes, written, .. } = scope.clone();
    Erasure {
        id: Some(order.id).filter(|_| state != ErasureState::Preview),
        state,
        subject: order.subject.to_string(),
        by: by.cloned(),
        at,
        reason: order.reason.clone(),
        files,
        hashes,
        tasks,
        messages: messages.len(),
        credits: spent.as_f64(),
        notes,
        written,
    }
}
