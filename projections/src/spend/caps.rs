//! How much of each cap is used.

use chrono::{Datelike, Months, NaiveDate, NaiveTime};
use deskhand_events::{
    Credits, Name, Time,
    meter::{Cap, Meter},
};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Dimension, Totals};
use crate::{ViewError, Views, sql::Statements};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CapUse {
    pub kind: CapKind,
    /// Absent for a cap on the whole workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automation: Option<Name>,
    /// The present day or month, in UTC.
    pub period: String,
    /// Requests or whole credits. `null` is no cap.
    pub limit: Option<u64>,
    /// By calls that have ended.
    pub used: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CapKind {
    DailyRequests,
    MonthlyCredits,
}

fn scope(cap: &Cap) -> (Option<Name>, Option<Name>) {
    match cap.clone() {
        Cap::DailyRequests | Cap::WorkspaceMonth => (None, None),
        Cap::ProjectMonth { project } => (Some(project), None),
        Cap::AutomationMonth { project, automation } => (Some(project), Some(automation)),
    }
}

impl Views {
    pub async fn cap(&self, cap: &Cap, now: Time) -> Result<CapUse, ViewError> {
        let (used, limit) = (self.usage(cap, now).await?, self.state::<Meter>(&cap.stream())?.limit);
        let (kind, used) = match cap {
            Cap::DailyRequests => (CapKind::DailyRequests, used as f64),
            _ => (CapKind::MonthlyCredits, Credits(used).as_f64()),
        };
        let (project, automation) = scope(cap);
        Ok(CapUse { kind, project, automation, period: cap.measure().period(now), limit, used })
    }

    /// What counts toward the cap in the day or month of `at`: requests, or billionths of a credit.
    pub async fn usage(&self, cap: &Cap, at: Time) -> Result<u64, ViewError> {
        let (today, counts_requests) = (at.date_naive(), *cap == Cap::DailyRequests);
        let first = today.with_day(1).unwrap_or(today);
        let (from, before) =
            if counts_requests { (today, today.succ_opt()) } else { (first, first.checked_add_months(Months::new(1))) };
        let (project, automation) = scope(cap);
        self.read(move |db| {
            let midnight = |day: NaiveDate| super::table::quarter(day.and_time(NaiveTime::MIN).and_utc());
            let mut total = Totals::default();
            db.all(
                "SELECT * FROM spend WHERE quarter >= ?1 AND quarter < ?2
                 AND (?3 IS NULL OR project = ?3) AND (?4 IS NULL OR automation = ?4)",
                params![midnight(from), before.map(midnight), project.as_deref(), automation.as_deref()],
                |row| Totals::read(row, Dimension::COUNT).map(|totals| total += totals),
            )?;
            Ok(if counts_requests { total.calls } else { total.credits.0 })
        })
        .await
    }
}
