//! Orders the erasure of tasks that have been over for longer than their project keeps them.

use std::{sync::Arc, time::Instant};

use chrono::TimeDelta;
use deskhand_events::{
    Id, Origin, Refusal, Time,
    erasure::{Command, Erasures, Order, Subject},
};

use super::record;
use crate::access::Desk;

/// Leaves time to put right a clock that was wrong at the start.
const FIRST_AFTER: TimeDelta = TimeDelta::hours(1);
/// Each erasure rewrites the data folder, so they are few.
const EVERY: TimeDelta = TimeDelta::days(1);
const TASKS_AT_ONCE: usize = 5000;

pub async fn run(desk: &Desk, has_test_clock: bool) {
    let (clock, mut wait) = (desk.node.clock(), FIRST_AFTER);
    let (started, started_at) = (Instant::now(), clock.now());
    loop {
        clock.wait_out(clock.now(), std::mem::replace(&mut wait, EVERY)).await;
        // What a clock that jumps ahead has erased would stay erased.
        let now = if has_test_clock { clock.now() } else { clock.now().min(started_at + started.elapsed()) };
        if let Err(refusal) = order_expired(desk, now).await {
            tracing::warn!("tasks past their retention period stay for now: {refusal}");
            wait = FIRST_AFTER;
        }
    }
}

async fn order_expired(desk: &Desk, now: Time) -> Result<(), Refusal> {
    let views = desk.node.views();
    for project in desk.erasures()?.retention.keys() {
        loop {
            let erasures = views.watch(&Erasures::stream(), |it: &Erasures| it.queue.is_empty()).await?;
            let Some(days) = erasures.retention[project].days.filter(|_| erasures.check_no_hold(project).is_ok())
            else {
                break;
            };
            let tasks = views.ended_before(project, now - TimeDelta::days(days.into()), TASKS_AT_ONCE).await?;
            if tasks.is_empty() {
                break;
            }
            desk.data.store.check_erasable().await?;
            let (is_last, reason) =
                (tasks.len() < TASKS_AT_ONCE, Some(format!("The project keeps ended tasks for {days} days.")));
            let order = Order { id: Id::fresh(), project: project.clone(), subject: Subject::Expired(tasks), reason };
            record(desk, Command::Order(Arc::new(order)), Origin::default()).await?;
            views.caught_up().await?;
            if is_last {
                break;
            }
        }
    }
    Ok(())
}
