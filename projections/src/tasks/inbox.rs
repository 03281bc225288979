//! Everything that waits for a person: open cards, unanswered choices, and tasks that paused themselves.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Name, Position, StreamId,
    task::{Choice, Event, Outcome, PauseReason, Task},
};
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BarCard, bar::cards_of};
use crate::{
    Change, Slice, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Json, Micros, Statements, Text, Unsigned},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InboxItem {
    pub position: Position,
    pub since: DateTime<Utc>,
    pub project: Name,
    #[schema(value_type = String)]
    pub session: StreamId,
    /// The task to answer through. For a member's card it is the team's.
    pub task: Id,
    pub goal: String,
    /// Either a card, or a summary with choices, or the summary of a pause.
    pub card: Option<BarCard>,
    pub summary: Option<String>,
    pub choices: Vec<Choice>,
    /// While the task is paused. An answer to its card then takes effect once it is resumed.
    pub paused: Option<InboxPause>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InboxPause {
    pub reason: PauseReason,
    /// The cause and its remedy.
    pub detail: String,
}

pub(super) struct Waits;

impl Table for Waits {
    fn schema(&self) -> &'static str {
        "CREATE TABLE waits (
            position INTEGER PRIMARY KEY, stream INTEGER NOT NULL, project TEXT NOT NULL, task TEXT NOT NULL,
            card TEXT, since INTEGER NOT NULL
        );
        CREATE INDEX waits_by_stream ON waits (stream)"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (stream, number) = (change.latest.stream, Unsigned(change.latest.number));
        let open = |position: Position, card: Option<Id>| {
            let (project, task, since) =
                (stream.project.as_str(), stream.key.as_str(), Micros(change.record.header.at));
            let row = params![Unsigned(position.0), number, project, task, card.map(Text), since];
            db.run("INSERT INTO waits VALUES (?, ?, ?, ?, ?, ?)", row)
        };
        let close = |card: Option<Id>| {
            db.run("DELETE FROM waits WHERE stream = ? AND card IS ?", params![number, card.map(Text)])
        };
        let Some(task) = change.latest.of::<Task>() else { return Ok(()) };
        for (position, event) in change.events::<Task>() {
            match event {
                Event::CardOpened { card, .. } => open(position, Some(card.id)),
                Event::CardAnswered { card, .. } | Event::CardWithdrawn { card } => close(Some(*card)),
                Event::TaskEnded(ending) if ending.outcome == Outcome::NeedsCall && task.spec.takes_slot() => {
                    close(None).and_then(|_| open(position, None))
                }
                Event::TaskPaused(pause) if pause.reason != PauseReason::Person && task.spec.parent().is_none() => {
                    close(None).and_then(|_| open(position, None))
                }
                Event::TaskEnded(_) | Event::TaskResumed | Event::TaskCleared { superseded: false } => close(None),
                _ => continue,
            }?;
        }
        Ok(())
    }
}

impl Views {
    /// What waits in these projects, oldest first.
    pub async fn inbox(
        &self,
        projects: Vec<Name>,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<InboxItem>, ViewError> {
        let rows = self.read(move |db| {
            db.all(
                "SELECT position, project, task, card, since FROM waits
                 WHERE position > ? AND project IN (SELECT value FROM json_each(?)) ORDER BY position LIMIT ?",
                params![Unsigned(cursor.unwrap_or(0)), Json(projects), one_more(limit)],
                |row| {
                    let (position, stream) = (row.unsigned(0)?, StreamId::task(&row.text(1)?, row.text(2)?));
                    Ok((position, (Position(position), stream, row.optional_text::<Id>(3)?, row.time(4)?)))
                },
            )
        });
        let Slice { items: waits, next } = Slice::cut(rows.await?, limit);
        let mut items = Vec::with_capacity(waits.len());
        for (position, stream, card, since) in waits {
            let Some(task) = self.readable_task(&stream)? else { continue };
            let Some(root) = self.readable_task(&StreamId::task(&stream.project, task.spec.root()))? else { continue };
            let ending = task.ending().filter(|_| card.is_none());
            let pause = root.pause().or(task.pause());
            let own_pause = pause.filter(|_| card.is_none()).map(|pause| &pause.detail);
            let summary = ending.map(|ending| &ending.summary).or(own_pause).cloned();
            let card = cards_of(&task).find(|open| Some(open.card.id) == card);
            // It was answered since the rows were read.
            if card.is_none() && summary.is_none() {
                continue;
            }
            items.push(InboxItem {
                position,
                since,
                project: stream.project,
                session: task.spec.session.clone(),
                task: root.spec.id,
                goal: root.spec.goal.clone(),
                card,
                summary,
                paused: pause.map(|pause| InboxPause { reason: pause.reason, detail: pause.detail.clone() }),
                choices: ending.map(|ending| ending.choices.clone()).unwrap_or_default(),
            });
        }
        Ok(Slice { items, next })
    }
}
