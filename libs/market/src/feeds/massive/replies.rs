//! What Massive sends, as its OpenAPI document and its socket's describe it.

use std::collections::HashMap;

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use deskhand_events::{
    Time,
    market::{
        self, MarketEvent, News, Ticker,
        calendar::{Day, ZONE},
    },
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    feeds::{
        config::Topic,
        records::{Bar, Exact, Record, calendar_day, filled, parse, price, tickers},
        socket::Notice,
    },
    import::{Forecast, compare_forecasts, rating_action},
};

#[derive(Deserialize)]
struct Reply {
    /// Whose bars they are.
    ticker: Option<Ticker>,
    results: Option<Vec<Box<RawValue>>>,
}

pub(super) fn records(topic: Topic, reply: &str) -> serde_json::Result<Vec<Record>> {
    let Reply { ticker, results } = serde_json::from_str(reply)?;
    let read = |json: &RawValue| match topic {
        Topic::Prices | Topic::Closes => {
            parse::<Bar<Millis>>(json)?.event(ticker.ok_or("The reply names no ticker.")?, topic == Topic::Closes)
        }
        Topic::Splits => parse::<Split>(json)?.event(),
        Topic::Dividends => parse::<Dividend>(json)?.event(),
        Topic::News => parse::<Article>(json)?.event(),
        Topic::BenzingaNews => parse::<BenzingaArticle>(json)?.event(),
        Topic::Ratings => parse::<Rating>(json)?.event(),
        Topic::Guidance => parse::<Guidance>(json)?.event(),
    };
    let mut records: Vec<_> = results.iter().flatten().map(|json| read(json)).collect();
    add_up_dividends(&mut records);
    Ok(records)
}

/// A special dividend can go ex on the same day as the usual one, and a ticker has one dividend a day.
fn add_up_dividends(records: &mut [Record]) {
    let mut days = HashMap::<_, &mut market::Dividend>::new();
    for record in records {
        let day = match record {
            Ok(Some(MarketEvent::Dividend(dividend))) => (dividend.ticker, dividend.at),
            _ => continue,
        };
        if let Some(first) = days.get_mut(&day) {
            if let Ok(Some(MarketEvent::Dividend(other))) = std::mem::replace(record, Ok(None)) {
                first.amount = first.amount.saturating_add(other.amount);
            }
        } else if let Ok(Some(MarketEvent::Dividend(first))) = record {
            days.insert(day, first);
        }
    }
}

/// One item of a socket's frame.
#[derive(Deserialize)]
#[serde(tag = "ev")]
enum Item {
    #[serde(rename = "status")]
    Status { status: String, message: Option<String> },
    #[serde(rename = "AM")]
    Minute { sym: Ticker },
    #[serde(other)]
    Other,
}

pub(super) fn streamed(json: &RawValue) -> Record {
    let Item::Minute { sym } = parse(json)? else { return Ok(None) };
    parse::<Bar<Millis>>(json)?.event(sym, false)
}

pub(super) fn notice(json: &RawValue) -> Option<Notice> {
    let Ok(Item::Status { status, message }) = parse(json) else { return None };
    let said = message.unwrap_or_else(|| status.clone());
    match status.as_str() {
        "connected" => Some(Notice::Connected),
        "auth_success" => Some(Notice::SignedIn),
        "auth_failed" => Some(Notice::Refused(said)),
        "auth_timeout" | "max_connections" | "error" => Some(Notice::Failed(said)),
        _ => None,
    }
}

#[derive(Deserialize)]
struct Millis(#[serde(with = "chrono::serde::ts_milliseconds")] Time);

impl From<Millis> for Time {
    fn from(Millis(time): Millis) -> Self {
        time
    }
}

fn day_on(date: NaiveDate) -> Result<Day, String> {
    calendar_day(date.and_time(NaiveTime::MIN).and_utc()).map(|_| Day::on(date))
}

/// Benzinga's times are documented as UTC, but its own examples show New York's. With none, the day's end is taken.
fn moment(date: NaiveDate, time: Option<NaiveTime>) -> Result<Time, String> {
    let end = day_on(date)?.end - TimeDelta::seconds(1);
    Ok(time.and_then(|time| date.and_time(time).and_local_timezone(ZONE).latest()).map_or(end, |at| at.to_utc()))
}

#[derive(Deserialize)]
struct Split {
    ticker: Ticker,
    execution_date: NaiveDate,
    split_from: Exact,
    split_to: Exact,
}

impl Split {
    fn event(self) -> Record {
        let (from, to) = (self.split_from.0.normalize(), self.split_to.0.normalize());
        let split = market::Split { id: None, ticker: self.ticker, at: day_on(self.execution_date)?.start, from, to };
        Ok((from != to).then_some(MarketEvent::Split(split)))
    }
}

#[derive(Deserialize)]
struct Dividend {
    ticker: Ticker,
    ex_dividend_date: NaiveDate,
    cash_amount: Exact,
    currency: Option<String>,
}

impl Dividend {
    fn event(self) -> Record {
        let (at, amount) = (day_on(self.ex_dividend_date)?.start, self.cash_amount.0.normalize());
        let is_in_dollars = self.currency.is_none_or(|currency| currency.eq_ignore_ascii_case("usd"));
        Ok(is_in_dollars.then_some(MarketEvent::Dividend(market::Dividend {
            id: None,
            ticker: self.ticker,
            at,
            amount,
        })))
    }
}

#[derive(Deserialize)]
struct Article {
    id: Option<String>,
    title: String,
    description: Option<String>,
    published_utc: Time,
    article_url: Option<String>,
    tickers: Option<Vec<String>>,
    publisher: Option<Publisher>,
}

#[derive(Deserialize)]
struct Publisher {
    name: Option<String>,
}

impl Article {
    fn event(self) -> Record {
        Ok(Some(MarketEvent::News(Box::new(News {
            id: filled(self.id),
            tickers: tickers(self.tickers),
            at: self.published_utc,
            headline: self.title,
            body: self.description,
            url: filled(self.article_url),
            outlet: self.publisher.and_then(|publisher| publisher.name),
        }))))
    }
}

#[derive(Deserialize)]
struct BenzingaArticle {
    benzinga_id: Option<u64>,
    title: String,
    teaser: Option<String>,
    body: Option<String>,
    published: Time,
    url: Option<String>,
    tickers: Option<Vec<String>>,
}

impl BenzingaArticle {
    fn event(self) -> Record {
        Ok(Some(MarketEvent::News(Box::new(News {
            id: self.benzinga_id.map(|id| id.to_string()),
            tickers: tickers(self.tickers),
            at: self.published,
            headline: self.title,
            body: filled(self.body).or(self.teaser),
            url: filled(self.url),
            outlet: None,
        }))))
    }
}

#[derive(Deserialize)]
struct Rating {
    benzinga_id: Option<String>,
    ticker: Ticker,
    firm: String,
    date: NaiveDate,
    time: Option<NaiveTime>,
    rating_action: Option<String>,
    rating: Option<String>,
    previous_rating: Option<String>,
    price_target_action: Option<String>,
    price_target: Option<Exact>,
    previous_price_target: Option<Exact>,
}

impl Rating {
    fn event(self) -> Record {
        let meaning = rating_action(&self.rating_action.unwrap_or_default(), filled(self.price_target_action))?;
        let Some((action, target_change)) = meaning else { return Ok(None) };
        Ok(Some(MarketEvent::AnalystRating(Box::new(market::Rating {
            id: filled(self.benzinga_id),
            ticker: self.ticker,
            at: moment(self.date, self.time)?,
            firm: self.firm,
            action,
            rating: filled(self.rating),
            previous_rating: filled(self.previous_rating),
            target: price(self.price_target),
            previous_target: price(self.previous_price_target),
            target_change,
        }))))
    }
}

#[derive(Deserialize)]
struct Guidance {
    benzinga_id: Option<String>,
    ticker: Ticker,
    date: NaiveDate,
    time: Option<NaiveTime>,
    fiscal_period: Option<String>,
    fiscal_year: Option<u16>,
    min_eps_guidance: Option<Exact>,
    max_eps_guidance: Option<Exact>,
    previous_min_eps_guidance: Option<Exact>,
    previous_max_eps_guidance: Option<Exact>,
    min_revenue_guidance: Option<Exact>,
    max_revenue_guidance: Option<Exact>,
    previous_min_revenue_guidance: Option<Exact>,
    previous_max_revenue_guidance: Option<Exact>,
}

impl Guidance {
    fn event(self) -> Record {
        let ends = |least: Option<Exact>, most: Option<Exact>| [least, most].map(|end| end.map(|Exact(end)| end));
        let earnings = Forecast {
            now: ends(self.min_eps_guidance, self.max_eps_guidance),
            before: ends(self.previous_min_eps_guidance, self.previous_max_eps_guidance),
        };
        let revenue = Forecast {
            now: ends(self.min_revenue_guidance, self.max_revenue_guidance),
            before: ends(self.previous_min_revenue_guidance, self.previous_max_revenue_guidance),
        };
        let (change, detail) = compare_forecasts(earnings, revenue);
        let period: Vec<_> =
            filled(self.fiscal_period).into_iter().chain(self.fiscal_year.map(|year| year.to_string())).collect();
        let (id, at, period) =
            (filled(self.benzinga_id), moment(self.date, self.time)?, filled(Some(period.join(" "))));
        Ok(Some(MarketEvent::Guidance(Box::new(market::Guidance {
            id,
            ticker: self.ticker,
            at,
            change,
            period,
            detail,
        }))))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::feeds::records::reading;

    #[test]
    fn the_dividends_of_one_day_are_added_up() {
        let paid = |date, amount| json!({"ticker": "ACME", "ex_dividend_date": date, "cash_amount": amount});
        let reply = json!({"results": [paid("2025-02-06", 0.25), paid("2025-02-06", 15.0), paid("2025-05-06", 0.25)]});
        let events = json!(reading(records(Topic::Dividends, &reply.to_string()).unwrap()).events);
        assert_eq!([&events[0]["amount"], &events[1]["amount"]], ["15.25", "0.25"]);
    }

    #[test]
    fn a_bad_record_costs_no_other_and_every_digit_is_kept() {
        let reply = r#"{"ticker": "ACME", "results": [
            {"t": 1738818000000, "c": "soon"}, {"c": 1}, null, {"t": 1738818000000, "c": -1},
            {"t": 8210266876799000, "c": 1},
            {"t": 1738818000000, "o": 0, "c": 100.123456789012345678, "v": 1.2e3, "added_later": {}}
        ]}"#;
        let read = reading(records(Topic::Closes, reply).unwrap());
        let bar = json!({ "type": "daily_bar", "ticker": "ACME", "at": "2025-02-06T21:00:00Z",
            "close": "100.123456789012345678", "volume": "1200" });
        assert_eq!((json!(read.events), read.skipped.len()), (json!([bar]), 5));
    }
}
