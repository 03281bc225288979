//! Bad requests, limits and repeated requests.

use deskhand_tests::*;

#[tokio::test]
async fn a_bad_request_gets_a_problem_that_names_the_cause() {
    let server = Setup::default().start().await;
    let put = async |body: Vec<u8>| Answer::to(server.request(Method::PUT, "agents/analyst").body(body)).await;
    let deep = format!(r#"{{"instructions": {}}}"#, "[".repeat(10_000));
    for (body, status, words) in [
        (r#"{"instructions": "x", "tols": {}}"#, 422, "unknown field `tols`"),
        (r#"{"instructions": "x", "tools": {"shell": "maybe"}}"#, 422, "tools.shell"),
        (r#"{"instructions": "x", "spend_cap": 1.5}"#, 422, "spend_cap"),
        (r#"{"instructions": "x", "instructions": "y"}"#, 422, "duplicate field"),
        ("", 422, "instructions is missing. Fill it in."),
        (r#"{"instructions": "x""#, 400, "not valid JSON"),
        (r#"{"instructions": "x"} {}"#, 400, "trailing"),
        (r#"["x"]"#, 400, "JSON object"),
        (&deep, 400, "nested too deeply"),
    ] {
        let answer = put(body.into()).await;
        assert_eq!((answer.status, &answer.json["status"]), (status, &json!(status)), "{}", answer.text);
        assert!(answer.json["detail"].as_str().unwrap().contains(words), "{words} in {}", answer.text);
    }
    put(vec![b' '; (2 << 20) + 1]).await.refused(413, "too_large");
    assert!(server.items("agents").await.is_empty());
    put("\u{feff}{\"instructions\": \"x\"}\r\n".into()).await.ok();

    for (path, words) in [
        ("agents?limit=0", "1 to 1000"),
        ("agents?limit=many", "limit"),
        ("agents?limt=5", "\"limt\""),
        ("agents/a.b", "not a valid name"),
        ("tasks?state=finished", "finished"),
        ("tasks?cursor=x", "cursor"),
    ] {
        assert!(server.get(path).await.invalid().contains(words), "{path}");
    }
    server.get("/v1/nothing").await.refused(404, "not_found");
    let wrong_method = server.post("/healthz", json!({})).await;
    assert_eq!(wrong_method.headers["allow"], "GET");
    wrong_method.refused(405, "method_not_allowed");
    server.post("/v1/clock", json!({"advance": "1h"})).await.refused(409, "real_clock");
}

#[tokio::test]
async fn a_list_pages_without_gaps_or_repeats() {
    let server = Setup::default().start().await;
    for name in ["c", "a", "d", "b"] {
        server.agent(name, json!({})).await;
    }
    let first = server.get("agents?limit=2").await.ok();
    let second = server.get(&format!("agents?limit=2&cursor={}", first["next"].as_str().unwrap())).await.ok();
    let names = [&first, &second].map(|page| [0, 1].map(|index| page["items"][index]["name"].clone()));
    assert_eq!((json!(names), second.get("next")), (json!([["a", "b"], ["c", "d"]]), None));
}

#[tokio::test]
async fn a_repeated_request_is_carried_out_once_even_after_a_crash() {
    let model = Provider::start(|_| finish("Done."));
    let mut server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let editor = server.person("editor", "editor").await;
    let goal = json!({"goal": "Finish."});
    let task = server.task(&server.post_once("agents/analyst/tasks", "k", goal.clone()).await.ok()["id"]);
    task.reaches("done").await;
    let (again, more) = (format!("{}/continue", task.path), json!({"text": "Once more."}));
    server.post_once(&again, "k", more.clone()).await.ok();
    task.reaches("done").await;
    let token = server.post_once("/v1/people/viewer/tokens", "k", json!({})).await.ok();

    server.restart().await;
    assert_eq!(server.post_once("agents/analyst/tasks", "k", goal.clone()).await.ok()["id"], task.id);
    assert_eq!(server.post_once(&again, "k", more).await.ok()["state"], "done");
    assert_eq!(server.post_once("/v1/people/viewer/tokens", "k", json!({})).await.ok(), token);
    assert_eq!((server.items("tasks").await.len(), model.requests().len()), (1, 2));

    let other_goal = json!({"goal": "Something else."});
    server.post_once("agents/analyst/tasks", "k", other_goal).await.refused(422, "idempotency_key_reused");
    assert_ne!(editor.post_once("agents/analyst/tasks", "k", goal).await.ok()["id"], task.id);
}

#[tokio::test]
async fn watchers_past_the_limit_are_refused_while_requests_go_on() {
    let server = Setup::default().config("[server]\nmax_watchers = 1").start().await;
    let _first = server.events("").await;
    let second = server.get("/v1/events").await;
    assert_eq!(second.headers["retry-after"], "1");
    second.refused(429, "too_many");
    server.get("/v1/me").await.ok();
}
