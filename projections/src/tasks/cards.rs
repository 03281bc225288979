//! Who asked for what, and who answered. A card is listed under its task and under each of that one's ancestors.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Name, Position, shorten,
    task::{Card, CardDecision, CardKind, Event, Task},
};
use rusqlite::{Connection, Result, Row};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    Change, Slice, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Json, Statements, Text, Unsigned},
};

const TEXT_CHARACTERS: usize = 500;
const ARGUMENTS_KEPT: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CardRecord {
    pub id: Id,
    pub position: Position,
    pub at: DateTime<Utc>,
    /// The task that opened it. Its timeline has the card whole.
    pub task: Id,
    pub agent: Option<Name>,
    pub kind: CardKind,
    pub tool: Option<String>,
    /// The card's title, or else the start of its text.
    pub title: Option<String>,
    /// Those of the call's arguments that are text, each cut to 500 characters.
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
    /// Absent while the card is open.
    pub closed: Option<CardClosing>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CardClosing {
    pub position: Position,
    pub at: DateTime<Utc>,
    pub by: Option<Name>,
    /// Absent if the card was withdrawn.
    pub decision: Option<CardDecision>,
    pub option: Option<String>,
    pub reason: Option<String>,
}

pub(super) struct Cards;

impl Table for Cards {
    fn schema(&self) -> &'static str {
        "CREATE TABLE cards (under TEXT, position INTEGER, id TEXT NOT NULL, opened TEXT NOT NULL, closed TEXT,
         PRIMARY KEY (under, position));
         CREATE INDEX cards_by_id ON cards (id)"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (header, Some(task)) = (&change.record.header, change.latest.of::<Task>()) else { return Ok(()) };
        for (position, event) in change.events::<Task>() {
            let (card, answer) = match event {
                Event::CardOpened { card, .. } => {
                    let record = CardRecord::new(card, task, position);
                    let ancestors = task.spec.lineage().into_iter().flat_map(|lineage| &lineage.ancestors);
                    for under in ancestors.chain([&task.spec.id]) {
                        let row = (Text(under), Unsigned(position.0), Text(card.id), Json(&record));
                        db.run("INSERT INTO cards VALUES (?, ?, ?, ?, NULL)", row)?;
                    }
                    continue;
                }
                Event::CardAnswered { card, answer } => (card, Some(answer)),
                Event::CardWithdrawn { card } => (card, None),
                _ => continue,
            };
            let closing = CardClosing {
                position,
                at: header.at,
                by: header.origin.by.person().cloned(),
                decision: answer.map(|answer| answer.decision),
                option: answer.and_then(|answer| answer.option.clone()),
                reason: answer.and_then(|answer| answer.reason.clone()),
            };
            db.run("UPDATE cards SET closed = ? WHERE id = ? AND closed IS NULL", (Json(closing), Text(card)))?;
        }
        Ok(())
    }
}

impl CardRecord {
    fn new(card: &Card, task: &Task, position: Position) -> Self {
        let cut = |text: &str| shorten(text, TEXT_CHARACTERS);
        let given = card.arguments.iter().filter_map(Value::as_object).flatten();
        let texts = given.filter_map(|(name, value)| Some((cut(name), cut(value.as_str()?).into())));
        Self {
            id: card.id,
            position,
            at: card.opened_at,
            task: task.spec.id,
            agent: task.spec.agent.clone(),
            kind: card.kind,
            tool: card.tool.clone(),
            title: card.title.as_deref().or(card.summary.as_deref()).map(cut),
            arguments: texts.take(ARGUMENTS_KEPT).collect(),
            closed: None,
        }
    }

    fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self { closed: row.get::<_, Option<Json<_>>>(1)?.map(|Json(closing)| closing), ..row.json(0)? })
    }
}

pub(crate) fn card_record(db: &Connection, card: Id) -> Result<Option<CardRecord>> {
    db.first("SELECT opened, closed FROM cards WHERE id = ?", [Text(card)], CardRecord::read)
}

impl Views {
    /// The cards of a task and of its descendants, oldest first.
    pub async fn cards(&self, task: Id, cursor: Option<u64>, limit: usize) -> Result<Slice<CardRecord>, ViewError> {
        let sql = "SELECT opened, closed FROM cards WHERE under = ? AND position > ? ORDER BY position LIMIT ?";
        let values = (Text(task), Unsigned(cursor.unwrap_or(0)), one_more(limit));
        let cards = self.read(move |db| db.all(sql, values, CardRecord::read)).await?;
        Ok(Slice::cut(cards.into_iter().map(|card| (card.position.0, card)).collect(), limit))
    }
}
