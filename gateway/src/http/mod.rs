//! The HTTP API. Routes translate and authenticate; the rules are in the aggregates.

mod automations;
mod catalogue;
mod controls;
mod data;
mod delegation;
mod download;
pub mod events;
mod files;
mod health;
pub mod kit;
mod market;
mod messages;
mod metrics;
mod money;
mod notebook;
mod notices;
mod operations;
mod outputs;
mod people;
mod projects;
mod sessions;
mod sign_in;
mod task_access;
mod tasks;
mod tokens;
mod workflows;
mod workspace;

use std::{convert::Infallible, io, net::TcpListener, num::NonZero, sync::Arc, time::Duration};

use actix_web::{HttpServer, dev::ServerHandle, web};
use chrono::TimeDelta;
use deskhand_events::Refusal;

use self::kit::{Api, Router};
use crate::{app::App, console, slack};

/// How the routes of an agent's, a channel's and a side session start. `Path::session` tells which was called.
pub const SESSIONS: [&str; 3] = [
    "/v1/projects/{project}/agents/{name}",
    "/v1/projects/{project}/channels/{name}",
    "/v1/projects/{project}/side-sessions/{name}",
];
/// Longer than clients and proxies keep an idle connection, so that they are the ones to close it.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
const SHUTDOWN_SECONDS: u64 = 2;

fn api() -> Api {
    let mut api = Api::default();
    api.area("Server", health::routes);
    api.area("People", people::routes);
    api.area("People", tokens::routes);
    api.area("People", sign_in::routes);
    api.area("Projects", workspace::routes);
    api.area("Projects", projects::routes);
    api.area("Projects", files::routes);
    api.area("Sessions", sessions::routes);
    api.area("Sessions", catalogue::routes);
    api.area("Sessions", messages::routes);
    api.area("Tasks", tasks::routes);
    api.area("Tasks", outputs::routes);
    api.area("Tasks", controls::routes);
    api.area("Tasks", delegation::routes);
    api.area("Events", events::routes);
    api.area("Automations", automations::routes);
    api.area("Market", market::routes);
    api.area("Notebook", notebook::routes);
    api.area("Workflows", workflows::routes);
    api.area("Operations", operations::routes);
    api.area("Operations", metrics::routes);
    api.area("Money", money::routes);
    api.area("Notices", notices::routes);
    api.area("Slack", slack::routes);
    api.area("Data", data::routes);
    api.area("Console", console::routes);
    api
}

pub fn start(app: &App, listener: TcpListener) -> io::Result<ServerHandle> {
    let router = Arc::new(Router::new(app.clone(), api()));
    let server = HttpServer::new(move || {
        let router = router.clone();
        actix_web::App::new().default_service(web::to(move |request, payload| {
            let router = router.clone();
            async move { Ok::<_, Infallible>(router.answer(request, payload).await) }
        }))
    })
    .workers(std::thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2))
    .keep_alive(KEEP_ALIVE)
    .tcp_nodelay(true)
    .shutdown_timeout(SHUTDOWN_SECONDS)
    .disable_signals()
    .listen(listener)?
    .run();
    let handle = server.handle();
    actix::spawn(server);
    Ok(handle)
}

/// Reads a length of time that a caller gave for `field`.
fn span(field: &str, text: &str) -> Result<TimeDelta, Refusal> {
    const LONGEST: TimeDelta = TimeDelta::days(36_500);

    let span = humantime::parse_duration(text).ok().and_then(|span| TimeDelta::from_std(span).ok());
    let bad =
        || Refusal::invalid(format!("{field} must be a length of time up to 100 years, such as \"90s\" or \"30d\"."));
    span.filter(|span| *span <= LONGEST).ok_or_else(bad)
}
