//! An automation's definition, as options.

use chrono_tz::Tz;
use deskhand_events::{
    Name, Time,
    automation::{AutomationDefinition, Condition, Direction, Schedule, Source, Span, Trigger, WhenBusy},
    market::{GuidanceChange, RatingAction, Ticker},
    note,
};
use rust_decimal::Decimal;

use crate::cli::input::{one_of, parsed};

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
    #[arg(long, value_parser = one_of::<WhenBusy>(), default_value = "skip")]
    when_busy: WhenBusy,
    /// How old a cause may be and still start a task [default: 1h for prices, 1d for the rest]
    #[arg(long, value_name = "DURATION", value_parser = parsed::<Span>)]
    lateness: Option<Span>,
    /// An approval lapses once the price has moved more than this
    #[arg(long, value_name = "PERCENT", value_parser = parsed::<Decimal>)]
    lapse_percent: Option<Decimal>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").args(["cron", "every", "at", "when"]))]
pub struct Start {
    /// Minute, hour, day, month and weekday, as in '30 9 * * 1-5'
    #[arg(long, help_heading = "Schedule")]
    cron: Option<String>,
    /// An interval, as in 15m
    #[arg(long, value_name = "DURATION", help_heading = "Schedule", value_parser = parsed::<Span>)]
    every: Option<Span>,
    /// One RFC 3339 time
    #[arg(long, value_name = "TIME", help_heading = "Schedule")]
    at: Option<Time>,
    /// Leave out the days when the New York exchange is closed
    #[arg(long, conflicts_with = "when", help_heading = "Schedule")]
    trading_days: bool,
    /// An IANA zone [default: UTC for a schedule, America/New_York for a trigger]
    #[arg(long, value_name = "ZONE", requires = "start", help_heading = "Schedule", value_parser = zone)]
    time_zone: Option<Tz>,
    /// The source of a trigger
    #[arg(long, value_parser = one_of::<Source>(), help_heading = "Trigger")]
    when: Option<Source>,
    #[command(flatten)]
    trigger: TriggerOptions,
}

#[derive(clap::Args)]
#[group(multiple = true, requires = "when", conflicts_with_all = ["cron", "every", "at"])]
#[command(next_help_heading = "Trigger")]
struct TriggerOptions {
    #[arg(long, conflicts_with = "watchlist")]
    ticker: Option<Ticker>,
    #[arg(long)]
    watchlist: Option<Name>,
    /// Firings a day
    #[arg(long, value_name = "N")]
    at_most: Option<u32>,
    /// Firings a day for each ticker
    #[arg(long, value_name = "N")]
    at_most_per_ticker: Option<u32>,
    /// price_move: which way [default: either]
    #[arg(long, value_parser = one_of::<Direction>())]
    direction: Option<Direction>,
    /// price_move: how far from the previous close
    #[arg(long, value_parser = parsed::<Decimal>)]
    percent: Option<Decimal>,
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
    #[arg(long, value_delimiter = ',', value_parser = parsed::<RatingAction>)]
    actions: Vec<RatingAction>,
    /// analyst_rating: any of these firms
    #[arg(long, value_delimiter = ',')]
    firms: Vec<String>,
    /// sec_8k: any of these items, as in 2.02,5.02
    #[arg(long, value_delimiter = ',')]
    items: Vec<String>,
    /// sec_8k, sec_filing: leave out amendments
    #[arg(long)]
    skip_amendments: bool,
    /// guidance: raised, lowered, reaffirmed or new
    #[arg(long, value_delimiter = ',', value_parser = parsed::<GuidanceChange>)]
    changes: Vec<GuidanceChange>,
    /// sec_filing: any of these forms, as in 10-K,10-Q
    #[arg(long, value_delimiter = ',')]
    forms: Vec<String>,
    /// note_changed: outdated, restated, tripped or withdrawn [default: restated,tripped]
    #[arg(long, value_delimiter = ',', value_parser = parsed::<note::State>)]
    states: Vec<note::State>,
}

fn zone(name: &str) -> Result<Tz, &'static str> {
    name.parse().map_err(|_| "it is not a time zone: use a name like Europe/Berlin")
}

impl Terms {
    pub fn definition(self, start: Start) -> AutomationDefinition {
        let Self { agent, channel, goal, budget, off, when_busy, lateness, lapse_percent } = self;
        let ((schedule, trigger), enabled) = (start.split(), !off);
        AutomationDefinition {
            agent,
            channel,
            goal,
            budget,
            enabled,
            schedule,
            trigger,
            lateness,
            lapse_percent,
            when_busy,
        }
    }
}

impl Start {
    /// Gives one of the two.
    pub fn split(self) -> (Option<Schedule>, Option<Trigger>) {
        let Self { cron, every, at, trading_days, time_zone, when, trigger: on } = self;
        let Some(source) = when else { return (Some(Schedule { cron, every, at, time_zone, trading_days }), None) };
        let TriggerOptions { ticker, watchlist, at_most, at_most_per_ticker, .. } = on;
        let condition = Condition {
            direction: on.direction,
            percent: on.percent,
            extended_hours: on.extended_hours,
            keywords: on.keywords,
            exclude: on.exclude,
            actions: on.actions,
            firms: on.firms,
            items: on.items,
            skip_amendments: on.skip_amendments,
            changes: on.changes,
            forms: on.forms,
            states: on.states,
        };
        (None, Some(Trigger { source, ticker, watchlist, condition, at_most, at_most_per_ticker, time_zone }))
    }
}
