//! Stand-ins for all that Deskhand talks to. They write to the ledger at once and answer late, so that faults find
//! calls open.

use std::{sync::Arc, time::Duration};

use deskhand_tests::{slack::Slack, *};
use fastrand::Rng;
use parking_lot::Mutex;

use crate::{
    ledger::{Ledger, marked},
    script,
};

pub const NOTICES: &str = "/notices";
/// A feed shows only its newest stories.
const STORIES_SHOWN: usize = 50;

pub struct Outside {
    pub model: Provider,
    pub sink: Sink,
    pub slack: Slack,
    pub wire: Sink,
    stories: Arc<Mutex<Vec<String>>>,
}

impl Outside {
    pub async fn start(ledger: &Ledger, random: &mut Rng) -> Self {
        let (sink, stories) = (sink(ledger.clone(), random.fork()), Arc::<Mutex<Vec<String>>>::default());
        let shown = stories.clone();
        let wire = Sink::answering(move |_| {
            let items = String::from_iter(shown.lock().iter().rev().take(STORIES_SHOWN).cloned());
            raw(200, format!(r#"<rss version="2.0"><channel><title>Made-up Wire</title>{items}</channel></rss>"#))
        });
        let model = model(ledger.clone(), sink.url(""), random.fork());
        Self { model, sink, slack: Slack::start().await, wire, stories }
    }

    pub fn setup(&self) -> Setup {
        let feed = format!("[feeds.rss.wire]\nurl = {:?}\nevery = \"1s\"", self.wire.url("/"));
        self.slack
            .join(Server::with(&self.model).config("max_output_tokens = 1000"), "http")
            .allow(&self.sink)
            .config(feed)
    }

    pub fn put_on_the_wire(&self, headline: &str) {
        let at = crate::clock::now().to_rfc2822();
        self.stories.lock().push(format!("<item><title>{headline}</title><pubDate>{at}</pubDate></item>"));
    }
}

fn sink(ledger: Ledger, mut random: Rng) -> Sink {
    Sink::answering(move |request| {
        let mut books = ledger.lock();
        if request.path == NOTICES {
            let notice: Value = serde_json::from_str(&request.body).unwrap();
            let job = &mut books.jobs[marked(&request.body).expect("each note has its job's mark")];
            let ids = job.notices.entry(notice["type"].as_str().unwrap().into()).or_default();
            let is_new = ids.insert(request.headers["webhook-id"].clone());
            books.count(if is_new { "notices" } else { "notices sent again with the same id" }, 1);
        } else {
            books.effect(request.path.split('/').nth(1).unwrap().parse().unwrap(), &request.path);
        }
        delayed(raw(200, "received"), &mut random)
    })
}

/// Every call costs the most that it honestly can.
fn model(ledger: Ledger, sink_url: String, mut random: Rng) -> Provider {
    Provider::start(move |request| {
        let texts = request.entries.iter().map(|entry| &entry.text).chain([&request.system]);
        let job = texts.filter_map(|text| marked(text)).max().filter(|_| !request.is_from("timer"));
        let mut books = ledger.lock();
        books.call(job, (request.bytes as u64 + 2 * request.max_output_tokens) as f64 / 1000.0);
        let reply = match job {
            _ if !request.may_call => say("That is as far as it got."),
            None => finish("On time."),
            Some(job) => script::reply(request, job, books.jobs[job].kind, &sink_url),
        };
        delayed(reply.dearest(), &mut random)
    })
}

fn delayed(reply: Reply, random: &mut Rng) -> Reply {
    let (gate, delay) = (Gate::new(), Duration::from_millis(random.u64(..300)));
    let reply = reply.after(&gate);
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        gate.open();
    });
    reply
}
