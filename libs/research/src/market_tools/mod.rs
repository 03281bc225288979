//! Tools that read recorded market data. In a replay they see nothing later than the replay's clock.

mod prices;
mod stories;
#[cfg(test)]
mod tests;

use chrono::{NaiveDate, SecondsFormat, TimeDelta};
use deskhand_events::{
    Refusal, Time,
    market::calendar::{Day, ZONE},
};
use deskhand_io::Clock;
use deskhand_market::Market;
use deskhand_tools::{Invocation, Kit, ToolOutput};

pub(crate) use self::stories::describe;

pub fn kit(market: &Market, clock: &Clock) -> Kit {
    Kit::default()
        .with::<prices::Quote>((market.clone(), clock.clone()))
        .with::<prices::PriceHistory>(market.clone())
        .with::<stories::MarketEvents>(market.clone())
}

async fn ask<A: Send + 'static, T: Send + 'static>(
    market: &Market,
    arguments: A,
    call: &Invocation,
    answer: fn(&Market, A, Option<Time>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    market.caught_up().await?;
    let as_of = call.as_of;
    market.blocking(move |market| answer(market, arguments, as_of)).await
}

pub(crate) fn dated(text: String, call: &Invocation) -> ToolOutput {
    match call.as_of {
        Some(clock) => format!("This is a replay, and the time is {}.\n{text}", shown(clock)).into(),
        None => text.into(),
    }
}

/// The last moment that a call may see: what it asked for, but never past a replay's clock.
pub(crate) fn horizon(until: Option<&str>, clock: Option<Time>) -> Result<Option<Time>, Refusal> {
    let parse = |text: &str| {
        let end_of = |date: NaiveDate| Day::on(date).end - TimeDelta::nanoseconds(1);
        text.parse().or_else(|_| text.parse().map(end_of)).map_err(|_| {
            Refusal::invalid("until must be a date such as 2025-01-27, or a time such as 2025-01-27T14:30:00Z.")
        })
    };
    Ok(until.filter(|text| !text.is_empty()).map(parse).transpose()?.into_iter().chain(clock).min())
}

/// On the exchange's clock, in a form that `until` takes back.
fn shown(at: Time) -> String {
    at.with_timezone(&ZONE).to_rfc3339_opts(SecondsFormat::Secs, false)
}
