//! The rows behind lists of automations and receipts, and the feed of changes that keeps the matcher's index fresh.

mod timeline;

use std::collections::BTreeSet;

use chrono::TimeDelta;
use deskhand_events::{
    Id, Kind, Name, StreamId, Time,
    automation::{
        Automation, AutomationDefinition, Event, Move, Outcome, Period, Place, Reason, Receipt, Source, Trigger,
    },
    market::{MarketEvent, Ticker},
    project::{self, Project},
};
use rusqlite::{Connection, Result, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::timeline::timeline;
use crate::{
    Change, Table,
    sql::{Columns, Json, Micros, Statements, Text, Unsigned, Word},
};

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    // The timeline compares a watchlist with its row from before the change.
    vec![Box::new(timeline::Timelines), Box::new(Automations)]
}

struct Automations;

impl Table for Automations {
    /// A removed automation or watchlist keeps an empty row, which tells the matcher of the removal.
    fn schema(&self) -> &'static str {
        "CREATE TABLE automations (
            project TEXT NOT NULL, name TEXT NOT NULL, changed INTEGER NOT NULL,
            definition TEXT, sees_after TEXT NOT NULL, followed_ticker TEXT, planned_at INTEGER NOT NULL,
            PRIMARY KEY (project, name));
        CREATE INDEX automations_by_change ON automations (changed);
        CREATE INDEX automations_by_plan ON automations (planned_at) WHERE definition IS NOT NULL;
        CREATE INDEX automations_by_source ON automations (definition ->> '$.trigger.source');
        CREATE INDEX automations_by_ticker ON automations (followed_ticker) WHERE followed_ticker IS NOT NULL;
        CREATE TABLE watchlists (
            project TEXT NOT NULL, name TEXT NOT NULL, changed INTEGER NOT NULL, tickers TEXT NOT NULL,
            PRIMARY KEY (project, name));
        CREATE INDEX watchlists_by_change ON watchlists (changed);
        CREATE TABLE receipts (
            position INTEGER PRIMARY KEY, project TEXT NOT NULL, automation TEXT NOT NULL, firing TEXT NOT NULL,
            outcome TEXT NOT NULL, at INTEGER NOT NULL, decided_at INTEGER NOT NULL, ticker TEXT,
            receipt TEXT NOT NULL);
        CREATE INDEX receipts_by_automation ON receipts (project, automation, position);
        CREATE INDEX receipts_by_outcome ON receipts (project, automation, outcome, position);
        CREATE INDEX receipts_by_time ON receipts (project, automation, at, ticker);"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (stream, changed) = (change.latest.stream, Unsigned(change.record.sequence));
        let (project, name) = (Text(&stream.project), Text(&stream.key));
        for event in change.of::<Project>().map_or(&[][..], |(_, events)| events) {
            let (watchlist, tickers) = match event {
                project::Event::WatchlistSet { name, tickers } => (name, tickers),
                project::Event::WatchlistRemoved { name } => (name, &BTreeSet::new()),
                _ => continue,
            };
            let row = params![project, Text(watchlist), changed, Json(tickers)];
            db.run("REPLACE INTO watchlists VALUES (?, ?, ?, ?)", row)?;
        }
        let Some((automation, events)) = change.of::<Automation>() else { return Ok(()) };
        for (index, event) in events.iter().enumerate() {
            match event {
                Event::FiringDecided(receipt) => {
                    let (position, decided_at) = (Unsigned(change.record.position(index).0), change.record.header.at);
                    let (firing, outcome, at) = (Text(receipt.firing), receipt.outcome.as_str(), receipt.reason.at());
                    let row = params![
                        position,
                        project,
                        name,
                        firing,
                        outcome,
                        Micros(at),
                        Micros(decided_at),
                        receipt.reason.ticker().map(Text),
                        Json(receipt)
                    ];
                    db.run("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
                }
                Event::AutomationSaved { .. }
                | Event::AutomationTurnedOn { .. }
                | Event::AutomationTurnedOff
                | Event::AutomationRemoved => {
                    let definition = automation.definition.as_ref();
                    let ticker =
                        definition.filter(|saved| saved.enabled).and_then(|saved| saved.trigger.as_ref()?.ticker);
                    let row = params![
                        project,
                        name,
                        changed,
                        definition.map(Json),
                        Json(automation.sees_after),
                        ticker.map(Text),
                        Micros(automation.planned_at)
                    ];
                    db.run("REPLACE INTO automations VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
                    if definition.is_none() {
                        db.run("DELETE FROM receipts WHERE project = ? AND automation = ?", params![project, name])?;
                    }
                }
                Event::NextTimeSet { .. } => {
                    let row = params![Micros(automation.planned_at), project, name];
                    db.run("UPDATE automations SET planned_at = ? WHERE project = ? AND name = ?", row)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The names of a project's automations that sort after `after`.
pub fn names(db: &Connection, project: &Name, after: &str, limit: usize) -> Result<Vec<Name>> {
    db.all(
        "SELECT name FROM automations WHERE project = ? AND name > ? AND definition IS NOT NULL ORDER BY name LIMIT ?",
        params![Text(project), after, Unsigned(limit as u64)],
        |row| row.text(0),
    )
}

/// The automations that were last planned at a later time than `time`, in all projects.
pub fn planned_after(db: &Connection, time: Time) -> Result<Vec<StreamId>> {
    db.all(
        "SELECT project, name FROM automations WHERE planned_at > ? AND definition IS NOT NULL",
        [Micros(time)],
        stream,
    )
}

/// The automations that are on, in all projects.
pub fn enabled(db: &Connection) -> Result<Vec<StreamId>> {
    db.all("SELECT project, name FROM automations WHERE definition ->> 'enabled' ORDER BY 1, 2", [], stream)
}

/// The names of a project's automations whose `agent`, `channel` or `trigger.watchlist` is `name`.
pub fn using(db: &Connection, project: &Name, field: &str, name: &Name) -> Result<Vec<Name>> {
    let query = "SELECT name FROM automations WHERE project = ? AND definition ->> ('$.' || ?) = ? ORDER BY name";
    db.all(query, params![Text(project), field, Text(name)], |row| row.text(0))
}

fn stream(row: &Row<'_>) -> Result<StreamId> {
    Ok(StreamId::new(&row.text(0)?, Kind::Automation, row.text::<Name>(1)?))
}

/// The tickers of every watchlist and of every trigger that is on, in all projects.
pub fn followed_tickers(db: &Connection) -> Result<BTreeSet<Ticker>> {
    let query = "SELECT followed_ticker FROM automations WHERE followed_ticker IS NOT NULL
                 UNION SELECT value FROM watchlists, json_each(tickers)";
    Ok(db.all(query, [], |row| row.text(0))?.into_iter().collect())
}

/// The triggers of this source that are on, in all projects.
pub fn triggers(db: &Connection, source: Source) -> Result<Vec<(StreamId, Trigger)>> {
    let query = "SELECT project, name, definition -> 'trigger' FROM automations
        WHERE definition ->> '$.trigger.source' = ? AND definition ->> 'enabled'";
    db.all(query, [Word(source)], |row| Ok((stream(row)?, row.json(2)?)))
}

/// The triggers and watchlists that changed after some point of the log.
pub struct Changes {
    /// `None` for one that is off or removed.
    pub automations: Vec<(StreamId, Option<AutomationDefinition>, Place)>,
    pub watchlists: Vec<(Name, Name, BTreeSet<Ticker>)>,
}

pub fn changes(db: &Connection, after_sequence: u64) -> Result<Changes> {
    let after = params![Unsigned(after_sequence)];
    let automation = |row: &Row<'_>| {
        let (definition, sees_after) = (row.get::<_, Option<Json<AutomationDefinition>>>(2)?, row.json(3)?);
        Ok((stream(row)?, definition.map(|Json(definition)| definition), sees_after))
    };
    let watchlist = |row: &Row<'_>| Ok((row.text(0)?, row.text(1)?, row.json(2)?));
    Ok(Changes {
        automations: db.all(
            "SELECT project, name, definition, sees_after FROM automations WHERE changed > ?",
            after,
            automation,
        )?,
        watchlists: db.all("SELECT project, name, tickers FROM watchlists WHERE changed > ?", after, watchlist)?,
    })
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = FiringReceipt)]
pub struct ReceiptView {
    pub position: u64,
    /// The time of the cause: the event's own, or when the schedule was due.
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    #[schema(value_type = String, format = DateTime)]
    pub decided_at: Time,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Id>,
    /// The same on a `queued` receipt and on the one that follows it.
    pub firing: Id,
    pub cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticker: Option<Ticker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<MarketEvent>,
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub movement: Option<Move>,
    pub replay: bool,
}

#[derive(Debug, Default)]
pub struct ReceiptFilter {
    pub outcome: Option<Outcome>,
    pub firing: Option<Id>,
    pub ticker: Option<Ticker>,
    /// Of the causes' own times.
    pub period: Period,
    pub newest_first: bool,
    /// The position of the last receipt of the page before.
    pub cursor: Option<u64>,
    pub limit: usize,
}

pub fn receipts(db: &Connection, automation: &StreamId, filter: &ReceiptFilter) -> Result<Vec<ReceiptView>> {
    let (beyond, order, start) = if filter.newest_first { ("<", "DESC", u64::MAX) } else { (">", "ASC", 0) };
    // SQLite would take the index that has the order, and read every receipt.
    let (index, narrowed) = match filter.outcome {
        _ if filter.period.from.or(filter.period.to).is_some() => ("receipts_by_time", ""),
        Some(_) => ("receipts_by_outcome", "AND outcome = ?4"),
        None => ("receipts_by_automation", ""),
    };
    let query = format!(
        "SELECT position, decided_at, receipt FROM receipts INDEXED BY {index}
         WHERE project = ?1 AND automation = ?2 {narrowed} AND position {beyond} ?3 AND (?4 IS NULL OR outcome = ?4)
           AND (?5 IS NULL OR firing = ?5) AND at BETWEEN ?6 AND ?7 AND (?8 IS NULL OR ticker = ?8)
         ORDER BY position {order} LIMIT ?9"
    );
    let values = params![
        Text(&automation.project),
        Text(&automation.key),
        Unsigned(filter.cursor.unwrap_or(start)),
        filter.outcome.map(Outcome::as_str),
        filter.firing.map(Text),
        Micros(filter.period.from.unwrap_or(Time::MIN_UTC)),
        Micros(filter.period.to.map_or(Time::MAX_UTC, |to| to - TimeDelta::nanoseconds(1))),
        filter.ticker.map(Text),
        Unsigned(filter.limit as u64),
    ];
    db.all(&query, values, |row| {
        let Receipt { firing, outcome, reason, detail } = row.json(2)?;
        let (at, cause, ticker, replay) = (reason.at(), reason.describe(), reason.ticker(), reason.is_replay());
        let (event, movement) = match reason {
            Reason::Market(evidence) => (Some(evidence.event), evidence.movement),
            Reason::Schedule { .. } | Reason::RunNow { .. } | Reason::Note(_) => (None, None),
        };
        let (position, decided_at) = (row.unsigned(0)?, row.time(1)?);
        let (task, detail) = ((outcome == Outcome::Fired).then_some(firing), Some(detail).filter(|it| !it.is_empty()));
        Ok(ReceiptView {
            position,
            at,
            decided_at,
            outcome,
            task,
            firing,
            cause,
            detail,
            ticker,
            event,
            movement,
            replay,
        })
    })
}
