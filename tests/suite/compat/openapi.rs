//! The OpenAPI document keeps what its snapshot promises, and a stock generator makes a working client of it.

use std::{fs, path::PathBuf, process::Command};

use deskhand_tests::*;

use super::breaks::breaks;
use crate::{
    manual::{read, root},
    tools::installed,
};

fn snapshot() -> PathBuf {
    root().join("tests/compat/openapi.json")
}

async fn served() -> Value {
    Setup::default().sqlite().start().await.get("/openapi.json").await.ok()
}

fn assert_keeps_the_snapshot(document: &Value) {
    let found = breaks(&serde_json::from_str(&read(snapshot())).unwrap(), document);
    assert!(found.is_empty(), "these changes break clients (see docs/compatibility.md):\n{}", found.join("\n"));
}

#[tokio::test]
async fn the_api_breaks_no_client_of_its_snapshot() {
    assert_keeps_the_snapshot(&served().await);
}

#[tokio::test]
#[ignore = "rewrites tests/compat/openapi.json"]
async fn save_a_snapshot_of_the_api() {
    let document = served().await;
    if snapshot().exists() {
        assert_keeps_the_snapshot(&document);
    }
    fs::write(snapshot(), outline(&document, 3) + "\n").unwrap();
}

/// JSON with a line for each operation and each schema, which keeps its diffs readable.
fn outline(value: &Value, levels: usize) -> String {
    let Some(fields) = value.as_object().filter(|_| levels > 0) else { return value.to_string() };
    let lines = fields.iter().map(|(name, field)| format!("{}: {}", json!(name), outline(field, levels - 1)));
    format!("{{\n {}\n}}", lines.collect::<Vec<_>>().join(",\n").replace('\n', "\n "))
}

#[tokio::test]
async fn a_generated_client_drives_a_task() {
    let write = call("write_file", json!({"path": "note.md", "content": "From the agent."}));
    let model = Provider::script([write, finish("Written.")]);
    let server = Server::start(&model).await;
    fs::write(server.folder().join("openapi.json"), server.get("/openapi.json").await.text).unwrap();

    let mut generate = Command::new(installed("openapi/bin/openapi-python-client"));
    generate.args(["generate", "--path", "openapi.json", "--meta", "none", "--fail-on-warning", "--config"]);
    generate.arg(root().join("tests/compat/generator.yaml")).current_dir(server.folder());
    Output::of(generate).await.ok();

    let mut drive = Command::new(installed("openapi/bin/python"));
    drive.env_clear().env("PYTHONPATH", server.folder()).arg("-B").arg(root().join("tests/compat/drive.py"));
    drive.args([server.url(), server.token.clone()]);
    let seen = Output::of(drive).await.json();
    let expected = json!({"agent": "analyst", "card": "write_file", "refusal": "busy", "summary": "Written."});
    assert_eq!(seen, expected);
    assert_eq!(server.get("files/note.md").await.text, "From the agent.");
}
