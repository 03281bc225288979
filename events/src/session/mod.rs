//! Sessions: an agent's or a channel's own, side ones, and the project's inbox.
//!
//! A session stores each message and hands it on, in order. An agent or a channel also holds its definition and the
//! one-task rule.

mod message;

use std::{collections::VecDeque, sync::Arc};

use crate::Code;

pub use message::{Handover, Post, Routed, Rule, Target};
use serde::{Deserialize, Serialize};

use crate::{
    Aggregate, CommandId, Decision, Id, Kind, Name, Principal, Refusal, Stamp, StreamId, Version,
    agent::{AgentDefinition, ChannelDefinition},
    task::{MAX_TEXT_CHARACTERS, SlotUse},
};

/// How many messages can wait to be handed on.
const MAX_QUEUED_MESSAGES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Session {
    pub definition: Option<Definition>,
    /// The revision at which the definition last changed.
    pub defined_at: u64,
    /// The revision of a change to the definition that the live tasks have not all been shown yet.
    pub unseen_change: Option<u64>,
    pub slot: Slot,
    pub queue: VecDeque<Arc<Routed>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Definition {
    Agent(Arc<AgentDefinition>),
    Channel(Arc<ChannelDefinition>),
    Side { agent: Name },
}

impl Definition {
    fn version(&self) -> Version {
        match self {
            Self::Agent(agent) => Version::of(agent),
            Self::Channel(channel) => Version::of(channel),
            Self::Side { agent } => Version::of(agent),
        }
    }
}

/// A task that has ended can only run again under a new claim. So "the holder of claim N has ended" stays true once
/// it has been seen, and the next claim carries it as the release of claim N.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Slot {
    /// The number of the last claim.
    pub claims: u64,
    /// The task that last took the slot. It has the bar, live or ended.
    pub holder: Option<Id>,
    /// The last claim, until its task has answered.
    pub pending: Option<Arc<Claim>>,
    /// The last claim that its task refused: its number, that task, and why.
    pub refused: Option<(u64, Id, Refusal)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub number: u64,
    pub task: Id,
    pub by: Principal,
    /// The task takes the claim under this id, so that it knows the command if that comes again directly.
    pub command: Option<CommandId>,
    pub start: SlotUse,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Define(Definition),
    Remove,
    TasksAlerted {
        change: u64,
    },
    /// `releases` is the last claim, if the caller has seen that its task is not live.
    Claim {
        task: Id,
        start: SlotUse,
        releases: Option<u64>,
        command: Option<CommandId>,
    },
    ClaimAnswered {
        number: u64,
        refusal: Option<Refusal>,
    },
    Post(Box<Routed>),
    HandedOn {
        message: Id,
        to: Handover,
    },
    /// Notes that a person moved a message, which is posted in the other session as `copy`.
    MarkMoved {
        message: Id,
        to: StreamId,
        copy: Id,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    SessionDefined(Definition),
    SessionRemoved,
    /// The live tasks have seen the definition as of this revision.
    TasksAlerted {
        change: u64,
    },
    /// It also releases the claim before it.
    SlotClaimed(Arc<Claim>),
    ClaimAnswered {
        number: u64,
        task: Id,
        refusal: Option<Refusal>,
    },
    MessagePosted(Arc<Routed>),
    MessageHandedOn {
        message: Id,
        to: Handover,
    },
    MessageMoved {
        message: Id,
        to: StreamId,
        copy: Id,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    HandOverSlot {
        claim: u64,
    },
    HandOn {
        message: Id,
    },
    /// A task notices any change at its next step. This is for those that are waiting, and so take none.
    AlertTasks {
        change: u64,
    },
}

/// How many inbox messages are routed at once. Elsewhere it is one, which keeps notes in order.
const INBOX_PARALLELISM: usize = 8;

impl Session {
    pub fn agent(&self) -> Option<&Arc<AgentDefinition>> {
        if let Some(Definition::Agent(agent)) = &self.definition { Some(agent) } else { None }
    }

    pub fn channel(&self) -> Option<&Arc<ChannelDefinition>> {
        if let Some(Definition::Channel(channel)) = &self.definition { Some(channel) } else { None }
    }

    /// The agent or channel behind this session, whose stream is `own`.
    pub fn host(&self, own: &StreamId) -> StreamId {
        match &self.definition {
            Some(Definition::Side { agent }) => StreamId::agent(&own.project, agent),
            Some(Definition::Agent(_) | Definition::Channel(_)) | None => own.clone(),
        }
    }

    pub fn queued(&self, message: Id) -> Option<&Arc<Routed>> {
        self.queue.iter().find(|routed| routed.post.id == message)
    }

    fn redefine(&mut self, definition: Option<Definition>, revision: u64) {
        if std::mem::replace(&mut self.definition, definition).is_some() {
            self.unseen_change = Some(revision);
        }
        self.defined_at = revision;
    }
}

fn must_exist(session: &Decision<'_, Session>) -> Result<(), Refusal> {
    let stream = session.stream();
    if session.definition.is_some() || stream.kind == Kind::Inbox {
        return Ok(());
    }
    Err(Refusal::not_found(format!("Project {} has no {} {}.", stream.project, stream.kind.as_str(), stream.key)))
}

fn define(session: &mut Decision<'_, Session>, definition: Definition) -> Result<(), Refusal> {
    match &definition {
        Definition::Agent(agent) => agent.check()?,
        Definition::Channel(channel) => channel.check()?,
        Definition::Side { .. } => {}
    }
    if session.definition.as_ref() != Some(&definition) {
        session.emit(Event::SessionDefined(definition));
    }
    Ok(())
}

fn claim(
    session: &mut Decision<'_, Session>,
    task: Id,
    start: SlotUse,
    releases: Option<u64>,
    command: Option<CommandId>,
) -> Result<(), Refusal> {
    must_exist(session)?;
    let Slot { claims, pending, holder, .. } = &session.slot;
    match releases {
        Some(released) if released == *claims && pending.is_none() => {
            let claim = Claim { number: claims + 1, task, by: session.by().clone(), command, start };
            session.emit(Event::SlotClaimed(Arc::new(claim)));
            Ok(())
        }
        Some(_) => Err(Refusal::new(Code::SlotChanged, "Another task was given at the same moment. Try again.")),
        None => {
            let (name, holder) = (&session.stream().key, holder.unwrap_or_default());
            let detail = format!("{name} is busy with task {holder}. Stop that task or wait for it to end.");
            Err(Refusal::new(Code::Busy, detail))
        }
    }
}

fn post(session: &mut Decision<'_, Session>, routed: Routed) -> Result<(), Refusal> {
    must_exist(session)?;
    Refusal::check_text("text", &routed.post.text, MAX_TEXT_CHARACTERS)?;
    if session.queue.len() >= MAX_QUEUED_MESSAGES {
        return Err(Refusal::too_many(format!("{MAX_QUEUED_MESSAGES} messages are waiting here. Try again later.")));
    }
    session.emit(Event::MessagePosted(Arc::new(routed)));
    Ok(())
}

impl Aggregate for Session {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = Work;

    fn decide(session: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        match command {
            Command::Define(definition) => return define(session, definition),
            Command::Claim { task, start, releases, command } => return claim(session, task, start, releases, command),
            Command::Post(routed) => return post(session, *routed),
            Command::Remove => {
                must_exist(session)?;
                session.emit(Event::SessionRemoved);
            }
            Command::TasksAlerted { change } => {
                if session.unseen_change == Some(change) {
                    session.emit(Event::TasksAlerted { change });
                }
            }
            Command::ClaimAnswered { number, refusal } => {
                if let Some(claim) = session.slot.pending.as_ref().filter(|claim| claim.number == number) {
                    session.emit(Event::ClaimAnswered { number, task: claim.task, refusal });
                }
            }
            Command::HandedOn { message, to } => {
                if session.queued(message).is_some() {
                    session.emit(Event::MessageHandedOn { message, to });
                }
            }
            Command::MarkMoved { message, to, copy } => session.emit(Event::MessageMoved { message, to, copy }),
        }
        Ok(())
    }

    fn version(&self, _: &Command) -> Option<Version> {
        self.definition.as_ref().map(Definition::version)
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::SessionDefined(definition) => self.redefine(Some(definition.clone()), stamp.revision),
            Event::SessionRemoved => self.redefine(None, stamp.revision),
            Event::TasksAlerted { .. } => self.unseen_change = None,
            Event::SlotClaimed(claim) => (self.slot.claims, self.slot.pending) = (claim.number, Some(claim.clone())),
            Event::ClaimAnswered { number, task, refusal } => {
                self.slot.pending = None;
                match refusal {
                    Some(refusal) => self.slot.refused = Some((*number, *task, refusal.clone())),
                    None => self.slot.holder = Some(*task),
                }
            }
            Event::MessagePosted(routed) => {
                if routed.target != Target::Nobody || routed.post.copy_of.is_some() {
                    self.queue.push_back(routed.clone());
                }
            }
            Event::MessageHandedOn { message, .. } => self.queue.retain(|routed| routed.post.id != *message),
            Event::MessageMoved { .. } => {}
        }
    }

    fn owed(&self) -> Vec<Work> {
        let is_inbox = self.queue.iter().take(INBOX_PARALLELISM).all(|routed| routed.target == Target::Undecided);
        let at_once = if is_inbox { INBOX_PARALLELISM } else { 1 };
        // `/task stop` must not wait behind words that the task cannot take.
        let command = self.queue.iter().enumerate().find(|(_, routed)| routed.is_command());
        let command = command.filter(|(place, _)| *place >= at_once).map(|(_, routed)| routed);
        let messages = self.queue.iter().take(at_once).chain(command);
        let alert = self.unseen_change.map(|change| Work::AlertTasks { change });
        let slot = self.slot.pending.iter().map(|claim| Work::HandOverSlot { claim: claim.number });
        slot.chain(messages.map(|routed| Work::HandOn { message: routed.post.id })).chain(alert).collect()
    }
}
