//! Commands for watchlists.

use std::{collections::BTreeSet, io::Read, path::Path};

use deskhand_events::{Name, market::Ticker};
use deskhand_market::import::{self, TickerList};

use super::{
    Context,
    output::{progress, row},
};
use crate::{
    Failure, OrFail,
    api::projects::{NewWatchlist, Watchlist},
};

const MAX_PIPED_BYTES: u64 = 8 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the watchlists
    List,
    /// Show all of a watchlist's tickers
    Show { name: Name },
    /// Create or replace a watchlist
    #[command(
        after_help = "Examples:\n  deskhand watchlist set chips NVDA, AMD, TYO:8035\n  deskhand watchlist set fund holdings.xlsx"
    )]
    Set {
        name: Name,
        /// Tickers, or files of them: plain text, CSV or a workbook, or - for standard input
        #[arg(required = true, value_name = "TICKERS|FILE")]
        tickers: Vec<String>,
    },
    /// Remove a watchlist
    Remove { name: Name },
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let (client, output) = (context.client()?, context.output);
    let path = |name: &Name| context.in_project(format_args!("watchlists/{name}"));
    match command {
        Command::List => {
            let lists = client.list(&context.in_project("watchlists"), None).await?;
            output.table(lists, |Watchlist { name, tickers }| row! { "NAME" => name, "TICKERS" => tickers })
        }
        Command::Show { name } => output.fields(&client.get(&path(&name)).await?, |Watchlist { name, tickers }| {
            row! { "Watchlist" => name, "Tickers" => tickers }
        }),
        Command::Set { name, tickers: given } => {
            let mut tickers = BTreeSet::<Ticker>::new();
            for argument in given.iter().filter(|argument| !argument.trim_matches([',', ' ']).is_empty()) {
                let list = read(argument).await?;
                list.notes.iter().for_each(|note| progress(format_args!("note: {note}")));
                tickers.extend(list.tickers);
            }
            let saved = client.put(&path(&name), &NewWatchlist { tickers: Vec::from_iter(tickers) }).await?;
            output.show(&saved, |list: Watchlist| format!("Saved {name}. Tickers: {}.", list.tickers.len()))
        }
        Command::Remove { name } => context.remove(&client, "watchlists", &name).await,
    }
}

/// A ticker in capitals stays a ticker even if the folder has a file of its name.
async fn read(argument: &str) -> Result<TickerList, Failure> {
    let (path, unreadable) = (Path::new(argument), format!("{argument} cannot be read"));
    let mut bytes = Vec::new();
    match import::tickers_in(argument) {
        _ if argument == "-" => {
            std::io::stdin().take(MAX_PIPED_BYTES).read_to_end(&mut bytes).or_fail(&unreadable)?;
        }
        Ok(_) if path.is_file() && argument.contains(char::is_lowercase) => {
            bytes = import::load(path).or_fail(&unreadable)?
        }
        Ok(list) => return Ok(list),
        Err(_) if path.exists() => bytes = import::load(path).or_fail(&unreadable)?,
        Err(cause) => return Err(Failure::new(format!("There is no file named {argument}, and {cause}"))),
    }
    import::read_tickers(bytes).await.or_fail(unreadable)
}
