//! Folds notebooks into one row for each entry, and one for each revision of a plan.

use deskhand_events::{
    Header, Id, StreamId,
    notebook::{DecisionStatus, Event, Notebook, PlanStatus},
};
use rusqlite::{Connection, Result};

use super::{DecisionView, Entry, ItemView, PlanView, TurnView, task_of};
use crate::{
    Change, Table,
    sql::{Columns, Json, Statements, Text, Unsigned},
};

pub(super) struct Entries;

impl Table for Entries {
    fn schema(&self) -> &'static str {
        "CREATE TABLE notebook_entries (
            notebook TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, number INTEGER NOT NULL, entry TEXT NOT NULL,
            PRIMARY KEY (notebook, kind, id));
        CREATE INDEX notebook_entries_by_age ON notebook_entries (notebook, kind, number);
        CREATE TABLE plan_revisions (
            notebook TEXT NOT NULL, plan TEXT NOT NULL, revision INTEGER NOT NULL, entry TEXT NOT NULL,
            PRIMARY KEY (notebook, plan, revision));"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let Some((_, events)) = change.of::<Notebook>() else { return Ok(()) };
        let header = &change.record.header;
        (header.revision..).zip(events).try_for_each(|(number, event)| Rows { db, header, number }.apply(event))
    }
}

pub(super) fn get<E: Entry>(db: &Connection, notebook: &StreamId, id: Id) -> Result<Option<E>> {
    let sql = "SELECT entry FROM notebook_entries WHERE notebook = ? AND kind = ? AND id = ?";
    db.first(sql, (Text(notebook), E::KIND, Text(id)), |row| row.json(0))
}

struct Rows<'a> {
    db: &'a Connection,
    header: &'a Header,
    /// The event's revision, which orders new entries.
    number: u64,
}

impl Rows<'_> {
    fn apply(&self, event: &Event) -> Result<()> {
        let (at, by) = (self.header.at, &self.header.origin.by);
        match event.clone() {
            Event::ItemAdded { id, item } => self.put(id, &ItemView { id, item, created_at: at, updated_at: at }),
            Event::ItemChanged { id, change } => self.edit(id, |ItemView { item, updated_at, .. }| {
                change.title.into_iter().for_each(|title| item.title = title);
                change.description.into_iter().for_each(|description| item.description = description);
                (item.status, *updated_at) = (change.status.unwrap_or(item.status), at);
            }),
            Event::DecisionRecorded { id, ruling, supersedes } => {
                if let Some(old) = supersedes {
                    self.edit(old, |old: &mut DecisionView| {
                        (old.status, old.superseded_by) = (DecisionStatus::Superseded, Some(id));
                    })?;
                }
                let decision = DecisionView {
                    id,
                    ruling: (*ruling).clone(),
                    status: DecisionStatus::Active,
                    supersedes,
                    superseded_by: None,
                    person: by.person().cloned(),
                    task: task_of(by),
                    created_at: at,
                };
                self.put(id, &decision)
            }
            Event::DecisionArchived { id } => {
                self.edit(id, |decision: &mut DecisionView| decision.status = DecisionStatus::Archived)
            }
            Event::PlanDrafted { id, prompt, text } => self.put_plan(&PlanView {
                id,
                revision: 1,
                status: PlanStatus::Draft,
                prompt,
                text,
                execution: None,
                task: None,
                changed_by: by.person().cloned(),
                created_at: at,
                updated_at: at,
            }),
            Event::PlanRefined { id, revision, text } => self.revise(id, revision, |plan| plan.text = text),
            Event::PlanApproved { id, revision } | Event::PlanRunRefused { id, revision, .. } => {
                self.revise(id, revision, |plan| {
                    (plan.status, plan.execution, plan.task) = (PlanStatus::Approved, None, None)
                })
            }
            Event::PlanDiscarded { id, revision } => {
                self.revise(id, revision, |plan| plan.status = PlanStatus::Discarded)
            }
            Event::PlanExecuted { id, revision, run } => self.revise(id, revision, |plan| {
                (plan.status, plan.execution, plan.task) = (PlanStatus::Executed, Some(run.execution), Some(run.task));
            }),
            Event::PlanTurnStarted(turn) => {
                self.put(turn.task, &TurnView { id: turn.task, prompt: turn.prompt, outcome: None })
            }
            Event::PlanTurnEnded { task, outcome } => {
                self.edit(task, |turn: &mut TurnView| turn.outcome = Some(outcome))
            }
            Event::NotebookOpened { .. }
            | Event::PlanRunStarted { .. }
            | Event::PlanSelected { .. }
            | Event::PlanCardOffered(_)
            | Event::PlanCardAnswered { .. }
            | Event::PlanCardClosed { .. }
            | Event::RemarkQueued(_)
            | Event::RemarkPosted { .. }
            | Event::PlanningSet { .. } => Ok(()),
        }
    }

    fn put<E: Entry>(&self, id: Id, entry: &E) -> Result<()> {
        let sql =
            "INSERT INTO notebook_entries VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET entry = excluded.entry";
        self.db.run(sql, (Text(&self.header.stream), E::KIND, Text(id), Unsigned(self.number), Json(entry))).map(drop)
    }

    fn edit<E: Entry>(&self, id: Id, change: impl FnOnce(&mut E)) -> Result<()> {
        let Some(mut entry) = get(self.db, &self.header.stream, id)? else { return Ok(()) };
        change(&mut entry);
        self.put(id, &entry)
    }

    fn put_plan(&self, plan: &PlanView) -> Result<()> {
        let row = (Text(&self.header.stream), Text(plan.id), Unsigned(plan.revision), Json(plan));
        self.db.run("INSERT INTO plan_revisions VALUES (?, ?, ?, ?)", row)?;
        self.put(plan.id, plan)
    }

    fn revise(&self, id: Id, revision: u64, change: impl FnOnce(&mut PlanView)) -> Result<()> {
        let Some(mut plan) = get(self.db, &self.header.stream, id)? else { return Ok(()) };
        change(&mut plan);
        let changed_by = self.header.origin.by.person().cloned();
        self.put_plan(&PlanView { revision, changed_by, updated_at: self.header.at, ..plan })
    }
}
