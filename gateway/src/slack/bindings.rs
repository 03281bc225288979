//! Follows the log, to keep a mirror running for each bound Slack channel and to wake it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    convert::Infallible,
    rc::Rc,
};

use deskhand_events::{Kind, Name, Position, Record, Refusal, StreamId, project, task::Task};
use deskhand_log::LogError;
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{mirror, web::Web};
use crate::access::Desk;

#[derive(Clone)]
pub(super) struct Binding {
    pub slack_channel: String,
    pub session: StreamId,
    /// What was said before it is not for Slack.
    pub since: Position,
}

/// The channel that a Slack channel is bound to.
pub(super) fn session_of(desk: &Desk, slack_channel: &str) -> Result<Option<StreamId>, Refusal> {
    for project in &desk.workspace()?.projects {
        if let Some(channel) = desk.project(project)?.slack_channels.get(slack_channel) {
            return Ok(Some(StreamId::channel(project, channel)));
        }
    }
    Ok(None)
}

pub(super) fn bound_channels(desk: &Desk) -> Result<Vec<String>, Refusal> {
    let mut channels = Vec::new();
    for project in &desk.workspace()?.projects {
        channels.extend(desk.project(project)?.slack_channels.keys().cloned());
    }
    Ok(channels)
}

/// Dropping it ends the mirror.
struct Running {
    session: StreamId,
    wake: Rc<Notify>,
    _stop: DropGuard,
}

pub(super) async fn mirror_all(desk: &Desk, web: &Web) -> Result<Infallible, Refusal> {
    let (views, log) = (desk.node.views(), desk.data.log());
    views.caught_up().await?;
    let mut follower = views.follow(views.position().sequence());
    let mut changes = Changes::new();
    for project in &desk.workspace()?.projects {
        if !desk.project(project)?.slack_channels.is_empty() {
            for record in log.read_stream(&StreamId::project(project), 0).await? {
                note_bindings(&record, &mut changes)?;
            }
        }
    }

    let (mut running, mut mirrors) = (HashMap::new(), FuturesUnordered::new());
    loop {
        for (key, binding) in std::mem::take(&mut changes) {
            running.remove(&key);
            let Some(binding) = binding else { continue };
            let (wake, stop) = (Rc::new(Notify::new()), CancellationToken::new());
            let (session, _stop) = (binding.session.clone(), stop.clone().drop_guard());
            running.insert(key, Running { session, wake: wake.clone(), _stop });
            mirrors.push(stop.run_until_cancelled_owned(mirror::run(desk, web, binding, wake)));
        }
        let records = tokio::select! {
            records = follower.next() => records?,
            Some(_) = mirrors.next() => continue,
        };
        let mut touched = HashSet::new();
        for record in records {
            let stream = &record.header.stream;
            match stream.kind {
                Kind::Project => note_bindings(&record, &mut changes)?,
                Kind::Channel => _ = touched.insert(stream.clone()),
                Kind::Task => touched.extend(views.state::<Task>(stream).ok().map(|task| task.spec.session.clone())),
                _ => {}
            }
        }
        running.values().filter(|mirror| touched.contains(&mirror.session)).for_each(|mirror| mirror.wake.notify_one());
    }
}

/// By project and Slack channel. `None` unbinds it.
type Changes = BTreeMap<(Name, String), Option<Binding>>;

fn note_bindings(record: &Record, changes: &mut Changes) -> Result<(), LogError> {
    let project = &record.header.stream.project;
    for event in record.events::<project::Event>()? {
        match event {
            project::Event::SlackBound { slack_channel, channel } => {
                let (key, session) = ((project.clone(), slack_channel.clone()), StreamId::channel(project, &channel));
                changes.insert(key, Some(Binding { slack_channel, session, since: record.position(0) }));
            }
            project::Event::SlackUnbound { slack_channel } => {
                _ = changes.insert((project.clone(), slack_channel), None)
            }
            _ => {}
        }
    }
    Ok(())
}
