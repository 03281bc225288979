//! Commands that give, read and control tasks.

pub mod naming;
mod one;

use clap::{Args, Subcommand};
use deskhand_events::{
    Id, Name,
    task::{Mode, OnFailure, Power, State},
};
use deskhand_projections::tasks::Bar;
use serde::de::IgnoredAny;

use self::one::Tasks;
use super::{
    Context, bar,
    input::{Limit, one_of},
    messages::session_path,
    output::row,
    watch,
};
use crate::{
    Failure,
    api::tasks::{Listing, NewTask},
    query,
};

pub const EXAMPLES: &str = "\
A TASK is a task's id, or the name of the agent or channel that has it.

Examples:
  deskhand task give analyst 'notes/nvda.md sums up the last quarter' --budget 500 --watch
  deskhand task edit analyst --budget 800
  deskhand task list --state waiting
  deskhand task stop analyst";

#[derive(Subcommand)]
pub enum Command {
    /// Give an agent or a channel a task
    Give(Give),
    /// List the project's tasks, newest first
    List {
        /// Only those in these states
        #[arg(long, value_name = "STATE,…")]
        state: Option<String>,
        /// Only those that this automation started
        #[arg(long)]
        automation: Option<Name>,
        /// Leave out those that ended before this period, such as 24h
        #[arg(long)]
        period: Option<String>,
        /// Put the costliest first
        #[arg(long)]
        costliest: bool,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Print the history of ended tasks, as Markdown
    History,
    #[command(flatten)]
    One(OfOne),
}

#[derive(Args)]
pub struct Give {
    /// An agent or a channel
    to: String,
    /// What done looks like
    goal: String,
    /// The most that it may cost
    #[arg(long, value_name = "CREDITS")]
    budget: Option<u64>,
    /// What a dead end leads to: keep exploring, or ask me
    #[arg(long, value_parser = one_of::<OnFailure>())]
    on_failure: Option<OnFailure>,
    #[arg(long, value_parser = one_of::<Mode>())]
    mode: Option<Mode>,
    /// Then follow it, as `task watch` does
    #[arg(long, short)]
    watch: bool,
}

#[derive(Subcommand)]
pub enum OfOne {
    /// Show a task's bar
    Show {
        task: String,
        /// As it was at this position in the log
        #[arg(long, value_name = "POSITION")]
        at: Option<u64>,
    },
    /// Follow a task until it ends, answer its cards and send it notes
    Watch { task: String },
    /// Wait until a task ends; fails unless it is then in one of the states
    Wait {
        task: String,
        #[arg(long, value_name = "STATE,…", value_delimiter = ',', value_parser = one_of::<State>(), default_value = "done")]
        state: Vec<State>,
        /// Give up after this long, such as 10m
        #[arg(long, value_name = "TIME", value_parser = deskhand_events::parse_duration)]
        timeout: Option<std::time::Duration>,
    },
    /// Change a task's goal, budget or way with dead ends
    Edit {
        task: String,
        #[arg(long)]
        goal: Option<String>,
        /// A number of credits, or `none`
        #[arg(long, value_name = "CREDITS")]
        budget: Option<Limit>,
        #[arg(long, value_parser = one_of::<OnFailure>())]
        on_failure: Option<OnFailure>,
        /// Only print what the agent would be told
        #[arg(long)]
        preview: bool,
    },
    /// Pause once the step in flight has ended
    Pause { task: String },
    /// Resume a task that is paused or stuck
    Resume { task: String },
    /// End a task and its descendants now, for good
    #[command(visible_alias = "cancel-tree")]
    Stop {
        task: String,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Stop a task and its team, and destroy all that they said and read
    Erase {
        task: String,
        #[command(flatten)]
        terms: super::erasures::Terms,
    },
    /// Abort the current turn; the task goes on
    AbortTurn { task: String },
    /// Dismiss an ended task's bar
    Clear { task: String },
    /// Restart a done task with more to do
    Continue { task: String, text: String },
    /// Pick one of the choices that a task offers
    Choose { task: String, letter: String },
    /// Add the budget as last set once more, and resume
    AddBudget { task: String },
    /// Approve cards, by the ids that `task show` gives
    Approve(Cards),
    /// Deny cards
    Deny(Cards),
    /// Send a task a note
    Note { task: String, text: String },
    /// List a task's children
    Children { task: String },
    /// Create a child task
    Delegate {
        task: String,
        agent: Name,
        brief: String,
        #[arg(long, value_name = "CREDITS")]
        budget: Option<u64>,
    },
    /// Print a token with which an outside agent can act within a task's subtree
    Token {
        task: String,
        /// What it may do [default: all four]
        #[arg(long, value_delimiter = ',', value_parser = one_of::<Power>())]
        commands: Option<Vec<Power>>,
        #[arg(long, value_name = "TIME")]
        expires_in: Option<String>,
    },
    /// Print what happened in a task, step by step
    Timeline { task: String },
    /// Print all of a tool's output that the model got in parts
    Output {
        task: String,
        /// The `whole` that `task timeline --json` gives for the call
        id: String,
    },
    /// Print the chain of causes, from the message or market event to each call and its cost
    Why {
        task: String,
        /// Go on from an earlier answer, which has 1,000 calls at most
        #[arg(long)]
        cursor: Option<String>,
    },
}

#[derive(Args)]
pub struct Cards {
    task: String,
    #[arg(required = true)]
    cards: Vec<Id>,
    /// A reason, feedback or answer for the agent
    #[arg(long)]
    reason: Option<String>,
    /// One of the card's options
    #[arg(long)]
    option: Option<String>,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    match command {
        Command::Give(Give { to, goal, budget, on_failure, mode, watch }) => {
            let task = NewTask { goal, budget, on_failure, mode, ..NewTask::default() };
            let given =
                client.post::<Bar>(&format!("{}/tasks", session_path(&client, context, &to).await?), &task).await?;
            if watch {
                watch::follow(&client, given.read()?.id, output).await
            } else {
                output.show(&given, bar::describe)
            }
        }
        Command::List { state, automation, period, costliest, limit } => {
            let sort = costliest.then_some(deskhand_projections::tasks::TaskOrder::Costliest);
            let path = context.in_project("tasks")
                + &query(&Listing { state, automation, period, sort, ..Listing::default() });
            output.table(client.list(&path, Some(limit)).await?, |bar: Bar| {
                row! {
                    "ID" => bar.id, "STATE" => bar.state, "SESSION" => bar.session,
                    "SPENT" => bar.credits.spent, "BUDGET" => bar.credits.budget, "GOAL" => bar.goal,
                }
            })
        }
        Command::History if output.json => {
            output.table(client.list(&context.in_project("history"), None).await?, |_: IgnoredAny| row! {})
        }
        Command::History => {
            let markdown = client.download(&context.in_project("TASK_HISTORY.md")).await?;
            output.line(&(), String::from_utf8_lossy(&markdown).trim_end());
            Ok(())
        }
        Command::One(command) => Tasks { client, context }.run(command).await,
    }
}
