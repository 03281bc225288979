//! One row for each task, with only what lists filter and sort by. A usual step changes only `spent`.

use std::collections::{HashMap, HashSet};

use deskhand_events::{
    Credits, Id, Name, Time,
    task::{Event, Outcome, PauseReason, Task},
};
use rusqlite::{Connection, Result, params};

use super::TaskKind;
use crate::{
    Change, Latest, Table, ViewError, Views,
    sql::{Columns, Micros, Statements, Text, Unsigned, Word},
};

#[derive(Default)]
pub(super) struct Tasks {
    changed: HashSet<u64>,
    /// What each task and its descendants have spent since the last commit.
    spent: HashMap<Id, Credits>,
}

impl Table for Tasks {
    fn schema(&self) -> &'static str {
        // `asking` says that the task has an open card, and `asking_below` counts the descendants that have one.
        // `ended` is the greatest integer for a task that is live, or still needs a call.
        "CREATE TABLE tasks (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL, project TEXT NOT NULL, listed INTEGER NOT NULL,
            kind TEXT NOT NULL, session TEXT NOT NULL, automation TEXT, ticker TEXT, agent TEXT, runner TEXT NOT NULL,
            own_state TEXT NOT NULL, pause_reason TEXT NOT NULL, asking INTEGER NOT NULL,
            asking_below INTEGER NOT NULL DEFAULT 0, started INTEGER NOT NULL, ended INTEGER NOT NULL,
            spent INTEGER NOT NULL DEFAULT 0, erased INTEGER NOT NULL, hour INTEGER AS (ended / 3600000000),
            state TEXT AS (iif(own_state = 'working' AND asking_below > 0, 'waiting', own_state)) STORED
        );
        CREATE INDEX tasks_by_state ON tasks (project, listed, state);
        CREATE INDEX tasks_by_session ON tasks (session) WHERE listed;
        CREATE INDEX tasks_by_automation ON tasks (project, automation) WHERE listed AND automation IS NOT NULL;
        CREATE INDEX tasks_by_cost ON tasks (project, spent) WHERE listed;
        CREATE INDEX chats ON tasks (session) WHERE kind = 'chat';
        CREATE TABLE self_pauses (reason TEXT, at INTEGER, task INTEGER, PRIMARY KEY (reason, at, task)) WITHOUT ROWID;

        CREATE TABLE task_counts (
            project TEXT, state TEXT, pause_reason TEXT, hour INTEGER, count INTEGER NOT NULL,
            PRIMARY KEY (project, state, pause_reason, hour)
        ) WITHOUT ROWID;
        CREATE TRIGGER task_added AFTER INSERT ON tasks WHEN new.listed BEGIN
            INSERT INTO task_counts VALUES (new.project, new.state, new.pause_reason, new.hour, 1)
                ON CONFLICT DO UPDATE SET count = count + 1;
        END;
        CREATE TRIGGER task_changed AFTER UPDATE ON tasks
        WHEN new.listed AND (old.state, old.pause_reason, old.hour) != (new.state, new.pause_reason, new.hour) BEGIN
            UPDATE task_counts SET count = count - 1
                WHERE (project, state, pause_reason, hour) = (old.project, old.state, old.pause_reason, old.hour);
            INSERT INTO task_counts VALUES (new.project, new.state, new.pause_reason, new.hour, 1)
                ON CONFLICT DO UPDATE SET count = count + 1;
        END"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let Some((task, events)) = change.of::<Task>() else { return Ok(()) };
        if events.iter().any(changes_row) {
            self.changed.insert(change.latest.number);
        }
        for event in events {
            match event {
                Event::CallSettled(call) => {
                    let ancestors = task.spec.lineage().into_iter().flat_map(|lineage| &lineage.ancestors);
                    ancestors.chain([&task.spec.id]).for_each(|id| *self.spent.entry(*id).or_default() += call.cost);
                }
                Event::TaskPaused(pause) if pause.reason != PauseReason::Person => {
                    let row = (Word(pause.reason), Micros(change.record.header.at), Unsigned(change.latest.number));
                    db.run("REPLACE INTO self_pauses VALUES (?, ?, ?)", row)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn flush(&mut self, db: &Connection) -> Result<()> {
        let sql = "UPDATE tasks SET spent = spent + ?
                   WHERE number = (SELECT number FROM streams WHERE key = ? AND kind = 'task') AND listed";
        self.spent.drain().try_for_each(|(task, spent)| db.run(sql, (Unsigned(spent.0), Text(task))).map(drop))
    }

    fn settle(&mut self, latest: &Latest<'_>, db: &Connection) -> Result<()> {
        let Some(task) = latest.of::<Task>().filter(|_| self.changed.remove(&latest.number)) else { return Ok(()) };
        let (spec, number, kind) = (&task.spec, Unsigned(latest.number), TaskKind::of(&task.spec));
        let is_asking = !task.cards.is_empty();
        let is_open = task.outcome().is_none_or(|outcome| outcome == Outcome::NeedsCall && task.cleared.is_none());
        if let Some(lineage) = spec.lineage() {
            let was_asking = db.first("SELECT asking FROM tasks WHERE number = ?", [&number], |row| row.get(0))?;
            let step = i64::from(is_asking) - was_asking.unwrap_or(0_i64);
            for ancestor in lineage.ancestors.iter().filter(|_| step != 0) {
                db.run(
                    "UPDATE tasks SET asking_below = asking_below + ?
                     WHERE number = (SELECT number FROM streams WHERE key = ? AND kind = 'task')",
                    params![step, Text(ancestor)],
                )?;
            }
        }
        db.run(
            "INSERT INTO tasks (number, id, project, listed, kind, session, automation, ticker, agent, runner,
                                own_state, pause_reason, asking, started, ended, erased)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, coalesce(?12, ''), ?13, ?14, ?15, ?16)
             ON CONFLICT DO UPDATE SET agent = ?9, runner = ?10, own_state = ?11, pause_reason = coalesce(?12, ''),
                                       asking = ?13, ended = ?15, erased = ?16",
            params![
                number,
                latest.stream.key.as_str(),
                latest.stream.project.as_str(),
                kind.is_listed(),
                Word(kind),
                Text(&spec.session),
                spec.firing().map(|firing| firing.automation.as_str()),
                spec.firing().and_then(|firing| firing.ticker.as_deref()),
                spec.agent.as_deref(),
                spec.runner.as_str(),
                Word(task.state.state()),
                task.pause().map(|pause| Word(pause.reason)),
                is_asking,
                Micros(task.started_at),
                if is_open { i64::MAX } else { task.changed_at.timestamp_micros() },
                task.is_erased,
            ],
        )
        .map(drop)
    }
}

impl Views {
    /// Of the tasks that have a bar and still have their words.
    pub async fn ended_before(&self, project: &Name, time: Time, limit: usize) -> Result<Vec<Id>, ViewError> {
        let sql = "SELECT id FROM tasks WHERE project = ? AND listed AND ended < ? AND NOT erased LIMIT ?";
        let values = (Text(project.clone()), Micros(time), Unsigned(limit as u64));
        self.read(move |db| db.all(sql, values, |row| row.text(0))).await
    }
}

fn changes_row(event: &Event) -> bool {
    matches!(
        event,
        Event::TaskStarted(_)
            | Event::RunnerChanged { .. }
            | Event::ConversationOpened(_)
            | Event::TaskPaused(_)
            | Event::TaskResumed
            | Event::TaskEnded(_)
            | Event::TaskCleared { .. }
            | Event::TaskErased
            | Event::CardOpened { .. }
            | Event::CardAnswered { .. }
            | Event::CardWithdrawn { .. }
    )
}
