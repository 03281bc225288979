//! A record of each ending, and the same as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use deskhand_events::{
    Credits, Id, Name, Position, Record, StreamId, shorten,
    task::{Event, Outcome, Task},
};
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{TaskKind, family::Family};
use crate::{
    Change, Slice, Table, ViewError, Views, recall,
    slice::one_more,
    sql::{Columns, Json, Statements, Unsigned},
};

const NAME_CHARACTERS: usize = 80;

/// One ending. A task that is continued ends again, and gets another.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HistoryRecord {
    pub name: String,
    pub id: Id,
    pub position: Position,
    pub outcome: Outcome,
    pub started_at: DateTime<Utc>,
    pub ended_at: DateTime<Utc>,
    pub elapsed_ms: u64,
    pub summary: String,
    /// As first given.
    pub goal: String,
    #[schema(value_type = String)]
    pub session: StreamId,
    pub runner: Name,
    /// How often each tool ran, in the task and its descendants.
    pub tools: BTreeMap<String, u64>,
    pub files: BTreeSet<String>,
    pub credits: f64,
}

/// What the task itself had done by the ending. Its state moves on if it is continued.
#[derive(Serialize, Deserialize)]
struct Tally {
    elapsed_ms: u64,
    runner: Name,
    tools: BTreeMap<String, u64>,
    files: BTreeSet<String>,
    /// With what its children had reported.
    spent: Credits,
}

pub(super) struct Endings;

impl Table for Endings {
    fn schema(&self) -> &'static str {
        "CREATE TABLE endings (project TEXT, position INTEGER, tally TEXT NOT NULL, PRIMARY KEY (project, position))
         WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let Some(task) = change.latest.of::<Task>().filter(|task| TaskKind::of(&task.spec).is_listed()) else {
            return Ok(());
        };
        for (position, _) in change.events::<Task>().filter(|(_, event)| matches!(event, Event::TaskEnded(_))) {
            let tally = Tally {
                elapsed_ms: task.worked.total_ms,
                runner: task.spec.runner.clone(),
                tools: task.tools_used.clone(),
                files: task.files.clone(),
                spent: Family::whole(task).spent(task),
            };
            let row = params![change.latest.stream.project.as_str(), Unsigned(position.0), Json(tally)];
            db.run("INSERT INTO endings VALUES (?, ?, ?)", row)?;
        }
        Ok(())
    }
}

impl Views {
    /// Newest first.
    pub async fn history(
        &self,
        project: &Name,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<HistoryRecord>, ViewError> {
        let project = project.clone();
        let rows = self.read(move |db| {
            db.all(
                "SELECT position, tally FROM endings WHERE project = ? AND position < ? ORDER BY position DESC LIMIT ?",
                params![project.as_str(), Unsigned(cursor.unwrap_or(u64::MAX)), one_more(limit)],
                |row| Ok((row.unsigned(0)?, (Position(row.unsigned(0)?), row.json(1)?))),
            )
        });
        let Slice { items: endings, next } = Slice::cut(rows.await?, limit);
        let mut items = Vec::with_capacity(endings.len());
        let records = self.records_at(endings.iter().map(|(position, _)| *position).collect()).await?;
        for ((position, tally), record) in endings.into_iter().zip(records) {
            items.extend(self.history_record(&record, position, tally)?);
        }
        Ok(Slice { items, next })
    }

    fn history_record(
        &self,
        record: &Record,
        position: Position,
        mut tally: Tally,
    ) -> Result<Option<HistoryRecord>, ViewError> {
        let Event::TaskEnded(ending) = recall::event_at(record, position)? else {
            return Err(recall::missing(position));
        };
        let Some(task) = self.readable_task(&record.header.stream)? else { return Ok(None) };
        let family = Family::whole(&task).load(self)?;
        for descendant in family.all().skip(1).filter(|descendant| descendant.started_at <= record.header.at) {
            tally.files.extend(descendant.files.iter().cloned());
            for (tool, runs) in &descendant.tools_used {
                *tally.tools.entry(tool.clone()).or_default() += runs;
            }
        }
        // Members that were cut short settle their last calls after the ending.
        if task.ending().is_some() && task.changed_at == record.header.at {
            tally.spent = family.spent(&task);
        }
        let goal = task.original_goal.as_ref().unwrap_or(&task.spec.goal);
        let name = match (task.spec.firing(), &task.progress) {
            (Some(firing), _) => format!("Task · {}", firing.automation),
            (None, Some(progress)) => progress.name.clone(),
            (None, None) => goal.clone(),
        };
        Ok(Some(HistoryRecord {
            name: shorten(name.trim().lines().next().unwrap_or_default(), NAME_CHARACTERS),
            id: task.spec.id,
            position,
            outcome: ending.outcome,
            started_at: task.started_at,
            ended_at: record.header.at,
            elapsed_ms: tally.elapsed_ms,
            summary: ending.summary,
            goal: goal.clone(),
            session: task.spec.session.clone(),
            runner: tally.runner,
            tools: tally.tools,
            files: tally.files,
            credits: tally.spent.as_f64(),
        }))
    }
}

impl HistoryRecord {
    /// What `TASK_HISTORY.md` starts with.
    pub const MARKDOWN_TITLE: &str = "# Task history\n";

    /// A section of `TASK_HISTORY.md`. Nothing that a person or a model wrote can act as markup in it.
    pub fn markdown(&self) -> String {
        let time = |at: DateTime<Utc>| at.format("%Y-%m-%d %H:%M:%S UTC");
        let list = |items: Vec<String>| if items.is_empty() { "none".to_owned() } else { items.join(", ") };
        let tools = list(self.tools.iter().map(|(tool, runs)| format!("{} × {runs}", code(tool))).collect());
        let files = list(self.files.iter().map(|path| code(path)).collect());
        format!(
            "\n## {}\n\n- Id: {}\n- Outcome: {}\n- Started: {}\n- Ended: {}\n- Credits: {:.2}\n- Tools: {tools}\n\
             - Files: {files}\n\nGoal:\n\n{}\nSummary:\n\n{}",
            code(&self.name),
            self.id,
            self.outcome.state().label(),
            time(self.started_at),
            time(self.ended_at),
            self.credits,
            block(&self.goal),
            block(&self.summary),
        )
    }
}

/// A run of backticks that is longer than any in `text`.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, pad) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}

fn block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::{block, code};

    #[test]
    fn text_cannot_leave_its_fence() {
        assert_eq!(code("a\n# `b`"), "`` a # `b` ``");
        assert_eq!(block("```\n<script>"), "````text\n```\n<script>\n````\n");
    }
}
