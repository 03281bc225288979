//! A stand-in for Slack on loopback: its Web API, its socket and the requests that it sends.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use actix_web::{HttpResponse, web::Query};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

use crate::{Gate, Provider, Server, Setup, Stub, Value, eventually, json, patiently};

pub const SECRET: &str = "signing-secret-for-tests";
pub const BOT_TOKEN: &str = "xoxb-for-tests";
pub const APP_TOKEN: &str = "xapp-for-tests";
/// The one Slack channel that the app is in.
pub const CHANNEL: &str = "C1";

/// What befalls the next post.
pub enum Mishap {
    RateLimited,
    /// The message is posted, and the answer says that it failed.
    FailsAfterPosting,
    /// The message is posted, and the answer waits for the gate.
    Hangs(Gate),
}

#[derive(Default)]
pub struct Seen {
    /// As people see them now.
    pub messages: Vec<Value>,
    /// Each call's method and arguments.
    pub calls: Vec<(String, Value)>,
    pub mishaps: VecDeque<Mishap>,
    pub refuses: Option<Refuser>,
}

/// Gives the error, if any, for a call's method and arguments.
pub type Refuser = fn(&str, &Value) -> Option<&'static str>;

pub struct Slack {
    pub seen: Arc<Mutex<Seen>>,
    web: Stub,
    sockets: TcpListener,
}

impl Slack {
    pub async fn start() -> Self {
        let (seen, sockets) = (Arc::<Mutex<Seen>>::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (shared, socket_url) = (seen.clone(), format!("ws://{}/link", sockets.local_addr().unwrap()));
        let web = Stub::start(move |request, body| {
            let form = Query::<BTreeMap<String, String>>::from_query(str::from_utf8(&body).unwrap()).unwrap();
            let decode = |(name, value): (String, String)| match name.as_str() {
                "blocks" | "metadata" => (name, serde_json::from_str(&value).unwrap()),
                _ => (name, json!(value)),
            };
            let (method, mut seen) = (request.path().trim_start_matches("/api/"), shared.lock());
            let arguments: Value = form.0.into_iter().map(decode).collect();
            let token = if method == "apps.connections.open" { APP_TOKEN } else { BOT_TOKEN };
            let is_known = *request.headers().get("authorization").unwrap() == format!("Bearer {token}");
            let mishap = if method == "chat.postMessage" { seen.mishaps.pop_front() } else { None };
            let answer = match &mishap {
                _ if !is_known => json!({"ok": false, "error": "invalid_auth"}),
                Some(Mishap::RateLimited) => Value::Null,
                _ => seen.answer(method, arguments, &socket_url),
            };
            async move {
                match mishap {
                    Some(Mishap::RateLimited) => {
                        HttpResponse::TooManyRequests().insert_header(("Retry-After", "0")).finish()
                    }
                    Some(Mishap::FailsAfterPosting) => {
                        HttpResponse::Ok().json(json!({"ok": false, "error": "internal_error"}))
                    }
                    Some(Mishap::Hangs(gate)) => {
                        gate.pass().await;
                        HttpResponse::Ok().json(answer)
                    }
                    None => HttpResponse::Ok().json(answer),
                }
            }
        });
        Self { seen, web, sockets }
    }

    pub fn setup(&self, model: &Provider, mode: &str) -> Setup {
        self.join(Server::with(model), mode)
    }

    pub fn join(&self, setup: Setup, mode: &str) -> Setup {
        let url = self.web.url("/api");
        setup
            .config(format!(
                "[slack]\nmode = {mode:?}\napi_url = {url:?}\npost_every = \"1ms\"\nupdate_every = \"1ms\""
            ))
            .env("SLACK_BOT_TOKEN", BOT_TOKEN)
            .env("SLACK_APP_TOKEN", APP_TOKEN)
            .env("SLACK_SIGNING_SECRET", SECRET)
    }

    pub fn showing(&self, words: &str) -> Vec<Value> {
        let messages = &self.seen.lock().messages;
        messages.iter().filter(|message| message["blocks"].to_string().contains(words)).cloned().collect()
    }

    /// Waits for a message that shows these words.
    pub async fn shows(&self, words: &str) -> Value {
        eventually(format!("Slack to show {words:?}"), async || self.showing(words).pop()).await
    }

    /// Waits until someone is told these words in private, and gives their id.
    pub async fn whispers(&self, words: &str) -> Value {
        let is_it = |(method, said): &&(String, Value)| {
            method == "chat.postEphemeral" && said["text"].as_str().unwrap().contains(words)
        };
        eventually(words, async || self.seen.lock().calls.iter().find(is_it).map(|call| call.1["user"].clone())).await
    }

    /// The messages outside any thread.
    pub fn top_level(&self) -> Vec<Value> {
        self.seen.lock().messages.iter().filter(|message| message["thread_ts"].is_null()).cloned().collect()
    }

    pub async fn accept(&self) -> Socket {
        let (stream, _) = patiently("a socket", self.sockets.accept()).await.unwrap();
        let mut socket = Socket(tokio_tungstenite::accept_async(stream).await.unwrap());
        socket.send(json!({"type": "hello"})).await;
        socket
    }
}

impl Seen {
    fn answer(&mut self, method: &str, mut arguments: Value, socket_url: &str) -> Value {
        self.calls.push((method.into(), arguments.clone()));
        if let Some(error) = self.refuses.and_then(|refuses| refuses(method, &arguments)) {
            return json!({"ok": false, "error": error});
        }
        match method {
            "auth.test" => json!({"ok": true, "team": "Stand-in", "user": "deskhand"}),
            "apps.connections.open" => json!({"ok": true, "url": socket_url}),
            "conversations.info" => json!({"ok": true, "channel": {"is_member": arguments["channel"] == CHANNEL}}),
            "chat.postEphemeral" => json!({"ok": true}),
            "chat.postMessage" => {
                arguments["ts"] = json!(format!("1700000000.{:06}", self.calls.len()));
                self.messages.push(arguments.clone());
                json!({"ok": true, "ts": arguments["ts"]})
            }
            "chat.update" => {
                let message = self.messages.iter_mut().find(|message| message["ts"] == arguments["ts"]).unwrap();
                (message["text"], message["blocks"]) = (arguments["text"].take(), arguments["blocks"].take());
                json!({"ok": true})
            }
            "conversations.history" | "conversations.replies" if arguments["include_all_metadata"] == "true" => {
                let found: Vec<_> = self
                    .messages
                    .iter()
                    .filter(|it| it["channel"] == arguments["channel"] && it["thread_ts"] == arguments["ts"])
                    .filter(|it| it["ts"].as_str() > arguments["oldest"].as_str())
                    .collect();
                json!({"ok": true, "messages": found})
            }
            _ => json!({"ok": false, "error": "unknown_method"}),
        }
    }
}

pub struct Socket(WebSocketStream<TcpStream>);

impl Socket {
    pub async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// Gives the acknowledgement.
    pub async fn deliver(&mut self, kind: &str, payload: &Value) -> Value {
        let id = fastrand::u64(..).to_string();
        self.send(json!({"envelope_id": id, "type": kind, "payload": payload})).await;
        let frame = patiently("an acknowledgement", self.0.next()).await.unwrap().unwrap();
        let acknowledgement: Value = serde_json::from_str(frame.to_text().unwrap()).unwrap();
        assert_eq!(acknowledgement["envelope_id"], id);
        acknowledgement
    }
}

pub fn command(user: &str, text: &str) -> Value {
    let trigger = fastrand::u64(..).to_string();
    json!({"command": "/task", "text": text, "user_id": user, "channel_id": CHANNEL, "trigger_id": trigger})
}

pub fn button(message: &Value, label: &str) -> Value {
    let rows = message["blocks"].as_array().unwrap().iter().filter(|block| block["type"] == "actions");
    let mut buttons = rows.flat_map(|row| row["elements"].as_array().unwrap());
    buttons.find(|button| button["text"]["text"] == label).cloned().unwrap_or_default()
}

pub fn click(user: &str, message: &Value, label: &str) -> Value {
    assert!(!button(message, label).is_null(), "there is no {label} in {message}");
    json!({
        "type": "block_actions", "trigger_id": fastrand::u64(..).to_string(), "user": {"id": user},
        "channel": {"id": CHANNEL}, "message": message, "actions": [button(message, label)],
    })
}

/// `thread` is a `ts`, or null.
pub fn event(kind: &str, user: &str, thread: &Value, text: &str) -> Value {
    let ts = format!("1800000000.{:06}", fastrand::u32(..1_000_000));
    let event = json!({"type": kind, "user": user, "channel": CHANNEL, "ts": ts, "thread_ts": thread, "text": text});
    json!({"type": "event_callback", "event": event, "authorizations": [{"user_id": "UBOT"}]})
}

/// The body in which Slack would send a command, a click or an event.
pub fn body(request: &Value) -> String {
    let form = match request["type"].as_str() {
        None => request.clone(),
        Some("block_actions") => json!({"payload": request.to_string()}),
        Some(_) => return request.to_string(),
    };
    let mut url = reqwest::Url::parse("form:").unwrap();
    let fields = form.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    url.query_pairs_mut().extend_pairs(fields);
    url.query().unwrap().into()
}
