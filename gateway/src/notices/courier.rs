//! Sends what is due, one notice at a time for each subscription, and records what came of it.

use std::{collections::HashSet, convert::Infallible, future::pending};

use deskhand_events::{
    Id, Refusal, StreamId, Time,
    outbox::{Attempt, Command, Delivery, Destination, NoticeKind, Outbox, Subscription},
    task::Task,
};
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::time::{sleep, timeout};

use super::{
    ATTEMPT_TIMEOUT, NO_EMAIL, NO_SLACK, Notices, enclosed::Enclosed, has_access, outbox_when, record, webhook, wording,
};
use crate::access::{Desk, background::RESTART_DELAY};

pub async fn run(notices: &Notices) -> Result<Infallible, Refusal> {
    let desk = &notices.desk;
    let (mut busy, mut turns) = (HashSet::new(), FuturesUnordered::new());
    loop {
        let (outbox, now) = (super::outbox(desk)?, desk.node.clock().now());
        let mut soonest: Option<Time> = None;
        for (id, subscription) in &outbox.subscriptions {
            let Some(due) = subscription.next(now).map(|delivery| subscription.due(delivery, now)) else { continue };
            if due > now {
                soonest = Some(soonest.map_or(due, |soonest| soonest.min(due)));
            } else if busy.insert(*id) {
                turns.push(take_turn(notices, *id));
            }
        }
        let seen = outbox.revision;
        drop(outbox);
        let alarm = async {
            match soonest {
                Some(time) => desk.node.clock().wait_out(now, time - now).await,
                None => pending().await,
            }
        };
        tokio::select! {
            Some(id) = turns.next() => {
                busy.remove(&id);
            }
            changed = outbox_when(desk, |outbox| outbox.revision != seen) => drop(changed?),
            () = alarm => {}
        }
    }
}

async fn take_turn(notices: &Notices, id: Id) -> Id {
    if let Err(refusal) = deliver_next(notices, id).await {
        tracing::warn!(subscription = %id, "a notice has to wait: {refusal}");
        sleep(RESTART_DELAY).await;
    }
    id
}

async fn deliver_next(notices: &Notices, id: Id) -> Result<(), Refusal> {
    let desk = &notices.desk;
    // Nothing is sent that could not be recorded, nor on an old view of who has access and what was sent.
    desk.check_ready().await?;
    let outbox = desk.node.wake::<Outbox>(&Outbox::stream()).await?;
    let Some(subscription) = outbox.subscriptions.get(&id).cloned() else { return Ok(()) };
    drop(outbox);
    let now = desk.node.clock().now();
    let is_due = |delivery: &&Delivery| subscription.due(delivery, now) <= now;
    let Some(delivery) = subscription.next(now).filter(is_due) else { return Ok(()) };
    if let Some(card) = closed_card(desk, &subscription, delivery)? {
        return record(desk, Command::Withdraw { card }).await;
    }

    let attempt = if has_access(desk, &subscription)? {
        let late = |_| Attempt::Failed(format!("No answer came in {} seconds.", ATTEMPT_TIMEOUT.as_secs()));
        timeout(ATTEMPT_TIMEOUT, send(notices, id, &subscription, delivery)).await.unwrap_or_else(late)
    } else {
        Attempt::Withheld
    };
    let settle = Command::Settle { subscription: id, delivery: delivery.id, attempts: delivery.attempts, attempt };
    // Giving up here would send the notice again.
    while record(desk, settle.clone()).await.is_err_and(|refusal| refusal.is_transient()) {
        sleep(RESTART_DELAY).await;
    }
    Ok(())
}

/// The card of a reminder that has become needless, and that the follower has not withdrawn yet.
fn closed_card(desk: &Desk, subscription: &Subscription, delivery: &Delivery) -> Result<Option<Id>, Refusal> {
    let notice = &delivery.notice;
    let (NoticeKind::CardReminder, Some(task), Some(card)) = (notice.kind, notice.task, notice.card) else {
        return Ok(None);
    };
    let task = desk.node.views().state::<Task>(&StreamId::task(&subscription.project, task))?;
    Ok(task.cards.iter().all(|open| open.id != card).then_some(card))
}

async fn send(notices: &Notices, id: Id, subscription: &Subscription, delivery: &Delivery) -> Attempt {
    let desk = &notices.desk;
    let (project, notice) = (&subscription.project, &*delivery.notice);
    let link = wording::link(&desk.url, project, notice);
    let note = match Enclosed::of(desk, subscription, notice).await {
        Ok(note) => note,
        Err(refusal) => return Attempt::Failed(refusal.detail),
    };
    let note = note.as_ref();
    match (&subscription.terms.to, &notices.email) {
        (Destination::Webhook { url }, _) => {
            webhook::send(notices, url, id, delivery, &webhook::data(project, notice, &link, note)).await
        }
        (Destination::Email { address }, Some((_, mailer))) => {
            mailer.send(address, project, delivery, &link, note).await
        }
        (Destination::Email { .. }, None) => Attempt::Failed(NO_EMAIL.into()),
        (Destination::Slack { channel }, _) => {
            let linked = || desk.workspace().ok()?.people.get(&subscription.person)?.slack_user.clone();
            let Some(to) = channel.clone().or_else(linked) else {
                return Attempt::Failed(format!(
                    "{} has no Slack user. Ask the owner to link one.",
                    subscription.person
                ));
            };
            let Some(chat) = &notices.chat else { return Attempt::Refused(NO_SLACK.into()) };
            let posted = match note {
                Some(note) => chat.post_note(&to, delivery.id, &notice.title, &note.page, note.link(&link)).await,
                None => chat.post(&to, &format!("{}\n{}", wording::heading(notice), notice.text), &link).await,
            };
            match posted {
                Ok(()) => Attempt::Sent,
                Err(refusal) if refusal.is_transient() => Attempt::Failed(refusal.detail),
                Err(refusal) => Attempt::Refused(refusal.detail),
            }
        }
    }
}
