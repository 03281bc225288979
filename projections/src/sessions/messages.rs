//! A session's messages: people's, agents' and the runtime's, in one order.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Kind, Name, Position, StreamId, Time,
    session::{self, Handover, Post, Rule, Session},
    task::{self, Author, Notification, Task},
};
use rusqlite::{Connection, Params, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::said;
use crate::{
    Slice, ViewError, Views, recall,
    slice::one_more,
    sql::{Columns, Micros, Statements, Text, Unsigned, Word},
    tasks::{CardRecord, card_record},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = SessionMessage)]
pub struct Message {
    pub id: Id,
    #[serde(flatten)]
    pub from: Speaker,
    pub text: String,
    pub kind: MessageKind,
    pub at: DateTime<Utc>,
    pub position: Position,
    #[schema(value_type = String)]
    pub session: StreamId,
    /// The agent that it is addressed to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Name>,
    /// The task that it went to or came from, unless that is a chat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Id>,
    /// The task that holds the ordinary replies which it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<Id>,
    /// The routing rule that placed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// How far it has come, if it is meant for a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<DeliveryStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The session that it was routed or moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub sent_to: Option<StreamId>,
    /// With kind `notification`: the files to review, and how sure the agent is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notification: Option<Notification>,
    /// With kind `card`: what it is about, and its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub card: Option<Box<CardRecord>>,
    /// As it was posted, if it was.
    #[serde(skip)]
    pub post: Option<Post>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Speaker {
    pub author: Name,
    pub author_kind: SpeakerKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpeakerKind {
    Person,
    Agent,
    /// Deskhand itself.
    Runtime,
}

impl From<Author> for Speaker {
    fn from(author: Author) -> Self {
        let (author, author_kind) = match author {
            Author::Person(name) => (name, SpeakerKind::Person),
            Author::Agent(name) => (name, SpeakerKind::Agent),
            Author::Runtime => (Name::fixed("deskhand"), SpeakerKind::Runtime),
        };
        Self { author, author_kind }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageKind {
    Message,
    Command,
    /// A goal. Its id is the task's.
    Task,
    Reply,
    /// What a task ended with.
    Summary,
    Brief,
    Report,
    Verdict,
    /// A card was opened. Its id is the card's.
    Card,
    /// From `notify_user`.
    Notification,
    Notice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Queued,
    /// It is in the model's context, and no more than that.
    Delivered,
    Cancelled,
    Failed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct MessageFilter {
    pub newest_first: bool,
    pub task: Option<Id>,
    pub status: Option<DeliveryStatus>,
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT number, part, id, author, kind, at, position, session, recipient, task, chat, delivery, failure,
                    sent_to FROM messages ",
            $rest
        )
    };
}

/// A message that still lacks what only the log holds.
struct Outline {
    message: Message,
    part: usize,
}

impl Views {
    pub async fn messages(
        &self,
        session: &StreamId,
        filter: MessageFilter,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<Message>, ViewError> {
        let (sql, start) = match filter.newest_first {
            true => (
                select!(
                    "WHERE session = ?1 AND number < ?2 AND (?3 IS NULL OR task = ?3) AND (?4 IS NULL OR delivery = ?4)
                         ORDER BY number DESC LIMIT ?5"
                ),
                u64::MAX,
            ),
            false => (
                select!(
                    "WHERE session = ?1 AND number > ?2 AND (?3 IS NULL OR task = ?3) AND (?4 IS NULL OR delivery = ?4)
                         ORDER BY number LIMIT ?5"
                ),
                0,
            ),
        };
        let from = Unsigned(cursor.unwrap_or(start));
        let values = (Text(session.clone()), from, filter.task.map(Text), filter.status.map(Word), one_more(limit));
        let rows = self.read(move |db| db.all(sql, values, |row| outline_with_card(db, row)));
        let Slice { items, next } = Slice::cut(rows.await?, limit);
        Ok(Slice { items: self.fill_in(items).await?, next })
    }

    /// Finds a message, a card or a goal by its id, in the last session that it reached.
    pub async fn message(&self, project: &Name, id: Id) -> Result<Option<Message>, ViewError> {
        let sql = select!("WHERE id = ? AND project = ? ORDER BY kind = 'task', number DESC LIMIT 1");
        self.one_message(sql, (Text(id), Text(project.clone()))).await
    }

    /// What came of a `/task` message, once the session has carried it out.
    pub async fn command_outcome(&self, session: &StreamId, id: Id) -> Result<Option<Handover>, ViewError> {
        let sql = "SELECT outcome FROM messages WHERE id = ? AND +session = ? AND outcome IS NOT NULL";
        let values = (Text(id), Text(session.clone()));
        self.read(move |db| db.first(sql, values, |row| row.json(0))).await
    }

    /// Resolves once the message is no longer queued.
    pub async fn delivered(&self, project: &Name, id: Id) -> Result<Option<Message>, ViewError> {
        let mut progress = self.progress();
        loop {
            progress.mark_unchanged();
            let message = match self.message(project, id).await? {
                Some(message) if message.status == Some(DeliveryStatus::Queued) => message,
                settled => return Ok(settled),
            };
            let holder = message.chat.or(message.task).map(|task| StreamId::task(project, task));
            let is_unread = |task: &Task| task.notes.iter().any(|note| note.id == id);
            let is_waiting = |task: &Task| is_unread(task) && task.is_live();
            if self.state::<Session>(&message.session)?.queued(id).is_some() {
                self.watch(&message.session, |session: &Session| session.queued(id).is_none()).await?;
            } else if let Some(holder) = holder
                && is_waiting(&self.state::<Task>(&holder)?.state)
            {
                self.watch(&holder, |task: &Task| !is_waiting(task)).await?;
            } else {
                // It moved on after its row was read.
                progress.changed().await.map_err(|_| ViewError::Closed)?;
            }
        }
    }

    /// The author and text of the last messages that belong to no goal, oldest first.
    pub async fn recent_chat(&self, session: &StreamId, limit: usize) -> Result<Vec<(Name, String)>, ViewError> {
        let sql = select!(
            "INDEXED BY chat_messages WHERE session = ? AND chat IS NOT NULL AND kind IN ('message', 'reply')
             AND sent_to IS NULL AND coalesce(delivery, 'delivered') = 'delivered' ORDER BY number DESC LIMIT ?"
        );
        let (session, last_chat) = (Text(session.clone()), self.store().memory().last_chat);
        let rows = self.read_up_to(last_chat, move |db| db.all(sql, params![session, Unsigned(limit as u64)], outline));
        let messages = self.fill_in(rows.await?.into_iter().rev().map(|(_, outline)| outline).collect()).await?;
        Ok(messages.into_iter().map(|message| (message.from.author, message.text)).collect())
    }

    pub(crate) async fn last_message_to_chat(
        &self,
        session: &StreamId,
        chat: Id,
        by: Time,
    ) -> Result<Option<Message>, ViewError> {
        let sql =
            select!("WHERE session = ? AND chat = ? AND kind = 'message' AND at <= ? ORDER BY number DESC LIMIT 1");
        self.one_message(sql, (Text(session.clone()), Text(chat), Micros(by))).await
    }

    async fn one_message(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Option<Message>, ViewError> {
        let row = self.read(move |db| db.first(sql, values, |row| outline_with_card(db, row))).await?;
        Ok(self.fill_in(row.into_iter().map(|(_, outline)| outline).collect()).await?.pop())
    }

    async fn fill_in(&self, outlines: Vec<Outline>) -> Result<Vec<Message>, ViewError> {
        let mut messages = Vec::with_capacity(outlines.len());
        let records = self.records_at(outlines.iter().map(|outline| outline.message.position).collect()).await?;
        for (Outline { mut message, part }, record) in outlines.into_iter().zip(records) {
            let position = message.position;
            if record.header.stream.kind == Kind::Task {
                let event = recall::event_at(&record, position)?;
                if let task::Event::UserNotified(notification) = &event {
                    message.notification = Some((**notification).clone());
                }
                message.text = said::text(event, part).ok_or_else(|| recall::missing(position))?;
            } else if let session::Event::MessagePosted(routed) = recall::event_at(&record, position)? {
                (message.reply_to, message.rule) = (routed.post.reply_to, Some(routed.rule));
                (message.text, message.post) = (routed.post.text.clone(), Some(routed.post.clone()));
            }
            messages.push(message);
        }
        Ok(messages)
    }
}

fn outline_with_card(db: &Connection, row: &Row<'_>) -> rusqlite::Result<(u64, Outline)> {
    let (number, mut outline) = outline(row)?;
    if outline.message.kind == MessageKind::Card {
        outline.message.card = card_record(db, outline.message.id)?.map(Box::new);
    }
    Ok((number, outline))
}

fn outline(row: &Row<'_>) -> rusqlite::Result<(u64, Outline)> {
    let message = Message {
        id: row.text(2)?,
        from: row.json::<Author>(3)?.into(),
        text: String::new(),
        kind: row.word(4)?,
        at: row.time(5)?,
        position: Position(row.unsigned(6)?),
        session: row.text(7)?,
        to: row.optional_text(8)?,
        task: row.optional_text(9)?,
        chat: row.optional_text(10)?,
        reply_to: None,
        rule: None,
        status: row.get::<_, Option<Word<_>>>(11)?.map(|Word(status)| status),
        failure: row.get(12)?,
        sent_to: row.optional_text(13)?,
        notification: None,
        card: None,
        post: None,
    };
    Ok((row.unsigned(0)?, Outline { message, part: row.unsigned(1)? as usize }))
}
