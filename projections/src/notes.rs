//! Published notes: lists, search, who received each, and which notes rest on what.

use std::sync::Arc;

use deskhand_events::{
    Folded, Id, Name, Refusal, Time,
    market::Ticker,
    note::{Event, Figure, Note, State, Subject},
    outbox::{self, Outbox},
};
use rusqlite::{Connection, Result, params};

use crate::{
    Change, Slice, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Json, Micros, Statements, Text, Unsigned, Word},
};

const MAX_WORDS: usize = 16;

pub(crate) struct Notes;

impl Table for Notes {
    /// A note's `number` is the sequence of its latest version's record.
    fn schema(&self) -> &'static str {
        "CREATE TABLE notes (
             number INTEGER PRIMARY KEY, project TEXT NOT NULL, id TEXT NOT NULL, as_of INTEGER NOT NULL,
             known_at INTEGER NOT NULL, state TEXT, due INTEGER, closes_until INTEGER
         );
         CREATE UNIQUE INDEX notes_by_id ON notes (id, project);
         CREATE INDEX notes_by_project ON notes (project, number, state, as_of, known_at);
         CREATE INDEX notes_by_due ON notes (due) WHERE due IS NOT NULL;
         CREATE INDEX notes_at_closes ON notes (closes_until) WHERE closes_until IS NOT NULL;
         CREATE VIRTUAL TABLE note_texts USING fts5(title, text, tokenize = 'porter unicode61');
         CREATE TABLE note_tickers (ticker TEXT, project TEXT, number INTEGER, PRIMARY KEY (ticker, project, number)) WITHOUT ROWID;
         CREATE INDEX note_tickers_by_note ON note_tickers (number);
         CREATE TABLE note_subjects (
             subject TEXT, project TEXT, number INTEGER, until INTEGER NOT NULL,
             PRIMARY KEY (subject, project, number)
         ) WITHOUT ROWID;
         CREATE INDEX note_subjects_by_note ON note_subjects (number);
         CREATE TABLE followed_subjects (subject TEXT, project TEXT, until INTEGER NOT NULL, PRIMARY KEY (subject, project)) WITHOUT ROWID;
         CREATE TABLE task_notes (task TEXT, number INTEGER, id TEXT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (task, number)) WITHOUT ROWID;
         CREATE TABLE note_readers (note TEXT, subscription TEXT, PRIMARY KEY (note, subscription)) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        for (_, event) in change.events::<Outbox>() {
            if let outbox::Event::NoticeQueued { notice, to } = event
                && let Some(note) = &notice.note
            {
                for reader in to.iter().filter(|recipient| recipient.due.is_some()) {
                    db.run(
                        "REPLACE INTO note_readers VALUES (?, ?)",
                        params![Text(note.id), Text(reader.subscription)],
                    )?;
                }
            }
        }
        let Some((note, events)) = change.of::<Note>().filter(|(note, _)| !note.is_trial) else { return Ok(()) };
        let (project, id) = (change.latest.stream.project.as_str(), change.latest.stream.key.as_str());
        let earlier = db.first("SELECT number FROM notes WHERE id = ? AND project = ?", [id, project], |row| {
            row.get::<_, i64>(0)
        })?;
        let is_new = events.iter().any(|event| matches!(event, Event::NotePublished { .. }));
        if let Some(earlier) = earlier.filter(|_| is_new || note.withdrawal.is_some()) {
            db.run("DELETE FROM note_subjects WHERE number = ?", [earlier])?;
        }
        if let Some(earlier) = earlier.filter(|_| is_new) {
            db.run("DELETE FROM notes WHERE number = ?", [earlier])?;
            db.run("DELETE FROM note_texts WHERE rowid = ?", [earlier])?;
            db.run("DELETE FROM note_tickers WHERE number = ?", [earlier])?;
        }
        if is_new {
            add(db, project, id, change.record.sequence, note)?;
        }
        let follows_closes = note.latest.iter().flat_map(|it| &it.edition.figures).any(Figure::follows_closes);
        let closes_until = note.followed_until().filter(|_| follows_closes).map(Micros);
        let row = params![Word(note.state()), note.due().map(Micros), closes_until, id, project];
        db.run("UPDATE notes SET state = ?, due = ?, closes_until = ? WHERE id = ? AND project = ?", row).map(drop)
    }
}

fn add(db: &Connection, project: &str, id: &str, sequence: u64, note: &Note) -> Result<()> {
    let Some((latest, until)) = note.latest.as_ref().zip(note.followed_until()) else { return Ok(()) };
    let (edition, number) = (&latest.edition, Unsigned(sequence));
    let known_at = Micros(note.known_at());
    let row = params![number, project, id, Micros(edition.as_of), known_at];
    db.run("INSERT INTO notes VALUES (?, ?, ?, ?, ?, NULL, NULL, NULL)", row)?;
    db.run(
        "INSERT INTO note_texts (rowid, title, text) VALUES (?, ?, ?)",
        params![number, edition.title, edition.text],
    )?;
    for ticker in edition.tickers() {
        db.run("INSERT INTO note_tickers VALUES (?, ?, ?)", params![Text(ticker), project, number])?;
    }
    for subject in edition.subjects() {
        let row = params![Json(subject), project, number, Micros(until)];
        db.run("INSERT INTO note_subjects VALUES (?, ?, ?, ?)", row)?;
        db.run("REPLACE INTO followed_subjects VALUES (?, ?, ?)", params![Json(subject), project, Micros(until)])?;
    }
    if let Some(task) = latest.byline.task {
        db.run("INSERT INTO task_notes VALUES (?, ?, ?, ?)", params![Text(task), number, id, note.version])?;
    }
    Ok(())
}

#[derive(Clone, Default)]
pub struct NoteFilter {
    pub ticker: Option<Ticker>,
    pub state: Option<State>,
    /// A note must have them all.
    pub words: Option<String>,
    /// Of the notes' own moments: from the first, and before the second.
    pub period: (Option<Time>, Option<Time>),
    /// Leaves out what was published later.
    pub known_by: Option<Time>,
}

pub struct Listed {
    pub id: Id,
    /// Where it has the words that were asked for.
    pub passage: Option<String>,
}

/// Every word is quoted, so none is an operator.
fn match_all(words: &str) -> String {
    let words = words.split(|character: char| character.is_whitespace() || character.is_control() || character == '"');
    let words = words.filter(|word| word.contains(char::is_alphanumeric)).take(MAX_WORDS);
    format!("\"{}\"", Vec::from_iter(words).join("\" \""))
}

impl Views {
    async fn read_notes<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T, ViewError> {
        let last_note = self.store().memory().last_note;
        self.read_up_to(last_note, query).await
    }

    /// The last published first.
    pub async fn notes(
        &self,
        project: &Name,
        filter: NoteFilter,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<Listed>, ViewError> {
        // The narrowest table leads, and gives the order.
        let (passage, tables, number) = match (&filter.words, filter.ticker) {
            (Some(_), _) => (
                "snippet(note_texts, 1, '', '', '…', 40)",
                "note_texts CROSS JOIN notes ON number = note_texts.rowid AND note_texts MATCH ?9",
                "note_texts.rowid",
            ),
            (None, Some(_)) => (
                "?9",
                "note_tickers AS lead CROSS JOIN notes ON notes.number = lead.number AND ticker = ?8 AND lead.project = ?1",
                "lead.number",
            ),
            (None, None) => ("?9", "notes", "number"),
        };
        let sql = format!(
            "SELECT notes.number, id, {passage} FROM {tables}
             WHERE notes.project = ?1 AND {number} < ?2 AND (?3 IS NULL OR state = ?3)
                 AND as_of >= ?4 AND as_of < ?5 AND known_at <= ?6
                 AND (?8 IS NULL OR EXISTS (SELECT 1 FROM note_tickers WHERE ticker = ?8 AND project = ?1 AND number = notes.number))
             ORDER BY {number} DESC LIMIT ?7"
        );
        let NoteFilter { ticker, state, words, period: (from, to), known_by } = filter;
        let values = (
            Text(project.clone()),
            Unsigned(cursor.unwrap_or(u64::MAX)),
            state.map(Word),
            Micros(from.unwrap_or(Time::MIN_UTC)),
            Micros(to.unwrap_or(Time::MAX_UTC)),
            Micros(known_by.unwrap_or(Time::MAX_UTC)),
            one_more(limit),
            ticker.map(Text),
            words.as_deref().map(match_all),
        );
        let rows = self.read_notes(move |db| {
            db.all(&sql, values, |row| Ok((row.unsigned(0)?, Listed { id: row.text(1)?, passage: row.get(2)? })))
        });
        Ok(Slice::cut(rows.await?, limit))
    }

    /// The note as it is, or as it last stood under an earlier version.
    pub async fn note(&self, project: &Name, id: Id, version: Option<u32>) -> Result<Arc<Folded<Note>>, ViewError> {
        let stream = Note::stream(project, id);
        let latest = self.state::<Note>(&stream)?;
        latest.published(id)?;
        let Some(version) = version.filter(|version| *version != latest.version) else { return Ok(latest) };
        if !(1..latest.version).contains(&version) {
            return Err(Refusal::not_found(format!("Note {id} has versions 1 to {}.", latest.version)).into());
        }
        let (mut note, mut pages) = (Folded::<Note>::default(), self.pages(&stream, 0));
        while let Some(records) = pages.next().await? {
            for record in records {
                let events = record.events::<Event>()?;
                if note.version == version && events.iter().any(|event| matches!(event, Event::NotePublished { .. })) {
                    return Ok(note.into());
                }
                note.apply_decoded(&record, &events);
            }
        }
        Ok(note.into())
    }

    /// The versions that a task published, the last first.
    pub async fn notes_of_task(&self, task: Id, limit: usize) -> Result<Vec<(Id, u32)>, ViewError> {
        let sql = "SELECT id, version FROM task_notes WHERE task = ? ORDER BY number DESC LIMIT ?";
        self.read_notes(move |db| {
            db.all(sql, (Text(task), Unsigned(limit as u64)), |row| Ok((row.text(0)?, row.get(1)?)))
        })
        .await
    }

    /// The subscriptions that were sent any version of the note.
    pub async fn note_readers(&self, note: Id) -> Result<Vec<Id>, ViewError> {
        self.read(move |db| {
            db.all("SELECT subscription FROM note_readers WHERE note = ?", [Text(note)], |row| row.text(0))
        })
        .await
    }

    pub async fn has_notes(&self) -> Result<bool, ViewError> {
        Ok(self.read_notes(|db| db.first("SELECT 1 FROM notes LIMIT 1", [], |_| Ok(()))).await?.is_some())
    }

    /// What any note that is still followed rests on, with its project.
    pub async fn followed_subjects(&self, now: Time) -> Result<Vec<(Subject, Name)>, ViewError> {
        let sql = "SELECT subject, project FROM followed_subjects AS followed WHERE until > ?1 AND EXISTS (
            SELECT 1 FROM note_subjects WHERE subject = followed.subject AND project = followed.project AND until > ?1)";
        self.read_notes(move |db| db.all(sql, [Micros(now)], |row| Ok((row.json(0)?, row.text(1)?)))).await
    }

    /// The notes that rest on the subject and are still followed `at` that time. Of those whose own moment is before
    /// `reaches`, only the ones that follow closes. One that seems to be published later counts too, as its clock may
    /// have run ahead.
    pub async fn notes_on(
        &self,
        project: &Name,
        subject: &Subject,
        at: Time,
        reaches: Time,
    ) -> Result<Vec<Id>, ViewError> {
        let sql = "SELECT id FROM note_subjects CROSS JOIN notes USING (number)
            WHERE subject = ?1 AND note_subjects.project = ?2 AND until > ?3
                AND (as_of >= ?4 OR closes_until IS NOT NULL)";
        let values = (Json(subject.clone()), Text(project.clone()), Micros(at), Micros(reaches));
        self.read_notes(move |db| db.all(sql, values, |row| row.text(0))).await
    }

    pub async fn notes_due(&self, now: Time) -> Result<Vec<(Name, Id)>, ViewError> {
        self.notes_where("SELECT project, id FROM notes WHERE due <= ?", now).await
    }

    /// Those that a new close can change.
    pub async fn notes_on_closes(&self, now: Time) -> Result<Vec<(Name, Id)>, ViewError> {
        self.notes_where("SELECT project, id FROM notes WHERE closes_until > ?", now).await
    }

    async fn notes_where(&self, sql: &'static str, now: Time) -> Result<Vec<(Name, Id)>, ViewError> {
        self.read_notes(move |db| db.all(sql, [Micros(now)], |row| Ok((row.text(0)?, row.text(1)?)))).await
    }
}
