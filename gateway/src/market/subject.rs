//! Market events published on a NATS subject. NATS's own permissions say who may.

use async_nats::{Message, Subscriber};
use deskhand_client::{Failure, OrFail};
use deskhand_events::{Refusal, market::Mode};
use deskhand_market::{Intake, import::parse_events};
use futures_util::StreamExt;
use serde_json::json;

use crate::{access::Desk, routing::Problem};

/// Each message goes to one node of the group.
const QUEUE_GROUP: &str = "deskhand";
const MESSAGES_AT_ONCE: usize = 4096;
const BYTES_AT_ONCE: usize = 8 << 20;

pub(super) async fn subscribe(desk: &Desk, subject: &str) -> Result<Option<Subscriber>, Failure> {
    let Some(nats) = desk.data.nats() else { return Ok(None) };
    let subscribed = nats.client.queue_subscribe(subject.to_owned(), QUEUE_GROUP.into()).await;
    subscribed.map(Some).or_fail("[market] subject cannot be subscribed to")
}

pub(super) async fn take_in(desk: &Desk, subscriber: Option<Subscriber>, source: &str) {
    let Some(subscriber) = subscriber else { return };
    let mut waiting = subscriber.ready_chunks(MESSAGES_AT_ONCE);
    while let Some(mut messages) = waiting.next().await {
        while !messages.is_empty() {
            let mut bytes = 0;
            let fitting = messages.iter().take_while(|message| {
                bytes += message.payload.len();
                bytes <= BYTES_AT_ONCE
            });
            let count = fitting.count().max(1);
            store(desk, messages.drain(..count).collect(), source).await;
        }
    }
}

/// Messages that wait together share one append. A request is answered once its events are durable.
async fn store(desk: &Desk, messages: Vec<Message>, source: &str) {
    let market = desk.node.market();
    let payloads: Vec<_> = messages.iter().map(|message| message.payload.clone()).collect();
    let parse = move |_: &_| {
        let mut events = Vec::new();
        let mut take = |payload: &[u8]| parse_events(payload).map(|parsed| (parsed.len(), events.extend(parsed)).0);
        let counts: Vec<_> = payloads.iter().map(|payload| take(payload)).collect();
        Ok((events, counts))
    };
    let Ok((events, counts)) = market.blocking(parse).await else { return };
    let stored = market.append(Intake::new(Mode::Live, source, desk.node.clock().now()), events).await;
    let outcomes: Vec<Result<usize, Refusal>> = counts.into_iter().map(|count| stored.clone().and(count)).collect();
    if let Some(first) = outcomes.iter().find_map(|outcome| outcome.as_ref().err()) {
        let count = outcomes.iter().filter(|outcome| outcome.is_err()).count();
        tracing::warn!(count, %first, "market messages from NATS were refused");
    }
    for (message, outcome) in messages.into_iter().zip(outcomes) {
        let Some((reply, nats)) = message.reply.zip(desk.data.nats()) else { continue };
        let answer =
            outcome.map_or_else(|refusal| json!(Problem::from(refusal)), |accepted| json!({ "accepted": accepted }));
        if let Err(error) = nats.client.publish(reply, answer.to_string().into()).await {
            tracing::debug!(%error, "a market message was not answered");
        }
    }
}
