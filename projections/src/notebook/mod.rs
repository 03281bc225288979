//! Work items, decisions, plans and plan turns, as people and agents list them.

mod table;

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Name, Principal, StreamId,
    notebook::{DecisionStatus, Execution, PlanStatus, PlanText, Ruling, TurnOutcome, WorkItem},
};
use rusqlite::params;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::ToSchema;

use crate::{
    Table, ViewError, Views,
    sql::{Columns, Statements, Text, Unsigned},
};

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::new(table::Entries)]
}

/// One kind of thing that a notebook lists. Each has an `id` and a `status`.
pub trait Entry: Serialize + DeserializeOwned + Send + 'static {
    /// Its name in the table, and in messages.
    const KIND: &'static str;
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ItemView {
    pub id: Id,
    #[serde(flatten)]
    pub item: WorkItem,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DecisionView {
    pub id: Id,
    #[serde(flatten)]
    pub ruling: Ruling,
    pub status: DecisionStatus,
    pub supersedes: Option<Id>,
    pub superseded_by: Option<Id>,
    /// Absent if an agent recorded it.
    pub person: Option<Name>,
    /// The task of the agent that recorded it.
    pub task: Option<Id>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanView {
    pub id: Id,
    pub revision: u64,
    pub status: PlanStatus,
    pub prompt: String,
    #[serde(flatten)]
    pub text: PlanText,
    pub execution: Option<Execution>,
    /// The task that runs it.
    pub task: Option<Id>,
    /// The person who made this revision, if one did.
    pub changed_by: Option<Name>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TurnView {
    /// Also the id of its task.
    pub id: Id,
    pub prompt: String,
    /// Absent while it runs.
    pub outcome: Option<TurnOutcome>,
}

impl Entry for ItemView {
    const KIND: &'static str = "work item";
}

impl Entry for DecisionView {
    const KIND: &'static str = "decision";
}

impl Entry for PlanView {
    const KIND: &'static str = "plan";
}

impl Entry for TurnView {
    const KIND: &'static str = "plan turn";
}

fn task_of(principal: &Principal) -> Option<Id> {
    match principal {
        Principal::Task(task) => Some(*task),
        Principal::Person(_) | Principal::Automation(_) | Principal::System => None,
    }
}

pub async fn get<E: Entry>(views: &Views, session: &StreamId, id: Id) -> Result<Option<E>, ViewError> {
    let notebook = session.notebook();
    views.read(move |db| table::get(db, &notebook, id)).await
}

/// Newest first, each with the cursor that lists what is older.
pub async fn list<E: Entry>(
    views: &Views,
    session: &StreamId,
    status: Option<impl Serialize>,
    before: Option<u64>,
    limit: usize,
) -> Result<Vec<(u64, E)>, ViewError> {
    const SQL: &str = "SELECT number, entry FROM notebook_entries
        WHERE notebook = ?1 AND kind = ?2 AND number < ?3 AND (?4 IS NULL OR entry ->> 'status' = ?4)
        ORDER BY number DESC LIMIT ?5";
    let status = serde_json::to_value(status).ok().and_then(|status| status.as_str().map(str::to_owned));
    let (notebook, before, limit) =
        (Text(session.notebook()), Unsigned(before.unwrap_or(u64::MAX)), Unsigned(limit as u64));
    let read = |row: &rusqlite::Row<'_>| Ok((row.unsigned(0)?, row.json(1)?));
    views.read(move |db| db.all(SQL, params![notebook, E::KIND, before, status, limit], read)).await
}

/// A plan as it was at each revision after `after`, oldest first.
pub async fn revisions(
    views: &Views,
    session: &StreamId,
    plan: Id,
    after: u64,
    limit: usize,
) -> Result<Vec<PlanView>, ViewError> {
    const SQL: &str =
        "SELECT entry FROM plan_revisions WHERE notebook = ? AND plan = ? AND revision > ? ORDER BY revision LIMIT ?";
    let bound = (Text(session.notebook()), Text(plan), Unsigned(after), Unsigned(limit as u64));
    views.read(move |db| db.all(SQL, bound, |row| row.json(0))).await
}
