//! Socket Mode: Slack's requests over a WebSocket that we open, so that no public address is needed.

use std::{pin::pin, sync::Arc, time::Duration};

use deskhand_events::Refusal;
use deskhand_io::BackOff;
use futures_util::{FutureExt, SinkExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::{
    net::TcpStream,
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};

use super::{
    Slack,
    incoming::{self, Request},
};

const HANDSHAKE: Duration = Duration::from_secs(20);
/// A socket that says nothing for this long is pinged, and given up after as long again.
const QUIET: Duration = Duration::from_secs(30);
/// The longest that a socket is kept beside the one that replaces it.
const OVERLAP: Duration = Duration::from_secs(30);
const MAX_FRAME_BYTES: usize = 1 << 20;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(60);

/// An open socket, and the requests from it that are not acknowledged yet.
struct Conversation<'a> {
    slack: &'a Arc<Slack>,
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    answers: FuturesUnordered<LocalBoxFuture<'a, Option<Message>>>,
    is_greeted: bool,
}

pub(super) async fn listen(slack: &Arc<Slack>, app_token: &SecretString) {
    let mut back_off = BackOff::new(FIRST_RETRY, LAST_RETRY);
    let (mut next_try, mut retiring) = (Instant::now(), FuturesUnordered::new());
    loop {
        let start = next_try.max(Instant::now());
        let mut current = pin!(async move {
            sleep_until(start).await;
            let mut conversation = Conversation::open(slack, app_token).await?;
            Ok((conversation.serve().await, conversation))
        });
        let served: Result<_, Refusal> = loop {
            tokio::select! {
                served = &mut current => break served,
                Some(()) = retiring.next() => {}
            }
        };
        if served.as_ref().is_ok_and(|(_, conversation)| conversation.is_greeted) {
            back_off.reset();
        }
        next_try = match served {
            Ok((Ok(()), replaced)) => {
                retiring.push(replaced.retire());
                start + back_off.pause()
            }
            Ok((Err(refusal), _)) | Err(refusal) => {
                tracing::warn!("the socket to Slack will be opened again: {refusal}");
                Instant::now() + back_off.pause()
            }
        };
    }
}

impl<'a> Conversation<'a> {
    async fn open(slack: &'a Arc<Slack>, app_token: &SecretString) -> Result<Self, Refusal> {
        let url = slack.web.socket_url(app_token).await?;
        let config = WebSocketConfig::default().max_message_size(Some(MAX_FRAME_BYTES));
        let connected = timeout(HANDSHAKE, connect_async_with_config(url, Some(config), true)).await;
        let (socket, _) = connected.map_err(|_| silent())?.map_err(lost)?;
        Ok(Self { slack, socket, answers: FuturesUnordered::new(), is_greeted: false })
    }

    /// Returns without an error when Slack asks for a new socket, which it does every few hours.
    async fn serve(&mut self) -> Result<(), Refusal> {
        let mut is_pinged = false;
        loop {
            let heard = tokio::select! {
                Some(answer) = self.answers.next() => {
                    if let Some(acknowledgement) = answer {
                        self.socket.send(acknowledgement).await.map_err(lost)?;
                    }
                    continue;
                }
                heard = timeout(QUIET, self.socket.next()) => heard,
            };
            let Ok(heard) = heard else {
                if std::mem::replace(&mut is_pinged, true) {
                    return Err(silent());
                }
                self.socket.send(Message::Ping(Default::default())).await.map_err(lost)?;
                continue;
            };
            is_pinged = false;
            let envelope: Value = match heard.transpose().map_err(lost)? {
                None | Some(Message::Close(_)) => return Err(Refusal::unavailable("Slack closed it.")),
                Some(Message::Text(text)) => serde_json::from_str(&text).unwrap_or_default(),
                Some(_) => continue,
            };
            match envelope["type"].as_str().unwrap_or_default() {
                "hello" => self.is_greeted = true,
                "disconnect" => return Ok(()),
                _ => self.answers.push(acknowledge(self.slack, envelope).boxed_local()),
            }
        }
    }

    /// Goes on beside the next socket until Slack closes this one, because Slack sends no click a second time.
    async fn retire(mut self) {
        timeout(OVERLAP, async { while self.serve().await.is_ok() {} }).await.ok();
    }
}

/// Gives nothing for an envelope that Slack should send again.
async fn acknowledge(slack: &Arc<Slack>, envelope: Value) -> Option<Message> {
    let mut acknowledgement = json!({ "envelope_id": envelope["envelope_id"].as_str()? });
    let request = match envelope["type"].as_str() {
        Some("slash_commands") => Request::command(&envelope["payload"]),
        Some("interactive") => Request::click(&envelope["payload"]),
        Some("events_api") => Request::event(&envelope["payload"]),
        _ => None,
    };
    if let Some(payload) = incoming::answer(slack, request).await.ok()? {
        acknowledgement["payload"] = payload;
    }
    Some(Message::text(acknowledgement.to_string()))
}

fn silent() -> Refusal {
    Refusal::unavailable("It does not answer.")
}

fn lost(error: tungstenite::Error) -> Refusal {
    match error {
        // This one may quote the address, which holds a ticket.
        tungstenite::Error::Url(_) => Refusal::unavailable("Its address cannot be reached."),
        error => Refusal::unavailable(format!("It was lost: {error}.")),
    }
}
