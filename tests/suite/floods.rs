//! Too much of everything is refused early and in bounded memory, while another task goes on.
//!
//! "Early" is counted in bytes that the sender got rid of, not in time. Memory is read from Linux's `/proc`.

use std::{
    convert::Infallible,
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use actix_web::HttpResponse;
use bytes::Bytes;
use deskhand_tests::*;
use futures_util::{StreamExt, future::join_all, stream};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader},
    net::TcpStream,
};

const MIB: usize = 1 << 20;
const MEMORY_CAP: usize = 320 * MIB;
/// What the sockets between the two ends may hold.
const IN_TRANSIT: usize = 24 * MIB;
/// Where a flood gives up, so that a missing limit fails the test and spares the machine.
const FLOOD: usize = 512 * MIB;

/// A server with a task that is in the middle of a model call.
struct Desk {
    server: Server,
    model: Provider,
    bystander: Task,
    gate: Gate,
}

impl Desk {
    /// Every agent but the bystander gets `first_reply`, and then finishes.
    async fn start(config: &str, first_reply: Reply) -> Self {
        let gate = Gate::new();
        let held = call("write_file", json!({"path": "a.md", "content": "A"})).after(&gate);
        let model = Provider::start(move |request| match request.step {
            0 if request.is_from("bystander") => held.clone(),
            0 => first_reply.clone(),
            _ => finish("Done."),
        });
        let server = Server::with(&model).config(config).start().await;
        server.agent("bystander", json!({})).await;
        let bystander = server.give("agents/bystander", json!({"goal": "Write a.md"})).await;
        gate.reached().await;
        Self { server, model, bystander, gate }
    }

    async fn is_unharmed(&self) {
        self.gate.open();
        self.bystander.reaches("done").await;
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.pid())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        let peak = peak.trim().parse::<usize>().unwrap() * 1024;
        println!("peak memory: {} MiB", peak / MIB);
        assert!(peak < MEMORY_CAP, "the server took {} MiB", peak / MIB);
    }

    /// Sends a request's head, and leaves its body to the caller.
    async fn begin(&self, request: &str, header: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.server.url().trim_start_matches("http://")).await.unwrap();
        let head =
            format!("{request} HTTP/1.1\r\nHost: desk\r\nAuthorization: Bearer {OWNER_TOKEN}\r\n{header}\r\n\r\n");
        socket.write_all(head.as_bytes()).await.unwrap();
        socket
    }
}

async fn first_line(socket: impl AsyncRead + Unpin) -> String {
    patiently("a line", BufReader::new(socket).lines().next_line()).await.unwrap().unwrap()
}

/// A service whose first answer repeats `piece` until its caller hangs up. Later answers never begin.
struct Firehose {
    stub: Stub,
    sent: Arc<AtomicUsize>,
    /// Shared with the answer for as long as it is being sent.
    open: Arc<()>,
}

impl Firehose {
    fn start(content_type: &'static str, opening: &'static str, piece: &str) -> Self {
        let (sent, open) = (Arc::new(AtomicUsize::new(0)), Arc::new(()));
        let piece = Bytes::from(piece.repeat(65_536 / piece.len()));
        let (counter, watched) = (sent.clone(), Arc::downgrade(&open));
        let stub = Stub::start(move |_, _| {
            let (counter, watched, piece) = (counter.clone(), watched.clone(), piece.clone());
            async move {
                if counter.load(Relaxed) > 0 {
                    std::future::pending::<()>().await;
                }
                let open = watched.upgrade();
                let pieces = stream::repeat(piece.clone()).take(FLOOD / piece.len()).inspect(move |piece| {
                    let _held = &open;
                    counter.fetch_add(piece.len(), Relaxed);
                });
                let body = stream::iter([Bytes::from(opening)]).chain(pieces).map(Ok::<_, Infallible>);
                HttpResponse::Ok().content_type(content_type).streaming(body)
            }
        });
        Self { stub, sent, open }
    }

    async fn is_cut_off_near(&self, limit: usize) {
        until("the server to hang up", || self.sent.load(Relaxed) > 0 && Arc::strong_count(&self.open) == 1).await;
        let sent = self.sent.load(Relaxed);
        assert!(sent < limit + IN_TRANSIT, "the server took {} MiB", sent / MIB);
    }
}

#[tokio::test]
async fn oversized_and_deep_bodies_are_refused_before_they_are_read() {
    let desk = Desk::start("", stall()).await;
    let (agent, file) = ("PUT /v1/projects/default/agents/large", "PUT /v1/projects/default/files/large.txt");
    for request in [agent, file, "POST /v1/market/events"] {
        let announced = desk.begin(request, "Content-Length: 10000000000").await;
        assert!(first_line(announced).await.contains("413"), "{request}");
    }

    let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
    for (request, limit) in [(agent, 2 * MIB), (file, 64 * MIB)] {
        let mut socket = desk.begin(request, "Transfer-Encoding: chunked").await;
        let ((reader, mut writer), mut sent) = (socket.split(), 0);
        let flood = async {
            while sent < FLOOD && writer.write_all(chunk.as_bytes()).await.is_ok() {
                sent += chunk.len();
                tokio::task::yield_now().await;
            }
            std::future::pending().await
        };
        let answer = tokio::select! { biased; line = first_line(reader) => line, never = flood => never };
        assert!(answer.contains("413") && sent < limit + IN_TRANSIT, "{request}: {answer} after {sent} bytes");
    }

    for (method, path) in [(Method::PUT, "agents/deep"), (Method::POST, "/v1/market/events")] {
        for opening in ["[", r#"{"data":"#] {
            let deep = format!(r#"{{"data":{}"#, opening.repeat(200_000));
            Answer::to(desk.server.request(method.clone(), path).body(deep)).await.invalid();
        }
    }
    desk.is_unharmed().await;
}

#[tokio::test]
async fn a_model_that_never_stops_is_cut_off() {
    let words = format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {"content": "more ".repeat(200)}}]}));
    let talker = Firehose::start("text/event-stream", "", &words);
    let one_line = Firehose::start("text/event-stream", "data: ", "x");
    let models = [("talker", &talker, MIB), ("one-line", &one_line, 8 * MIB)];
    let tables = models.map(|(name, model, _)| {
        format!("[models.{name}]\napi = \"openai\"\nmodel = {name:?}\nbase_url = {:?}\n", model.stub.url("/v1"))
    });
    let desk = Desk::start(&tables.concat(), stall()).await;
    for (name, model, limit) in models {
        desk.server.agent(name, json!({"model": name})).await;
        desk.server.give(&format!("agents/{name}"), json!({"goal": "Talk"})).await;
        model.is_cut_off_near(limit).await;
    }
    desk.is_unharmed().await;
}

#[tokio::test]
async fn a_tool_whose_output_never_ends_is_cut_off_and_its_task_goes_on() {
    let site = Firehose::start("text/plain", "", "Another line of a page that never ends.\n");
    let fetch = call("http_request", json!({"method": "GET", "url": site.stub.url("/")}));
    let desk = Desk::start(&format!("[http]\nallow_private = [{:?}]", site.stub.address), fetch).await;
    desk.server.agent("reader", json!({"tools": {"http_request": "allow"}})).await;
    let task = desk.server.give("agents/reader", json!({"goal": "Read the page"})).await;

    site.is_cut_off_near(16 * MIB).await;
    task.reaches("done").await;
    assert!(desk.model.requests().iter().all(|request| request.bytes < MIB / 8));
    desk.is_unharmed().await;
}

#[tokio::test]
async fn requests_past_the_limit_are_turned_away_while_tasks_work() {
    const PLACES: usize = 8;
    let desk = Desk::start(&format!("[server]\nmax_requests = {PLACES}"), stall()).await;
    let mut slow_senders = Vec::new();
    eventually("every place to be taken", async || {
        slow_senders.push(desk.begin("PUT /v1/projects/default/agents/slow", "Content-Length: 100").await);
        (desk.server.get("/v1/me").await.status == 429).then_some(())
    })
    .await;
    assert!(slow_senders.len() >= PLACES);

    desk.gate.open();
    for _ in 0..10 {
        for answer in join_all((0..100).map(|_| desk.server.get("tasks"))).await {
            assert!(answer.headers.contains_key("retry-after"));
            answer.refused(429, "too_many");
        }
    }
    desk.server.get("/healthz").await.ok();
    desk.model.request(1).await;
    drop(slow_senders);
    desk.is_unharmed().await;
}
