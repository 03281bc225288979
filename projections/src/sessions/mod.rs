//! Agents, channels and side sessions, with their status and their messages.

mod messages;
mod said;
mod table;

use deskhand_events::{
    Credits, Id, Kind, Name, StreamId, Time,
    agent::{AgentDefinition, ChannelDefinition},
    project::{Project, Role},
    session::{Definition, Event, Session},
    task::{State, Waiting},
};
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::messages::{DeliveryStatus, Message, MessageFilter, MessageKind, Speaker, SpeakerKind};
pub(crate) use self::table::may_change_chat;
use crate::{
    Change, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Statements, Text},
    tasks::{BarCard, cards_of},
};

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::new(Sessions), Box::new(table::Messages)]
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionView {
    pub name: Name,
    /// As `project.kind.name`.
    #[schema(value_type = String)]
    pub session: StreamId,
    #[serde(flatten)]
    pub definition: SessionDefinition,
    pub status: SessionStatus,
    /// The task on its bar, live or ended.
    pub task: Option<Id>,
    pub task_state: Option<State>,
    /// The tasks that hold its ordinary replies, one for each agent that has answered here.
    pub chats: Vec<Id>,
    /// The cards that those replies wait on.
    pub chat_cards: Vec<BarCard>,
    pub chat: ChatSpend,
}

/// What a session's ordinary replies cost. No task's bar includes it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChatSpend {
    /// Credits, in all.
    pub spent: f64,
    /// Credits of the reply that is running, or else of the last.
    pub last_reply: f64,
    /// The most that one message can cost: the project's default budget.
    pub budget: u64,
    pub replying: bool,
    /// While a reply is running.
    pub waits_for: Option<Waiting>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum SessionDefinition {
    Agent(AgentDefinition),
    Channel(ChannelDefinition),
    Side { agent: Name },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Idle,
    /// On an ordinary reply.
    Replying,
    Working,
    /// For a person.
    Waiting,
    Paused,
}

struct Sessions;

impl Table for Sessions {
    fn schema(&self) -> &'static str {
        "CREATE TABLE sessions (project TEXT, kind TEXT, name TEXT, PRIMARY KEY (project, kind, name)) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let StreamId { project, kind, key } = change.latest.stream;
        for (_, event) in change.events::<Session>() {
            let sql = match event {
                Event::SessionDefined(_) => "REPLACE INTO sessions VALUES (?, ?, ?)",
                Event::SessionRemoved => "DELETE FROM sessions WHERE (project, kind, name) = (?, ?, ?)",
                _ => continue,
            };
            db.run(sql, [project.as_str(), kind.as_str(), key.as_str()])?;
        }
        Ok(())
    }
}

impl Views {
    /// The project's agents, channels or side sessions whose names follow `after`: `limit` and, if there is, one more.
    pub async fn sessions(
        &self,
        project: &Name,
        kind: Kind,
        after: Option<Name>,
        limit: usize,
        now: Time,
    ) -> Result<Vec<SessionView>, ViewError> {
        let project = project.clone();
        let found = self.read(move |db| {
            db.all(
                "SELECT name FROM sessions WHERE project = ? AND kind = ? AND name > ? ORDER BY name LIMIT ?",
                params![project.as_str(), kind.as_str(), after.as_deref().unwrap_or_default(), one_more(limit)],
                |row| {
                    let session = StreamId::new(&project, kind, row.text::<Name>(0)?);
                    Ok((chats(db, &session)?, session))
                },
            )
        });
        found.await?.into_iter().filter_map(|(chats, session)| self.view(session, chats, now).transpose()).collect()
    }

    /// `None` if there is no such agent, channel or side session.
    pub async fn session(&self, session: &StreamId, now: Time) -> Result<Option<SessionView>, ViewError> {
        self.view(session.clone(), self.chats(session).await?, now)
    }

    /// The tasks that hold the session's ordinary replies.
    pub async fn chats(&self, session: &StreamId) -> Result<Vec<Id>, ViewError> {
        let (stream, last_chat) = (session.clone(), self.store().memory().last_chat);
        self.read_up_to(last_chat, move |db| chats(db, &stream)).await
    }

    fn view(&self, session: StreamId, chats: Vec<Id>, now: Time) -> Result<Option<SessionView>, ViewError> {
        let definition = match &self.state::<Session>(&session)?.definition {
            Some(Definition::Agent(agent)) => SessionDefinition::Agent((**agent).clone()),
            Some(Definition::Channel(channel)) => SessionDefinition::Channel((**channel).clone()),
            Some(Definition::Side { agent }) => SessionDefinition::Side { agent: agent.clone() },
            None => return Ok(None),
        };
        let bar = match self.session_bar(&session, Role::Viewer, now) {
            Err(ViewError::Unreadable { .. }) => None,
            other => other?,
        };
        let mut replies = Vec::new();
        for chat in &chats {
            replies.extend(self.readable_task(&StreamId::task(&session.project, *chat))?);
        }
        let chat_cards = Vec::from_iter(replies.iter().flat_map(|chat| cards_of(chat)));
        let latest = replies.iter().max_by_key(|chat| (chat.is_replying(), chat.head.position));
        let chat = ChatSpend {
            spent: replies.iter().map(|chat| chat.spent).sum::<Credits>().as_f64(),
            last_reply: latest.map_or(0.0, |chat| chat.reply.spent.as_f64()),
            budget: self.state::<Project>(&StreamId::project(&session.project))?.default_budget,
            replying: latest.is_some_and(|chat| chat.is_replying()),
            waits_for: latest.and_then(|chat| chat.waits_for()),
        };
        let task_state = bar.as_ref().map(|bar| bar.state);
        let status = match task_state {
            _ if !chat_cards.is_empty() => SessionStatus::Waiting,
            Some(State::Waiting | State::NeedsCall) => SessionStatus::Waiting,
            Some(State::Working) => SessionStatus::Working,
            Some(State::Paused) => SessionStatus::Paused,
            _ if chat.replying => SessionStatus::Replying,
            _ => SessionStatus::Idle,
        };
        let (name, task) = (session.key.clone(), bar.map(|bar| bar.id));
        Ok(Some(SessionView { name, session, definition, status, task, task_state, chats, chat_cards, chat }))
    }
}

fn chats(db: &Connection, session: &StreamId) -> Result<Vec<Id>> {
    db.all("SELECT id FROM tasks WHERE session = ? AND kind = 'chat'", [Text(session)], |row| row.text(0))
}
