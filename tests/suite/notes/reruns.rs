//! A rerun sees its original's moment, and leaves no trace outside itself.

use super::*;

#[tokio::test]
async fn a_rerun_sees_the_files_and_filings_of_its_moment_and_touches_nothing() {
    let model = Provider::start(|request| match request.step {
        0 => call("read_file", json!({ "path": "brief.md" })),
        1 if request.mentions("Be terse") => draft_and_publish(&format!("It was {{{{ {REVENUE} | millions }}}}.")),
        1 => draft_and_publish(DRAFT),
        _ => finish("Published."),
    });
    let (edgar, sink) = (acme(), Sink::start());
    let setup = reading(&edgar, Server::with(&model)).env("DESKHAND_NOTICES_KEY", KEY).allow(&sink);
    let server = setup.flags(&["--test-clock", "2025-03-01T15:00:00Z"]).start().await;
    upload(&server, "brief.md", "As it was.").await;
    server.agent("analyst", json!({ "tools": { "http_request": "allow" } })).await;
    let daily = json!({ "agent": "analyst", "goal": "Look.", "schedule": { "every": "240h" } });
    server.put("automations/daily", daily).await.ok();
    let task = server.task(&server.post("automations/daily/run", json!({})).await.ok()["task"]);
    task.reaches("done").await;

    advance(&server, "3d").await;
    restate(&edgar);
    becomes(&server, &path_of(&server.items("notes").await[0]), "restated").await;
    upload(&server, "brief.md", "As it is now.").await;
    let (subscription, written) =
        (subscribe(&server, json!({ "to": hook(&sink, "/") })).await, server.get("files/acme.md").await.text);
    task.post("rerun", json!({ "model": "none" })).await.invalid();
    let rerun = server.task(&task.post("rerun", json!({ "instructions": "Be terse.", "budget": 50 })).await.ok()["id"]);
    let bar = rerun.reaches("done").await;
    assert_eq!((text(&bar["rerun_of"]), &bar["files"]), (&*task.id.to_string(), &json!([])));
    let last = model.requests().pop().unwrap();
    assert!(last.mentions("As it was.") && !last.mentions("As it is now.") && !last.offers("http_request"));

    let compared = server.get(&format!("{}/comparison", rerun.path)).await.ok();
    let figures = compared["difference"]["figures"].as_array().unwrap();
    assert!(figures.len() == 1 && figures[0]["before"] == "25.0%" && figures[0]["after"].is_null(), "{compared}");
    assert_eq!([&compared["original"]["steps"], &compared["rerun"]["steps"]], [3, 3]);
    has(&server.cli(&["compare", &rerun.id.to_string()]).await.ok(), "{+It was +}$1,250 million.");

    let again = server.cli(&["rerun", "--automation", "daily", "--json"]).await.json();
    server.task(&again["items"][0]["id"]).reaches("done").await;
    assert_eq!(server.items(&format!("{}/reruns", task.path)).await.len(), 2);
    assert_eq!((server.items("notes").await.len(), server.get("files/acme.md").await.text), (1, written));
    assert_eq!(told(&server, &subscription, &sink, "/").await, [""; 0]);
}
