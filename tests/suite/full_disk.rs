//! A node whose disk is full says so, serves reads, takes Stop, starts nothing, and goes on once there is room.
//!
//! The data folder is a small tmpfs in a mount namespace of the test's own, which needs user namespaces.

use std::{fs, io::Write, path::PathBuf, process::Stdio};

use deskhand_tests::{nats::Nats, *};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

use crate::tasks::{ANALYST, GOAL, begin, give};

/// Outlives the servers that run on it.
struct SmallDisk {
    _holder: Child,
    /// As seen from outside the namespace.
    folder: PathBuf,
}

impl SmallDisk {
    /// Has the server's next start use it.
    async fn under(server: &mut Server) -> Self {
        fs::create_dir(server.data()).unwrap();
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c"]);
        command.arg(r#"mount -t tmpfs -o size=48m tmpfs "$0" && echo && read -r _"#).arg(server.data());
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        holder.stdout.as_mut().unwrap().read_u8().await.expect("a tmpfs in a user namespace");
        let pid = holder.id().unwrap().to_string();
        let folder = format!("--chdir={}", server.folder().display());
        let enter = ["nsenter", "--target", &pid, "--user", "--mount", "--preserve-credentials", "env", &folder];
        server.setup = server.setup.clone().under(&enter);
        Self { _holder: holder, folder: format!("/proc/{pid}/root{}", server.data().display()).into() }
    }

    /// Takes every free byte, as a runaway program would.
    fn fill(&self) {
        let mut filler = fs::File::options().create(true).append(true).open(self.folder.join("filler")).unwrap();
        let error = std::iter::repeat_with(|| filler.write_all(&[1; 1 << 16])).find_map(Result::err).unwrap();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }

    fn clear(&self) {
        fs::remove_file(self.folder.join("filler")).unwrap();
    }
}

async fn assert_starts_nothing(server: &Api) {
    server.get("/readyz").await.refused(503, "disk_full");
    let tick = json!([{"type": "price", "ticker": "ACME", "price": "10", "at": "2026-01-05T15:00:00Z"}]);
    for answer in [
        server.post("agents/idle/tasks", json!({"goal": GOAL})).await,
        server.post("agents/idle/messages", json!({"text": "Hello"})).await,
        server.put("agents/new", json!({"instructions": "Work."})).await,
        server.post("/v1/market/events", tick).await,
        server.delete("files/kept.md").await,
        Answer::to(server.request(Method::PUT, "files/new.md").body("New")).await,
    ] {
        answer.refused(503, "disk_full");
    }
    assert_eq!(server.get("files/kept.md").await.text, "Kept");
}

async fn outlasts_a_full_disk(log: impl FnOnce(Setup) -> Setup) {
    let (gate, sink) = (Gate::new(), Sink::start());
    let order = sink.call("POST", "/orders").after(&gate);
    let model = Provider::start(move |request| match request.step {
        _ if !request.is_from("analyst") => stall(),
        0 => order.clone(),
        _ => finish("Sent."),
    });
    let mut server = log(Server::with(&model).allow(&sink)).prepare();
    let disk = SmallDisk::under(&mut server).await;
    server.restart().await;
    server.agent("idle", json!({})).await;
    Answer::to(server.request(Method::PUT, "files/kept.md").body("Kept")).await.ok();
    let mut stalled = Vec::new();
    for name in ["first", "second", "third", "fourth"] {
        server.agent(name, json!({})).await;
        stalled.push(server.give(&format!("agents/{name}"), json!({"goal": GOAL})).await);
    }
    server.agent("analyst", json!({"tools": {"http_request": "allow"}})).await;
    let working = give(&server, json!({})).await;
    model.request(4).await;

    disk.fill();
    assert_starts_nothing(&server).await;
    gate.open();
    working.bar_when(|bar| bar["credits"]["spent"].as_f64() > Some(0.0)).await;
    disk.fill();
    assert_eq!(stalled[0].press("stop").await.ok()["state"], "stopped");
    disk.fill();
    server.say("agents/second", "/task stop").await;

    server.kill();
    disk.fill();
    server.restart_until("/healthz").await;
    disk.fill();
    assert_starts_nothing(&server).await;
    assert_eq!(stalled[2].press("stop").await.ok()["state"], "stopped");
    server.say("agents/fourth", "stop").await;
    assert_eq!(server.items("tasks?state=stopped").await.len(), 4);
    server.cli(&["backup", "desk.jsonl"]).await.ok();
    assert_eq!((model.requests().len(), sink.requests().len()), (5, 0));

    // A clean stop removes SQLite's side files, which the next start has to make again.
    assert_eq!(server.terminate().await, Some(0));
    disk.fill();
    server.restart_until("/healthz").await;
    assert_starts_nothing(&server).await;

    disk.clear();
    working.reaches("done").await;
    server.get("/readyz").await.ok();
    assert_eq!(server.items("tasks?state=stopped").await.len(), 4);
    assert_eq!((model.requests().len(), sink.requests().len()), (6, 1));
    assert_eq!(fs::metadata(disk.folder.join("reserve")).unwrap().len(), 6 << 20);
    server.cli(&["log", "verify"]).await.ok();
}

#[tokio::test]
async fn the_embedded_log_outlasts_a_full_disk() {
    outlasts_a_full_disk(Setup::sqlite).await;
}

#[tokio::test]
async fn a_node_on_jetstream_outlasts_its_own_full_disk() {
    let nats = Nats::start();
    outlasts_a_full_disk(|setup| setup.log(&nats.url())).await;
}

#[tokio::test]
async fn a_file_that_would_fill_the_disk_is_refused_alone() {
    let mut server = Setup::default().sqlite().prepare();
    let _disk = SmallDisk::under(&mut server).await;
    server.restart().await;
    Answer::to(server.request(Method::PUT, "files/large").body(vec![1; 30 << 20])).await.refused(503, "disk_full");
    server.get("/readyz").await.ok();
}

#[tokio::test]
async fn a_full_node_hands_its_projects_to_one_that_has_room() {
    let (nats, gate) = (Nats::start(), Gate::new());
    let model = Provider::start({
        let gate = gate.clone();
        move |_| finish("Done.").after(&gate)
    });
    let setup = Server::with(&model).log(&nats.url()).config("[cluster]\ntake_over = \"4s\"");
    let mut full = setup.clone().prepare();
    let disk = SmallDisk::under(&mut full).await;
    full.restart().await;
    full.agent("analyst", json!({})).await;
    let task = full.give(ANALYST, json!({"goal": GOAL})).await;
    gate.reached().await;
    let other = setup.start().await;

    disk.fill();
    let runs_it = |node: &Value| node["this_node"] == true && node["projects"] == json!(["default"]);
    other.get_when("/v1/nodes", |nodes| nodes["items"].as_array().unwrap().iter().any(runs_it)).await;
    gate.open();
    task.by(&other).reaches("done").await;
}

#[tokio::test]
async fn a_stop_that_cannot_be_stored_names_the_cause() {
    let (nats, model) = (Nats::start(), Provider::start(|_| stall()));
    let (mut server, task) = begin(Server::with(&model).log(&nats.url()), json!({}), json!({})).await;
    model.request(0).await;
    server.kill();
    let options = deskhand_log::NatsOptions { url: nats.url(), ..Default::default() };
    let connection = deskhand_log::Nats::connect(&options).await.unwrap();
    let jetstream = &connection.jetstream;
    let stream = jetstream.get_stream("DESKHAND").await.unwrap().cached_info().clone();
    let limit = async |bytes| {
        let mut config = stream.config.clone();
        config.max_bytes = bytes;
        jetstream.update_stream(&config).await.unwrap();
    };
    limit(stream.state.bytes as i64 + 1).await;

    // The task cannot even record that its call was lost.
    server.restart().await;
    task.press("stop").await.refused(503, "disk_full");
    limit(-1).await;
    eventually("Stop to be taken", async || (task.press("stop").await.status == 200).then_some(())).await;
}
