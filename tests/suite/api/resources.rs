//! Files, caps, watchlists, waits and deliveries.

use deskhand_tests::*;

#[tokio::test]
async fn a_file_keeps_its_versions_and_never_downloads_as_a_page() {
    let server = Setup::default().start().await;
    let upload =
        async |path: &str, content: &'static str| Answer::to(server.request(Method::PUT, path).body(content)).await;
    let path = "files/notes/Q1%20caf%C3%A9.html";
    upload(path, "<script>1</script>").await.ok();
    assert_eq!(upload(path, "second").await.ok()["path"], "notes/Q1 café.html");

    let first = server.get(&format!("{path}?version=1")).await;
    assert_eq!((first.text.as_str(), server.get(path).await.text.as_str()), ("<script>1</script>", "second"));
    assert_eq!(first.headers["content-type"], "application/octet-stream");
    assert_eq!(first.headers["x-content-type-options"], "nosniff");
    assert!(first.headers["content-disposition"].to_str().unwrap().starts_with("attachment"));
    upload("files/..%2Foutside", "x").await.invalid();

    server.delete(path).await.ok();
    server.get(path).await.refused(404, "not_found");
    assert!(server.items("files").await.is_empty());
    assert_eq!(server.items(&path.replace("files", "file-versions")).await.len(), 3);
}

#[tokio::test]
async fn a_repeated_removal_is_answered_as_the_first_was() {
    let server = Server::start(&Provider::script([])).await;
    let sink = json!({"to": {"way": "webhook", "url": "https://hook.example/"}});
    let subscription = server.post("subscriptions", sink).await.ok()["id"].clone();
    let token = server.post("/v1/people/editor/tokens", json!({})).await.ok()["id"].clone();
    server.put("files/a.md", json!("A")).await.ok();
    server.agent("analyst", json!({})).await;
    server
        .put("automations/daily", json!({"agent": "analyst", "goal": "Look", "schedule": {"every": "1d"}}))
        .await
        .ok();
    let (subscription, token) = (subscription.as_str().unwrap(), token.as_str().unwrap());
    let by_id = [format!("subscriptions/{subscription}"), format!("/v1/people/editor/tokens/{token}")];
    for path in ["files/a.md", "automations/daily", "agents/analyst", &by_id[0], &by_id[1]] {
        for _ in 0..2 {
            Answer::to(server.request(Method::DELETE, path).header("Idempotency-Key", "once")).await.ok();
        }
    }
    server.delete("files/a.md").await.refused(404, "not_found");
}

#[tokio::test]
async fn a_repeated_upload_or_removal_leaves_a_later_version_alone() {
    async fn send(server: &Server, method: Method, key: &str, content: &'static str) {
        Answer::to(server.request(method, "files/a.md").header("Idempotency-Key", key).body(content)).await.ok();
    }

    let server = Setup::default().start().await;
    send(&server, Method::PUT, "first", "old").await;
    send(&server, Method::DELETE, "second", "").await;
    send(&server, Method::PUT, "third", "new").await;
    for (method, key, content) in [(Method::PUT, "first", "old"), (Method::DELETE, "second", "")] {
        send(&server, method, key, content).await;
        assert_eq!(server.get("files/a.md").await.text, "new");
    }
}

#[tokio::test]
async fn a_cap_is_kept_when_left_out_and_removed_by_null() {
    let server = Setup::default().start().await;
    let patch = async |body| server.patch("/v1/workspace", body).await;
    patch(json!({"daily_requests": 9, "monthly_cap": 500})).await.ok();
    patch(json!({"daily_requests": 1, "monthly_cap": 0})).await.invalid();
    let kept = patch(json!({"monthly_cap": null})).await.ok();
    assert_eq!((&kept["daily_requests"], &kept["monthly_cap"]), (&json!(9), &Value::Null));
    assert_eq!(server.patch("/v1/projects/default", json!({"monthly_cap": 70})).await.ok()["monthly_cap"], 70);
}

#[tokio::test]
async fn a_watchlist_holds_each_ticker_once_and_is_read_by_name() {
    let server = Setup::default().start().await;
    server.get("watchlists/chips").await.refused(404, "not_found");
    let watchlist = server.put("watchlists/chips", json!({"tickers": ["nvda", "AMD", "NVDA"]})).await.ok();
    assert_eq!(watchlist["tickers"], json!(["AMD", "NVDA"]));
    assert_eq!(server.get("watchlists/chips").await.ok(), watchlist);
    assert!(server.cli(&["watchlist", "show", "chips"]).await.ok().contains("AMD, NVDA"));
}

#[tokio::test]
async fn a_wait_ends_when_the_task_or_the_message_gets_there() {
    let gate = Gate::default();
    let model = Provider::script([finish("Too early.").after(&gate), finish("Read it.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Finish."})).await;
    gate.reached().await;
    let post = async |text| format!("messages/{}", server.say("agents/analyst", text).await["id"].as_str().unwrap());
    let (kept, withdrawn) = (post("A note to keep.").await, post("A note to withdraw.").await);
    assert_eq!(server.post(&format!("{withdrawn}/cancel"), json!({})).await.ok()["status"], "cancelled");
    assert_eq!(server.items("agents/analyst/messages?status=queued").await.len(), 1);
    assert_eq!(server.items("agents").await[0]["status"], "working");
    let early = server.get(&format!("{}?until=done&wait=1ms", task.path)).await.ok();
    assert_eq!(early["state"], "working");

    let paths = [format!("{kept}?wait=5m"), format!("{}?wait=5m", task.path)];
    let (message, bar, ()) = tokio::join!(server.get(&paths[0]), server.get(&paths[1]), async { gate.open() });
    assert_eq!((&message.ok()["status"], &bar.ok()["summary"]), (&json!("delivered"), &json!("Read it.")));
    let last = model.requests().pop().unwrap();
    assert!(last.mentions("to keep") && !last.mentions("to withdraw"));

    assert_eq!(server.get(&format!("{}?at={}", task.path, early["position"])).await.ok()["state"], "working");
    assert!(server.get("TASK_HISTORY.md").await.text.contains("Read it"));
}
