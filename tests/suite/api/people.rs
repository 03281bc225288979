//! Tokens, console sessions and deactivation.

use deskhand_tests::*;

fn cookie(answer: &Answer) -> String {
    let cookie = answer.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict"), "{cookie}");
    cookie.split(';').next().unwrap().into()
}

#[tokio::test]
async fn a_token_ends_when_it_expires_or_is_revoked_and_so_does_one_made_from_it() {
    let server = Setup::default().flags(&["--test-clock"]).start().await;
    let tokens = "/v1/people/editor/tokens";
    let holder = |issued: &Value| server.with_token(issued["token"].as_str().unwrap());
    let brief = holder(&server.post(tokens, json!({"expires_in": "1h"})).await.ok());
    let outlasting = holder(&brief.post(tokens, json!({"expires_in": "9d"})).await.ok());
    let issued = server.post(tokens, json!({"label": "laptop"})).await.ok();
    let (lasting, derived) = (holder(&issued), holder(&holder(&issued).post(tokens, json!({})).await.ok()));
    lasting.post("/v1/people/owner/tokens", json!({})).await.refused(403, "forbidden");
    lasting.get("/v1/people/owner/tokens").await.refused(403, "forbidden");

    server.post("/v1/clock", json!({"advance": "61m"})).await.ok();
    let listed = derived.get(tokens).await;
    assert!(listed.text.contains("laptop") && !listed.text.contains(&lasting.token));
    assert_eq!(listed.ok()["items"].as_array().unwrap().len(), 2);
    server.delete(&format!("{tokens}/{}", issued["id"].as_str().unwrap())).await.ok();
    for ended in [brief, outlasting, lasting, derived] {
        ended.get("/v1/me").await.refused(401, "unauthenticated");
    }
}

#[tokio::test]
async fn a_sign_in_link_works_once_and_its_cookie_writes_only_from_the_console() {
    let server = Setup::default().start().await;
    let link = server.post("/v1/sign-in-links", json!({})).await.ok()["url"].as_str().unwrap().to_owned();
    server.with_token(link.rsplit('/').next().unwrap()).get("/v1/me").await.refused(401, "unauthenticated");
    Answer::to(client().head(&link)).await.ok();
    let followed = Answer::to(client().get(&link)).await;
    assert_eq!((followed.status, followed.headers["location"].to_str().unwrap()), (303, "/"));
    Answer::to(client().get(&link)).await.refused(401, "unauthenticated");

    let browser = |method, path| server.with_token("").request(method, path).header("cookie", cookie(&followed));
    assert_eq!(Answer::to(browser(Method::GET, "/v1/me")).await.ok()["name"], "owner");
    let write = || browser(Method::PUT, "/v1/projects/second");
    Answer::to(write()).await.refused(403, "forbidden");
    Answer::to(write().header("origin", "http://elsewhere.test")).await.refused(403, "forbidden");
    Answer::to(write().header("origin", server.url())).await.ok();

    Answer::to(browser(Method::POST, "/v1/sign-out").header("origin", server.url())).await.ok();
    Answer::to(browser(Method::GET, "/v1/me")).await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn a_read_only_token_signs_in_to_a_read_only_session() {
    let server = Setup::default().start().await;
    let issued = server.post("/v1/people/owner/tokens", json!({"read_only": true})).await.ok();
    let signed_in = server.with_token(issued["token"].as_str().unwrap()).post("/v1/sign-in", json!({})).await;
    let write = server.with_token("").request(Method::PUT, "/v1/projects/second").header("origin", server.url());
    let refusal = Answer::to(write.header("cookie", cookie(&signed_in))).await.refused(403, "forbidden");
    assert!(refusal["detail"].as_str().unwrap().contains("read-only"));
}

#[tokio::test]
async fn deactivation_ends_access_at_once_and_lists_what_to_take_over() {
    let model = Provider::script([stall()]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let editor = server.person("editor", "editor").await;
    let task = editor.give("agents/analyst", json!({"goal": "Wait."})).await;
    let nightly = json!({"agent": "analyst", "goal": "Report.", "schedule": {"every": "24h"}});
    editor.put("automations/nightly", nightly).await.ok();
    server.put("/v1/people/editor/slack", json!({"user": "U012AB"})).await.ok();

    let left = server.post("/v1/people/editor/deactivate", json!({})).await.ok();
    assert_eq!((&left["tasks"][0]["id"], &left["automations"][0]["name"]), (&json!(task.id), &json!("nightly")));
    editor.get("/v1/me").await.refused(401, "unauthenticated");
    let listed = &server.items("/v1/people").await[0];
    assert_eq!(json!([listed["name"], listed["active"], listed["slack_user"]]), json!(["editor", false, null]));
    server.post("/v1/people/editor/tokens", json!({})).await.refused(409, "deactivated");
    server.post("/v1/people/owner/deactivate", json!({})).await.refused(409, "owner");
}
