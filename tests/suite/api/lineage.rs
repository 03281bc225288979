//! No credential makes one that is stronger than itself, lasts longer, or outlives its revocation.

use deskhand_tests::*;

const OWNERS: &str = "/v1/people/owner/tokens";

fn session_of(server: &Api, signed_in: &Answer) -> Api {
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap();
    server.with_token(cookie.split(['=', ';']).nth(1).unwrap())
}

async fn sign_in(maker: &Api) -> Api {
    session_of(maker, &maker.post("/v1/sign-in", json!({})).await)
}

async fn by_link(maker: &Api, body: Value) -> Api {
    let link = maker.post("/v1/sign-in-links", body).await.ok();
    session_of(maker, &Answer::to(client().get(link["url"].as_str().unwrap())).await)
}

async fn issue(maker: &Api, path: &str, body: Value) -> Api {
    maker.with_token(maker.post(path, body).await.ok()["token"].as_str().unwrap())
}

async fn details(holder: &Api) -> Value {
    holder.get("/v1/me").await.ok()["token"].take()
}

/// One credential by each way of making one, asking for as long as can be.
async fn all_made_by(maker: &Api, task: &Task) -> Vec<Api> {
    let own = issue(maker, OWNERS, json!({})).await;
    vec![
        issue(&own, OWNERS, json!({"expires_in": "90d"})).await,
        issue(maker, "/v1/people/editor/tokens", json!({})).await,
        issue(maker, &format!("{}/tokens", task.path), json!({"expires_in": "90d"})).await,
        sign_in(maker).await,
        by_link(maker, json!({})).await,
        by_link(maker, json!({"person": "editor"})).await,
        own,
    ]
}

#[tokio::test]
async fn all_that_a_token_or_a_session_makes_expires_no_later_and_ends_with_it() {
    let model = Provider::script([stall()]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Wait."})).await;
    let lasting = issue(&server, "/v1/people/editor/tokens", json!({})).await;
    assert_eq!(details(&lasting).await["expires_at"], Value::Null);

    let brief = issue(&server, OWNERS, json!({"expires_in": "1h"})).await;
    let makers = [(brief, false), (by_link(&server, json!({})).await, false), (sign_in(&server).await, true)];
    for (maker, signs_out) in makers {
        let (held, made) = (details(&maker).await, all_made_by(&maker, &task).await);
        assert!(held["expires_at"].is_string());
        for each in &made {
            assert_eq!(details(each).await["expires_at"], held["expires_at"]);
        }
        let unused = maker.post("/v1/sign-in-links", json!({"person": "editor"})).await.ok();
        match signs_out {
            true => maker.post("/v1/sign-out", json!({})).await.ok(),
            false => server.delete(&format!("{OWNERS}/{}", held["id"].as_str().unwrap())).await.ok(),
        };
        for each in &made {
            each.get("/v1/me").await.refused(401, "unauthenticated");
        }
        Answer::to(client().get(unused["url"].as_str().unwrap())).await.refused(401, "unauthenticated");
    }
    lasting.get("/v1/me").await.ok();
}

#[tokio::test]
async fn a_read_only_token_and_a_task_token_make_nothing_stronger() {
    let model = Provider::script([stall()]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    server.person("editor", "editor").await;
    let for_task = format!("{}/tokens", server.give("agents/analyst", json!({"goal": "Wait."})).await.path);
    let (reader, agent) =
        (issue(&server, OWNERS, json!({"read_only": true})).await, issue(&server, &for_task, json!({})).await);

    for session in [sign_in(&reader).await, by_link(&reader, json!({})).await] {
        let me = session.get("/v1/me").await.ok();
        assert_eq!([&me["token"]["read_only"], &me["owner"]], [true, false]);
    }
    for weak in [&reader, &agent] {
        for (path, body) in
            [(OWNERS, json!({})), (&for_task, json!({})), ("/v1/sign-in-links", json!({"person": "editor"}))]
        {
            weak.post(path, body).await.refused(403, "forbidden");
        }
    }
    for path in ["/v1/sign-in", "/v1/sign-in-links"] {
        agent.post(path, json!({})).await.refused(403, "forbidden");
    }
}

#[tokio::test]
async fn a_new_owner_token_ends_the_old_ones_sessions_and_locks_nobody_else_out() {
    let mut server = Setup::default().start().await;
    let (editor, session) = (server.person("editor", "editor").await, sign_in(&server).await);
    let linked = by_link(&server, json!({"person": "editor"})).await;
    server.setup = server.setup.clone().env("DESKHAND_OWNER_TOKEN", &"another".repeat(6));
    server.restart().await;
    for ended in [&*server, &session] {
        ended.get("/v1/me").await.refused(401, "unauthenticated");
    }
    for kept in [editor, linked] {
        kept.get("/v1/me").await.ok();
    }
}
