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
mod notes;
mod press;
mod signed;
mod socket;
mod text;
mod web;

use std::sync::Arc;

use async_trait::async_trait;
use deskhand_events::{Id, Refusal};
use deskhand_notes::page::Page;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::Semaphore;

pub use self::{config::SlackConfig, signed::routes};
use deskhand_client::Failure;

use self::{
    config::Transport,
    web::{SlackError, Web},
};
use crate::{
    access::{
        Chat, Desk,
        background::{keep_on, on_one_node},
    },
    check::{Check, CheckStatus, Examined},
};

const MAX_REQUESTS: usize = 256;
const CHECKS_AT_ONCE: usize = 8;
const MAX_CHANNELS_CHECKED: usize = 40;

pub struct Slack {
    desk: Desk,
    web: Web,
    transport: Transport,
    /// A place for each request from Slack that is being carried out.
    requests: Semaphore,
}

pub fn start(desk: &Desk, config: &SlackConfig) -> Result<Arc<Slack>, Failure> {
    let (web, transport, requests) = (Web::new(config)?, config.transport()?, Semaphore::new(MAX_REQUESTS));
    let slack = Arc::new(Slack { desk: desk.clone(), web, transport, requests });
    let running = slack.clone();
    on_one_node(desk, "slack", async move |_| run(&running).await);
    Ok(slack)
}

async fn run(slack: &Arc<Slack>) {
    let mirrors = keep_on("the Slack link", || bindings::mirror_all(&slack.desk, &slack.web));
    match &slack.transport {
        Transport::Signed { .. } => mirrors.await,
        Transport::Socket { app_token } => _ = tokio::join!(mirrors, socket::listen(slack, app_token)),
    }
}

#[async_trait(?Send)]
impl Chat for Slack {
    async fn post(&self, to: &str, text: &str, link: &str) -> Result<(), Refusal> {
        self.web.turn_to_post_soon(to).await?;
        self.web.post(to, None, &blocks::notice(text, link), None).await?;
        Ok(())
    }

    async fn post_note(
        &self,
        to: &str,
        key: Id,
        subject: &str,
        page: &Page,
        link: Option<&str>,
    ) -> Result<(), Refusal> {
        notes::post(self, to, key, notes::messages(subject, page, link)).await
    }
}

#[async_trait(?Send)]
impl Examined for Slack {
    /// Tries the tokens and each bound channel. It posts nothing.
    async fn checks(&self) -> Vec<Check> {
        let Self { desk, web, transport, .. } = self;
        let signed_in = web.call("auth.test", json!({})).await.map(|found| {
            format!(
                "signed in to {} as {}",
                found["team"].as_str().unwrap_or("?"),
                found["user"].as_str().unwrap_or("?")
            )
        });
        let mut checks = vec![finding("slack".into(), signed_in)];
        if checks[0].status == CheckStatus::Failed {
            return checks;
        }
        if let Transport::Socket { app_token } = transport {
            let opened = web.socket_url(app_token).await.map(|_| "the app token opens a socket".into());
            checks.push(finding("slack socket".into(), opened));
        }
        let channels = bindings::bound_channels(desk).unwrap_or_default().into_iter().take(MAX_CHANNELS_CHECKED);
        let probes = stream::iter(channels).map(|channel| check_channel(web, channel));
        checks.extend(probes.buffered(CHECKS_AT_ONCE).collect::<Vec<_>>().await);
        checks
    }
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
