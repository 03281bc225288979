//! One row for each message. Its words stay in the log, at `position`.

use deskhand_events::{
    Id, Position, Refusal, StreamId,
    session::{self, Handover, Routed, Rule, Session, Target},
    task::{self, Author, Note, Outcome, Purpose, Task},
};
use rusqlite::{Connection, Result, params};

use super::{DeliveryStatus, MessageKind, said};
use crate::{
    Change, Table,
    sql::{Json, Micros, Statements, Text, Unsigned, Word},
};

pub(super) struct Messages;

struct NewRow<'a> {
    session: &'a StreamId,
    id: Id,
    position: Position,
    part: usize,
    kind: MessageKind,
    author: &'a Author,
    to: Option<&'a str>,
    task: Option<Id>,
    chat: Option<Id>,
    delivery: Option<DeliveryStatus>,
}

impl Table for Messages {
    fn schema(&self) -> &'static str {
        // A message that the inbox passes on has a row in both sessions, under one id.
        "CREATE TABLE messages (
            number INTEGER PRIMARY KEY, project TEXT NOT NULL, session TEXT NOT NULL, id TEXT NOT NULL,
            position INTEGER NOT NULL, part INTEGER NOT NULL, at INTEGER NOT NULL, kind TEXT NOT NULL,
            author TEXT NOT NULL, recipient TEXT, task TEXT, chat TEXT, delivery TEXT,
            failure TEXT, sent_to TEXT, outcome TEXT
        );
        CREATE INDEX messages_by_session ON messages (session);
        CREATE INDEX messages_by_id ON messages (id);
        CREATE INDEX chat_messages ON messages (session) WHERE chat IS NOT NULL"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let rows = Rows { change, db };
        for (position, event) in change.events::<Session>() {
            rows.session_event(position, event)?;
        }
        let Some(task) = change.latest.of::<Task>() else { return Ok(()) };
        for (revision, (position, event)) in (change.record.header.revision..).zip(change.events::<Task>()) {
            rows.delivery_event(task, position, event)?;
            for (part, said) in said::said(task, event).into_iter().enumerate() {
                let derived = || Id::derive(format_args!("message {}/{revision}/{part}", change.latest.stream));
                let is_chat = task.spec.purpose == Purpose::Chat;
                rows.insert(&NewRow {
                    session: &task.spec.session,
                    id: said.id.unwrap_or_else(derived),
                    position,
                    part,
                    kind: said.kind,
                    author: &said.author,
                    to: said.to.as_deref(),
                    task: (!is_chat).then_some(said.task),
                    chat: is_chat.then_some(said.task),
                    delivery: None,
                })?;
            }
        }
        Ok(())
    }
}

/// Chats are read whenever a task starts, which need not wait for a commit unless this was true since the last.
pub(crate) fn may_change_chat(change: &Change<'_>) -> bool {
    change.latest.of::<Task>().is_some_and(|task| task.spec.purpose == Purpose::Chat)
        || change.events::<Session>().any(|(_, event)| matches!(event, session::Event::MessageMoved { .. }))
}

struct Rows<'a> {
    change: &'a Change<'a>,
    db: &'a Connection,
}

impl Rows<'_> {
    fn insert(&self, row: &NewRow<'_>) -> Result<usize> {
        self.db.run(
            "INSERT INTO messages (project, session, id, position, part, at, kind, author, recipient, task, chat, delivery)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                row.session.project.as_str(),
                Text(row.session),
                Text(row.id),
                Unsigned(row.position.0),
                Unsigned(row.part as u64),
                Micros(self.change.record.header.at),
                Word(row.kind),
                Json(row.author),
                row.to,
                row.task.map(Text),
                row.chat.map(Text),
                row.delivery.map(Word),
            ],
        )
    }

    fn session_event(&self, position: Position, event: &session::Event) -> Result<usize> {
        let (db, session) = (self.db, self.change.latest.stream);
        let project = session.project.as_str();
        match event {
            session::Event::MessagePosted(routed) => {
                let Routed { post, rule, target } = &**routed;
                let is_command = *rule == Rule::Command && post.author != Author::Runtime;
                self.insert(&NewRow {
                    session,
                    id: post.id,
                    position,
                    part: 0,
                    kind: if is_command { MessageKind::Command } else { MessageKind::Message },
                    author: &post.author,
                    to: if let Target::Chat(agent) = target { Some(agent) } else { None },
                    task: if let Target::Task(task) = target { Some(*task) } else { None },
                    chat: None,
                    delivery: (*target != Target::Nobody && !is_command).then_some(DeliveryStatus::Queued),
                })
            }
            session::Event::MessageHandedOn { message, to } => {
                let sql = "UPDATE messages SET outcome = ? WHERE id = ? AND +session = ? AND kind = 'command'";
                db.run(sql, params![Json(to), Text(message), Text(session)])?;
                match to {
                    // The task's own `note_queued` came first, and said the same.
                    Handover::Task(_) | Handover::Chat(_) | Handover::Nobody => Ok(0),
                    Handover::Session(other) => self.sent_on(*message, other),
                    Handover::Failed(reason) | Handover::Refused(Refusal { detail: reason, .. }) => db.run(
                        "UPDATE messages SET delivery = 'failed', failure = ? WHERE id = ? AND project = ?",
                        params![reason, Text(message), project],
                    ),
                }
            }
            session::Event::MessageMoved { message, to, .. } => self.sent_on(*message, to),
            _ => Ok(0),
        }
    }

    fn sent_on(&self, message: Id, to: &StreamId) -> Result<usize> {
        let sql = "UPDATE messages SET sent_to = ? WHERE id = ? AND +session = ?";
        self.db.run(sql, params![Text(to), Text(message), Text(self.change.latest.stream)])
    }

    fn delivery_event(&self, task: &Task, position: Position, event: &task::Event) -> Result<()> {
        let set = |status: DeliveryStatus, note: &Id| {
            // A failed one is still read if its task runs again, as a member that is sent back does.
            let sql = "UPDATE messages SET delivery = ?, failure = ?
                       WHERE id = ? AND project = ? AND delivery IN ('queued', 'failed')";
            let failure = (status == DeliveryStatus::Failed).then_some("The task ended before it read the message.");
            self.db.run(sql, params![Word(status), failure, Text(note), task.spec.host.project.as_str()]).map(drop)
        };
        match event {
            task::Event::NoteQueued(note) if note.author != Author::Runtime => self.queued(task, position, note),
            task::Event::Told { notes, .. } => notes.iter().try_for_each(|note| set(DeliveryStatus::Delivered, note)),
            task::Event::NoteWithdrawn { note } => set(DeliveryStatus::Cancelled, note),
            task::Event::TaskErased if task.spec.purpose == Purpose::Chat => {
                let sql = "DELETE FROM messages WHERE session = ? AND chat = ?";
                self.db.run(sql, params![Text(&task.spec.session), Text(task.spec.id)]).map(drop)
            }
            task::Event::TaskEnded(ending) => {
                let is_stopped = ending.outcome == Outcome::Stopped;
                let status = if is_stopped { DeliveryStatus::Cancelled } else { DeliveryStatus::Failed };
                task.notes.iter().try_for_each(|note| set(status, &note.id))
            }
            _ => Ok(()),
        }
    }

    fn queued(&self, task: &Task, position: Position, note: &Note) -> Result<()> {
        let (spec, is_chat) = (&task.spec, task.spec.purpose == Purpose::Chat);
        let (goal, chat) = ((!is_chat).then_some(spec.id), is_chat.then_some(spec.id));
        let posted = self.db.run(
            "UPDATE messages SET task = ?, chat = ? WHERE id = ? AND project = ? AND delivery IS NOT NULL",
            params![goal.map(Text), chat.map(Text), Text(note.id), spec.host.project.as_str()],
        )?;
        // Words that came with a control, such as Continue, were never posted.
        if posted == 0 && spec.takes_slot() && matches!(note.author, Author::Person(_)) {
            self.insert(&NewRow {
                session: &spec.session,
                id: note.id,
                position,
                part: 0,
                kind: MessageKind::Message,
                author: &note.author,
                to: None,
                task: goal,
                chat,
                delivery: Some(DeliveryStatus::Queued),
            })?;
        }
        Ok(())
    }
}
