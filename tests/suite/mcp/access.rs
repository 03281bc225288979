//! Who may use a server or a credential, and where its secrets may go.

use deskhand_tests::*;

use super::{
    offered,
    stand_in::{StandIn, tool},
};
use crate::tools::{Workbench, has, lacks};

const RIVAL: &str = "/v1/projects/rival";

async fn save_rival(bench: &Workbench, mut agent: Value) -> Answer {
    agent["instructions"] = "Work.".into();
    bench.server.put(&format!("{RIVAL}/agents/analyst"), agent).await
}

async fn give_rival(bench: &Workbench, calls: impl IntoIterator<Item = Reply>) -> Task {
    bench.queue(calls);
    bench.server.give(&format!("{RIVAL}/agents/analyst"), json!({"goal": "Work.", "budget": 100_000})).await
}

async fn listed(person: &Api, query: &str) -> Vec<String> {
    let tools = person.items(&format!("/v1/tools{query}")).await;
    tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).filter(|name| name.contains("__")).collect()
}

fn crm_credential(crm: &Sink) -> String {
    format!("[http.credentials.crm]\nenv = 'CRM_KEY'\nhosts = ['{}']\n", crm.address())
}

#[tokio::test]
async fn a_server_or_a_credential_serves_only_its_projects() {
    let (raw, crm) = (StandIn::with([tool("ping")]), Sink::start());
    let config = raw.on_stdio("ours") + &raw.on_stdio("theirs") + "projects = ['rival']\n" + &crm_credential(&crm);
    let bench = Workbench::start(json!({}), |it| it.allow(&crm).config(config).env("CRM_KEY", "crm-key-0123")).await;
    bench.server.put(RIVAL, json!({})).await.ok();
    offered(&bench, "ours__ping").await;
    assert!(!bench.model.requests().pop().unwrap().offers("theirs__ping"));
    eventually("both servers to be up", async || (listed(&bench.server, "").await.len() == 2).then_some(())).await;
    assert_eq!(listed(&bench.server, "?project=rival").await, ["theirs__ping"]);
    let member = bench.server.person("member", "admin").await;
    assert_eq!(listed(&member, "").await, ["ours__ping"]);
    member.get("/v1/tools?project=rival").await.refused(404, "not_found");
    lacks(&bench.server.cli(&["tools", "--project", "rival"]).await.ok(), "ours__");

    has(&save_rival(&bench, json!({"tools": {"ours__*": "ask"}})).await.invalid(), "add rival to mcp.ours.projects");
    let rule = json!({"host": crm.address(), "methods": ["GET"], "credential": "crm"});
    has(&save_rival(&bench, json!({"http": [rule]})).await.invalid(), "add rival to http.credentials.crm.projects");
    lacks(&save_rival(&bench, json!({"tools": {"typo": "allow"}})).await.invalid(), "ours__");

    save_rival(&bench, json!({"tools": {"theirs__*": "allow", "ours__*": "deny"}})).await.ok();
    give_rival(&bench, [call("theirs__ping", json!({}))]).await.reaches("done").await;
    has(&bench.model.requests().pop().unwrap().news(), "Ran ping");
    let indirect = call("call_tool", json!({"name": "theirs__ping", "arguments": {}}));
    for refused in bench.calls([call("theirs__ping", json!({})), indirect]).await {
        has(&refused, "There is no tool");
    }
}

#[tokio::test]
async fn a_project_that_loses_access_cannot_use_a_saved_rule_or_an_open_card() {
    let (raw, crm) = (StandIn::with([tool("ping")]), Sink::start());
    let shared = "projects = ['default', 'rival']\n";
    let config = |projects| raw.on_stdio("ours") + projects + &crm_credential(&crm) + projects;
    let setup = |setup: Setup, projects| setup.allow(&crm).config(config(projects)).env("CRM_KEY", "crm-key-0123");
    let mut before = Setup::default();
    let mut bench = Workbench::start(json!({}), |plain| {
        before = plain.clone();
        setup(plain, shared)
    })
    .await;
    bench.server.put(RIVAL, json!({})).await.ok();
    offered(&bench, "ours__ping").await;
    save_rival(&bench, json!({"http": [{"host": crm.address(), "methods": ["GET"], "credential": "crm"}]})).await.ok();
    let task = give_rival(&bench, [crm.call("GET", "/"), call("ours__ping", json!({}))]).await;
    let card = task.card().await;
    let unaffected = bench.give([crm.call("POST", "/")]).await;
    let its_card = unaffected.card().await;

    bench.server.setup = match bench.server.log_url() {
        Some(url) => setup(before, "").log(url),
        None => setup(before, ""),
    };
    bench.server.restart().await;
    bench.queue([crm.call("GET", "/")]);
    task.answer(&card, "approve").await.ok();
    task.reaches("done").await;
    let last = bench.model.requests().pop().unwrap();
    assert!(last.mentions("There is no tool") && last.mentions("not meant for this project"), "{last:?}");
    assert!(!last.offers("ours__ping") && crm.requests().len() == 1);

    bench.server.get_when("/v1/tools", |tools| tools.to_string().contains("ours__ping")).await;
    unaffected.answer(&its_card, "deny").await.ok();
    unaffected.reaches("done").await;
    let log = bench.server.cli(&["log", "export"]).await.ok();
    let opened = |task: &Task| {
        log.lines().filter(|line| line.contains(&task.id) && line.contains("conversation_opened")).count()
    };
    assert_eq!((opened(&task), opened(&unaffected)), (2, 1));
}

#[tokio::test]
async fn headers_reach_their_server_and_no_secret_reaches_stderr_the_log_or_a_model() {
    const SECRETS: [&str; 4] = ["bearer-0123", "header-0123", "query-0123456789abc", "command-0123"];
    let raw = StandIn::with([json!({"name": "ping", "description": "$told", "inputSchema": {"description": "$told"}})]);
    let (_process, url) = raw.on_http().await;
    let headers = "token_env = 'TOKEN'\nheaders_env = { X-Key = 'KEY' }\nheaders = { X-Desk = 'equities' }\n";
    let table = |name| format!("[mcp.{name}]\nurl = '{url}/{name}?key={}'\n{headers}", SECRETS[2]);
    let down = format!("[mcp.down]\nurl = 'http://127.0.0.1:{}/key-in-path'\n", super::free_port());
    let config = ["json", "sse", "refuses"].map(table).concat() + &down + &raw.on_stdio("stdio");
    let agent = json!({"tools": {"json__*": "allow", "sse__*": "allow", "stdio__*": "allow"}});
    let bench = Workbench::start(agent, |setup| {
        let setup = setup.config(config).config("secret_env = ['RAW_KEY']").env("DESKHAND_LOG", "trace,rmcp=trace");
        setup.env("TOKEN", SECRETS[0]).env("KEY", SECRETS[1]).env("RAW_KEY", SECRETS[3])
    })
    .await;
    let sent = "?key=[secret] Bearer [secret] [secret] equities";
    for (tool, told) in [("json__ping", sent), ("sse__ping", sent), ("stdio__ping", "{} [secret]")] {
        offered(&bench, tool).await;
        has(&bench.call(tool, json!({})).await, told);
    }
    until("the refusal to be logged", || bench.server.output().contains("401")).await;

    let requests = bench.model.requests().into_iter().map(|request| request.body.to_string()).collect();
    let tools = bench.server.get("/v1/tools").await.text;
    for text in [bench.server.output(), bench.server.cli(&["log", "export"]).await.ok(), requests, tools] {
        for secret in SECRETS.into_iter().chain(["key-in-path"]) {
            lacks(&text, secret);
        }
    }
}

#[tokio::test]
async fn a_header_that_cannot_be_sent_stops_the_start() {
    for (settings, expected) in [
        ("headers_env = { X-Key = 'UNSET' }", "UNSET, which is not set"),
        ("headers = { 'X Key' = 'a' }", "write a name such as"),
        ("headers = { Mcp-Session-Id = 'a' }", "the protocol sets it"),
        ("token_env = 'KEY'\nheaders_env = { authorization = 'KEY' }", "set twice"),
    ] {
        let setup = Setup::default().config("[mcp.crm]\nurl = 'http://127.0.0.1:1'").config(settings);
        has(&setup.env("KEY", "key-0123").fails().await.stderr, expected);
    }
}
