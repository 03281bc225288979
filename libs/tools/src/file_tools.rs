//! The file tools: read, write, edit, list and search.

use std::{fs, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::{BlobId, Effect, Refusal, ToolSpec, agent::Policy};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Files, Invocation, Tool, ToolError, ToolOutput,
    files::{FilePath, on_disk},
    search, tool_spec,
};

#[derive(Clone, Copy)]
enum Action {
    Read,
    Write,
    Edit,
    List,
    Search,
}

struct FileTool {
    action: Action,
    spec: ToolSpec,
    files: Files,
}

/// The arguments of all five tools. Each tool's schema says which of them it takes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    path: String,
    content: String,
    old: String,
    new: String,
    query: String,
    raw: bool,
}

pub(super) fn tools(files: &Files) -> [Arc<dyn Tool>; 5] {
    let actions = [Action::Read, Action::Write, Action::Edit, Action::List, Action::Search];
    actions.map(|action| Arc::new(FileTool { action, spec: action.spec(), files: files.clone() }) as Arc<dyn Tool>)
}

impl Action {
    fn spec(self) -> ToolSpec {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let file = text("Relative to the project's folder, as in notes/acme.md.");
        let folder = text("A folder. The default is the whole project.");
        match self {
            Self::Read => tool_spec(
                "read_file",
                "Read a project file as text. PDFs, spreadsheets, Word files and web pages are converted; images and scans cannot \
                 be read. A long file comes in parts.",
                json!({ "path": file, "raw": { "type": "boolean", "description": "Give an HTML file's source." } }),
                &["path"],
            ),
            Self::Write => tool_spec(
                "write_file",
                "Create a text file, or replace all of one. Folders are made as needed. People and other agents in the \
                 project see it, so put deliverables here. Files under scratch/ are temporary and only yours. For a \
                 small change, use edit_file.",
                json!({ "path": file, "content": text("The whole text of the file.") }),
                &["path", "content"],
            ),
            Self::Edit => tool_spec(
                "edit_file",
                "Replace one passage of a text file. Read the file first: nothing changes unless old occurs exactly \
                 once.",
                json!({
                    "path": file,
                    "old": text("The exact text to replace, with enough around it to be unique."),
                    "new": text("What takes its place. Empty to delete it."),
                }),
                &["path", "old", "new"],
            ),
            Self::List => tool_spec(
                "list_files",
                "List the project's files with their sizes, subfolders included, up to 2,000. Use it to see what \
                 material there is, instead of guessing paths.",
                json!({ "path": folder }),
                &[],
            ),
            Self::Search => tool_spec(
                "search_files",
                "Find text in the project's file names and text files. Returns up to 200 matches as path:line: text. \
                 It does not look inside PDFs or spreadsheets.",
                json!({ "query": text("One exact word or phrase, in any case. Not a pattern."), "path": folder }),
                &["query"],
            ),
        }
    }
}

#[async_trait]
impl Tool for FileTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Allow
    }

    fn effect(&self, _: &Value) -> Effect {
        match self.action {
            Action::Read | Action::List | Action::Search => Effect::ReadOnly,
            Action::Write | Action::Edit => Effect::Idempotent,
        }
    }

    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        let Arguments { path, content, old, new, query, raw } = call.parse()?;
        let (file, folder) = (|| FilePath::file(&path), || FilePath::folder(&path));
        match self.action {
            Action::Read => self.read(call, &file()?, raw).await,
            Action::Write => self.write(call, file()?, content.into()).await,
            Action::Edit => self.edit(call, file()?, &old, &new).await,
            Action::List => Ok(search::list(&self.files, call, &folder()?).await?.into()),
            Action::Search => Ok(search::find(&self.files, call, &folder()?, &query).await?.into()),
        }
    }
}

impl FileTool {
    async fn read(&self, call: &Invocation, path: &FilePath, raw: bool) -> Result<ToolOutput, ToolError> {
        let (content, room) = self.files.read(call, path).await?;
        let text = deskhand_documents::file_text(path.as_str(), content.into(), raw).await;
        let text = text.map_err(|why| ToolError::Failed(format!("{path} cannot be read as text: {why}.")))?;
        Ok(ToolOutput { room: Some(room), ..text.into() })
    }

    async fn write(&self, call: &Invocation, path: FilePath, content: Bytes) -> Result<ToolOutput, ToolError> {
        let output = ToolOutput::from(format!("Wrote {} bytes to {path}.", content.len()));
        if path.is_scratch() {
            let folders = self.files.folders();
            folders.put(&folders.scratch(call, path), content).await?;
            return Ok(output);
        }
        let change = self.files.store(&path, content).await?;
        let claim = self.files.claim(&call.project, path.as_str()).await?;
        self.files.check_free(&call.project, path.as_str()).await?;
        Ok(ToolOutput { files: vec![change], claim: Some(claim), ..output })
    }

    async fn edit(&self, call: &Invocation, path: FilePath, old: &str, new: &str) -> Result<ToolOutput, ToolError> {
        let output = ToolOutput::from(format!("Edited {path}."));
        if path.is_scratch() {
            return self.edit_scratch(call, path, old, new).await.map(|()| output);
        }
        let claim = self.files.claim(&call.project, path.as_str()).await?;
        let (content, _room) = self.files.read(call, &path).await?;
        let edited = replace_once(&content, old, new).map_err(Refusal::invalid)?;
        drop(content);
        Ok(ToolOutput { files: vec![self.files.store(&path, edited.into()).await?], claim: Some(claim), ..output })
    }

    /// A scratch file changes before the outcome is recorded, and a replacement can match again in its own result. So
    /// the call first notes the hash that the file will have, by which a second run after a crash knows it is done.
    async fn edit_scratch(&self, call: &Invocation, path: FilePath, old: &str, new: &str) -> Result<(), ToolError> {
        let (content, _room) = self.files.read(call, &path).await?;
        let folders = self.files.folders();
        let (place, note) = (folders.scratch(call, path), folders.task_folder(&call.project, call.task).join("edit"));
        let noted = |content: &[u8]| format!("{} {}", call.key, BlobId::of(content));
        if tokio::fs::read_to_string(&note).await.is_ok_and(|earlier| earlier == noted(&content)) {
            return Ok(());
        }
        let edited = replace_once(&content, old, new).map_err(Refusal::invalid)?;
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
