//! Massive (formerly Polygon.io), with Benzinga's news, ratings and guidance.

mod replies;

use std::time::Duration;

use deskhand_events::{
    Refusal, Time,
    market::{Ticker, calendar::date_of},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::{
    config::{MassiveConfig, Topic, secret},
    records::Record,
    run::Job,
    socket::Protocol,
    vendor::{self, Vendor, joined, rfc3339},
    web::{Web, WebOptions, address},
};

const TICKERS_AT_ONCE: usize = 100;

struct Massive {
    web: Web,
    base: Url,
    socket: Option<Url>,
    key: SecretString,
}

pub(super) fn jobs(config: &MassiveConfig) -> Result<Vec<Job>, Refusal> {
    let key = secret("massive", &config.api_key_env)?;
    let web = Web::new(WebOptions {
        base: &config.base_url,
        headers: &[("authorization", &format!("Bearer {}", key.expose_secret()))],
        secrets: vec![key.clone()],
        per_minute: config.requests_per_minute.get(),
        usual_hold: Duration::from_secs(60),
    })?;
    let massive = Massive { web, base: config.base_url.clone(), socket: config.socket_url.clone(), key };
    Ok(vendor::jobs(massive, &config.data, config.every))
}

impl Vendor for Massive {
    const NAME: &'static str = "massive";

    fn web(&self) -> &Web {
        &self.web
    }

    fn tickers_at_once(topic: Topic) -> usize {
        if matches!(topic, Topic::Prices | Topic::Closes | Topic::News) { 1 } else { TICKERS_AT_ONCE }
    }

    fn request(&self, topic: Topic, tickers: &[Ticker], since: Time, now: Time) -> Url {
        let (time, date) = (rfc3339(since), date_of(since).to_string());
        let tickers = joined(tickers);
        let bars = |unit: &str| {
            let (from, to) = (since.timestamp_millis(), now.timestamp_millis());
            let query = [("adjusted", "false"), ("sort", "asc"), ("limit", "50000")];
            address(&self.base, &format!("/v2/aggs/ticker/{tickers}/range/1/{unit}/{from}/{to}"), &query)
        };
        let list = |path: &str, filter: &str, field: &str, since: &str| {
            let (bound, sort) = (format!("{field}.gte"), format!("{field}.asc"));
            address(&self.base, path, &[(filter, &tickers), (&bound, since), ("sort", &sort), ("limit", "1000")])
        };
        match topic {
            Topic::Prices => bars("minute"),
            Topic::Closes => bars("day"),
            Topic::News => {
                let filter = [("ticker", &*tickers), ("published_utc.gte", &time)];
                let order = [("sort", "published_utc"), ("order", "asc"), ("limit", "1000")];
                address(&self.base, "/v2/reference/news", &[&filter[..], &order].concat())
            }
            Topic::Splits => list("/stocks/v1/splits", "ticker.any_of", "execution_date", &date),
            Topic::Dividends => list("/stocks/v1/dividends", "ticker.any_of", "ex_dividend_date", &date),
            Topic::BenzingaNews => list("/benzinga/v2/news", "tickers.any_of", "published", &time),
            Topic::Ratings => list("/benzinga/v1/ratings", "ticker.any_of", "last_updated", &time),
            Topic::Guidance => list("/benzinga/v1/guidance", "ticker.any_of", "last_updated", &time),
        }
    }

    fn records(topic: Topic, reply: &str) -> serde_json::Result<Vec<Record>> {
        replies::records(topic, reply)
    }

    /// Only the path and the query are taken, so that the key never goes to another host.
    fn next_page(&self, asked: &Url, next: &str) -> Option<Url> {
        let next = asked.join(next).ok()?;
        let path = next.path().strip_prefix(self.base.path().trim_end_matches('/')).unwrap_or(next.path());
        let mut url = address(&self.base, path, &[]);
        url.set_query(next.query());
        Some(url)
    }

    fn protocol(&self, topic: Topic) -> Option<Protocol> {
        let url = self.socket.clone().filter(|_| topic == Topic::Prices)?;
        let sign_in = json!({ "action": "auth", "params": self.key.expose_secret() }).to_string().into();
        Some(Protocol { url, sign_in, request, notice: replies::notice, record: replies::streamed })
    }
}

fn request(action: &str, tickers: &[Ticker]) -> Value {
    let channels: Vec<_> = tickers.iter().map(|ticker| format!("AM.{ticker}")).collect();
    json!({ "action": action, "params": channels.join(",") })
}
