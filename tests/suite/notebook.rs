//! Work items, decisions and plans.

use deskhand_tests::*;

const ANALYST: &str = "agents/analyst";

async fn server(model: &Provider) -> Server {
    let server = Server::start(model).await;
    server.agent("analyst", json!({})).await;
    server
}

fn plan_text(title: &str) -> Value {
    json!({"title": title, "markdown": "Check the totals twice.", "steps": ["Read the ledger", "Add it up"]})
}

fn path(kind: &str, entry: &Value) -> String {
    format!("{ANALYST}/{kind}/{}", entry["id"].as_str().unwrap())
}

async fn approved_plan(server: &Server) -> String {
    let plan = path("plans", &server.post("agents/analyst/plans", plan_text("Audit")).await.ok());
    server.post(&format!("{plan}/approve"), json!({"revision": 1})).await.ok();
    plan
}

async fn plan_turn(server: &Server, prompt: &str) -> Value {
    let turn = server.post("agents/analyst/plan-turns", json!({"prompt": prompt})).await.ok();
    server.get(&(path("plan-turns", &turn) + "?wait=60s")).await.ok()["outcome"].clone()
}

async fn plan_card(server: &Server) -> (Task, Value) {
    let waiting = server.get_when("agents/analyst/planning", |planning| planning["cards"][0].is_object()).await;
    let task = server.task(&waiting["cards"][0]["id"]);
    let card = task.card().await;
    (task, card)
}

#[tokio::test]
async fn records_belong_to_one_session_and_need_an_editor() {
    let model = Provider::script([]);
    let server = server(&model).await;
    server.agent("other", json!({})).await;
    let item = server.post_once("agents/analyst/items", "key", json!({"title": "Call back"})).await.ok();
    assert_eq!(server.post_once("agents/analyst/items", "key", json!({"title": "Call back"})).await.ok(), item);
    server.post("agents/analyst/items", json!({"title": "File it"})).await.ok();
    let changed = server.patch(&path("items", &item), json!({"status": "blocked"})).await.ok();
    assert_eq!((&changed["title"], &changed["status"]), (&json!("Call back"), &json!("blocked")));
    assert_eq!(server.items("agents/analyst/items?status=blocked").await, [changed]);
    let first_page = server.get("agents/analyst/items?limit=1").await.ok();
    let rest = server.items(&format!("agents/analyst/items?cursor={}", first_page["next"].as_str().unwrap())).await;
    assert_eq!((&first_page["items"][0]["title"], &rest[0]["title"]), (&json!("File it"), &json!("Call back")));

    let elsewhere = |path: String| path.replace("analyst", "other");
    server.patch(&elsewhere(path("items", &item)), json!({"status": "completed"})).await.refused(404, "not_found");
    let plan = approved_plan(&server).await;
    server.post(&elsewhere(plan + "/discard"), json!({"revision": 2})).await.refused(404, "not_found");
    server.post("agents/nobody/items", json!({"title": "x"})).await.refused(404, "not_found");
    let viewer = server.person("guest", "viewer").await;
    viewer.post("agents/analyst/items", json!({"title": "x"})).await.refused(403, "forbidden");
}

#[tokio::test]
async fn an_agent_keeps_records_and_active_decisions_reach_later_turns() {
    let euros = json!({"title": "Currency", "text": "Quote in euros."});
    let model = Provider::script([
        call("record_decision", euros.clone()).and_call("add_work_item", json!({"title": "Convert prices"})),
        call("record_decision", euros).and_call("list_work_items", json!({})),
        finish("Recorded."),
        finish("Again."),
    ]);
    let server = Server::start(&model).await;
    let tools = json!({"record_decision": "allow", "add_work_item": "allow", "list_work_items": "allow"});
    server.agent("analyst", json!({"tools": tools})).await;
    server.give(ANALYST, json!({"goal": "Settle the currency"})).await.reaches("done").await;
    let news = model.request(2).await.news();
    assert!(news.contains("has this title") && news.contains("Convert prices"), "{news}");

    let old = server.items("agents/analyst/decisions").await.remove(0);
    let dollars = json!({"title": "Currency", "text": "Quote in dollars.", "supersedes": old["id"]});
    let new = server.post("agents/analyst/decisions", dollars).await.ok();
    assert_eq!(server.get(&path("decisions", &old)).await.ok()["superseded_by"], new["id"]);
    let passing = server.cli(&["decision", "add", "analyst", "Tone", "Be jolly.", "--json"]).await.json();
    server.cli(&["decision", "archive", "analyst", passing["id"].as_str().unwrap()]).await.ok();
    server.give(ANALYST, json!({"goal": "Quote a price"})).await.reaches("done").await;
    let later = model.request(3).await;
    assert!(later.mentions("Quote in dollars.") && !later.mentions("Quote in euros.") && !later.mentions("jolly"));
}

#[tokio::test]
async fn a_plan_turn_cannot_touch_and_saves_once() {
    let model = Provider::script([
        call("write_file", json!({"path": "a.md", "content": "A"})),
        call("save_plan", json!({"title": "No steps", "markdown": "x", "steps": []})),
        call("save_plan", plan_text("First")).and_call("save_plan", plan_text("Second")),
        say("Here is a shorter one."),
        call("save_plan", plan_text("Shorter")),
        say("I would rather talk."),
        call("read_file", json!({"path": "a.md"})),
        say("Still talking."),
    ]);
    let server = server(&model).await;
    let saved = plan_turn(&server, "Plan an audit").await["saved"].clone();
    let first = model.request(0).await;
    assert!(first.offers("read_file") && !first.offers("write_file") && !first.offers("finish"));
    assert!(model.request(2).await.news().contains("steps"));
    server.get("files/a.md").await.refused(404, "not_found");
    let plans = server.items("agents/analyst/plans").await;
    assert_eq!((plans.len(), &plans[0]["title"], &plans[0]["prompt"]), (1, &json!("First"), &json!("Plan an audit")));

    assert_eq!(plan_turn(&server, "Shorter").await["saved"], json!({"plan": saved["plan"], "revision": 2}));
    assert!(model.request(3).await.mentions("Check the totals twice."));
    assert!(plan_turn(&server, "Shorter still").await["failed"].is_string());
    let revisions = server.items(&(path("plans", &plans[0]) + "/revisions")).await;
    assert_eq!(revisions.iter().map(|plan| &plan["title"]).collect::<Vec<_>>(), ["First", "Shorter"]);
    assert!(model.requests().len() <= 8 && model.request(6).await.news().contains("save_plan"));
    assert!(server.items("agents/analyst/items").await.is_empty());
}

#[tokio::test]
async fn racing_executions_start_one_task_whose_tool_calls_still_ask() {
    let sink = Sink::start();
    let model = Provider::script([sink.call("POST", "/order")]);
    let server = Server::with(&model).allow(&sink).start().await;
    server.agent("analyst", json!({})).await;
    let plan = approved_plan(&server).await;
    server.patch(&plan, json!({"revision": 2, "title": "Late"})).await.refused(409, "wrong_state");
    let execute = format!("{plan}/execute");
    server.post(&execute, json!({"revision": 1, "as": "direct"})).await.refused(409, "stale_revision");
    assert!(server.post(&execute, json!({"revision": 2, "as": "goal", "turns": 51})).await.invalid().contains("50"));

    let racers = (0..8).map(|_| server.post(&execute, json!({"revision": 2, "as": "goal"})));
    let (won, lost): (Vec<_>, Vec<_>) =
        futures_util::future::join_all(racers).await.into_iter().partition(|it| it.status == 200);
    assert!(won.len() == 1 && lost.iter().all(|answer| answer.status == 409));
    let task = server.task(&won[0].json["task"]);
    assert_eq!(task.card().await["tool"], "http_request");
    assert!(model.request(0).await.mentions("Read the ledger") && sink.requests().is_empty());

    let second = approved_plan(&server).await;
    server.post(&format!("{second}/execute"), json!({"revision": 2, "as": "direct"})).await.refused(409, "busy");
    assert_eq!(server.get(&second).await.ok()["status"], "approved");
    task.press("stop").await.ok();
    assert_eq!(server.get(&plan).await.ok()["status"], "executed");
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn a_plan_goes_from_chat_to_a_bounded_task_that_keeps_its_turns_through_a_restart() {
    let write = |path: &str| call("write_file", json!({"path": path, "content": "x"}));
    let model = Provider::script([
        call("save_plan", plan_text("Audit")),
        write("1.md"),
        say("One turn is over."),
        stall(),
        write("2.md"),
        say("Two turns are over."),
    ]);
    let mut server = server(&model).await;
    let exchange = async |text, answer| {
        server.say(ANALYST, text).await;
        server.hears(ANALYST, answer).await;
    };
    let refusal = async |text| server.post("agents/analyst/messages", json!({"text": text})).await;
    refusal("/plan approve").await.refused(409, "no_plan_selected");
    exchange("/plan new", "Planning is on").await;
    exchange("An audit, please", "revision 1").await;
    exchange("/plan off", "Planning is off").await;
    exchange("/plans", "Audit (selected)").await;
    refusal("/plan execute direct").await.refused(409, "wrong_state");
    exchange("/plan approve", "is approved").await;
    exchange("/plan execute goal 2", "is running as task").await;
    assert_eq!(server.get("agents/analyst/planning").await.ok()["selected"], Value::Null);

    model.request(3).await;
    server.restart().await;
    let task = server.task(&server.items("agents/analyst/plans").await[0]["task"]);
    task.reaches("stuck").await;
    assert_eq!(model.requests().len(), 6);
}

#[tokio::test]
async fn the_card_of_a_plan_revises_it_and_then_runs_it() {
    let model = Provider::script([
        call("save_plan", plan_text("Audit")),
        call("save_plan", plan_text("Short audit")),
        finish("Audited."),
    ]);
    let mut server = server(&model).await;
    let plan = server.cli(&["plan", "new", "analyst", "Plan an audit", "--json"]).await.json();
    let (task, card) = plan_card(&server).await;
    assert_eq!(
        (&card["kind"], &card["options"]),
        (&json!("plan"), &json!(["revise_in_chat", "run_once", "run_as_goal"]))
    );
    assert_eq!(task.bar().await["goal"], format!("Decide on the plan: {}", card["title"].as_str().unwrap()));
    let revise = json!({"cards": [card["id"]], "decision": "deny", "option": "revise_in_chat", "reason": "Shorter"});
    task.post("cards", revise).await.ok();
    server.get_when(&path("plans", &plan), |plan| plan["revision"] == 2).await;
    task.reaches("done").await;

    server.restart().await;
    let (task, card) = plan_card(&server).await;
    task.post("cards", json!({"cards": [card["id"]], "decision": "approve", "option": "run_once"})).await.ok();
    let plan = server.get_when(&path("plans", &plan), |plan| plan["status"] == "executed").await;
    server.get_when(&format!("/v1/tasks/{}", plan["task"].as_str().unwrap()), |bar| bar["state"] == "done").await;
    assert_eq!((&plan["title"], &plan["changed_by"]), (&json!("Short audit"), &json!("owner")));
}

#[tokio::test]
async fn goal_resume_goes_on_with_the_turns_that_a_plans_task_had_left() {
    let gate = Gate::default();
    let write = call("write_file", json!({"path": "1.md", "content": "x"}));
    let model = Provider::script([write, say("One turn is over.").after(&gate), finish("Audited.")]);
    let server = server(&model).await;
    server.agent("other", json!({})).await;
    let run = json!({"revision": 2, "as": "goal", "turns": 3});
    let plan = server.post(&(approved_plan(&server).await + "/execute"), run).await.ok();
    let task = server.task(&plan["task"]);
    gate.reached().await;
    task.press("pause").await.ok();
    gate.open();
    task.reaches("paused").await;

    let resume = async |session: &str, id: &Value| {
        let text = format!("/goal resume {}", id.as_str().unwrap());
        server.post(&format!("{session}/messages"), json!({"text": text})).await
    };
    resume("agents/other", &plan["task"]).await.refused(404, "not_found");
    resume(ANALYST, &json!("soon")).await.invalid();
    resume(ANALYST, &plan["id"]).await.ok();
    server.hears(ANALYST, "with 2 turn(s) left").await;
    task.reaches("done").await;
    resume(ANALYST, &plan["task"]).await.refused(409, "wrong_state");
}

#[tokio::test]
async fn plans_and_items_are_kept_from_the_command_line() {
    let model = Provider::script([finish("Audited.")]);
    let server = server(&model).await;
    std::fs::write(server.folder().join("plan.md"), "Check\r\ntwice.").unwrap();
    let cli = async |line: String| server.cli(&line.split(' ').collect::<Vec<_>>()).await;
    let run = async |line: String| cli(line + " --json").await.json();
    let named = |entry: Value| format!("analyst {}", entry["id"].as_str().unwrap());
    let write = "plan write analyst Audit plan.md --step Read --step Add";
    let (plan, spare) = (named(run(write.into()).await), named(run(write.into()).await));

    let edited = run(format!("plan edit {plan} -r 1 --title Review")).await;
    assert_eq!((&edited["markdown"], &edited["steps"]), (&json!("Check\ntwice."), &json!(["Read", "Add"])));
    assert_eq!(cli(format!("plan edit {plan} -r 1 --step Skim")).await.code, Some(1));
    assert_eq!(cli(format!("plan edit {plan} -r 2")).await.code, Some(2));
    assert_eq!(cli(format!("plan revisions {plan}")).await.ok().lines().count(), 3);
    let selected = run(format!("plan use {plan}")).await;
    assert_eq!(server.get("agents/analyst/planning").await.ok()["selected"], selected["id"]);
    assert_eq!(run(format!("plan discard {spare} -r 1")).await["status"], "discarded");
    assert_eq!(run("plan list analyst --status draft".into()).await["items"], json!([selected]));
    run(format!("plan approve {plan} -r 2")).await;
    server.task(&run(format!("plan execute {plan} -r 3 direct")).await["task"]).reaches("done").await;
    assert!(cli(format!("plan show {plan}")).await.ok().contains("revision 4, executed, as task"));

    let item = named(run("item add analyst Call --description Today".into()).await);
    assert_eq!(cli(format!("item set {item}")).await.code, Some(2));
    let changed = run(format!("item set {item} --status blocked --title Write")).await;
    assert_eq!(json!([changed["title"], changed["description"]]), json!(["Write", "Today"]));
    assert_eq!(run(format!("item show {item}")).await, changed);
    assert_eq!(run("item list analyst --status blocked".into()).await["items"], json!([changed]));
}
