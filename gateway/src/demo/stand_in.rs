//! Plays the outside world on loopback: a Chat Completions model that follows the script, EDGAR, and a reader's webhook.

use std::{convert::Infallible, net::TcpListener, time::Duration};

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, dev::ServerHandle, web};
use chrono::Utc;
use deskhand_client::{Failure, OrFail};
use deskhand_market::feeds::FeedsConfig;
use deskhand_models::{Api, ModelConfig};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    sample::Company,
    script::{Conversation, Reply},
};

pub const MODEL: &str = "scripted-stand-in";
const MAX_REQUEST_BYTES: usize = 8 << 20;
/// The stand-in has no tokenizer, so it bills by size.
const BYTES_IN_A_TOKEN: usize = 4;

pub struct StandIn {
    /// As in `127.0.0.1:4000`.
    pub address: String,
    server: ServerHandle,
    world: web::Data<World>,
}

struct World {
    company: Mutex<Company>,
    delivered: watch::Sender<Vec<Value>>,
}

impl StandIn {
    /// Each reply is spread over `pace`, so that a person can follow.
    pub fn start(pace: Duration) -> Result<Self, Failure> {
        let what = "The scripted stand-in cannot be served";
        let listener = TcpListener::bind("127.0.0.1:0").or_fail(what)?;
        let address = listener.local_addr().or_fail(what)?.to_string();
        let world = web::Data::new(World { company: Company::new(Utc::now()).into(), delivered: Default::default() });
        let shared = world.clone();
        let routes = move || {
            App::new()
                .app_data(shared.clone())
                .route("/reader", web::post().to(deliver))
                .default_service(web::get().to(edgar))
                .app_data(web::JsonConfig::default().limit(MAX_REQUEST_BYTES))
                .route("/v1/chat/completions", web::post().to(move |request| complete(request, pace)))
                .route(
                    "/outbox",
                    web::post().to(|| async { "The demo's outbox took the message, and sent it nowhere." }),
                )
        };
        let server = HttpServer::new(routes).workers(1).disable_signals().listen(listener).or_fail(what)?.run();
        let handle = server.handle();
        actix::spawn(server);
        Ok(Self { address, server: handle, world })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    pub fn feeds(&self) -> Result<FeedsConfig, Failure> {
        let edgar = json!({"user_agent": "Deskhand demo demo@example.com", "base_url": self.url(""), "every": "1s"});
        serde_json::from_value(json!({"edgar": edgar})).or_fail("The stand-in for EDGAR cannot be configured")
    }

    pub fn restate(&self) {
        self.world.company.lock().restate(Utc::now());
    }

    /// The data of the first notice of this kind.
    pub async fn delivered(&self, kind: &str) -> Value {
        let find = |all: &Vec<Value>| all.iter().find(|notice| notice["type"] == kind).map(|it| it["data"].clone());
        let mut delivered = self.world.delivered.subscribe();
        delivered.wait_for(|all| find(all).is_some()).await.ok().and_then(|all| find(&all)).unwrap_or_default()
    }

    pub fn config(&self) -> ModelConfig {
        ModelConfig::new(Api::Openai, Some(self.url("v1")), MODEL)
    }

    pub async fn stop(self) {
        self.server.stop(false).await;
    }
}

async fn deliver(world: web::Data<World>, notice: web::Json<Value>) -> HttpResponse {
    world.delivered.send_modify(|all| all.push(notice.0));
    HttpResponse::NoContent().finish()
}

async fn edgar(world: web::Data<World>, request: HttpRequest) -> Option<String> {
    world.company.lock().page(request.path())
}

async fn complete(request: web::Json<Value>, pace: Duration) -> HttpResponse {
    let conversation = Conversation::read(&request);
    let Reply { text, call } = conversation.reply();
    let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta}]});
    let mut chunks: Vec<_> = text.split_inclusive(' ').map(|word| delta(json!({"content": word}))).collect();
    let mut written = text.len();
    if let Some((name, arguments)) = &call {
        let (id, arguments) = (format!("call_{}", conversation.step), arguments.to_string());
        written += arguments.len();
        let call =
            json!({"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
        chunks.push(delta(json!({"tool_calls": [call]})));
    }
    let [read, written] = [request.to_string().len(), written].map(|bytes| bytes.div_ceil(BYTES_IN_A_TOKEN));
    chunks.push(json!({
        "choices": [{"index": 0, "delta": {}, "finish_reason": if call.is_some() { "tool_calls" } else { "stop" }}],
        "usage": {"prompt_tokens": read, "completion_tokens": written},
    }));
    let pause = pace / chunks.len() as u32;
    let lines = chunks.into_iter().map(|chunk| chunk.to_string()).chain(["[DONE]".into()]);
    let body = stream::iter(lines).then(move |line| async move {
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        Ok::<_, Infallible>(web::Bytes::from(format!("data: {line}\n\n")))
    });
    HttpResponse::Ok().content_type("text/event-stream").streaming(body)
}
