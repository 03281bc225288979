//! Slack's Web API, called within its rate limits.

use std::{collections::HashMap, sync::Arc, time::Duration};

use deskhand_client::{Failure, OrFail};
use deskhand_events::{Code, Id, Refusal, shorten};
use deskhand_io::{Pace, Reach, http_client};
use parking_lot::Mutex;
use reqwest::{StatusCode, header::RETRY_AFTER};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{SlackConfig, blocks::Content};

const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_HOLD: Duration = Duration::from_secs(3600);
const USUAL_HOLD: Duration = Duration::from_secs(30);
const LONGEST_WAIT_FOR_NOTICE: Duration = Duration::from_secs(10);
const SEARCH_PAGES: usize = 10;
const SEARCH_PAGE_SIZE: usize = 200;
/// Errors that Slack reports with status 200, although they are its own and pass.
const PASSING: [&str; 6] =
    ["internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited"];
const BAD_BLOCKS: [&str; 4] = ["invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"];
const BAD_TOKEN: [&str; 6] =
    ["invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type"];
const NO_CHANNEL: [&str; 3] = ["not_in_channel", "channel_not_found", "is_archived"];
const BARRED: [&str; 7] = [
    "missing_scope",
    "no_permission",
    "access_denied",
    "ekm_access_denied",
    "team_access_not_granted",
    "restricted_action",
    "restricted_action_read_only_channel",
];

#[derive(Debug)]
pub(super) enum SlackError {
    /// The call may or may not have taken effect, and can be tried again.
    Unavailable(String),
    /// With Slack's code for the error.
    Refused(String),
}

impl SlackError {
    /// Whether it concerns one message or thread. Waiting would not mend that, and would hold up the whole channel.
    pub fn is_local(&self) -> bool {
        let Self::Refused(code) = self else { return false };
        ![&BAD_TOKEN[..], &NO_CHANNEL, &BARRED].iter().any(|codes| codes.contains(&code.as_str()))
    }
}

pub(super) struct Posted {
    pub ts: String,
    /// Otherwise Slack refused its blocks, and shows only its first words.
    pub is_whole: bool,
}

impl Posted {
    fn read(ts: &Value, is_whole: bool) -> Option<Self> {
        Some(Self { ts: ts.as_str()?.into(), is_whole })
    }
}

impl From<SlackError> for Refusal {
    fn from(error: SlackError) -> Self {
        let code = match error {
            SlackError::Unavailable(cause) => return Self::unavailable(format!("Slack is unavailable: {cause}.")),
            SlackError::Refused(code) => code,
        };
        let remedy = match code.as_str() {
            "is_archived" => "Unarchive the channel, or unbind it.",
            code if NO_CHANNEL.contains(&code) => "Check the channel's id, and invite the app to it.",
            code if BAD_TOKEN.contains(&code) => "Check the token.",
            "missing_scope" => "Give the app the scopes in its manifest, and install it again.",
            _ => "Slack's documentation of its Web API explains the code.",
        };
        Self::new(Code::SlackRefused, format!("Slack answered {code}. {remedy}"))
    }
}

/// Calls that share a rate limit.
#[derive(PartialEq, Eq, Hash)]
enum Lane {
    Posts { channel: String },
    Method(&'static str),
}

impl Lane {
    fn of(method: &'static str, channel: &str) -> Self {
        if method == "chat.postMessage" { Self::Posts { channel: channel.into() } } else { Self::Method(method) }
    }
}

pub(super) struct Web {
    client: reqwest::Client,
    base: String,
    bot_token: SecretString,
    post_every: Duration,
    update_every: Duration,
    paces: Mutex<HashMap<Lane, Arc<Pace>>>,
    /// From `Retry-After`.
    holds: Mutex<HashMap<Lane, Instant>>,
}

impl Web {
    pub fn new(config: &SlackConfig) -> Result<Self, Failure> {
        let reach = Reach::of(&config.api_url);
        if config.api_url.scheme() != "https" && reach != Reach::PlainAndDirect {
            return Err(Failure::new("[slack] api_url is sent the tokens, so it must be https, or on 127.0.0.1."));
        }
        if config.post_every.max(config.update_every) > LONGEST_HOLD {
            return Err(Failure::new("[slack] post_every and update_every must be at most \"1h\"."));
        }
        Ok(Self {
            client: http_client(reach).timeout(TIMEOUT).build().or_fail("No HTTP client for Slack")?,
            base: config.api_url.as_str().trim_end_matches('/').into(),
            bot_token: config.bot_token()?,
            post_every: config.post_every,
            update_every: config.update_every,
            paces: Mutex::default(),
            holds: Mutex::default(),
        })
    }

    /// To be awaited before each [`Web::post`].
    pub async fn turn_to_post(&self, channel: &str) {
        self.take_turn(Lane::of("chat.postMessage", channel), self.post_every).await;
    }

    /// For a caller that would rather come back later than join a long queue.
    pub async fn turn_to_post_soon(&self, channel: &str) -> Result<(), SlackError> {
        let limited = || SlackError::Unavailable("the channel is at its rate limit".into());
        let deadline = Instant::now() + LONGEST_WAIT_FOR_NOTICE;
        if self.held_until(&Lane::of("chat.postMessage", channel)).is_some_and(|until| until > deadline) {
            return Err(limited());
        }
        timeout_at(deadline, self.turn_to_post(channel)).await.map_err(|_| limited())
    }

    /// To be awaited before each [`Web::update`], and before its content is read, so that an edit is never stale.
    pub async fn turn_to_update(&self) {
        self.take_turn(Lane::Method("chat.update"), self.update_every).await;
    }

    async fn take_turn(&self, lane: Lane, spacing: Duration) {
        if let Some(until) = self.held_until(&lane) {
            sleep_until(until).await;
        }
        let pace = self.paces.lock().entry(lane).or_insert_with(|| Pace::new(spacing).into()).clone();
        pace.turn().await;
    }

    fn held_until(&self, lane: &Lane) -> Option<Instant> {
        self.holds.lock().get(lane).copied().filter(|until| *until > Instant::now())
    }

    /// With a `key`, [`Web::find`] can find it again.
    pub async fn post(
        &self,
        channel: &str,
        thread: Option<&str>,
        content: &Content,
        key: Option<Id>,
    ) -> Result<Posted, SlackError> {
        let metadata = key.map(|key| json!({ "event_type": "deskhand_post", "event_payload": { "key": key } }));
        let arguments = json!({
            "channel": channel, "thread_ts": thread, "metadata": metadata, "unfurl_links": false, "unfurl_media": false,
        });
        let (posted, is_whole) = self.write("chat.postMessage", arguments, content).await?;
        Posted::read(&posted["ts"], is_whole).ok_or_else(|| SlackError::Unavailable("a post was given no ts".into()))
    }

    /// A message that someone has deleted, or that can no longer be edited, is left alone.
    pub async fn update(&self, channel: &str, ts: &str, content: &Content) -> Result<(), SlackError> {
        match self.write("chat.update", json!({ "channel": channel, "ts": ts }), content).await {
            Err(error) if error.is_local() => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Shows a message to one user alone.
    pub async fn whisper(
        &self,
        channel: &str,
        thread: Option<&str>,
        user: &str,
        content: &Content,
    ) -> Result<(), SlackError> {
        let arguments = json!({ "channel": channel, "thread_ts": thread, "user": user });
        self.write("chat.postEphemeral", arguments, content).await.map(drop)
    }

    /// Also says whether Slack took the blocks.
    async fn write(
        &self,
        method: &'static str,
        mut arguments: Value,
        content: &Content,
    ) -> Result<(Value, bool), SlackError> {
        (arguments["text"], arguments["blocks"]) = (json!(content.text), json!(content.blocks));
        arguments["parse"] = json!("none");
        match self.call(method, arguments.clone()).await {
            // The same blocks would be refused for ever, and hold up every later message.
            Err(SlackError::Refused(code)) if BAD_BLOCKS.contains(&code.as_str()) => {
                tracing::warn!(code, "Slack refused a message's blocks, so only its first words are shown");
                arguments["blocks"] = json!([]);
                Ok((self.call(method, arguments).await?, false))
            }
            outcome => Ok((outcome?, true)),
        }
    }

    /// The app's post with this key, if it made one after `since` and Slack lets it be looked for.
    pub async fn find(
        &self,
        channel: &str,
        thread: Option<&str>,
        key: Id,
        after: Option<&str>,
    ) -> Result<Option<Posted>, SlackError> {
        let method = if thread.is_some() { "conversations.replies" } else { "conversations.history" };
        let mut arguments = json!({
            "channel": channel, "ts": thread, "oldest": after, "limit": SEARCH_PAGE_SIZE,
            "include_all_metadata": true,
        });
        let key = json!(key);
        for _ in 0..SEARCH_PAGES {
            let page = match self.call(method, arguments.clone()).await {
                Err(SlackError::Refused(code)) => {
                    tracing::warn!(code, "Slack refused the search for a post in doubt, so it may be shown twice");
                    break;
                }
                page => page?,
            };
            let mut messages = page["messages"].as_array().into_iter().flatten();
            if let Some(found) = messages.find(|message| message["metadata"]["event_payload"]["key"] == key) {
                // Slack makes blocks of its own for a message that has none.
                let has_section = |blocks: &Vec<Value>| blocks.iter().any(|block| block["type"] == "section");
                return Ok(Posted::read(&found["ts"], found["blocks"].as_array().is_some_and(has_section)));
            }
            match page["response_metadata"]["next_cursor"].as_str() {
                None | Some("") => break,
                Some(cursor) => arguments["cursor"] = json!(cursor),
            }
        }
        Ok(None)
    }

    /// The address holds a ticket, so it stays out of the log.
    pub async fn socket_url(&self, app_token: &SecretString) -> Result<String, SlackError> {
        let opened = self.call_with(app_token, "apps.connections.open", json!({})).await?;
        opened["url"].as_str().map(Into::into).ok_or_else(|| SlackError::Unavailable("it named no socket".into()))
    }

    pub async fn call(&self, method: &'static str, arguments: Value) -> Result<Value, SlackError> {
        self.call_with(&self.bot_token, method, arguments).await
    }

    async fn call_with(
        &self,
        token: &SecretString,
        method: &'static str,
        arguments: Value,
    ) -> Result<Value, SlackError> {
        let lane = Lane::of(method, arguments["channel"].as_str().unwrap_or_default());
        let limited = || SlackError::Unavailable(format!("{method} is at its rate limit"));
        if self.held_until(&lane).is_some() {
            return Err(limited());
        }
        let broken = |error: reqwest::Error| SlackError::Unavailable(error.without_url().to_string());
        let request = self.client.post(format!("{}/{method}", self.base)).bearer_auth(token.expose_secret());
        let response = request.form(&form(&arguments)).send().await.map_err(broken)?;
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let hold = seconds.map_or(USUAL_HOLD, Duration::from_secs).min(LONGEST_HOLD);
            self.holds.lock().insert(lane, Instant::now() + hold);
            return Err(limited());
        }
        let answer: Value = response.error_for_status().map_err(broken)?.json().await.map_err(broken)?;
        if answer["ok"] == true {
            return Ok(answer);
        }
        let code = shorten(answer["error"].as_str().unwrap_or("internal_error"), 100);
        Err(if PASSING.contains(&code.as_str()) { SlackError::Unavailable(code) } else { SlackError::Refused(code) })
    }
}

/// Every method takes a form, and only some take JSON.
fn form(arguments: &Value) -> Vec<(String, String)> {
    let given = arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| (name.clone(), value.as_str().map_or_else(|| value.to_string(), Into::into))).collect()
}
