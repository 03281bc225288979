//! What was spent, kept as running sums so that a report costs the same however many tasks there were.

mod caps;
mod export;
mod table;
mod totals;

use std::{cmp::Reverse, collections::BTreeMap};

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use chrono_tz::Tz;
use deskhand_events::{Id, Name, StreamId, Time, shorten};
use rusqlite::{Result, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::totals::totals;
pub use self::{
    caps::{CapKind, CapUse},
    totals::{Tokens, Totals},
};
use crate::{
    Table, ViewError, Views,
    sql::{Columns, Json, Statements},
};

const GOAL_CHARACTERS: usize = 200;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::<table::Spend>::default()]
}

/// What a report can be broken down by. The order is that of the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SpendDimension)]
pub enum Dimension {
    /// In the time zone of the report.
    Day,
    Project,
    /// The task's runner at the time of the call.
    Person,
    Agent,
    Model,
    Automation,
    Ticker,
    /// The provider's own name for the model that answered.
    ProviderModel,
    Channel,
    /// A task with all its descendants, or the ordinary replies of one agent in one session.
    Task,
}

impl Dimension {
    const COUNT: usize = 10;
    /// The columns of an export that names none.
    pub const EXPORTED: [Self; 7] =
        [Self::Day, Self::Project, Self::Person, Self::Agent, Self::Model, Self::Automation, Self::Ticker];
}

#[derive(Clone, Debug, Default)]
pub struct SpendQuery {
    pub projects: Vec<Name>,
    /// Both days are included.
    pub from: NaiveDate,
    pub to: NaiveDate,
    pub zone: Tz,
    /// Leaves out the part of the first day that came before it.
    pub since: Option<Time>,
    pub by: Vec<Dimension>,
    /// Only the calls that have this value. An empty one stands for none.
    pub only: Option<(Dimension, String)>,
    /// Only this many rows, the costliest first.
    pub top: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SpendReport {
    pub from: NaiveDate,
    pub to: NaiveDate,
    pub by: Vec<Dimension>,
    /// In the order of their keys, or with `top` the costliest first.
    pub rows: Vec<SpendRow>,
    /// How many cheaper rows `top` left out. They count in `total`.
    #[serde(default)]
    pub rows_left_out: usize,
    pub total: Totals,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SpendRow {
    /// A value for each dimension in `by`. It is `null` for calls that had none.
    #[schema(value_type = HashMap<String, Option<String>>)]
    pub key: BTreeMap<Dimension, Option<String>>,
    /// With `task` and `top`: the start of its goal. Ordinary replies have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// With `task` and `top`: where it was given, as `project.kind.name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub session: Option<StreamId>,
    #[serde(flatten)]
    pub totals: Totals,
}

/// The sums of one row, and a project that they were spent in.
type Groups = BTreeMap<Vec<String>, (Totals, Name)>;

impl Views {
    pub async fn spend(&self, query: SpendQuery) -> Result<SpendReport, ViewError> {
        let SpendQuery { from, to, top, .. } = query;
        let by = query.by.clone();
        let mut groups = Vec::from_iter(self.read(move |db| query.groups(db)).await?);
        let mut total = Totals::default();
        groups.iter().for_each(|(_, (totals, _))| total += *totals);
        if top.is_some() {
            groups.sort_by_key(|(_, (totals, _))| Reverse(totals.credits));
        }
        let rows_left_out = top.map_or(0, |top| groups.len().saturating_sub(top));
        let mut rows = Vec::new();
        for (values, (totals, project)) in groups.into_iter().take(top.unwrap_or(usize::MAX)) {
            let values = values.into_iter().map(|value| (!value.is_empty()).then_some(value));
            let key: BTreeMap<_, _> = by.iter().copied().zip(values).collect();
            let id = top.and(key.get(&Dimension::Task)).and_then(|id| id.as_ref()?.parse::<Id>().ok());
            let task = id.map(|id| self.readable_task(&StreamId::task(&project, id))).transpose()?.flatten();
            let goal = task.as_ref().map(|task| shorten(&task.spec.goal, GOAL_CHARACTERS)).filter(|it| !it.is_empty());
            rows.push(SpendRow { key, goal, session: task.map(|task| task.spec.session.clone()), totals });
        }
        Ok(SpendReport { from, to, by, rows, rows_left_out, total })
    }
}

impl SpendQuery {
    /// Summed here, because SQLite's own sum fails on overflow.
    fn groups(self, db: &rusqlite::Connection) -> Result<Groups> {
        let Self { projects, from, to, zone, since, by, only, .. } = self;
        let names_tasks = by.iter().chain(only.iter().map(|(dimension, _)| dimension)).any(|it| *it == Dimension::Task);
        let sql = format!(
            "SELECT * FROM {} WHERE quarter BETWEEN ? AND ? AND +project IN (SELECT value FROM json_each(?))",
            if names_tasks { "task_spend" } else { "spend" }
        );
        // No zone is a whole day from UTC.
        let midnight = |day: NaiveDate, days| day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::days(days);
        let (first, last) = (table::quarter(since.unwrap_or(midnight(from, -1))), table::quarter(midnight(to, 2)));
        let mut groups = Groups::new();
        db.all(&sql, params![first, last, Json(projects)], |row| {
            let day = table::start_of(row.get(0)?).with_timezone(&zone).date_naive();
            let value = |dimension: &Dimension| match dimension {
                Dimension::Day => Ok(day.to_string()),
                other => row.get(*other as usize),
            };
            let is_other = |(dimension, wanted): &(_, String)| value(dimension).is_ok_and(|found| found != *wanted);
            if (from..=to).contains(&day) && !only.as_ref().is_some_and(is_other) {
                let (key, project) = (by.iter().map(value).collect::<Result<_>>()?, row.text(1)?);
                groups.entry(key).or_insert((Totals::default(), project)).0 += Totals::read(row, Dimension::COUNT)?;
            }
            Ok(())
        })?;
        Ok(groups)
    }
}
