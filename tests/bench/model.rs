//! A scripted model that costs next to nothing, and notes when each request came.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use actix_web::HttpResponse;
use deskhand_tests::{Setup, Stub, Value, json};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::research;

pub struct Model {
    pub stub: Stub,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    arrivals: Mutex<HashMap<u64, Vec<Instant>>>,
    another: Notify,
}

/// What a goal says to make the model search `steps - 1` times and then finish.
pub fn goal(job: u64, steps: usize) -> String {
    format!("job#{job}#steps#{steps}#")
}

/// What a goal says to make a lead assign to `members`, accept every report and finish.
pub fn team_goal(job: u64, members: usize) -> String {
    format!("job#{job}#members#{members}#")
}

/// What a goal says to make the model do the [`research::step`]s of this job.
pub fn research_goal(job: u64) -> String {
    format!("job#{job}#research#0#")
}

impl Model {
    pub fn start() -> Self {
        let seen = Arc::<Seen>::default();
        let shared = seen.clone();
        let stub = Stub::start(move |_, body| {
            let (tool, arguments) = shared.answer(std::str::from_utf8(&body).unwrap());
            let call = json!({"index": 0, "id": "c", "function": {"name": tool, "arguments": arguments.to_string()}});
            let choice = json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
            let chunk =
                json!({"choices": [choice], "usage": {"prompt_tokens": body.len() / 4, "completion_tokens": 16}});
            let stream = format!("data: {chunk}\n\ndata: [DONE]\n\n");
            std::future::ready(HttpResponse::Ok().content_type("text/event-stream").body(stream))
        });
        Self { stub, seen }
    }

    /// Makes this the default model, and lifts the limits that a measure would meet.
    pub fn serving(&self, setup: Setup) -> Setup {
        let url = self.stub.url("/v1");
        setup
            .config(format!("[models.default]\napi = 'openai'\nbase_url = '{url}'\nmodel = 'scripted'"))
            .config("max_concurrent_calls = 1024\n[server]\nrequests_per_second = 1000000")
    }

    /// When the job's request of this number came, counted from 1.
    pub async fn arrival(&self, job: u64, number: usize) -> Instant {
        loop {
            let another = self.seen.another.notified();
            if let Some(at) = self.seen.arrivals.lock().get(&job).and_then(|times| times.get(number - 1)) {
                return *at;
            }
            another.await;
        }
    }

    /// The times between two requests of one job, since this was last called.
    pub fn take_gaps(&self) -> Vec<Duration> {
        let arrivals = std::mem::take(&mut *self.seen.arrivals.lock());
        arrivals.values().flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0])).collect()
    }
}

impl Seen {
    fn answer(&self, request: &str) -> (&'static str, Value) {
        let mut marker = request.split_once("job#").expect("the request has a goal").1.split('#');
        let (job, kind, count) = (marker.next().unwrap(), marker.next().unwrap(), marker.next().unwrap());
        let (job, count): (u64, usize) = (job.parse().unwrap(), count.parse().unwrap());
        let step = {
            let mut arrivals = self.arrivals.lock();
            let times = arrivals.entry(job).or_default();
            times.push(Instant::now());
            times.len()
        };
        self.another.notify_waiters();
        let each = |field: &str, value: &str| -> Vec<Value> {
            (0..count).map(|member| json!({"member": format!("m{member}"), field: value})).collect()
        };
        match (kind, step) {
            ("members", 1) => ("assign", json!({"assignments": each("brief", &goal(0, 1))})),
            ("members", 2) => ("review", json!({"verdicts": each("verdict", "accept")})),
            ("research", step) => research::step(job as usize, step),
            ("steps", step) if step < count => ("search_files", json!({"query": format!("order {step}")})),
            _ => ("finish", json!({"summary": "Done."})),
        }
    }
}
