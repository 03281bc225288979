//! An automation's definition as options, each of which changes one thing and leaves the rest.

use chrono_tz::Tz;
use deskhand_events::{
    Name, Time,
    automation::{AutomationDefinition, Condition, Direction, Schedule, Source, Span, Trigger, WhenBusy},
    market::{GuidanceChange, RatingAction, Ticker},
    note,
};
use rust_decimal::Decimal;
use serde::de::DeserializeOwned;

use crate::{
    Failure,
    cli::input::{one_of, parsed},
};

/// A value, or `none` to take the saved one away.
#[derive(Clone, Copy)]
struct OrNone<T>(Option<T>);

fn or_none<T: Clone, E: ToString>(
    read: fn(&str) -> Result<T, E>,
) -> impl Fn(&str) -> Result<OrNone<T>, String> + Clone {
    move |text| (text != "none").then(|| read(text)).transpose().map(OrNone).map_err(|error| error.to_string())
}

/// Entries with commas between them. An empty text is an empty list.
#[derive(Clone)]
struct List<T>(Vec<T>);

fn list<T: DeserializeOwned>(text: &str) -> Result<List<T>, serde::de::value::Error> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(parsed).collect::<Result<_, _>>().map(List)
}

fn change<T>(saved: &mut Option<T>, given: Option<OrNone<T>>) {
    if let Some(OrNone(given)) = given {
        *saved = given;
    }
}

/// The option can be given several times.
fn replace<T>(saved: &mut Vec<T>, given: Vec<List<T>>) {
    if !given.is_empty() {
        *saved = given.into_iter().flat_map(|List(entries)| entries).collect();
    }
}

#[derive(clap::Args)]
pub struct Terms {
    /// The agent that gets the tasks
    #[arg(long, conflicts_with = "channel")]
    agent: Option<Name>,
    /// The channel that gets the tasks
    #[arg(long)]
    channel: Option<Name>,
    /// What done looks like
    #[arg(long)]
    goal: Option<String>,
    /// For each firing, in credits, or `none`
    #[arg(long, value_parser = or_none(str::parse::<u64>))]
    budget: Option<OrNone<u64>>,
    /// Save it turned off
    #[arg(long)]
    off: bool,
    /// What a firing does when the target has a live task [default: queue for a watchlist or notes, else skip]
    #[arg(long, value_parser = one_of::<WhenBusy>())]
    when_busy: Option<WhenBusy>,
    /// How old a cause may be and still start a task [default: 1h for prices, 1d for the rest]
    #[arg(long, value_name = "DURATION", value_parser = or_none(parsed::<Span>))]
    lateness: Option<OrNone<Span>>,
    /// An approval lapses once the price has moved more than this
    #[arg(long, value_name = "PERCENT", value_parser = or_none(parsed::<Decimal>))]
    lapse_percent: Option<OrNone<Decimal>>,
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
    #[arg(long, conflicts_with = "when", help_heading = "Schedule", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "false")]
    trading_days: Option<bool>,
    /// An IANA zone [default: UTC for a schedule, the ticker's exchange's for a trigger]
    #[arg(long, value_name = "ZONE", help_heading = "Schedule", value_parser = or_none(zone))]
    time_zone: Option<OrNone<Tz>>,
    /// The source of a trigger
    #[arg(long, value_parser = one_of::<Source>(), help_heading = "Trigger")]
    when: Option<Source>,
    #[command(flatten)]
    trigger: Option<TriggerOptions>,
}

#[derive(clap::Args)]
#[group(multiple = true, conflicts_with_all = ["cron", "every", "at"])]
#[command(next_help_heading = "Trigger")]
struct TriggerOptions {
    #[arg(long, conflicts_with = "watchlist")]
    ticker: Option<Ticker>,
    #[arg(long)]
    watchlist: Option<Name>,
    /// Firings a day, or `none`
    #[arg(long, value_name = "N", value_parser = or_none(str::parse::<u32>))]
    at_most: Option<OrNone<u32>>,
    /// Firings a day for each ticker, or `none`
    #[arg(long, value_name = "N", value_parser = or_none(str::parse::<u32>))]
    at_most_per_ticker: Option<OrNone<u32>>,
    /// price_move: which way [default: either]
    #[arg(long, value_parser = one_of::<Direction>())]
    direction: Option<Direction>,
    /// price_move: how far from the previous close
    #[arg(long, value_parser = or_none(parsed::<Decimal>))]
    percent: Option<OrNone<Decimal>>,
    /// price_move: count prices outside regular hours
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "false")]
    extended_hours: Option<bool>,
    /// news: any of these whole words or phrases
    #[arg(long, value_parser = list::<String>)]
    keywords: Vec<List<String>>,
    /// news: none of these
    #[arg(long, value_parser = list::<String>)]
    exclude: Vec<List<String>>,
    /// analyst_rating: upgrade, downgrade, initiate, maintain, target_raised or target_lowered
    #[arg(long, value_parser = list::<RatingAction>)]
    actions: Vec<List<RatingAction>>,
    /// analyst_rating: any of these firms
    #[arg(long, value_parser = list::<String>)]
    firms: Vec<List<String>>,
    /// sec_8k: any of these items, as in 2.02,5.02
    #[arg(long, value_parser = list::<String>)]
    items: Vec<List<String>>,
    /// sec_8k, sec_filing: leave out amendments
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "false")]
    skip_amendments: Option<bool>,
    /// guidance: raised, lowered, reaffirmed or new
    #[arg(long, value_parser = list::<GuidanceChange>)]
    changes: Vec<List<GuidanceChange>>,
    /// sec_filing: any of these forms, as in 10-K,10-Q
    #[arg(long, value_parser = list::<String>)]
    forms: Vec<List<String>>,
    /// note_changed: outdated, restated, tripped or withdrawn [default: restated,tripped]
    #[arg(long, value_parser = list::<note::State>)]
    states: Vec<List<note::State>>,
}

fn zone(name: &str) -> Result<Tz, &'static str> {
    name.parse().map_err(|_| "it is not a time zone: use a name like Europe/Berlin")
}

impl Terms {
    pub fn definition(
        self,
        start: Start,
        saved: Option<AutomationDefinition>,
    ) -> Result<AutomationDefinition, Failure> {
        let has_target = self.agent.is_some() || self.channel.is_some();
        if saved.is_none() && !(has_target && self.goal.is_some()) {
            return Err(Failure::Usage("A new automation needs --goal, and --agent or --channel.".into()));
        }
        let mut it = saved.unwrap_or_else(AutomationDefinition::blank);
        if has_target {
            (it.agent, it.channel) = (self.agent, self.channel);
        }
        (it.goal, it.when_busy) = (self.goal.unwrap_or(it.goal), self.when_busy.or(it.when_busy));
        it.enabled &= !self.off;
        change(&mut it.budget, self.budget);
        change(&mut it.lateness, self.lateness);
        change(&mut it.lapse_percent, self.lapse_percent);
        start.apply(it)
    }
}

impl Start {
    pub fn apply(self, mut it: AutomationDefinition) -> Result<AutomationDefinition, Failure> {
        let Self { cron, every, at, trading_days, time_zone, when, trigger: options } = self;
        if cron.is_some() || every.is_some() || at.is_some() {
            (it.schedule, it.trigger) = (Some(Schedule { cron, every, at, ..it.schedule.unwrap_or_default() }), None);
        }
        if let Some(source) = when {
            let mut trigger = it.trigger.unwrap_or_else(|| Trigger::blank(source));
            if std::mem::replace(&mut trigger.source, source) != source {
                trigger.condition = Condition::default();
            }
            (it.schedule, it.trigger) = (None, Some(trigger));
        }
        let usage = |text: &str| Err(Failure::Usage(text.into()));
        match (&mut it.schedule, &mut it.trigger, options) {
            (Some(schedule), _, None) => {
                schedule.trading_days = trading_days.unwrap_or(schedule.trading_days);
                change(&mut schedule.time_zone, time_zone);
            }
            (_, Some(_), _) if trading_days.is_some() => return usage("--trading-days is for a schedule."),
            (_, Some(trigger), options) => {
                change(&mut trigger.time_zone, time_zone);
                options.into_iter().for_each(|options| options.apply(trigger));
            }
            (_, None, Some(_)) => return usage("A trigger's options need its source. Give --when."),
            (None, None, None) => return usage("Say when it starts, with --cron, --every, --at or --when."),
        }
        Ok(it)
    }
}

impl TriggerOptions {
    fn apply(self, trigger: &mut Trigger) {
        if self.ticker.is_some() || self.watchlist.is_some() {
            (trigger.ticker, trigger.watchlist) = (self.ticker, self.watchlist);
        }
        change(&mut trigger.at_most, self.at_most);
        change(&mut trigger.at_most_per_ticker, self.at_most_per_ticker);
        let condition = &mut trigger.condition;
        condition.direction = self.direction.or(condition.direction);
        condition.extended_hours = self.extended_hours.unwrap_or(condition.extended_hours);
        condition.skip_amendments = self.skip_amendments.unwrap_or(condition.skip_amendments);
        change(&mut condition.percent, self.percent);
        replace(&mut condition.keywords, self.keywords);
        replace(&mut condition.exclude, self.exclude);
        replace(&mut condition.actions, self.actions);
        replace(&mut condition.firms, self.firms);
        replace(&mut condition.items, self.items);
        replace(&mut condition.changes, self.changes);
        replace(&mut condition.forms, self.forms);
        replace(&mut condition.states, self.states);
    }
}
