//! Which NATS servers the log may be kept on.

use deskhand_tests::{nats::Nats, *};

use super::says;

const LATE_SYNC: &str = "jetstream { sync_interval: 2m }";
const VOUCH: &str = "vouch_for_sync = true";

fn on(nats: &Nats, settings: &str) -> Setup {
    Setup::default().log(&nats.url()).config(format!("[log]\n{settings}"))
}

fn monitor_of(nats: &Nats) -> String {
    format!("monitor_url = {:?}\n", nats.servers[0].monitor_url)
}

async fn sync_check(server: &Server) -> Value {
    let diagnosis = server.post("/v1/doctor", json!({})).await.ok();
    diagnosis["checks"].as_array().unwrap().iter().find(|check| check["name"] == "log sync").unwrap().clone()
}

async fn streams(nats: &Nats) -> Value {
    Answer::to(client().get(format!("{}/jsz", nats.servers[0].monitor_url))).await.ok()["streams"].take()
}

#[tokio::test]
async fn a_server_that_syncs_every_write_needs_no_setting() {
    for nats in [Nats::start(), Nats::oldest()] {
        let server = Setup::default().log(&nats.url()).start().await;
        assert_eq!(sync_check(&server).await["detail"], "NATS syncs every write");
    }
}

#[tokio::test]
async fn a_server_that_syncs_late_is_refused_even_if_vouched_for_and_takes_no_restore() {
    let (nats, source) = (Nats::with_config(LATE_SYNC), Setup::default().sqlite().start().await);
    let words = ["power cut", "sync_interval: always"];
    for settings in ["", VOUCH] {
        says(&on(&nats, settings).fails().await, &words);
    }
    source.cli(&["backup", "desk.jsonl"]).await.ok();
    says(&source.cli(&["restore", "desk.jsonl", "--data", "restored", "--log", &nats.url()]).await, &words);
    assert_eq!(streams(&nats).await, 0);
}

#[tokio::test]
async fn a_setting_that_cannot_be_read_must_be_vouched_for() {
    let (nats, other, sink) = (Nats::start(), Nats::with_config(LATE_SYNC), Sink::start());
    let no_monitor = format!("monitor_url = {:?}\n", sink.url("").replace("//", "//desk:hunter2@"));
    for (monitor, cause) in [(monitor_of(&other), "another NATS server"), (no_monitor, "as a NATS monitor")] {
        let refused = on(&nats, &monitor).fails().await;
        says(&refused, &[cause, "monitor_url", VOUCH]);
        assert!(!refused.stderr.contains("hunter2"));
        let check = sync_check(&on(&nats, &(monitor + VOUCH)).start().await).await;
        assert!(check["status"] == "ok" && check["detail"].as_str().unwrap().starts_with("not checked"), "{check}");
    }
    says(&on(&other, &monitor_of(&nats)).fails().await, &["another NATS server"]);
}

#[tokio::test]
async fn a_cluster_may_sync_late_only_if_it_keeps_several_copies() {
    let nats = Nats::cluster_with_config(LATE_SYNC);
    says(&on(&nats, &format!("replicas = 1\n{VOUCH}")).fails().await, &["one copy", "power cut"]);
    assert_eq!(sync_check(&on(&nats, "").start().await).await["status"], "warning");
}

#[tokio::test]
async fn the_copies_that_count_are_those_of_the_stream_as_it_was_made() {
    let nats = Nats::cluster();
    on(&nats, &format!("replicas = 1\n{VOUCH}")).start().await.terminate().await;
    says(&on(&nats, "replicas = 3").fails().await, &["one copy", "3 replicas", VOUCH]);
}

#[tokio::test]
async fn an_account_that_requires_a_limit_on_each_stream_takes_max_bytes() {
    let account =
        "accounts { desk { jetstream { max_bytes_required: true }, users: [{ user: desk, password: desk }] } }";
    let nats = Nats::with_config(&format!("{account}\nno_auth_user: desk"));
    says(&on(&nats, "").fails().await, &["Set max_bytes under [log]"]);
    says(&on(&nats, "max_bytes = 1000").fails().await, &["max_bytes must be at least"]);
    let server = on(&nats, "max_bytes = 200_000_000").start().await;
    server.put("files/note.md", json!("Kept")).await.ok();
    assert_eq!(streams(&nats).await, 6);
}
