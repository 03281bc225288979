//! Commands that give, read and control tasks.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use deskhand_events::{Id, Name};
use serde_json::{Value, json};

use super::{
    Client, Context, bar,
    client::{escape, query},
    input::Limit,
    messages::session_path,
    output::{self, text},
    watch, without_nulls,
};
use crate::failure::{Failure, OrFail};

pub const EXAMPLES: &str = "\
A TASK is a task's id, or the name of the agent or channel that has it.

Examples:
  deskhand task give analyst 'notes/nvda.md sums up the last quarter' --budget 500 --watch
  deskhand task edit analyst --budget 800
  deskhand task list --state waiting
  deskhand task stop analyst";

/// The first three are live, and the rest are endings.
const STATES: [&str; 8] = ["working", "waiting", "paused", "done", "needs_call", "stuck", "budget_used", "stopped"];
const COLUMNS: [(&str, &str); 6] = [
    ("ID", "/id"),
    ("STATE", "/state"),
    ("SESSION", "/session"),
    ("SPENT", "/credits/spent"),
    ("BUDGET", "/credits/budget"),
    ("GOAL", "/goal"),
];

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
    #[arg(long, value_parser = ["explore", "ask"])]
    on_failure: Option<String>,
    #[arg(long, value_parser = ["goal", "complex", "simple"])]
    mode: Option<String>,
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
        #[arg(long, value_name = "STATE,…", value_delimiter = ',', value_parser = STATES, default_value = "done")]
        state: Vec<String>,
        /// Give up after this long, such as 10m
        #[arg(long, value_name = "TIME")]
        timeout: Option<humantime::Duration>,
    },
    /// Change a task's goal, budget or way with dead ends
    Edit {
        task: String,
        #[arg(long)]
        goal: Option<String>,
        /// A number of credits, or `none`
        #[arg(long, value_name = "CREDITS")]
        budget: Option<Limit>,
        #[arg(long, value_parser = ["explore", "ask"])]
        on_failure: Option<String>,
        /// Only print what the agent would be told
        #[arg(long)]
        preview: bool,
    },
    /// Pause at the end of the current turn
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
        #[arg(long, value_delimiter = ',', value_parser = ["spawn", "prompt", "read", "cancel"])]
        commands: Option<Vec<String>>,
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
    Why { task: String },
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
            let body = without_nulls(json!({ "goal": goal, "budget": budget, "on_failure": on_failure, "mode": mode }));
            let given = client.post(&format!("{}/tasks", session_path(&client, context, &to).await?), &body).await?;
            if watch {
                return watch::follow(&client, &text(&given["id"]), output).await;
            }
            output.line(&given, bar::describe(&given));
        }
        Command::List { state, automation, limit } => {
            let query = query([("state", state), ("automation", automation.map(|name| name.to_string()))]);
            let path = context.in_project(format!("tasks{query}"));
            output.table(&client.list(&path, Some(limit)).await?, &COLUMNS);
        }
        Command::History if output.json => output.table(&client.list(&context.in_project("history"), None).await?, &[]),
        Command::History => {
            let markdown = client.download(&context.in_project("TASK_HISTORY.md")).await?;
            output.line(&(), String::from_utf8_lossy(&markdown).trim_end());
        }
        Command::One(command) => Tasks { client, context }.run(command).await?,
    }
    Ok(())
}

struct Tasks<'a> {
    client: Client,
    context: &'a Context,
}

impl Tasks<'_> {
    async fn run(&self, command: OfOne) -> Result<(), Failure> {
        let (client, output, nothing) = (&self.client, self.context.output, json!({}));
        match command {
            OfOne::Show { task, at } => {
                let query = query([("at", at.map(|at| at.to_string()))]);
                self.show(&client.get(&self.path(&task, &query).await?).await?);
            }
            OfOne::Watch { task } => watch::follow(client, &self.id(&task).await?, output).await?,
            OfOne::Wait { task, state, timeout } => self.wait(&task, &state, timeout).await?,
            OfOne::Edit { task, goal, budget, on_failure, preview } => {
                let mut edit = without_nulls(json!({ "goal": goal, "on_failure": on_failure }));
                if let Some(budget) = budget {
                    edit["budget"] = json!(budget);
                }
                let edited = client.patch(&self.path(&task, &format!("?preview={preview}")).await?, &edit).await?;
                output.line(&edited, if preview { text(&edited["sentence"]) } else { bar::describe(&edited) });
            }
            OfOne::Pause { task } => self.control(&task, "/pause", nothing).await?,
            OfOne::Resume { task } => self.control(&task, "/resume", nothing).await?,
            OfOne::Stop { task, yes } => {
                if !yes && !output.json && std::io::stdin().is_terminal() {
                    confirm_stop(&client.get(&self.path(&task, "").await?).await?)?;
                }
                self.control(&task, "/stop", nothing).await?;
            }
            OfOne::AbortTurn { task } => self.control(&task, "/abort-turn", nothing).await?,
            OfOne::Clear { task } => self.control(&task, "/clear", nothing).await?,
            OfOne::Continue { task, text } => self.control(&task, "/continue", json!({ "text": text })).await?,
            OfOne::Choose { task, letter } => self.control(&task, "/choose", json!({ "letter": letter })).await?,
            OfOne::AddBudget { task } => self.control(&task, "/add-budget", nothing).await?,
            OfOne::Approve(cards) => self.answer(cards, "approve").await?,
            OfOne::Deny(cards) => self.answer(cards, "deny").await?,
            OfOne::Note { task, text } => {
                output.line(
                    &client.post(&self.path(&task, "/messages").await?, &json!({ "text": text })).await?,
                    "Sent.",
                );
            }
            OfOne::Children { task } => {
                let columns = [COLUMNS[0], COLUMNS[1], ("AGENT", "/agent"), COLUMNS[3], COLUMNS[5]];
                output.table(&client.list(&self.path(&task, "/children").await?, None).await?, &columns);
            }
            OfOne::Delegate { task, agent, brief, budget } => {
                self.control(&task, "/children", json!({ "agent": agent, "brief": brief, "budget": budget })).await?;
            }
            OfOne::Token { task, commands, expires_in } => {
                let body =
                    json!({ "capability": without_nulls(json!({ "commands": commands })), "expires_in": expires_in });
                let issued = client.post(&self.path(&task, "/tokens").await?, &body).await?;
                output.line(&issued, text(&issued["token"]));
            }
            OfOne::Timeline { task } => {
                let mut entries = client.list(&self.path(&task, "/timeline").await?, None).await?;
                for entry in entries.iter_mut().filter(|_| !output.json) {
                    let fields = ["agent", "tool", "status", "decision", "goal", "text", "summary", "detail", "error"];
                    entry["detail"] = fields.map(|field| text(&entry[field])).join(" ").into();
                }
                output.table(
                    &entries,
                    &[("POSITION", "/position"), ("AT", "/at"), ("WHAT", "/kind"), ("DETAIL", "/detail")],
                );
            }
            OfOne::Output { task, id } => {
                let whole = client.download(&self.path(&task, &format!("/outputs/{}", escape(&id))).await?).await?;
                match output.json {
                    true => output.line(&json!({ "id": id, "content": String::from_utf8_lossy(&whole) }), ""),
                    false => output::write_content(&whole),
                }
            }
            OfOne::Why { task } => {
                let why = client.get(&self.path(&task, "/why").await?).await?;
                output.line(&why, bar::explain(&why));
            }
        }
        Ok(())
    }

    async fn id(&self, task: &str) -> Result<String, Failure> {
        if task.parse::<Id>().is_ok() {
            return Ok(task.to_owned());
        }
        let bar = self.client.get(&format!("{}/bar", session_path(&self.client, self.context, task).await?)).await?;
        let none = || Failure::new(format!("{task} has no task. `deskhand task list` gives the ids of past ones."));
        bar["id"].as_str().map(str::to_owned).ok_or_else(none)
    }

    async fn path(&self, task: &str, rest: &str) -> Result<String, Failure> {
        Ok(format!("/v1/tasks/{}{rest}", self.id(task).await?))
    }

    fn show(&self, bar: &Value) {
        self.context.output.line(bar, bar::describe(bar));
    }

    async fn control(&self, task: &str, control: &str, body: Value) -> Result<(), Failure> {
        self.show(&self.client.post(&self.path(task, control).await?, &body).await?);
        Ok(())
    }

    async fn answer(&self, Cards { task, cards, reason, option }: Cards, decision: &str) -> Result<(), Failure> {
        let body = json!({ "cards": cards, "decision": decision, "reason": reason, "option": option });
        self.control(&task, "/cards", body).await
    }

    async fn wait(&self, task: &str, states: &[String], timeout: Option<humantime::Duration>) -> Result<(), Failure> {
        let until: Vec<_> = states.iter().map(String::as_str).chain(STATES.into_iter().skip(3)).collect();
        let path = self.path(task, &format!("?until={}&wait=1m", until.join(","))).await?;
        let arrival = async {
            loop {
                let bar = self.client.get(&path).await?;
                if until.iter().any(|state| bar["state"] == *state) {
                    return Ok::<_, Failure>(bar);
                }
            }
        };
        let patience = timeout.map_or(std::time::Duration::MAX, Into::into);
        let bar = tokio::time::timeout(patience, arrival).await.map_err(|_| Failure::new("The time ran out."))??;
        let state = text(&bar["state"]);
        if !states.contains(&state) {
            return Err(Failure::new(format!("The task ended as {state}. {}", text(&bar["summary"]))));
        }
        self.show(&bar);
        Ok(())
    }
}

fn confirm_stop(bar: &Value) -> Result<(), Failure> {
    output::progress(format_args!("{}\n{} [y/N]", bar::headline(bar, 0), text(&bar["stop_question"])));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).or_fail("No answer")?;
    if matches!(answer.trim(), "y" | "Y" | "yes") { Ok(()) } else { Err(Failure::new("Nothing was stopped.")) }
}
