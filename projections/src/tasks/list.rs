//! Lists of tasks.

use deskhand_events::{
    Folded, Id, Name, StreamId, Time,
    project::Role,
    task::{PauseReason, State, Task},
    word,
};
use rusqlite::{ToSql, params_from_iter};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Bar, family};
use crate::{
    Slice, ViewError, Views,
    slice::one_more,
    sql::{Columns, Micros, Statements, Text, Unsigned},
};

pub(crate) const STATES: [State; 8] = [
    State::Working,
    State::Waiting,
    State::Paused,
    State::Done,
    State::NeedsCall,
    State::Stuck,
    State::BudgetUsed,
    State::Stopped,
];

/// A task must match every field that is set.
#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    /// Any of these. Empty means all.
    pub states: Vec<State>,
    pub pause_reason: Option<PauseReason>,
    pub session: Option<StreamId>,
    pub automation: Option<Name>,
    pub ticker: Option<String>,
    pub agent: Option<Name>,
    pub runner: Option<Name>,
    /// It had not ended by then.
    pub since: Option<Time>,
    pub started_since: Option<Time>,
    /// It paused itself for this reason at some time, or after `since`.
    pub self_pause: Option<PauseReason>,
    pub order: TaskOrder,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskOrder {
    #[default]
    Newest,
    /// By what the task and its descendants have spent.
    Costliest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveTask {
    pub stream: StreamId,
    /// The agent or channel whose work it is.
    pub host: StreamId,
    pub agent: Option<Name>,
    pub runner: Name,
    pub automation: Option<Name>,
}

impl Views {
    /// Goals, team tasks and workflow runs. Chats, queries and children are left out.
    pub async fn tasks(
        &self,
        project: &Name,
        filter: TaskFilter,
        cursor: Option<u64>,
        limit: usize,
        role: Role,
        now: Time,
    ) -> Result<Slice<Bar>, ViewError> {
        let (sql, mut values) = filter.query(project);
        values.extend([Box::new(Unsigned(cursor.unwrap_or(u64::MAX))) as Value, Box::new(one_more(limit))]);
        let rows = self.read(move |db| {
            db.all(&sql, params_from_iter(values.iter().map(|value| &**value as &dyn ToSql)), |row| {
                Ok((row.unsigned(0)?, row.text(1)?))
            })
        });
        self.bars(project, Slice::cut(rows.await?, limit), role, now)
    }

    /// A task's children, oldest first.
    pub fn children(
        &self,
        parent: &Folded<Task>,
        cursor: Option<u64>,
        limit: usize,
        role: Role,
        now: Time,
    ) -> Result<Slice<Bar>, ViewError> {
        let children = family::children(parent).into_iter().map(|child| (child.number as u64, child.request.id));
        let ids = children.filter(|(number, _)| Some(*number) > cursor).collect();
        self.bars(&parent.spec.host.project, Slice::cut(ids, limit), role, now)
    }

    fn bars(&self, project: &Name, ids: Slice<Id>, role: Role, now: Time) -> Result<Slice<Bar>, ViewError> {
        let mut items = Vec::with_capacity(ids.items.len());
        for id in ids.items {
            if let Some(task) = self.readable_task(&StreamId::task(project, id))? {
                items.push(self.bar(&task, role, now)?);
            }
        }
        Ok(Slice { items, next: ids.next })
    }

    /// For lists, which one unreadable stream must not spoil.
    pub(crate) fn readable_task(&self, stream: &StreamId) -> Result<Option<std::sync::Arc<Folded<Task>>>, ViewError> {
        match self.state::<Task>(stream) {
            Ok(task) => Ok(task.exists().then_some(task)),
            Err(ViewError::Unreadable { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Every task that is working, waiting or paused, with chats and children.
    pub async fn live_tasks(&self, project: &Name) -> Result<Vec<LiveTask>, ViewError> {
        let name = project.clone();
        let sql = "SELECT id FROM tasks
                   WHERE project = ? AND listed IN (0, 1) AND state IN ('working', 'waiting', 'paused')";
        let ids = self.read(move |db| db.all(sql, [name.as_str()], |row| row.text::<Id>(0))).await?;
        let mut live = Vec::with_capacity(ids.len());
        for stream in ids.into_iter().map(|id| StreamId::task(project, id)) {
            if let Some(task) = self.readable_task(&stream)? {
                let spec = &task.spec;
                live.push(LiveTask {
                    stream,
                    host: spec.host.clone(),
                    agent: spec.agent.clone(),
                    runner: spec.runner.clone(),
                    automation: spec.firing().map(|firing| firing.automation.clone()),
                });
            }
        }
        Ok(live)
    }
}

type Value = Box<dyn ToSql + Send>;

impl TaskFilter {
    /// The statement, and its values but for the last two, which are the cursor and the limit.
    fn query(self, project: &Name) -> (String, Vec<Value>) {
        let has_own_index = self.session.is_some() || self.automation.is_some() || self.order == TaskOrder::Costliest;
        let columns = [
            ("project", Some(project.to_string())),
            ("pause_reason", self.pause_reason.map(|reason| word(&reason))),
            ("session", self.session.map(|session| session.to_string())),
            ("automation", self.automation.map(|name| name.to_string())),
            ("ticker", self.ticker),
            ("agent", self.agent.map(|name| name.to_string())),
            ("runner", self.runner.map(|name| name.to_string())),
        ];
        let (mut conditions, mut values) = (String::new(), Vec::<Value>::new());
        for (column, value) in columns.into_iter().filter_map(|(column, value)| Some((column, value?))) {
            values.push(Box::new(Text(value)));
            conditions += &format!("{column} = ?{} AND ", values.len());
        }
        for (column, time) in [("ended", self.since), ("started", self.started_since)] {
            if let Some(time) = time {
                values.push(Box::new(Micros(time)));
                conditions += &format!("{column} >= ?{} AND ", values.len());
            }
        }
        if let Some(reason) = self.self_pause {
            values.push(Box::new(Micros(self.since.unwrap_or_default())));
            let (reason, since) = (word(&reason), values.len());
            conditions +=
                &format!("number IN (SELECT task FROM self_pauses WHERE reason = '{reason}' AND at >= ?{since}) AND ");
        }
        let fits = |state: &State| {
            (self.states.is_empty() || self.states.contains(state))
                && (self.pause_reason.is_none() || *state == State::Paused)
        };
        let states: Vec<_> = STATES.into_iter().filter(fits).map(|state| format!("'{}'", word(&state))).collect();
        let cursor = values.len() + 1;
        let (is_later, order) = match self.order {
            TaskOrder::Newest => (format!("number < ?{cursor}"), "number DESC"),
            TaskOrder::Costliest => {
                // With no cursor there is no such task, and the greatest integer stands in for its spend too.
                let spent = format!("coalesce((SELECT spent FROM tasks WHERE number = ?{cursor}), ?{cursor})");
                (format!("(spent, number) < ({spent}, ?{cursor})"), "spent DESC, number DESC")
            }
        };
        let select = format!("SELECT number, id FROM tasks WHERE {conditions} {is_later}");
        let arms = if has_own_index || states.is_empty() {
            // The `+` keeps SQLite from preferring the index on states.
            format!("{select} AND listed AND +state IN ({})", states.join(", "))
        } else {
            // Each state's rows are in order in the index, so SQLite merges them and reads only one page's worth.
            let arm = |state| format!("{select} AND listed = 1 AND state = {state}");
            states.iter().map(arm).collect::<Vec<_>>().join(" UNION ALL ")
        };
        (format!("{arms} ORDER BY {order} LIMIT ?{}", cursor + 1), values)
    }
}
