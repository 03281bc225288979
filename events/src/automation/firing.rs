//! What fires an automation, and the receipt that says what came of it.

use chrono::SecondsFormat;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Id, Name, Time,
    market::{MarketEvent, Ticker},
    name::wire_name,
    prompt::shorten,
};

/// From `from`, and up to but not including `to`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    pub from: Option<Time>,
    pub to: Option<Time>,
}

/// How much of a story or a filing is copied. The market tools give the rest.
const MAX_COPIED_TEXT: usize = 2000;
const MAX_COPIED_TICKERS: usize = 20;

/// A price, measured against a close.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = PriceMove)]
pub struct Move {
    /// Rounded to four places. The trigger compared the exact figure.
    pub percent: Decimal,
    pub price: Decimal,
    /// After any split or dividend. From the bell on, this is the same day's close.
    pub previous_close: Decimal,
    /// Why the figure may be wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

/// A copy of a market event that met a trigger. It outlasts the market log's retention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    pub ticker: Ticker,
    pub event: MarketEvent,
    #[serde(rename = "move", default, skip_serializing_if = "Option::is_none")]
    pub movement: Option<Move>,
    /// The feed, file or person that the event came from.
    pub source: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replay: bool,
}

impl Evidence {
    /// The event, with its long parts cut.
    pub fn copy(event: &MarketEvent) -> MarketEvent {
        let mut event = event.clone();
        let cut = |text: &mut Option<String>| *text = text.as_deref().map(|text| shorten(text, MAX_COPIED_TEXT));
        if let MarketEvent::News(news) = &mut event {
            news.tickers.truncate(MAX_COPIED_TICKERS);
            cut(&mut news.body);
        } else if let MarketEvent::Sec8k(filing) = &mut event {
            cut(&mut filing.text);
        }
        event
    }

    pub fn describe(&self) -> String {
        let ticker = self.ticker;
        match &self.event {
            MarketEvent::Price(_) | MarketEvent::DailyBar(_) | MarketEvent::Split(_) | MarketEvent::Dividend(_) => {
                self.movement.as_ref().map_or(ticker.to_string(), |Move { percent, price, previous_close, doubt }| {
                    let doubt = doubt.as_ref().map(|doubt| format!(". {doubt}")).unwrap_or_default();
                    format!(
                        "{ticker} {:+.2} % at {price}, from a close of {previous_close}{doubt}",
                        percent.round_dp(2)
                    )
                })
            }
            MarketEvent::News(news) => format!("{ticker} news: {}", shorten(&news.headline, 200)),
            MarketEvent::AnalystRating(rating) => {
                format!("{ticker} {} by {}", wire_name(rating.action).replace('_', " "), rating.firm)
            }
            MarketEvent::Sec8k(filing) => {
                let form = if filing.amendment { "8-K/A (an amendment)" } else { "8-K" };
                format!("{ticker} filed an {form} with items {}", filing.items.join(", "))
            }
            MarketEvent::SecFiling(filing) => {
                let period = filing.period.map(|period| format!(" for {period}")).unwrap_or_default();
                format!("{ticker} filed a {}{period}", filing.form)
            }
            MarketEvent::Guidance(guidance) => {
                format!("{ticker} guidance {}", wire_name(guidance.change))
            }
        }
    }
}

/// Names an event in one market log, so that a match that is delivered again is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub log: Id,
    pub batch: u64,
    pub index: u32,
}

impl Place {
    /// The end of a batch, in the market log that has this identity.
    pub fn end_of(log: &str, batch: u64) -> Self {
        Self { log: Id::derive(log), batch, index: u32::MAX }
    }

    /// Whether `other` is here or earlier. Another market log is a newer one, as after a restore.
    pub fn covers(&self, other: &Self) -> bool {
        self.log == other.log && (other.batch, other.index) <= (self.batch, self.index)
    }
}

/// What the matcher tells an automation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Match {
    pub place: Place,
    pub arrived: Time,
    pub evidence: Evidence,
    /// The trigger has met this story before.
    pub duplicate: bool,
}

/// Why an automation was to fire.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Schedule { due: Time },
    Market(Box<Evidence>),
    RunNow { by: Name, at: Time },
    Note(Box<NoteNews>),
}

/// A note stopped being true.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoteNews {
    pub note: Id,
    pub title: String,
    pub state: crate::note::State,
    /// Its first that the trigger follows.
    pub ticker: Option<Ticker>,
    pub at: Time,
}

impl Reason {
    /// The time of the cause itself.
    pub fn at(&self) -> Time {
        match self {
            Self::Schedule { due: at } | Self::RunNow { at, .. } => *at,
            Self::Market(evidence) => evidence.event.at(),
            Self::Note(news) => news.at,
        }
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Market(evidence) => Some(evidence),
            Self::Schedule { .. } | Self::RunNow { .. } | Self::Note(_) => None,
        }
    }

    pub fn ticker(&self) -> Option<Ticker> {
        if let Self::Note(news) = self { news.ticker } else { self.evidence().map(|evidence| evidence.ticker) }
    }

    pub fn is_replay(&self) -> bool {
        self.evidence().is_some_and(|evidence| evidence.replay)
    }

    pub(crate) fn is_run_now(&self) -> bool {
        matches!(self, Self::RunNow { .. })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Schedule { due } => format!("Due at {}", due.to_rfc3339_opts(SecondsFormat::Secs, true)),
            Self::Market(evidence) => evidence.describe(),
            Self::Note(news) => format!("Note {} is {}: {}", news.note, wire_name(news.state), news.title),
            Self::RunNow { by, .. } => format!("Run now, by {by}"),
        }
    }
}

/// A cause that is on its way to becoming a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing {
    /// Also the id of its task, which is why starting it twice makes one task.
    pub id: Id,
    pub reason: Reason,
    /// When it becomes late.
    pub expires: Time,
    /// Later causes that joined it in the queue.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<Reason>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub queued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FiringOutcome)]
pub enum Outcome {
    Fired,
    Queued,
    Busy,
    DailyCap,
    Off,
    Duplicate,
    Late,
    AccessLost,
    TargetGone,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fired => "fired",
            Self::Queued => "queued",
            Self::Busy => "busy",
            Self::DailyCap => "daily_cap",
            Self::Off => "off",
            Self::Duplicate => "duplicate",
            Self::Late => "late",
            Self::AccessLost => "access_lost",
            Self::TargetGone => "target_gone",
        }
    }
}

/// One decision about one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// With `fired`, this is the task's id.
    pub firing: Id,
    pub outcome: Outcome,
    pub reason: Reason,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}
