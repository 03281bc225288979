//! One row for each task, with only what lists filter by. A usual step changes none of it.

use std::collections::HashSet;

use deskhand_events::task::{Event, Task};
use rusqlite::{Connection, Result, params};

use super::TaskKind;
use crate::{
    Change, Latest, Table,
    sql::{Statements, Text, Unsigned, Word},
};

#[derive(Default)]
pub(super) struct Tasks {
    changed: HashSet<u64>,
}

impl Table for Tasks {
    fn schema(&self) -> &'static str {
        // `asking` says that the task has an open card, and `asking_below` counts the descendants that have one.
        "CREATE TABLE tasks (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL, project TEXT NOT NULL, listed INTEGER NOT NULL,
            kind TEXT NOT NULL, session TEXT NOT NULL, automation TEXT, ticker TEXT, agent TEXT, runner TEXT NOT NULL,
            own_state TEXT NOT NULL, pause_reason TEXT NOT NULL, asking INTEGER NOT NULL,
            asking_below INTEGER NOT NULL DEFAULT 0,
            state TEXT AS (iif(own_state = 'working' AND asking_below > 0, 'waiting', own_state)) STORED
        );
        CREATE INDEX tasks_by_state ON tasks (project, listed, state);
        CREATE INDEX tasks_by_session ON tasks (session) WHERE listed;
        CREATE INDEX tasks_by_automation ON tasks (project, automation) WHERE listed AND automation IS NOT NULL;
        CREATE INDEX chats ON tasks (session) WHERE kind = 'chat';

        CREATE TABLE task_counts (
            project TEXT, state TEXT, pause_reason TEXT, count INTEGER NOT NULL,
            PRIMARY KEY (project, state, pause_reason)
        ) WITHOUT ROWID;
        CREATE TRIGGER task_added AFTER INSERT ON tasks WHEN new.listed BEGIN
            INSERT INTO task_counts VALUES (new.project, new.state, new.pause_reason, 1)
                ON CONFLICT DO UPDATE SET count = count + 1;
        END;
        CREATE TRIGGER task_changed AFTER UPDATE ON tasks
        WHEN new.listed AND (old.state, old.pause_reason) != (new.state, new.pause_reason) BEGIN
            UPDATE task_counts SET count = count - 1
                WHERE (project, state, pause_reason) = (old.project, old.state, old.pause_reason);
            INSERT INTO task_counts VALUES (new.project, new.state, new.pause_reason, 1)
                ON CONFLICT DO UPDATE SET count = count + 1;
        END"
    }

    fn apply(&mut self, change: &Change<'_>, _: &Connection) -> Result<()> {
        if change.events::<Task>().any(|(_, event)| changes_row(event)) {
            self.changed.insert(change.latest.number);
        }
        Ok(())
    }

    fn settle(&mut self, latest: &Latest<'_>, db: &Connection) -> Result<()> {
        let Some(task) = latest.of::<Task>().filter(|_| self.changed.remove(&latest.number)) else { return Ok(()) };
        let (spec, number, kind) = (&task.spec, Unsigned(latest.number), TaskKind::of(&task.spec));
        let is_asking = !task.cards.is_empty();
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
                                own_state, pause_reason, asking)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, coalesce(?12, ''), ?13)
             ON CONFLICT DO UPDATE SET agent = ?9, runner = ?10, own_state = ?11, pause_reason = coalesce(?12, ''),
                                       asking = ?13",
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
            ],
        )
        .map(drop)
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
            | Event::CardOpened { .. }
            | Event::CardAnswered { .. }
            | Event::CardWithdrawn { .. }
    )
}
