//! A long task is read a page at a time, and nothing is lost or repeated where two pages meet.

use super::*;
use crate::teams::column;

const STEPS: usize = 70;

/// Gives a task whose stream has several pages, some of them ended by a large record.
async fn long_task() -> (Provider, Server, Task) {
    let model = Provider::start(|request| match request.step {
        STEPS => finish("Done."),
        step if step % 25 == 10 => {
            call("write_file", json!({"path": format!("{step}.md"), "content": "x".repeat(40_000)}))
        }
        step => work(step),
    });
    let setup = Server::with(&model).config("max_output_tokens = 20000");
    let (mut server, task) = begin(setup, json!({}), json!({"budget": 100_000})).await;
    task.reaches("done").await;
    // Saves the projections, which know where the pages end.
    server.terminate().await;
    server.restart().await;
    (model, server, task)
}

#[tokio::test]
async fn the_timeline_the_causes_and_past_bars_agree_on_a_long_task() {
    let (_model, server, task) = long_task().await;
    let whole = server.items(&format!("{}/timeline?limit=1000", task.path)).await;
    let (mut paged, mut cursor) = (Vec::new(), Some("0".to_owned()));
    while let Some(after) = cursor {
        let page = server.get(&format!("{}/timeline?limit=1&cursor={after}", task.path)).await.ok();
        paged.extend(page["items"].as_array().unwrap().clone());
        cursor = page["next"].as_str().map(String::from);
    }
    assert!(paged == whole);
    let of_kind = |kind: &str| Value::from_iter(whole.iter().filter(|entry| entry["kind"] == kind).cloned());
    assert_eq!(column(&of_kind("tool_call"), "status"), json!(vec!["ok"; STEPS + 1]));

    let (calls, why) = (of_kind("model_call"), server.get(&format!("{}/why", task.path)).await.ok());
    assert_eq!(column(&why["tasks"][0]["calls"], "position"), column(&calls, "position"));
    assert_eq!((&why["tasks"][0]["call_count"], &why["next"]), (&json!(STEPS + 1), &Value::Null));
    let (mut paged, mut query) = (Vec::new(), Some("limit=7".to_owned()));
    while let Some(wanted) = query {
        let page = server.get(&format!("{}/why?{wanted}", task.path)).await.ok();
        paged.extend(page["tasks"][0]["calls"].as_array().unwrap().clone());
        query = page["next"].as_str().map(|next| format!("limit=7&cursor={next}"));
    }
    assert!(json!(paged) == why["tasks"][0]["calls"]);
    let next = server.get(&format!("{}/why?limit={STEPS}", task.path)).await.ok()["next"].clone();
    let rest = server.cli(&["task", "why", &task.id, "--json", "--cursor", next.as_str().unwrap()]).await.json();
    assert_eq!(rest["tasks"][0]["calls"], json!([paged[STEPS]]));
    for bad in ["limit=0", "cursor=7", "cursor=00000000-0000-0000-0000-000000000000.7"] {
        server.get(&format!("{}/why?{bad}", task.path)).await.invalid();
    }
    let views = rusqlite::Connection::open(server.data().join("views.sqlite")).unwrap();
    assert!(views.query_row("SELECT count(*) > 0 FROM past_states", [], |row| row.get(0)).unwrap_or(false));
    for step in [0, 10, 11, 37, STEPS] {
        let bar = server.get(&format!("{}?at={}", task.path, calls[step]["position"])).await.ok();
        assert_eq!((&bar["position"], &bar["used"]["actions"]), (&calls[step]["position"], &json!(step)));
    }
}

#[tokio::test]
async fn a_long_tasks_events_come_once_each_from_any_position() {
    let (_model, server, task) = long_task().await;
    let read = async |query: String| {
        let mut events = server.events(&query).await.through(|event| event.data["type"] == "task_ended").await;
        events.retain(|event| event.data["stream"] == format!("default.task.{}", task.id));
        events
    };
    let all = read("after=0".into()).await;
    assert!(all.iter().zip(1..).all(|(event, revision)| event.data["revision"] == revision) && all.len() > 200);
    assert!(read(format!("task={}&after=0", task.id)).await == all);
    for sent in [1, 63, 64, 65, 128, all.len() - 1] {
        let after = &all[sent - 1].data["position"];
        assert!(read(format!("task={}&after={after}", task.id)).await == all[sent..], "after {sent} events");
    }
}

#[tokio::test]
async fn a_long_download_is_whole_and_counts_as_an_open_stream() {
    let model = Provider::script([]);
    let server = Server::with(&model).config("[server]\nmax_watchers = 1").start().await;
    let long = String::from_iter((0..400_000).map(|line| format!("{line}\n")));
    for (path, content) in [("files/long.txt", long.as_str()), ("files/short.txt", "Short.")] {
        Answer::to(server.request(Method::PUT, path).body(content.to_owned())).await.ok();
    }
    let download = server.get("files/long.txt").await;
    assert!(download.text == long && download.headers["content-length"] == long.len().to_string());
    let _only_place = server.events("").await;
    assert_eq!(server.get("files/long.txt").await.status, 429);
    assert_eq!(server.get("files/short.txt").await.text, "Short.");
}
