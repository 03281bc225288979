//! Commands that erase, and that say what a project must keep.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use deskhand_events::erasure::Retention;
use reqwest::Method;

use super::{
    Context,
    input::{Limit, confirm},
    output::{self, Output, Row, row},
};
use crate::{
    Client, Failure,
    api::erasures::{Erasure, ErasureState, ErasureTerms},
    query,
};

#[derive(Subcommand)]
pub enum Command {
    /// Show or set how long the project keeps ended tasks, and its hold
    Retention {
        /// Erase each task this many days after it ends, or `none`
        #[arg(long)]
        days: Option<Limit>,
        /// Forbid all erasure in the project, for this reason
        #[arg(long, value_name = "REASON")]
        hold: Option<String>,
        #[arg(long, conflicts_with = "hold")]
        lift_hold: bool,
    },
    /// List the tombstones of what was erased, newest first
    Erasures,
}

#[derive(Args)]
pub struct Terms {
    /// Why. It is kept in the tombstone
    #[arg(long)]
    reason: Option<String>,
    /// Only list what would go
    #[arg(long)]
    preview: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// With --yes: go ahead although published notes rest on it
    #[arg(long)]
    despite_notes: bool,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let client = context.client()?;
    match command {
        Command::Erasures => context.output.table(client.list(&context.in_project("erasures"), None).await?, |it: Erasure| {
            row! { "AT" => it.at, "BY" => it.by, "STATE" => it.state, "WHAT" => it.subject, "TASKS" => it.tasks.len(), "REASON" => it.reason }
        }),
        Command::Retention { days, hold, lift_hold } => {
            let path = context.in_project("retention");
            let mut answer = client.get::<Retention>(&path).await?;
            if days.is_some() || hold.is_some() || lift_hold {
                let old = answer.read()?;
                let days = days.map_or(old.days, |Limit(days)| days.map(|days| days.try_into().unwrap_or(u32::MAX)));
                answer = client.put(&path, &Retention { days, hold: hold.or(old.hold).filter(|_| !lift_hold) }).await?;
            }
            context.output.fields(&answer, |it| {
                let kept = it.days.map_or("for ever".into(), |days| format!("for {days} days"));
                row! { "Ended tasks are kept" => kept, "Hold" => it.hold }
            })
        }
    }
}

pub async fn erase(client: &Client, output: Output, path: &str, terms: Terms) -> Result<(), Failure> {
    let send = async |preview, despite_notes| {
        let query = query(&ErasureTerms { erase: true, preview, reason: terms.reason.clone(), despite_notes });
        client.json::<Erasure>(client.request(Method::DELETE, &format!("{path}{query}"))).await
    };
    if terms.preview {
        return output.fields(&send(true, false).await?, describe);
    } else if !terms.yes {
        if output.json || !std::io::stdin().is_terminal() {
            return Err(Failure::Usage(
                "Erasing cannot be undone. See what would go with --preview, then add --yes.".into(),
            ));
        }
        output.fields(&send(true, false).await?, describe)?;
        confirm("Destroy all this for good?", "Nothing was erased.")?;
    }
    let erased = send(false, terms.despite_notes || !terms.yes).await?;
    output::progress(match erased.read()?.state {
        ErasureState::Done => "Erased. Backups that were taken earlier still hold it.",
        _ => "The erasure goes on in the background. `deskhand erasures` shows when it is done.",
    });
    output.fields(&erased, describe)
}

fn describe(it: Erasure) -> Row {
    let count = |count: usize| (count > 0).then_some(count);
    row! {
        "Erases" => it.subject, "Files" => it.files, "Versions" => count(it.hashes.len()), "Tasks and chats" => it.tasks,
        "Messages" => count(it.messages), "Notes that rest on it, and stay" => it.notes,
        "Files that the tasks wrote, which stay" => it.written,
    }
}
