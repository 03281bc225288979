//! Tells people what needs them, by Slack, e-mail or webhook.
//!
//! On one node of a cluster, `follower` and `alarms` queue notices in the outbox, and `courier` sends them. All that
//! they must remember is in the outbox's stream, so any of them can be dropped and started again at any point.

mod alarms;
mod courier;
mod email;
mod enclosed;
mod follower;
mod routes;
mod webhook;
mod wording;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use deskhand_actors::Committed;
use deskhand_events::{
    Code, Origin, Refusal,
    outbox::{Command, Destination, Outbox, Subscription},
};
use secrecy::SecretString;
use serde::Deserialize;

use self::email::{EmailConfig, Mailer};
pub use self::routes::routes;
use deskhand_client::Failure;

use crate::{
    access::{
        Chat, Desk,
        background::{keep_on, on_one_node},
    },
    check::{Check, CheckStatus, Examined},
};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);
const NO_SLACK: &str = "Slack is not set up. Add [slack] to the configuration.";
const NO_EMAIL: &str = "E-mail is not set up. Add [notices.email] to the configuration.";

/// `[notices]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoticesConfig {
    /// The variable that holds the key from which each webhook's secret is derived.
    signing_key_env: String,
    email: Option<EmailConfig>,
}

impl Default for NoticesConfig {
    fn default() -> Self {
        Self { signing_key_env: "DESKHAND_NOTICES_KEY".into(), email: None }
    }
}

/// The ways of sending that this server has.
pub struct Notices {
    desk: Desk,
    email: Option<(EmailConfig, Mailer)>,
    signing_key: Option<SecretString>,
    chat: Option<Arc<dyn Chat>>,
}

pub fn start(desk: &Desk, config: NoticesConfig, chat: Option<Arc<dyn Chat>>) -> Result<Arc<Notices>, Failure> {
    let signing_key = webhook::given_key(&config.signing_key_env)?;
    let mailer = config.email.as_ref().map(Mailer::new).transpose()?;
    let notices = Arc::new(Notices { desk: desk.clone(), email: config.email.zip(mailer), signing_key, chat });
    let (running, log_at_start) = (notices.clone(), desk.node.views().position().sequence());
    on_one_node(desk, "notices", async move |desk| {
        tokio::join!(
            keep_on("the search of the log for notices", || follower::run(desk, log_at_start)),
            keep_on("the watch on feeds and caps", || alarms::run(desk)),
            keep_on("the sending of notices", || courier::run(&running)),
        );
    });
    Ok(notices)
}

fn outbox(desk: &Desk) -> Result<Committed<Outbox>, Refusal> {
    Ok(desk.node.views().state(&Outbox::stream())?)
}

/// Only the outbox's own records wake this, so a workspace without subscriptions pays nothing.
async fn outbox_when(desk: &Desk, is_ready: impl FnMut(&Outbox) -> bool) -> Result<Committed<Outbox>, Refusal> {
    Ok(desk.node.views().watch(&Outbox::stream(), is_ready).await?)
}

async fn record(desk: &Desk, command: Command) -> Result<(), Refusal> {
    desk.node.send::<Outbox>(&Outbox::stream(), command, Origin::default()).await.map(drop)
}

/// Whether the subscription's person may still be told.
fn has_access(desk: &Desk, subscription: &Subscription) -> Result<bool, Refusal> {
    let role = desk.workspace()?.role(&subscription.person, &desk.project(&subscription.project)?.state);
    Ok(role >= Some(subscription.terms.scope.role()))
}

/// Refuses a destination that this server could never send to.
fn check_destination(notices: &Notices, to: &Destination) -> Result<(), Refusal> {
    match to {
        Destination::Email { address } => {
            let (config, _) = notices.email.as_ref().ok_or_else(|| not_set_up(NO_EMAIL))?;
            config.recipient(address).map(drop)
        }
        Destination::Webhook { url } => webhook::endpoint(&notices.desk, url).map(drop),
        Destination::Slack { .. } if notices.chat.is_some() => Ok(()),
        Destination::Slack { .. } => Err(not_set_up(NO_SLACK)),
    }
}

fn not_set_up(detail: &str) -> Refusal {
    Refusal::new(Code::NotSetUp, detail)
}

#[async_trait(?Send)]
impl Examined for Notices {
    /// Signs in to the SMTP server, and reports on the subscriptions from their own latest attempts. It sends nothing.
    async fn checks(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        if let Some((_, mailer)) = &self.email {
            let (status, detail) = match email::probe(mailer).await {
                Ok(()) => (CheckStatus::Ok, "the SMTP server answers".into()),
                Err(failure) => (CheckStatus::Failed, failure.to_string()),
            };
            checks.push(Check { name: "notices e-mail".into(), status, detail });
        }
        match check_subscriptions(self) {
            Ok(found) => checks.extend(found),
            Err(refusal) => {
                checks.push(Check { name: "notices".into(), status: CheckStatus::Failed, detail: refusal.detail });
            }
        }
        checks
    }
}

fn check_subscriptions(notices: &Notices) -> Result<Vec<Check>, Refusal> {
    let desk = &notices.desk;
    let (outbox, mut checks) = (outbox(desk)?, Vec::new());
    for (id, subscription) in &outbox.subscriptions {
        let trouble = if has_access(desk, subscription)? {
            let unusable = check_destination(notices, &subscription.terms.to).err();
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
