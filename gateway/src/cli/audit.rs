//! `deskhand audit`

use std::path::PathBuf;

use clap::Subcommand;
use deskhand_client::{
    Failure, OrFail,
    cli::{
        Context,
        output::{self, text},
        task_named,
    },
};
use deskhand_documents::text::decode_strictly;
use deskhand_events::Id;
use deskhand_projections::changes::SettingChange;
use serde_json::json;

use crate::audit::{AuditKey, seal};

#[derive(Subcommand)]
pub enum Command {
    /// Print a note's signed audit record
    Note { id: Id },
    /// Print a task's signed audit record
    Task {
        /// A task's id, or the name of the agent or channel that had it
        task: String,
    },
    /// Check an audit record's signature. It needs no server
    Verify {
        file: PathBuf,
        /// The key that must have signed it, as `audit key` prints it
        #[arg(long)]
        key: Option<String>,
    },
    /// Print the key that this server's audit records are checked with
    Key,
    /// List the changes to the project's access and settings, newest first
    Changes {
        /// Those to people, tokens and the workspace instead
        #[arg(long)]
        workspace: bool,
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let output = context.output;
    let print =
        async |path: String| context.client()?.download(&path).await.map(|record| output::write_content(&record));
    match command {
        Command::Note { id } => print(context.in_project(format_args!("notes/{id}/audit"))).await,
        Command::Task { task } => {
            let id = task_named(&context.client()?, context, &task).await?;
            print(format!("/v1/tasks/{id}/audit")).await
        }
        Command::Key => output.show(&context.client()?.get("/v1/audit-key").await?, |AuditKey { key }| key),
        Command::Changes { workspace, limit } => {
            let path = if workspace { "/v1/changes".into() } else { context.in_project("changes") };
            output.table(context.client()?.list(&path, Some(limit)).await?, |it: SettingChange| {
                let cells = [
                    ("AT", text(&it.at)),
                    ("BY", text(&it.by)),
                    ("WHAT", it.subject),
                    ("CHANGE", it.kind),
                    ("DETAILS", text(&it.details)),
                ];
                cells.map(|(heading, cell)| (heading.into(), cell)).into()
            })
        }
        Command::Verify { file, key } => {
            let fails = format!("{} fails the check", file.display());
            let sealed = seal::open(&decode_strictly(&std::fs::read(&file).or_fail(&fails)?).or_fail(&fails)?)
                .or_fail(&fails)?;
            if key.as_ref().is_some_and(|key| !key.trim().eq_ignore_ascii_case(&sealed.key)) {
                return Err(Failure::new(format!("{fails}: it was signed with another key, {}.", sealed.key)));
            }
            let (kind, record) = (if sealed.record.get("note").is_some() { "note" } else { "task" }, &sealed.record);
            let advice = if key.is_none() {
                "\nAnyone can sign with a key of their own. Pass your server's with --key."
            } else {
                ""
            };
            let [id, server, at] = [&record[kind]["id"], &record["server"], &record["made_at"]].map(text);
            let said = format!(
                "The record of {kind} {id}, made by {server} at {at}, is as it was signed.\nKey: {}{advice}",
                sealed.key
            );
            output.line(&json!({ "key": sealed.key, kind: id, "made_at": at }), said);
            Ok(())
        }
    }
}
