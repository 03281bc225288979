//! The commands that are clients of a running server.

mod agents;
mod automations;
pub mod bar;
mod data;
mod erasures;
mod figures;
mod files;
mod input;
mod market;
mod messages;
mod money;
mod notebook;
mod notes;
mod notices;
pub mod output;
mod people;
mod projects;
mod reruns;
mod sources;
mod tasks;
pub mod watch;
mod watchlists;
mod workflows;

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, Subcommand};
use deskhand_events::{Name, project};

pub use self::{output::Output, tasks::naming::named as task_named};
use crate::{
    Client, Failure,
    api::{Empty, automations::Use, people::SignInLink},
    escape, mcp,
};

#[derive(Args)]
pub struct Options {
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Common options")]
    json: bool,
    /// The project to work in
    #[arg(long, short, global = true, env = "DESKHAND_PROJECT", default_value = project::DEFAULT, help_heading = "Common options")]
    project: Name,
    /// The server's data folder
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "DESKHAND_DATA",
        default_value = crate::local::DEFAULT_FOLDER,
        help_heading = "Common options"
    )]
    data: PathBuf,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give, watch and control tasks
    #[command(subcommand, after_help = tasks::EXAMPLES)]
    Task(tasks::Command),
    /// List the cards, choices and pauses that wait for you
    Inbox,
    /// Send and read messages
    #[command(subcommand, after_help = messages::EXAMPLES)]
    Message(messages::Command),
    #[command(flatten)]
    Agents(agents::Command),
    /// Upload and download a project's files
    #[command(subcommand)]
    File(files::Command),
    #[command(flatten)]
    Sources(sources::Command),
    #[command(flatten)]
    Figures(figures::Command),
    /// Publish, read, check and export notes
    #[command(subcommand, after_help = notes::EXAMPLES)]
    Note(notes::Command),
    #[command(flatten)]
    Reruns(reruns::Command),
    #[command(flatten)]
    Automations(automations::Command),
    #[command(flatten)]
    Market(market::Command),
    #[command(flatten)]
    Notebook(notebook::Command),
    #[command(flatten)]
    Workflows(workflows::Command),
    /// Be told what needs you, by e-mail, Slack or a webhook
    #[command(subcommand, after_help = notices::EXAMPLES)]
    Notice(notices::Command),
    #[command(flatten)]
    Projects(projects::Command),
    #[command(flatten)]
    Money(money::Command),
    #[command(flatten)]
    People(people::Command),
    #[command(flatten)]
    Erasures(erasures::Command),
    /// Check the log, and each model, feed, automation and chat link
    Doctor,
    /// List the nodes, and what each runs
    Nodes,
}

// The help lists these after the program's own `backup` and `restore`.
#[derive(Subcommand)]
pub enum Upkeep {
    #[command(flatten)]
    Data(data::Command),
    /// Serve the API to another agent, as an MCP server on stdio
    Mcp,
    /// Print a link that signs the workspace in to an MCP server that asks for OAuth
    McpSignIn { server: Name },
}

/// What every command is given.
pub struct Context {
    pub output: Output,
    pub project: Name,
    pub data: PathBuf,
}

impl Context {
    pub fn client(&self) -> Result<Client, Failure> {
        Client::find(&crate::local::for_client(&self.data))
    }

    /// The path of something in the chosen project: `rest` follows `/v1/projects/{project}/`.
    pub fn in_project(&self, rest: impl std::fmt::Display) -> String {
        format!("/v1/projects/{}/{rest}", self.project)
    }

    /// Deletes an item of one of the project's lists, and says so, naming what used it.
    pub async fn remove(&self, client: &Client, list: &str, name: &str) -> Result<(), Failure> {
        let path = self.in_project(format_args!("{list}/{}", escape(name)));
        let removed = client.delete(&path).await?;
        self.output.line(&removed, format_args!("Removed {name}."));
        if ["agents", "channels", "watchlists"].contains(&list) {
            for user in client.list(&format!("{path}/uses"), None).await? {
                let Use { kind, name: user } = user.read()?;
                output::progress(format_args!(
                    "warning: The {kind} {user} uses {name}. Change it, or create {name} again."
                ));
            }
        }
        Ok(())
    }
}

impl Options {
    /// Runs a command, and reports its failure.
    pub async fn run(self, command: impl AsyncFnOnce(&Context) -> Result<(), Failure>) -> ExitCode {
        let context = Context { output: Output { json: self.json }, project: self.project, data: self.data };
        match command(&context).await {
            Ok(()) => ExitCode::SUCCESS,
            Err(failure) => {
                context.output.failure(&failure);
                ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
            }
        }
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Task(command) => tasks::run(command, context).await,
            Self::Inbox => messages::inbox(context).await,
            Self::Message(command) => messages::run(command, context).await,
            Self::Agents(command) => agents::run(command, context).await,
            Self::File(command) => files::run(command, context).await,
            Self::Figures(command) => figures::run(command, context).await,
            Self::Note(command) => notes::run(command, context).await,
            Self::Reruns(command) => reruns::run(command, context).await,
            Self::Sources(command) => sources::run(command, context).await,
            Self::Projects(command) => projects::run(command, context).await,
            Self::Money(command) => money::run(command, context).await,
            Self::People(command) => people::run(command, context).await,
            Self::Automations(command) => automations::run(command, context).await,
            Self::Market(command) => market::run(command, context).await,
            Self::Notebook(command) => notebook::run(command, context).await,
            Self::Workflows(command) => workflows::run(command, context).await,
            Self::Notice(command) => notices::run(command, context).await,
            Self::Erasures(command) => erasures::run(command, context).await,
            Self::Doctor => data::doctor(context).await,
            Self::Nodes => data::nodes(context).await,
        }
    }
}

impl Upkeep {
    pub async fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Data(command) => data::run(command, context).await,
            Self::Mcp => mcp::run(context).await,
            Self::McpSignIn { server } => {
                let link = context.client()?.post(&format!("/v1/mcp-servers/{server}/sign-in"), &Empty {}).await?;
                output::progress("Open this link within 15 minutes:");
                context.output.show(&link, |link: SignInLink| link.url)
            }
        }
    }
}
