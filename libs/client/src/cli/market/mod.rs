//! Commands for market data.

mod send;

use std::{collections::BTreeMap, path::PathBuf};

use chrono::NaiveDate;
use chrono_tz::Tz;
use clap::ValueEnum;
use deskhand_events::market::{MarketEvent, Ticker, Venue, calendar};
use deskhand_market::{
    Appended, FeedHealth, Quotation, Recorded,
    import::{self, BadRow, DateOrder, DecimalMark, Field, Hints, Reading},
};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{
    Context,
    output::{self, row, text},
};
use crate::{Failure, OrFail, api::market::Filter, escape, query};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record market data, from a file or as it happens, and read it
    #[command(subcommand)]
    Market(MarketCommand),
}

#[derive(clap::Subcommand)]
pub enum MarketCommand {
    /// Record a file as history, which fires nothing
    Import {
        #[command(flatten)]
        file: File,
        /// Print the file's events as JSON Lines, and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Play a file as if it were live, on its own clock
    Replay {
        #[command(flatten)]
        file: File,
        /// Times as fast as the file's clock, such as 60 for a minute each second [default: as fast as possible]
        #[arg(long, value_parser = speed)]
        speed: Option<f64>,
    },
    /// Show a ticker's last price and today's move
    Quote { ticker: Ticker },
    /// List the latest news, ratings, filings, guidance, splits and dividends
    Events {
        #[arg(long)]
        ticker: Option<Ticker>,
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// List the live feeds and their health
    Feeds,
}

#[derive(clap::Args)]
pub struct File {
    /// CSV, a workbook, JSON, JSON Lines, RSS or Atom
    file: PathBuf,
    /// The ticker of a file that names none, or the only one to take from a file that does
    #[arg(long)]
    ticker: Option<Ticker>,
    /// The zone of times that name none, such as UTC or America/New_York
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<Tz>,
    /// How to read dates such as 01/02/2024
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// How to read numbers such as 1.234
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// The day of a file that has only times of day
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<NaiveDate>,
    /// Which column holds a field, by heading or number, such as "close=Adj Close"
    #[arg(long = "column", value_name = "FIELD=COLUMN", value_parser = column)]
    columns: Vec<(Field, String)>,
    /// The SEC's company_tickers.json, to find tickers by CIK and by name
    #[arg(long, value_name = "FILE")]
    companies: Option<PathBuf>,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.trim_end_matches(['x', 'X']).parse().ok();
    speed.filter(|speed| (0.001..=1e12).contains(speed)).ok_or("give a number from 0.001 up, such as 60")
}

fn column(text: &str) -> Result<(Field, String), String> {
    let names =
        Field::value_variants().iter().filter_map(|field| Some(field.to_possible_value()?.get_name().to_owned()));
    let parsed = text.split_once('=').and_then(|(field, name)| Some((Field::from_str(field, true).ok()?, name.into())));
    parsed.ok_or_else(|| format!("write FIELD=COLUMN, where FIELD is one of {}", names.collect::<Vec<_>>().join(", ")))
}

pub async fn run(Command::Market(command): Command, context: &Context) -> Result<(), Failure> {
    match command {
        MarketCommand::Import { file, dry_run: true } => {
            let lines = file.read().await?.events.into_iter().map(|event| format!("{}\n", json!(event)));
            output::write(lines.collect::<String>().as_bytes());
        }
        MarketCommand::Import { file, dry_run: false } => {
            let (reading, client) = (file.read().await?, context.client()?);
            let bar = progress_bar("Importing", &reading);
            let sent = send::import(&client, &file.name(), &reading.events, |sent| bar.set_position(sent as u64)).await;
            bar.finish_and_clear();
            report("Imported", &reading, sent?, context);
        }
        MarketCommand::Replay { file, speed } => {
            let (reading, client) = (file.read().await?, context.client()?);
            let bar = progress_bar("Replaying", &reading);
            let advance = |sent: usize| {
                bar.set_message(
                    reading.events[sent - 1].at().with_timezone(&calendar::ZONE).format("%F %R %Z").to_string(),
                );
                bar.set_position(sent as u64);
            };
            let sent = send::replay(&client, &file.name(), &reading.events, speed, advance).await;
            bar.finish_and_clear();
            report("Replayed", &reading, sent?, context);
        }
        MarketCommand::Quote { ticker } => {
            let quote = context.client()?.get(&format!("/v1/market/tickers/{}", escape(ticker.as_str()))).await?;
            context.output.fields(&quote, |it: Quotation| {
                row! {
                    "Price" => it.price, "At" => it.at, "Previous close" => it.previous_close.map(|close| close.price),
                    "Move (%)" => it.percent, "Source" => it.source,
                }
            })?;
        }
        MarketCommand::Events { ticker, limit } => {
            let path = format!("/v1/market/events{}", query(&Filter { ticker, kind: None }));
            context.output.table(context.client()?.list(&path, Some(limit)).await?, |Recorded { event, .. }| {
                let what = match &event {
                    MarketEvent::News(news) => news.headline.clone(),
                    MarketEvent::AnalystRating(rating) => format!("{} {}", rating.firm, text(&rating.action)),
                    MarketEvent::Sec8k(filing) => text(&filing.items),
                    MarketEvent::SecFiling(filing) => filing.form.clone(),
                    MarketEvent::Guidance(guidance) => text(&guidance.change),
                    MarketEvent::Split(split) => format!("{} for {}", split.to, split.from),
                    MarketEvent::Dividend(dividend) => dividend.amount.to_string(),
                    MarketEvent::Price(_) | MarketEvent::DailyBar(_) => String::new(),
                };
                row! { "AT" => event.at(), "TYPE" => event.kind(), "TICKER" => event.tickers(), "WHAT" => what }
            })?;
        }
        MarketCommand::Feeds => {
            context.output.table(context.client()?.list("/v1/market/feeds", None).await?, |it: FeedHealth| {
                row! {
                    "FEED" => it.name, "STATE" => it.state, "SILENT" => it.silent,
                    "LAST HEARD" => it.last_heard, "DETAIL" => it.detail,
                }
            })?
        }
    }
    Ok(())
}

impl File {
    fn name(&self) -> String {
        self.file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Also tells what was assumed, and which rows could not be used.
    async fn read(&self) -> Result<Reading, Failure> {
        let unreadable = |path: &PathBuf| format!("{} cannot be read", path.display());
        let companies = self.companies.as_ref().map(|path| import::read_companies(path).or_fail(unreadable(path)));
        let hints = Hints {
            ticker: self.ticker,
            zone: self.time_zone,
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            date: self.date,
            columns: self.columns.clone(),
            companies: companies.transpose()?,
            ..Hints::default()
        };
        let reading = import::read_file_or_workbook(&self.file, hints).await.or_fail(unreadable(&self.file))?;
        let list = |verdict: &str, rows: &[BadRow]| {
            rows.iter().for_each(|row| output::progress(format_args!("{verdict} {row}")))
        };
        list("skipped", &reading.skipped);
        list("kept without a value,", &reading.incomplete);
        reading.notes.iter().for_each(|note| output::progress(format_args!("note: {note}")));
        Ok(reading)
    }
}

fn progress_bar(doing: &'static str, reading: &Reading) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {human_pos}/{human_len} {msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(reading.events.len() as u64).with_style(style).with_prefix(doing)
}

fn report(done: &str, reading: &Reading, sent: Appended, context: &Context) {
    let Reading { events, skipped, incomplete, notes } = reading;
    let (from, to) = (events.first().map(MarketEvent::at), events.last().map(MarketEvent::at));
    let mut kinds = BTreeMap::<_, usize>::new();
    events.iter().for_each(|event| *kinds.entry(event.kind().as_str()).or_default() += 1);
    let counts: Vec<_> = kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let date = |event: &MarketEvent| event.tickers().first().map_or(Venue::NEW_YORK, Ticker::venue).date_of(event.at());
    let [first, last] = [events.first(), events.last()].map(|event| event.map(date).unwrap_or_default());
    let mut text = format!("{done} {} events from {first} to {last}.", counts.join(", "));
    for (count, remark) in [
        (sent.known, "Already recorded"),
        (sent.replaced, "Days whose recorded figures were different, and were replaced"),
        (skipped.len(), "Rows skipped"),
    ] {
        text.extend((count > 0).then(|| format!(" {remark}: {count}.")));
    }
    let result = json!({
        "events": events.len(), "types": kinds, "from": from, "to": to,
        "accepted": sent.accepted, "known": sent.known, "replaced": sent.replaced,
        "skipped": skipped, "incomplete": incomplete, "notes": notes,
    });
    context.output.line(&result, text);
}
