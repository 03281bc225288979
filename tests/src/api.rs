//! The HTTP API, as one person. A path without a leading `/` is under `/v1/projects/default/`.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use reqwest::{Client, Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use crate::{Events, eventually, patiently};

/// It keeps no connection that a restart would break.
pub fn client() -> Client {
    client_builder().pool_max_idle_per_host(0).build().unwrap()
}

/// For loopback only. It follows no redirects.
pub fn client_builder() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "ring is the only provider in the build")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none())
}

#[derive(Clone)]
pub struct Api {
    /// Shared with the server, whose port changes when it restarts.
    pub(crate) url: Arc<Mutex<String>>,
    pub token: String,
    client: Client,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        Self { url: Arc::new(Mutex::new(url.into())), token: token.into(), client: client() }
    }

    /// As in `http://127.0.0.1:7420`.
    pub fn url(&self) -> String {
        self.url.lock().clone()
    }

    /// An empty token sends no `Authorization`.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// For other headers and bodies. Send it with [`Answer::to`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let project = if path.starts_with('/') { "" } else { "/v1/projects/default/" };
        let request = self.client.request(method, format!("{}{project}{path}", self.url()));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn post_once(&self, path: &str, idempotency_key: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::POST, path).header("Idempotency-Key", idempotency_key).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        Answer::to(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    /// The items of a list's first page.
    pub async fn items(&self, path: &str) -> Vec<Value> {
        self.get(path).await.ok()["items"].as_array().unwrap_or_else(|| panic!("{path} is not a list")).clone()
    }

    /// Reads `path` until it is there and its JSON satisfies `holds`.
    pub async fn get_when(&self, path: &str, mut holds: impl FnMut(&Value) -> bool) -> Value {
        let last = LastSeen(path, Mutex::default());
        eventually(&last, async || {
            let answer = self.get(path).await;
            *last.1.lock() = answer.text;
            (answer.status == 200 && holds(&answer.json)).then_some(answer.json)
        })
        .await
    }

    /// `query` is as in `task=…&after=0`.
    pub async fn events(&self, query: &str) -> Events {
        Events::open(self.request(Method::GET, &format!("/v1/events?{query}"))).await
    }

    /// Adds a person to the default project, and acts as them.
    pub async fn person(&self, name: &str, role: &str) -> Self {
        let created = self.post(&format!("/v1/people/{name}/tokens"), json!({})).await.ok();
        self.put(&format!("members/{name}"), json!({"role": role})).await.ok();
        self.with_token(created["token"].as_str().unwrap())
    }

    /// Saves an agent. Unless given, its instructions are those that [`crate::Request::is_from`] knows.
    pub async fn agent(&self, name: &str, mut definition: Value) {
        if definition.get("instructions").is_none() {
            definition["instructions"] = instructions(name).into();
        }
        self.put(&format!("agents/{name}"), definition).await.ok();
    }

    /// Gives a task to `agents/NAME` or `channels/NAME`.
    pub async fn give(&self, session: &str, body: Value) -> Task {
        self.task(&self.post(&format!("{session}/tasks"), body).await.ok()["id"])
    }

    /// Posts a message to `agents/NAME` or `channels/NAME`.
    pub async fn say(&self, session: &str, text: &str) -> Value {
        self.post(&format!("{session}/messages"), json!({"text": text})).await.ok()
    }

    /// Waits for a message that contains `text`.
    pub async fn hears(&self, session: &str, text: &str) -> Value {
        let find = |page: &Value| {
            let mut messages = page["items"].as_array()?.iter();
            messages.find(|message| message["text"].as_str().is_some_and(|said| said.contains(text))).cloned()
        };
        find(&self.get_when(&format!("{session}/messages?limit=1000"), |page| find(page).is_some()).await).unwrap()
    }

    pub fn task(&self, id: &Value) -> Task {
        let id = id.as_str().unwrap_or_else(|| panic!("{id} is not a task's id"));
        Task { api: self.clone(), id: id.into(), path: format!("/v1/tasks/{id}") }
    }
}

/// The instructions by which [`crate::Request::is_from`] knows an agent.
pub fn instructions(agent: &str) -> String {
    format!("Act as the agent <{agent}>.")
}

struct LastSeen<'a>(&'a str, Mutex<String>);

impl fmt::Display for LastSeen<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a change in {}, which last gave {}", self.0, self.1.lock())
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
    path: String,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        patiently("the server to answer", async {
            let response = request.send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let (path, text) = (response.url().path().to_owned(), response.text().await.unwrap());
            Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text, path }
        })
        .await
    }

    /// The JSON of a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} gave {}: {}", self.path, self.status, self.text);
        self.json
    }

    /// The problem, which must have this status and code.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}: {}", self.path, self.text);
        self.json
    }

    /// The `detail` of a refusal for bad input.
    #[track_caller]
    pub fn invalid(self) -> String {
        assert!(matches!(self.status, 400 | 422), "{} gave {}: {}", self.path, self.status, self.text);
        self.json["detail"].as_str().expect("a problem has a detail").into()
    }
}

/// One task, as one person.
#[derive(Clone)]
pub struct Task {
    pub id: String,
    /// As in `/v1/tasks/ID`.
    pub path: String,
    api: Api,
}

impl Task {
    pub fn by(&self, person: &Api) -> Self {
        Self { api: person.clone(), ..self.clone() }
    }

    pub async fn bar(&self) -> Value {
        self.api.get(&self.path).await.ok()
    }

    pub async fn reaches(&self, state: &str) -> Value {
        self.bar_when(|bar| bar["state"] == state).await
    }

    pub async fn bar_when(&self, holds: impl FnMut(&Value) -> bool) -> Value {
        self.api.get_when(&self.path, holds).await
    }

    /// Sends a control that takes no input, such as `pause`.
    pub async fn press(&self, control: &str) -> Answer {
        self.post(control, json!({})).await
    }

    /// A task reports its use of a cap just after it pauses. Until then, resuming it only pauses it again.
    pub async fn cannot_resume(&self, code: &str) {
        let refusal = async || Some(self.press("resume").await).filter(|answer| answer.json["code"] == code);
        eventually(format!("resume to be refused as {code}"), refusal).await.refused(409, code);
    }

    pub async fn post(&self, control: &str, body: Value) -> Answer {
        self.api.post(&format!("{}/{control}", self.path), body).await
    }

    pub async fn edit(&self, changes: Value) -> Answer {
        self.api.patch(&self.path, changes).await
    }

    /// Waits for a card, and returns the first.
    pub async fn card(&self) -> Value {
        self.bar_when(|bar| bar["cards"][0].is_object()).await["cards"][0].clone()
    }

    /// `decision` is `approve` or `deny`.
    pub async fn answer(&self, card: &Value, decision: &str) -> Answer {
        self.post("cards", json!({"cards": [card["id"]], "decision": decision})).await
    }
}
