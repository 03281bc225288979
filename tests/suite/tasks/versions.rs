//! An event that a later version of the program wrote.

use deskhand_events::{BlobId, Record, task, testing};
use deskhand_log::NatsOptions;

use super::*;

/// Appends to the task's stream an event that version 1 knows by name, as version 2.
async fn append_version_2(server: &Server, task: &Task) {
    let nats = server.log_url().map(|url| NatsOptions { url: url.into(), ..NatsOptions::default() });
    let store = deskhand_log::open(&server.data(), nats.as_ref()).await.unwrap();
    let stream = format!("default.task.{}", task.id).parse().unwrap();
    let head = store.log().read_stream(&stream, 0).await.unwrap().last().unwrap().head();
    let known = Record::seal(testing::header(&stream, &head), &[task::Event::BudgetAdded { credits: 5 }]).unwrap();
    let text = String::from_utf8_lossy(known.bytes()).replace(r#""version":1"#, r#""version":2"#);
    let hash = BlobId::of(text.split_once(',').unwrap().1.as_bytes());
    let newer = Record::parse(0, text.replace(&known.hash, hash.as_str()).into()).unwrap();
    store.log().append(&head, newer).await.unwrap();
    store.close().await;
}

#[tokio::test]
async fn an_event_of_an_unknown_version_closes_its_stream_and_asks_for_an_upgrade() {
    let model = Provider::start(|_| finish("Done."));
    let (mut server, task) = begin_with(&model).await;
    task.reaches("done").await;
    server.terminate().await;
    append_version_2(&server, &task).await;
    server.restart().await;

    let timeline = server.get(&format!("{}/timeline", task.path)).await;
    for answer in [server.get(&task.path).await, timeline, task.post("continue", json!({"text": "More."})).await] {
        let problem = answer.refused(503, "log_damaged");
        assert_says(&problem["detail"], "version 2, which this program does not know; upgrade Deskhand");
    }
    let sent = server.events("after=0").await.through(|event| event.data["version"] == 2).await;
    assert_eq!(sent.last().unwrap().data["data"], json!({"credits": 5}));
    server.cli(&["log", "verify"]).await.ok();
    server.agent("other", json!({})).await;
    server.give("agents/other", json!({"goal": GOAL})).await.reaches("done").await;
}
