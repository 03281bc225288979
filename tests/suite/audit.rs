//! Signed audit records, and the list of changes.

use std::fs;

use deskhand_tests::*;

use crate::{
    notices::{hook, newest_when, subscribe},
    sources::upload,
    tools::{has, lacks},
};

#[tokio::test]
async fn a_notes_record_says_who_did_what_and_is_checked_with_no_server() {
    let draft = "# Sales\n\nSales are {{ cell(\"plan.csv\", \"\", \"B1\") }}.";
    let model = Provider::script([
        call("assign", json!({"assignments": [{"member": "reader", "brief": "Read the plan."}]})),
        call("read_file", json!({"path": "plan.csv"})),
        call("write_file", json!({"path": "note.md", "content": draft})),
        finish("Drafted."),
        call("review", json!({"verdicts": [{"member": "reader", "verdict": "accept"}]})),
        call("publish", json!({"path": "note.md"})),
        finish("Published."),
    ]);
    let sink = Sink::start();
    let mut server = Server::with(&model).allow(&sink).start().await;
    for agent in ["lead", "reader"] {
        server.agent(agent, json!({})).await;
    }
    server.put("channels/desk", json!({"lead": "lead", "members": ["reader"]})).await.ok();
    server.patch("/v1/projects/default", json!({"second_approver": true})).await.ok();
    upload(&server, "plan.csv", "Sales,1500\n").await;
    let hash = server.items("files").await[0]["blob"].clone();
    let subscription = subscribe(&server, json!({"to": hook(&sink, "/hidden"), "topics": ["note_published"]})).await;
    let task = server.person("asker", "editor").await.give("channels/desk", json!({"goal": "A note is out"})).await;
    let card = task.card().await;
    task.by(&server).answer(&card, "approve").await.ok();
    task.reaches("done").await;
    newest_when(&server, &subscription, |delivery| delivery["state"] == "sent").await;

    let id = server.items("notes").await[0]["id"].as_str().unwrap().to_owned();
    let (text, key) = (server.cli(&["audit", "note", &id]).await.ok(), server.cli(&["audit", "key"]).await.ok());
    let sealed: Value = serde_json::from_str(&text).unwrap();
    let (note, work) = (&sealed["record"]["note"], &sealed["record"]["note"]["tasks"][0]);
    assert_eq!((&note["versions"][0]["figures"][0]["sources"][0]["hash"], &work["sources"][0]["hash"]), (&hash, &hash));
    let facts = [
        &work["asked"][0]["person"],
        &work["models"][1]["agent"],
        &work["reviews"][0]["verdict"],
        &work["approvals"][0]["closed"]["by"],
        &note["deliveries"][0]["state"],
    ];
    assert_eq!(facts, ["asker", "reader", "accept", "owner", "sent"]);
    lacks(&text, "hidden");
    let viewers = server.person("viewer", "viewer").await.get(&format!("notes/{id}/audit")).await.ok();
    assert_eq!(viewers["record"]["note"]["deliveries"][0]["to"], json!({"way": "webhook"}));
    assert_eq!(server.cli(&["audit", "task", &task.id]).await.json()["record"]["task"], *work);

    server.kill();
    let verify = async |content: String, key: &str| {
        fs::write(server.folder().join("record.json"), content).unwrap();
        server.cli(&["audit", "verify", "record.json", "--key", key]).await
    };
    for same in [text.clone(), sealed.to_string(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        has(&verify(same, &key).await.ok(), &format!("note {id}"));
    }
    has(&verify(text.replace("asker", "other"), &key).await.stderr, "changed after it was signed");
    has(&verify(text, "00").await.stderr, "another key");
}

#[tokio::test]
async fn admins_see_who_changed_access_and_settings_and_no_secret() {
    let sink = Sink::start();
    let server = Setup::default().allow(&sink).start().await;
    let admin = server.person("admin", "admin").await;
    admin.agent("analyst", json!({})).await;
    admin.patch("/v1/projects/default", json!({"monthly_cap": 900})).await.ok();
    subscribe(&admin, json!({"to": hook(&sink, "/hidden")})).await;
    admin.put("retention", json!({"hold": "A dispute"})).await.ok();

    let changes = admin.items("changes").await;
    let lines = Vec::from_iter(
        changes.iter().take(5).map(|it| format!("{} {}", it["by"].as_str().unwrap(), it["type"].as_str().unwrap())),
    );
    assert_eq!(
        lines,
        [
            "admin retention_set",
            "admin subscription_saved",
            "admin cap_set",
            "admin session_defined",
            "owner member_set"
        ]
    );
    lacks(&json!(changes).to_string(), "hidden");
    has(&server.cli(&["audit", "changes", "--workspace"]).await.ok(), "token_issued");
    lacks(&server.get("/v1/changes").await.text, "hash");
}
