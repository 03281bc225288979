//! Tells people what needs them, by Slack, e-mail or webhook.
//!
//! On one node of a cluster, `follower` and `alarms` queue notices in the outbox, and `courier` sends them. All that
//! they must remember is in the outbox's stream, so any of them can be dropped and started again at any point.

mod alarms;
mod courier;
mod email;
mod follower;
pub mod webhook;
mod wording;

use std::time::Duration;

use deskhand_actors::Committed;
use deskhand_events::{
    Origin, Refusal,
    outbox::{Command, Destination, Outbox, Subscription},
};
use serde::Deserialize;

use self::email::{EmailConfig, Mailer};
use crate::{
    app::App,
    background::{keep_on, on_one_node},
    doctor::{Check, CheckStatus},
    failure::Failure,
};

pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);
const NO_EMAIL: &str = "E-mail is not set up. Add [notices.email] to the configuration.";

/// `[notices]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoticesConfig {
    /// The variable that holds the key from which each webhook's secret is derived.
    signing_key_env: String,
    pub email: Option<EmailConfig>,
}

impl Default for NoticesConfig {
    fn default() -> Self {
        Self { signing_key_env: "DESKHAND_NOTICES_KEY".into(), email: None }
    }
}

pub fn start(app: &App) -> Result<(), Failure> {
    webhook::prepare_key(app)?;
    let mailer = app.config.notices.email.as_ref().map(Mailer::new).transpose()?;
    let log_at_start = app.node.views().position().sequence();
    on_one_node(app, "notices", async move |app| {
        tokio::join!(
            keep_on("the search of the log for notices", || follower::run(app, log_at_start)),
            keep_on("the watch on feeds and caps", || alarms::run(app)),
            keep_on("the sending of notices", || courier::run(app, mailer.as_ref())),
        );
    });
    Ok(())
}

pub fn outbox(app: &App) -> Result<Committed<Outbox>, Refusal> {
    Ok(app.node.views().state(&Outbox::stream())?)
}

/// Only the outbox's own records wake this, so a workspace without subscriptions pays nothing.
async fn outbox_when(app: &App, is_ready: impl FnMut(&Outbox) -> bool) -> Result<Committed<Outbox>, Refusal> {
    Ok(app.node.views().watch(&Outbox::stream(), is_ready).await?)
}

async fn record(app: &App, command: Command) -> Result<(), Refusal> {
    app.node.send::<Outbox>(&Outbox::stream(), command, Origin::default()).await.map(drop)
}

/// Whether the subscription's person may still be told.
pub fn has_access(app: &App, subscription: &Subscription) -> Result<bool, Refusal> {
    let role = app.workspace()?.role(&subscription.person, &app.project(&subscription.project)?.state);
    Ok(role >= Some(subscription.terms.scope.role()))
}

/// Refuses a destination that this server could never send to.
pub fn check_destination(app: &App, to: &Destination) -> Result<(), Refusal> {
    match to {
        Destination::Email { address } => {
            let config = app.config.notices.email.as_ref().ok_or_else(|| not_set_up(NO_EMAIL))?;
            config.recipient(address).map(drop)
        }
        Destination::Webhook { url } => webhook::signing_key(app).and_then(|_| webhook::endpoint(app, url)).map(drop),
        Destination::Slack { .. } if app.config.slack.is_some() => Ok(()),
        Destination::Slack { .. } => Err(not_set_up("Slack is not set up. Add [slack] to the configuration.")),
    }
}

fn not_set_up(detail: &str) -> Refusal {
    Refusal::conflict("not_set_up", detail)
}

/// Signs in to the SMTP server, and reports on the subscriptions from their own latest attempts. It sends nothing.
pub async fn check(app: &App) -> Vec<Check> {
    let mut checks = Vec::new();
    if let Some(config) = &app.config.notices.email {
        let (status, detail) = match email::probe(config).await {
            Ok(()) => (CheckStatus::Ok, "the SMTP server answers".into()),
            Err(failure) => (CheckStatus::Failed, failure.to_string()),
        };
        checks.push(Check { name: "notices e-mail".into(), status, detail });
    }
    match check_subscriptions(app) {
        Ok(found) => checks.extend(found),
        Err(refusal) => {
            checks.push(Check { name: "notices".into(), status: CheckStatus::Failed, detail: refusal.detail });
        }
    }
    checks
}

fn check_subscriptions(app: &App) -> Result<Vec<Check>, Refusal> {
    let (outbox, mut checks) = (outbox(app)?, Vec::new());
    for (id, subscription) in &outbox.subscriptions {
        let trouble = if has_access(app, subscription)? {
            let unusable = check_destination(app, &subscription.terms.to).err();
            unusable.map(|refusal| refusal.detail).or_else(|| subscription.last_error.clone())
        } else {
            Some(format!("{} has lost access, so it sends nothing. Remove it.", subscription.person))
        };
        let name = format!("subscription {id} in {}", subscription.project);
        checks.extend(trouble.map(|detail| Check { name, status: CheckStatus::Warning, detail }));
    }
    if checks.is_empty() && !outbox.subscriptions.is_empty() {
        let detail = format!("no subscription is failing, of {}", outbox.subscriptions.len());
        checks.push(Check { name: "notices".into(), status: CheckStatus::Ok, detail });
    }
    Ok(checks)
}
