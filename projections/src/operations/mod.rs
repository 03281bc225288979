//! The figures of the Operations page and of the metrics. No query here reads a row for each task.

mod table;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use deskhand_events::{
    Name, Position, Time,
    task::{PauseReason, State},
};
use rusqlite::{Connection, Result, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::table::{ALL_TIME, FAILED, FIRING, SELF_PAUSE};
use crate::{
    Table, ViewError, Views,
    spend::Totals,
    sql::{Columns, Json, Statements},
    tasks::{InboxItem, STATES},
};

/// The upper bounds of the latency bands. One more band holds what is slower.
pub const LATENCY_BOUNDS_MS: [u64; 14] =
    [10, 50, 100, 250, 500, 1000, 2000, 4000, 8000, 15_000, 30_000, 60_000, 120_000, 300_000];
const LONGEST_WAITS: usize = 10;
const UNREADABLE_LISTED: i64 = 100;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::<table::Sums>::default()]
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = OperationsFigures)]
pub struct Figures {
    /// How many tasks are in each state now.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub tasks: BTreeMap<State, u64>,
    /// The same, without those that ended before the period.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, u64>)]
    pub tasks_in_period: BTreeMap<State, u64>,
    /// How many are paused now, by reason.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub paused: BTreeMap<PauseReason, u64>,
    /// The oldest of what the inbox holds.
    pub longest_waits: Vec<InboxItem>,
    /// How often tasks paused themselves in the period, by reason.
    pub self_pauses: BTreeMap<String, u64>,
    /// Automations' receipts in the period, by outcome.
    pub firings: BTreeMap<String, u64>,
    /// The same, for each automation.
    #[serde(default)]
    pub firings_by_automation: Vec<FiringCount>,
    /// Each hour of the period that had a call.
    pub spend: Vec<HourOfSpend>,
    pub models: Vec<ModelFigures>,
    pub projections: ProjectionFigures,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FiringCount {
    pub project: Name,
    pub automation: Name,
    pub outcome: String,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HourOfSpend {
    /// The start of the hour.
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelFigures {
    pub model: Name,
    #[serde(flatten)]
    pub totals: Totals,
    pub errors: u64,
    /// Of the calls that were answered. The percentiles are estimated from bands.
    pub mean_ms: Option<u64>,
    pub p50_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    #[serde(skip)]
    pub latency: Latency,
}

#[derive(Clone, Debug, Default)]
pub struct Latency {
    /// The calls in each band of [`LATENCY_BOUNDS_MS`].
    pub bands: [u64; LATENCY_BOUNDS_MS.len() + 1],
    pub total_ms: u64,
}

impl Latency {
    pub fn count(&self) -> u64 {
        self.bands.iter().sum()
    }

    /// Takes the calls of a band to be spread evenly over it.
    fn percentile(&self, percent: u64) -> Option<u64> {
        let mut rank = (self.count() * percent).div_ceil(100);
        for (band, &calls) in self.bands.iter().enumerate().filter(|(_, calls)| **calls > 0) {
            if rank <= calls {
                let low = band.checked_sub(1).map_or(0, |below| LATENCY_BOUNDS_MS[below]);
                return Some(
                    LATENCY_BOUNDS_MS.get(band).map_or(low, |high| low + (high - low) * (2 * rank - 1) / (2 * calls)),
                );
            }
            rank -= calls;
        }
        None
    }
}

/// Of the node that answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ProjectionFigures {
    pub position: Position,
    /// Records that are in the log and not yet in the views.
    pub lag: u64,
    /// Streams that cannot be folded, each with the reason. At most 100 are listed.
    pub unreadable: BTreeMap<String, String>,
}

impl Views {
    /// Figures over these projects, from the hour of `since` on. Without it they cover all time, and `spend` is empty.
    pub async fn figures(&self, projects: Vec<Name>, since: Option<Time>) -> Result<Figures, ViewError> {
        // Taken first, because the queries below wait for a commit.
        let (position, lag) = (self.position(), self.lag());
        let longest_waits = self.inbox(projects.clone(), None, LONGEST_WAITS).await?.items;
        let hours = since.map_or((ALL_TIME, ALL_TIME), |since| (table::hour(since), i64::MAX));
        self.read_up_to(position.sequence(), move |db| {
            let scope = Scope { db, projects: Json(projects), hours };
            let projections = ProjectionFigures { position, lag, unreadable: scope.unreadable()? };
            let mut figures = Figures { longest_waits, projections, ..Figures::default() };
            scope.add_tasks(&mut figures)?;
            scope.add_calls(&mut figures)?;
            (figures.self_pauses, figures.firings) = (scope.counts(SELF_PAUSE)?, scope.counts(FIRING)?);
            figures.firings_by_automation = scope.firings()?;
            Ok(figures)
        })
        .await
    }
}

struct Scope<'a> {
    db: &'a Connection,
    projects: Json<Vec<Name>>,
    /// The first and the last.
    hours: (i64, i64),
}

impl Scope<'_> {
    fn add_tasks(&self, figures: &mut Figures) -> Result<()> {
        figures.tasks = STATES.into_iter().map(|state| (state, 0)).collect();
        figures.tasks_in_period = figures.tasks.clone();
        let sql = "SELECT state, pause_reason, sum(count), sum(count * (hour >= ?)) FROM task_counts
                   WHERE project IN (SELECT value FROM json_each(?)) AND count > 0 GROUP BY state, pause_reason";
        self.db
            .all(sql, params![self.hours.0, self.projects], |row| {
                let (state, count) = (row.word(0)?, row.unsigned(2)?);
                *figures.tasks.entry(state).or_default() += count;
                *figures.tasks_in_period.entry(state).or_default() += row.unsigned(3)?;
                if state == State::Paused {
                    *figures.paused.entry(row.word(1)?).or_default() += count;
                }
                Ok(())
            })
            .map(drop)
    }

    fn add_calls(&self, figures: &mut Figures) -> Result<()> {
        let mut hours = BTreeMap::<i64, Totals>::new();
        let mut models = BTreeMap::<Name, (Totals, u64, Latency)>::new();
        let sql =
            "SELECT * FROM model_calls WHERE hour BETWEEN ? AND ? AND +project IN (SELECT value FROM json_each(?))";
        self.db.all(sql, params![self.hours.0, self.hours.1, self.projects], |row| {
            let (band, totals) = (row.get::<_, i64>(3)?, Totals::read(row, 5)?);
            *hours.entry(row.get(0)?).or_default() += totals;
            let (sum, errors, latency) = models.entry(row.text(2)?).or_default();
            *sum += totals;
            if band == FAILED {
                *errors += totals.calls;
            } else if let Some(calls) = usize::try_from(band).ok().and_then(|band| latency.bands.get_mut(band)) {
                *calls += totals.calls;
                latency.total_ms = latency.total_ms.saturating_add(row.unsigned(4)?);
            }
            Ok(())
        })?;
        hours.remove(&ALL_TIME);
        let hour = |(hour, totals): (i64, _)| Some(HourOfSpend { at: Time::from_timestamp(hour * 3600, 0)?, totals });
        figures.spend = hours.into_iter().filter_map(hour).collect();
        let model = |(model, (totals, errors, latency)): (_, (_, _, Latency))| ModelFigures {
            model,
            totals,
            errors,
            mean_ms: latency.total_ms.checked_div(latency.count()),
            p50_ms: latency.percentile(50),
            p95_ms: latency.percentile(95),
            latency,
        };
        figures.models = models.into_iter().map(model).collect();
        Ok(())
    }

    fn counts(&self, subject: &str) -> Result<BTreeMap<String, u64>> {
        let sql = "SELECT outcome, sum(count) FROM counts
                   WHERE hour BETWEEN ? AND ? AND +project IN (SELECT value FROM json_each(?)) AND subject = ?
                   GROUP BY outcome";
        let values = params![self.hours.0, self.hours.1, self.projects, subject];
        Ok(self.db.all(sql, values, |row| Ok((row.get(0)?, row.unsigned(1)?)))?.into_iter().collect())
    }

    fn firings(&self) -> Result<Vec<FiringCount>> {
        let sql = "SELECT project, automation, outcome, sum(count) FROM counts
                   WHERE hour BETWEEN ? AND ? AND +project IN (SELECT value FROM json_each(?)) AND subject = ?
                   GROUP BY project, automation, outcome";
        self.db.all(sql, params![self.hours.0, self.hours.1, self.projects, FIRING], |row| {
            Ok(FiringCount {
                project: row.text(0)?,
                automation: row.text(1)?,
                outcome: row.get(2)?,
                count: row.unsigned(3)?,
            })
        })
    }

    fn unreadable(&self) -> Result<BTreeMap<String, String>> {
        let sql =
            "SELECT concat_ws('.', project, kind, key), reason FROM unreadable CROSS JOIN streams ON number = stream
                   WHERE project = '_' OR project IN (SELECT value FROM json_each(?)) LIMIT ?";
        let streams =
            self.db.all(sql, params![self.projects, UNREADABLE_LISTED], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(streams.into_iter().collect())
    }
}
