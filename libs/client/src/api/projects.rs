//! The workspace and its projects, with their members, files and spend.

use std::collections::BTreeSet;

use deskhand_events::{Credits, Name, market::Ticker, project::Role};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkspaceView {
    /// The most model requests in a UTC day.
    pub daily_requests: Option<u64>,
    /// The most credits in a UTC month.
    pub monthly_cap: Option<u64>,
    /// The name and e-mail address that the owner gave for requests to the SEC.
    pub sec_contact: Option<String>,
    /// Whether there is such a contact: the owner's, or one in the configuration or the environment.
    pub reads_filings: bool,
}

/// `null` removes a setting.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceChange {
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "Option::is_none")]
    pub daily_requests: Option<Option<u64>>,
    #[serde(default, deserialize_with = "Credits::read_whole", skip_serializing_if = "Option::is_none")]
    pub monthly_cap: Option<Option<u64>>,
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "Option::is_none")]
    pub sec_contact: Option<Option<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ProjectView {
    pub name: Name,
    /// The caller's.
    pub role: Role,
    /// Whether tasks may create children, and workflows may run.
    pub delegation: bool,
    /// The most credits for a chat reply, and for a plan run or a task that a model starts without a card.
    pub default_budget: u64,
    /// The most credits in a UTC month.
    pub monthly_cap: Option<u64>,
    /// The house style, which every agent of the project is given.
    pub instructions: String,
    /// Whether an agent's note needs the approval of someone other than its task's runner.
    pub second_approver: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectChange {
    /// Empty text removes them.
    pub instructions: Option<String>,
    pub delegation: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_approver: Option<bool>,
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub default_budget: Option<u64>,
    /// `null` removes the cap.
    #[serde(default, deserialize_with = "Credits::read_whole", skip_serializing_if = "Option::is_none")]
    pub monthly_cap: Option<Option<u64>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Membership {
    pub name: Name,
    pub role: Role,
    /// A deactivated person keeps their role, and can do nothing with it.
    pub active: bool,
    /// Their groups at the provider of single sign-on decide their role.
    #[serde(default)]
    pub single_sign_on: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRole {
    pub role: Role,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SlackBinding {
    pub slack_channel: String,
    pub channel: Name,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSlackBinding {
    pub channel: Name,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Watchlist {
    pub name: Name,
    pub tickers: BTreeSet<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWatchlist {
    #[schema(value_type = Vec<String>)]
    pub tickers: Vec<Ticker>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FileText {
    pub text: String,
    /// There is more than this first MiB.
    pub is_cut: bool,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Which {
    /// An earlier version.
    pub version: Option<u64>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Selection {
    /// One project. The default is all of the caller's.
    #[param(value_type = Option<String>)]
    pub project: Option<Name>,
    /// The first day. The default is the first of `to`'s month.
    #[param(format = Date)]
    pub from: Option<String>,
    /// The last day. The default is today.
    #[param(format = Date)]
    pub to: Option<String>,
    /// In place of `from` and `to`: how far back to count, such as `24h`, from the start of that hour.
    pub period: Option<String>,
    /// Where days start and end, such as `Asia/Tokyo`. The default is UTC.
    pub time_zone: Option<String>,
    /// Any of `day`, `project`, `person`, `agent`, `channel`, `task`, `model`, `provider_model`, `automation` and
    /// `ticker`, with commas between them.
    pub by: Option<String>,
    /// Only the calls behind one row of another report, such as `agent:analyst`, or `ticker:` for those with none.
    pub only: Option<String>,
    /// Only this many rows, the costliest first. A report by task has 1,000 by default, and an export has all.
    #[param(minimum = 1, maximum = 1000)]
    pub top: Option<usize>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MonthlyCap {
    /// Whole credits in each month. `null` is no cap.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub limit: Option<u64>,
}

/// For `#[serde(default, deserialize_with = …)]`: tells a field that is `null` from one that is left out.
fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(field: D) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}
