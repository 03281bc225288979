//! Looks for silent feeds and near caps. These are states, which no one record of the log announces.

use std::{
    collections::{HashMap, hash_map::Entry},
    convert::Infallible,
    sync::Arc,
};

use chrono::TimeDelta;
use deskhand_events::{
    Name, Refusal, Time,
    meter::{Cap, Meter},
    outbox::{Command, Notice, Outbox, Subscription, Topic},
    workspace::OWNER,
};
use deskhand_projections::automation;

use super::{has_access, outbox_when, record, wording};
use crate::access::Desk;

const LOOK_EVERY: TimeDelta = TimeDelta::seconds(10);
const NEAR: f64 = 0.8;
const MAX_AUTOMATIONS: usize = 100_000;

pub async fn run(desk: &Desk) -> Result<Infallible, Refusal> {
    let is_wanted = |outbox: &Outbox| outbox.subscriptions.values().any(|subscription| wants_alarms(subscription));
    loop {
        let outbox = outbox_when(desk, is_wanted).await?;
        let now = desk.node.clock().now();
        look(desk, &outbox, now).await?;
        drop(outbox);
        desk.node.clock().wait_out(now, LOOK_EVERY).await;
    }
}

fn wants_alarms(subscription: &Subscription) -> bool {
    let topics = &subscription.terms.topics;
    !subscription.is_gone && (topics.contains(&Topic::FeedSilent) || topics.contains(&Topic::CapNear))
}

async fn look(desk: &Desk, outbox: &Outbox, now: Time) -> Result<(), Refusal> {
    let feeds = desk.node.market().feeds().await?;
    let silent = feeds.iter().filter(|feed| feed.silent);
    let silent: Vec<_> = silent.map(|feed| Arc::new(wording::silent_feed(feed, now))).collect();
    let in_workspace = near(desk, [Cap::DailyRequests, Cap::WorkspaceMonth], now).await?;
    let mut in_projects = HashMap::new();

    for (id, subscription) in outbox.subscriptions.iter().filter(|(_, subscription)| wants_alarms(subscription)) {
        if !has_access(desk, subscription)? {
            continue;
        }
        let (topics, mut alarms) = (&subscription.terms.topics, Vec::new());
        if topics.contains(&Topic::FeedSilent) {
            alarms.extend_from_slice(&silent);
        }
        if topics.contains(&Topic::CapNear) {
            let project = &subscription.project;
            if let Entry::Vacant(entry) = in_projects.entry(project) {
                entry.insert(near(desk, caps_of(desk, project).await?, now).await?);
            }
            alarms.extend_from_slice(&in_projects[project]);
            // They cover every project, so only the owner may know how much of them is used.
            if subscription.person.as_str() == OWNER {
                alarms.extend_from_slice(&in_workspace);
            }
        }
        if alarms.len() != subscription.alarms.len() || !alarms.iter().all(|alarm| subscription.knows(alarm)) {
            record(desk, Command::Observe { subscription: *id, alarms }).await?;
        }
    }
    Ok(())
}

async fn caps_of(desk: &Desk, project: &Name) -> Result<Vec<Cap>, Refusal> {
    let name = project.clone();
    let names = desk.node.views().read(move |db| automation::names(db, &name, "", MAX_AUTOMATIONS)).await?;
    let caps = names.into_iter().map(|automation| Cap::AutomationMonth { project: project.clone(), automation });
    Ok(caps.chain([Cap::ProjectMonth { project: project.clone() }]).collect())
}

async fn near(desk: &Desk, caps: impl IntoIterator<Item = Cap>, now: Time) -> Result<Vec<Arc<Notice>>, Refusal> {
    let (views, mut alarms) = (desk.node.views(), Vec::new());
    for cap in caps {
        let Some(limit) = views.state::<Meter>(&cap.stream())?.limit else { continue };
        let used = views.cap(&cap, now).await?.used;
        if used >= limit as f64 * NEAR {
            alarms.push(Arc::new(wording::near_cap(&cap, used, limit, now)));
        }
    }
    Ok(alarms)
}
