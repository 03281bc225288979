//! Commands for subscriptions to notices.

use clap::{Args, Subcommand};
use deskhand_events::Id;
use serde_json::{Value, json};

use super::{Context, output::text, without_nulls};
use crate::failure::Failure;

pub const EXAMPLES: &str = "\
Examples:
  deskhand notice subscribe --email desk@example.com --topics card_opened,task_paused
  deskhand notice subscribe --slack-channel C012AB3CD --for-project";

const SUBSCRIPTIONS: [(&str, &str); 8] = [
    ("ID", "/id"),
    ("SCOPE", "/scope"),
    ("PERSON", "/person"),
    ("WAY", "/to/way"),
    ("TOPICS", "/topics"),
    ("STATE", "/state"),
    ("WAITING", "/waiting"),
    ("LAST ERROR", "/last_error"),
];
const DELIVERIES: [(&str, &str); 6] = [
    ("QUEUED", "/queued_at"),
    ("STATE", "/state"),
    ("ATTEMPTS", "/attempts"),
    ("NEXT", "/next_attempt_at"),
    ("TITLE", "/title"),
    ("ERROR", "/error"),
];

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
    /// Any of card_opened, task_ended, task_paused, firing_skipped, feed_silent and cap_near [default: all]
    #[arg(long, value_delimiter = ',')]
    topics: Option<Vec<String>>,
    /// Subscribe for the project rather than for yourself
    #[arg(long)]
    for_project: bool,
    /// Leave out the tasks and automations that others run
    #[arg(long, conflicts_with = "for_project")]
    only_mine: bool,
    /// When to mention an open card again, or 0 for never
    #[arg(long, value_name = "MINUTES", default_value_t = 60)]
    remind_after: u32,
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
    fn terms(self) -> Value {
        let to = match self.way {
            Way { email: Some(address), .. } => json!({ "way": "email", "address": address }),
            Way { webhook: Some(url), .. } => json!({ "way": "webhook", "url": url }),
            Way { slack: true, .. } => json!({ "way": "slack" }),
            Way { slack_channel, .. } => json!({ "way": "slack", "channel": slack_channel }),
        };
        let scope = if self.for_project { "project" } else { "person" };
        let terms = json!({ "to": to, "topics": self.topics, "scope": scope, "only_mine": self.only_mine });
        let mut terms = without_nulls(terms);
        terms["remind_after_minutes"] = json!((self.remind_after > 0).then_some(self.remind_after));
        terms
    }
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output, path) = (context.client()?, context.output, context.in_project("subscriptions"));
    match command {
        Command::Subscribe(subscription) => {
            let saved = client.post(&path, &subscription.terms()).await?;
            output.fields(&saved, &[("Subscription", "/id"), ("Topics", "/topics"), ("Signing secret", "/secret")]);
        }
        Command::List => output.table(&client.list(&path, None).await?, &SUBSCRIPTIONS),
        Command::Test { id } => {
            let delivery = client.post(&format!("{path}/{id}/test"), &json!({})).await?;
            if delivery["state"] != "sent" {
                let (state, error) = (text(&delivery["state"]), text(&delivery["error"]));
                output.line(&delivery, format_args!("Not sent ({state}). {error}"));
                return Err(Failure::Shown);
            }
            output.line(&delivery, "Sent.");
        }
        Command::Deliveries { id } => {
            output.table(&client.list(&format!("{path}/{id}/deliveries"), None).await?, &DELIVERIES);
        }
        Command::Unsubscribe { id } => context.remove(&client, "subscriptions", &id.to_string()).await?,
    }
    Ok(())
}
