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
    market::calendar::{Day, ZONE},
};
use deskhand_market::{Market, feeds::Edgar};
use deskhand_tools::{Invocation, Tool, ToolError, ToolOutput, tool_spec};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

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
    filings: Option<Arc<Edgar>>,
}

pub fn all(market: &Market, filings: Option<Arc<Edgar>>) -> Vec<Arc<dyn Tool>> {
    let tool = |question: Question| -> Arc<dyn Tool> {
        Arc::new(MarketTool { question, spec: question.spec(), market: market.clone(), filings: filings.clone() })
    };
    [Question::Quote, Question::PriceHistory, Question::Events, Question::Filing].map(tool).into()
}

impl Question {
    fn spec(self) -> ToolSpec {
        let text = |description: &str| json!({ "type": "string", "description": description });
        let until = text("The latest to include, as 2025-01-27 or 2025-01-27T14:30:00Z. Leave it out for now.");
        let (name, description, mut properties) = match self {
            Self::Quote => (
                "quote",
                "Get a stock's last recorded price with its time and source, the previous close, and the move since \
                 in percent. Check the time: the price is only as fresh as this desk's data.",
                json!({}),
            ),
            Self::PriceHistory => (
                "price_history",
                "Get a stock's latest 60 recorded bars as CSV, oldest first: time, open, high, low, close, volume. \
                 Times are New York's, and splits are noted. For earlier bars, call again with an earlier until.",
                json!({
                    "until": until,
                    "minutes": { "type": "integer", "description": "The length of a bar, such as 5. Leave it out for daily bars." },
                }),
            ),
            Self::Events => (
                "market_events",
                "List a stock's latest 15 recorded news stories, analyst ratings, 8-K filings and guidance changes, \
                 newest first, each with its time and source. Use it to find out why a price moved. An empty list \
                 means that nothing was recorded, not that nothing happened.",
                json!({
                    "type": {
                        "type": "string",
                        "enum": ["news", "analyst_rating", "sec_8k", "guidance"],
                        "description": "Leave it out for all kinds.",
                    },
                    "until": until,
                }),
            ),
            Self::Filing => (
                "read_filing",
                "Read the text of a company's recorded 8-K with its exhibits, such as an earnings release. It has no \
                 other forms. A long filing comes in parts.",
                json!({ "id": text("A filing's id from market_events. Leave it out for the latest.") }),
            ),
        };
        properties["ticker"] = text("One symbol, such as AAPL.");
        tool_spec(name, description, properties, &["ticker"])
    }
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
