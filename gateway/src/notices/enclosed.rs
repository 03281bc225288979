//! The note that goes with a notice, whole, and as it stands when it is sent.

use std::sync::Arc;

use deskhand_actors::Committed;
use deskhand_events::{
    Id, Refusal,
    note::{Note, Version},
    outbox::{NoteVersion, Notice, Scope, Subscription},
};
use deskhand_notes::page::Page;

use crate::access::Desk;

pub struct Enclosed {
    pub id: Id,
    pub note: Committed<Note>,
    pub content: Arc<Version>,
    pub page: Page,
    has_account: bool,
}

impl Enclosed {
    pub async fn of(desk: &Desk, subscription: &Subscription, notice: &Notice) -> Result<Option<Self>, Refusal> {
        let Some(NoteVersion { id, version }) = notice.note else { return Ok(None) };
        let note = desk.node.views().note(&subscription.project, id, Some(version)).await?;
        let content = note.published(id)?.clone();
        let (page, has_account) = (Page::of(&note, &content), subscription.terms.scope == Scope::Person);
        Ok(Some(Self { id, note, content, page, has_account }))
    }

    /// A project's notices go to readers who may have no way into the console.
    pub fn link<'a>(&self, link: &'a str) -> Option<&'a str> {
        self.has_account.then_some(link)
    }
}
