//! What was spent, kept as running sums so that a report costs the same however many tasks there were.

mod caps;
mod export;
mod totals;

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;
use deskhand_events::{
    Name,
    task::{Event, Task},
};
use rusqlite::{Connection, Result, ToSql, params, params_from_iter};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::totals::totals;
pub use self::{
    caps::{CapKind, CapUse},
    totals::{Tokens, Totals},
};
use crate::{
    Change, Table, ViewError, Views,
    sql::{Json, Statements, Text},
};

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::<Spend>::default()]
}

/// What a report can be broken down by. The order is that of the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SpendDimension)]
pub enum Dimension {
    /// In UTC.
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
}

impl Dimension {
    const COUNT: usize = 8;
    /// The columns of an export that names none.
    pub const EXPORTED: [Self; 7] =
        [Self::Day, Self::Project, Self::Person, Self::Agent, Self::Model, Self::Automation, Self::Ticker];
}

#[derive(Clone, Debug)]
pub struct SpendQuery {
    pub projects: Vec<Name>,
    /// Both days are included.
    pub from: NaiveDate,
    pub to: NaiveDate,
    pub by: Vec<Dimension>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SpendReport {
    pub from: NaiveDate,
    pub to: NaiveDate,
    pub by: Vec<Dimension>,
    /// In the order of their keys.
    pub rows: Vec<SpendRow>,
    pub total: Totals,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SpendRow {
    /// A value for each dimension in `by`. It is `null` for calls that had none.
    #[schema(value_type = HashMap<String, Option<String>>)]
    pub key: BTreeMap<Dimension, Option<String>>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    day: NaiveDate,
    project: Name,
    person: Name,
    agent: Name,
    model: Name,
    automation: Option<Name>,
    ticker: Option<String>,
    provider_model: Option<String>,
}

#[derive(Default)]
struct Spend {
    unsaved: HashMap<Key, Totals>,
}

impl Table for Spend {
    fn schema(&self) -> &'static str {
        concat!(
            "CREATE TABLE spend (day TEXT, project TEXT, person TEXT, agent TEXT, model TEXT, automation TEXT,
             ticker TEXT, provider_model TEXT, ",
            totals!(columns),
            ", PRIMARY KEY (day, project, person, agent, model, automation, ticker, provider_model)) WITHOUT ROWID"
        )
    }

    fn apply(&mut self, change: &Change<'_>, _: &Connection) -> Result<()> {
        let Some((task, events)) = change.of::<Task>() else { return Ok(()) };
        for event in events {
            let Event::CallSettled(call) = event else { continue };
            let key = Key {
                day: change.record.header.at.date_naive(),
                project: change.latest.stream.project.clone(),
                person: task.spec.runner.clone(),
                agent: call.agent.clone(),
                model: call.model.clone(),
                automation: task.spec.firing().map(|firing| firing.automation.clone()),
                ticker: task.spec.firing().and_then(|firing| firing.ticker.clone()),
                provider_model: call.provider_model.clone(),
            };
            *self.unsaved.entry(key).or_default() += Totals::of(call);
        }
        Ok(())
    }

    fn flush(&mut self, db: &Connection) -> Result<()> {
        let sql = concat!(
            "INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ",
            totals!(added)
        );
        for (key, totals) in self.unsaved.drain() {
            let (day, sums) = (key.day.to_string(), totals.columns());
            let (automation, ticker) = (key.automation.as_deref().unwrap_or_default(), key.ticker.unwrap_or_default());
            let provider_model = key.provider_model.unwrap_or_default();
            let names: [&str; Dimension::COUNT] =
                [&day, &key.project, &key.person, &key.agent, &key.model, automation, &ticker, &provider_model];
            let values = names.iter().map(|name| name as &dyn ToSql).chain(sums.iter().map(|sum| sum as &dyn ToSql));
            db.run(sql, params_from_iter(values))?;
        }
        Ok(())
    }
}

impl Views {
    pub async fn spend(&self, query: SpendQuery) -> Result<SpendReport, ViewError> {
        self.read(move |db| {
            let SpendQuery { projects, from, to, by } = query;
            let (mut groups, mut total) = (BTreeMap::<Vec<String>, Totals>::new(), Totals::default());
            // Summed here, because SQLite's own sum fails on overflow.
            db.all(
                "SELECT * FROM spend WHERE day BETWEEN ? AND ? AND +project IN (SELECT value FROM json_each(?))",
                params![Text(from), Text(to), Json(projects)],
                |row| {
                    let key = by.iter().map(|dimension| row.get(*dimension as usize)).collect::<Result<_>>()?;
                    let totals = Totals::read(row, Dimension::COUNT)?;
                    *groups.entry(key).or_default() += totals;
                    total += totals;
                    Ok(())
                },
            )?;
            let row = |(values, totals): (Vec<String>, _)| {
                let values = values.into_iter().map(|value| (!value.is_empty()).then_some(value));
                SpendRow { key: by.iter().copied().zip(values).collect(), totals }
            };
            Ok(SpendReport { from, to, rows: groups.into_iter().map(row).collect(), by, total })
        })
        .await
    }
}
