//! Tools that read recorded market data. In a replay they see nothing later than the replay's clock.

mod prices;
mod stories;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use chrono::{NaiveDate, SecondsFormat, TimeDelta};
use deskhand_events::{
    Effect, Refusal, Time, ToolSpec,
    agent::Policy,
    market::{
        Filing,
        calendar::{Day, ZONE},
    },
};
use deskhand_projections::market::Market;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Invocation, Tool, ToolError, ToolOutput, tool_spec};

/// Fetches the text of filings that were recorded without it.
#[async_trait]
pub trait FilingSource: Send + Sync + 'static {
    async fn text(&self, filing: &Filing) -> Result<String, ToolError>;
}

#[derive(Clone, Copy)]
enum Question {
    Quote,
    PriceHistory,
    Events,
    Filing,
}

struct MarketTool {
    question: Question,
    spec: ToolSpec,
    market: Market,
    filings: Option<Arc<dyn FilingSource>>,
}

/// Every prompt carries these descriptions, so they are short.
pub fn all(market: &Market, filings: Option<Arc<dyn FilingSource>>) -> Vec<Arc<dyn Tool>> {
    let text = json!({ "type": "string" });
    let history = json!({ "ticker": text, "until": text, "minutes": { "type": "integer" } });
    let kinds = json!({ "type": "string", "enum": ["news", "analyst_rating", "sec_8k", "guidance"] });
    let events = json!({ "ticker": text, "type": kinds, "until": text });
    let filing = json!({ "ticker": text, "id": text });
    let tools = [
        (Question::Quote, "quote", "Last price and today's move.", json!({ "ticker": text })),
        (Question::PriceHistory, "price_history", "Daily or N-minute bars, up to a date.", history),
        (Question::Events, "market_events", "Latest news, ratings, filings, guidance.", events),
        (Question::Filing, "read_filing", "An 8-K with exhibits.", filing),
    ];
    let tool = |(question, name, description, properties): (Question, &str, &str, Value)| -> Arc<dyn Tool> {
        let spec = tool_spec(name, description, properties, &["ticker"]);
        Arc::new(MarketTool { question, spec, market: market.clone(), filings: filings.clone() })
    };
    tools.map(tool).into()
}

#[async_trait]
impl Tool for MarketTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Allow
    }

    fn effect(&self, _arguments: &Value) -> Effect {
        Effect::ReadOnly
    }

    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        self.market.caught_up().await?;
        let text = match self.question {
            Question::Quote => self.ask(call, prices::quote).await?,
            Question::PriceHistory => self.ask(call, prices::history).await?,
            Question::Events => self.ask(call, stories::list).await?,
            Question::Filing => {
                stories::filing_text(self.ask(call, stories::find_filing).await?, self.filings.as_deref()).await?
            }
        };
        Ok(match call.replayed_at {
            Some(clock) => format!("This is a replay, and the time is {}.\n{text}", shown(clock)).into(),
            None => text.into(),
        })
    }
}

impl MarketTool {
    async fn ask<A: DeserializeOwned + Send + 'static, T: Send + 'static>(
        &self,
        call: &Invocation,
        answer: fn(&Market, A, Option<Time>) -> Result<T, Refusal>,
    ) -> Result<T, ToolError> {
        let (arguments, clock) = (call.parse()?, call.replayed_at);
        Ok(self.market.blocking(move |market| answer(market, arguments, clock)).await?)
    }
}

/// The last moment that a call may see: what it asked for, but never past a replay's clock.
fn horizon(until: Option<&str>, clock: Option<Time>) -> Result<Option<Time>, Refusal> {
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
