//! The outside world, for tools and webhooks: it records every request that reaches it.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use serde_json::json;

use crate::{Gate, Reply, Stub, call, raw, stub, until};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub idempotency_key: Option<String>,
    pub body: String,
}

pub struct Sink {
    stub: Stub,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Sink {
    /// Answers 200 and "received".
    pub fn start() -> Self {
        Self::answering(|_| raw(200, "received"))
    }

    /// Records each request at once, and answers when the gate is open.
    pub fn behind(gate: &Gate) -> Self {
        let gate = gate.clone();
        Self::answering(move |_| raw(200, "received").after(&gate))
    }

    /// `answer` gives a [`raw`] reply.
    pub fn answering(answer: impl FnMut(&Received) -> Reply + Send + 'static) -> Self {
        let (received, answer) = (Arc::new(Mutex::new(Vec::new())), Mutex::new(answer));
        let record = received.clone();
        let stub = Stub::start(move |request, body| {
            let headers = stub::headers(&request);
            let request = Received {
                method: request.method().to_string(),
                path: request.uri().to_string(),
                idempotency_key: headers.get("idempotency-key").cloned(),
                headers,
                body: String::from_utf8_lossy(&body).into_owned(),
            };
            let reply = answer.lock()(&request);
            record.lock().push(request);
            reply.into_raw_response()
        });
        Self { stub, received }
    }

    /// For `allow_private`.
    pub fn address(&self) -> &str {
        &self.stub.address
    }

    pub fn url(&self, path: &str) -> String {
        self.stub.url(path)
    }

    /// A model's reply that calls `http_request` on this sink.
    pub fn call(&self, method: &str, path: &str) -> Reply {
        call("http_request", json!({"method": method, "url": self.url(path)}))
    }

    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    /// Waits for the request with this number, counted from 0.
    pub async fn request(&self, number: usize) -> Received {
        until(format!("request {number} to reach the sink"), || self.received.lock().len() > number).await;
        self.received.lock()[number].clone()
    }
}
