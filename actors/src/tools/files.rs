//! The file tools: read, write, edit, list and search.

use std::{fs, path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::{BlobId, Effect, Refusal, ToolSpec, agent::Policy};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Folders, Invocation, Tool, ToolError, ToolOutput, documents,
    folders::{Place, on_disk},
    path::FilePath,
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
    folders: Folders,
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

pub(super) fn tools(folders: &Folders) -> [Arc<dyn Tool>; 5] {
    let actions = [Action::Read, Action::Write, Action::Edit, Action::List, Action::Search];
    actions.map(|action| Arc::new(FileTool { action, spec: action.spec(), folders: folders.clone() }) as Arc<dyn Tool>)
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
        let file = || FilePath::file(&path).map(|path| self.folders.place(&call.project, call.task, path));
        match self.action {
            Action::Read => read(&file()?, raw).await,
            Action::Write => self.write(&file()?, content.into()).await,
            Action::Edit => self.edit(call, &file()?, &old, &new).await,
            Action::List => Ok(search::list(self.folder(call, &path)?).await?.into()),
            Action::Search => Ok(search::find(self.folder(call, &path)?, &query).await?.into()),
        }
    }
}

impl FileTool {
    /// The project's folder takes in the scratch folder.
    fn folder(&self, call: &Invocation, path: &str) -> Result<Vec<Place>, Refusal> {
        let path = FilePath::folder(path)?;
        let scratch = path.as_str().is_empty().then(FilePath::scratch);
        Ok([path].into_iter().chain(scratch).map(|path| self.folders.place(&call.project, call.task, path)).collect())
    }

    async fn write(&self, place: &Place, content: Bytes) -> Result<ToolOutput, ToolError> {
        let text = format!("Wrote {} bytes to {}.", content.len(), place.path);
        let files = self.store(place, &content).await?;
        let _lock = self.folders.lock(place).await;
        self.folders.put(place, content).await?;
        Ok(ToolOutput { text, files })
    }

    /// A replacement can match again in its own result. So the call notes the file's hash before and after, ahead of
    /// the change, and a second run after a crash can tell how far the first one got.
    async fn edit(&self, call: &Invocation, place: &Place, old: &str, new: &str) -> Result<ToolOutput, ToolError> {
        let _lock = self.folders.lock(place).await;
        let note = self.folders.task_folder(&call.project, call.task).join(format!("edit-{}", call.key));
        let (content, earlier) = on_disk(place, {
            let note = note.clone();
            move |place| Ok((Bytes::from(place.read()?), read_note(&note)))
        })
        .await?;
        let (text, present) = (format!("Edited {}.", place.path), BlobId::of(&content));
        match earlier {
            Some((_, after)) if after == present => {
                return Ok(ToolOutput { text, files: self.store(place, &content).await? });
            }
            Some((before, _)) if before != present => {
                let detail =
                    "was changed by someone else while this edit was interrupted. Read it before editing again";
                return Err(ToolError::Unknown(format!("{} {detail}.", place.path)));
            }
            Some(_) | None => {}
        }
        let edited = Bytes::from(replace_once(&content, old, new).map_err(|why| ToolError::Failed(why.into()))?);
        let files = self.store(place, &edited).await?;
        let hashes = json!([present, BlobId::of(&edited)]).to_string();
        on_disk(place, move |_| {
            note.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&note, hashes))
        })
        .await?;
        self.folders.put(place, edited).await?;
        Ok(ToolOutput { text, files })
    }

    /// Puts a project file's content in the log, and gives the change to report. Scratch files stay on this node.
    async fn store(&self, place: &Place, content: &Bytes) -> Result<Vec<(String, Option<BlobId>)>, Refusal> {
        if place.path.is_scratch() {
            return Ok(Vec::new());
        }
        Ok(vec![(place.path.to_string(), Some(self.folders.store(content.clone()).await?))])
    }
}

async fn read(place: &Place, raw: bool) -> Result<ToolOutput, ToolError> {
    let bytes = on_disk(place, Place::read).await?;
    let text = documents::file_text(place.path.as_str(), bytes, raw).await;
    Ok(text.map_err(|why| ToolError::Failed(format!("{} cannot be read as text: {why}.", place.path)))?.into())
}

fn read_note(note: &Path) -> Option<(BlobId, BlobId)> {
    serde_json::from_slice(&fs::read(note).ok()?).ok()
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
