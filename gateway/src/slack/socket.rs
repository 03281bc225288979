//! Socket Mode: Slack's requests over a WebSocket that we open, so that no public address is needed.

use std::time::Duration;

use deskhand_events::Refusal;
use futures_util::{SinkExt, StreamExt, stream::FuturesUnordered};
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::{
    connect_async_with_config,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};

use super::{
    incoming::{self, Request},
    web::Web,
};
use crate::app::App;

const HANDSHAKE: Duration = Duration::from_secs(20);
/// A socket that says nothing for this long is pinged, and given up after as long again.
const QUIET: Duration = Duration::from_secs(30);
const MAX_FRAME_BYTES: usize = 1 << 20;
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(60);

pub(super) async fn listen(app: &App, web: &Web, app_token: &SecretString) {
    let mut delay = FIRST_RETRY;
    loop {
        if let Err(refusal) = converse(app, web, app_token, &mut delay).await {
            tracing::warn!("the socket to Slack will be opened again: {refusal}");
        }
        sleep(delay).await;
        delay = (delay * 2).min(LAST_RETRY);
    }
}

/// Returns without an error when Slack asks for a new socket, which it does every few hours.
async fn converse(app: &App, web: &Web, app_token: &SecretString, retry_delay: &mut Duration) -> Result<(), Refusal> {
    let silent = || Refusal::unavailable("It does not answer.");
    let url = web.socket_url(app_token).await?;
    let config = WebSocketConfig::default().max_message_size(Some(MAX_FRAME_BYTES));
    let connected = timeout(HANDSHAKE, connect_async_with_config(url, Some(config), true)).await;
    let (mut socket, _) = connected.map_err(|_| silent())?.map_err(lost)?;
    let (mut answers, mut is_pinged, mut is_ending) = (FuturesUnordered::new(), false, false);
    while !(is_ending && answers.is_empty()) {
        let heard = tokio::select! {
            Some(answer) = answers.next() => {
                if let Some(acknowledgement) = answer {
                    socket.send(acknowledgement).await.map_err(lost)?;
                }
                continue;
            }
            heard = timeout(QUIET, socket.next()), if !is_ending => heard,
        };
        let Ok(heard) = heard else {
            if std::mem::replace(&mut is_pinged, true) {
                return Err(silent());
            }
            socket.send(Message::Ping(Default::default())).await.map_err(lost)?;
            continue;
        };
        is_pinged = false;
        let envelope: Value = match heard.transpose().map_err(lost)? {
            None | Some(Message::Close(_)) => return Err(Refusal::unavailable("Slack closed it.")),
            Some(Message::Text(text)) => serde_json::from_str(&text).unwrap_or_default(),
            Some(_) => continue,
        };
        match envelope["type"].as_str().unwrap_or_default() {
            "hello" => *retry_delay = FIRST_RETRY,
            "disconnect" => is_ending = true,
            _ => answers.push(acknowledge(app, envelope)),
        }
    }
    Ok(())
}

/// Gives nothing for an envelope that Slack should send again.
async fn acknowledge(app: &App, envelope: Value) -> Option<Message> {
    let mut acknowledgement = json!({ "envelope_id": envelope["envelope_id"].as_str()? });
    let request = match envelope["type"].as_str() {
        Some("slash_commands") => Request::command(&envelope["payload"]),
        Some("interactive") => Request::click(&envelope["payload"]),
        Some("events_api") => Request::event(&envelope["payload"]),
        _ => None,
    };
    if let Some(payload) = incoming::answer(app, request).await.ok()? {
        acknowledgement["payload"] = payload;
    }
    Some(Message::text(acknowledgement.to_string()))
}

fn lost(error: tungstenite::Error) -> Refusal {
    match error {
        // This one may quote the address, which holds a ticket.
        tungstenite::Error::Url(_) => Refusal::unavailable("Its address cannot be reached."),
        error => Refusal::unavailable(format!("It was lost: {error}.")),
    }
}
