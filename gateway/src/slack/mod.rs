//! Slack, over signed HTTP requests or Socket Mode.
//!
//! What comes in becomes an ordinary message or control. What goes out is read from the views by one node, so that a
//! slow or absent Slack never holds a task up.

mod bindings;
mod blocks;
mod config;
mod incoming;
mod ledger;
mod mirror;
mod press;
mod signed;
mod socket;
mod text;
mod web;

use std::sync::OnceLock;

use deskhand_events::Refusal;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::Semaphore;

pub use self::{config::SlackConfig, signed::routes};
use self::{
    config::Transport,
    web::{SlackError, Web},
};
use crate::{
    app::App,
    background::{keep_on, on_one_node},
    doctor::{Check, CheckStatus},
    failure::Failure,
};

const MAX_REQUESTS: usize = 256;
const CHECKS_AT_ONCE: usize = 8;
const MAX_CHANNELS_CHECKED: usize = 40;

/// Empty unless `[slack]` is configured.
#[derive(Default)]
pub struct Slack(OnceLock<Link>);

struct Link {
    web: Web,
    transport: Transport,
    /// A place for each request from Slack that is being carried out.
    requests: Semaphore,
}

impl Slack {
    fn link(&self) -> Result<&Link, Refusal> {
        self.0.get().ok_or_else(|| Refusal::not_found("Slack is not set up. Add [slack] to the configuration."))
    }
}

pub fn start(app: &App) -> Result<(), Failure> {
    let Some(config) = &app.config.slack else { return Ok(()) };
    let link = Link { web: Web::new(config)?, transport: config.transport()?, requests: Semaphore::new(MAX_REQUESTS) };
    app.slack.0.get_or_init(|| link);
    on_one_node(app, "slack", run);
    Ok(())
}

async fn run(app: &App) {
    let Ok(link) = app.slack.link() else { return };
    let mirrors = keep_on("the Slack link", || bindings::mirror_all(app, &link.web));
    match &link.transport {
        Transport::Signed { .. } => mirrors.await,
        Transport::Socket { app_token } => _ = tokio::join!(mirrors, socket::listen(app, &link.web, app_token)),
    }
}

/// Posts `text`, and `link` unless it is empty, to a Slack channel or user, by id.
///
/// After a transient refusal the notice may or may not have been posted.
pub async fn post_notice(app: &App, slack_channel_or_user: &str, text: &str, link: &str) -> Result<(), Refusal> {
    let web = &app.slack.link()?.web;
    web.turn_to_post_soon(slack_channel_or_user).await?;
    web.post(slack_channel_or_user, None, &blocks::notice(text, link), None).await?;
    Ok(())
}

/// Tries the tokens and each bound channel. It posts nothing.
pub async fn check(app: &App) -> Vec<Check> {
    let Ok(Link { web, transport, .. }) = app.slack.link() else { return Vec::new() };
    let signed_in = web.call("auth.test", json!({})).await.map(|found| {
        format!("signed in to {} as {}", found["team"].as_str().unwrap_or("?"), found["user"].as_str().unwrap_or("?"))
    });
    let mut checks = vec![finding("slack".into(), signed_in)];
    if checks[0].status == CheckStatus::Failed {
        return checks;
    }
    if let Transport::Socket { app_token } = transport {
        let opened = web.socket_url(app_token).await.map(|_| "the app token opens a socket".into());
        checks.push(finding("slack socket".into(), opened));
    }
    let channels = bindings::bound_channels(app).unwrap_or_default().into_iter().take(MAX_CHANNELS_CHECKED);
    let probes = stream::iter(channels).map(|channel| check_channel(web, channel));
    checks.extend(probes.buffered(CHECKS_AT_ONCE).collect::<Vec<_>>().await);
    checks
}

async fn check_channel(web: &Web, channel: String) -> Check {
    let outcome = match web.call("conversations.info", json!({ "channel": channel })).await {
        Ok(found) if found["channel"]["is_archived"] == true => Err(SlackError::Refused("is_archived".into())),
        Ok(found) if found["channel"]["is_member"] == true => Ok("the app is in it".into()),
        Ok(_) => Err(SlackError::Refused("not_in_channel".into())),
        Err(error) => Err(error),
    };
    finding(format!("slack channel {channel}"), outcome)
}

fn finding(name: String, outcome: Result<String, SlackError>) -> Check {
    match outcome {
        Ok(detail) => Check { name, status: CheckStatus::Ok, detail },
        Err(error) => Check { name, status: CheckStatus::Failed, detail: Refusal::from(error).detail },
    }
}
