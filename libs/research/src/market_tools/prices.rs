//! The `quote` and `price_history` tools.

use std::{collections::BTreeSet, num::NonZeroU32};

use chrono::TimeDelta;
use deskhand_events::{Effect, Refusal, Time, market::Ticker};
use deskhand_io::Clock;
use deskhand_market::Market;
use deskhand_tools::{Invocation, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ask, dated, horizon, shown};

const BARS: usize = 60;

/// Get a stock's last recorded price with its time and source, the previous close, and the move since in percent.
#[derive(Deserialize, ToSchema)]
pub(super) struct Quote {
    /// One symbol, such as AAPL.
    ticker: Ticker,
}

impl Tool for Quote {
    type Needs = (Market, Clock);

    fn terms(_: &Self::Needs) -> Terms {
        Terms::of::<Self>("quote", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, (market, clock): &Self::Needs, call: &Invocation) -> ToolResult {
        Ok(dated(ask(market, (self, clock.now()), call, quote).await?, call))
    }
}

/// Get a stock's latest 60 recorded bars as CSV, oldest first: time, open, high, low, close, volume. Times are New
/// York's, dates are the exchange's, and splits and dividends are noted. For earlier bars, call again with an earlier until.
#[derive(Deserialize, ToSchema)]
pub(super) struct PriceHistory {
    /// One symbol, such as AAPL.
    ticker: Ticker,
    /// The latest to include, as 2025-01-27 or 2025-01-27T14:30:00Z. Leave it out for now.
    until: Option<String>,
    /// The length of a bar, such as 5. Leave it out for daily bars.
    minutes: Option<u32>,
}

impl Tool for PriceHistory {
    type Needs = Market;

    fn terms(_: &Market) -> Terms {
        Terms::of::<Self>("price_history", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, market: &Market, call: &Invocation) -> ToolResult {
        Ok(dated(ask(market, self, call, history).await?, call))
    }
}

pub(super) fn quote(market: &Market, (arguments, now): (Quote, Time), clock: Option<Time>) -> Result<String, Refusal> {
    let ticker = arguments.ticker;
    let Some(quote) = market.quotation(ticker, clock)? else {
        return Ok(format!("No price is recorded for {ticker}."));
    };
    let mut lines = vec![format!("{ticker} {} at {}. Source: {}.", quote.price, shown(quote.at), quote.source)];
    if quote.is_stale(clock.unwrap_or(now)) {
        lines.push("This price is stale: its market has traded since, and this desk has nothing newer.".into());
    }
    lines.push(match quote.previous_close {
        Some(close) if close.official => format!("Official close on {}: {}.", close.date, close.price),
        Some(close) => format!("Last regular-hours price on {}: {}.", close.date, close.price),
        None => "No previous close is recorded, so the move is unknown.".into(),
    });
    lines.extend(quote.splits.iter().map(|split| format!("That was before a {}-for-{} split.", split.to, split.from)));
    lines.extend(quote.dividends.iter().map(|it| format!("The move leaves out a dividend of {}.", it.amount)));
    lines.extend(quote.percent.map(|percent| format!("Move since: {percent:+.2} %.")));
    Ok(lines.join("\n"))
}

pub(super) fn history(market: &Market, arguments: PriceHistory, clock: Option<Time>) -> Result<String, Refusal> {
    let (ticker, minutes) = (arguments.ticker, arguments.minutes.and_then(NonZeroU32::new));
    let minutes = minutes.filter(|minutes| minutes.get() < 24 * 60);
    let to =
        horizon(arguments.until.as_deref(), clock)?.and_then(|at| at.checked_add_signed(TimeDelta::nanoseconds(1)));
    let candles = market.candles(ticker, minutes, (None, to), BARS)?;
    let (Some(first), Some(last)) = (candles.first(), candles.last()) else {
        let hint =
            if minutes.is_some() { "Leave out minutes for daily bars" } else { "Give minutes for extended hours" };
        return Ok(format!("No such prices are recorded for {ticker}. {hint}."));
    };
    let venue = ticker.venue();
    let sources: BTreeSet<_> = candles.iter().map(|candle| &*candle.source).collect();
    let mut lines =
        vec![format!("{ticker}. Source: {}.\ntime,open,high,low,close,volume", Vec::from_iter(sources).join("; "))];
    for candle in &candles {
        let time = if minutes.is_some() { shown(candle.at) } else { venue.date_of(candle.at).to_string() };
        let prices = [candle.open, candle.high, candle.low, candle.close].map(|price| price.normalize().to_string());
        let volume = candle.volume.map(|volume| volume.normalize().to_string()).unwrap_or_default();
        lines.push(format!("{time},{},{volume}", prices.join(",")));
    }
    if minutes.is_none() && !last.official {
        lines.push("The last row is from single prices, and its close is not official.".into());
    }
    let since = market.record().adjustments(ticker, venue.date_of(first.at), venue.date_of(last.at))?;
    for split in since.splits {
        lines.push(format!("A {}-for-{} split took effect on {}.", split.to, split.from, venue.date_of(split.at)));
    }
    for dividend in since.dividends {
        lines.push(format!("It went ex-dividend by {} on {}.", dividend.amount, venue.date_of(dividend.at)));
    }
    Ok(lines.join("\n"))
}
