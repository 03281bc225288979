//! Events other than prices: a row for each, however often it arrived.

use deskhand_events::{
    Id, Time,
    market::{Batch, EventKind, MarketEvent, Ticker},
};
use deskhand_log::LogError;
use rusqlite::{Connection, OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Entry, History, damaged};
use crate::store::packed::nanos;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = RecordedMarketEvent)]
pub struct Recorded {
    pub event: MarketEvent,
    pub source: String,
    #[schema(value_type = String, format = DateTime)]
    pub arrived: Time,
    /// Orders events by their own time, and then by arrival.
    #[serde(skip)]
    pub place: (i64, i64),
}

impl Recorded {
    /// The place just after every event up to and at `at`.
    pub fn place_after(at: Option<Time>) -> (i64, i64) {
        (at.map_or(i64::MAX, nanos), i64::MAX)
    }

    /// From the columns `at, id, arrived, source, event`.
    pub(super) fn from_row(row: &Row<'_>) -> Result<Self, LogError> {
        Ok(Self {
            place: (row.get(0)?, row.get(1)?),
            arrived: Time::from_timestamp_nanos(row.get(2)?),
            source: row.get(3)?,
            event: parse(&row.get::<_, String>(4)?)?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Novelty {
    New,
    Known,
    /// Tells more about a recorded event, without contradicting it.
    Extends,
    /// Gives a different close, split or dividend for a recorded day.
    Replaces,
}

pub(super) fn parse(json: &str) -> Result<MarketEvent, LogError> {
    serde_json::from_str(json).map_err(|_| damaged())
}

fn json(event: &MarketEvent) -> String {
    serde_json::to_string(event).expect("market events have only string keys")
}

/// Two events with one key are one event. A ticker has one close, one split and one dividend a day.
pub(super) fn key(event: &MarketEvent) -> String {
    let (kind, tickers) = (event.kind(), event.tickers());
    match (event, event.id()) {
        (MarketEvent::DailyBar(_) | MarketEvent::Split(_) | MarketEvent::Dividend(_), _) => {
            format!("{kind} {} {}", tickers[0], tickers[0].venue().date_of(event.at()))
        }
        (_, Some(id)) => Id::derive(format_args!("{kind} {tickers:?} {id}")).to_string(),
        (_, None) => Id::derive(json(event)).to_string(),
    }
}

pub(super) fn novelty(connection: &Connection, event: &MarketEvent) -> Result<Novelty, LogError> {
    let mut query = connection.prepare_cached("SELECT event FROM events WHERE key = ?1")?;
    let Some(recorded) = query.query_row([key(event)], |row| row.get::<_, String>(0)).optional()? else {
        return Ok(Novelty::New);
    };
    Ok(match (&parse(&recorded)?, event) {
        (MarketEvent::DailyBar(old), MarketEvent::DailyBar(new)) if old.close != new.close => Novelty::Replaces,
        (MarketEvent::DailyBar(old), MarketEvent::DailyBar(new)) if new.adjusted && !old.adjusted => Novelty::Extends,
        (MarketEvent::Split(old), MarketEvent::Split(new)) if old.from * new.to != new.from * old.to => {
            Novelty::Replaces
        }
        (MarketEvent::Dividend(old), MarketEvent::Dividend(new)) if old.amount != new.amount => Novelty::Replaces,
        (MarketEvent::Sec8k(old), MarketEvent::Sec8k(new)) if new.text.is_some() && old.text.is_none() => {
            Novelty::Extends
        }
        _ => Novelty::Known,
    })
}

pub(super) fn store(writer: &Connection, event: &MarketEvent, batch: &Batch, entry: Entry) -> Result<(), LogError> {
    let (key, novelty) = (key(event), novelty(writer, event)?);
    let (Entry { place, arrived, .. }, sequence, mode) = (entry, entry.batch.cast_signed(), batch.mode as u8);
    if novelty != Novelty::New {
        let first = "INSERT OR IGNORE INTO repeats SELECT key, arrived, batch, place, mode, event FROM events
                     WHERE key = ?1 AND (batch, place) < (?2, ?3)";
        writer.prepare_cached(first)?.execute((&key, sequence, place))?;
        // After a crash, batches that are indexed already come again.
        let this = "INSERT OR IGNORE INTO repeats SELECT key, ?4, ?2, ?3, ?5, ?6 FROM events
                    WHERE key = ?1 AND (batch, place) < (?2, ?3)";
        let is_later = writer.prepare_cached(this)?.execute((&key, sequence, place, arrived, mode, json(event)))? > 0;
        if !is_later || novelty == Novelty::Known {
            return Ok(());
        }
        writer.prepare_cached("DELETE FROM events WHERE key = ?1")?.execute([&key])?;
    }
    let (kind, at) = (event.kind().as_str(), nanos(event.at()));
    let mut insert = writer.prepare_cached("INSERT INTO events VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)")?;
    let id = insert.insert((key, kind, at, arrived, &batch.source, sequence, place, mode, json(event)))?;
    let mut mention = writer.prepare_cached("INSERT OR IGNORE INTO mentions VALUES (?1, ?2, ?3, ?4)")?;
    for ticker in event.tickers() {
        mention.execute((ticker.as_str(), kind, at, id))?;
    }
    Ok(())
}

impl History {
    pub fn latest(
        &self,
        ticker: Option<Ticker>,
        kinds: &[EventKind],
        before: (i64, i64),
        limit: usize,
    ) -> Result<Vec<Recorded>, LogError> {
        let sql = match ticker {
            Some(_) => {
                "SELECT m.at, m.id, arrived, source, event FROM mentions m JOIN events USING (id)
                 WHERE ticker = ?1 AND m.kind = ?2 AND (m.at, m.id) < (?3, ?4) ORDER BY m.at DESC, m.id DESC LIMIT ?5"
            }
            None => {
                "SELECT at, id, arrived, source, event FROM events
                 WHERE kind = ?2 AND (at, id) < (?3, ?4) ORDER BY at DESC, id DESC LIMIT ?5"
            }
        };
        self.read(|reader| {
            let mut query = reader.prepare_cached(sql)?;
            let mut found = Vec::new();
            for kind in kinds {
                let values = (ticker.as_ref().map(Ticker::as_str), kind.as_str(), before.0, before.1, limit as i64);
                for recorded in query.query_and_then(values, Recorded::from_row)? {
                    found.push(recorded?);
                }
            }
            found.sort_by_key(|recorded| std::cmp::Reverse(recorded.place));
            found.truncate(limit);
            Ok(found)
        })
    }
}
