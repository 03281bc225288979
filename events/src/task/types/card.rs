//! Cards: questions that only a person can answer.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{BlobId, Id, Name, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskCard)]
pub struct Card {
    pub id: Id,
    pub kind: CardKind,
    #[schema(value_type = String, format = DateTime)]
    pub opened_at: Time,
    /// The tool whose call waits on the card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// That call's exact arguments, or for a plan or a review what the card is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Project files to look at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// For a sign-off: the exact content that is approved. A change to any of it withdraws the card.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<PinnedFile>,
    /// The values that an answer's `option` can take.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// For a task that a price started: the ticker's price when the card was opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Decimal>,
    /// For `publish`: the SHA-256 of the very note that is approved, which `summary` shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<BlobId>,
    /// Neither this person nor the task's runner can approve it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_by: Option<Name>,
}

/// What a call would do, for a person to approve exactly that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    /// Markdown.
    pub summary: String,
    /// It is in the log already.
    pub content: BlobId,
    /// The task's runner cannot approve it.
    pub needs_another: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub by: Name,
    pub content: BlobId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PinnedFile {
    pub path: String,
    /// The content's SHA-256, or `null` if there is no such file.
    pub blob: Option<BlobId>,
}

impl Card {
    pub fn new(id: Id, kind: CardKind, opened_at: Time) -> Self {
        let (paths, options) = (Vec::new(), Vec::new());
        Self {
            id,
            kind,
            opened_at,
            tool: None,
            arguments: None,
            title: None,
            summary: None,
            paths,
            versions: Vec::new(),
            options,
            price: None,
            proposal: None,
            not_by: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CardKind {
    Tool,
    SignOff,
    Question,
    Plan,
    Review,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CardDecision {
    Approve,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub decision: CardDecision,
    /// A denial's reason, a rejection's feedback or a question's answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// One of the card's options.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnsweredCard {
    pub card: Id,
    pub answer: Answer,
    pub by: Option<Name>,
}
