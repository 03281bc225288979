//! Set-up as code: `deskhand export` and `deskhand apply`. Both are clients of the API.

mod checks;
mod folder;
mod part;
mod server;

use std::{fs, path::Path};

use deskhand_client::{Failure, OrFail, cli::Context};
use deskhand_events::word;
use serde::Serialize;
use serde_json::json;
use similar::TextDiff;

use self::{
    checks::Checks,
    folder::{ENTRIES, Wanted},
    part::{Key, Kind, Part},
    server::Server,
};

pub async fn export(folder: &Path, force: bool, context: &Context) -> Result<(), Failure> {
    let unwritable = format!("{} cannot be written", folder.display());
    let earlier = Vec::from_iter(ENTRIES.map(|name| folder.join(name)).into_iter().filter(|entry| entry.exists()));
    if let Some(entry) = earlier.first().filter(|_| !force) {
        return Err(Failure::new(format!(
            "{} exists. Choose another folder, or replace its set-up with --force.",
            entry.display()
        )));
    }
    let files = folder::files(&Server::read(context).await?.parts);
    for entry in earlier {
        if entry.is_dir() { fs::remove_dir_all(entry) } else { fs::remove_file(entry) }.or_fail(&unwritable)?;
    }
    for (name, content) in &files {
        let file = folder.join(name);
        file.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&file, content))
            .or_fail(&unwritable)?;
    }
    let said = format!("Wrote {} files to {}.", files.len(), folder.display());
    context.output.line(&json!({ "files": Vec::from_iter(files.keys()) }), said);
    Ok(())
}

#[derive(Serialize)]
struct Step<'a> {
    action: &'static str,
    kind: Kind,
    name: &'a str,
    difference: String,
    /// A new webhook's, which is given only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
    #[serde(skip)]
    part: Option<&'a Part>,
}

impl<'a> Step<'a> {
    fn new((kind, name): &'a Key, before: Option<&Part>, part: Option<&'a Part>) -> Self {
        let action = if part.is_none() {
            "remove"
        } else if before.is_none() {
            "add"
        } else {
            "change"
        };
        let [old, new] = [before, part].map(|part| part.map(Part::text).unwrap_or_default());
        let difference = TextDiff::from_lines(&old, &new).unified_diff().missing_newline_hint(false).to_string();
        Self { action, kind: *kind, name, difference, secret: None, part }
    }

    fn title(&self) -> String {
        format!("{} {} {}", self.action, word(&self.kind).replace('_', " "), self.name).trim_end().into()
    }
}

/// The steps, and what only `--prune` would add to them.
fn plan<'a>(server: &'a Server, wanted: &'a Wanted) -> (Vec<Step<'a>>, Vec<Step<'a>>) {
    let changed = wanted.parts.iter().filter(|(key, (part, _))| server.parts.get(key) != Some(part));
    let extra = server.parts.iter().rev().filter(|(key, _)| key.0 != Kind::Settings && !wanted.parts.contains_key(key));
    (
        changed.map(|(key, (part, _))| Step::new(key, server.parts.get(key), Some(part))).collect(),
        extra.map(|(key, part)| Step::new(key, Some(part), None)).collect(),
    )
}

pub async fn apply(folder: &Path, dry_run: bool, prune: bool, context: &Context) -> Result<(), Failure> {
    let server = Server::read(context).await?;
    let wanted = Wanted::read(folder, &server.parts).or_fail(format_args!("{} cannot be read", folder.display()))?;
    // A file that cannot be read would also show as a gap in those that name it.
    let faults = if wanted.faults.is_empty() {
        Checks { server: &server, wanted: &wanted, prune }.faults().await?
    } else {
        wanted.faults.clone()
    };
    if !faults.is_empty() {
        return Err(Failure::new(format!("Nothing was applied.\n{}", faults.join("\n"))));
    } else if wanted.parts.is_empty() {
        return Err(Failure::new(format!("{} holds no set-up. `deskhand export` writes one.", folder.display())));
    }
    let (mut steps, mut kept) = plan(&server, &wanted);
    if prune {
        steps.append(&mut kept);
    }
    // Whoever gives up their own role needs it until then.
    steps.sort_by_key(|step| step.kind == Kind::Member && step.name == server.caller.as_str());
    for step in &mut steps {
        let title = step.title();
        if !dry_run {
            let answer = server.set(&(step.kind, step.name.into()), step.part).await;
            let answer = answer.or_fail(format_args!(
                "The steps before it are done, and another `apply` goes on from here, but \"{title}\" failed"
            ))?;
            step.secret = answer["secret"].as_str().filter(|_| step.action == "add").map(String::from);
        }
        if !context.output.json {
            let secret =
                step.secret.as_ref().map(|secret| format!("\nIts receiver verifies with {secret}")).unwrap_or_default();
            context.output.line(&(), if dry_run { format!("{title}\n{}", step.difference) } else { title + &secret });
        }
    }
    let mut said = match steps.len() {
        0 => "Nothing to change.".into(),
        count => format!("{}: {count}.", if dry_run { "Changes to make" } else { "Changes made" }),
    };
    if !kept.is_empty() {
        said += &format!("\nWith --prune it would also: {}.", Vec::from_iter(kept.iter().map(Step::title)).join(", "));
    }
    context.output.line(&json!({ "applied": !dry_run, "changes": steps, "not_pruned": kept }), said);
    Ok(())
}
