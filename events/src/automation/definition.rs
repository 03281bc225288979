//! What an editor says about an automation.

use chrono::NaiveDate;
use chrono_tz::Tz;
use rust_decimal::Decimal;
use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::{Condition, Direction, Schedule, Source, Span, condition::check_percent};
use crate::{
    Credits, Name, Refusal, StreamId, Time,
    market::{Ticker, Venue, calendar},
    task::MAX_GOAL_CHARACTERS,
};

const PRICE_LATENESS: Span = Span::seconds(3600);
const OTHER_LATENESS: Span = Span::seconds(24 * 3600);

/// It needs one of `agent` and `channel`, and one of `schedule` and `trigger`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AutomationDefinition {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
    pub goal: String,
    /// For each firing, in whole credits.
    #[serde(default, deserialize_with = "Credits::read_whole", skip_serializing_if = "Option::is_none")]
    pub budget: Option<u64>,
    #[serde(default = "on")]
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger: Option<Trigger>,
    /// How old a cause may be and still start a task. The default is an hour for prices, and a day for the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lateness: Option<Span>,
    /// An approval lapses if the price has moved more than this since its card was opened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lapse_percent: Option<Decimal>,
    /// The default is `queue` for a watchlist and for changed notes, and otherwise `skip`. Saving fills it in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub when_busy: Option<WhenBusy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhenBusy {
    Skip,
    Queue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AutomationHealth)]
pub enum Health {
    #[default]
    Ok,
    /// It may stay quiet: its data is missing, or its time has passed.
    Warning,
    /// It cannot start a task until someone mends it.
    Failing,
}

/// It needs one of `ticker` and `watchlist`. With neither, `note_changed` follows every note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticker: Option<Ticker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watchlist: Option<Name>,
    #[serde(default)]
    pub condition: Condition,
    /// Firings a day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most_per_ticker: Option<u32>,
    /// Where the day is cut, for the caps and for a ticker that names no exchange.
    #[serde(default, deserialize_with = "zone", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "Europe/Berlin")]
    pub time_zone: Option<Tz>,
}

fn on() -> bool {
    true
}

pub(super) fn zone<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Tz>, D::Error> {
    let unknown = |name| de::Error::custom(format!("\"{name:.60}\" is not a time zone: use a name like Europe/Berlin"));
    Option::<String>::deserialize(deserializer)?.map(|name| name.parse().map_err(|_| unknown(name))).transpose()
}

impl AutomationDefinition {
    /// It is on, and has nothing else yet.
    pub fn blank() -> Self {
        Self {
            agent: None,
            channel: None,
            goal: String::new(),
            budget: None,
            enabled: true,
            schedule: None,
            trigger: None,
            lateness: None,
            lapse_percent: None,
            when_busy: None,
        }
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.agent.is_some() == self.channel.is_some() {
            return Err(Refusal::invalid("Say who gets the task: give exactly one of agent and channel."));
        }
        Refusal::check_text("goal", &self.goal, MAX_GOAL_CHARACTERS)?;
        self.check_start()
    }

    /// Checks all that a rehearsal depends on.
    pub fn check_start(&self) -> Result<(), Refusal> {
        Credits::check_whole("budget", self.budget)?;
        check_percent("lapse_percent", self.lapse_percent)?;
        if self.lateness.is_some_and(|lateness| lateness < Span::seconds(1)) {
            return Err(Refusal::invalid("lateness is so short that everything would be late. Give at least 1s."));
        }
        match (&self.schedule, &self.trigger) {
            (Some(schedule), None) => schedule.check(),
            (None, Some(trigger)) => trigger.check(),
            _ => Err(Refusal::invalid("Say when it starts: give exactly one of schedule and trigger.")),
        }
    }

    /// The session that gets the tasks.
    pub fn target(&self, project: &Name) -> Option<StreamId> {
        let agent = self.agent.as_ref().map(|agent| StreamId::agent(project, agent));
        agent.or_else(|| self.channel.as_ref().map(|channel| StreamId::channel(project, channel)))
    }

    pub fn lateness(&self) -> Span {
        let follows_prices = self.trigger.as_ref().is_some_and(|trigger| trigger.source == Source::PriceMove);
        self.lateness.unwrap_or(if follows_prices { PRICE_LATENESS } else { OTHER_LATENESS })
    }

    pub fn when_busy(&self) -> WhenBusy {
        self.when_busy.unwrap_or(if self.follows_many() { WhenBusy::Queue } else { WhenBusy::Skip })
    }

    /// The lateness of a firing in the queue. On a bad day a watchlist's tasks take longer than an hour in all.
    pub fn lateness_in_queue(&self) -> Span {
        self.lateness.unwrap_or(if self.follows_many() { OTHER_LATENESS } else { self.lateness() })
    }

    /// Whether one firing says nothing of the subject of the next.
    fn follows_many(&self) -> bool {
        self.trigger
            .as_ref()
            .is_some_and(|trigger| trigger.watchlist.is_some() || trigger.source == Source::NoteChanged)
    }

    /// The start, in words.
    pub fn describe(&self) -> String {
        let trigger = self.trigger.as_ref().map(Trigger::describe);
        trigger.or_else(|| self.schedule.as_ref().map(Schedule::describe)).unwrap_or_default()
    }

    /// The day whose cap a firing at `at` counts towards.
    pub fn day_of(&self, at: Time, ticker: Option<Ticker>) -> NaiveDate {
        at.with_timezone(&self.zone_of(ticker)).date_naive()
    }

    /// Each ticker of a watchlist has its own exchange's days, unless the trigger states a zone.
    pub fn zone_of(&self, ticker: Option<Ticker>) -> Tz {
        let own = self.trigger.as_ref().zip(ticker).filter(|(trigger, _)| trigger.time_zone.is_none());
        own.map_or_else(|| self.zone(), |(_, ticker)| ticker.venue().zone())
    }

    pub fn zone(&self) -> Tz {
        let trigger = self.trigger.as_ref().map(Trigger::zone);
        trigger.or_else(|| self.schedule.as_ref().map(Schedule::zone)).unwrap_or(Tz::UTC)
    }

    /// Whether both wait for the same thing, whatever they then do.
    pub(super) fn starts_like(&self, other: &Self) -> bool {
        let trigger = |definition: &Self| {
            let it = definition.trigger.as_ref()?;
            Some((it.source, it.ticker, it.watchlist.clone(), it.condition.meaning(), it.zone()))
        };
        let schedule = |definition: &Self| definition.schedule.as_ref().map(Schedule::meaning);
        schedule(self) == schedule(other) && trigger(self) == trigger(other)
    }
}

impl Trigger {
    pub fn blank(source: Source) -> Self {
        Self {
            source,
            ticker: None,
            watchlist: None,
            condition: Condition::default(),
            at_most: None,
            at_most_per_ticker: None,
            time_zone: None,
        }
    }

    fn check(&self) -> Result<(), Refusal> {
        let scopes = usize::from(self.ticker.is_some()) + usize::from(self.watchlist.is_some());
        if scopes > 1 || (scopes == 0 && self.source != Source::NoteChanged) {
            return Err(Refusal::invalid("A trigger needs exactly one of ticker and watchlist."));
        }
        if self.at_most == Some(0) || self.at_most_per_ticker == Some(0) {
            return Err(Refusal::invalid("A daily cap of 0 would never fire. Give at least 1, or leave it out."));
        }
        self.ticker.filter(|_| self.time_zone.is_none()).as_ref().map_or(Ok(()), Ticker::check)?;
        self.condition.check(self.source)
    }

    pub fn zone(&self) -> Tz {
        self.time_zone.or(self.ticker.map(|ticker| ticker.venue().zone())).unwrap_or(calendar::ZONE)
    }

    /// The zone of its tickers that name no exchange.
    pub fn home_zone(&self) -> Tz {
        self.time_zone.unwrap_or(calendar::ZONE)
    }

    pub fn venue(&self, ticker: Ticker) -> Venue {
        ticker.venue().or_in(self.home_zone())
    }

    pub fn describe(&self) -> String {
        let watchlist = self.watchlist.as_ref().map(|watchlist| format!("watchlist {watchlist}"));
        let scope = self.ticker.map(|ticker| ticker.to_string()).or(watchlist).unwrap_or("this project".into());
        let size = self.condition.percent.map(|percent| format!("{percent} % "));
        let subject = match (self.condition.direction, &size.unwrap_or_default()[..]) {
            (None, "") => format!("{} in {scope}", self.source.label()),
            (Some(Direction::Up), size) => format!("{scope} up {size}today"),
            (Some(Direction::Down), size) => format!("{scope} down {size}today"),
            (Some(Direction::Either) | None, size) => format!("{scope} up or down {size}today"),
        };
        [vec![subject], self.condition.clauses(self.source)].concat().join(", ")
    }
}
