//! What a model is sent for each purpose, against the snapshots in `tests/prompts`.
//!
//! After changing a template or a tool's description, run this with `DESKHAND_SAVE_PROMPTS=1` and read the difference.

use std::{collections::BTreeMap, env, fs};

use deskhand_tests::*;

use crate::{
    manual::root,
    tasks::{ANALYST, work},
    teams::{DESK, PAIR, desk, one_round},
};

const GOAL: &str = "notes/acme.md explains today's fall in ACME";

fn script(request: &Request) -> Reply {
    let plan = json!({"title": "Audit", "markdown": "Check the totals.", "steps": ["Read", "Add up"]});
    match () {
        () if !request.may_call => say("A sample summary."),
        () if request.mentions("task:\nUse up the budget") => work(request.step).tokens(4000, 9000),
        () if request.mentions("task:\nFill the window") && !request.mentions("A sample summary.") => {
            work(request.step).tokens(127_000, 10)
        }
        () if request.offers("assign") => one_round(request, &PAIR[..1]),
        () if request.offers("save_plan") => call("save_plan", plan),
        () if request.offers("route") => call("route", json!({"session": "agents/bear"})),
        () if request.offers("set_requirements") => call("give_up", json!({"summary": "A sample.", "needs": "data"})),
        () if request.offers("finish") => finish("A sample result."),
        () => say("A sample reply."),
    }
}

fn render(request: &Request) -> String {
    let mut text = format!("## System\n\n{}\n\n## Tools\n\n{}\n", request.system, request.tools.join(", "));
    for entry in &request.entries {
        text += &format!("\n## {:?}\n\n{}\n", entry.role, [entry.text.clone(), entry.tools.join(", ")].concat());
    }
    // The clock runs on while the test does.
    let is_time = |word: &str| {
        word.contains(':') && (word.starts_with("2026-") || word.starts_with(['1', '2']) && word.len() == 5)
    };
    text.split_inclusive([' ', '\n'])
        .map(|word| if is_time(word.trim()) { word.replace(word.trim(), "TIME") } else { word.into() })
        .collect()
}

#[tokio::test]
async fn each_purpose_is_sent_its_snapshot() {
    let model = Provider::start(script);
    let server = desk(Server::with(&model).flags(&["--test-clock", "2026-01-05T15:00:00Z"]), &PAIR).await;
    server.agent("analyst", json!({})).await;
    let mut sent = BTreeMap::new();
    let last = |fits: &dyn Fn(&Request) -> bool| model.requests().into_iter().rfind(|request| fits(request)).unwrap();
    let run = async |session: &str, terms: Value| {
        let task = server.give(session, terms).await;
        task.bar_when(|bar| bar["state"] != "working").await;
        task.press("clear").await.ok();
    };

    for mode in ["goal", "complex", "simple"] {
        run(ANALYST, json!({"goal": GOAL, "budget": 200, "mode": mode})).await;
        sent.insert(mode, last(&|_| true));
    }
    for (purpose, terms) in [
        ("summary", json!({"goal": "Fill the window"})),
        ("closing", json!({"goal": "Use up the budget", "budget": 30})),
    ] {
        run(ANALYST, terms).await;
        sent.insert(purpose, last(&|request| !request.may_call));
    }
    run(DESK, json!({"goal": GOAL, "budget": 200})).await;
    sent.insert("lead", last(&|request| request.is_from("lead")));
    sent.insert("member", last(&|request| request.is_from("bull")));

    server.put("automations/brief", json!({"agent": "bull", "goal": GOAL, "schedule": {"every": "24h"}})).await.ok();
    server.post("automations/brief/run", json!({})).await.ok();
    server.get_when("agents/bull/bar", |bar| bar["state"] == "done").await;
    sent.insert("firing", last(&|_| true));

    for (purpose, session) in [("chat", ANALYST), ("channel_chat", DESK)] {
        server.say(session, "What moved ACME?").await;
        server.hears(session, "A sample reply.").await;
        sent.insert(purpose, last(&|_| true));
    }
    server.post("inbox", json!({"text": "Who covers ACME?"})).await.ok();
    sent.insert("route", last(&|request| request.offers("route")));
    server.say("agents/lead", "/plan new Audit the ledger").await;
    server.hears("agents/lead", "Saved plan").await;
    sent.insert("plan_turn", last(&|request| request.offers("save_plan")));
    for command in ["/plan approve", "/plan execute goal 3"] {
        server.say("agents/lead", command).await;
    }
    sent.insert("plan_run", model.request_where(|request| request.mentions("Carry out the plan")).await);

    let tools = sent.values().flat_map(|request| request.body["tools"].as_array().unwrap());
    let tools = BTreeMap::from_iter(tools.map(|tool| (tool["function"]["name"].as_str().unwrap(), &tool["function"])));
    let tools = ("tools.json".to_owned(), format!("{:#}\n", json!(Vec::from_iter(tools.values()))));
    for (name, text) in sent.iter().map(|(purpose, request)| (format!("{purpose}.txt"), render(request))).chain([tools])
    {
        let file = root().join("tests/prompts").join(name);
        if env::var_os("DESKHAND_SAVE_PROMPTS").is_some() {
            fs::write(&file, &text).unwrap();
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), text, "{} differs from what was sent", file.display());
    }
}
