//! Commands for subscriptions to notices.

use std::collections::BTreeSet;

use clap::{Args, Subcommand};
use deskhand_events::{
    Id, Name,
    outbox::{Destination, Fate, Scope, Terms, Topic, every_topic},
};
use serde_json::json;

use super::{
    Context,
    input::parsed,
    output::{row, text},
};
use crate::{
    Failure,
    api::{
        Empty,
        notices::{NoticeDelivery, SubscriptionView},
    },
};

pub const EXAMPLES: &str = "\
Examples:
  deskhand notice subscribe --email desk@example.com --topics card_opened,task_paused
  deskhand notice subscribe --email reader@example.com --topics note_published --for-project --watchlist tech
  deskhand notice subscribe --slack-channel C012AB3CD --for-project";

#[derive(Subcommand)]
pub enum Command {
    /// Be told by e-mail, Slack or a webhook
    Subscribe(Subscription),
    /// List your subscriptions, or all of the project's for an admin
    List,
    /// Send a test notice, and say whether it arrived
    Test { id: Id },
    /// List a subscription's waiting and recent deliveries
    Deliveries { id: Id },
    /// Remove a subscription
    Unsubscribe { id: Id },
}

#[derive(Args)]
pub struct Subscription {
    #[command(flatten)]
    way: Way,
    /// Any of card_opened, task_ended, task_paused, firing_skipped, feed_silent, cap_near, note_published and
    /// note_changed [default: all]
    #[arg(long, value_delimiter = ',', value_parser = parsed::<Topic>)]
    topics: Option<Vec<Topic>>,
    /// Subscribe for the project rather than for yourself
    #[arg(long)]
    for_project: bool,
    /// Leave out the tasks and automations that others run
    #[arg(long, conflicts_with = "for_project")]
    only_mine: bool,
    /// When to mention an open card again, or 0 for never
    #[arg(long, value_name = "MINUTES", default_value_t = 60)]
    remind_after: u32,
    /// Only the notes and tasks that are about a ticker of this watchlist
    #[arg(long, value_name = "NAME")]
    watchlist: Option<Name>,
    /// Only what this automation led to
    #[arg(long, value_name = "NAME")]
    automation: Option<Name>,
    /// Also the notes that replays publish, which are dated in the past
    #[arg(long)]
    replays: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Way {
    /// Write to this address
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,
    /// Post signed JSON to this URL
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// Message your linked Slack user
    #[arg(long)]
    slack: bool,
    /// With --for-project: post to the Slack channel that has this id
    #[arg(long, value_name = "ID")]
    slack_channel: Option<String>,
}

impl Subscription {
    fn terms(self) -> Terms {
        Terms {
            to: match self.way {
                Way { email: Some(address), .. } => Destination::Email { address },
                Way { webhook: Some(url), .. } => Destination::Webhook { url },
                Way { slack_channel, .. } => Destination::Slack { channel: slack_channel },
            },
            topics: self.topics.map_or_else(every_topic, BTreeSet::from_iter),
            scope: if self.for_project { Scope::Project } else { Scope::Person },
            only_mine: self.only_mine,
            remind_after_minutes: (self.remind_after > 0).then_some(self.remind_after),
            watchlist: self.watchlist,
            automation: self.automation,
            replays: self.replays,
        }
    }
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output, path) = (context.client()?, context.output, context.in_project("subscriptions"));
    match command {
        Command::Subscribe(subscription) => {
            output.fields(&client.post(&path, &subscription.terms()).await?, |saved: SubscriptionView| {
                row! { "Subscription" => saved.id, "Topics" => saved.terms.topics, "Signing secret" => saved.secret }
            })
        }
        Command::List => output.table(client.list(&path, None).await?, |it: SubscriptionView| {
            row! {
                "ID" => it.id, "SCOPE" => it.terms.scope, "PERSON" => it.person, "WAY" => json!(it.terms.to)["way"],
                "TOPICS" => it.terms.topics, "STATE" => it.state, "WAITING" => it.waiting,
                "LAST ERROR" => it.last_error,
            }
        }),
        Command::Test { id } => {
            let delivery = client.post(&format!("{path}/{id}/test"), &Empty {}).await?;
            let NoticeDelivery { state, error, .. } = delivery.read()?;
            if state != Fate::Sent {
                output.line(&delivery, format_args!("Not sent ({}). {}", text(&state), text(&error)));
                return Err(Failure::Shown);
            }
            output.show(&delivery, |_| "Sent.".into())
        }
        Command::Deliveries { id } => {
            output.table(client.list(&format!("{path}/{id}/deliveries"), None).await?, |it: NoticeDelivery| {
                row! {
                    "QUEUED" => it.queued_at, "STATE" => it.state, "ATTEMPTS" => it.attempts,
                    "NEXT" => it.next_attempt_at, "TITLE" => it.title, "ERROR" => it.error,
                }
            })
        }
        Command::Unsubscribe { id } => context.remove(&client, "subscriptions", &id.to_string()).await,
    }
}
