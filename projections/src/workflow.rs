//! Each project's workflow plans, and how far each step of a run has come.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Name, StreamId,
    workflow::{Event, Report, Status, Workflow},
};
use rusqlite::{Connection, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    Change, Latest, Table, ViewError, Views,
    sql::{Columns, Json, Statements, Text, Unsigned},
};

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::new(Runs)]
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    #[default]
    Pending,
    Running,
    InReview,
    /// A review whose feedback target is making changes.
    Revising,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepProgress {
    pub state: StepState,
    /// How often the step has been started.
    pub attempts: u32,
    pub task: Option<Id>,
    pub summary: Option<String>,
    pub output: Option<Value>,
    /// Why it failed.
    pub reason: Option<String>,
    /// The changes that a review last asked for.
    pub feedback: Option<String>,
    pub deadline: Option<DateTime<Utc>>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
}

impl StepProgress {
    fn take(&mut self, report: &Report) {
        (self.task, self.summary, self.output) =
            (report.task, Some(report.summary.clone()), Some(report.output.clone()));
    }

    fn into_report(self) -> Report {
        Report { task: self.task, summary: self.summary.unwrap_or_default(), output: self.output.unwrap_or_default() }
    }
}

/// A project's plans, newest first, each with the cursor that lists what is older.
pub async fn list(
    views: &Views,
    project: &Name,
    status: Option<Status>,
    before: Option<u64>,
    limit: usize,
) -> Result<Vec<(u64, StreamId)>, ViewError> {
    const SQL: &str = "SELECT number, stream FROM workflows
        WHERE project = ?1 AND number < ?2 AND (?3 IS NULL OR status = ?3) ORDER BY number DESC LIMIT ?4";
    let (before, limit) = (Unsigned(before.unwrap_or(u64::MAX)), Unsigned(limit as u64));
    let bound = (Text(project.clone()), before, status.map(Status::as_str), limit);
    views.read(move |db| db.all(SQL, bound, |row| Ok((row.unsigned(0)?, row.text(1)?)))).await
}

/// Up to two plans whose hashes start with `prefix`, which is enough to tell whether it names one.
pub async fn with_prefix(views: &Views, project: &Name, prefix: &str) -> Result<Vec<StreamId>, ViewError> {
    const SQL: &str = "SELECT stream FROM workflows WHERE project = ?1 AND hash >= ?2 AND hash < ?2 || 'g' LIMIT 2";
    let bound = (Text(project.clone()), prefix.to_owned());
    views.read(move |db| db.all(SQL, bound, |row| row.text(0))).await
}

/// The steps that have started, of those that changed after the run's revision `since`.
pub async fn steps(views: &Views, run: &StreamId, since: u64) -> Result<BTreeMap<usize, StepProgress>, ViewError> {
    const SQL: &str = "SELECT step, progress FROM workflow_steps WHERE run = ? AND revision > ?";
    let bound = (Text(run.clone()), Unsigned(since));
    let rows = views.read(move |db| db.all(SQL, bound, |row| Ok((row.unsigned(0)? as usize, row.json(1)?))));
    Ok(rows.await?.into_iter().collect())
}

/// What these steps last reported.
pub async fn reports(views: &Views, run: &StreamId, steps: Vec<usize>) -> Result<BTreeMap<usize, Report>, ViewError> {
    let run = run.clone();
    views
        .read(move |db| steps.into_iter().map(|step| Ok((step, progress(db, &run, step)?.into_report()))).collect())
        .await
}

fn progress(db: &Connection, run: &StreamId, step: usize) -> Result<StepProgress> {
    let sql = "SELECT progress FROM workflow_steps WHERE run = ? AND step = ?";
    Ok(db.first(sql, (Text(run), Unsigned(step as u64)), |row| row.json(0))?.unwrap_or_default())
}

struct Runs;

impl Table for Runs {
    fn schema(&self) -> &'static str {
        "CREATE TABLE workflows (
            number INTEGER PRIMARY KEY, stream TEXT NOT NULL, project TEXT NOT NULL, hash TEXT NOT NULL,
            status TEXT NOT NULL);
        CREATE INDEX workflows_by_age ON workflows (project, number);
        CREATE INDEX workflows_by_hash ON workflows (project, hash);
        CREATE TABLE workflow_steps (
            run TEXT NOT NULL, step INTEGER NOT NULL, revision INTEGER NOT NULL, progress TEXT NOT NULL,
            PRIMARY KEY (run, step));
        CREATE INDEX workflow_steps_by_revision ON workflow_steps (run, revision);"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let Some((state, events)) = change.of::<Workflow>() else { return Ok(()) };
        let (run, at, revision) = (change.latest.stream, Some(change.record.header.at), state.head.revision);
        let edit = |step: &usize, change: &dyn Fn(&mut StepProgress)| {
            let mut progress = progress(db, run, *step)?;
            change(&mut progress);
            let row = (Text(run), Unsigned(*step as u64), Unsigned(revision), Json(progress));
            db.run("INSERT OR REPLACE INTO workflow_steps VALUES (?, ?, ?, ?)", row).map(drop)
        };
        events.iter().try_for_each(|event| match event {
            Event::StepStarted { step, task, is_review, deadline, .. } => edit(step, &|step| {
                let state = if *is_review { StepState::InReview } else { StepState::Running };
                let (attempts, task, deadline) = (step.attempts + 1, *task, *deadline);
                *step = StepProgress { state, attempts, task, deadline, started_at: at, ..StepProgress::default() };
            }),
            Event::StepSucceeded { step, report, .. } => edit(step, &|step| {
                (step.state, step.deadline, step.ended_at) = (StepState::Succeeded, None, at);
                step.take(report);
            }),
            Event::StepFailed { step, reason, .. } => edit(step, &|step| {
                (step.state, step.reason, step.deadline, step.ended_at) =
                    (StepState::Failed, Some(reason.clone()), None, at);
            }),
            Event::ChangesRequested { step, feedback, .. } => edit(step, &|step| {
                (step.state, step.feedback, step.deadline) = (StepState::Revising, Some(feedback.clone()), None);
            }),
            Event::ReviewReopened { step, revised, report, deadline } => {
                revised.iter().try_for_each(|revised| edit(revised, &|revised| revised.take(report)))?;
                edit(step, &|step| (step.state, step.deadline) = (StepState::InReview, *deadline))
            }
            Event::RunCancelled { steps } => steps.iter().try_for_each(|step| {
                edit(step, &|step| (step.state, step.deadline, step.ended_at) = (StepState::Cancelled, None, at))
            }),
            Event::WorkflowPlanned(_)
            | Event::WorkflowApproved
            | Event::RunStarted { .. }
            | Event::RunResumed { .. }
            | Event::RunTaskOpened { .. }
            | Event::StepTimedOut { .. }
            | Event::RunTimedOut
            | Event::RunSucceeded
            | Event::RunFailed { .. }
            | Event::RunTaskClosed => Ok(()),
        })
    }

    fn settle(&mut self, latest: &Latest<'_>, db: &Connection) -> Result<()> {
        let Some(workflow) = latest.of::<Workflow>() else { return Ok(()) };
        let sql = "INSERT INTO workflows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET status = excluded.status";
        let StreamId { project, key, .. } = latest.stream;
        db.run(sql, (Unsigned(latest.number), Text(latest.stream), Text(project), Text(key), workflow.status.as_str()))
            .map(drop)
    }
}
