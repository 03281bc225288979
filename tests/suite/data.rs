//! Keeping the data: verify, export, backup, restore, rebuild and doctor.

mod enough;
mod held;
mod versions;

use std::fs;

use deskhand_tests::{nats::Nats, *};

async fn add_project(server: &Api, name: &str) -> Answer {
    server.put(&format!("/v1/projects/{name}"), json!({})).await
}

async fn projects(server: &Api) -> Vec<Value> {
    server.items("/v1/projects").await.iter().map(|project| project["name"].clone()).collect()
}

/// Restores into the folder and log that `target` will start on.
pub async fn restore(file: &std::path::Path, target: &Server, flags: &[&str]) -> Output {
    let mut command = deskhand();
    command.arg("restore").arg(file).arg("--data").arg(target.data()).arg("--json").args(flags);
    command.args(target.log_url().into_iter().flat_map(|url| ["--log", url])).current_dir(target.folder());
    Output::of(command).await
}

/// Starts a server whose log is halted, which therefore never becomes ready.
async fn start_halted(server: &Server) -> (tokio::process::Child, Api) {
    let url_file = server.data().join("server-url");
    fs::remove_file(&url_file).unwrap();
    let mut command = tokio::process::Command::from(server.serve());
    let child =
        command.kill_on_drop(true).stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn();
    let url = eventually("the server to listen", async || fs::read_to_string(&url_file).ok()).await;
    (child.unwrap(), Api::new(url.trim(), OWNER_TOKEN))
}

#[tokio::test]
async fn a_sound_log_verifies_exports_and_rebuilds_for_the_owner_alone() {
    let server = Setup::default().start().await;
    add_project(&server, "desk").await.ok();
    let verified = server.cli(&["log", "verify", "--json"]).await.json();
    assert_eq!(verified["damage"], Value::Null);

    let export = async |flags: &[&str]| {
        let lines = server.cli(&[&["log", "export"], flags].concat()).await.ok();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>()
    };
    let records = export(&[]).await;
    assert_eq!(verified["records"], records.len());
    assert!((1..).zip(&records).all(|(sequence, line)| line["sequence"] == sequence));
    assert_eq!(export(&["--after", "2"]).await, records[2..]);
    assert_eq!(export(&["--only", "desk"]).await[0]["record"]["header"]["stream"], "desk.project.desk");

    assert_eq!(server.cli(&["projections", "rebuild", "--json"]).await.json()["records"], records.len());
    assert_eq!(projects(&server).await, ["default", "desk"]);

    let admin = server.person("admin", "admin").await;
    for path in ["/v1/log/verify", "/v1/projections/rebuild", "/v1/doctor"] {
        admin.post(path, json!({})).await.refused(403, "forbidden");
    }
    for path in ["/v1/log/export", "/v1/backup", "/v1/nodes"] {
        admin.get(path).await.refused(403, "forbidden");
    }
}

#[tokio::test]
async fn a_changed_byte_is_named_and_the_server_then_serves_only_reads() {
    let mut server = Setup::default().sqlite().start().await;
    add_project(&server, "ledger").await.ok();
    add_project(&server, "later").await.ok();
    assert_eq!(server.terminate().await, Some(0));
    let log = rusqlite::Connection::open(server.data().join("log.sqlite")).unwrap();
    let change = "UPDATE records SET record = replace(record, '\"owner\"', '\"ownes\"') \
                  WHERE stream = 'ledger.project.ledger' RETURNING sequence";
    let sequence: i64 = log.query_row(change, [], |row| row.get(0)).unwrap();
    drop(log);

    server.restart().await;
    let verified = server.cli(&["log", "verify"]).await;
    assert_eq!(verified.code, Some(1));
    assert!(
        verified.stdout.contains(&format!("record {sequence} of ledger.project.ledger was changed")),
        "{verified:?}"
    );
    add_project(&server, "more").await.refused(503, "log_damaged");
    assert_eq!(server.cli(&["backup", "damaged.jsonl"]).await.code, Some(1));
    assert!(!server.folder().join("damaged.jsonl").exists());

    server.kill();
    let (_process, halted) = start_halted(&server).await;
    halted.get("/readyz").await.refused(503, "log_damaged");
    add_project(&halted, "more").await.refused(503, "log_damaged");
    assert_eq!(projects(&halted).await.len(), 3);
}

#[tokio::test]
async fn a_log_that_is_shorter_than_the_server_last_saw_starts_nothing() {
    let model = Provider::script([stall()]);
    let mut server = Server::with(&model).sqlite().config("[server]\ngrace = \"0s\"").start().await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Wait"})).await;
    model.request(0).await;
    add_project(&server, "lost").await.ok();
    server.terminate().await;
    let log = rusqlite::Connection::open(server.data().join("log.sqlite")).unwrap();
    log.execute("DELETE FROM records WHERE stream = 'lost.project.lost'", []).unwrap();
    drop(log);

    let (_process, halted) = start_halted(&server).await;
    assert!(halted.get("/readyz").await.text.contains("rolled back"));
    assert_eq!(task.by(&halted).bar().await["goal"], "Wait");
    task.by(&halted).press("stop").await.refused(503, "log_damaged");
    assert_eq!(halted.post("/v1/log/verify", json!({})).await.ok()["damage"]["kind"], "removed");
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn a_live_backup_moves_to_another_log_with_tasks_paused_and_automations_off() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.has_called("write_file") {
        false => call("write_file", json!({"path": "note.md", "content": "Kept"})),
        true => finish("Written.").after(&held),
    });
    let mut source = Server::with(&model).sqlite().start().await;
    source.agent("analyst", json!({})).await;
    let daily = json!({"agent": "analyst", "goal": "Look", "schedule": {"every": "24h"}});
    source.put("automations/daily", daily).await.ok();
    let task = source.give("agents/analyst", json!({"goal": "Write a note"})).await;
    gate.reached().await;
    let old_position = task.bar().await["position"].clone();
    source.cli(&["backup", "desk.jsonl"]).await.ok();
    source.kill();
    gate.open();

    let (file, calls) = (source.folder().join("desk.jsonl"), model.requests().len());
    let mut target = Server::with(&model).prepare();
    let restored = restore(&file, &target, &[]).await;
    assert!(restored.stderr.contains("knows nothing of what happened after"), "{restored:?}");
    let restored = restored.json();
    assert_eq!((&restored["tasks_paused"], &restored["automations_turned_off"]), (&json!(1), &json!(1)));
    assert!(restore(&file, &target, &[]).await.stderr.contains("already holds a log"));

    target.restart().await;
    let task = task.by(&target);
    task.reaches("paused").await;
    assert_eq!(target.get("automations/daily").await.ok()["enabled"], false);
    assert_eq!(target.get("files/note.md").await.text, "Kept");
    assert!((400..500).contains(&target.get(&format!("/v1/events?after={old_position}")).await.status));
    target.cli(&["log", "verify"]).await.ok();
    assert_eq!(model.requests().len(), calls);
    task.press("resume").await.ok();
    task.reaches("done").await;

    target.cli(&["backup", "again.jsonl"]).await.ok();
    let mut resumed = Server::with(&model).prepare();
    restore(&file, &resumed, &["--resume"]).await.ok();
    resumed.restart().await;
    task.by(&resumed).reaches("done").await;
    assert_eq!(resumed.get("automations/daily").await.ok()["enabled"], true);
}

#[tokio::test]
async fn a_restored_team_makes_no_call_until_it_is_resumed() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.is_from("lead") {
        false => finish("Found it.").after(&held),
        true if !request.has_called("assign") => {
            call("assign", json!({"assignments": [{"member": "analyst", "brief": "Look"}]}))
        }
        true if !request.mentions("Found it.") => say("Waiting."),
        true if !request.has_called("review") => {
            call("review", json!({"verdicts": [{"member": "analyst", "verdict": "accept"}]}))
        }
        true => finish("Done."),
    });
    let mut source = Server::start(&model).await;
    source.agent("lead", json!({})).await;
    source.agent("analyst", json!({})).await;
    source.put("channels/desk", json!({"lead": "lead", "members": ["analyst"]})).await.ok();
    let task = source.give("channels/desk", json!({"goal": "Research"})).await;
    gate.reached().await;
    source.cli(&["backup", "desk.jsonl"]).await.ok();
    source.kill();
    gate.open();

    let (mut target, calls) = (Server::with(&model).prepare(), model.requests().len());
    restore(&source.folder().join("desk.jsonl"), &target, &[]).await.ok();
    target.restart().await;
    let task = task.by(&target);
    // An edit returns only once every member's task has been loaded and holds it.
    assert_eq!(task.edit(json!({"goal": "Research well"})).await.ok()["state"], "paused");
    assert_eq!(model.requests().len(), calls);
    task.press("resume").await.ok();
    task.reaches("done").await;
}

#[tokio::test]
async fn a_harmed_backup_restores_nothing_and_a_resaved_one_restores_all() {
    let source = Setup::default().start().await;
    add_project(&source, "desk").await.ok();
    let saved = source.cli(&["backup", "desk.jsonl", "--json"]).await.json();
    let file = source.folder().join("desk.jsonl");
    let text = fs::read_to_string(&file).unwrap();
    let without = |skipped| {
        text.split_inclusive('\n').enumerate().filter(|(line, _)| *line != skipped).map(|(_, line)| line).collect()
    };

    let target = Setup::default().prepare();
    for (harmed, cause) in [
        (String::new(), "not a file as `deskhand backup` writes it"),
        (text[..text.len() / 2].into(), "cut short"),
        (without(text.lines().count() - 1), "cut short"),
        (without(2), "record 2 was removed"),
        (text.replacen("\"desk\"", "\"disk\"", 1), "was changed"),
        (text.repeat(2), "more after the end"),
    ] {
        fs::write(&file, harmed).unwrap();
        let refused = restore(&file, &target, &[]).await;
        assert!(refused.code == Some(1) && refused.stderr.contains(cause), "{cause}: {refused:?}");
    }
    fs::write(&file, format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(restore(&file, &target, &[]).await.json()["records"], saved["records"]);

    fs::write(source.folder().join("notes.txt"), "Mine").unwrap();
    assert!(source.cli(&["backup", "notes.txt"]).await.stderr.contains("is not a backup"));
}

#[tokio::test]
async fn doctor_reports_the_log_its_sync_setting_and_each_model() {
    let status = |diagnosis: &Value, name: &str| {
        diagnosis["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()["status"].clone()
    };
    let (model, nats) = (Provider::script([say("OK"), fail(401, "bad key")]), Nats::start());
    let monitor = format!("[log]\nmonitor_url = {:?}", nats.servers[0].monitor_url);
    let server = Server::with(&model).log(&nats.url()).config(monitor).start().await;
    let healthy = server.cli(&["doctor", "--json"]).await.json();
    assert!(["log", "log sync", "model default"].iter().all(|name| status(&healthy, name) == "ok"), "{healthy}");
    let failing = server.cli(&["doctor"]).await;
    assert!(failing.code == Some(1) && failing.stdout.contains("failed   model default"), "{failing:?}");
}
