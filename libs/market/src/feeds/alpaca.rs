//! Alpaca's bars and news.

use std::{collections::BTreeMap, time::Duration};

use deskhand_events::{
    Name, Refusal, Time,
    market::{MarketEvent, News, Ticker},
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use url::Url;

use super::{
    config::{AlpacaConfig, Topic, secret},
    records::{self, Bar, Record, filled, parse},
    run::Job,
    socket::{Notice, Protocol},
    vendor::{self, Vendor, joined, rfc3339},
    web::{Web, WebOptions, address},
};

const TICKERS_AT_ONCE: usize = 100;

struct Alpaca {
    web: Web,
    base: Url,
    socket: Option<Url>,
    feed: Name,
    sign_in: SecretString,
}

pub(super) fn jobs(config: &AlpacaConfig) -> Result<Vec<Job>, Refusal> {
    if !config.data.iter().all(|topic| matches!(topic, Topic::Prices | Topic::Closes | Topic::News)) {
        return Err(Refusal::invalid("[feeds.alpaca] data can hold only \"prices\", \"closes\" and \"news\"."));
    }
    let (key, secret) = (secret("alpaca", &config.key_id_env)?, secret("alpaca", &config.secret_env)?);
    let web = Web::new(WebOptions {
        base: &config.base_url,
        headers: &[("apca-api-key-id", key.expose_secret()), ("apca-api-secret-key", secret.expose_secret())],
        secrets: vec![key.clone(), secret.clone()],
        per_minute: config.requests_per_minute.get(),
        usual_hold: Duration::from_secs(60),
    })?;
    let sign_in = json!({ "action": "auth", "key": key.expose_secret(), "secret": secret.expose_secret() });
    let (base, socket, feed) = (config.base_url.clone(), config.socket_url.clone(), config.feed.clone());
    Ok(vendor::jobs(
        Alpaca { web, base, socket, feed, sign_in: sign_in.to_string().into() },
        &config.data,
        config.every,
    ))
}

impl Vendor for Alpaca {
    const NAME: &'static str = "alpaca";

    fn web(&self) -> &Web {
        &self.web
    }

    fn tickers_at_once(_: Topic) -> usize {
        TICKERS_AT_ONCE
    }

    fn request(&self, topic: Topic, tickers: &[Ticker], since: Time, _now: Time) -> Url {
        // Only the socket has a delayed feed of its own.
        let feed = self.feed.trim_start_matches("delayed_");
        let bars =
            |timeframe| vec![("timeframe", timeframe), ("adjustment", "raw"), ("feed", feed), ("limit", "10000")];
        let (path, query) = match topic {
            Topic::Prices => ("/v2/stocks/bars", bars("1Min")),
            Topic::Closes => ("/v2/stocks/bars", bars("1Day")),
            _ => ("/v1beta1/news", vec![("limit", "50"), ("include_content", "true")]),
        };
        let (symbols, start) = (joined(tickers), rfc3339(since));
        address(&self.base, path, &[&[("symbols", &*symbols), ("start", &start), ("sort", "asc")], &query[..]].concat())
    }

    fn records(topic: Topic, reply: &str) -> serde_json::Result<Vec<Record>> {
        let Reply { bars, news } = serde_json::from_str(reply)?;
        let bar = |symbol: &str, json: &RawValue| {
            let ticker = symbol.parse().map_err(|error| format!("{error}."))?;
            parse::<Bar<Time>>(json)?.event(ticker, topic == Topic::Closes)
        };
        let bars = bars.iter().flatten().flat_map(|(symbol, bars)| bars.iter().flatten().map(|json| bar(symbol, json)));
        Ok(bars.chain(news.iter().flatten().map(|json| story(json))).collect())
    }

    fn next_page(&self, asked: &Url, token: &str) -> Option<Url> {
        let mut url = asked.clone();
        let kept = asked.query_pairs().filter(|(name, _)| name != "page_token");
        url.query_pairs_mut().clear().extend_pairs(kept).append_pair("page_token", token);
        Some(url)
    }

    fn protocol(&self, topic: Topic) -> Option<Protocol> {
        let (path, request): (_, fn(&str, &[Ticker]) -> Value) = match topic {
            Topic::Prices => {
                (format!("/v2/{}", self.feed), |action, tickers| json!({ "action": action, "bars": tickers }))
            }
            Topic::News => ("/v1beta1/news".into(), |action, tickers| json!({ "action": action, "news": tickers })),
            _ => return None,
        };
        Some(Protocol {
            url: address(self.socket.as_ref()?, &path, &[]),
            sign_in: self.sign_in.clone(),
            request,
            notice,
            record: streamed,
        })
    }
}

type List = Option<Vec<Box<RawValue>>>;

#[derive(Deserialize)]
struct Reply {
    bars: Option<BTreeMap<String, List>>,
    news: List,
}

#[derive(Deserialize)]
struct Article {
    id: Option<u64>,
    headline: String,
    summary: Option<String>,
    content: Option<String>,
    created_at: Time,
    url: Option<String>,
    symbols: Option<Vec<String>>,
    source: Option<String>,
}

fn story(json: &RawValue) -> Record {
    let Article { id, headline, summary, content, created_at: at, url, symbols, source } = parse(json)?;
    let (id, tickers, body) = (id.map(|id| id.to_string()), records::tickers(symbols), filled(content).or(summary));
    let news = News { id, tickers, at, headline, body, url: filled(url), outlet: filled(source) };
    Ok(Some(MarketEvent::News(Box::new(news))))
}

/// One item of a socket's frame.
#[derive(Deserialize)]
#[serde(tag = "T", rename_all = "lowercase")]
enum Item {
    Success {
        msg: String,
    },
    Error {
        code: Option<u64>,
        msg: Option<String>,
    },
    #[serde(rename = "b")]
    Minute {
        #[serde(rename = "S")]
        ticker: Ticker,
    },
    #[serde(rename = "n")]
    Story,
    #[serde(other)]
    Other,
}

fn streamed(json: &RawValue) -> Record {
    match parse(json)? {
        Item::Minute { ticker } => parse::<Bar<Time>>(json)?.event(ticker, false),
        Item::Story => story(json),
        Item::Success { .. } | Item::Error { .. } | Item::Other => Ok(None),
    }
}

fn notice(json: &RawValue) -> Option<Notice> {
    match parse(json).ok()? {
        Item::Success { msg } if msg == "connected" => Some(Notice::Connected),
        Item::Success { msg } if msg == "authenticated" => Some(Notice::SignedIn),
        Item::Error { code, msg } => {
            let said = format!("{} {}", code.unwrap_or_default(), msg.unwrap_or_default());
            Some(if let Some(402 | 405 | 408..=411) = code { Notice::Refused(said) } else { Notice::Failed(said) })
        }
        _ => None,
    }
}
