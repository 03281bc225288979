//! Subscriptions to notices, and their deliveries.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Id, Name,
    outbox::{Fate, NoticeKind, Terms},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NoticeWays {
    pub email: bool,
    pub slack: bool,
    pub webhook: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SubscriptionView {
    pub id: Id,
    pub project: Name,
    /// Whoever last saved it, and whose access it acts with.
    pub person: Name,
    pub state: SubscriptionState,
    /// How many notices and reminders are not sent yet.
    pub waiting: usize,
    /// Of the latest attempt.
    pub last_error: Option<String>,
    #[serde(flatten)]
    pub terms: Terms,
    /// What a webhook's receiver verifies with. It is given only when the subscription is saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubscriptionState {
    Active,
    AccessLost,
    /// Its webhook answered 410.
    Gone,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NoticeDelivery {
    pub id: Id,
    #[serde(rename = "type")]
    pub kind: NoticeKind,
    pub title: String,
    pub queued_at: DateTime<Utc>,
    pub state: Fate,
    pub attempts: usize,
    pub next_attempt_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    /// Of the latest attempt.
    pub error: Option<String>,
}
