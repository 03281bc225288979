//! Commands for work items, decisions and plans.

mod plans;

use clap::{Args, Subcommand};
use deskhand_events::Id;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Context, client::query, messages::session_path};
use crate::failure::Failure;

const ITEM_STATUSES: [&str; 5] = ["pending", "in_progress", "completed", "blocked", "cancelled"];
const ITEM: [(&str, &str); 4] =
    [("ID", "/id"), ("STATUS", "/status"), ("TITLE", "/title"), ("DESCRIPTION", "/description")];
const DECISION: [(&str, &str); 6] = [
    ("ID", "/id"),
    ("STATUS", "/status"),
    ("PRIORITY", "/priority"),
    ("TITLE", "/title"),
    ("TEXT", "/text"),
    ("RATIONALE", "/rationale"),
];

#[derive(Subcommand)]
pub enum Command {
    /// Write, refine, approve and run a session's plans
    #[command(subcommand)]
    Plan(plans::Verb),
    /// Keep the decisions that every turn of a session is given
    #[command(subcommand)]
    Decision(DecisionVerb),
    /// Keep a session's work items
    #[command(subcommand)]
    Item(ItemVerb),
}

#[derive(Args)]
pub struct Place {
    /// An agent's or a channel's name, or agents/NAME, channels/NAME or side-sessions/ID
    session: String,
}

#[derive(Args)]
pub struct Named {
    #[command(flatten)]
    place: Place,
    id: Id,
}

#[derive(Subcommand)]
pub enum ItemVerb {
    /// List work items, newest first
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long, value_parser = ITEM_STATUSES)]
        status: Option<String>,
    },
    /// Add a work item
    Add {
        #[command(flatten)]
        place: Place,
        title: String,
        #[arg(long, default_value = "", hide_default_value = true)]
        description: String,
    },
    /// Show a work item
    Show(Named),
    /// Change a work item
    Set {
        #[command(flatten)]
        item: Named,
        #[command(flatten)]
        change: ItemChange,
    },
}

#[derive(Args, Serialize)]
#[group(required = true)]
pub struct ItemChange {
    #[arg(long)]
    title: Option<String>,
    #[arg(long)]
    description: Option<String>,
    #[arg(long, value_parser = ITEM_STATUSES)]
    status: Option<String>,
}

#[derive(Subcommand)]
pub enum DecisionVerb {
    /// List decisions, newest first
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long, value_parser = ["active", "archived", "superseded"])]
        status: Option<String>,
    },
    /// Record a decision
    Add {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        decision: NewDecision,
    },
    /// Show a decision
    Show(Named),
    /// Stop giving a decision to the session's turns
    Archive(Named),
}

#[derive(Args, Serialize)]
pub struct NewDecision {
    title: String,
    text: String,
    #[arg(long, default_value = "normal", value_parser = ["low", "normal", "high"])]
    priority: String,
    /// Why it was decided
    #[arg(long, default_value = "", hide_default_value = true)]
    rationale: String,
    /// The active decision that this one replaces
    #[arg(long, value_name = "ID")]
    supersedes: Option<Id>,
}

impl Place {
    async fn path(&self, context: &Context, rest: &str) -> Result<String, Failure> {
        Ok(format!("{}/{rest}", session_path(&context.client()?, context, &self.session).await?))
    }

    async fn list(
        &self,
        context: &Context,
        what: &str,
        status: Option<String>,
        columns: &[(&str, &str)],
    ) -> Result<(), Failure> {
        let query = query([("status", status)]);
        context
            .output
            .table(&context.client()?.list(&(self.path(context, what).await? + &query), None).await?, columns);
        Ok(())
    }
}

impl Named {
    async fn path(&self, context: &Context, what: &str) -> Result<String, Failure> {
        self.place.path(context, &format!("{what}/{}", self.id)).await
    }
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let client = context.client()?;
    let (entry, fields): (Value, &[_]) = match command {
        Command::Plan(verb) => return plans::run(verb, context).await,
        Command::Item(verb) => {
            let item = match verb {
                ItemVerb::List { place, status } => return place.list(context, "items", status, &ITEM).await,
                ItemVerb::Add { place, title, description } => {
                    client
                        .post(
                            &place.path(context, "items").await?,
                            &json!({ "title": title, "description": description }),
                        )
                        .await
                }
                ItemVerb::Show(item) => client.get(&item.path(context, "items").await?).await,
                ItemVerb::Set { item, change } => client.patch(&item.path(context, "items").await?, &change).await,
            };
            (item?, &ITEM)
        }
        Command::Decision(verb) => {
            let decision = match verb {
                DecisionVerb::List { place, status } => {
                    return place.list(context, "decisions", status, &DECISION[..5]).await;
                }
                DecisionVerb::Add { place, decision } => {
                    client.post(&place.path(context, "decisions").await?, &decision).await
                }
                DecisionVerb::Show(decision) => client.get(&decision.path(context, "decisions").await?).await,
                DecisionVerb::Archive(decision) => {
                    client.post(&(decision.path(context, "decisions").await? + "/archive"), &json!({})).await
                }
            };
            (decision?, &DECISION)
        }
    };
    context.output.fields(&entry, fields);
    Ok(())
}
