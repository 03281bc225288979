//! Each automation's editions, and when each ticker joined or left a watchlist.

use std::collections::BTreeSet;

use deskhand_events::{
    Name, StreamId, Time,
    automation::{Automation, Edition, Event, Listings, Timeline},
    market::Ticker,
    project::{self, Project},
};
use rusqlite::{Connection, Result, Row, params};

use crate::{
    Change, Table,
    sql::{Columns, Json, Micros, Statements, Text},
};

pub(super) struct Timelines;

impl Table for Timelines {
    fn schema(&self) -> &'static str {
        "CREATE TABLE automation_editions (
            project TEXT NOT NULL, name TEXT NOT NULL, at INTEGER NOT NULL, definition TEXT NOT NULL,
            sees_after TEXT NOT NULL);
        CREATE INDEX automation_editions_by_time ON automation_editions (project, name, at);
        CREATE TABLE watchlist_changes (
            project TEXT NOT NULL, name TEXT NOT NULL, at INTEGER NOT NULL, ticker TEXT NOT NULL,
            is_added INTEGER NOT NULL);
        CREATE INDEX watchlist_changes_by_time ON watchlist_changes (project, name, at);"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (stream, at) = (change.latest.stream, Micros(change.record.header.at));
        let (project, name) = (Text(&stream.project), Text(&stream.key));
        for event in change.of::<Project>().map_or(&[][..], |(_, events)| events) {
            let (list, after) = match event {
                project::Event::WatchlistSet { name, tickers } => {
                    (name, tickers.iter().filter_map(|ticker| ticker.parse().ok()).collect())
                }
                project::Event::WatchlistRemoved { name } => (name, BTreeSet::new()),
                _ => continue,
            };
            for ticker in after.symmetric_difference(&listed(db, &stream.project, list)?) {
                let row = params![project, Text(list), at, Text(ticker), after.contains(ticker)];
                db.run("INSERT INTO watchlist_changes VALUES (?, ?, ?, ?, ?)", row)?;
            }
        }
        let Some((automation, events)) = change.of::<Automation>() else { return Ok(()) };
        let edits = |event: &Event| {
            matches!(
                event,
                Event::AutomationSaved { .. } | Event::AutomationTurnedOn { .. } | Event::AutomationTurnedOff
            )
        };
        match &automation.definition {
            None => db.run("DELETE FROM automation_editions WHERE project = ? AND name = ?", params![project, name])?,
            Some(definition) if events.iter().any(edits) => {
                let row = params![project, name, at, Json(definition), Json(automation.sees_after)];
                db.run("INSERT INTO automation_editions VALUES (?, ?, ?, ?, ?)", row)?
            }
            Some(_) => 0,
        };
        Ok(())
    }
}

fn listed(db: &Connection, project: &Name, list: &Name) -> Result<BTreeSet<Ticker>> {
    let query = "SELECT tickers FROM watchlists WHERE project = ? AND name = ?";
    Ok(db.first(query, params![Text(project), Text(list)], |row| row.json(0))?.unwrap_or_default())
}

/// True to any time from `since` on.
pub fn timeline(db: &Connection, automation: &StreamId, since: Time) -> Result<Timeline> {
    let query = "SELECT at, definition, sees_after FROM automation_editions WHERE project = ?1 AND name = ?2 AND at >=
                 (SELECT coalesce(max(at), ?3) FROM automation_editions WHERE project = ?1 AND name = ?2 AND at <= ?3)
                 ORDER BY rowid";
    let edition = |row: &Row<'_>| Ok(Edition { at: row.time(0)?, definition: row.json(1)?, sees_after: row.json(2)? });
    let editions = db.all(query, params![Text(&automation.project), Text(&automation.key), Micros(since)], edition)?;
    let lists = editions.iter().filter_map(|edition| edition.definition.trigger.as_ref()?.watchlist.clone());
    let listings = |list: Name| {
        let query = "SELECT ticker, at, is_added FROM watchlist_changes WHERE project = ? AND name = ? AND at > ?
                     ORDER BY rowid";
        let mut listings = Listings { now: listed(db, &automation.project, &list)?, ..Listings::default() };
        db.all(query, params![Text(&automation.project), Text(&list), Micros(since)], |row| {
            listings.changes.entry(row.text(0)?).or_default().push((row.time(1)?, row.get(2)?));
            Ok(())
        })?;
        Ok((list, listings))
    };
    let watchlists = BTreeSet::from_iter(lists).into_iter().map(listings).collect::<Result<_>>()?;
    Ok(Timeline { editions, watchlists })
}
