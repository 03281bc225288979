//! The command line. Every command but `serve`, `demo` and `restore` is a client of a running server.

mod agents;
mod automations;
pub mod bar;
pub mod client;
mod data;
mod files;
mod input;
mod market;
mod messages;
mod money;
mod notebook;
mod notices;
pub mod output;
mod people;
mod projects;
mod tasks;
pub mod watch;
mod workflows;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use deskhand_events::{Name, project};
use serde_json::Value;

pub use self::{client::Client, output::Output};
use crate::{demo, failure::Failure, mcp, serve};

const EXAMPLES: &str = "\
Examples:
  deskhand demo
  deskhand serve
  deskhand agent set analyst --instructions 'You research stocks.'
  deskhand task give analyst 'Write notes/nvda.md on the last quarter' --budget 500 --watch
  deskhand sign-in

A client finds the server through DESKHAND_URL and DESKHAND_TOKEN, or else through the data folder.
Exit status: 0 done, 1 refused or failed, 2 bad usage.";

#[derive(Parser)]
#[command(name = "deskhand", version, about, after_help = EXAMPLES)]
pub struct Arguments {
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
        default_value = crate::folder::DEFAULT_FOLDER,
        help_heading = "Common options"
    )]
    data: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(serve::Options),
    /// Show the whole system at work, with nothing to set up
    Demo(demo::Options),
    /// Give, watch and control tasks
    #[command(subcommand, after_help = tasks::EXAMPLES)]
    Task(tasks::Command),
    /// List the cards and choices that wait for you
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
    Data(data::Command),
    /// Serve the API to another agent, as an MCP server on stdio
    Mcp,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// What every command is given.
pub struct Context {
    pub output: Output,
    pub project: Name,
    pub data: PathBuf,
}

impl Context {
    pub fn client(&self) -> Result<Client, Failure> {
        Client::find(&crate::folder::for_client(&self.data))
    }

    /// The path of something in the chosen project: `rest` follows `/v1/projects/{project}/`.
    pub fn in_project(&self, rest: impl std::fmt::Display) -> String {
        format!("/v1/projects/{}/{rest}", self.project)
    }

    /// Deletes an item of one of the project's lists, and says so.
    pub async fn remove(&self, client: &Client, list: &str, name: &str) -> Result<(), Failure> {
        let removed = client.delete(&self.in_project(format_args!("{list}/{}", client::escape(name)))).await?;
        self.output.line(&removed, format_args!("Removed {name}."));
        Ok(())
    }
}

/// A request's body, less the options that were not given.
pub fn without_nulls(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}

impl Arguments {
    pub async fn run(self) -> ExitCode {
        let context = Context { output: Output { json: self.json }, project: self.project, data: self.data };
        match self.command.run(&context).await {
            Ok(()) => ExitCode::SUCCESS,
            Err(failure) => {
                context.output.failure(&failure);
                ExitCode::from(if matches!(failure, Failure::Usage(_)) { 2 } else { 1 })
            }
        }
    }
}

impl Command {
    async fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Serve(options) => serve::run(options, context).await,
            Self::Demo(options) => demo::run(options, context).await,
            Self::Task(command) => tasks::run(command, context).await,
            Self::Inbox => messages::inbox(context).await,
            Self::Message(command) => messages::run(command, context).await,
            Self::Agents(command) => agents::run(command, context).await,
            Self::File(command) => files::run(command, context).await,
            Self::Projects(command) => projects::run(command, context).await,
            Self::Money(command) => money::run(command, context).await,
            Self::People(command) => people::run(command, context).await,
            Self::Automations(command) => automations::run(command, context).await,
            Self::Market(command) => market::run(command, context).await,
            Self::Notebook(command) => notebook::run(command, context).await,
            Self::Workflows(command) => workflows::run(command, context).await,
            Self::Notice(command) => notices::run(command, context).await,
            Self::Data(command) => data::run(command, context).await,
            Self::Mcp => mcp::run(context).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "deskhand", &mut script);
                output::write(&script);
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_commands_or_options_clash() {
        Arguments::command().debug_assert();
    }
}
