//! Commands that check, export, rebuild, back up and restore the data.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use deskhand_events::Name;
use deskhand_log::Verification;
use reqwest::{Method, Response};
use serde_json::json;

use super::{Context, output};
use crate::{
    config::Config,
    data::{Sources, backup::Reader, restore, sync},
    failure::{Failure, OrFail},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the log, and each model, feed and chat link
    Doctor,
    /// List the nodes, and what each runs
    Nodes,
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
        Command::Doctor => doctor(context).await,
        Command::Nodes => {
            let columns = [
                ("NAME", "/name"),
                ("WORKSPACE", "/workspace"),
                ("PROJECTS", "/projects"),
                ("SINGLETONS", "/singletons"),
                ("LEAVING", "/leaving"),
            ];
            context.output.table(&context.client()?.list("/v1/nodes", None).await?, &columns);
            Ok(())
        }
        Command::Backup { file } => back_up(&file, context).await,
        Command::Restore { file, sources, resume } => restore(&file, &sources, resume, context).await,
        Command::Log(LogCommand::Verify) => verify(context).await,
        Command::Log(LogCommand::Export { after, only }) => {
            let client = context.client()?;
            let request = client.request(Method::GET, "/v1/log/export").query(&[("after", after)]);
            let print = |lines: &[u8]| {
                output::write(lines);
                Ok(())
            };
            download(client.send(request.query(&[("project", only)])).await?, print).await
        }
        Command::Projections(ProjectionsCommand::Rebuild) => {
            output::progress("Rebuilding…");
            let rebuilt = context.client()?.post("/v1/projections/rebuild", &json!({})).await?;
            context.output.line(&rebuilt, format_args!("Rebuilt from {} records.", rebuilt["records"]));
            Ok(())
        }
    }
}

async fn doctor(context: &Context) -> Result<(), Failure> {
    let diagnosis = context.client()?.post("/v1/doctor", &json!({})).await?;
    let lines = output::items(&diagnosis["checks"]).iter().map(|check| {
        let [status, name, detail] = ["status", "name", "detail"].map(|field| output::text(&check[field]));
        format!("{status:9}{name}: {detail}")
    });
    context.output.line(&diagnosis, lines.collect::<Vec<_>>().join("\n"));
    if diagnosis["ok"] == true { Ok(()) } else { Err(Failure::Shown) }
}

async fn verify(context: &Context) -> Result<(), Failure> {
    output::progress("Reading every record…");
    let answer = context.client()?.post("/v1/log/verify", &json!({})).await?;
    let Verification { records, streams, damage } =
        serde_json::from_value(answer.clone()).or_fail("A strange answer")?;
    let text = match &damage {
        None => format!("The log is sound: {records} records in {streams} streams."),
        Some(damage) => format!(
            "The log is damaged: {}.\nThe server now serves reads and starts nothing. Restore a backup.",
            damage.detail
        ),
    };
    context.output.line(&answer, text);
    damage.map_or(Ok(()), |_| Err(Failure::Shown))
}

async fn download(mut response: Response, mut write: impl FnMut(&[u8]) -> Result<(), Failure>) -> Result<(), Failure> {
    let broke_off = "The server stopped sending before the end (its log says why)";
    while let Some(chunk) = response.chunk().await.or_fail(broke_off)? {
        write(&chunk)?;
    }
    Ok(())
}

/// The file appears, or replaces an older backup, only once it has been read back and found sound.
async fn back_up(file: &Path, context: &Context) -> Result<(), Failure> {
    let unwritable = format!("{} cannot be written", file.display());
    let is_empty = |file: &Path| file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0);
    if file.exists() && !is_empty(file) && !(file.is_file() && Reader::open(file).is_ok()) {
        return Err(Failure::new(format!("{} exists and is not a backup. Choose another name.", file.display())));
    }
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(folder).or_fail(&unwritable)?;
    let client = context.client()?;
    let response = client.send(client.request(Method::GET, "/v1/backup")).await?;
    output::progress("Copying the log…");
    download(response, |chunk| draft.write_all(chunk).or_fail(&unwritable)).await?;
    let contents = Reader::open(draft.path()).and_then(|reader| reader.check(|_| ()));
    let contents = contents.or_fail("No backup was saved, as the log is damaged")?;
    draft.as_file().sync_all().or_fail(&unwritable)?;
    draft.persist(file).or_fail(&unwritable)?;
    File::open(folder).and_then(|folder| folder.sync_all()).or_fail(&unwritable)?;
    let text = format!("Saved {} records and {} blobs to {}.", contents.records, contents.blobs, file.display());
    context.output.line(&contents, text);
    Ok(())
}

async fn restore(file: &Path, sources: &Sources, resume: bool, context: &Context) -> Result<(), Failure> {
    let log = Config::load(sources.config.as_deref())?.log;
    sync::require(&log, sources).await?;
    let nats = log.nats(sources)?;
    output::progress("Checking and copying the backup…");
    let restored = restore::run(file, &context.data, nats.as_ref(), resume).await?;
    let (contents, held) = (&restored.contents, &restored.held);
    output::progress(format_args!(
        "warning: This log knows nothing of what happened after {}. Tasks may since have spent credits, acted, or been \
         stopped, and tokens may have been revoked. Market data is not in a backup: import it again.",
        contents.taken_at.format("%Y-%m-%d %H:%M:%S UTC")
    ));
    let state = if resume {
        "Tasks and automations will go on when a server starts.".into()
    } else {
        format!("Tasks paused: {}. Automations turned off: {}.", held.tasks_paused, held.automations_turned_off)
    };
    let text = format!("Restored {} records and {} blobs. {state}", contents.records, contents.blobs);
    context.output.line(&restored, text);
    Ok(())
}
