//! The bounds that a market event must keep to.

use chrono::Datelike;
use rust_decimal::Decimal;

use super::{Filing, MarketEvent};
use crate::Refusal;

const MAX_LABEL: usize = 500;
const MAX_LINE: usize = 4_000;
const MAX_TICKERS: usize = 500;
const MAX_ITEMS: usize = 50;
/// Far above any real price, and low enough that products of prices and ratios cannot overflow.
const MAX_PRICE: i64 = 1_000_000_000_000;
const MAX_SPLIT: i64 = 1_000_000;

impl MarketEvent {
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
            Self::Dividend(dividend) => check_amounts([("amount", Some(dividend.amount))], MAX_PRICE),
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
            Self::SecFiling(filing) => Refusal::check_text("form", &filing.form, MAX_LABEL),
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
