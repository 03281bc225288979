//! Commands that send and read messages, and list what waits for a person.

use clap::Subcommand;
use deskhand_events::{Id, Name};
use serde_json::json;

use super::{
    Client, Context, bar,
    client::query,
    output::{brief, text},
    without_nulls,
};
use crate::failure::Failure;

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
        #[arg(long, value_parser = ["queued", "delivered", "cancelled", "failed"])]
        status: Option<String>,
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
        match client.get(&path).await {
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
            client.get(&format!("/v1/projects/{}", context.project)).await?;
            Err(Failure::new(format!("{} has no agent or channel {name}. See `deskhand agent list`.", context.project)))
        }
    }
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let delivery = |id: Id, rest: &str| context.in_project(format!("messages/{id}{rest}"));
    match command {
        Command::Send { session, text: words, reply_to, immediate } => {
            let body = json!({ "text": words, "reply_to": reply_to, "delivery": immediate.then_some("immediate") });
            let path = format!("{}/messages", session_path(&client, context, &session).await?);
            let posted = client.post(&path, &without_nulls(body)).await?;
            output.fields(&posted, &[("Message", "/id"), ("Session", "/session"), ("Task", "/task")]);
        }
        Command::List { session, status, limit } => {
            let query = query([("newest_first", Some("true".into())), ("status", status.clone())]);
            let path = format!("{}/messages{query}", session_path(&client, context, &session).await?);
            let mut messages = client.list(&path, Some(limit)).await?;
            messages.reverse();
            // Whoever asks by status wants ids, to await or cancel.
            let first = if status.is_some() { "id" } else { "at" };
            let lines = messages.iter().map(|message| {
                let [first, author, words] = [first, "author", "text"].map(|field| text(&message[field]));
                format!("{first}  {author}: {}", words.replace('\n', "\n    "))
            });
            output.line(&json!({ "items": messages }), lines.collect::<Vec<_>>().join("\n"));
        }
        Command::Await { id } => loop {
            let message = client.get(&delivery(id, "?wait=1m")).await?;
            if message["status"] != "queued" {
                break output.line(&message, text(&message["status"]));
            }
        },
        Command::Cancel { id } => output.line(&client.post(&delivery(id, "/cancel"), &json!({})).await?, "Cancelled."),
        Command::Move { id, session } => {
            let path = session_path(&client, context, &session).await?;
            let to = client.get(&path).await?["session"].take();
            output.line(&client.post(&delivery(id, "/move"), &json!({ "session": to })).await?, "Moved.");
        }
    }
    Ok(())
}

/// `deskhand inbox`
pub async fn inbox(context: &Context) -> Result<(), Failure> {
    let mut waiting = context.client()?.list("/v1/inbox", None).await?;
    if !context.output.json {
        for item in &mut waiting {
            item["about"] = brief(&text(bar::subject(&item["card"]).or(Some(&item["summary"]))), 40).into();
        }
    }
    let columns = [("SINCE", "/since"), ("TASK", "/task"), ("CARD", "/card/id"), ("ABOUT", "/about")];
    context.output.table(&waiting, &columns);
    Ok(())
}
