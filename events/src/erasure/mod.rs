//! Erasures: what each project must keep, what is to be destroyed, and the tombstones of what was. The workspace has one.

pub mod quotes;
mod redaction;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fmt,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::redaction::ERASED;
use crate::{Aggregate, BlobId, Code, Credits, Decision, Id, Kind, Name, Refusal, Stamp, StreamId};

const MAX_WAITING: usize = 1000;
const MAX_REASON: usize = 1000;
const MAX_RETENTION_DAYS: u32 = 36_500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Erasures {
    pub retention: BTreeMap<Name, Retention>,
    /// They are carried out one at a time, the oldest first.
    pub queue: VecDeque<Arc<Order>>,
    /// Of the first in the queue, once it is known.
    pub scope: Option<Arc<Scope>>,
    /// The revision at which the last one was finished.
    pub finished_at: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// A task is erased this long after it has ended. `null` keeps it for ever.
    pub days: Option<u32>,
    /// Why nothing in the project may be erased. `null` is no hold.
    pub hold: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub id: Id,
    pub project: Name,
    pub subject: Subject,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    File(String),
    Task(Id),
    /// A session's ordinary messages and replies.
    Chat(StreamId),
    /// Tasks whose retention period is over.
    Expired(Vec<Id>),
}

/// All that one erasure destroys, and what it leaves that people should look at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// The file, and the others that have had the very same content.
    pub files: BTreeSet<String>,
    /// Of the file's versions.
    pub hashes: BTreeSet<BlobId>,
    pub tasks: BTreeSet<Id>,
    /// Tasks that stay, and need a new opening, since theirs quoted an erased chat.
    pub openings: BTreeSet<Id>,
    /// What tasks that stay have quoted.
    pub quotes: BTreeSet<BlobId>,
    pub messages: BTreeSet<Id>,
    /// What only the tasks held: long outputs, fetched pages and drafts.
    pub blobs: BTreeSet<BlobId>,
    /// By the tasks.
    pub spent: Credits,
    /// Published notes that rest on the file. They stay.
    pub notes: BTreeSet<Id>,
    /// Other files that the tasks wrote. They stay.
    pub written: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    SetRetention { project: Name, retention: Retention },
    Order(Arc<Order>),
    Scope { id: Id, scope: Arc<Scope> },
    Finish { id: Id },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    RetentionSet {
        project: Name,
        retention: Retention,
    },
    ErasureOrdered(Arc<Order>),
    /// Its tasks have come to rest. What they said in any earlier record is to go.
    ErasureScoped {
        id: Id,
        project: Name,
        scope: Arc<Scope>,
    },
    /// What the nodes share is clean. Each now cleans its own folder.
    ErasureFinished {
        id: Id,
    },
}

impl Erasures {
    pub fn stream() -> StreamId {
        StreamId::new(&StreamId::workspace_scope(), Kind::Erasure, Name::fixed("main"))
    }

    pub fn check_no_hold(&self, project: &Name) -> Result<(), Refusal> {
        let Some(why) = self.retention.get(project).and_then(|it| it.hold.as_ref()) else { return Ok(()) };
        let detail =
            format!("Project {project} is on hold ({why}), so nothing in it can be erased. Lift the hold first.");
        Err(Refusal::new(Code::OnHold, detail))
    }

    fn is_first(&self, id: Id) -> bool {
        self.queue.front().is_some_and(|order| order.id == id)
    }
}

impl Scope {
    /// The blobs that go, unless a record that stays names them.
    pub fn doomed(&self) -> BTreeSet<BlobId> {
        &self.hashes | &self.blobs
    }
}

impl Retention {
    pub fn check(&self) -> Result<(), Refusal> {
        if self.days.is_some_and(|days| !(1..=MAX_RETENTION_DAYS).contains(&days)) {
            return Err(Refusal::invalid(format!("days must be from 1 to {MAX_RETENTION_DAYS}, or null for ever.")));
        }
        self.hold.iter().try_for_each(|why| Refusal::check_text("hold", why, MAX_REASON))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(formatter, "the file {path}"),
            Self::Task(id) => write!(formatter, "the task {id}"),
            Self::Chat(session) => write!(formatter, "the chat of {}", session.key),
            Self::Expired(tasks) => write!(formatter, "tasks past the retention period ({})", tasks.len()),
        }
    }
}

impl Aggregate for Erasures {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = ();

    fn decide(erasures: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        let event = match command {
            Command::SetRetention { project, retention } => {
                retention.check()?;
                let changes = erasures.retention.get(&project).cloned().unwrap_or_default() != retention;
                changes.then_some(Event::RetentionSet { project, retention })
            }
            Command::Order(order) => {
                erasures.check_no_hold(&order.project)?;
                Refusal::check_length("reason", order.reason.as_deref().unwrap_or_default(), MAX_REASON)?;
                if erasures.queue.len() >= MAX_WAITING {
                    return Err(Refusal::too_many(format!("{MAX_WAITING} erasures are waiting. Try again later.")));
                }
                Some(Event::ErasureOrdered(order))
            }
            Command::Scope { id, scope } => {
                let order = erasures.queue.front().filter(|order| order.id == id && erasures.scope.is_none());
                order.map(|order| Event::ErasureScoped { id, project: order.project.clone(), scope })
            }
            Command::Finish { id } => erasures.is_first(id).then_some(Event::ErasureFinished { id }),
        };
        event.into_iter().for_each(|event| erasures.emit(event));
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::RetentionSet { project, retention } => _ = self.retention.insert(project.clone(), retention.clone()),
            Event::ErasureOrdered(order) => self.queue.push_back(order.clone()),
            Event::ErasureScoped { scope, .. } => self.scope = Some(scope.clone()),
            Event::ErasureFinished { .. } => {
                self.queue.pop_front();
                (self.scope, self.finished_at) = (None, stamp.revision);
            }
        }
    }
}
