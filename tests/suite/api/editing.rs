//! Two people who edit one definition.

use deskhand_tests::*;

async fn send(api: &Api, method: Method, path: &str, (name, value): (&str, &str), body: Value) -> Answer {
    Answer::to(api.request(method, path).header(name, value).json(&body)).await
}

async fn tag_of(api: &Api, path: &str) -> String {
    api.get(path).await.headers["etag"].to_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_write_from_an_old_reading_changes_nothing() {
    let server = Setup::default().start().await;
    for (path, first, second) in [
        ("agents/analyst", json!({"instructions": "One."}), json!({"instructions": "Two."})),
        ("channels/research", json!({"members": []}), json!({"members": ["analyst"]})),
        ("members/reader", json!({"role": "viewer"}), json!({"role": "editor"})),
        ("watchlists/chips", json!({"tickers": ["AMD"]}), json!({"tickers": ["NVDA"]})),
        ("files/note.json", json!({"draft": 1}), json!({"draft": 2})),
    ] {
        let put = async |condition, body: &Value| send(&server, Method::PUT, path, condition, body.clone()).await;
        put(("If-Match", "*"), &first).await.refused(412, "changed");
        put(("If-None-Match", "*"), &first).await.ok();
        put(("If-None-Match", "*"), &second).await.refused(412, "changed");
        let old = tag_of(&server, path).await;
        put(("If-Match", &old), &second).await.ok();
        let new = tag_of(&server, path).await;
        put(("If-Match", &old), &first).await.refused(412, "changed");
        put(("If-Match", "unquoted"), &first).await.refused(400, "malformed");
        assert!(old != new && tag_of(&server, path).await == new, "{path}");
    }
    let unchecked = send(&server, Method::PATCH, "/v1/workspace", ("If-Match", "\"1\""), json!({})).await;
    unchecked.refused(412, "changed");
}

#[tokio::test]
async fn of_writes_from_one_reading_only_one_passes() {
    let server = Setup::default().start().await;
    server.put("agents/analyst", json!({"instructions": "First."})).await.ok();
    let tag = tag_of(&server, "agents/analyst").await;
    let write = |n: u32| {
        send(&server, Method::PUT, "agents/analyst", ("If-Match", &tag), json!({"instructions": n.to_string()}))
    };
    let answers = futures_util::future::join_all((0..8).map(write)).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 1);
}

#[tokio::test]
async fn one_key_covers_every_setting_of_a_request() {
    let server = Setup::default().start().await;
    let settings = json!({"instructions": "Be brief.", "default_budget": 7, "delegation": false});
    let saved = send(&server, Method::PATCH, "/v1/projects/default", ("Idempotency-Key", "a"), settings).await.ok();
    assert_eq!((&saved["default_budget"], &saved["delegation"]), (&json!(7), &json!(false)));
}
