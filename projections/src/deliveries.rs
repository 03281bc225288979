//! Who was sent each notice about a task or a note, and what came of it.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Name,
    outbox::{Destination, Event, Fate, NoticeKind, Outbox},
};
use rusqlite::{Connection, Result, Row, params};
use serde::Serialize;

use crate::{
    Change, Table, ViewError, Views,
    sql::{Columns, Json, Micros, Statements, Text, Word},
};

#[derive(Serialize)]
pub struct Delivered {
    pub kind: NoticeKind,
    /// Of the note.
    pub version: Option<u32>,
    /// Whose subscription it was.
    pub person: Name,
    pub to: Destination,
    pub state: Fate,
    /// When it came to that state.
    pub at: DateTime<Utc>,
}

pub(crate) struct Deliveries;

impl Table for Deliveries {
    /// `about` is the note, or else the task.
    fn schema(&self) -> &'static str {
        "CREATE TABLE deliveries (
            kind TEXT NOT NULL, version INTEGER, person TEXT NOT NULL, destination TEXT NOT NULL, fate TEXT NOT NULL,
            at INTEGER NOT NULL, id TEXT NOT NULL UNIQUE, about TEXT NOT NULL, subscription TEXT NOT NULL
        );
        CREATE INDEX deliveries_by_subject ON deliveries (about);
        CREATE INDEX deliveries_waiting ON deliveries (subscription) WHERE fate = 'waiting'"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let Some((outbox, events)) = change.of::<Outbox>() else { return Ok(()) };
        let at = Micros(change.record.header.at);
        for event in events {
            match event {
                Event::NoticeQueued { notice, to } if notice.kind != NoticeKind::CardReminder => {
                    let Some(about) = notice.note.map(|note| note.id).or(notice.task) else { continue };
                    for recipient in to {
                        let Some(by) = outbox.subscriptions.get(&recipient.subscription) else { continue };
                        let row = params![
                            Word(notice.kind),
                            notice.note.map(|note| note.version),
                            by.person.as_str(),
                            Json(by.terms.to.without_secret()),
                            Word(recipient.due.map_or(Fate::Dropped, |_| Fate::Waiting)),
                            at,
                            Text(recipient.delivery),
                            Text(about),
                            Text(recipient.subscription),
                        ];
                        db.run("REPLACE INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
                    }
                }
                Event::NoticeFinished { delivery, fate, .. } => {
                    db.run(
                        "UPDATE deliveries SET fate = ?, at = ? WHERE id = ?",
                        params![Word(fate), at, Text(delivery)],
                    )?;
                }
                Event::SubscriptionGone { subscription } | Event::SubscriptionRemoved { subscription } => {
                    let sql =
                        "UPDATE deliveries SET fate = 'failed', at = ? WHERE subscription = ? AND fate = 'waiting'";
                    db.run(sql, params![at, Text(subscription)])?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Views {
    /// Of a note or a task, the oldest first.
    pub async fn deliveries(&self, about: Id) -> Result<Vec<Delivered>, ViewError> {
        let read = |row: &Row<'_>| {
            let (kind, version, person, to) = (row.word(0)?, row.get(1)?, row.text(2)?, row.json(3)?);
            Ok(Delivered { kind, version, person, to, state: row.word(4)?, at: row.time(5)? })
        };
        self.read(move |db| db.all("SELECT * FROM deliveries WHERE about = ? ORDER BY rowid", [Text(about)], read))
            .await
    }
}
