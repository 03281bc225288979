//! The command line. Every command but `serve`, `demo` and `restore` is a client of a running server.

mod automations;
pub mod client;
mod data;
mod market;
mod notebook;
pub mod output;
mod workflows;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use deskhand_events::{Name, project};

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
        default_value = "deskhand-data",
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
    #[command(flatten)]
    Automations(automations::Command),
    #[command(flatten)]
    Market(market::Command),
    #[command(flatten)]
    Notebook(notebook::Command),
    #[command(flatten)]
    Workflows(workflows::Command),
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
        Client::find(&self.data)
    }

    /// The path of something in the chosen project: `rest` follows `/v1/projects/{project}/`.
    pub fn in_project(&self, rest: impl std::fmt::Display) -> String {
        format!("/v1/projects/{}/{rest}", self.project)
    }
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
            Self::Automations(command) => automations::run(command, context).await,
            Self::Market(command) => market::run(command, context).await,
            Self::Notebook(command) => notebook::run(command, context).await,
            Self::Workflows(command) => workflows::run(command, context).await,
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
