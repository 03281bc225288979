//! Loopback servers in place of a feed's own: one for HTTP and one for a socket.

use std::{collections::VecDeque, sync::Arc};

use actix_web::{HttpRequest, HttpResponse, http::StatusCode};
use deskhand_tests::*;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

#[derive(Clone)]
pub enum Turn {
    Body(String),
    Status(u16, String),
    /// The connection breaks in the middle of the body.
    Dropped,
}

/// A part of a URL, and the turns for requests that have it. The last turn repeats.
type Route = (String, VecDeque<Turn>);

/// Stands in for a feed's server. Whatever has no route gets an empty list.
pub struct Outlet {
    pub stub: Stub,
    routes: Arc<Mutex<Vec<Route>>>,
    /// Each request's URL and headers.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Outlet {
    pub fn start() -> Self {
        let (routes, requests) = (Arc::<Mutex<Vec<Route>>>::default(), Arc::<Mutex<Vec<String>>>::default());
        let shared = (routes.clone(), requests.clone());
        let stub = Stub::start(move |request: HttpRequest, _| {
            let url = request.uri().to_string();
            let headers =
                request.headers().iter().map(|(name, value)| format!("\n{name}: {}", value.to_str().unwrap()));
            shared.1.lock().push(url.clone() + &headers.collect::<String>());
            let mut routes = shared.0.lock();
            let turns = routes.iter_mut().rev().find(|(part, _)| url.contains(part.as_str())).map(|(_, turns)| turns);
            let turn = turns.and_then(|turns| if turns.len() > 1 { turns.pop_front() } else { turns.front().cloned() });
            std::future::ready(match turn.unwrap_or(body(json!({ "status": "OK" }))) {
                Turn::Body(text) => HttpResponse::Ok().insert_header(("etag", "\"v1\"")).body(text),
                Turn::Status(status, text) => {
                    let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap());
                    response.insert_header(("retry-after", if status == 429 { "600" } else { "0" })).body(text)
                }
                Turn::Dropped => {
                    let pieces = [Ok(bytes::Bytes::from("{")), Err(std::io::Error::other("dropped"))];
                    HttpResponse::Ok().streaming(futures_util::stream::iter(pieces))
                }
            })
        });
        Self { stub, routes, requests }
    }

    /// Later routes come before earlier ones.
    pub fn on(&self, part: &str, turns: impl Into<VecDeque<Turn>>) {
        self.routes.lock().push((part.into(), turns.into()));
    }

    pub fn count(&self, part: &str) -> usize {
        self.requests.lock().iter().filter(|request| request.contains(part)).count()
    }

    pub async fn is_asked(&self, part: &str) {
        until(format!("a request with {part}"), || self.count(part) > 0).await;
    }
}

pub fn body(text: impl ToString) -> Turn {
    Turn::Body(text.to_string())
}

/// Every fault that passes by itself, then the reply.
pub fn after_faults(reply: Turn) -> [Turn; 4] {
    [Turn::Status(500, String::new()), Turn::Dropped, body("<html><body>Blocked</body></html>"), reply]
}

pub struct Socket(WebSocketStream<TcpStream>);

impl Socket {
    /// Takes the next connection through its greeting, and gives what it signed in and subscribed with.
    pub async fn accept(listener: &TcpListener, [connected, signed_in]: &[Value; 2]) -> (Self, [Value; 2]) {
        let (stream, _) = patiently("a socket", listener.accept()).await.unwrap();
        let mut socket = Self(tokio_tungstenite::accept_async(stream).await.unwrap());
        socket.say(connected).await;
        let sign_in = socket.hear().await;
        socket.say(signed_in).await;
        let subscription = socket.hear().await;
        (socket, [sign_in, subscription])
    }

    pub async fn say(&mut self, item: &Value) {
        self.0.send(Message::text(json!([item]).to_string())).await.unwrap();
    }

    pub async fn hear(&mut self) -> Value {
        serde_json::from_str(patiently("a frame", self.0.next()).await.unwrap().unwrap().to_text().unwrap()).unwrap()
    }
}

pub fn massive_greeting() -> [Value; 2] {
    ["connected", "auth_success"].map(|status| json!({ "ev": "status", "status": status }))
}

pub fn alpaca_greeting() -> [Value; 2] {
    ["connected", "authenticated"].map(|message| json!({ "T": "success", "msg": message }))
}
