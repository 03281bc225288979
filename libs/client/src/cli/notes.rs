//! Commands for notes.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use deskhand_events::{Id, market::Ticker, note::State};
use serde::Deserialize;
use serde_json::json;

use super::{
    Context,
    figures::Moment,
    input::{one_of, parsed, read_text},
    output::{self, row},
};
use crate::{
    Answer, Client, Failure, OrFail,
    api::{
        Bound, Empty,
        notes::{NewNote, NewWithdrawal, NoteFault, NoteFormat, NoteView, WhichFormat, WhichNotes, WhichVersion},
    },
    query,
};

pub const EXAMPLES: &str = "\
Examples:
  deskhand note preview apple.md
  deskhand note publish apple.md
  deskhand note list --ticker AAPL --search margin
  deskhand note export ID --format xlsx --output apple.xlsx";

#[derive(Subcommand)]
pub enum Command {
    /// Show a draft as a reader would get it, and all its faults
    Preview(Draft),
    /// Publish a draft, and send it to those who subscribe
    Publish {
        #[command(flatten)]
        draft: Draft,
        /// Publish it as the next version of this note
        #[arg(long, value_name = "ID")]
        replaces: Option<Id>,
    },
    /// List notes, newest first
    List {
        #[arg(long)]
        ticker: Option<Ticker>,
        #[arg(long, value_parser = one_of::<State>())]
        state: Option<State>,
        /// Words that a note must all have
        #[arg(long, value_name = "WORDS")]
        search: Option<String>,
        /// The first day
        #[arg(long, value_name = "DAY", value_parser = parsed::<Bound>)]
        from: Option<Bound>,
        /// The last day
        #[arg(long, value_name = "DAY", value_parser = parsed::<Bound>)]
        to: Option<Bound>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Show a note, whether it still holds, and its sources
    Show {
        id: Id,
        /// An earlier version
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        /// Print it as it was typed, to edit for the next version
        #[arg(long)]
        draft: bool,
    },
    /// Fetch a note's sources afresh, and evaluate it as of now
    Check { id: Id },
    /// Take a note back, and tell its readers why
    Withdraw { id: Id, reason: String },
    /// Save a note as one web page, or as a workbook with live formulas
    Export {
        id: Id,
        /// [default: xlsx or text for a file that ends in .xlsx or .txt, and otherwise html]
        #[arg(long, value_parser = one_of::<NoteFormat>())]
        format: Option<NoteFormat>,
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
}

#[derive(Args)]
pub struct Draft {
    /// Markdown that starts with "# Title", or - for standard input
    file: PathBuf,
    /// For a file with no title of its own
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    moment: Moment,
}

impl Draft {
    fn read(self) -> Result<NewNote, Failure> {
        Ok(NewNote { title: self.title, body: read_text(&self.file)?, as_of: self.moment.as_of, after_version: None })
    }
}

#[derive(Deserialize)]
struct Preview {
    page: String,
    faults: Vec<NoteFault>,
}

#[derive(Deserialize)]
struct Typed {
    written_title: String,
    body: String,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output, notes) = (context.client()?, context.output, context.in_project("notes"));
    let said = |note: NoteView| row! { "Note" => note.id, "Version" => note.version, "State" => note.state, "Title" => note.title };
    match command {
        Command::Preview(draft) => {
            let answer = client.post::<Preview>(&context.in_project("note-previews"), &draft.read()?).await?;
            output.show(&answer, |preview| preview.page)?;
            let faults = answer.read()?.faults;
            for NoteFault { line, text } in &faults {
                output::progress(if *line == 0 { format!("Title: {text}") } else { format!("Line {line}: {text}") });
            }
            if faults.is_empty() { Ok(()) } else { Err(Failure::Shown) }
        }
        Command::Publish { draft, replaces: None } => output.fields(&client.post(&notes, &draft.read()?).await?, said),
        Command::Publish { draft, replaces: Some(id) } => {
            output.fields(&client.put(&format!("{notes}/{id}"), &draft.read()?).await?, said)
        }
        Command::List { ticker, state, search, from, to, limit } => {
            let path = notes + &query(&WhichNotes { ticker, state, q: search, from, to });
            output.table(client.list(&path, Some(limit)).await?, |it: NoteView| {
                row! { "ID" => it.id, "AS OF" => it.as_of, "STATE" => it.state, "TICKERS" => it.tickers, "TITLE" => it.title }
            })
        }
        Command::Show { id, version, draft } => {
            let answer = client.get::<Typed>(&format!("{notes}/{id}{}", query(&WhichVersion { version }))).await?;
            if draft {
                return output.show(&answer, |typed| format!("# {}\n\n{}", typed.written_title, typed.body.trim_end()));
            }
            show(context, &client, &answer, id, version).await
        }
        Command::Check { id } => {
            let answer = client.post::<NoteView>(&format!("{notes}/{id}/check"), &Empty {}).await?;
            answer.read()?.unchecked.inspect(|why| output::progress(format_args!("Unchecked: {why}")));
            show(context, &client, &answer, id, None).await
        }
        Command::Withdraw { id, reason } => {
            output.fields(&client.post(&format!("{notes}/{id}/withdraw"), &NewWithdrawal { reason }).await?, said)
        }
        Command::Export { id, format, version, output: file } => {
            let format = format.unwrap_or(match file.extension().map(|it| it.to_ascii_lowercase()) {
                Some(extension) if extension == "xlsx" => NoteFormat::Xlsx,
                Some(extension) if extension == "txt" => NoteFormat::Text,
                _ => NoteFormat::Html,
            });
            let bytes = client
                .download(&format!("{notes}/{id}/export{}", query(&WhichFormat { format: Some(format), version })))
                .await?;
            std::fs::write(&file, &bytes).or_fail(format_args!("{} cannot be written", file.display()))?;
            output.line(&json!({ "id": id, "bytes": bytes.len() }), format!("Saved {}.", file.display()));
            Ok(())
        }
    }
}

async fn show<T>(
    context: &Context,
    client: &Client,
    answer: &Answer<T>,
    id: Id,
    version: Option<u32>,
) -> Result<(), Failure> {
    let path = format!("notes/{id}/export{}", query(&WhichFormat { format: Some(NoteFormat::Text), version }));
    context.output.line(answer, String::from_utf8_lossy(&client.download(&context.in_project(path)).await?));
    Ok(())
}
