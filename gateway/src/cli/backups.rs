//! `deskhand backup` and `deskhand restore`.

use std::{io::Write, path::Path};

use deskhand_client::{
    Failure, OrFail,
    cli::{Context, output},
};
use deskhand_log::backup::Reader;

use crate::{
    config::Config,
    data::{Sources, backup, restore, sync},
};

pub async fn back_up(file: &Path, context: &Context) -> Result<(), Failure> {
    let unwritable = format!("{} cannot be written", file.display());
    let is_empty = |file: &Path| file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0);
    if file.exists() && !is_empty(file) && !(file.is_file() && Reader::open(file).is_ok()) {
        return Err(Failure::new(format!("{} exists and is not a backup. Choose another name.", file.display())));
    }
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut draft = tempfile::NamedTempFile::new_in(folder).or_fail(&unwritable)?;
    let client = context.client()?;
    output::progress("Copying the log…");
    client.stream("/v1/backup", |chunk| draft.write_all(chunk).or_fail(&unwritable)).await?;
    let contents = backup::keep(draft, file)?;
    let text = format!("Saved {contents} to {}.", file.display());
    context.output.line(&contents, text);
    Ok(())
}

pub async fn restore(file: &Path, sources: &Sources, resume: bool, context: &Context) -> Result<(), Failure> {
    let log = Config::load(sources.config.as_deref())?.log;
    sync::require(&log, sources).await?;
    let nats = log.nats(sources)?;
    output::progress("Checking and copying the backup…");
    let restored = restore::run(file, &context.data, nats.as_ref(), resume).await?;
    let (contents, held) = (&restored.contents, &restored.held);
    output::progress(format_args!(
        "warning: This log knows nothing of what happened after {}. Tasks may since have spent credits, acted, or been \
         stopped, and tokens may have been revoked.",
        contents.taken_at.format("%Y-%m-%d %H:%M:%S UTC")
    ));
    let state = if resume {
        "Tasks and automations will go on when a server starts.".into()
    } else {
        format!("Tasks paused: {}. Automations turned off: {}.", held.tasks_paused, held.automations_turned_off)
    };
    let text = format!("Restored {contents}. {state}\nNot in a backup:\n- {}", restored.not_restored.join("\n- "));
    context.output.line(&restored, text);
    Ok(())
}
