//! Requests to a feed's server: paced, bounded in size and time, and held back after a rate limit.

use std::{io::Read, time::Duration};

use deskhand_events::{Refusal, Time, shorten};
use deskhand_io::{Clock, Pace, Reach, http_client, root_cause};
use flate2::read::GzDecoder;
use parking_lot::Mutex;
use reqwest::{
    StatusCode,
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, HeaderValue, RETRY_AFTER},
    redirect::Policy,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use super::run::FeedError;

const MAX_REPLY_BYTES: usize = 32 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_HOLD: Duration = Duration::from_secs(3600);
/// Asking again sooner does not mend a key or a plan, and lengthens a block by the SEC.
pub(crate) const AFTER_REFUSAL: Duration = Duration::from_secs(11 * 60);

pub(crate) struct Web {
    client: reqwest::Client,
    secrets: Vec<SecretString>,
    pace: Pace,
    max_reply_bytes: usize,
    /// The wait after a 429 that names none.
    usual_hold: Duration,
    held_until: Mutex<Option<Time>>,
}

pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The body went on past the limit.
    pub is_cut: bool,
}

pub(crate) struct WebOptions<'a> {
    pub base: &'a Url,
    pub headers: &'a [(&'static str, &'a str)],
    /// Kept out of every message. A client that has any follows no redirect.
    pub secrets: Vec<SecretString>,
    pub per_minute: u32,
    pub usual_hold: Duration,
}

impl Web {
    pub fn new(WebOptions { base, headers, secrets, per_minute, usual_hold }: WebOptions<'_>) -> Result<Self, Refusal> {
        if !matches!(base.scheme(), "http" | "https") {
            return Err(Refusal::invalid("A feed's url or base_url must start with https:// or http://."));
        }
        let mut defaults = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]);
        for (name, value) in headers {
            let mut value = HeaderValue::from_str(value)
                .map_err(|_| Refusal::invalid(format!("A feed's {name} is not one line of text.")))?;
            value.set_sensitive(true);
            defaults.insert(*name, value);
        }
        let redirects = if secrets.is_empty() { Policy::limited(5) } else { Policy::none() };
        let client = http_client(Reach::of(base)).default_headers(defaults).redirect(redirects).timeout(TIMEOUT);
        let client =
            client.build().map_err(|error| Refusal::unavailable(format!("No HTTP client for a feed: {error}.")))?;
        let pace = Pace::new(Duration::from_secs(60) / per_minute);
        Ok(Self { client, secrets, pace, max_reply_bytes: MAX_REPLY_BYTES, usual_hold, held_until: Mutex::default() })
    }

    pub fn taking_up_to(self, max_reply_bytes: usize) -> Self {
        Self { max_reply_bytes, ..self }
    }

    /// The whole body, or `None` if there is no such thing.
    pub async fn get(&self, url: Url, clock: &Clock) -> Result<Option<Vec<u8>>, FeedError> {
        let answer = self.ask(url, HeaderMap::new(), clock).await?;
        (answer.status != StatusCode::NOT_FOUND).then(|| answer.whole()).transpose()
    }

    /// A success, a 304 or a 404.
    pub async fn ask(&self, url: Url, headers: HeaderMap, clock: &Clock) -> Result<Answer, FeedError> {
        self.take_turn(clock).await?;
        let mut response = self.client.get(url).headers(headers).send().await.map_err(broken)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Vec::new();
        while body.len() <= self.max_reply_bytes
            && let Some(piece) = response.chunk().await.map_err(broken)?
        {
            body.extend_from_slice(&piece);
        }
        if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
            let (packed, most) = (std::mem::take(&mut body), self.max_reply_bytes as u64 + 1);
            let unpack = move || GzDecoder::new(&packed[..]).take(most).read_to_end(&mut body).map(|_| body);
            let unpacked = tokio::task::spawn_blocking(unpack).await.map_err(std::io::Error::other).flatten();
            body = unpacked.map_err(|error| format!("The reply cannot be unpacked: {error}."))?;
        }
        let too_often = match self.secrets.is_empty() {
            true => "It is asked too often.",
            false => "It is asked too often. Set the feed's requests_per_minute to the plan's limit.",
        };
        let (remedy, hold) = match status.as_u16() {
            200..300 | 304 | 404 => {
                return Ok(Answer { status, headers, is_cut: body.len() > self.max_reply_bytes, body });
            }
            401 | 403 => ("Check the key, the plan or the user_agent.", Some(AFTER_REFUSAL)),
            429 => (too_often, Some(retry_after(&headers, clock.now()).unwrap_or(self.usual_hold))),
            _ => ("It will be asked again.", retry_after(&headers, clock.now())),
        };
        // A vendor's 403 is about one topic of its plan. Any other is a block on all requests.
        if status == StatusCode::TOO_MANY_REQUESTS || (status == StatusCode::FORBIDDEN && self.secrets.is_empty()) {
            *self.held_until.lock() = hold.map(|hold| clock.now() + hold);
        }
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = json["error"].as_str().or(json["message"].as_str()).map(|said| format!(" ({})", self.redact(said)));
        Err(FeedError {
            detail: format!("The server answered {status}{}. {remedy}", said.unwrap_or_default()),
            wait: hold,
        })
    }

    /// A server's own words, cut short and without any key that it echoed.
    pub fn redact(&self, said: &str) -> String {
        let hide = |said: String, secret: &SecretString| said.replace(secret.expose_secret(), "[secret]");
        shorten(&self.secrets.iter().fold(said.into(), hide), 200)
    }

    async fn take_turn(&self, clock: &Clock) -> Result<(), FeedError> {
        self.pace.turn().await;
        let left = self.held_until.lock().and_then(|until| (until - clock.now()).to_std().ok());
        // A longer hold was set while the clock ran ahead.
        match left.filter(|left| *left <= LONGEST_HOLD) {
            Some(left) => Err(FeedError {
                detail: "The server refused a request, and is being left alone for a while.".into(),
                wait: Some(left),
            }),
            None => Ok(()),
        }
    }
}

impl Answer {
    pub fn whole(self) -> Result<Vec<u8>, FeedError> {
        match self.is_cut {
            true => Err(format!("The reply is larger than {} MiB.", self.body.len() >> 20).into()),
            false => Ok(self.body),
        }
    }
}

fn retry_after(headers: &HeaderMap, now: Time) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || (chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now).to_std().ok();
    Some(text.parse().ok().map(Duration::from_secs).or_else(until_date)?.min(LONGEST_HOLD))
}

fn broken(error: reqwest::Error) -> FeedError {
    format!("The request failed: {}.", root_cause(error)).into()
}

/// `path` below the base's own path, on the base's host.
pub(crate) fn address(base: &Url, path: &str, query: &[(&str, &str)]) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url
}
