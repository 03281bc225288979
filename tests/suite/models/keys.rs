//! How keys and headers reach a provider, and nothing else.

use deskhand_tests::*;

use super::KEY;
use crate::tasks::{assert_says, begin, give};

#[tokio::test]
async fn a_key_that_needs_a_workspace_works_once_it_is_named_and_the_header_is_never_blank() {
    let model = Provider::start(|request| match request.headers.get("anthropic-workspace-id") {
        Some(workspace) => say(workspace),
        None => fail(400, "anthropic-workspace-id is required when authenticating with an identity-linked API key"),
    });
    let setup = Setup::default().env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_BASE_URL", &model.base_url());

    let server = setup.clone().env("ANTHROPIC_WORKSPACE_ID", " ").start().await;
    assert_says(server.cli(&["doctor"]).await.stdout, "set ANTHROPIC_WORKSPACE_ID");
    let server = setup.env("ANTHROPIC_WORKSPACE_ID", "wrkspc_1").start().await;
    assert_says(server.cli(&["doctor"]).await.stdout, "claude-sonnet-5-6 answered");
    assert_eq!(model.request(1).await.headers["anthropic-workspace-id"], "wrkspc_1");
}

#[tokio::test]
async fn a_local_model_is_used_though_an_anthropic_key_is_exported() {
    let (anthropic, local) = (Provider::script([]), Provider::script([finish("Done.")]));
    let setup = Setup::default().env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_BASE_URL", &anthropic.base_url());
    let setup = setup.env("OPENAI_BASE_URL", &local.base_url()).env("DESKHAND_MODEL", "local");
    let (server, task) = begin(setup.env("DESKHAND_CONTEXT_TOKENS", "16384"), json!({}), json!({})).await;

    task.reaches("done").await;
    assert!(anthropic.requests().is_empty() && !local.request(0).await.headers.contains_key("authorization"));
    assert_eq!(server.items("/v1/models").await[0]["context_tokens"], 16384);
}

#[tokio::test]
async fn keys_in_the_query_and_in_headers_reach_no_log_no_doctor_and_no_model() {
    const ECHO: &str = "?key=hush%2Fquery hush/query hush-literal hush-variable";
    let model = Provider::start(|request| match request.number {
        0 => call("read_file", json!({"path": "settings.txt"})),
        1 => say("").refused(ECHO),
        _ => fail(401, &format!("Not valid: {ECHO}")),
    });
    let config = model.config("default", Dialect::Chat).replace("/v1", "/v1?key=hush%2Fquery");
    let setup = Setup::default().config(config).env("GATEWAY", "hush-variable").env("DESKHAND_LOG", "trace");
    let setup = setup.config("headers = { x-token = 'Bearer hush-literal' }\nheaders_env = { x-gateway = 'GATEWAY' }");
    let server = setup.start().await;
    server.agent("analyst", json!({})).await;
    Answer::to(server.request(Method::PUT, "files/settings.txt").body(ECHO)).await.ok();
    let bar = give(&server, json!({})).await.reaches("paused").await;

    let request = model.request(1).await;
    assert_eq!([&request.headers["x-token"], &request.headers["x-gateway"]], ["Bearer hush-literal", "hush-variable"]);
    let doctor = server.cli(&["doctor"]).await.stdout;
    assert!(request.mentions("?key=[secret]") && doctor.contains("Not valid: ?key=[secret]"), "{doctor}");
    drop(model);
    let unreachable = server.cli(&["doctor"]).await.stdout;
    let log = server.cli(&["log", "export"]).await.ok();
    // The uploaded file itself is the user's, and is stored as it came.
    let records = log.lines().filter(|line| line.contains("task")).collect();
    let listed = server.get("/v1/models").await.text;
    for text in [bar.to_string(), request.body.to_string(), doctor, unreachable, records, listed, server.output()] {
        assert_eq!(text.lines().find(|line| line.contains("hush")), None);
    }
}
