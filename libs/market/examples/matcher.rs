//! Measures the trigger matcher alone: `cargo run --release -p deskhand-market --example matcher [EVENTS]`.

use std::{error::Error, hint::black_box, ops::ControlFlow, time::Instant};

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Kind, Name, StreamId, Time,
    automation::{AutomationDefinition, Period, Place},
    market::{EventKind, MarketEvent, Mode, Price, Ticker, calendar::Day},
    testing::START,
};
use deskhand_market::{
    Intake, Market, Scan,
    triggers::{Arrival, Matcher, Watch, rehearse_trigger},
};
use rust_decimal::Decimal;
use serde_json::json;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The tickers that prices come for. Each has ten triggers.
const ACTIVE_TICKERS: usize = 100;
const ROUNDS: usize = 5;

#[tokio::main]
async fn main() -> Outcome<()> {
    let events = std::env::args().nth(1).map_or(Ok(1_000_000), |count| count.parse())?;
    let folder = tempfile::tempdir()?;
    let market = Market::open(folder.path(), None).await?;
    let (few, many) = (match_prices(&market, 1_000, events)?, match_prices(&market, 100_000, events)?);
    println!("100,000 triggers against 1,000: {:.2} times the cost", many / few);
    rehearse_a_year(&market).await
}

fn ticker(number: usize) -> Outcome<Ticker> {
    Ok(format!("T{number}").parse()?)
}

fn definition(ticker: Ticker, percent: usize) -> Outcome<AutomationDefinition> {
    let trigger = json!({"source": "price_move", "ticker": ticker, "condition": {"percent": percent}});
    Ok(serde_json::from_value(json!({"agent": "analyst", "goal": "Look.", "trigger": trigger}))?)
}

/// Generated prices, which swing between 94 and 106 every 2,400 steps.
fn price(ticker: Ticker, at: Time, step: usize) -> MarketEvent {
    let price = Decimal::new(9400 + (step as i64 % 2400 - 1200).abs(), 2);
    MarketEvent::Price(Price { id: None, ticker, at, price, previous_close: Some(Decimal::ONE_HUNDRED) })
}

/// The least time that `work` takes in a few rounds, in seconds.
fn best(mut work: impl FnMut(usize) -> Outcome<()>) -> Outcome<f64> {
    (0..ROUNDS).try_fold(f64::MAX, |best, round| {
        let started = Instant::now();
        work(round)?;
        Ok(best.min(started.elapsed().as_secs_f64()))
    })
}

/// Gives the seconds for each event.
fn match_prices(market: &Market, triggers: usize, events: usize) -> Outcome<f64> {
    let (mut matcher, started) = (Matcher::default(), Instant::now());
    for number in 0..triggers {
        let stream = StreamId::new(&Name::fixed("default"), Kind::Automation, format!("a{number}").parse::<Name>()?);
        matcher
            .set(&stream, Watch::new(&stream, &definition(ticker(number / 10)?, 5 + number % 10)?, Place::default()));
    }
    let indexing = started.elapsed();
    let tickers = (0..ACTIVE_TICKERS).map(ticker).collect::<Outcome<Vec<_>>>()?;
    let (arrival, mut hits) = (Arrival { at: START, mode: Mode::Live, batch: None }, Vec::new());
    let seconds = best(|round| {
        hits.clear();
        for number in 0..events {
            let at = START + TimeDelta::microseconds((round * events + number) as i64);
            let event = price(tickers[number % ACTIVE_TICKERS], at, number / ACTIVE_TICKERS);
            matcher.observe(black_box(&event), &arrival, &market.record(), &mut hits)?;
        }
        Ok(())
    })?;
    let each = seconds / events as f64;
    println!("{triggers} triggers: indexed in {indexing:.0?}, {:.0} ns an event, {} hits", each * 1e9, hits.len());
    Ok(each)
}

async fn rehearse_a_year(market: &Market) -> Outcome<()> {
    let ticker = ticker(0)?;
    let first = NaiveDate::from_ymd_opt(2025, 1, 1).ok_or("no such date")?;
    for (open, close) in first.iter_days().take(365).filter_map(|date| Day::on(date).hours) {
        let minutes = (0..(close - open).num_minutes()).map(|minute| open + TimeDelta::minutes(minute));
        let bars = minutes.map(|at| price(ticker, at, at.timestamp() as usize / 60)).collect();
        market.append(Intake::new(Mode::Live, "generated", START), bars).await?;
    }
    let scan = Scan { tickers: vec![ticker], kinds: vec![EventKind::Price, EventKind::DailyBar], ..Scan::default() };
    let read = |event| {
        black_box(event);
        ControlFlow::Continue(())
    };
    let reading = best(|_| Ok(market.scan(&scan, read)?))?;
    let (definition, mut found) = (definition(ticker, 5)?, (0, 0));
    let rehearsing = best(|_| {
        let rehearsal = rehearse_trigger(market, &definition, &[ticker].into(), Period::default())?;
        found = (rehearsal.events, rehearsal.firing_count);
        Ok(())
    })?;
    let ((bars, firings), ratio) = (found, rehearsing / reading);
    println!("A year of {bars} minute bars: read in {:.1} ms, rehearsed in {:.1} ms", reading * 1e3, rehearsing * 1e3);
    println!("Rehearsing against reading: {ratio:.2} times the cost, with {firings} firings");
    Ok(())
}
