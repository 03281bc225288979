//! Commands that send and read messages, and list what waits for a person.

use clap::Subcommand;
use deskhand_events::{Id, Name, task::Delivery};
use deskhand_io::text::brief;
use deskhand_projections::{
    sessions::{DeliveryStatus, Message, SessionView},
    tasks::InboxItem,
};
use serde::de::IgnoredAny;

use super::{
    Context, bar, erasures,
    input::one_of,
    output::{row, text},
};
use crate::{
    Client, Failure,
    api::{
        Empty, Page,
        sessions::{Destination, MessageListing, NewMessage, PostedMessage},
    },
    query,
};

pub const EXAMPLES: &str = "\
A SESSION is an agent's or a channel's name, `inbox`, or agents/NAME, channels/NAME or side-sessions/ID.

Examples:
  deskhand message send analyst 'Use the 10-Q, not the press release.'
  deskhand message send desk '/task --budget 800 A one-page brief on NVDA is in notes/'
  deskhand message list desk";

#[derive(Subcommand)]
pub enum Command {
    /// Send a message
    Send {
        session: String,
        text: String,
        /// A message or a card that this answers
        #[arg(long, value_name = "ID")]
        reply_to: Option<Id>,
        /// Abort the step in flight, so that it is read at once
        #[arg(long)]
        immediate: bool,
    },
    /// Print a session's messages
    List {
        session: String,
        /// Only those whose delivery stands here
        #[arg(long, value_parser = one_of::<DeliveryStatus>())]
        status: Option<DeliveryStatus>,
        /// How many of the latest to print
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Wait until a message is no longer queued
    Await { id: Id },
    /// Withdraw a message that is still queued
    Cancel { id: Id },
    /// Move a misrouted message to another session
    Move { id: Id, session: String },
    /// Destroy a session's ordinary messages and replies. Its tasks stay
    Erase {
        session: String,
        #[command(flatten)]
        terms: erasures::Terms,
    },
}

/// The path of a session that a person named.
pub async fn session_path(client: &Client, context: &Context, session: &str) -> Result<String, Failure> {
    let (kind, name) = session.split_once('/').map_or((None, session), |(kind, name)| (Some(kind), name));
    let name: Name =
        name.trim_start_matches(['@', '#']).parse().map_err(|error| Failure::Usage(format!("{error}.")))?;
    match kind {
        Some(kind @ ("agents" | "channels" | "side-sessions")) => {
            return Ok(context.in_project(format!("{kind}/{name}")));
        }
        Some(_) => return Err(Failure::Usage(format!("Write {session} as agents/{name} or channels/{name}."))),
        None => {}
    }
    let mut found = Vec::new();
    for path in ["agents", "channels"].map(|kind| context.in_project(format!("{kind}/{name}"))) {
        match client.get::<IgnoredAny>(&path).await {
            Ok(_) => found.push(path),
            Err(failure) if failure.code() == "not_found" => {}
            Err(failure) => return Err(failure),
        }
    }
    match (found.pop(), found.pop()) {
        (Some(path), None) => Ok(path),
        (Some(_), Some(_)) => Err(Failure::Usage(format!(
            "{name} is both an agent and a channel. Write agents/{name} or channels/{name}."
        ))),
        (None, _) if name.as_str() == "inbox" => Ok(context.in_project("inbox")),
        (None, _) => {
            client.get::<IgnoredAny>(&format!("/v1/projects/{}", context.project)).await?;
            Err(Failure::new(format!("{} has no agent or channel {name}. See `deskhand agent list`.", context.project)))
        }
    }
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let delivery = |id: Id, rest: &str| context.in_project(format!("messages/{id}{rest}"));
    match command {
        Command::Send { session, text, reply_to, immediate } => {
            let delivery = immediate.then_some(Delivery::Immediate);
            let path = format!("{}/messages", session_path(&client, context, &session).await?);
            let posted = client.post(&path, &NewMessage { text, reply_to, delivery, answers_cards: None }).await?;
            output.fields(
                &posted,
                |it: PostedMessage| row! { "Message" => it.id, "Session" => it.session, "Task" => it.task },
            )
        }
        Command::List { session, status, limit } => {
            let query = query(&MessageListing { newest_first: Some(true), task: None, status });
            let path = format!("{}/messages{query}", session_path(&client, context, &session).await?);
            let mut items = client.list::<Message>(&path, Some(limit)).await?;
            items.reverse();
            let mut lines = Vec::new();
            for item in items.iter().filter(|_| !output.json) {
                let message = item.read()?;
                // Whoever asks by status wants ids, to await or cancel.
                let first = if status.is_some() { text(&message.id) } else { text(&message.at) };
                lines.push(format!("{first}  {}: {}", message.from.author, message.text.replace('\n', "\n    ")));
            }
            output.line(&Page { items, next: None }, lines.join("\n"));
            Ok(())
        }
        Command::Erase { session, terms } => {
            let path = format!("{}/messages", session_path(&client, context, &session).await?);
            erasures::erase(&client, output, &path, terms).await
        }
        Command::Await { id } => loop {
            let message = client.get::<Message>(&delivery(id, "?wait=1m")).await?;
            if message.read()?.status != Some(DeliveryStatus::Queued) {
                break output.show(&message, |message| text(&message.status));
            }
        },
        Command::Cancel { id } => {
            output.show(&client.post(&delivery(id, "/cancel"), &Empty {}).await?, |_: Message| "Cancelled.".into())
        }
        Command::Move { id, session } => {
            let SessionView { session, .. } = client.read(&session_path(&client, context, &session).await?).await?;
            let moved = client.post(&delivery(id, "/move"), &Destination { session }).await?;
            output.show(&moved, |_: PostedMessage| "Moved.".into())
        }
    }
}

/// `deskhand inbox`
pub async fn inbox(context: &Context) -> Result<(), Failure> {
    context.output.table(context.client()?.list("/v1/inbox", None).await?, |item: InboxItem| {
        let card = item.card.map(|open| open.card);
        let about = brief(&text(&card.as_ref().map(bar::subject).or(item.summary)), 40);
        row! { "SINCE" => item.since, "TASK" => item.task, "CARD" => card.map(|card| card.id), "ABOUT" => about }
    })
}
