//! What a running server cannot be made to show: tools that misbehave, and calls that run a second time.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use deskhand_events::{BlobId, Effect, Id, Name, StreamId, ToolSpec, agent::Policy, log::SqliteLog, task::ToolStatus};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

struct Fixture {
    toolbox: Toolbox,
    data: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let data = tempfile::tempdir().unwrap();
        let log = Arc::new(SqliteLog::open(data.path().join("log")).unwrap());
        let folders = Folders::open(data.path(), log.clone()).unwrap();
        let toolbox = Toolbox::start(&ToolsConfig::default(), log, folders, vec!["key-12345".into()]).await.unwrap();
        Self { toolbox, data }
    }

    async fn run(&self, tool: &str, call: &Invocation) -> Outcome {
        let tools = self.toolbox.tools(&call.project);
        let checked = tools.iter().find(|checked| checked.tool.spec().name == tool).unwrap();
        checked.schema.check(&call.arguments).unwrap();
        self.toolbox.run(&*checked.tool, call, 1000).await
    }

    async fn write(&self, path: &str, content: &str) -> BlobId {
        let folders = self.toolbox.folders();
        let blob = folders.store(content.to_owned().into()).await.unwrap();
        folders.restore(&Name::fixed(PROJECT), vec![(path.into(), blob.clone())]).await.unwrap();
        blob
    }

    fn on_disk(&self, path: &str) -> std::path::PathBuf {
        self.data.path().join("files").join(PROJECT).join(path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.on_disk(path)).unwrap()
    }
}

const PROJECT: &str = "desk";

fn call(arguments: Value) -> Invocation {
    let (project, agent) = (Name::fixed(PROJECT), Name::fixed("analyst"));
    Invocation {
        session: StreamId::agent(&project, &agent),
        project,
        task: Id::derive("task"),
        agent_name: agent,
        agent: Arc::default(),
        runner: Name::fixed("owner"),
        key: Id::fresh(),
        arguments,
        replayed_at: None,
    }
}

#[tokio::test]
async fn an_edit_that_runs_again_is_made_once_even_if_its_result_matches_again() {
    let fixture = Fixture::new().await;
    fixture.write("a.md", "- one\n").await;
    let edit = call(json!({ "path": "a.md", "old": "- one\n", "new": "- one\n- two\n" }));
    let expected = vec![("a.md".to_owned(), Some(BlobId::of(b"- one\n- two\n")))];
    assert_eq!(fixture.run("edit_file", &edit).await.files, expected);
    assert_eq!(fixture.run("edit_file", &edit).await.files, expected);

    // Recovery put the file back as the log last saw it.
    fixture.write("a.md", "- one\n").await;
    assert_eq!(fixture.run("edit_file", &edit).await.files, expected);

    fixture.write("a.md", "- one\n- two\n- three\n").await;
    assert_eq!(fixture.run("edit_file", &edit).await.status, ToolStatus::Unknown);
    assert_eq!(fixture.read("a.md"), "- one\n- two\n- three\n");
}

#[tokio::test]
async fn edits_of_one_file_at_the_same_time_are_all_kept() {
    let fixture = Fixture::new().await;
    fixture.write("a.md", "a\r\nb\r\nc\r\n").await;
    let edit = |old: &str| call(json!({ "path": "a.md", "old": format!("{old}\n"), "new": format!("{old}!\n") }));
    let edits = ["a", "b", "c"].map(edit);
    futures_util::future::join_all(edits.iter().map(|edit| fixture.run("edit_file", edit))).await;
    assert_eq!(fixture.read("a.md"), "a!\r\nb!\r\nc!\r\n");
}

#[tokio::test]
async fn missing_and_stale_files_come_back_from_their_blobs() {
    let fixture = Fixture::new().await;
    let mut files = vec![("lost.md".to_owned(), BlobId::of(b"never stored"))];
    for path in ["notes/missing.md", "stale.md"] {
        files.push((path.into(), fixture.write(path, path).await));
    }
    fs::remove_dir_all(fixture.on_disk("notes")).unwrap();
    fs::write(fixture.on_disk("stale.md"), "STALE.MD").unwrap();
    let refusal = fixture.toolbox.folders().restore(&Name::fixed(PROJECT), files).await.unwrap_err();
    assert!(refusal.detail.contains("lost.md"), "{refusal}");
    assert_eq!([fixture.read("notes/missing.md"), fixture.read("stale.md")], ["notes/missing.md", "stale.md"]);
}

#[tokio::test]
async fn long_output_is_read_to_its_end_but_only_in_its_own_project() {
    let fixture = Fixture::new().await;
    let content = "41.37 € ".repeat(300) + &"€".repeat(900) + &"</data".repeat(400);
    let file_blob = fixture.write("long.md", &content).await;
    let mut outcome = fixture.run("read_file", &call(json!({ "path": "long.md" }))).await;
    let (whole, mut read) = (outcome.whole.clone().unwrap(), String::new());
    loop {
        let (part, rest) = outcome.text.split_once(">\n").unwrap().1.split_once("\n</data>").unwrap();
        assert!(outcome.text.len() <= 1000 && !part.ends_with(['4', '1', '.', '3', '7']), "{outcome:?}");
        read += &part.replace("<\\/", "</");
        let Some((_, next)) = rest.split_once("with ") else { break };
        outcome = fixture.run("read_output", &call(next.trim_end_matches('.').parse().unwrap())).await;
    }
    assert_eq!(read, content);
    for id in [whole, file_blob] {
        let outsider = Invocation { project: Name::fixed("other"), ..call(json!({ "id": id, "offset": 0 })) };
        assert_eq!(fixture.run("read_output", &outsider).await.status, ToolStatus::Failed);
    }
}

struct Faulty {
    spec: ToolSpec,
    effect: Effect,
    runs: AtomicUsize,
}

#[async_trait]
impl Tool for Faulty {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Allow
    }

    fn effect(&self, _: &Value) -> Effect {
        self.effect
    }

    fn time_limit(&self) -> Duration {
        Duration::from_millis(1)
    }

    async fn run(&self, _: &Invocation) -> Result<ToolOutput, ToolError> {
        self.runs.fetch_add(1, Ordering::Relaxed);
        match self.spec.name.as_str() {
            "hangs" => std::future::pending().await,
            "panics" => panic!("as the test wants"),
            _ => Err(ToolError::Transient("key-12345 was refused".into())),
        }
    }
}

#[tokio::test]
async fn only_a_read_is_tried_again_and_a_change_that_was_cut_off_is_unknown() {
    let fixture = Fixture::new().await;
    for (name, effect, expected) in [
        ("flakes", Effect::ReadOnly, (ToolStatus::Failed, 2)),
        ("flakes", Effect::Outside, (ToolStatus::Failed, 1)),
        ("hangs", Effect::ReadOnly, (ToolStatus::Failed, 1)),
        ("hangs", Effect::Outside, (ToolStatus::Unknown, 1)),
        ("panics", Effect::Outside, (ToolStatus::Unknown, 1)),
    ] {
        let tool = Faulty { spec: tool_spec(name, "", json!({}), &[]), effect, runs: AtomicUsize::new(0) };
        let outcome = fixture.toolbox.run(&tool, &call(json!({})), 1000).await;
        assert_eq!((outcome.status, tool.runs.into_inner()), expected, "{name} {effect:?}");
        assert!(!outcome.text.contains("key-12345"), "{outcome:?}");
    }
}
