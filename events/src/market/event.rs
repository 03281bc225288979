//! What can happen in a market, as every source reports it.

use std::{fmt, slice};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Ticker, Venue, calendar::Day};
use crate::Time;

/// Read events from outside with [`MarketEvent::from_json`], which checks them and keeps every digit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum MarketEvent {
    Price(Price),
    DailyBar(Box<DailyBar>),
    Split(Split),
    News(Box<News>),
    AnalystRating(Box<Rating>),
    #[serde(rename = "sec_8k")]
    Sec8k(Box<Filing>),
    Guidance(Box<Guidance>),
    SecFiling(Box<AnyFiling>),
    Dividend(Dividend),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = MarketEventKind)]
pub enum EventKind {
    Price,
    DailyBar,
    Split,
    News,
    AnalystRating,
    #[serde(rename = "sec_8k")]
    Sec8k,
    Guidance,
    SecFiling,
    Dividend,
}

/// A trade, or the close of a bar shorter than a day, timed at the bar's start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketPrice)]
pub struct Price {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub price: Decimal,
    /// The official close of the trading day before, as it stood before any split of today.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_close: Option<Decimal>,
}

/// A day's official close, timed at the closing bell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DailyBar {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub close: Decimal,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume: Option<Decimal>,
    /// The prices already allow for splits, so a split on the next day must not be applied to them again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adjusted: bool,
}

/// `from` old shares become `to` new ones, on the exchange's day of `at`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketSplit)]
pub struct Split {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub from: Decimal,
    pub to: Decimal,
}

/// Shares trade without a cash dividend from the exchange's day of `at`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketDividend)]
pub struct Dividend {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// All that one share is paid for that day, in the price's currency.
    pub amount: Decimal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketNews)]
pub struct News {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Empty when the source names no company.
    pub tickers: Vec<Ticker>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub headline: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outlet: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketRating)]
pub struct Rating {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub firm: String,
    pub action: RatingAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rating: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_rating: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_target: Option<Decimal>,
    /// What the source says happened to the target. Without it, the two targets are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_change: Option<TargetChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RatingAction {
    Upgrade,
    Downgrade,
    Initiate,
    Maintain,
    TargetRaised,
    TargetLowered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TargetChange {
    Raised,
    Lowered,
    Neither,
}

/// An 8-K report to the SEC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketFiling)]
pub struct Filing {
    /// From EDGAR, the accession number. A joint filing has the same one for each of its companies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub items: Vec<String>,
    /// An 8-K/A.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amendment: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub company: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The text of the report and its exhibits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// A filing of any form, as its company's list at the SEC has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketSecFiling)]
pub struct AnyFiling {
    /// The accession number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// Such as `10-K` or `10-Q/A`.
    pub form: String,
    /// The last day that it reports on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<chrono::NaiveDate>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MarketGuidance)]
pub struct Guidance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub ticker: Ticker,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub change: GuidanceChange,
    /// Such as "FY 2025".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<String>,
    /// The figures, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GuidanceChange {
    Raised,
    Lowered,
    Reaffirmed,
    New,
}

impl EventKind {
    pub const ALL: [Self; 9] = [
        Self::Price,
        Self::DailyBar,
        Self::Split,
        Self::News,
        Self::AnalystRating,
        Self::Sec8k,
        Self::Guidance,
        Self::SecFiling,
        Self::Dividend,
    ];

    /// Whether it changes the close that its day is measured from, and so comes before that day's prices.
    pub fn adjusts_close(self) -> bool {
        matches!(self, Self::Split | Self::Dividend)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Price => "price",
            Self::DailyBar => "daily_bar",
            Self::Split => "split",
            Self::News => "news",
            Self::AnalystRating => "analyst_rating",
            Self::Sec8k => "sec_8k",
            Self::Guidance => "guidance",
            Self::SecFiling => "sec_filing",
            Self::Dividend => "dividend",
        }
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl Split {
    /// A price from before the split, on the scale after it.
    pub fn adjust(&self, price: Decimal) -> Decimal {
        price.checked_mul(self.from).and_then(|scaled| scaled.checked_div(self.to)).unwrap_or(price)
    }
}

impl Rating {
    /// One note can both downgrade a company and lower its target.
    pub fn has(&self, action: RatingAction) -> bool {
        let compared = || match self.target.zip(self.previous_target) {
            Some((target, previous)) if target > previous => TargetChange::Raised,
            Some((target, previous)) if target < previous => TargetChange::Lowered,
            _ => TargetChange::Neither,
        };
        action == self.action
            || match self.target_change.unwrap_or_else(compared) {
                TargetChange::Raised => action == RatingAction::TargetRaised,
                TargetChange::Lowered => action == RatingAction::TargetLowered,
                TargetChange::Neither => false,
            }
    }
}

impl MarketEvent {
    /// The most characters in a story's body or a filing's text.
    pub const MAX_TEXT: usize = 120_000;

    pub fn kind(&self) -> EventKind {
        match self {
            Self::Price(_) => EventKind::Price,
            Self::DailyBar(_) => EventKind::DailyBar,
            Self::Split(_) => EventKind::Split,
            Self::News(_) => EventKind::News,
            Self::AnalystRating(_) => EventKind::AnalystRating,
            Self::Sec8k(_) => EventKind::Sec8k,
            Self::Guidance(_) => EventKind::Guidance,
            Self::SecFiling(_) => EventKind::SecFiling,
            Self::Dividend(_) => EventKind::Dividend,
        }
    }

    pub fn at(&self) -> Time {
        self.common().2
    }

    pub fn id(&self) -> Option<&str> {
        self.common().0.as_deref()
    }

    /// Exactly one, except for news.
    pub fn tickers(&self) -> &[Ticker] {
        self.common().1
    }

    /// Some sources time any exchange's daily bar at New York's bell, and its split at New York's midnight. On the
    /// ticker's own exchange that can be another date.
    pub fn move_to_own_exchange(&mut self) {
        let (venue, at, moment): (_, _, fn(&Day) -> Time) = match self {
            Self::DailyBar(bar) => (bar.ticker.venue(), &mut bar.at, Day::bell),
            Self::Split(Split { ticker, at, .. }) | Self::Dividend(Dividend { ticker, at, .. }) => {
                (ticker.venue(), at, |day| day.start)
            }
            _ => return,
        };
        if venue != Venue::NEW_YORK && *at == moment(&Day::of(*at)) {
            *at = moment(&venue.day_on(Day::of(*at).date));
        }
    }

    fn common(&self) -> (&Option<String>, &[Ticker], Time) {
        match self {
            Self::Price(price) => (&price.id, slice::from_ref(&price.ticker), price.at),
            Self::DailyBar(bar) => (&bar.id, slice::from_ref(&bar.ticker), bar.at),
            Self::Split(split) => (&split.id, slice::from_ref(&split.ticker), split.at),
            Self::Dividend(dividend) => (&dividend.id, slice::from_ref(&dividend.ticker), dividend.at),
            Self::News(news) => (&news.id, &news.tickers, news.at),
            Self::AnalystRating(rating) => (&rating.id, slice::from_ref(&rating.ticker), rating.at),
            Self::Sec8k(filing) => (&filing.id, slice::from_ref(&filing.ticker), filing.at),
            Self::Guidance(guidance) => (&guidance.id, slice::from_ref(&guidance.ticker), guidance.at),
            Self::SecFiling(filing) => (&filing.id, slice::from_ref(&filing.ticker), filing.at),
        }
    }
}
