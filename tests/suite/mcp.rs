//! MCP in both directions, against the official SDK and reference servers.

mod access;
mod lists;
mod oauth;
mod replies;
mod stand_in;

use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use deskhand_tests::*;

use crate::tools::{Workbench, has, installed, lacks, python};

fn reference_server(name: &str) -> Command {
    let mut command = Command::new("node");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.arg("--import").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/clients/loopback.mjs"));
    command.arg(installed(&format!("node/node_modules/@modelcontextprotocol/server-{name}/dist/index.js")));
    command
}

/// The table `[mcp.NAME]`, left open for more settings.
fn on_stdio(name: &str, command: &Command) -> String {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).collect();
    format!("[mcp.{name}]\ncommand = {words:?}")
}

pub fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

pub async fn listening(mut command: Command, port: &str) -> tokio::process::Child {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
    until("the server to listen", || TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()).await;
    child
}

/// A server that was slow to start adds its tools later.
async fn offered(bench: &Workbench, tool: &str) {
    eventually(format!("{tool} to be offered"), async || {
        bench.calls([]).await;
        bench.model.requests().pop()?.offers(tool).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_tool_of_an_older_server_asks_first_and_then_runs() {
    let folder = tempfile::tempdir().unwrap();
    let config = on_stdio("files", reference_server("filesystem").arg(folder.path()));
    let bench =
        Workbench::start(json!({"tools": {"files__read_text_file": "allow"}}), |setup| setup.config(config)).await;
    offered(&bench, "files__write_file").await;
    let path = folder.path().join("a.md");
    has(&bench.call("files__read_text_file", json!({"path": path})).await, "no such file");
    has(&bench.call("files__read_text_file", json!({})).await, r#""path" is a required"#);

    let task = bench.give([call("files__write_file", json!({"path": path, "content": "A"}))]).await;
    let card = task.card().await;
    assert!(card["tool"] == "files__write_file" && !path.exists());
    task.answer(&card, "approve").await.ok();
    task.reaches("done").await;
    assert_eq!(fs::read_to_string(path).unwrap(), "A");
}

#[tokio::test]
async fn a_server_that_dies_or_hangs_fails_one_call_and_is_replaced() {
    let config = on_stdio("sample", &python("mcp_server.py")) + "\nsecret_env = ['SAMPLE_KEY']\ntimeout_seconds = 2";
    let setup = |setup: Setup| setup.config(config).env("SAMPLE_KEY", "sample-key-0123");
    let bench = Workbench::start(json!({"tools": {"sample__*": "allow"}}), setup).await;
    offered(&bench, "sample__process_id").await;
    let mut results = Vec::new();
    for tool in ["process_id", "die", "process_id", "hang", "process_id"] {
        results.push(bench.call(&format!("sample__{tool}"), json!({})).await);
    }
    let [first, died, second, hung, third] = results.try_into().unwrap();
    has(&died, "may have taken effect");
    has(&hung, "no result in 2s");
    for process in [&first, &second, &third] {
        has(process, " [secret] None");
    }
    assert!(first != second && second != third);
    let hung_process = format!("/proc/{}", second.lines().nth(1).unwrap().split(' ').next().unwrap());
    until("the hung server to end", || !fs::exists(&hung_process).unwrap()).await;
}

#[tokio::test]
async fn servers_of_both_protocols_work_over_http_even_if_they_come_up_late() {
    let (older, current) = (free_port(), free_port());
    let table = |name, port| format!("[mcp.{name}]\nurl = 'http://127.0.0.1:{port}/mcp'\n");
    let config = table("older", &older) + &table("current", &current);
    let agent = json!({"tools": {"older__*": "allow", "current__*": "allow"}});
    let bench = Workbench::start(agent, |setup| setup.config(config)).await;
    let (mut everything, mut sample) = (reference_server("everything"), python("mcp_server.py"));
    everything.arg("streamableHttp").env("PORT", &older);
    sample.arg(&current);
    let (_older, mut sample) = tokio::join!(listening(everything, &older), listening(sample, &current));

    offered(&bench, "older__echo").await;
    has(&bench.call("older__echo", json!({"message": "Hello"})).await, "Echo: Hello");
    has(&bench.call("older__get-tiny-image", json!({})).await, "cannot be shown");
    offered(&bench, "current__add").await;
    has(&bench.call("current__add", json!({"left": 20, "right": 22})).await, "42");
    sample.kill().await.unwrap();
    has(&bench.call("current__add", json!({"left": 1, "right": 1})).await, "nothing was sent");
}

#[tokio::test]
async fn a_server_that_cannot_start_is_reported_and_bad_settings_are_refused() {
    let server = Setup::default().config("[mcp.gone]\ncommand = ['sh', '-c', 'echo No licence >&2']").start().await;
    until("the cause to be logged", || server.output().contains("No licence")).await;
    has(&Setup::default().config("[mcp.empty]").fails().await.stderr, "mcp.empty takes either command");
    let unset = "[mcp.crm]\nurl = 'http://127.0.0.1:1'\ntoken_env = 'CRM_TOKEN'";
    has(&Setup::default().config(unset).fails().await.stderr, "CRM_TOKEN, which is not set");
}

/// Makes the calls to `deskhand mcp` with the official client.
async fn as_client(person: &Api, mode: &str, calls: Value) -> Value {
    let mut client = python("mcp_client.py");
    client.arg(deskhand().get_program()).args([mode, &calls.to_string()]);
    client.env("DESKHAND_URL", person.url()).env("DESKHAND_TOKEN", &person.token);
    Output::of(client).await.json()
}

#[tokio::test]
async fn another_agent_gives_watches_and_steers_a_task_but_cannot_answer_its_card() {
    let bench = Workbench::start(json!({"tools": {"notify_user": "allow"}}), |setup| setup).await;
    // A question, since any words of a person's would answer it.
    let doubts = ["gaps", "assumptions", "complexity", "risk", "ambiguity", "irreversible"];
    let doubts: Value = doubts.into_iter().map(|doubt| (doubt, false)).collect();
    bench.queue([call(
        "notify_user",
        json!({"message": "May I?", "blocking": true, "confidence": 1, "doubts": doubts}),
    )]);
    let task = || json!({"task": "$task"});
    let calls = json!([
        ["give_task", {"agent": "analyst", "goal": "Send the order.", "budget": 50_000}],
        ["wait_for_task", task()],
        ["send_message", {"agent": "analyst", "text": "approve"}],
        ["control_task", {"task": "$task", "action": "cards"}],
        ["edit_task", {"task": "$task", "budget": 60_000}],
        ["get_task", task()],
        ["control_task", {"task": "$task", "action": "stop"}],
        ["control_task", {"task": "$task", "action": "pause"}],
        ["list_tasks", {}],
        ["list_agents", {}],
    ]);
    let session = as_client(&bench.server, "auto", calls).await;
    let [_, waiting, sent, cards, _, edited, stopped, paused, tasks, agents] =
        session["results"].as_array().unwrap().clone().try_into().unwrap();
    assert_eq!(session["version"], "2026-07-28");
    assert_eq!(waiting["json"]["cards"][0]["kind"], "question", "{session}");
    assert!(sent["json"]["id"].is_string(), "{session}");
    has(&cards["error"].to_string(), "action: unknown variant `cards`");
    assert_eq!(edited["json"]["credits"]["budget"].as_f64(), Some(60_000.0), "{session}");
    assert_eq!(edited["json"]["cards"], waiting["json"]["cards"]);
    assert_eq!(stopped["json"]["state"], "stopped");
    has(&paused["error"].to_string(), "wrong_state");
    has(&tasks.to_string(), "Send the order.");
    has(&agents.to_string(), "analyst");
    lacks(&session["tools"].to_string(), "card");
    assert_eq!(bench.model.requests().len(), 1);
}

#[tokio::test]
async fn a_client_of_the_older_protocol_has_only_the_rights_of_its_token() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    bench.call("write_file", json!({"path": "notes/a #1.md", "content": "Findings"})).await;
    let calls = json!([["give_task", {"agent": "analyst", "goal": "Work."}], ["read_file", {"path": "notes/a #1.md"}]]);
    let session = as_client(&bench.server.person("viewer", "viewer").await, "legacy", calls).await;
    assert_eq!(session["version"], "2025-11-25");
    has(&session["results"][0]["error"].to_string(), "forbidden");
    assert_eq!(session["results"][1]["json"]["text"], "Findings");
}

#[tokio::test]
async fn another_agent_gets_figures_and_statements() {
    let server = Setup::default().start().await;
    let facts = crate::sources::figures::company_facts(&[(2024, 1250, "0000000077-25-000001", "2025-02-03")]);
    Answer::to(server.request(Method::PUT, "files/acme.json").body(facts.to_string())).await.ok();
    let formula = r#"fact("acme.json", "revenue", "FY2024")"#;
    let calls = json!([
        ["figure", {"formula": formula}],
        ["figure", {"formula": formula, "as_of": "2025-02-02"}],
        ["financials", {"ticker": "acme.json", "periods": "FY2024"}],
    ]);
    let results = &as_client(&server, "legacy", calls).await["results"];
    assert_eq!([&results[0]["json"]["text"], &results[2]["json"]["rows"][0]["cells"][0]["text"]], ["$1,250"; 2]);
    has(&results[1]["error"].to_string(), "no_figure");
}

#[tokio::test]
async fn a_task_that_an_outside_model_gives_has_the_default_budget() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    bench.server.agent("writer", json!({})).await;
    let calls = json!([["give_task", {"agent": "writer", "goal": "Work."}]]);
    assert_eq!(as_client(&bench.server, "legacy", calls).await["results"][0]["json"]["credits"]["budget"], 200);
}
