//! Alpaca's bars and news.

use std::time::Duration;

use deskhand_events::{Name, Refusal, Time, market::Ticker};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::{
    config::{AlpacaConfig, Topic, secret},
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

    fn requests(&self, topic: Topic, tickers: &[Ticker], since: Time, _now: Time) -> Vec<Url> {
        // Only the socket has a delayed feed of its own.
        let feed = self.feed.trim_start_matches("delayed_");
        let bars =
            |timeframe| vec![("timeframe", timeframe), ("adjustment", "raw"), ("feed", feed), ("limit", "10000")];
        let (path, query) = match topic {
            Topic::Prices => ("/v2/stocks/bars", bars("1Min")),
            Topic::Closes => ("/v2/stocks/bars", bars("1Day")),
            _ => ("/v1beta1/news", vec![("limit", "50")]),
        };
        let request = |tickers: &[Ticker]| {
            let (symbols, start) = (joined(tickers), rfc3339(since));
            address(
                &self.base,
                path,
                &[&[("symbols", &*symbols), ("start", &start), ("sort", "asc")], &query[..]].concat(),
            )
        };
        tickers.chunks(TICKERS_AT_ONCE).map(request).collect()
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
        })
    }
}

fn notice(item: &Value) -> Option<Notice> {
    let said = || format!("{} {}", item["code"], item["msg"].as_str().unwrap_or_default());
    match (item["T"].as_str()?, item["msg"].as_str(), item["code"].as_u64()) {
        ("success", Some("connected"), _) => Some(Notice::Connected),
        ("success", Some("authenticated"), _) => Some(Notice::SignedIn),
        ("error", _, Some(402 | 405 | 408..=411)) => Some(Notice::Refused(said())),
        ("error", ..) => Some(Notice::Failed(said())),
        _ => None,
    }
}
