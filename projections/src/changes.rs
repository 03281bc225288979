//! Who changed access and settings, and when.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Kind, Name, Position, StreamId,
    automation::{self, Automation},
    erasure::{self, Erasures},
    meter::{self, Cap, Meter},
    outbox::{self, Outbox},
    project::{self, Project},
    session::{self, Session},
    workspace::{self, TokenKind, Workspace},
};
use rusqlite::{Connection, Result, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    Change, Slice, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Json, Micros, Statements, Text, Unsigned},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SettingChange {
    pub position: Position,
    pub at: DateTime<Utc>,
    /// `null` if Deskhand made it, as when single sign-on gives a role.
    pub by: Option<Name>,
    /// The event's.
    #[serde(rename = "type")]
    pub kind: String,
    /// What was changed, such as `agent analyst`.
    pub subject: String,
    /// What it became.
    pub details: Value,
}

pub(crate) struct Changes;

impl Table for Changes {
    fn schema(&self) -> &'static str {
        "CREATE TABLE changes (
            position INTEGER PRIMARY KEY, at INTEGER NOT NULL, person TEXT, kind TEXT NOT NULL, subject TEXT NOT NULL,
            details TEXT NOT NULL, project TEXT NOT NULL
        );
        CREATE INDEX changes_by_project ON changes (project);
        CREATE TABLE subscribed_in (subscription TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (header, stream) = (&change.record.header, change.latest.stream);
        if stream.kind == Kind::Task {
            return Ok(());
        }
        let add = |position: Position, project: &Name, subject: &str, mut event: Value| {
            event["data"].as_object_mut().map(|fields| ["hash", "market_end", "log_end"].map(|it| fields.remove(it)));
            let (by, kind) = (header.origin.by.person().map(Name::as_str), event["type"].as_str());
            let row = params![
                Unsigned(position.0),
                Micros(header.at),
                by,
                kind,
                subject,
                Json(&event["data"]),
                Text(project)
            ];
            db.run("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", row).map(drop)
        };
        let own = |position, event| {
            add(position, &stream.project, &format!("{} {}", stream.kind.as_str(), stream.key), event)
        };

        for (position, event) in change.events::<Workspace>() {
            use workspace::Event::{LinkRedeemed, TokenExpired, TokenIssued};
            let data = json!(event);
            let person = data["data"]["person"].as_str().or(data["data"]["token"]["person"].as_str());
            let subject = person.map_or("workspace".into(), |person| format!("person {person}"));
            match event {
                TokenExpired { .. } | LinkRedeemed { .. } => {}
                TokenIssued { token: workspace::Token { kind: TokenKind::Task { project, .. }, .. }, .. } => {
                    add(position, project, &subject, data)?;
                }
                _ => add(position, &stream.project, &subject, data)?,
            }
        }
        for (position, event) in change.events::<Project>() {
            use project::Event::{FileRemoved, FileUploaded, MemberRemoved, MemberSet, SourceKept, VersionsErased};
            use project::Event::{WatchlistRemoved, WatchlistSet};
            let subject = match event {
                // A skill tells every agent what to do.
                FileUploaded { path, .. } | FileRemoved { path } if path.starts_with("skills/") => {
                    format!("file {path}")
                }
                FileUploaded { .. } | FileRemoved { .. } | VersionsErased { .. } | SourceKept(_) => continue,
                MemberSet { person, .. } | MemberRemoved { person } => format!("member {person}"),
                WatchlistSet { name, .. } | WatchlistRemoved { name } => format!("watchlist {name}"),
                _ => format!("project {}", stream.key),
            };
            add(position, &stream.project, &subject, json!(event))?;
        }
        for (position, event) in change.events::<Session>().filter(|_| stream.kind != Kind::Side) {
            if matches!(event, session::Event::SessionDefined(_) | session::Event::SessionRemoved) {
                own(position, json!(event))?;
            }
        }
        for (position, event) in change.events::<Automation>() {
            use automation::Event::{AutomationRemoved, AutomationSaved, AutomationTurnedOff, AutomationTurnedOn};
            if matches!(
                event,
                AutomationSaved { .. } | AutomationTurnedOn { .. } | AutomationTurnedOff | AutomationRemoved
            ) {
                own(position, json!(event))?;
            }
        }
        for (position, event) in change.events::<Meter>() {
            if let meter::Event::CapSet { limit, .. } = event {
                add(
                    position,
                    &stream.project,
                    &cap_of(stream, db)?,
                    json!({"type": "cap_set", "data": {"limit": limit}}),
                )?;
            }
        }
        for (position, event) in change.events::<Erasures>() {
            match event {
                erasure::Event::RetentionSet { project, .. } => add(position, project, "retention", json!(event))?,
                erasure::Event::ErasureOrdered(order) => {
                    add(position, &order.project, &order.subject.to_string(), json!(event))?
                }
                erasure::Event::ErasureScoped { .. } | erasure::Event::ErasureFinished { .. } => {}
            }
        }
        for (position, event) in change.events::<Outbox>() {
            let (mut data, named) = (json!(event), |id: &Id| format!("subscription {id}"));
            match event {
                outbox::Event::SubscriptionSaved { subscription, project, terms, .. } => {
                    db.run("REPLACE INTO subscribed_in VALUES (?, ?)", (Text(subscription), Text(project)))?;
                    data["data"]["terms"]["to"] = json!(terms.to.without_secret());
                    add(position, project, &named(subscription), data)?;
                }
                outbox::Event::SubscriptionRemoved { subscription } => {
                    let sql = "DELETE FROM subscribed_in WHERE subscription = ? RETURNING project";
                    if let Some(project) = db.first(sql, [Text(subscription)], |row| row.text(0))? {
                        add(position, &project, &named(subscription), data)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn cap_of(meter: &StreamId, db: &Connection) -> Result<String> {
    if *meter == Cap::DailyRequests.stream() {
        return Ok("daily requests".into());
    }
    let names: Vec<Name> =
        db.all("SELECT name FROM automations WHERE project = ?", [Text(&meter.project)], |row| row.text(0))?;
    let capped = names.into_iter().find(|automation| {
        Cap::AutomationMonth { project: meter.project.clone(), automation: automation.clone() }.stream() == *meter
    });
    Ok(capped.map_or("monthly cap".into(), |automation| format!("monthly cap of automation {automation}")))
}

impl Views {
    /// Of a project, or of the workspace's own scope. The newest come first.
    pub async fn changes(
        &self,
        project: &Name,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<SettingChange>, ViewError> {
        let sql = "SELECT * FROM changes WHERE project = ? AND position < ? ORDER BY position DESC LIMIT ?";
        let values = (Text(project.clone()), Unsigned(cursor.unwrap_or(u64::MAX)), one_more(limit));
        let read = |row: &Row<'_>| {
            let (position, at, by) = (Position(row.unsigned(0)?), row.time(1)?, row.optional_text(2)?);
            Ok((
                position.0,
                SettingChange { position, at, by, kind: row.get(3)?, subject: row.get(4)?, details: row.json(5)? },
            ))
        };
        Ok(Slice::cut(self.read(move |db| db.all(sql, values, read)).await?, limit))
    }
}
