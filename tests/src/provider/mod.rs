//! A scripted model behind real HTTP. It speaks all three dialects, refuses what real providers refuse, and keeps
//! its own bill.

mod reply;
mod request;
mod wire;

use std::{sync::Arc, thread};

use parking_lot::Mutex;

pub use reply::{Reply, call, fail, finish, raw, say, stall};
pub use request::{Entry, Request, Role};

use crate::{Stub, stub, until};

/// In credits per million tokens.
const INPUT_PRICE: u64 = 1000;
const OUTPUT_PRICE: u64 = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Chat,
    Responses,
    Anthropic,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    fn api(self) -> &'static str {
        match self {
            Self::Chat => "openai",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
        }
    }
}

/// Four bytes make a token. A thousand tokens in cost one credit, and a thousand out cost two.
///
/// Dropping it fails the test if it was sent a request that a real provider would refuse.
pub struct Provider {
    stub: Stub,
    books: Arc<Mutex<Books>>,
}

#[derive(Default)]
struct Books {
    requests: Vec<Arc<Request>>,
    faults: Vec<String>,
    millionths_billed: u64,
    open_calls: usize,
}

/// Counts a call until it is answered or its caller hangs up.
struct OpenCall(Arc<Mutex<Books>>);

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.0.lock().open_calls -= 1;
    }
}

impl Provider {
    pub fn start(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let (books, script) = (Arc::new(Mutex::new(Books::default())), Mutex::new(script));
        let shared = books.clone();
        let stub = Stub::start(move |http, body| {
            let number = shared.lock().requests.len();
            let request = Arc::new(Request::parse(number, http.path(), stub::headers(&http), &body));
            let fault = request.fault();
            let mut reply = fault.as_ref().map_or_else(|| script.lock()(&request), |fault| fail(400, fault));
            let tokens = reply.fit(&request);

            let mut books = shared.lock();
            books.faults.extend(fault.map(|fault| format!("{fault}, in {}", request.body)));
            books.millionths_billed += tokens.input * INPUT_PRICE + tokens.output * OUTPUT_PRICE;
            books.requests.push(request.clone());
            books.open_calls += 1;
            reply.into_response(request, tokens, OpenCall(shared.clone()))
        });
        Self { stub, books }
    }

    /// Gives these replies in order, and then stalls.
    pub fn script(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::start(move |_| replies.next().unwrap_or_else(stall))
    }

    pub fn base_url(&self) -> String {
        self.stub.url("/v1")
    }

    /// The table `[models.NAME]`, left open for more settings. Requests to it have `name` as their model.
    pub fn config(&self, name: &str, dialect: Dialect) -> String {
        let prices = format!("credits_per_million = {{ input = {INPUT_PRICE}, output = {OUTPUT_PRICE} }}");
        format!("{}\n{prices}", self.config_as(name, dialect, name))
    }

    /// The table `[models.NAME]` for the provider's `model`, with no prices.
    pub fn config_as(&self, name: &str, dialect: Dialect, model: &str) -> String {
        let (api, base_url) = (dialect.api(), self.base_url());
        format!("[models.{name}]\napi = {api:?}\nbase_url = {base_url:?}\nmodel = {model:?}\nretry_delay_ms = 1")
    }

    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.books.lock().requests.clone()
    }

    /// Waits for the request with this number, counted from 0.
    pub async fn request(&self, number: usize) -> Arc<Request> {
        self.request_where(|request| request.number == number).await
    }

    /// Waits for the first request that matches.
    pub async fn request_where(&self, matches: impl Fn(&Request) -> bool) -> Arc<Request> {
        crate::eventually("a request to the model", async || self.requests().into_iter().find(|each| matches(each)))
            .await
    }

    /// In credits. A call is billed in full when it is accepted, whether or not its reply is ever read.
    pub fn bill(&self) -> f64 {
        self.books.lock().millionths_billed as f64 / 1e6
    }

    pub fn open_calls(&self) -> usize {
        self.books.lock().open_calls
    }

    /// Waits until every call has been answered or hung up.
    pub async fn idle(&self) {
        until("calls to the model to end", || self.open_calls() == 0).await;
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let books = self.books.lock();
        if !thread::panicking() {
            return assert!(books.faults.is_empty(), "a real provider would refuse: {}", books.faults[0]);
        }
        eprintln!("--- the model got {} requests ---", books.requests.len());
        books.faults.iter().take(1).for_each(|fault| eprintln!("refused: {fault}"));
        for entry in books.requests.last().iter().flat_map(|request| &request.entries) {
            eprintln!("{:?}: {:.400} {:?}", entry.role, entry.text, entry.tools);
        }
    }
}
