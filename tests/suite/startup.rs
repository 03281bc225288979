//! Starting, configuring and stopping the server.

mod nats;

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use deskhand_tests::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const MODEL: &str = "[models.default]\napi = \"openai\"\nbase_url = \"http://127.0.0.1:1/v1\"\nmodel = \"m\"\n";

#[track_caller]
fn says(output: &Output, words: &[&str]) {
    assert_eq!(output.code, Some(1), "{output:?}");
    assert!(words.iter().all(|word| output.stderr.contains(word)), "{words:?} in {}", output.stderr);
}

#[tokio::test]
async fn a_bad_configuration_is_refused_with_its_line_and_cause() {
    for (config, words) in [
        (format!("{MODEL}max_tokens = 5"), ["line 5", "unknown field `max_tokens`"]),
        (format!("{MODEL}context_tokens = \"big\""), ["line 5", "models.default.context_tokens"]),
        (format!("{MODEL}fallback = \"spare\""), ["[models.default]", "no [models.spare]"]),
        ("\n[sever]".into(), ["line 2", "unknown field `sever`"]),
        ("[server]\ngrace = \"soon\"".into(), ["line 2", "length of time"]),
        ("[server\n".into(), ["line 1", "deskhand.toml"]),
    ] {
        says(&Setup::default().sqlite().config(config).fails().await, &words);
    }
    says(
        &Setup::default().sqlite().flags(&["--config", "absent.toml"]).fails().await,
        &["absent.toml", "No such file"],
    );
}

#[tokio::test]
async fn a_missing_key_names_its_variable_and_a_pasted_key_is_not_echoed() {
    let missing = Setup::default().sqlite().config(format!("{MODEL}api_key_env = \"DESK_KEY\"")).fails().await;
    says(&missing, &["DESK_KEY", "not set"]);
    let pasted = Setup::default().sqlite().config(format!("{MODEL}api_key = \"sk-very-secret\"")).fails().await;
    says(&pasted, &["api_key_env"]);
    assert!(!pasted.stderr.contains("sk-very-secret"));
}

#[tokio::test]
async fn the_example_configuration_works_as_windows_saves_it() {
    let example = include_str!("../../deploy/deskhand.example.toml").replace('\n', "\r\n");
    let server = Setup::default().config(format!("\u{feff}{example}")).env("ANTHROPIC_API_KEY", "unused").start().await;
    let models = server.get("/v1/models").await;
    assert!(!models.text.contains("unused"));
    assert_eq!(models.ok()["items"][0]["name"], "default");
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    says(&Setup::default().sqlite().flags(&["--listen", &address]).fails().await, &[&address, "in use", "--listen"]);
}

#[tokio::test]
async fn a_second_server_on_one_folder_is_refused_and_the_first_goes_on() {
    let server = Setup::default().start().await;
    says(&Output::of(server.serve()).await, &["already in use", "--data"]);
    server.put("/v1/projects/second", json!({})).await.ok();
}

#[tokio::test]
async fn a_nats_server_that_is_unreachable_is_named() {
    let mut nats = deskhand_tests::nats::Nats::start();
    nats.servers[0].kill();
    says(&Setup::default().log(&nats.url()).fails().await, &["NATS", nats.url().trim_start_matches("nats://")]);
}

#[tokio::test]
async fn a_nats_server_that_is_too_old_is_named() {
    // A stand-in that greets as 2.9 does, and answers pings.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("nats://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (reader, mut writer) = listener.accept().await.unwrap().0.into_split();
        let info = json!({"version": "2.9.10", "proto": 1, "headers": true, "jetstream": true, "max_payload": 1 << 20});
        writer.write_all(format!("INFO {info}\r\n").as_bytes()).await.unwrap();
        let mut lines = BufReader::new(reader).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if line == "PING" {
                writer.write_all(b"PONG\r\n").await.unwrap();
            }
        }
    });
    says(&Setup::default().log(&url).fails().await, &["2.9.10", "2.10"]);
}

#[tokio::test]
async fn a_generated_owner_token_is_private_and_lets_the_command_line_in_with_no_variables() {
    let mut server = Setup::default().env("DESKHAND_OWNER_TOKEN", "").start().await;
    let file = server.data().join("owner-token");
    let token = fs::read_to_string(&file).unwrap();
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    assert_eq!(server.terminate().await, Some(0));
    server.restart().await;
    assert_eq!(fs::read_to_string(&file).unwrap(), token);
    assert!(!server.output().contains(token.trim()));
    let mut whoami = deskhand();
    whoami.args(["whoami", "--json", "--data"]).arg(server.data());
    assert_eq!(Output::of(whoami).await.json()["projects"][0]["name"], "default");

    let other = Sink::start();
    let mut elsewhere = deskhand();
    elsewhere.args(["whoami", "--data"]).arg(server.data()).env("DESKHAND_URL", other.url(""));
    says(&Output::of(elsewhere).await, &["DESKHAND_TOKEN"]);
    assert!(other.requests().is_empty(), "the saved token goes only to the server that saved it");
}

#[tokio::test]
async fn changing_the_owner_token_variable_revokes_its_old_value() {
    let mut server = Setup::default().start().await;
    server.setup = server.setup.clone().env("DESKHAND_OWNER_TOKEN", "the-next-owner-token");
    server.restart().await;
    server.get("/v1/me").await.refused(401, "unauthenticated");
    assert_eq!(server.with_token("the-next-owner-token").get("/v1/me").await.ok()["owner"], true);
}

#[tokio::test]
async fn sigterm_lets_the_step_in_flight_settle_and_starts_no_other() {
    let gate = Gate::default();
    let write = call("write_file", json!({"path": "a.md", "content": "A"}));
    let model = Provider::script([write.after(&gate), finish("Written.")]);
    let mut server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Write a.md"})).await;
    gate.reached().await;

    let mut events = server.events("text=false").await;
    server.signal("TERM");
    while events.next().await.is_some() {}
    server.get("/readyz").await.refused(503, "unavailable");
    gate.open();
    assert_eq!((server.exited().await, model.requests().len()), (Some(0), 1));

    server.restart().await;
    task.reaches("done").await;
    assert_eq!((model.requests().len(), server.get("files/a.md").await.text), (2, "A".into()));
}
