//! What a running server cannot be made to show: tools that misbehave, and calls that run a second time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use deskhand_events::files::Sight;
use deskhand_events::{BlobId, Effect, Id, Name, Position, Refusal, StreamId, files::PresentFile, task::ToolStatus};
use deskhand_log::SqliteLog;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

/// No call here has its outcome recorded, so no path comes to name anything.
struct NoFiles;

#[async_trait]
impl FileIndex for NoFiles {
    async fn caught_up(&self) -> Result<(), Refusal> {
        Ok(())
    }

    async fn applied(&self, _: Position) {}

    fn content(&self, _: &Name, _: &str) -> Result<Option<BlobId>, Refusal> {
        Ok(None)
    }

    async fn within(
        &self,
        _: &Name,
        _: &str,
        _: deskhand_events::files::Sight,
        _: usize,
    ) -> Result<Vec<PresentFile>, Refusal> {
        Ok(Vec::new())
    }
}

struct Fixture {
    toolbox: Toolbox,
    _data: TempDir,
}

impl Fixture {
    async fn new() -> Self {
        let data = tempfile::tempdir().unwrap();
        let log = Arc::new(SqliteLog::open(data.path().join("log")).unwrap());
        let files = Files::open(data.path(), log, NoFiles).unwrap();
        let toolbox = Toolbox::start(&ToolsConfig::default(), files, vec!["key-12345".into()]).await.unwrap();
        Self { toolbox, _data: data }
    }

    async fn run(&self, tool: &str, call: &Invocation) -> Outcome {
        let tools = self.toolbox.tools(&call.project);
        let tool = tools.iter().find(|it| it.name() == tool).unwrap();
        tool.admit(&call.project, &call.agent, &call.arguments).unwrap();
        self.toolbox.run(tool, call, 1000).await
    }

    async fn write(&self, path: &str, content: &str) -> Outcome {
        self.run("write_file", &call(json!({ "path": path, "content": content }))).await
    }
}

const PROJECT: &str = "desk";

fn call(arguments: Value) -> Invocation {
    let (project, agent) = (Name::fixed(PROJECT), Name::fixed("analyst"));
    Invocation {
        host: StreamId::agent(&project, &agent),
        session: StreamId::agent(&project, &agent),
        project,
        task: Id::derive("task"),
        agent_name: agent,
        agent: Arc::default(),
        runner: Name::fixed("owner"),
        key: Id::fresh(),
        started: Position::default(),
        arguments,
        as_of: None,
        files: Sight::default(),
        must_ask: false,
        approval: None,
    }
}

#[tokio::test]
async fn an_edit_of_a_scratch_file_that_runs_again_is_made_once_even_if_its_result_matches_again() {
    let fixture = Fixture::new().await;
    fixture.write("scratch/a.md", "- one\r\n").await;
    let edit = call(json!({ "path": "scratch/a.md", "old": "- one\n", "new": "- one\n- two\n" }));
    for _ in 0..2 {
        assert_eq!(fixture.run("edit_file", &edit).await.status, ToolStatus::Ok);
    }
    let read = fixture.run("read_file", &call(json!({ "path": "scratch/a.md" }))).await.text;
    assert!(read.contains(">\n- one\r\n- two\r\n\n</data>"), "{read}");
}

#[tokio::test]
async fn a_write_whose_outcome_is_never_recorded_leaves_no_file() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.write("a.md", "A").await.files.len(), 1);
    assert!(fixture.run("list_files", &call(json!({}))).await.text.contains("No files."));
}

#[tokio::test]
async fn long_output_is_read_to_its_end_but_only_in_its_own_project() {
    let fixture = Fixture::new().await;
    let content = "41.37 € ".repeat(300) + &"€".repeat(50_000) + &"</data".repeat(400);
    let file_blob = fixture.write("long.md", &content).await.files[0].blob.clone().unwrap();
    fixture.write("scratch/long.md", &content).await;
    let mut outcome = fixture.run("read_file", &call(json!({ "path": "scratch/long.md" }))).await;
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

#[derive(serde::Deserialize, utoipa::ToSchema)]
struct Faulty {}

struct Fault {
    name: &'static str,
    effect: Effect,
    runs: Arc<AtomicUsize>,
}

impl Tool for Faulty {
    type Needs = Fault;

    fn terms(fault: &Fault) -> Terms {
        let time_limit = Duration::from_millis(if matches!(fault.name, "hangs" | "stays_away") { 1 } else { 60_000 });
        Terms { time_limit, ..Terms::of::<Self>(fault.name, fault.effect) }
    }

    async fn run(self, fault: &Fault, _: &Invocation) -> ToolResult {
        let earlier_runs = fault.runs.fetch_add(1, Ordering::Relaxed);
        match fault.name {
            "recovers" if earlier_runs == 2 => Ok(String::new().into()),
            "recovers" | "stays_away" => Err(deskhand_events::Refusal::unavailable("The log is away.").into()),
            "hangs" => std::future::pending().await,
            "panics" => panic!("as the test wants"),
            _ => Err(ToolError::Transient("key-12345 was refused".into())),
        }
    }
}

#[tokio::test]
async fn only_what_is_safe_to_repeat_is_tried_again_and_a_change_that_was_cut_off_is_unknown() {
    let fixture = Fixture::new().await;
    for (name, effect, expected) in [
        ("flakes", Effect::ReadOnly, (ToolStatus::Failed, 2)),
        ("flakes", Effect::Outside, (ToolStatus::Failed, 1)),
        ("recovers", Effect::Idempotent, (ToolStatus::Ok, 3)),
        ("recovers", Effect::Outside, (ToolStatus::Failed, 1)),
        ("stays_away", Effect::Idempotent, (ToolStatus::Unknown, 1)),
        ("hangs", Effect::ReadOnly, (ToolStatus::Failed, 1)),
        ("hangs", Effect::Outside, (ToolStatus::Unknown, 1)),
        ("panics", Effect::Outside, (ToolStatus::Unknown, 1)),
    ] {
        let runs = Arc::<AtomicUsize>::default();
        let tool = Ready::built_in::<Faulty>(Fault { name, effect, runs: runs.clone() });
        let outcome = fixture.toolbox.run(&tool, &call(json!({})), 1000).await;
        assert_eq!((outcome.status, runs.load(Ordering::Relaxed)), expected, "{name} {effect:?}");
        assert!(!outcome.text.contains("key-12345"), "{outcome:?}");
    }
}
