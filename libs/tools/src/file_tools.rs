//! The file tools: read, write, edit, list and search.

use std::fs;

use deskhand_events::{BlobId, Effect, Refusal};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Files, Invocation, Kit, Terms, Tool, ToolError, ToolOutput, ToolResult,
    files::{FilePath, on_disk},
    search,
};

pub(super) fn kit(files: &Files) -> Kit {
    Kit::default()
        .with::<ReadFile>(files.clone())
        .with::<WriteFile>(files.clone())
        .with::<EditFile>(files.clone())
        .with::<ListFiles>(files.clone())
        .with::<SearchFiles>(files.clone())
}

/// Read a project file as text. PDFs, spreadsheets, Word files and web pages are converted; images and scans cannot be
/// read. A long file comes in parts.
#[derive(Deserialize, ToSchema)]
struct ReadFile {
    /// Relative to the project's folder, as in notes/acme.md.
    path: String,
    /// Give an HTML file's source.
    #[serde(default)]
    raw: bool,
}

impl Tool for ReadFile {
    type Needs = Files;

    fn terms(_: &Files) -> Terms {
        Terms::of::<Self>("read_file", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, files: &Files, call: &Invocation) -> ToolResult {
        let path = FilePath::file(&self.path)?;
        let (content, room) = files.read(call, &path).await?;
        let text = deskhand_documents::file_text(path.as_str(), content.into(), self.raw).await;
        let text = text.map_err(|why| ToolError::Failed(format!("{path} cannot be read as text: {why}.")))?;
        Ok(ToolOutput { room: Some(room), ..text.into() })
    }
}

/// Create a text file, or replace all of one. Folders are made as needed. People and other agents in the project see
/// it, so put deliverables here. Files under scratch/ are temporary and only yours. For a small change, use edit_file.
#[derive(Deserialize, ToSchema)]
struct WriteFile {
    /// Relative to the project's folder, as in notes/acme.md.
    path: String,
    /// The whole text of the file.
    content: String,
}

impl Tool for WriteFile {
    type Needs = Files;

    fn terms(_: &Files) -> Terms {
        Terms::of::<Self>("write_file", Effect::Idempotent).held_to_clock()
    }

    async fn run(self, files: &Files, call: &Invocation) -> ToolResult {
        let (path, content) = (FilePath::file(&self.path)?, bytes::Bytes::from(self.content));
        let output = ToolOutput::from(format!("Wrote {} bytes to {path}.", content.len()));
        if path.is_scratch() {
            let folders = files.folders();
            folders.put(&folders.scratch(call, path), content).await?;
            return Ok(output);
        }
        let change = files.store(&path, content).await?;
        let claim = files.claim(&call.project, path.as_str()).await?;
        files.check_free(&call.project, path.as_str()).await?;
        Ok(ToolOutput { files: vec![change], claim: Some(claim), ..output })
    }
}

/// Replace one passage of a text file. Read the file first: nothing changes unless old occurs exactly once.
#[derive(Deserialize, ToSchema)]
struct EditFile {
    /// Relative to the project's folder, as in notes/acme.md.
    path: String,
    /// The exact text to replace, with enough around it to be unique.
    old: String,
    /// What takes its place. Empty to delete it.
    new: String,
}

impl Tool for EditFile {
    type Needs = Files;

    fn terms(_: &Files) -> Terms {
        Terms::of::<Self>("edit_file", Effect::Idempotent).held_to_clock()
    }

    async fn run(self, files: &Files, call: &Invocation) -> ToolResult {
        let path = FilePath::file(&self.path)?;
        let output = ToolOutput::from(format!("Edited {path}."));
        if path.is_scratch() {
            return self.edit_scratch(files, call, path).await.map(|()| output);
        }
        let claim = files.claim(&call.project, path.as_str()).await?;
        let (content, _room) = files.read(call, &path).await?;
        files.check_not_superseded(call, &path, &content)?;
        let edited = replace_once(&content, &self.old, &self.new).map_err(Refusal::invalid)?;
        drop(content);
        Ok(ToolOutput { files: vec![files.store(&path, edited.into()).await?], claim: Some(claim), ..output })
    }
}

impl EditFile {
    /// A scratch file changes before the outcome is recorded, and a replacement can match again in its own result. So
    /// the call first notes the hash that the file will have, by which a second run after a crash knows it is done.
    async fn edit_scratch(&self, files: &Files, call: &Invocation, path: FilePath) -> Result<(), ToolError> {
        let (content, _room) = files.read(call, &path).await?;
        let folders = files.folders();
        let (place, note) = (folders.scratch(call, path), folders.task_folder(&call.project, call.task).join("edit"));
        let noted = |content: &[u8]| format!("{} {}", call.key, BlobId::of(content));
        if tokio::fs::read_to_string(&note).await.is_ok_and(|earlier| earlier == noted(&content)) {
            return Ok(());
        }
        let edited = replace_once(&content, &self.old, &self.new).map_err(Refusal::invalid)?;
        let outcome = noted(edited.as_bytes());
        on_disk(&place, move |_| fs::write(note, outcome)).await?;
        Ok(folders.put(&place, edited.into()).await?)
    }
}

fn replace_once(content: &[u8], old: &str, new: &str) -> Result<String, &'static str> {
    let content = str::from_utf8(content).map_err(|_| "The file is not UTF-8 text. Replace it with write_file.")?;
    let Some(first) = old.chars().next() else { return Err("old is empty. Give the text to replace.") };
    // Models write bare line feeds, whatever the file has.
    let is_windows = content.contains("\r\n") && !old.contains('\r') && !new.contains('\r');
    let in_style = |text: &str| text.replace('\n', "\r\n");
    let (old, new) = match in_style(old) {
        styled if is_windows && content.contains(&styled) => (styled, in_style(new)),
        _ => (old.to_owned(), new.to_owned()),
    };
    let at = content.find(&old).ok_or("old is not in the file. Read the file and copy the text exactly.")?;
    if content[at + first.len_utf8()..].contains(&old) {
        return Err("old occurs more than once. Include more of the text around it.");
    }
    Ok([&content[..at], &new, &content[at + old.len()..]].concat())
}

/// List the project's files with their sizes, subfolders included, up to 2,000. Use it to see what material there is,
/// instead of guessing paths.
#[derive(Deserialize, ToSchema)]
struct ListFiles {
    /// A folder. The default is the whole project.
    #[serde(default)]
    path: String,
}

impl Tool for ListFiles {
    type Needs = Files;

    fn terms(_: &Files) -> Terms {
        Terms::of::<Self>("list_files", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, files: &Files, call: &Invocation) -> ToolResult {
        Ok(search::list(files, call, &FilePath::folder(&self.path)?).await?.into())
    }
}

/// Find text in the project's file names and text files. Returns up to 200 matches as path:line: text. It does not look
/// inside PDFs or spreadsheets.
#[derive(Deserialize, ToSchema)]
struct SearchFiles {
    /// One exact word or phrase, in any case. Not a pattern.
    query: String,
    /// A folder. The default is the whole project.
    #[serde(default)]
    path: String,
}

impl Tool for SearchFiles {
    type Needs = Files;

    fn terms(_: &Files) -> Terms {
        Terms::of::<Self>("search_files", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, files: &Files, call: &Invocation) -> ToolResult {
        Ok(search::find(files, call, &FilePath::folder(&self.path)?, &self.query).await?.into())
    }
}
