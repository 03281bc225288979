//! Commands that check, export and rebuild the data.

use deskhand_events::Name;
use deskhand_log::Verification;

use super::{
    Context,
    output::{self, row, text},
};
use crate::{
    Failure,
    api::{
        Empty,
        system::{ClusterNode, Diagnosis, ExportFilter, Rebuilt},
    },
    query,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check or export the log
    #[command(subcommand)]
    Log(LogCommand),
    /// Manage the read models
    #[command(subcommand)]
    Projections(ProjectionsCommand),
}

#[derive(clap::Subcommand)]
pub enum LogCommand {
    /// Name the first record that was changed, removed or reordered
    Verify,
    /// Print the records as JSON Lines
    Export {
        /// Start after this sequence
        #[arg(long, value_name = "SEQUENCE")]
        after: Option<u64>,
        /// Print this project's records alone
        #[arg(long, value_name = "PROJECT")]
        only: Option<Name>,
    },
}

#[derive(clap::Subcommand)]
pub enum ProjectionsCommand {
    /// Fold the whole log again. The server goes on working meanwhile
    Rebuild,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    match command {
        Command::Log(LogCommand::Verify) => verify(context).await,
        Command::Log(LogCommand::Export { after, only }) => {
            let query = query(&ExportFilter { after, project: only });
            let print = |lines: &[u8]| {
                output::write(lines);
                Ok(())
            };
            context.client()?.stream(&format!("/v1/log/export{query}"), print).await
        }
        Command::Projections(ProjectionsCommand::Rebuild) => {
            output::progress("Rebuilding…");
            let rebuilt = context.client()?.post("/v1/projections/rebuild", &Empty {}).await?;
            context.output.show(&rebuilt, |Rebuilt { records }| format!("Rebuilt from {records} records."))
        }
    }
}

pub async fn nodes(context: &Context) -> Result<(), Failure> {
    context.output.table(context.client()?.list("/v1/nodes", None).await?, |node: ClusterNode| {
        row! {
            "NAME" => node.name, "WORKSPACE" => node.workspace, "PROJECTS" => node.projects,
            "SINGLETONS" => node.singletons, "LEAVING" => node.leaving,
        }
    })
}

pub async fn doctor(context: &Context) -> Result<(), Failure> {
    let answer = context.client()?.post("/v1/doctor", &Empty {}).await?;
    let Diagnosis { ok, checks } = answer.read()?;
    let lines = checks.iter().map(|check| format!("{:9}{}: {}", text(&check.status), check.name, check.detail));
    context.output.line(&answer, lines.collect::<Vec<_>>().join("\n"));
    if ok { Ok(()) } else { Err(Failure::Shown) }
}

async fn verify(context: &Context) -> Result<(), Failure> {
    output::progress("Reading every record and file…");
    let answer = context.client()?.post("/v1/log/verify", &Empty {}).await?;
    let Verification { records, streams, damage, damaged_blobs } = answer.read()?;
    let text = match &damage {
        None if !damaged_blobs.is_empty() => format!(
            "The records are sound, but some files or outputs cannot be read. A backup from before has them.\n{}",
            damaged_blobs.join("\n")
        ),
        None => format!("The log is sound: {records} records in {streams} streams."),
        Some(damage) => format!(
            "The log is damaged: {}.\nThe server now serves reads and starts nothing. Restore a backup.",
            damage.detail
        ),
    };
    context.output.line(&answer, text);
    if damage.is_none() && damaged_blobs.is_empty() { Ok(()) } else { Err(Failure::Shown) }
}
