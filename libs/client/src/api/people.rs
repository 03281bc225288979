//! People, their tokens and signing in.

use chrono::{DateTime, Utc};
use deskhand_events::{Name, workspace::Token};
use deskhand_projections::tasks::Bar;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::projects::ProjectView;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub name: Name,
    /// The token has the owner's rights, which a read-only one never does.
    pub owner: bool,
    pub token: Token,
    pub projects: Vec<ProjectView>,
    /// The server's time.
    pub now: DateTime<Utc>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PersonView {
    pub name: Name,
    pub active: bool,
    pub added_at: DateTime<Utc>,
    pub slack_user: Option<String>,
    /// They came by single sign-on.
    #[serde(default)]
    pub single_sign_on: bool,
    /// The provider does not vouch for them just now, so they can do nothing.
    #[serde(default)]
    pub suspended: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignInWays {
    /// Whether `/sso` leads to a provider.
    pub single_sign_on: bool,
}

/// What still acts with a person's access. Whoever resumes such a task, or saves such an automation, takes it over.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct HandOver {
    pub tasks: Vec<Bar>,
    pub automations: Vec<LeftAutomation>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LeftAutomation {
    pub project: Name,
    pub name: Name,
    pub goal: String,
    pub enabled: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SlackLink {
    /// The Slack user's id, such as `U012AB3CD`.
    pub user: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What the token is for.
    pub label: Option<String>,
    #[serde(default)]
    pub read_only: bool,
    /// It ends no later than the token or session that asks for it, whatever is given here.
    pub expires_at: Option<DateTime<Utc>>,
    /// In place of `expires_at`: a length of time, such as `"30d"`.
    pub expires_in: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The secret. It cannot be shown again.
    pub token: String,
    #[serde(flatten)]
    pub details: Token,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSignInLink {
    /// For the owner only: whom the link signs in, in place of the caller.
    pub person: Option<Name>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    pub url: String,
    pub expires_at: Option<DateTime<Utc>>,
}
