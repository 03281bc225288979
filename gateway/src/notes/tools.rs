//! The `publish` and `read_notes` tools.

use std::sync::Arc;

use deskhand_events::{
    BlobId, CommandId, Effect, Id, Name, Origin, Principal, Refusal, StreamId,
    market::Ticker,
    note::{Byline, Command, Contributor, Edition, Note, Version},
    project::Project,
    task::{PUBLISH, Proposal, READ_NOTES, Task, Verdict},
    word,
};
use deskhand_notes::{
    Draft, MAX_BODY_CHARACTERS,
    page::{self, Page},
    text,
};
use deskhand_projections::notes::NoteFilter;
use deskhand_research::sources::Viewpoint;
use deskhand_tools::{Invocation, Kit, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::Press;

const NOTES_LISTED: usize = 20;

pub fn kit(press: &Press) -> Kit {
    Kit::default().with::<Publish>(press.clone()).with::<ReadNotes>(press.clone())
}

/// Publish a Markdown draft as a note, which is sent to readers. A refusal lists every fault by line.
#[derive(Deserialize, ToSchema)]
struct Publish {
    path: String,
    /// The id of the note that this is a new version of.
    replaces: Option<Id>,
}

impl Tool for Publish {
    type Needs = Press;

    fn terms(_: &Press) -> Terms {
        Terms { proposes: true, ..Terms::of::<Self>(PUBLISH, Effect::Idempotent).held_to_clock() }
    }

    async fn run(self, press: &Press, call: &Invocation) -> ToolResult {
        let (views, project) = (press.node.views(), &call.project);
        let id = call.files.rerun.map(Note::trial_of).or(self.replaces).unwrap_or(call.key);
        // After a crash the call runs again, and must not fail now if it has published: the model would repeat it.
        let (stream, once) = (Note::stream(project, id), CommandId::derive(call.key));
        views.caught_up().await.map_err(Refusal::from)?;
        if views.is_repeat(&stream, Some(once)).map_err(Refusal::from)? {
            let note = views.state::<Note>(&stream).map_err(Refusal::from)?;
            return Ok(published(id, &note).into());
        }
        if self.replaces.is_some() && call.files.rerun.is_none() {
            let replaced = views.note(project, id, None).await.map_err(Refusal::from)?;
            if call.as_of.is_some() && !replaced.published(id)?.byline.is_replay {
                return Err(Refusal::invalid("A replay cannot replace a live note. Leave replaces out.").into());
            }
        }
        let edition = match &call.approval {
            Some(approval) => proposed(press, &approval.content).await?,
            None => self.edition(press, call).await?,
        };
        let needs_another = views.state::<Project>(&StreamId::project(project)).map_err(Refusal::from)?.second_approver;
        if call.approval.is_none() && call.files.rerun.is_none() && (call.must_ask || needs_another) {
            return Ok(propose(press, &edition, self.replaces, needs_another).await?.into());
        }
        let content = Arc::new(Version { edition, byline: byline(press, call)? });
        let origin = Origin { by: Principal::Task(call.task), correlation: content.byline.task, ..Origin::default() };
        let command = match (call.files.rerun, self.replaces) {
            (Some(_), _) => Command::Try(content),
            (None, Some(_)) => Command::Revise { content, after: None },
            (None, None) => Command::Publish(content),
        };
        let note = press.send(project, id, command, origin.once(once)).await?;
        Ok(published(id, &note).into())
    }
}

fn published(id: Id, note: &Note) -> String {
    let title = note.latest.as_ref().map_or("", |latest| &latest.edition.title);
    match note.is_trial {
        true => format!("{title:?} is accepted. This is a rerun, so it goes to nobody."),
        false => format!("Published {title:?} as version {} of note {id}.", note.version),
    }
}

impl Publish {
    async fn edition(&self, press: &Press, call: &Invocation) -> Result<Edition, Refusal> {
        let bytes = press.node.toolbox().files().short(call, &self.path, 4 * MAX_BODY_CHARACTERS).await?;
        let text = deskhand_documents::text::decode_strictly(&bytes)
            .map_err(|why| Refusal::invalid(format!("{} cannot be read: {why}.", self.path)))?;
        press
            .proof_of(Viewpoint::of(call), Draft::of_file(&self.path, &press.node.toolbox().redact(text))?)
            .await?
            .accept()
    }
}

/// The edition is stored as it is now, so what is approved is what is published, whatever changes meanwhile.
async fn propose(
    press: &Press,
    edition: &Edition,
    replaces: Option<Id>,
    needs_another: bool,
) -> Result<Proposal, Refusal> {
    let content = press.node.log().put_blob(serde_json::json!(edition).to_string().into()).await?;
    let title = format!("{}: {}", if replaces.is_some() { "Publish a new version" } else { "Publish" }, edition.title);
    Ok(Proposal { title, summary: text::markdown(&Page::of_draft(edition)), content, needs_another })
}

pub async fn proposed(press: &Press, content: &BlobId) -> Result<Edition, Refusal> {
    let stored = press.node.log().get_blob(content).await?.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    stored.ok_or_else(|| Refusal::not_found("The log no longer has the note that was proposed. Publish it again."))
}

fn byline(press: &Press, call: &Invocation) -> Result<Byline, Refusal> {
    let views = press.node.views();
    let load = |id| views.state::<Task>(&StreamId::task(&call.project, id));
    let task = load(call.task)?;
    let root = load(task.spec.root())?;
    let mut agents = vec![Contributor { agent: call.agent_name.clone(), model: task.answered_by.clone() }];
    for child in task.children.all.values().filter(|child| child.verdict == Some(Verdict::Accept)) {
        let member =
            Contributor { agent: child.request.agent.clone(), model: load(child.request.id)?.answered_by.clone() };
        if !agents.contains(&member) {
            agents.push(member);
        }
    }
    // A chat lasts for ever, so only its present reply counts.
    let is_chat = root.spec.purpose == deskhand_events::task::Purpose::Chat;
    let cost = if is_chat { root.reply.spent } else { views.effort(&root)?.1 };
    Ok(Byline {
        person: Some(call.runner.clone()),
        task: Some(root.spec.id),
        automation: task.spec.firing().map(|firing| firing.automation.clone()),
        agents,
        approved_by: call.approval.as_ref().map(|approval| approval.by.clone()),
        cost,
        is_replay: call.as_of.is_some(),
    })
}

/// List the desk's published notes, or read one with its formulas and what has changed since.
#[derive(Deserialize, ToSchema)]
struct ReadNotes {
    ticker: Option<Ticker>,
    id: Option<Id>,
}

impl Tool for ReadNotes {
    type Needs = Press;

    fn terms(_: &Press) -> Terms {
        Terms::of::<Self>(READ_NOTES, Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, press: &Press, call: &Invocation) -> ToolResult {
        // A model looks here for a publication whose outcome is unknown, which another node may have stored.
        press.node.views().caught_up().await.map_err(Refusal::from)?;
        Ok(match self.id {
            Some(id) => read(press, call, id).await?,
            None => {
                list(
                    press,
                    &call.project,
                    NoteFilter { ticker: self.ticker, known_by: call.files.as_of, ..NoteFilter::default() },
                )
                .await?
            }
        }
        .into())
    }
}

async fn list(press: &Press, project: &Name, filter: NoteFilter) -> Result<String, Refusal> {
    let (views, mut lines, is_past) = (press.node.views(), Vec::new(), filter.known_by.is_some());
    for listed in views.notes(project, filter, None, NOTES_LISTED).await?.items {
        let note = views.note(project, listed.id, None).await?;
        let edition = &note.published(listed.id)?.edition;
        let state = if is_past { String::new() } else { format!(" ({})", word(&note.state())) };
        lines.push(format!("{} {}{state}: {}", listed.id, edition.as_of.date_naive(), edition.title));
    }
    Ok(if lines.is_empty() { "There is no such note.".into() } else { lines.join("\n") })
}

async fn read(press: &Press, call: &Invocation, id: Id) -> Result<String, Refusal> {
    let note = press.node.views().note(&call.project, id, None).await?;
    let latest = note.published(id)?;
    if call.files.as_of.is_some_and(|as_of| note.known_at() > as_of) {
        return Err(Note::unknown(id));
    }
    let edition = &latest.edition;
    let mut parts = vec![format!("Version {}, as of {}.", note.version, edition.as_of.date_naive())];
    // What has become of it is known only in the present.
    if call.files.as_of.is_none() {
        parts.extend(page::verdict(&note).into_iter().chain(page::changes(&note, edition)));
    }
    parts.push(format!("As published:\n# {}\n{}", edition.title, edition.text));
    parts.push(format!("As written:\n# {}\n{}", edition.written_title.text, edition.body.text));
    Ok(parts.join("\n"))
}
