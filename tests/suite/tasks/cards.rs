//! Approvals, and calls that the gate refuses.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_card_approves_exactly_its_call_and_only_once() {
    let sink = Sink::start();
    let arguments = json!({"method": "POST", "url": sink.url("/orders"), "body": "ten"});
    let order = call("http_request", arguments.clone());
    let model = Provider::script([order.clone(), order, finish("Done.")]);
    let (server, task) = begin(Server::with(&model).allow(&sink), json!({}), json!({})).await;
    let editor = server.person("editor", "editor").await;

    let card = task.card().await;
    assert_eq!(
        [&card["kind"], &card["tool"], &card["arguments"]],
        [&json!("tool"), &json!("http_request"), &arguments]
    );
    assert_spent(&task.bar().await, model.bill());
    assert!(sink.requests().is_empty());

    let as_editor = task.by(&editor);
    join_all((0..4).map(|_| as_editor.answer(&card, "approve"))).await.into_iter().for_each(|answer| drop(answer.ok()));
    let second = task.bar_when(|bar| bar["cards"][0].is_object() && bar["cards"][0] != card).await;
    assert_eq!(second["runner"], "owner");
    assert_says(model.request(1).await.news(), "received");

    let denial = json!({"cards": [second["cards"][0]["id"]], "decision": "deny", "reason": "Once is enough."});
    task.post("cards", denial).await.ok();
    task.reaches("done").await;
    assert_says(model.request(2).await.news(), "Once is enough.");
    let sent = sink.requests();
    assert!(sent.len() == 1 && sent[0].body == "ten" && sent[0].idempotency_key.is_some(), "{sent:?}");
}

#[tokio::test]
async fn the_calls_of_one_reply_are_answered_apart() {
    let write = |path: &str| json!({"path": path, "content": "text"});
    let both = call("write_file", write("kept.md")).and_call("write_file", write("denied.md"));
    let model = Provider::script([both.and_call("finish", json!({"summary": "Wrote both."})), finish("Wrote one.")]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;

    for _ in 0..2 {
        let card = task.card().await;
        task.answer(&card, if card["arguments"]["path"] == "kept.md" { "approve" } else { "deny" }).await.ok();
    }
    assert_eq!(task.reaches("done").await["summary"], "Wrote one.", "a finish cannot outrun a denial");
    assert_eq!([server.get("files/kept.md").await.status, server.get("files/denied.md").await.status], [200, 404]);
}

#[tokio::test]
async fn editing_the_goal_or_stopping_withdraws_a_card() {
    let model = Provider::script([work(0), work(1)]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;
    let first = task.card().await;
    assert_eq!(task.edit(json!({"budget": 500})).await.ok()["cards"], json!([first]));

    task.edit(json!({"goal": "Something else"})).await.ok();
    let second = task.card().await;
    assert_eq!(second["arguments"]["path"], "1.md");
    assert!(matches!(task.answer(&first, "approve").await.status, 404 | 409));

    let stopped = task.press("stop").await.ok();
    assert_eq!(stopped["cards"], json!([]));
    assert_says(&stopped["receipt"]["cancelled"], "write_file");
    assert!(matches!(task.answer(&second, "approve").await.status, 404 | 409));
    assert_eq!([server.get("files/0.md").await.status, server.get("files/1.md").await.status], [404; 2]);
}

#[tokio::test]
async fn the_policy_is_checked_again_after_approval() {
    let model = Provider::script([work(0), finish("Done.")]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;
    let card = task.card().await;
    server.agent("analyst", json!({"tools": {"write_file": "deny"}})).await;

    task.answer(&card, "approve").await;
    task.reaches("done").await;
    assert_eq!(server.get("files/0.md").await.status, 404);
}

#[tokio::test]
async fn bad_calls_go_back_to_the_model_and_open_no_card() {
    let bad = call("launch", json!({}))
        .and_call("write_file", json!({"path": "a.md"}))
        .and_call("write_file", json!("{\"path\": "))
        .and_call("read_file", json!({"path": "a.md"}))
        .and_call("finish", json!({}));
    let model = Provider::script([bad, work(0).truncated(), finish("Done.")]);
    let agent = json!({"tools": {"write_file": "ask", "read_file": "deny"}});
    let (_server, task) = begin(Server::with(&model), agent, json!({})).await;
    task.reaches("done").await;

    let request = model.request(1).await;
    assert!(!request.offers("read_file") && request.results().len() == 5);
    for cause in ["launch", "content", "JSON", "read_file"] {
        assert_says(request.news(), cause);
    }
}

#[tokio::test]
async fn the_longest_reply_can_wait_on_a_card_and_a_longer_one_is_cut_off() {
    let write = |bytes| call("write_file", json!({"path": "long.md", "content": "x".repeat(bytes)}));
    let model = Provider::script([write(600_000), write(190_000)]);
    let setup = Server::with(&model).config("context_tokens = 1000000\nmax_output_tokens = 200000");
    let (_server, task) = begin(setup, json!({"tools": {"write_file": "ask"}}), json!({})).await;

    assert_eq!(task.card().await["arguments"]["content"].as_str().unwrap().len(), 190_000);
    assert_says(model.request(1).await.news(), "cut off");
    assert_eq!(task.press("stop").await.ok()["state"], "stopped");
}
