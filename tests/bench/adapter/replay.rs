//! Finds the benchmark's own limit with requests of Deskhand's size.
//!
//! The first task runs on a real server, and its model requests are kept. The server then ends, and every later task
//! sends those requests straight to the model, under its own marker. Nothing is stored.

use std::sync::Arc;

use actix_web::HttpResponse;
use bytes::Bytes;
use deskhand_tests::{Setup, Stub};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{Result, agent, client, task};

pub struct Replay {
    client: reqwest::Client,
    model: reqwest::Url,
    recording: OnceCell<Recording>,
}

struct Recording {
    marker: String,
    steps: String,
    /// Each is split where the marker stood.
    requests: Vec<Vec<String>>,
}

impl Replay {
    pub fn new(stub_url: &str) -> Result<Self> {
        let model = format!("{stub_url}/v1/chat/completions").parse()?;
        Ok(Self { client: client()?, model, recording: OnceCell::new() })
    }

    pub async fn answer(&self, path: &str, steps: &str) -> Result {
        let marker = path.strip_prefix("/turns/").and_then(|rest| rest.strip_suffix("/run"));
        let marker = marker.ok_or("only turns can be replayed")?;
        let recording = self.recording.get_or_init(|| Box::pin(self.record(marker, steps))).await;
        if recording.steps != steps {
            return Err("every task must have as many steps as the first".into());
        } else if recording.marker != marker {
            for parts in &recording.requests {
                send(&self.client, &self.model, parts.join(marker).into()).await?;
            }
        }
        Ok(())
    }

    async fn record(&self, marker: &str, steps: &str) -> Recording {
        let (bodies, model) = (Arc::<Mutex<Vec<Bytes>>>::default(), self.model.clone());
        let kept = bodies.clone();
        let relay = Stub::start(move |_, body| {
            kept.lock().push(body.clone());
            let model = model.clone();
            async move {
                let reply = send(&deskhand_tests::client(), &model, body).await.unwrap();
                HttpResponse::Ok().content_type("text/event-stream").body(reply)
            }
        });
        let config = format!("[models.default]\napi = 'openai'\nbase_url = '{}'\nmodel = 'stub'", relay.url("/v1"));
        let server = Setup::default().config(config).start().await;
        server.agent("ready0", agent("allow")).await;
        let task = server.give("agents/ready0", task(marker, steps)).await;
        let bar = server.get(&format!("{}?until=done&wait=1m", task.path)).await.ok();
        assert_eq!(bar["state"], "done", "{bar}");

        let bodies = std::mem::take(&mut *bodies.lock());
        let split = |body: &Bytes| str::from_utf8(body).unwrap().split(marker).map(String::from).collect();
        Recording { marker: marker.into(), steps: steps.into(), requests: bodies.iter().map(split).collect() }
    }
}

async fn send(client: &reqwest::Client, model: &reqwest::Url, body: Bytes) -> reqwest::Result<Bytes> {
    let request = client.post(model.clone()).header("content-type", "application/json").body(body);
    request.send().await?.error_for_status()?.bytes().await
}
