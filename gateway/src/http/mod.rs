//! The HTTP API. Routes translate and authenticate; the rules are in the aggregates.

mod automations;
mod catalogue;
mod controls;
mod data;
mod delegation;
mod download;
mod events;
mod figures;
mod files;
mod health;
mod market;
mod mcp_servers;
mod messages;
mod metrics;
mod money;
mod notebook;
mod operations;
mod outputs;
mod people;
mod projects;
mod sessions;
mod sign_in;
mod sources;
mod tasks;
mod tokens;
mod workflows;
mod workspace;

use chrono::TimeDelta;
use deskhand_events::{Name, Refusal};

use crate::routing::Api;

/// How the routes of an agent's, a channel's and a side session start. `Path::session` tells which was called.
const SESSIONS: [&str; 3] = [
    "/v1/projects/{project}/agents/{name}",
    "/v1/projects/{project}/channels/{name}",
    "/v1/projects/{project}/side-sessions/{name}",
];

pub struct Settings {
    pub has_test_clock: bool,
    /// Who besides the owner may post market events.
    pub posters: Vec<Name>,
}

/// They are to be given [`Settings`], the research sources, search and figures, and [`Patients`](crate::check::Patients).
pub fn routes(api: &mut Api) {
    api.area("Server", health::routes);
    api.area("People", people::routes);
    api.area("People", tokens::routes);
    api.area("People", sign_in::routes);
    api.area("Projects", workspace::routes);
    api.area("Projects", projects::routes);
    api.area("Projects", files::routes);
    api.area("Sessions", sessions::routes);
    api.area("Sessions", catalogue::routes);
    api.area("Sessions", mcp_servers::routes);
    api.area("Sessions", messages::routes);
    api.area("Tasks", tasks::routes);
    api.area("Tasks", outputs::routes);
    api.area("Tasks", controls::routes);
    api.area("Tasks", delegation::routes);
    api.area("Events", events::routes);
    api.area("Automations", automations::routes);
    api.area("Market", market::routes);
    api.area("Research", sources::routes);
    api.area("Research", figures::routes);
    api.area("Notebook", notebook::routes);
    api.area("Workflows", workflows::routes);
    api.area("Operations", operations::routes);
    api.area("Operations", metrics::routes);
    api.area("Money", money::routes);
    api.area("Data", data::routes);
}

/// Reads a length of time that a caller gave for `field`.
fn span(field: &str, text: &str) -> Result<TimeDelta, Refusal> {
    const LONGEST: TimeDelta = TimeDelta::days(36_500);

    let span = deskhand_events::parse_duration(text).ok().and_then(|span| TimeDelta::from_std(span).ok());
    let bad =
        || Refusal::invalid(format!("{field} must be a length of time up to 100 years, such as \"90s\" or \"30d\"."));
    span.filter(|span| *span <= LONGEST).ok_or_else(bad)
}
