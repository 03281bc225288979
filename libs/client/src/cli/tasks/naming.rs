//! Finds the task that a command names: by its id, or by its agent or channel.

use deskhand_events::{Id, Name, StreamId};
use serde::Deserialize;

use crate::{
    Client, Failure,
    api::tasks::Listing,
    cli::{Context, messages::session_path},
    query,
};

/// Only the id is read, so that Stop works whatever a newer server has added to the bar.
#[derive(Deserialize)]
struct Identified {
    id: Id,
}

/// A name stands for the task on that bar, or else for the session's latest.
pub async fn named(client: &Client, context: &Context, task: &str) -> Result<Id, Failure> {
    if let Ok(id) = task.parse() {
        return Ok(id);
    }
    let path = session_path(client, context, task).await?;
    if let Some(id) = on_bar_at(client, &path).await? {
        return Ok(id);
    }
    let none = || Failure::new(format!("{task} has had no task. `deskhand task list` gives the ids of all."));
    let (sessions, name) = path.rsplit_once('/').ok_or_else(none)?;
    let name: Name = name.parse().map_err(|_| none())?;
    let stream = if sessions.ends_with("/channels") { StreamId::channel } else { StreamId::agent };
    let listing = Listing { session: Some(stream(&context.project, &name)), ..Listing::default() };
    let latest = client.list::<Identified>(&(context.in_project("tasks") + &query(&listing)), Some(1)).await?;
    Ok(latest.first().ok_or_else(none)?.read()?.id)
}

pub(super) async fn on_bar(client: &Client, context: &Context, task: &str) -> Result<Option<Id>, Failure> {
    if let Ok(id) = task.parse() {
        return Ok(Some(id));
    }
    on_bar_at(client, &session_path(client, context, task).await?).await
}

async fn on_bar_at(client: &Client, session: &str) -> Result<Option<Id>, Failure> {
    Ok(client.read::<Option<Identified>>(&format!("{session}/bar")).await?.map(|bar| bar.id))
}
