//! Routes for notes.

use std::sync::Arc;

use actix_web::{HttpResponse, http::header};
use chrono::TimeDelta;
use deskhand_actors::Committed;
use deskhand_client::api::notes::{
    NewNote, NewWithdrawal, NoteDifference, NoteFormat, NoteView, WhichFormat, WhichNotes, WhichVersion,
};
use deskhand_events::{
    Id, Name, Refusal, StreamId,
    market::calendar::ZONE,
    note::{Byline, Command, Note, Subject, Version},
    task::Task,
};
use deskhand_notes::{Draft, Proof, html, page::Page as Printed, text, workbook};
use deskhand_projections::notes::NoteFilter;
use deskhand_research::{figures::Excerpt, sources::Viewpoint};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Press, check, compare, filings, tools,
    view::{self, NotePreview, WholeNote},
};
use crate::routing::{
    Api, Caller, Editor, Empty, Given, Json, Page, Paging, Path, Problem, Query, Reply, TaskReader, Viewer,
};

const MAX_QUERY_CHARACTERS: usize = 500;
const MAX_OF_A_TASK: usize = 1000;
const WORKBOOK: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

pub fn routes(api: &mut Api) {
    const ONE: &str = "/v1/projects/{project}/notes/{id}";
    api.get("/v1/projects/{project}/notes", "List or search the notes, the last published first", list);
    api.post("/v1/projects/{project}/notes", "Publish a note", publish);
    api.post("/v1/projects/{project}/note-previews", "Print a draft, and list its faults", preview);
    api.get(
        "/v1/projects/{project}/note-previews/{task}/{card}",
        "Get the note that an open card would publish",
        proposed,
    );
    api.get("/v1/tasks/{id}/notes", "List the notes that a task published, each as of its version", of_task);
    api.get(ONE, "Get a note", show);
    api.put(ONE, "Publish a note's next version", revise);
    api.post(&format!("{ONE}/check"), "Fetch a note's sources afresh, and evaluate it as of now", check);
    api.post(&format!("{ONE}/withdraw"), "Take a note back, and tell its readers why", withdraw);
    api.get(&format!("{ONE}/export"), "Download a note as a web page, a workbook or text", export)
        .produces("application/octet-stream");
    api.get(&format!("{ONE}/difference"), "Compare two versions of a note", difference);
    api.get(&format!("{ONE}/excerpt"), "Read a figure's source around its place", excerpt);
}

async fn find(
    press: &Press,
    project: &Name,
    path: &Path,
    version: Option<u32>,
) -> Result<(Id, Committed<Note>), Refusal> {
    let (id, views) = (path.get("id")?, press.node.views());
    // It may have been published or checked a moment ago, through another node.
    views.caught_up().await?;
    Ok((id, views.note(project, id, version).await?))
}

async fn whole(press: &Press, project: &Name, id: Id, note: &Note) -> Reply<WholeNote> {
    let latest = press.node.views().state::<Note>(&Note::stream(project, id))?.version;
    Ok(Json(view::whole(id, note, latest, &filings::unreached(press).await?)?))
}

async fn list(
    viewer: Viewer,
    Given(press): Given<Press>,
    Query(which): Query<WhichNotes>,
    paging: Paging,
) -> Reply<Page<NoteView>> {
    let WhichNotes { ticker, state, q, from, to } = which;
    let words = q.filter(|words| !words.trim().is_empty());
    Refusal::check_length("q", words.as_deref().unwrap_or_default(), MAX_QUERY_CHARACTERS)?;
    let period = (from.map(|from| from.start(ZONE)), to.map(|to| to.end(ZONE)));
    let (views, filter) = (press.node.views(), NoteFilter { ticker, state, words, period, known_by: None });
    let found = Page::from(views.notes(&viewer.project, filter, paging.cursor()?, paging.limit).await?);
    let unreached = filings::unreached(&press).await?;
    Ok(Json(found.try_map(|listed| {
        let note = views.state::<Note>(&Note::stream(&viewer.project, listed.id))?;
        Ok::<_, Refusal>(NoteView { passage: listed.passage, ..view::listed(listed.id, &note, &unreached)? })
    })?))
}

async fn of_task(
    _: Caller,
    TaskReader(reader): TaskReader,
    Given(press): Given<Press>,
    paging: Paging,
) -> Reply<Page<NoteView>> {
    let (views, unreached, mut notes) = (press.node.views(), filings::unreached(&press).await?, Vec::new());
    let Page { items, next } = paging.by_place(views.notes_of_task(reader.task()?.spec.id, MAX_OF_A_TASK).await?)?;
    for (id, version) in items {
        let note = views.note(&reader.stream.project, id, Some(version)).await?;
        let latest_version = views.state::<Note>(&Note::stream(&reader.stream.project, id))?.version;
        notes.push(NoteView { latest_version, ..view::listed(id, &note, &unreached)? });
    }
    Ok(Json(Page { items: notes, next }))
}

async fn proof(press: &Press, project: &Name, new: &NewNote) -> Result<Proof, Refusal> {
    let draft = match &new.title {
        Some(title) => Draft::new(title, &new.body)?,
        None if new.body.trim_start_matches(['\u{feff}', '\r', '\n']).starts_with("# ") => {
            Draft::of_file("", &new.body)?
        }
        None => return Err(Refusal::invalid("The note has no title. Give one, or start it with \"# Title\".")),
    };
    let as_of = new.as_of.map(|as_of| as_of.end(ZONE) - TimeDelta::nanoseconds(1));
    let now = press.node.clock().now();
    if new.as_of.is_some_and(|as_of| as_of.start(ZONE) > now) {
        return Err(Refusal::invalid("as_of is in the future. Leave it out for now."));
    }
    press.proof_of(Viewpoint::new(project, as_of.filter(|as_of| *as_of < now)), draft).await
}

async fn version(press: &Press, editor: &Editor, new: &NewNote) -> Result<Arc<Version>, Refusal> {
    let edition = proof(press, &editor.project, new).await?.accept()?;
    Ok(Arc::new(Version { edition, byline: Byline { person: Some(editor.person().clone()), ..Byline::default() } }))
}

async fn preview(viewer: Viewer, Given(press): Given<Press>, Json(new): Json<NewNote>) -> Reply<NotePreview> {
    Ok(Json(view::preview(proof(&press, &viewer.project, &new).await?)))
}

async fn proposed(viewer: Viewer, Given(press): Given<Press>, path: Path) -> Reply<NotePreview> {
    let (task, card): (Id, Id) = (path.get("task")?, path.get("card")?);
    let task = press.node.views().state::<Task>(&StreamId::task(&viewer.project, task))?;
    let proposal = task.cards.iter().find(|open| open.id == card).and_then(|open| open.proposal.clone());
    let proposal = proposal.ok_or_else(|| Refusal::not_found("No such card is open, or it is not about a note."))?;
    Ok(Json(view::preview(Proof { edition: tools::proposed(&press, &proposal).await?, faults: Vec::new() })))
}

async fn publish(editor: Editor, Given(press): Given<Press>, Json(new): Json<NewNote>) -> Reply<WholeNote> {
    let (id, command) = (editor.new_id(), Command::Publish(version(&press, &editor, &new).await?));
    let note = press.send(&editor.project, id, command, editor.origin()).await?;
    whole(&press, &editor.project, id, &note).await
}

async fn revise(editor: Editor, Given(press): Given<Press>, path: Path, Json(new): Json<NewNote>) -> Reply<WholeNote> {
    let (id, _) = find(&press, &editor.project, &path, None).await?;
    let command = Command::Revise { content: version(&press, &editor, &new).await?, after: new.after_version };
    let note = press.send(&editor.project, id, command, editor.origin()).await?;
    whole(&press, &editor.project, id, &note).await
}

async fn show(
    viewer: Viewer,
    Given(press): Given<Press>,
    path: Path,
    Query(which): Query<WhichVersion>,
) -> Reply<WholeNote> {
    let (id, note) = find(&press, &viewer.project, &path, which.version).await?;
    whole(&press, &viewer.project, id, &note).await
}

async fn check(editor: Editor, Given(press): Given<Press>, path: Path, _: Json<Empty>) -> Reply<WholeNote> {
    let (id, _) = find(&press, &editor.project, &path, None).await?;
    check::notes(&press, Viewpoint::checking(&editor.project, true), &[id]).await?;
    let (_, note) = find(&press, &editor.project, &path, None).await?;
    whole(&press, &editor.project, id, &note).await
}

async fn withdraw(
    editor: Editor,
    Given(press): Given<Press>,
    path: Path,
    Json(new): Json<NewWithdrawal>,
) -> Reply<WholeNote> {
    let id = path.get("id")?;
    let note = press
        .send(&editor.project, id, Command::Withdraw { reason: new.reason.trim().into() }, editor.origin())
        .await?;
    whole(&press, &editor.project, id, &note).await
}

async fn export(
    viewer: Viewer,
    Given(press): Given<Press>,
    path: Path,
    Query(which): Query<WhichFormat>,
) -> Result<HttpResponse, Problem> {
    let (id, note) = find(&press, &viewer.project, &path, which.version).await?;
    let latest = note.published(id)?.clone();
    let words = latest.edition.title.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words.take(8).chain([&*latest.edition.as_of.date_naive().to_string()])).join("-");
    let print = move || {
        let page = Printed::of(&note, &latest);
        Ok::<_, Refusal>(match which.format.unwrap_or_default() {
            NoteFormat::Html => ("html", "text/html; charset=utf-8", html::document(&page, None).into_bytes()),
            NoteFormat::Text => ("txt", "text/plain; charset=utf-8", text::plain(&page).into_bytes()),
            NoteFormat::Xlsx => ("xlsx", WORKBOOK, workbook::of(&note, &latest.edition, &page)?),
        })
    };
    let printed = tokio::task::spawn_blocking(print).await.map_err(|error| Refusal::unavailable(error.to_string()))?;
    let (extension, media_type, bytes) = printed?;
    Ok(HttpResponse::Ok()
        .content_type(media_type)
        .insert_header((header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.{extension}\"")))
        .insert_header((header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox"))
        .body(bytes))
}

#[derive(Deserialize, IntoParams)]
struct WhichVersions {
    /// The default is the one before `to`.
    from: Option<u32>,
    /// The default is the latest.
    to: Option<u32>,
}

async fn difference(
    viewer: Viewer,
    Given(press): Given<Press>,
    path: Path,
    Query(which): Query<WhichVersions>,
) -> Reply<NoteDifference> {
    let (id, after) = find(&press, &viewer.project, &path, which.to).await?;
    let (_, before) =
        find(&press, &viewer.project, &path, Some(which.from.unwrap_or((after.version - 1).max(1)))).await?;
    let [before, after] = [before.published(id)?, after.published(id)?].map(|it| compare::Side::of(&it.edition));
    Ok(Json(compare::difference(before, after).await?))
}

#[derive(Deserialize, IntoParams)]
struct WhichSource {
    /// Its index in the note's `figures`.
    figure: usize,
    /// Among the sources of all that figure's inputs. The default is the first.
    source: Option<usize>,
    /// Take the sources of the figure's `change`.
    now: Option<bool>,
    version: Option<u32>,
}

/// Plain text, in which a table's row is a line with ` | ` between its cells.
#[derive(Serialize, ToSchema)]
struct SourceExcerpt {
    source: String,
    /// For a filing: its company, form and dates.
    title: Option<String>,
    before: String,
    marked: String,
    after: String,
    /// False where the document has no tag for the figure, so that its digits were looked for.
    exact: bool,
}

async fn excerpt(
    viewer: Viewer,
    Given(press): Given<Press>,
    path: Path,
    Query(which): Query<WhichSource>,
) -> Reply<SourceExcerpt> {
    let (id, note) = find(&press, &viewer.project, &path, which.version).await?;
    let inputs = match which.now {
        Some(true) => note.changes.get(&which.figure).map(|change| &change.inputs),
        _ => note.published(id)?.edition.figures.get(which.figure).map(|figure| &figure.inputs),
    };
    let mut sources =
        inputs.into_iter().flatten().flat_map(|input| input.sources.iter().map(move |source| (input, source)));
    let (input, source) = sources
        .nth(which.source.unwrap_or(0))
        .ok_or_else(|| Refusal::not_found("The note has no such figure or source."))?;
    let ticker = input.subject.as_ref().and_then(Subject::ticker);
    let Excerpt { document, before, marked, after, is_exact } =
        press.figures.excerpt(&viewer.project, ticker, source).await?;
    let title = document.filing.map(|filing| filing.title());
    Ok(Json(SourceExcerpt { source: document.source, title, before, marked, after, exact: is_exact }))
}
