//! What `deskhand doctor` learns about the server's outside links.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{app::App, feeds, notices, slack};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// What was checked, such as `model default`.
    pub name: String,
    pub status: CheckStatus,
    /// What was found and, unless all is well, the remedy.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

/// Tries each feed, Slack and the ways of sending notices.
pub async fn check_links(app: &App) -> Vec<Check> {
    let checks = tokio::join!(feeds::check(app), slack::check(app), notices::check(app));
    <[_; 3]>::from(checks).into_iter().flatten().collect()
}
