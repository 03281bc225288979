//! Agents, channels and their messages, and what agents can be given.

use deskhand_events::{Id, Name, StreamId, agent::Policy, task::Delivery};
use deskhand_projections::sessions::DeliveryStatus;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSideSession {
    pub agent: Name,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    pub text: String,
    /// A message, a card or a task.
    pub reply_to: Option<Id>,
    pub delivery: Option<Delivery>,
    /// With `false`, the words count as those of an agent that acts for the caller, and so never answer a card.
    pub answers_cards: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PostedMessage {
    pub id: Id,
    /// Where it went, as `project.kind.name`.
    #[schema(value_type = String)]
    pub session: StreamId,
    /// The task that it went to, or started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Id>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct MessageListing {
    pub newest_first: Option<bool>,
    /// Only those that went to or came from this task.
    pub task: Option<Id>,
    /// Only those whose delivery stands here.
    #[param(inline)]
    pub status: Option<DeliveryStatus>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    /// As `project.kind.name`.
    #[schema(value_type = String)]
    pub session: StreamId,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ModelView {
    pub name: Name,
    pub api: String,
    /// The provider's name for it.
    pub model: String,
    pub context_tokens: u64,
    pub max_output_tokens: u64,
    pub credits_per_million: MillionTokenPrices,
    pub fallback: Option<Name>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ModelCheck {
    pub answered: bool,
    /// Why it did not.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MillionTokenPrices {
    pub input: f64,
    pub output: f64,
    pub cached: f64,
    pub cache_write: f64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ToolView {
    pub name: String,
    pub description: Option<String>,
    /// The JSON Schema of its arguments.
    pub parameters: Option<Value>,
    pub default_policy: Policy,
    pub read_only: bool,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Scope {
    /// One project. The default is all of the caller's.
    #[param(value_type = Option<String>)]
    pub project: Option<Name>,
}
