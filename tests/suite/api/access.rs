//! Walks every route as each kind of caller, and holds the answers to the table in `access.txt`.

use std::collections::{BTreeMap, BTreeSet};

use deskhand_tests::*;

const NO_SUCH_ID: &str = "00000000-0000-7000-8000-000000000000";
const CALLERS: [&str; 8] =
    ["nobody", "outsider", "task token", "read-only owner", "viewer", "editor", "admin", "owner"];
const IN: u16 = 0;

/// What a heading of the table is called in the OpenAPI document, and what it gives each of [`CALLERS`].
fn meaning(heading: &str) -> (&'static str, [u16; 8]) {
    match heading {
        "anyone" => ("anyone", [IN, IN, IN, IN, IN, IN, IN, IN]),
        "any token" => ("token", [401, IN, IN, IN, IN, IN, IN, IN]),
        "any person" => ("person", [401, IN, 403, IN, IN, IN, IN, IN]),
        "any person who may write" => ("person", [401, IN, 403, 403, IN, IN, IN, IN]),
        "viewer or task token" => ("viewer", [401, 404, IN, IN, IN, IN, IN, IN]),
        "viewer" => ("viewer", [401, 404, 403, IN, IN, IN, IN, IN]),
        "viewer who may write" => ("viewer", [401, 404, 403, 403, IN, IN, IN, IN]),
        "editor or task token" => ("editor", [401, 404, IN, 403, 403, IN, IN, IN]),
        "editor" => ("editor", [401, 404, 403, 403, 403, IN, IN, IN]),
        "admin" => ("admin", [401, 404, 403, 403, 403, 403, IN, IN]),
        "owner" => ("owner", [401, 403, 403, 403, 403, 403, 403, IN]),
        "owner or poster" => ("person", [401, 403, 403, 403, 403, 403, 403, IN]),
        _ => panic!("access.txt has an unknown heading, {heading}"),
    }
}

/// Each route's method and pattern, with its heading.
fn table() -> BTreeMap<(String, String), &'static str> {
    let (mut table, mut heading) = (BTreeMap::new(), "");
    for line in include_str!("access.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            heading = line.trim_matches(['[', ']']);
            continue;
        }
        let (method, patterns) = line.split_once(' ').unwrap();
        for pattern in patterns.split(' ').flat_map(spelt_out) {
            assert_eq!(table.insert((method.to_owned(), pattern), heading), None, "{line} repeats a route");
        }
    }
    table
}

fn spelt_out(pattern: &str) -> Vec<String> {
    match pattern.split_at(1) {
        ("P", rest) => vec![format!("/v1/projects/{{project}}{rest}")],
        ("T", rest) => vec![format!("/v1/tasks/{{id}}{rest}")],
        ("S", rest) => {
            let kinds = ["agents", "channels", "side-sessions"];
            kinds.iter().flat_map(|kind| spelt_out(&format!("P/{kind}/{{name}}{rest}"))).collect()
        }
        _ => vec![pattern.into()],
    }
}

/// The unknown query parameter is refused only after the caller has been let in, so the walk changes nothing.
async fn knock(caller: &Api, method: &str, pattern: &str, task: &str) -> Answer {
    let fill = |segment| match segment {
        "{project}" => "default",
        "{id}" if pattern.starts_with("/v1/tasks/") => task,
        _ if segment.starts_with('{') => NO_SUCH_ID,
        _ => segment,
    };
    let path = pattern.split('/').map(fill).collect::<Vec<_>>().join("/");
    Answer::to(caller.request(method.parse().unwrap(), &format!("{path}?knock"))).await
}

async fn issued(server: &Api, path: &str, body: Value) -> Api {
    server.with_token(server.post(path, body).await.ok()["token"].as_str().unwrap())
}

#[tokio::test]
async fn every_route_is_in_the_table_and_admits_exactly_the_callers_that_it_names() {
    let model = Provider::script([stall()]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Wait."})).await;
    let callers = [
        server.with_token(""),
        issued(&server, "/v1/people/outsider/tokens", json!({})).await,
        issued(&server, &format!("{}/tokens", task.path), json!({})).await,
        issued(&server, "/v1/people/owner/tokens", json!({"read_only": true})).await,
        server.person("viewer", "viewer").await,
        server.person("editor", "editor").await,
        server.person("admin", "admin").await,
        server.with_token(OWNER_TOKEN),
    ];

    let (table, document) = (table(), server.get("/openapi.json").await.ok());
    let mut served = BTreeSet::new();
    for (pattern, operations) in document["paths"].as_object().unwrap() {
        served.extend(operations.as_object().unwrap().keys().map(|method| (method.to_uppercase(), pattern.clone())));
    }
    let listed = table.keys().cloned().collect();
    let unmatched: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(unmatched.is_empty(), "access.txt and the server do not both have {unmatched:?}");

    for ((method, pattern), heading) in &table {
        let (documented, statuses) = meaning(heading);
        assert_eq!(document["paths"][pattern][method.to_lowercase()]["x-access"], documented, "{method} {pattern}");
        for ((who, caller), status) in CALLERS.iter().zip(&callers).zip(statuses) {
            let answer = knock(caller, method, pattern, &task.id).await;
            let expected = if status == IN { 422 } else { status };
            assert_eq!(answer.status, expected, "{method} {pattern} as {who}: {}", answer.text);
            assert_eq!(answer.headers["content-type"], "application/problem+json", "{method} {pattern}");
        }
    }
}

#[tokio::test]
async fn the_owners_read_only_token_sees_no_secret_and_no_other_persons_tokens() {
    let sink = Sink::start();
    let server = Setup::default().allow(&sink).env("DESKHAND_NOTICES_KEY", &"key-".repeat(8)).start().await;
    let reader = issued(&server, "/v1/people/owner/tokens", json!({"read_only": true})).await;
    server.post("/v1/people/guest/tokens", json!({"label": "hidden label"})).await.ok();
    let hook =
        server.post("subscriptions", json!({"to": {"way": "webhook", "url": sink.url("/hidden-path")}})).await.ok();
    server.patch("/v1/workspace", json!({"daily_requests": 7654321})).await.ok();
    server.put("watchlists/last", json!({"tickers": ["LAST"]})).await.ok();

    let past = async |api: &Api| {
        format!("{:?}", api.events("after=0").await.through(|event| event.data.to_string().contains("LAST")).await)
    };
    let (owners, readers) = (past(&server).await, past(&reader).await);
    assert!(owners.contains("hidden label") && owners.contains("hidden-path"));
    assert!(!readers.contains("hidden") && readers.contains("7654321"), "{readers}");
    let shown = reader.get(&format!("subscriptions/{}", hook["id"].as_str().unwrap())).await.ok();
    assert_eq!(shown["to"]["url"], sink.url(""));
    assert_eq!(reader.items("subscriptions").await, [shown]);
    reader.get("/v1/people/guest/tokens").await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_capability_token_works_in_its_subtree_and_never_answers_a_card() {
    let sink = Sink::start();
    let request = sink.call("POST", "/order");
    let model = Provider::start(move |asked| if asked.is_from("helper") { request.clone() } else { stall() });
    let server = Server::with(&model).allow(&sink).start().await;
    for agent in ["analyst", "helper", "other"] {
        server.agent(agent, json!({})).await;
    }
    let task = server.give("agents/analyst", json!({"goal": "Wait."})).await;
    let other = server.give("agents/other", json!({"goal": "Wait."})).await;
    let issue = async |capability| {
        let issued = task.post("tokens", json!({"capability": capability})).await.ok();
        server.with_token(issued["token"].as_str().unwrap())
    };
    let (agent, reader) = (issue(json!({"max_prompt": 20})).await, issue(json!({"commands": ["read"]})).await);

    let brief = |brief: &str| json!({"agent": "helper", "brief": brief});
    task.by(&reader).post("children", brief("Order.")).await.refused(403, "forbidden");
    assert!(task.by(&agent).post("children", brief(&"long ".repeat(5))).await.status >= 400);
    let child = agent.task(&task.by(&agent).post("children", brief("Order.")).await.ok()["id"]);
    let card = child.card().await;
    child.answer(&card, "approve").await.refused(403, "forbidden");
    child.post("messages", json!({"text": "approve"})).await.ok();
    assert_eq!(child.card().await["id"], card["id"]);
    agent.get(&other.path).await.refused(404, "not_found");
    assert_eq!(reader.items(&format!("{}/children", task.path)).await[0]["id"], child.id);

    child.by(&reader).press("cancel-tree").await.refused(403, "forbidden");
    for _ in 0..2 {
        assert_eq!(child.press("cancel-tree").await.ok()["state"], "stopped");
    }
    assert!(sink.requests().is_empty());

    server.patch("/v1/projects/default", json!({"delegation": false})).await.ok();
    assert!(matches!(task.by(&agent).post("children", brief("Again.")).await.status, 403 | 409));
    task.by(&agent).bar().await;
}
