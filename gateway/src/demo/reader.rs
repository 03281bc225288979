//! Someone with no account, who is sent the desk's notes by webhook.

use std::time::Duration;

use console::Style;
use deskhand_client::{Failure, OrFail, api::notes::NoteView};
use deskhand_events::{Id, note::State};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Stage, stand_in::StandIn};

const PATIENCE: Duration = Duration::from_secs(60);

pub async fn subscribe(stage: &Stage, stand_in: &StandIn) -> Result<(), Failure> {
    let to = json!({"way": "webhook", "url": stand_in.url("reader")});
    let terms = json!({"to": to, "scope": "project", "topics": ["note_published"], "replays": true});
    stage.post::<IgnoredAny>("subscriptions", terms).await.map(drop)
}

/// Shows the note that the team has published, once the reader has it.
pub async fn receives(stage: &Stage, stand_in: &StandIn) -> Result<NoteView, Failure> {
    let note = stage.client.list::<NoteView>(&stage.path("notes"), Some(1)).await?.pop();
    let note: NoteView = note.ok_or_else(|| Failure::new("The team finished without publishing a note."))?.read()?;
    let page = stage.client.download(&stage.path(&format!("notes/{}/export?format=text", note.id))).await?;
    stage.display.heading("Published");
    stage.display.quote(&String::from_utf8_lossy(&page));
    let notice = next(stand_in, "note_published").await?;
    stage.display.field("Reader", &format!("Received the whole note by webhook: {}", notice["title"]));
    Ok(note)
}

/// Nobody asks for a check here: the server notices the amendment by itself.
pub async fn is_told_of_restatement(stage: &Stage, stand_in: &StandIn) -> Result<(), Failure> {
    stage.display.heading("Later");
    stand_in.restate();
    stage.display.field("EDGAR", "The stand-in begins to list a 10-K/A. No agent runs, and no model is called.");
    is_told(stage, stand_in).await
}

/// For real sources, which have moved on already.
pub async fn learns_what_has_changed(stage: &Stage, stand_in: &StandIn, note: Id) -> Result<(), Failure> {
    stage.display.heading("Checking it against what is known today");
    let note: NoteView = stage.post(&format!("notes/{note}/check"), json!({})).await?;
    match note.state {
        State::Current => stage.display.field("Current", note.unchecked.as_deref().unwrap_or("It still holds.")),
        State::Outdated => {
            stage.display.field("Outdated", "Newer figures are out. None was restated, so nobody is told.")
        }
        _ => is_told(stage, stand_in).await?,
    }
    Ok(())
}

async fn is_told(stage: &Stage, stand_in: &StandIn) -> Result<(), Failure> {
    let notice = next(stand_in, "note_changed").await?;
    let told = format!("Was told: {}", notice["changes"].as_str().unwrap_or_default());
    stage.display.entry("Reader", &Style::new().dim(), &told, &Style::new().yellow());
    Ok(())
}

async fn next(stand_in: &StandIn, kind: &str) -> Result<Value, Failure> {
    tokio::time::timeout(PATIENCE, stand_in.delivered(kind)).await.or_fail(format_args!("The reader got no {kind}"))
}
