//! Tool lists that a model API would refuse.

use deskhand_tests::*;

use super::{
    offered,
    stand_in::{StandIn, tool},
};
use crate::tools::{Workbench, has, lacks};

#[tokio::test]
async fn a_schema_is_sent_in_a_form_that_providers_take_and_is_checked_in_full() {
    let text = json!({"type": "string"});
    let either = [json!({"required": ["ticker"]}), json!({"required": ["isin"]})];
    let awkward = json!({
        "name": {"type": "string", "pattern": r"^\p{L}+$"},
        "pair": {"type": "array", "items": [text, text]},
        "list": {"type": "array"},
        "$top": {"type": "integer"},
    });
    let draft = "http://json-schema.org/draft-07/schema#";
    let schemas = [
        ("union", json!({"type": "object", "properties": {"ticker": text}, "anyOf": either})),
        ("awkward", json!({"$schema": draft, "properties": awkward, "required": ["$top"], "not": {"const": {}}})),
        ("flawed", json!({"properties": {"id": {"type": "string", "required": true, "pattern": "("}}})),
        ("endless", json!({"$ref": "#"})),
    ];
    let tools = schemas.map(|(name, schema)| json!({"name": name, "inputSchema": schema}));
    let odd = StandIn::with(tools.into_iter().chain(["bare", "bare", "bare"].map(tool)));
    let bench = Workbench::start(json!({"tools": {"odd__*": "allow"}}), |it| it.config(odd.on_stdio("odd"))).await;
    offered(&bench, "odd__bare").await;

    let request = bench.model.requests().pop().unwrap();
    let sent = |name: &str| {
        request.body["tools"][request.tools.iter().position(|tool| tool == name).unwrap()]["function"].clone()
    };
    let object = |properties| json!({"type": "object", "properties": properties});
    assert_eq!(sent("odd__bare")["parameters"], object(json!({})));
    assert_eq!(sent("odd__union")["parameters"], object(json!({"ticker": text})));
    assert_eq!(sent("odd__union")["description"], "Give isin, or ticker.");
    let plain = json!({
        "name": {"type": "string", "description": r"(pattern: ^\p{L}+$)"},
        "pair": {"type": "array", "items": text},
        "list": {"type": "array", "items": {}},
    });
    assert_eq!(sent("odd__awkward")["parameters"], object(plain));
    assert_eq!(sent("odd__awkward")["description"], r#"It also needs "$top": {"type":"integer"}"#);

    lacks(&bench.call("odd__union", json!({})).await, "Ran");
    has(&bench.call("odd__union", json!({"isin": "US1"})).await, r#"Ran union {"isin": "US1"}"#);
    has(&bench.call("odd__awkward", json!({"$top": 1, "name": "4"})).await, "does not match");
    has(&bench.call("odd__awkward", json!({"$top": 1, "name": "é"})).await, r#"Ran awkward {"$top": 1"#);
    has(&bench.call("odd__flawed", json!({"id": "a"})).await, "Ran flawed");
    has(&bench.call("odd__endless", json!({})).await, "Ran endless");
}

fn indirect(name: &str, arguments: Value) -> Reply {
    call("call_tool", json!({"name": name, "arguments": arguments}))
}

#[tokio::test]
async fn tools_beyond_a_requests_room_are_found_and_called_under_their_own_policy() {
    let schema = json!({"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]});
    let order = json!({"name": "order", "description": "Buys shares.", "inputSchema": schema});
    let big = StandIn::with((0..150).map(|number| tool(&format!("r{number}"))).chain([order]));
    let small = StandIn::with([tool("ping")]);
    let policies = json!({"big__r7": "allow", "big__r8": "deny", "delegate": "allow", "notify_user": "allow"});
    let config = big.on_stdio("big") + &small.on_stdio("small");
    let bench = Workbench::start(json!({"tools": policies}), |setup| setup.config(config)).await;
    offered(&bench, "small__ping").await;
    offered(&bench, "call_tool").await;
    let request = bench.model.requests().pop().unwrap();
    assert!(request.offers("big__r7") && request.offers("read_file") && !request.offers("big__order"));

    let [found, named, all, denied, misfit, astray, own] = bench
        .calls([
            call("find_tools", json!({"query": "buy shares"})),
            call("find_tools", json!({"query": "r14"})),
            call("find_tools", json!({})),
            indirect("big__r8", json!({})),
            indirect("big__order", json!({"size": "many"})),
            call("call_tool", json!({"name": "big__r7", "size": 1})),
            indirect("finish", json!({"summary": "Early."})),
        ])
        .await;
    has(&found, &schema.to_string());
    has(named.lines().nth(1).unwrap(), r#""big__r14""#);
    assert_eq!(all.lines().filter(|line| line.starts_with("big__")).count(), 149);
    lacks(&all, "big__r8:");
    has(&denied, "The policy denies big__r8");
    has(&misfit, "is not of type");
    has(&astray, "takes only name");
    has(&own, "Call other tools directly");

    let task = bench.give([indirect("big__order", json!({"size": 5}))]).await;
    let card = task.card().await;
    assert_eq!((&card["tool"], &card["arguments"]), (&json!("big__order"), &json!({"size": 5})));
    task.answer(&card, "approve").await.ok();
    task.reaches("done").await;
    has(&bench.model.requests().pop().unwrap().news(), r#"Ran order {"size": 5}"#);
    let timeline = bench.server.items(&format!("{}/timeline", task.path)).await;
    assert!(timeline.iter().any(|entry| entry["tool"] == "big__order" && entry["status"] == "ok"), "{timeline:?}");
    assert!(bench.model.requests().iter().all(|request| request.tools.len() <= 128));
}
