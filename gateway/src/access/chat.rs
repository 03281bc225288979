//! How one face has another post to a chat service.

use async_trait::async_trait;
use deskhand_events::{Id, Refusal};
use deskhand_notes::page::Page;

#[async_trait(?Send)]
pub trait Chat: Send + Sync {
    /// Posts `text`, and `link` unless it is empty, to a channel or a user, by id.
    ///
    /// After a transient refusal it may or may not have been posted.
    async fn post(&self, to: &str, text: &str, link: &str) -> Result<(), Refusal>;

    /// Posts all of a note, in as many messages as it takes. Another try with the same `key` posts only the rest.
    async fn post_note(&self, to: &str, key: Id, subject: &str, page: &Page, link: Option<&str>)
    -> Result<(), Refusal>;
}
