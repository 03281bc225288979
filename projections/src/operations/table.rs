//! Running sums of model calls, self-pauses and firings: one row for each hour, and one for all time.

use std::collections::HashMap;

use deskhand_events::{
    Name, Time,
    automation::{self, Automation},
    task::{self, CallOutcome, PauseReason, Task},
    word,
};
use rusqlite::{Connection, Result, ToSql, params, params_from_iter};

use super::LATENCY_BOUNDS_MS;
use crate::{
    Change, Table,
    spend::{Totals, totals},
    sql::{Statements, Unsigned},
};

/// Stands in the `hour` column of the rows that cover all time.
pub(super) const ALL_TIME: i64 = -1;
/// In the `band` column. A call that was answered has the index of its latency's bound instead.
pub(super) const FAILED: i64 = -1;
const CUT_SHORT: i64 = -2;
pub(super) const SELF_PAUSE: &str = "self_pause";
pub(super) const FIRING: &str = "firing";

pub(super) fn hour(at: Time) -> i64 {
    at.timestamp().div_euclid(3600).max(0)
}

#[derive(Default)]
pub(super) struct Sums {
    /// By hour, project, model and band. The number is the calls' duration in all.
    calls: HashMap<(i64, Name, Name, i64), (Totals, u64)>,
    /// By hour, project, subject, automation and outcome.
    counts: HashMap<(i64, Name, &'static str, String, String), u64>,
}

impl Table for Sums {
    fn schema(&self) -> &'static str {
        concat!(
            "CREATE TABLE model_calls (hour INTEGER, project TEXT, model TEXT, band INTEGER, duration_ms INTEGER, ",
            totals!(columns),
            ", PRIMARY KEY (hour, project, model, band)) WITHOUT ROWID;
            CREATE TABLE counts (
                hour INTEGER, project TEXT, subject TEXT, automation TEXT, outcome TEXT, count INTEGER NOT NULL,
                PRIMARY KEY (hour, project, subject, automation, outcome)
            ) WITHOUT ROWID"
        )
    }

    fn apply(&mut self, change: &Change<'_>, _: &Connection) -> Result<()> {
        let (hour, project) = (hour(change.record.header.at), &change.latest.stream.project);
        let mut count = |subject, automation: &str, outcome| {
            *self.counts.entry((hour, project.clone(), subject, automation.to_owned(), outcome)).or_default() += 1;
        };
        for (_, event) in change.events::<Automation>() {
            if let automation::Event::FiringDecided(receipt) = event {
                count(FIRING, &change.latest.stream.key, word(&receipt.outcome));
            }
        }
        let Some((task, events)) = change.of::<Task>() else { return Ok(()) };
        for event in events {
            match event {
                task::Event::TaskPaused(pause)
                    if pause.reason != PauseReason::Person && task.spec.parent().is_none() =>
                {
                    count(SELF_PAUSE, "", word(&pause.reason));
                }
                task::Event::CallSettled(call) => {
                    let band = match call.outcome {
                        CallOutcome::Replied(_) => {
                            LATENCY_BOUNDS_MS.partition_point(|bound| *bound < call.duration_ms) as i64
                        }
                        CallOutcome::Failed { .. } => FAILED,
                        CallOutcome::Aborted | CallOutcome::Lost => CUT_SHORT,
                    };
                    let (totals, duration_ms) =
                        self.calls.entry((hour, project.clone(), call.model.clone(), band)).or_default();
                    *totals += Totals::of(call);
                    *duration_ms = duration_ms.saturating_add(call.duration_ms);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn flush(&mut self, db: &Connection) -> Result<()> {
        let add_calls = concat!(
            "INSERT INTO model_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET duration_ms = duration_ms + excluded.duration_ms, ",
            totals!(added)
        );
        for ((hour, project, model, band), (totals, duration_ms)) in self.calls.drain() {
            for hour in [hour, ALL_TIME] {
                let (key, sums) =
                    (params![hour, project.as_str(), model.as_str(), band, Unsigned(duration_ms)], totals.columns());
                db.run(
                    add_calls,
                    params_from_iter(key.iter().copied().chain(sums.iter().map(|sum| sum as &dyn ToSql))),
                )?;
            }
        }
        for ((hour, project, subject, automation, outcome), count) in self.counts.drain() {
            for hour in [hour, ALL_TIME] {
                db.run(
                    "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?)
                     ON CONFLICT DO UPDATE SET count = count + excluded.count",
                    params![hour, project.as_str(), subject, automation, outcome, Unsigned(count)],
                )?;
            }
        }
        Ok(())
    }
}
