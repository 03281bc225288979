//! The command line: the client's commands, beside those that need the server's code.

mod audit;
mod backups;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use deskhand_client::{
    Failure,
    cli::{self, Context, output},
};

use crate::{data::Sources, demo, serve, setup};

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
    #[command(flatten)]
    options: cli::Options,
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
    Client(cli::Command),
    /// Write the project's set-up to a folder, as files with no secret in them
    Export {
        folder: PathBuf,
        /// Replace the set-up that the folder holds
        #[arg(long)]
        force: bool,
    },
    /// Make the project match a folder such as `export` writes
    Apply {
        folder: PathBuf,
        /// Only show the difference
        #[arg(long)]
        dry_run: bool,
        /// Also remove what the folder does not have
        #[arg(long)]
        prune: bool,
    },
    /// Make and check signed audit records, and list changes to settings
    #[command(subcommand)]
    Audit(audit::Command),
    /// Save the log and its files from a running server
    Backup { file: PathBuf },
    /// Fill an empty data folder, or an empty JetStream, from a backup
    Restore {
        file: PathBuf,
        #[command(flatten)]
        sources: Sources,
        /// Let tasks and automations go on. Whatever they did after the backup may be done again
        #[arg(long)]
        resume: bool,
    },
    #[command(flatten)]
    Upkeep(cli::Upkeep),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Arguments {
    pub async fn run(self) -> ExitCode {
        self.options.run(async |context| self.command.run(context).await).await
    }
}

impl Command {
    async fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Serve(options) => serve::run(options, context).await,
            Self::Demo(options) => demo::run(options, context).await,
            Self::Client(command) => command.run(context).await,
            Self::Export { folder, force } => setup::export(&folder, force, context).await,
            Self::Apply { folder, dry_run, prune } => setup::apply(&folder, dry_run, prune, context).await,
            Self::Audit(command) => audit::run(command, context).await,
            Self::Backup { file } => backups::back_up(&file, context).await,
            Self::Restore { file, sources, resume } => backups::restore(&file, &sources, resume, context).await,
            Self::Upkeep(command) => command.run(context).await,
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
