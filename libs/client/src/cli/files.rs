//! Commands for a project's files.

use std::path::PathBuf;

use clap::Subcommand;
use deskhand_events::files::project_path;
use deskhand_log::MAX_BLOB_BYTES;
use deskhand_projections::files::FileVersion;
use reqwest::Method;
use serde_json::json;

use super::{
    Context, erasures,
    output::{self, row},
};
use crate::{Failure, OrFail, api::projects::Which, escape, query};

#[derive(Subcommand)]
pub enum Command {
    /// List the files
    List,
    /// Print a file, or save it
    Get {
        path: String,
        /// An earlier version, as `file versions` lists them
        #[arg(long, value_name = "N")]
        version: Option<u64>,
        /// Save it here
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Upload a file
    Put {
        file: PathBuf,
        /// Its path in the project [default: its name]
        path: Option<String>,
    },
    /// List a file's versions, newest first
    Versions { path: String },
    /// Remove a file. Its versions stay
    Remove { path: String },
    /// Destroy every version of a file, and the words of the tasks that read it
    Erase {
        path: String,
        #[command(flatten)]
        terms: erasures::Terms,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    // A URL would resolve `..` before the server could refuse it.
    let under =
        |list: &str, path: &str| project_path(path).map(|path| context.in_project(format!("{list}/{}", escape(&path))));
    match command {
        Command::List => {
            output.table(client.list(&context.in_project("files"), None).await?, |file: FileVersion| {
                row! { "PATH" => file.path, "VERSION" => file.version, "AT" => file.at, "BY" => file.author }
            })?
        }
        Command::Get { path, version, output: file } => {
            let bytes = client.download(&(under("files", &path)? + &query(&Which { version }))).await?;
            match file {
                Some(file) => {
                    std::fs::write(&file, &bytes).or_fail(format_args!("{} cannot be written", file.display()))?;
                    output.line(&json!({ "path": path, "bytes": bytes.len() }), format!("Saved {}.", file.display()));
                }
                None if output.json => {
                    let content = str::from_utf8(&bytes).or_fail("Use --output, as the file is not text")?;
                    output.line(&json!({ "path": path, "content": content }), "");
                }
                None => output::write_content(&bytes),
            }
        }
        Command::Put { file, path } => {
            let what = format!("{} cannot be uploaded", file.display());
            if std::fs::metadata(&file).or_fail(&what)?.len() > MAX_BLOB_BYTES as u64 {
                return Err(Failure::new(format!("{what}: a file can have at most {} MiB.", MAX_BLOB_BYTES >> 20)));
            }
            let path = path.unwrap_or_else(|| file.file_name().unwrap_or_default().to_string_lossy().into());
            let request =
                client.request(Method::PUT, &under("files", &path)?).body(std::fs::read(&file).or_fail(&what)?);
            output.line(&client.json::<FileVersion>(request).await?, format!("Uploaded {path}."));
        }
        Command::Versions { path } => {
            output.table(client.list(&under("file-versions", &path)?, None).await?, |file: FileVersion| {
                row! { "VERSION" => file.version, "AT" => file.at, "BY" => file.author, "SHA-256" => file.blob }
            })?
        }
        Command::Remove { path } => {
            let said = format!("Removed {path}. Its versions can still be read; `deskhand file erase` destroys them.");
            output.line(&client.delete(&under("files", &path)?).await?, said)
        }
        Command::Erase { path, terms } => erasures::erase(&client, output, &under("files", &path)?, terms).await?,
    }
    Ok(())
}
