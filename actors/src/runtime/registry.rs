//! The actors that are in memory.

use std::{
    any::Any,
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use actix::{Actor as _, ArbiterHandle, Recipient};
use dashmap::DashMap;
use deskhand_events::{Name, Refusal, StreamId};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    Behaviour, Node,
    kinds::Service,
    shell::{Halt, Request, Shell},
};

/// How many commands can wait for one actor.
const MAILBOX_SIZE: usize = 4096;

pub(super) struct Registry {
    actors: DashMap<StreamId, Entry>,
    threads: Vec<ArbiterHandle>,
    started: AtomicU64,
}

struct Entry {
    /// Tells an actor from its successor on the same stream.
    life: u64,
    mailbox: Mailbox,
    room: Arc<Semaphore>,
}

pub(super) struct Mailbox {
    /// A `Recipient` of the aggregate's own requests.
    requests: Box<dyn Any + Send + Sync>,
    halt: Recipient<Halt>,
}

impl Mailbox {
    pub fn start<A: Behaviour>(thread: &ArbiterHandle, node: Node, stream: StreamId, life: u64) -> Self {
        let address = Shell::<A>::start_in_arbiter(thread, move |_| Shell::new(node, stream, life));
        Self { halt: address.clone().recipient(), requests: Box::new(address.recipient::<Request<A>>()) }
    }
}

impl Registry {
    pub fn new(threads: Vec<ArbiterHandle>) -> Self {
        Self { actors: DashMap::new(), threads, started: AtomicU64::new(0) }
    }

    /// The stream's actor, started if need be, and a place in its mailbox.
    pub fn reach<A: Behaviour>(
        &self,
        node: &Node,
        stream: &StreamId,
    ) -> Result<(Recipient<Request<A>>, OwnedSemaphorePermit), Refusal> {
        let entry = self.actors.entry(stream.clone()).or_insert_with(|| self.start(node, stream));
        let address = entry.mailbox.requests.downcast_ref::<Recipient<Request<A>>>();
        let address = address.ok_or_else(|| Refusal::invalid(format!("{stream} does not take this command.")))?;
        let place = entry.room.clone().try_acquire_owned().map_err(|_| {
            Refusal::too_many(format!("{MAILBOX_SIZE} commands are waiting for {stream}. Try again in a moment."))
        })?;
        Ok((address.clone(), place))
    }

    fn start(&self, node: &Node, stream: &StreamId) -> Entry {
        let life = self.started.fetch_add(1, Ordering::Relaxed);
        let thread = &self.threads[life as usize % self.threads.len()];
        let mailbox = (Service::for_kind(stream.kind).start)(thread, node.clone(), stream.clone(), life);
        Entry { life, mailbox, room: Arc::new(Semaphore::new(MAILBOX_SIZE)) }
    }

    pub fn forget(&self, stream: &StreamId, life: u64) {
        self.actors.remove_if(stream, |_, entry| entry.life == life);
    }

    /// Stops the project's actors and cancels their work.
    pub async fn halt(&self, project: &Name) {
        let of_project = self.actors.iter().filter(|entry| entry.key().project == *project);
        let by_age: BTreeMap<_, _> = of_project.map(|entry| (entry.life, entry.mailbox.halt.clone())).collect();
        futures_util::future::join_all(by_age.values().map(|actor| actor.send(Halt))).await;
    }
}
