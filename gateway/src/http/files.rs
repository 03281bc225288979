//! Routes for a project's files. They are read from the log, so any node serves any version.

use actix_web::{HttpResponse, http::header};
use deskhand_client::api::projects::{FileText, Which};
use deskhand_events::{Name, Refusal, StreamId, Version, files::project_path, project::Command};
use deskhand_log::{LogError, blob_id};
use deskhand_projections::files::FileVersion;
use deskhand_tools::MAX_FILE_BYTES;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Semaphore;

use super::{download, projects};
use crate::{
    access::Desk,
    routing::{Api, Editor, Json, Page, Paging, Path, Problem, Query, RawBody, Reply, Viewer},
};

const MAX_TEXT_BYTES: usize = 1 << 20;
static READERS: Semaphore = Semaphore::const_new(2);

pub fn routes(api: &mut Api) {
    const FILE: &str = "/v1/projects/{project}/files/{path*}";

    api.get("/v1/projects/{project}/files", "List the files, by path", list);
    api.get(FILE, "Download a file", download).produces("application/octet-stream");
    api.put(FILE, "Upload a file", upload).body_limit(MAX_FILE_BYTES).conditional();
    api.get("/v1/projects/{project}/file-text/{path*}", "Read a file as text, as an agent does", read_text);
    api.get("/v1/projects/{project}/file-versions/{path*}", "List a file's versions, newest first", versions);
}

fn file_path(path: &Path) -> Result<String, Refusal> {
    project_path(&path.get::<String>("path")?)
}

async fn find(desk: &Desk, project: &Name, path: &str, version: Option<u64>) -> Result<FileVersion, Refusal> {
    let file = desk.node.views().file(project, path, version).await?.filter(|file| file.blob.is_some());
    let which = version.map(|version| format!("version {version} of the ")).unwrap_or_default();
    file.ok_or_else(|| Refusal::not_found(format!("Project {project} has no {which}file {path}.")))
}

async fn list(viewer: Viewer, paging: Paging) -> Reply<Page<FileVersion>> {
    let files = viewer.desk.node.views().files(&viewer.project, paging.cursor()?, paging.limit).await?;
    Ok(Json(paging.page(files, |file| file.path.clone())))
}

async fn versions(viewer: Viewer, path: Path, paging: Paging) -> Reply<Page<FileVersion>> {
    let (views, path) = (viewer.desk.node.views(), file_path(&path)?);
    Ok(Json(views.file_versions(&viewer.project, &path, paging.cursor()?, paging.limit).await?.into()))
}

async fn download(viewer: Viewer, path: Path, Query(which): Query<Which>) -> Result<HttpResponse, Problem> {
    let FileVersion { path, blob, .. } = find(&viewer.desk, &viewer.project, &file_path(&path)?, which.version).await?;
    let lost = || LogError::Damaged(format!("the content of {path} is missing"));
    let tag = (header::ETAG, format!("\"{}\"", Version::of(&blob)));
    let blob = viewer.desk.node.log().open_blob(&blob.ok_or_else(lost)?).await?.ok_or_else(lost)?;
    let name = utf8_percent_encode(path.rsplit('/').next().unwrap_or_default(), NON_ALPHANUMERIC);
    let disposition = (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}"));
    let mut response = HttpResponse::Ok();
    response.content_type("application/octet-stream").insert_header(disposition).insert_header(tag);
    Ok(download::send(&viewer.desk, &mut response, blob)?)
}

async fn read_text(viewer: Viewer, path: Path, Query(which): Query<Which>) -> Reply<FileText> {
    let FileVersion { path, blob, .. } = find(&viewer.desk, &viewer.project, &file_path(&path)?, which.version).await?;
    // The whole file is in memory while it is read.
    let _turn = READERS.acquire().await;
    let lost = || LogError::Damaged(format!("the content of {path} is missing"));
    let content = viewer.desk.node.log().get_blob(&blob.ok_or_else(lost)?).await?.ok_or_else(lost)?;
    let text = deskhand_documents::file_text(&path, content.into(), false).await;
    let mut text = text.map_err(|cause| Refusal::invalid(format!("{path} cannot be read as text: {cause}.")))?;
    let is_cut = text.len() > MAX_TEXT_BYTES;
    if is_cut {
        // A line that was cut could end in a part of a figure.
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.truncate(text.rfind('\n').unwrap_or(text.len()));
    }
    Ok(Json(FileText { text, is_cut }))
}

async fn upload(mut editor: Editor, path: Path, RawBody(content): RawBody) -> Reply<FileVersion> {
    let (path, bytes) = (file_path(&path)?, content.len() as u64);
    let current = editor.desk.node.views().file(&editor.project, &path, None).await?.and_then(|file| file.blob);
    editor.caller.check_version(current.as_ref().map(Version::of))?;
    // A repeat must not bring back bytes that were erased since.
    let blob = match editor.is_repeat(&StreamId::project(&editor.project))? {
        true => blob_id(&content).await?,
        false => editor.desk.node.log().put_blob(content).await?,
    };
    projects::send(&editor, Command::UploadFile { path: path.clone(), blob, bytes }).await?;
    Ok(Json(find(&editor.desk, &editor.project, &path, None).await?))
}
