//! An automation's definition, as options.

use deskhand_events::Name;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Terms {
    /// The agent that gets the tasks
    #[arg(long, required_unless_present = "channel", conflicts_with = "channel")]
    agent: Option<Name>,
    /// The channel that gets the tasks
    #[arg(long)]
    channel: Option<Name>,
    /// What done looks like
    #[arg(long, requires = "start")]
    goal: String,
    /// For each firing, in credits
    #[arg(long)]
    budget: Option<u64>,
    /// Save it without turning it on
    #[arg(long)]
    off: bool,
    /// What a firing does when the target has a live task
    #[arg(long, value_parser = ["skip", "queue"], default_value = "skip")]
    when_busy: String,
    /// How old a cause may be and still start a task [default: 1h for prices, 1d for the rest]
    #[arg(long, value_name = "DURATION")]
    lateness: Option<String>,
    /// An approval lapses once the price has moved more than this
    #[arg(long, value_name = "PERCENT")]
    lapse_percent: Option<String>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").args(["cron", "every", "at", "when"]))]
pub struct Start {
    /// Minute, hour, day, month and weekday, as in '30 9 * * 1-5'
    #[arg(long, help_heading = "Schedule")]
    cron: Option<String>,
    /// An interval, as in 15m
    #[arg(long, value_name = "DURATION", help_heading = "Schedule")]
    every: Option<String>,
    /// One RFC 3339 time
    #[arg(long, value_name = "TIME", help_heading = "Schedule")]
    at: Option<String>,
    /// Leave out the days when the New York exchange is closed
    #[arg(long, conflicts_with = "when", help_heading = "Schedule")]
    trading_days: bool,
    /// An IANA zone [default: UTC for a schedule, America/New_York for a trigger]
    #[arg(long, value_name = "ZONE", requires = "start", help_heading = "Schedule")]
    time_zone: Option<String>,
    /// The source of a trigger
    #[arg(long, value_parser = ["price_move", "news", "analyst_rating", "sec_8k", "guidance"], help_heading = "Trigger")]
    when: Option<String>,
    #[command(flatten)]
    trigger: TriggerOptions,
}

#[derive(clap::Args)]
#[group(multiple = true, requires = "when", conflicts_with_all = ["cron", "every", "at"])]
#[command(next_help_heading = "Trigger")]
struct TriggerOptions {
    #[arg(long, conflicts_with = "watchlist")]
    ticker: Option<String>,
    #[arg(long)]
    watchlist: Option<Name>,
    /// Firings a day
    #[arg(long, value_name = "N")]
    at_most: Option<u32>,
    /// Firings a day for each ticker
    #[arg(long, value_name = "N")]
    at_most_per_ticker: Option<u32>,
    /// price_move: which way [default: either]
    #[arg(long, value_parser = ["up", "down", "either"])]
    direction: Option<String>,
    /// price_move: how far from the previous close
    #[arg(long)]
    percent: Option<String>,
    /// price_move: count prices outside regular hours
    #[arg(long)]
    extended_hours: bool,
    /// news: any of these whole words or phrases
    #[arg(long, value_delimiter = ',')]
    keywords: Vec<String>,
    /// news: none of these
    #[arg(long, value_delimiter = ',')]
    exclude: Vec<String>,
    /// analyst_rating: upgrade, downgrade, initiate, maintain, target_raised or target_lowered
    #[arg(long, value_delimiter = ',')]
    actions: Vec<String>,
    /// analyst_rating: any of these firms
    #[arg(long, value_delimiter = ',')]
    firms: Vec<String>,
    /// sec_8k: any of these items, as in 2.02,5.02
    #[arg(long, value_delimiter = ',')]
    items: Vec<String>,
    /// sec_8k: leave out 8-K/A filings
    #[arg(long)]
    skip_amendments: bool,
    /// guidance: raised, lowered, reaffirmed or new
    #[arg(long, value_delimiter = ',')]
    changes: Vec<String>,
}

impl Terms {
    pub fn body(&self) -> Value {
        let Self { agent, channel, goal, budget, off, when_busy, lateness, lapse_percent } = self;
        json!({
            "agent": agent, "channel": channel, "goal": goal, "budget": budget, "enabled": !off,
            "when_busy": when_busy, "lateness": lateness, "lapse_percent": lapse_percent,
        })
    }
}

impl Start {
    /// Adds the schedule or the trigger to a request's body.
    pub fn add_to(&self, mut body: Value) -> Value {
        let Self { cron, every, at, trading_days, time_zone, when, trigger: on } = self;
        if when.is_none() {
            body["schedule"] =
                json!({"cron": cron, "every": every, "at": at, "time_zone": time_zone, "trading_days": trading_days});
            return body;
        }
        body["trigger"] = json!({
            "source": when, "ticker": on.ticker, "watchlist": on.watchlist, "time_zone": time_zone,
            "at_most": on.at_most, "at_most_per_ticker": on.at_most_per_ticker,
            "condition": {
                "direction": on.direction, "percent": on.percent, "extended_hours": on.extended_hours,
                "keywords": on.keywords, "exclude": on.exclude, "actions": on.actions, "firms": on.firms,
                "items": on.items, "skip_amendments": on.skip_amendments, "changes": on.changes,
            },
        });
        body
    }
}
