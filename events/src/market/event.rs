//! What can happen in a market, as every source reports it.

use std::{fmt, slice};

use chrono::Datelike;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Ticker;
use crate::{Refusal, Time};

const MAX_LABEL: usize = 500;
const MAX_LINE: usize = 4_000;
const MAX_TICKERS: usize = 500;
const MAX_ITEMS: usize = 50;
/// Far above any real price, and low enough that products of prices and ratios cannot overflow.
const MAX_PRICE: i64 = 1_000_000_000_000;
const MAX_SPLIT: i64 = 1_000_000;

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

/// `from` old shares become `to` new ones, on the New York day of `at`.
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
    pub const ALL: [Self; 7] =
        [Self::Price, Self::DailyBar, Self::Split, Self::News, Self::AnalystRating, Self::Sec8k, Self::Guidance];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Price => "price",
            Self::DailyBar => "daily_bar",
            Self::Split => "split",
            Self::News => "news",
            Self::AnalystRating => "analyst_rating",
            Self::Sec8k => "sec_8k",
            Self::Guidance => "guidance",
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

    fn common(&self) -> (&Option<String>, &[Ticker], Time) {
        match self {
            Self::Price(price) => (&price.id, slice::from_ref(&price.ticker), price.at),
            Self::DailyBar(bar) => (&bar.id, slice::from_ref(&bar.ticker), bar.at),
            Self::Split(split) => (&split.id, slice::from_ref(&split.ticker), split.at),
            Self::News(news) => (&news.id, &news.tickers, news.at),
            Self::AnalystRating(rating) => (&rating.id, slice::from_ref(&rating.ticker), rating.at),
            Self::Sec8k(filing) => (&filing.id, slice::from_ref(&filing.ticker), filing.at),
            Self::Guidance(guidance) => (&guidance.id, slice::from_ref(&guidance.ticker), guidance.at),
        }
    }

    /// Every stored event has passed this check.
    pub fn check(&self) -> Result<(), Refusal> {
        if !(1900..2200).contains(&self.at().year()) {
            return Err(Refusal::invalid(format!("at is {}. Give a time from 1900 to 2199.", self.at())));
        }
        self.id().map_or(Ok(()), |id| Refusal::check_text("id", id, MAX_LINE))?;
        match self {
            Self::Price(price) => {
                check_amounts([("price", Some(price.price)), ("previous_close", price.previous_close)], MAX_PRICE)
            }
            Self::DailyBar(bar) => {
                if bar.volume.is_some_and(|volume| volume < Decimal::ZERO) {
                    return Err(Refusal::invalid("volume is negative. Give zero or more, or leave it out."));
                }
                let prices = [("close", Some(bar.close)), ("open", bar.open), ("high", bar.high), ("low", bar.low)];
                check_amounts(prices, MAX_PRICE)
            }
            Self::Split(split) => check_amounts([("from", Some(split.from)), ("to", Some(split.to))], MAX_SPLIT),
            Self::News(news) => {
                check_count("tickers", news.tickers.len(), MAX_TICKERS)?;
                Refusal::check_text("headline", &news.headline, MAX_LINE)?;
                check_lengths([("body", &news.body)], Self::MAX_TEXT)?;
                check_lengths([("url", &news.url), ("outlet", &news.outlet)], MAX_LINE)
            }
            Self::AnalystRating(rating) => {
                Refusal::check_text("firm", &rating.firm, MAX_LABEL)?;
                check_lengths([("rating", &rating.rating), ("previous_rating", &rating.previous_rating)], MAX_LABEL)?;
                check_amounts([("target", rating.target), ("previous_target", rating.previous_target)], MAX_PRICE)
            }
            Self::Sec8k(filing) => {
                check_count("items", filing.items.len(), MAX_ITEMS)?;
                filing.items.iter().try_for_each(|item| Filing::check_item(item))?;
                check_lengths([("text", &filing.text)], Self::MAX_TEXT)?;
                check_lengths([("company", &filing.company), ("url", &filing.url)], MAX_LINE)
            }
            Self::Guidance(guidance) => {
                check_lengths([("period", &guidance.period), ("detail", &guidance.detail)], MAX_LINE)
            }
        }
    }
}

impl Filing {
    /// Items are numbered like `2.02`, or like `5` in reports from before August 2004.
    pub(crate) fn check_item(item: &str) -> Result<(), Refusal> {
        match item.as_bytes() {
            [b'1'..=b'9', b'.', b'0'..=b'9', b'0'..=b'9'] | [b'1'..=b'9'] | [b'1', b'0'..=b'3'] => Ok(()),
            _ => Err(Refusal::invalid(format!("\"{item:.40}\" is not an 8-K item. Write its number, as in \"2.02\"."))),
        }
    }
}

fn check_amounts<const N: usize>(amounts: [(&str, Option<Decimal>); N], most: i64) -> Result<(), Refusal> {
    const LEAST: Decimal = Decimal::from_parts(1, 0, 0, false, 10);
    for (field, amount) in amounts {
        if let Some(amount) = amount.filter(|amount| *amount < LEAST || *amount > Decimal::from(most)) {
            return Err(Refusal::invalid(format!("{field} is {amount}. It must be above zero and at most {most}.")));
        }
    }
    Ok(())
}

fn check_lengths<const N: usize>(texts: [(&str, &Option<String>); N], most: usize) -> Result<(), Refusal> {
    texts.into_iter().try_for_each(|(field, text)| Refusal::check_length(field, text.as_deref().unwrap_or(""), most))
}

fn check_count(field: &str, count: usize, most: usize) -> Result<(), Refusal> {
    if count > most {
        return Err(Refusal::invalid(format!("{field} has {count} entries. Give at most {most}.")));
    }
    Ok(())
}
