//! The EventStoreDB face, read by the official Python client over TLS and by the official Rust client in plain text.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use deskhand_tests::*;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use crate::tools::{Workbench, has, installed, lacks, python};

/// A server with the face open, and the way to start one kind of client.
struct Face {
    bench: Workbench,
    /// Holds the certificate, for the client that needs TLS.
    tls: Option<TempDir>,
}

impl Face {
    async fn for_rust() -> Self {
        Self::start(None).await
    }

    async fn for_python() -> Self {
        Self::start(Some(crate::tools::certificate().await)).await
    }

    async fn start(tls: Option<TempDir>) -> Self {
        let config = tls.as_ref().map(|folder| tls_config(folder.path())).unwrap_or_default();
        let setup = |setup: Setup| setup.config(config).flags(&["--esdb-listen", "127.0.0.1:0"]).env("RUST_LOG", "");
        Self { bench: Workbench::start(json!({}), setup).await, tls }
    }

    fn reader(&self, token: &str) -> Reader {
        let output = self.bench.server.output();
        let address = output.rsplit_once("esdb://").unwrap().1.split_once('?').unwrap().0;
        let uri = format!("esdb://reader:{token}@{address}?tls={}", self.tls.is_some());
        let mut command = match &self.tls {
            Some(_) => python("kurrentdb_reader.py"),
            None => Command::new(installed("bin/eventstore-reader")),
        };
        command.arg(uri).args(self.tls.iter().map(|folder| folder.path().join("cert.pem")));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
        Reader { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// Runs a task to its end, and names its stream.
    async fn task(&self) -> String {
        let task = self.bench.give([call("list_files", json!({}))]).await;
        task.reaches("done").await;
        format!("task-{}", task.id)
    }
}

fn tls_config(folder: &Path) -> String {
    format!("[esdb]\ncertificate = {:?}\nkey = {:?}", folder.join("cert.pem"), folder.join("key.pem"))
}

struct Reader {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Reader {
    async fn ask(&mut self, method: &str, arguments: Value, count: Option<usize>) -> Value {
        let request = format!("{}\n", json!([method, arguments, count]));
        self.child.stdin.as_mut().unwrap().write_all(request.as_bytes()).await.unwrap();
        self.answer().await
    }

    async fn answer(&mut self) -> Value {
        patiently("the client to answer", self.lines.next_line()).await.unwrap().unwrap().parse().unwrap()
    }

    async fn read(&mut self, method: &str, arguments: Value) -> Vec<Value> {
        events(self.ask(method, arguments, None).await)
    }

    async fn subscribe(&mut self, method: &str, arguments: Value, count: usize) {
        assert_eq!(self.ask(method, arguments, Some(count)).await, "subscribed");
    }

    async fn refusal(&mut self, method: &str, arguments: Value) -> String {
        let answer = self.ask(method, arguments, None).await;
        answer.as_str().unwrap_or_else(|| panic!("{method} gave {answer}")).into()
    }
}

#[track_caller]
fn events(answer: Value) -> Vec<Value> {
    answer.as_array().unwrap_or_else(|| panic!("{answer}")).clone()
}

fn reversed(events: &[Value]) -> Vec<Value> {
    events.iter().rev().cloned().collect()
}

/// Every position is tried, so also those in the middle of a record.
async fn reads_from_any_position(reader: &mut Reader, task: &str) -> Vec<Value> {
    let all = reader.read("read_all", json!({})).await;
    let stream: Vec<_> = all.iter().filter(|event| event["stream"] == task).cloned().collect();
    assert!(stream.len() > 4 && stream.iter().enumerate().all(|(revision, event)| event["revision"] == revision));
    has(&stream[0]["data"].to_string(), "Use the tools.");
    assert_eq!(stream[0]["metadata"]["project"], "default");
    assert!(reader.read("read_all", json!({"backwards": true})).await.ends_with(&reversed(&all)));
    assert!(
        reader.read("read_stream", json!({"stream_name": task, "backwards": true})).await.ends_with(&reversed(&stream))
    );

    for (at, pair) in all.windows(2).enumerate() {
        let from = &pair[0]["position"];
        assert_eq!(reader.read("read_all", json!({"commit_position": from, "limit": 2})).await, pair);
        assert_eq!(
            reader.read("read_all", json!({"commit_position": from, "backwards": true})).await,
            reversed(&all[..at])
        );
        reader.subscribe("subscribe_to_all", json!({"commit_position": from}), 1).await;
        assert_eq!(events(reader.answer().await), pair[1..]);
    }
    for (at, pair) in stream.windows(2).enumerate() {
        let from = json!({"stream_name": task, "stream_position": at});
        assert!(reader.read("read_stream", from.clone()).await.starts_with(&stream[at..]));
        let back = json!({"stream_name": task, "stream_position": at, "backwards": true});
        assert_eq!(reader.read("read_stream", back).await, reversed(&stream[..=at]));
        reader.subscribe("subscribe_to_stream", from, 1).await;
        assert_eq!(events(reader.answer().await), pair[1..]);
    }
    all
}

async fn reads_follows_and_resumes(mut face: Face) {
    let mut reader = face.reader(OWNER_TOKEN);
    let all = reads_from_any_position(&mut reader, &face.task().await).await;

    face.bench.server.restart().await;
    let (mut reader, last) = (face.reader(OWNER_TOKEN), &all[all.len() - 1]["position"]);
    reader.subscribe("subscribe_to_all", json!({"commit_position": last}), 6).await;
    face.task().await;
    let followed = events(reader.answer().await);
    assert_eq!(followed, reader.read("read_all", json!({"commit_position": last, "limit": 7})).await[1..]);

    reader.subscribe("subscribe_to_stream", json!({"stream_name": "agent-default.late", "from_end": true}), 2).await;
    for instructions in ["First", "Second"] {
        face.bench.server.agent("late", json!({"instructions": instructions})).await;
    }
    let followed = events(reader.answer().await);
    assert_eq!(followed, reader.read("read_stream", json!({"stream_name": "agent-default.late"})).await[..2]);
}

#[tokio::test]
async fn the_python_client_reads_follows_and_resumes_over_tls() {
    reads_follows_and_resumes(Face::for_python().await).await;
}

#[tokio::test]
async fn the_rust_client_reads_follows_and_resumes() {
    reads_follows_and_resumes(Face::for_rust().await).await;
}

#[tokio::test]
async fn a_reader_sees_only_its_projects_and_only_while_it_is_a_member() {
    let face = Face::for_rust().await;
    let server = &face.bench.server;
    server.put("/v1/projects/other", json!({})).await.ok();
    server.put("/v1/projects/other/agents/hidden", json!({"instructions": "Classified"})).await.ok();
    let mut reader = face.reader(&server.person("viewer", "viewer").await.token);
    let all = reader.read("read_all", json!({})).await;
    assert!(!all.is_empty() && all.iter().all(|event| event["metadata"]["project"] == "default"), "{all:?}");
    let hidden = json!({"stream_name": "agent-other.hidden"});
    has(&reader.refusal("read_stream", hidden.clone()).await, "NotFound");
    has(&reader.refusal("subscribe_to_stream", hidden.clone()).await, "AccessDenied");

    let mut owner = face.reader(OWNER_TOKEN);
    has(&owner.ask("read_stream", hidden, None).await.to_string(), "Classified");
    lacks(&Value::from(owner.read("read_stream", json!({"stream_name": "workspace-main"})).await).to_string(), "hash");
    let read_only = server.post("/v1/people/owner/tokens", json!({"read_only": true})).await.ok();
    let mut dashboard = face.reader(read_only["token"].as_str().unwrap());
    has(&dashboard.refusal("read_stream", json!({"stream_name": "workspace-main"})).await, "NotFound");
    let all = Value::from(dashboard.read("read_all", json!({})).await).to_string();
    has(&all, "Classified");
    lacks(&all, "token_issued");
    has(&face.reader("not-a-token").refusal("read_all", json!({})).await, "AccessDenied");

    reader.subscribe("subscribe_to_stream", json!({"stream_name": "agent-default.analyst", "from_end": true}), 1).await;
    server.delete("members/viewer").await.ok();
    server.agent("analyst", json!({"instructions": "Changed"})).await;
    assert_eq!(reader.answer().await, "AccessDenied");
}

#[tokio::test]
async fn filters_apply_and_writes_and_strange_positions_are_refused() {
    let face = Face::for_python().await;
    let (mut reader, task) = (face.reader(OWNER_TOKEN), face.task().await);
    let first = reader.read("read_stream", json!({"stream_name": task, "limit": 1})).await;
    let by_stream = json!({"filter_include": ["task-"], "filter_by_stream_name": true, "filter_by_prefix": true});
    reader.subscribe("subscribe_to_all", by_stream, 1).await;
    assert_eq!(events(reader.answer().await), first);
    assert_eq!(reader.read("read_all", json!({"filter_include": [first[0]["type"]]})).await, first);
    assert!(!reader.read("read_all", json!({"filter_exclude": [first[0]["type"]]})).await.contains(&first[0]));

    has(&reader.refusal("read_all", json!({"filter_include": ["("]})).await, "regular expression");
    has(&reader.refusal("read_all", json!({"commit_position": 1u64 << 50})).await, "not from this log");
    has(&reader.refusal("read_stream", json!({"stream_name": "nothing"})).await, "NotFound");
    has(&reader.refusal("append", json!({"stream_name": task})).await, "read-only");
}

#[tokio::test]
async fn a_certificate_that_cannot_be_used_stops_the_start() {
    let setup = Setup::default().flags(&["--esdb-listen", "127.0.0.1:0"]);
    has(&setup.clone().config("[esdb]\nkey = 'key.pem'").fails().await.stderr, "both certificate and key");
    let not_pem = "[esdb]\ncertificate = 'deskhand.toml'\nkey = 'deskhand.toml'";
    has(&setup.config(not_pem).fails().await.stderr, "PEM");
}
