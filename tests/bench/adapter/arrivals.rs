//! Learns from one event stream when each task ends or opens a card.

use std::{collections::HashMap, error::Error};

use deskhand_events::{Id, task::Outcome};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use sse_stream::SseStream;
use tokio::sync::oneshot;

pub enum Arrival {
    Done,
    Card(Id),
    OtherEnding,
}

/// The event can come before the answer that gives the task's id, or after it.
enum First {
    Event(Arrival),
    Waiter(oneshot::Sender<Arrival>),
}

#[derive(Default)]
pub struct Arrivals(Mutex<HashMap<Id, First>>);

#[derive(Deserialize)]
struct Event {
    correlation: Id,
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    outcome: Option<Outcome>,
    card: Option<Card>,
}

#[derive(Deserialize)]
struct Card {
    id: Id,
}

impl Arrivals {
    pub const PATH: &str = "/v1/events?types=task_ended,card_opened";

    pub async fn of(&self, task: Id) -> Arrival {
        let (waiter, arrival) = oneshot::channel();
        {
            let mut pending = self.0.lock();
            if let Some(First::Event(arrival)) = pending.remove(&task) {
                return arrival;
            }
            pending.insert(task, First::Waiter(waiter));
        }
        arrival.await.unwrap_or(Arrival::OtherEnding)
    }

    pub async fn follow(&self, events: reqwest::Response) -> Result<(), Box<dyn Error>> {
        let mut events = SseStream::from_bytes_stream(events.bytes_stream());
        while let Some(event) = events.next().await {
            let Some(data) = event?.data else { continue };
            let Event { correlation: task, data } = serde_json::from_str(&data)?;
            let arrival = match (data.card, data.outcome) {
                (Some(card), _) => Arrival::Card(card.id),
                (None, Some(Outcome::Done)) => Arrival::Done,
                (None, _) => Arrival::OtherEnding,
            };
            let mut pending = self.0.lock();
            match pending.remove(&task) {
                Some(First::Waiter(waiter)) => drop(waiter.send(arrival)),
                _ => drop(pending.insert(task, First::Event(arrival))),
            }
        }
        Ok(())
    }
}
