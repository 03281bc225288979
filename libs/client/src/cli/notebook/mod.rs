//! Commands for work items, decisions and plans.

mod plans;

use clap::{Args, Subcommand};
use deskhand_events::{
    Id,
    notebook::{DecisionStatus, ItemChange, ItemStatus, Priority, WorkItem},
};
use deskhand_projections::notebook::{DecisionView, ItemView};

use super::{Context, input::one_of, messages::session_path, output::row};
use crate::{
    Failure,
    api::{
        Empty,
        notebook::{DecisionFilter, ItemFilter, NewDecision},
    },
    query,
};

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
        #[arg(long, value_parser = one_of::<ItemStatus>())]
        status: Option<ItemStatus>,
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
        change: Change,
    },
}

#[derive(Args)]
#[group(required = true)]
pub struct Change {
    #[arg(long)]
    title: Option<String>,
    #[arg(long)]
    description: Option<String>,
    #[arg(long, value_parser = one_of::<ItemStatus>())]
    status: Option<ItemStatus>,
}

#[derive(Subcommand)]
pub enum DecisionVerb {
    /// List decisions, newest first
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long, value_parser = one_of::<DecisionStatus>())]
        status: Option<DecisionStatus>,
    },
    /// Record a decision
    Add {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        decision: Decision,
    },
    /// Show a decision
    Show(Named),
    /// Stop giving a decision to the session's turns
    Archive(Named),
}

#[derive(Args)]
pub struct Decision {
    title: String,
    text: String,
    #[arg(long, default_value = "normal", value_parser = one_of::<Priority>())]
    priority: Priority,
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
}

impl Named {
    async fn path(&self, context: &Context, what: &str) -> Result<String, Failure> {
        self.place.path(context, &format!("{what}/{}", self.id)).await
    }
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    match command {
        Command::Plan(verb) => plans::run(verb, context).await,
        Command::Item(verb) => item(verb, context).await,
        Command::Decision(verb) => decision(verb, context).await,
    }
}

async fn item(verb: ItemVerb, context: &Context) -> Result<(), Failure> {
    let client = context.client()?;
    let row = |ItemView { id, item, .. }| {
        row! { "ID" => id, "STATUS" => item.status, "TITLE" => item.title, "DESCRIPTION" => item.description }
    };
    let item = match verb {
        ItemVerb::List { place, status } => {
            let path = place.path(context, "items").await? + &query(&ItemFilter { status });
            return context.output.table(client.list(&path, None).await?, row);
        }
        ItemVerb::Add { place, title, description } => {
            let item = WorkItem { title, description, status: ItemStatus::default() };
            client.post(&place.path(context, "items").await?, &item).await
        }
        ItemVerb::Show(item) => client.get(&item.path(context, "items").await?).await,
        ItemVerb::Set { item, change: Change { title, description, status } } => {
            client.patch(&item.path(context, "items").await?, &ItemChange { title, description, status }).await
        }
    };
    context.output.fields(&item?, row)
}

async fn decision(verb: DecisionVerb, context: &Context) -> Result<(), Failure> {
    let client = context.client()?;
    let row = |DecisionView { id, status, ruling: it, .. }: &DecisionView| {
        row! { "ID" => id, "STATUS" => status, "PRIORITY" => it.priority, "TITLE" => it.title, "TEXT" => it.text }
    };
    let decision = match verb {
        DecisionVerb::List { place, status } => {
            let path = place.path(context, "decisions").await? + &query(&DecisionFilter { status });
            return context.output.table(client.list(&path, None).await?, |it| row(&it));
        }
        DecisionVerb::Add { place, decision: Decision { title, text, priority, rationale, supersedes } } => {
            let decision = NewDecision { title, text, priority, rationale, supersedes };
            client.post(&place.path(context, "decisions").await?, &decision).await
        }
        DecisionVerb::Show(decision) => client.get(&decision.path(context, "decisions").await?).await,
        DecisionVerb::Archive(decision) => {
            client.post(&(decision.path(context, "decisions").await? + "/archive"), &Empty {}).await
        }
    };
    context.output.fields(&decision?, |it| [row(&it), row! { "RATIONALE" => it.ruling.rationale }].concat())
}
