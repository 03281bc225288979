//! Running sums for each quarter of an hour, which is fine enough for the midnight of every time zone.

use std::collections::HashMap;

use deskhand_events::{
    Kind, Time,
    task::{Event, Task},
};
use rusqlite::{Connection, Result, ToSql, params_from_iter};

use super::{Dimension, Totals, totals};
use crate::{Change, Table, sql::Statements};

const QUARTER_SECONDS: i64 = 900;

pub(super) fn quarter(at: Time) -> i64 {
    at.timestamp().div_euclid(QUARTER_SECONDS)
}

pub(super) fn start_of(quarter: i64) -> Time {
    Time::from_timestamp(quarter.saturating_mul(QUARTER_SECONDS), 0).unwrap_or_default()
}

/// `task_spend` has the same sums for each task. `spend` leaves `task` empty, and so does not grow with their number.
#[derive(Default)]
pub(super) struct Spend {
    /// By quarter, and by each dimension but the day.
    unsaved: HashMap<(i64, [String; Dimension::COUNT - 1]), Totals>,
}

macro_rules! sums {
    (create $table:literal) => {
        concat!(
            "CREATE TABLE ", $table, " (quarter INTEGER, project TEXT, person TEXT, agent TEXT, model TEXT,
             automation TEXT, ticker TEXT, provider_model TEXT, channel TEXT, task TEXT, ", totals!(columns), ",
             PRIMARY KEY (quarter, project, person, agent, model, automation, ticker, provider_model, channel, task))
             WITHOUT ROWID;"
        )
    };
    (add to $table:literal) => {
        concat!(
            "INSERT INTO ", $table, " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET ", totals!(added)
        )
    };
}

impl Table for Spend {
    fn schema(&self) -> &'static str {
        concat!(sums!(create "spend"), sums!(create "task_spend"))
    }

    fn apply(&mut self, change: &Change<'_>, _: &Connection) -> Result<()> {
        let Some((task, events)) = change.of::<Task>() else { return Ok(()) };
        let (spec, firing) = (&task.spec, task.spec.firing());
        for event in events {
            let Event::CallSettled(call) = event else { continue };
            let names = [
                change.latest.stream.project.to_string(),
                spec.runner.to_string(),
                call.agent.to_string(),
                call.model.to_string(),
                firing.map(|firing| firing.automation.to_string()).unwrap_or_default(),
                firing.and_then(|firing| firing.ticker.clone()).unwrap_or_default(),
                call.provider_model.clone().unwrap_or_default(),
                if spec.session.kind == Kind::Channel { spec.session.key.to_string() } else { String::new() },
                spec.root().to_string(),
            ];
            *self.unsaved.entry((quarter(change.record.header.at), names)).or_default() += Totals::of(call);
        }
        Ok(())
    }

    fn flush(&mut self, db: &Connection) -> Result<()> {
        let add = |sql, quarter: i64, names: &[String], totals: Totals| {
            let sums = totals.columns();
            let key = [&quarter as &dyn ToSql].into_iter().chain(names.iter().map(|name| name as &dyn ToSql));
            db.run(sql, params_from_iter(key.chain(sums.iter().map(|sum| sum as &dyn ToSql))))
        };
        let mut without_task = HashMap::<_, Totals>::new();
        for ((quarter, mut names), totals) in self.unsaved.drain() {
            add(sums!(add to "task_spend"), quarter, &names, totals)?;
            names[Dimension::Task as usize - 1].clear();
            *without_task.entry((quarter, names)).or_default() += totals;
        }
        for ((quarter, names), totals) in without_task {
            add(sums!(add to "spend"), quarter, &names, totals)?;
        }
        Ok(())
    }
}
