//! Slack, against a stand-in. Slack's own SDK signs the requests and validates the blocks.

mod refusals;
pub mod sdk;

use deskhand_tests::{slack::*, *};

use self::sdk::*;

const EDITOR: &str = "UEDITOR";
const VIEWER: &str = "UVIEWER";
const STRANGER: &str = "USTRANGER";

/// A server whose channel `desk` is bound.
async fn linked(model: &Provider, mode: &str) -> (Server, Slack) {
    let slack = Slack::start().await;
    let server = slack.setup(model, mode).start().await;
    bind_desk(&server).await;
    (server, slack)
}

async fn bind_desk(server: &Api) {
    server.agent("lead", json!({})).await;
    for member in ["analyst", "writer"] {
        server.agent(member, json!({"tools": {"write_file": "ask"}})).await;
    }
    server.put("channels/desk", json!({"lead": "lead", "members": ["analyst", "writer"]})).await.ok();
    for (person, user) in [("editor", EDITOR), ("viewer", VIEWER)] {
        server.person(person, person).await;
        server.put(&format!("/v1/people/{person}/slack"), json!({"user": user})).await.ok();
    }
    server.put(&format!("slack-channels/{CHANNEL}"), json!({"channel": "desk"})).await.ok();
}

/// Each member writes a file, with `content` in it, and reports.
fn team(content: fn(&str) -> String) -> Provider {
    Provider::start(move |request| {
        let member = if request.is_from("analyst") { "analyst" } else { "writer" };
        let each = |field: &str, value: &str| ["analyst", "writer"].map(|name| json!({"member": name, field: value}));
        match request.is_from("lead") {
            true if !request.has_called("assign") => call("assign", json!({"assignments": each("brief", "Look")})),
            true if !request.has_called("review") => call("review", json!({"verdicts": each("verdict", "accept")})),
            true => finish("Both agree."),
            false if request.has_called("write_file") => finish(&format!("Findings of {member}.")),
            false => call("write_file", json!({"path": format!("{member}.md"), "content": content(member)})),
        }
    })
}

async fn said(server: &Api, words: &str) -> Vec<Value> {
    let messages = server.items("channels/desk/messages").await.into_iter();
    messages.filter(|message| message["text"].as_str().unwrap().contains(words)).collect()
}

#[tokio::test]
async fn a_team_runs_from_a_command_to_its_summary_under_one_bar() {
    let model = team(|member| format!("By {member}"));
    let (server, slack) = linked(&model, "http").await;
    let given = command(EDITOR, "--budget 500 Compare P&amp;L in <http://notes.md|notes.md>");
    send(&server, &given).await;
    send(&server, &given).await;

    let bar = slack.shows("Approve all").await;
    let card = slack.shows("By writer").await;
    assert_eq!(card["thread_ts"], bar["ts"]);
    assert!(
        bar["blocks"].to_string().contains(" of 500 credits ($0.") && bar["blocks"].to_string().contains(" of $5.00)")
    );
    send(&server, &click(EDITOR, &bar, "Approve all")).await;
    let done = slack.shows("Task done").await;
    slack.shows("sums up").await;
    until("both cards to close", || slack.showing("Approved by editor").len() == 2).await;

    assert_eq!((&done["ts"], slack.top_level().len()), (&bar["ts"], 1));
    for (words, count) in [("briefs", 2), ("Findings of", 2), ("Accepted the report", 2), ("sums up", 1)] {
        assert_eq!(slack.showing(words).len(), count, "{words}");
    }
    let tasks = server.items("tasks").await;
    let given = json!([tasks.len(), tasks[0]["goal"], tasks[0]["runner"], tasks[0]["credits"]["budget"]]);
    assert_eq!(given, json!([1, "Compare P&L in notes.md", "editor", 500]));
    let page = format!("{}/#/default/tasks/{}", server.url(), tasks[0]["id"].as_str().unwrap());
    assert_eq!(button(&done, "Summary")["url"], page);
    assert_eq!(server.get("files/writer.md").await.text, "By writer");

    send(&server, &click(EDITOR, &card, "Deny")).await;
    assert_eq!(slack.whispers("Card ").await, EDITOR);
    check_all(&slack);
}

#[tokio::test]
async fn a_button_answers_only_the_cards_that_it_was_shown_with() {
    let write = |path: &str| call("write_file", json!({"path": path, "content": "Words"}));
    let assignments = ["analyst", "writer"].map(|name| json!({"member": name, "brief": "Look"}));
    let model = Provider::start(move |request| match request.is_from("lead") {
        true => call("assign", json!({"assignments": assignments})),
        false => write(if request.has_called("write_file") { "second.md" } else { "first.md" }),
    });
    let (server, slack) = linked(&model, "http").await;
    send(&server, &command(EDITOR, "Write")).await;
    let (before, card) = (slack.shows("Approve all").await, slack.shows("first.md").await);
    let shown = button(&before, "Approve all");
    assert_eq!(shown["confirm"]["text"]["text"].as_str().unwrap().matches("wants to run write_file").count(), 2);
    send(&server, &click(EDITOR, &before, "Approve all")).await;
    let after = eventually("the next two cards", async || {
        let now = button(&slack.showing("Approve all").pop()?, "Approve all");
        (now["value"] != shown["value"]).then_some(now)
    });
    assert_ne!(after.await["action_id"], shown["action_id"]);

    send(&server, &click(EDITOR, &before, "Approve all")).await;
    send(&server, &click(EDITOR, &card, "Approve")).await;
    assert_eq!(server.items("tasks").await[0]["cards"].as_array().unwrap().len(), 2);
    assert_eq!(server.get("files/second.md").await.status, 404);
    check_all(&slack);
}

#[tokio::test]
async fn a_card_that_does_not_fit_can_be_denied_but_not_approved() {
    let model = team(|member| if member == "writer" { "long ".repeat(3000) } else { "```short".into() });
    let (server, slack) = linked(&model, "http").await;
    send(&server, &command(EDITOR, "Write")).await;
    let (long, short) = (slack.shows("long long").await, slack.shows("u0060short").await);
    let bar = slack.shows("2 cards").await;
    assert!(button(&long, "Approve").is_null() && button(&bar, "Approve all").is_null());

    send(&server, &event("message", EDITOR, &bar["ts"], "@analyst be brief")).await;
    send(&server, &click(EDITOR, &long, "Deny")).await;
    send(&server, &click(EDITOR, &short, "Approve")).await;
    slack.shows("Denied by editor").await;
    assert!(model.request_where(|request| request.mentions("be brief")).await.is_from("analyst"));
    assert_eq!(server.get("files/writer.md").await.status, 404);
    check_all(&slack);
}

#[tokio::test]
async fn only_a_fresh_signed_request_from_an_editor_changes_anything() {
    let model = Provider::script([stall()]);
    let (server, slack) = linked(&model, "http").await;
    let (good, other) = (body(&command(EDITOR, "Forged")), body(&command(EDITOR, "Other")));
    for (secret, age, signed) in [("wrong", 0, &good), (SECRET, 400, &good), (SECRET, -400, &good), (SECRET, 0, &other)]
    {
        send_signed(&server, secret, age, signed, &good).await.refused(401, "unauthenticated");
    }
    server.post("/v1/slack", json!({})).await.refused(401, "unauthenticated");
    assert_eq!(send(&server, &json!({"type": "url_verification", "challenge": "abc"})).await["challenge"], "abc");

    let mut elsewhere = command(EDITOR, "Forged");
    elsewhere["channel_id"] = json!("C2");
    let refused = [
        (command(STRANGER, "Forged"), "not linked"),
        (command(VIEWER, "Forged"), "editor role"),
        (elsewhere, "not bound"),
        (command(EDITOR, ""), "goal is missing"),
    ];
    for (request, why) in refused {
        let answer = send(&server, &request).await;
        assert!(answer["response_type"] == "ephemeral" && answer["text"].as_str().unwrap().contains(why), "{answer}");
    }
    assert_eq!(server.items("channels/desk/messages").await, [] as [Value; 0]);

    let task = server.give("channels/desk", json!({"goal": "Given in the console"})).await;
    let bar = slack.shows("Given in the console").await;
    for (user, why) in [(STRANGER, "not linked"), (VIEWER, "editor role")] {
        send(&server, &click(user, &bar, "Stop")).await;
        send(&server, &event("message", user, &bar["ts"], "Forged")).await;
        assert_eq!(slack.whispers(why).await, user);
    }
    server.put("channels/other", json!({"lead": "lead", "members": ["analyst"]})).await.ok();
    server.put("slack-channels/C2", json!({"channel": "other"})).await.ok();
    let mut misplaced = click(EDITOR, &bar, "Stop");
    misplaced["channel"]["id"] = json!("C2");
    send(&server, &misplaced).await;
    slack.whispers("not in the channel").await;
    assert!(task.bar().await["state"] == "working" && said(&server, "Forged").await.is_empty());

    assert_eq!(button(&bar, "Stop")["confirm"]["title"]["text"], "Stop the whole team?");
    send(&server, &click(EDITOR, &bar, "Stop")).await;
    task.reaches("stopped").await;
    assert!(button(&slack.shows("*Stopped*").await, "Stop").is_null());
    check_all(&slack);
}

#[tokio::test]
async fn a_reply_is_one_note_however_often_it_arrives_and_a_mention_is_answered_in_its_thread() {
    let loud = format!("**Hi** <!channel> @here [bank](https://example.com/x)\n\n{}", "<&>é😀".repeat(900));
    let choices = json!([{"text": "Ask <!everyone>"}, {"text": "Wait"}]);
    let offer = call("offer_choices", json!({"summary": "Closed <!here>", "choices": choices}));
    let model = Provider::script([say(loud), offer]);
    let (server, slack) = linked(&model, "http").await;
    send(&server, &event("message", EDITOR, &Value::Null, "Chatter")).await;
    send(&server, &event("message", EDITOR, &json!("1.2"), "Chatter")).await;
    let mention =
        event("app_mention", EDITOR, &Value::Null, "<@UBOT> hello to <@UVIEWER>, see <https://example.com/a|a>");
    send(&server, &mention).await;
    let answer = slack.shows("*Hi* &lt;!channel&gt; @here bank (<https://example.com/x>)").await;
    assert_eq!(answer["thread_ts"], mention["event"]["ts"]);
    assert_eq!(said(&server, "hello").await[0]["text"], "hello to viewer, see a (https://example.com/a)");

    send(&server, &command(EDITOR, "--ask Look")).await;
    let bar = slack.shows("Needs your call").await;
    send(&server, &click(EDITOR, &bar, "B")).await;
    slack.shows("Working on the task").await;
    send(&server, &click(EDITOR, &bar, "A")).await;
    slack.whispers("moved on").await;

    let mut reply = event("message", EDITOR, &bar["ts"], "<@UBOT> use euros");
    send(&server, &reply).await;
    send(&server, &reply).await;
    reply["event"]["type"] = json!("app_mention");
    send(&server, &reply).await;
    let mut echo = event("message", EDITOR, &bar["ts"], "Chatter");
    echo["event"]["bot_id"] = json!("B1");
    send(&server, &echo).await;
    let notes = said(&server, "use euros").await;
    assert_eq!(json!([notes.len(), notes[0]["author"], notes[0]["rule"]]), json!([1, "editor", "reply"]));
    assert!(said(&server, "Chatter").await.is_empty());

    server.say("channels/desk", "From the console").await;
    assert_eq!(slack.shows("From the console").await["thread_ts"], bar["ts"]);
    assert!(slack.showing("use euros").is_empty());
    check_all(&slack);
}

#[tokio::test]
async fn a_reply_that_no_task_can_take_is_reported_to_its_writer() {
    let model = Provider::script([finish("Nothing to do."), stall()]);
    let (server, slack) = linked(&model, "http").await;
    send(&server, &command(EDITOR, "First")).await;
    let old = slack.shows("Task done").await;
    send(&server, &command(EDITOR, "Second")).await;
    slack.shows("Second").await;
    until("the old bar to lose its buttons", || slack.showing("Clear").is_empty()).await;

    server.put("channels/desk", json!({"members": ["analyst"]})).await.ok();
    send(&server, &event("message", EDITOR, &old["ts"], "More")).await;
    assert_eq!(slack.whispers("not delivered").await, EDITOR);
}

#[test]
fn the_sdk_refuses_a_section_that_is_too_long() {
    let section = json!({"type": "section", "text": {"type": "mrkdwn", "text": "a".repeat(3001)}});
    assert!(sdk(json!({"blocks": [section]})).as_str().unwrap().contains("3000"));
}

#[tokio::test]
async fn a_crash_or_a_failed_post_neither_loses_nor_doubles_a_message() {
    let (model, gate) = (Provider::script([stall()]), Gate::new());
    let (mut server, slack) = linked(&model, "http").await;
    slack.seen.lock().mishaps.extend([Mishap::RateLimited, Mishap::Hangs(gate.clone())]);
    let given = command(EDITOR, "Outlive a crash");
    send(&server, &given).await;
    gate.reached().await;
    server.restart().await;
    send(&server, &given).await;

    slack.seen.lock().mishaps.push_back(Mishap::FailsAfterPosting);
    server.say("channels/desk", "First note").await;
    server.say("channels/desk", "Second note").await;
    slack.shows("Second note").await;
    server.restart().await;
    let bar = slack.shows("Outlive a crash").await;
    send(&server, &event("message", EDITOR, &bar["ts"], "Still here")).await;
    send(&server, &command(EDITOR, "stop")).await;
    assert_eq!(slack.shows("*Stopped*").await["ts"], bar["ts"]);
    let counts = ["Outlive a crash", "First note", "Second note"].map(|words| slack.showing(words).len());
    assert_eq!((counts, said(&server, "Still here").await.len()), ([1, 1, 1], 1));
}

#[tokio::test]
async fn any_node_takes_a_reply_and_another_takes_over_the_bar() {
    let (model, slack, nats) = (Provider::script([stall()]), Slack::start().await, nats::Nats::start());
    let setup = slack.setup(&model, "http").log(&nats.url()).config("[server]\ngrace = \"0s\"");
    let mut first = setup.clone().start().await;
    bind_desk(&first).await;
    send(&first, &command(EDITOR, "Change hands")).await;
    let bar = slack.shows("Change hands").await;
    let second = setup.start().await;
    send(&second, &event("message", EDITOR, &bar["ts"], "In euros")).await;
    assert_eq!(said(&second, "In euros").await.len(), 1);

    first.terminate().await;
    send(&second, &click(EDITOR, &bar, "Stop")).await;
    assert_eq!((&slack.shows("*Stopped*").await["ts"], slack.top_level().len()), (&bar["ts"], 1));
}

#[tokio::test]
async fn a_node_that_wakes_after_another_has_taken_over_has_nothing_posted_again() {
    let (model, slack, nats) = (Provider::script([stall()]), Slack::start().await, nats::Nats::start());
    let config = "[server]\ngrace = \"0s\"\n[cluster]\ntake_over = \"2s\"";
    let (setup, gate) = (slack.setup(&model, "http").log(&nats.url()).config(config), Gate::new());
    let first = setup.clone().start().await;
    bind_desk(&first).await;
    send(&first, &command(EDITOR, "Change hands")).await;
    slack.shows("Change hands").await;
    let mut second = setup.start().await;
    slack.seen.lock().mishaps.push_back(Mishap::Hangs(gate.clone()));
    first.say("channels/desk", "First note").await;
    gate.reached().await;
    first.signal("STOP");
    gate.open();

    second.say("channels/desk", "Second note").await;
    slack.shows("Second note").await;
    first.signal("CONT");
    second.terminate().await;
    first.say("channels/desk", "Third note").await;
    slack.shows("Third note").await;
    assert_eq!(["Change hands", "First note", "Second note"].map(|words| slack.showing(words).len()), [1; 3]);
}

#[tokio::test]
async fn messages_reach_slack_after_a_clock_that_ran_ahead_is_put_right() {
    let (model, slack) = (Provider::script([stall()]), Slack::start().await);
    let mut server = slack.setup(&model, "http").flags(&["--test-clock", "2026-01-07T15:00:00Z"]).start().await;
    bind_desk(&server).await;
    server.give("channels/desk", json!({"goal": "Keep time"})).await;
    slack.shows("Keep time").await;
    server.post("/v1/clock", json!({"now": "2026-01-06T15:00:00Z"})).await.ok();
    server.say("channels/desk", "A day earlier").await;
    slack.shows("A day earlier").await;

    // More wait than are kept for Slack.
    slack.seen.lock().refuses = Some(|_, _| Some("service_unavailable"));
    server.post("/v1/clock", json!({"now": "2026-01-05T15:00:00Z"})).await.ok();
    for number in 0..=500 {
        server.say("channels/desk", &format!("Waiting {number:03}")).await;
    }
    server.kill();
    slack.seen.lock().refuses = None;
    server.restart().await;
    slack.shows("Waiting 001").await;
    assert!(slack.showing("Waiting 000").is_empty());
}

#[tokio::test]
async fn socket_mode_takes_the_same_requests_and_reconnects_when_asked() {
    let (gate, looking) = (Gate::new(), say("Looking."));
    let model = Provider::script([looking.after(&gate)]);
    let (server, slack) = linked(&model, "socket").await;
    let mut socket = slack.accept().await;
    let refused = socket.deliver("slash_commands", &command(STRANGER, "Look")).await;
    assert!(refused["payload"]["text"].as_str().unwrap().contains("not linked"));
    socket.deliver("slash_commands", &command(EDITOR, "Look")).await;
    let bar = slack.shows("Working on the task").await;
    gate.reached().await;
    socket.deliver("interactive", &click(EDITOR, &bar, "Pause")).await;
    gate.open();
    let paused = slack.shows("*Paused*").await;

    socket.send(json!({"type": "disconnect", "reason": "refresh_requested"})).await;
    socket.deliver("slash_commands", &command(STRANGER, "Before the next socket is open")).await;
    let (mut old, mut socket) = (socket, slack.accept().await);
    old.deliver("interactive", &click(EDITOR, &paused, "Resume")).await;
    drop(old);
    slack.shows("Working on the task").await;
    socket.deliver("events_api", &event("message", EDITOR, &bar["ts"], "In euros")).await;
    assert_eq!(said(&server, "In euros").await.len(), 1);
    socket.deliver("slash_commands", &command(EDITOR, "status")).await;
    slack.shows("no budget: Look").await;

    let signed = body(&command(EDITOR, "stop"));
    send_signed(&server, SECRET, 0, &signed, &signed).await.refused(404, "not_found");
    check_all(&slack);
}

#[tokio::test]
async fn doctor_names_a_bad_token_and_a_channel_that_the_app_is_not_in() {
    let model = Provider::start(|_| say("OK"));
    let (mut server, slack) = linked(&model, "socket").await;
    server.put("slack-channels/C2", json!({"channel": "desk"})).await.ok();
    let findings = async |server: &Server| {
        let diagnosis = server.post("/v1/doctor", json!({})).await.ok();
        let checks = diagnosis["checks"].as_array().unwrap().iter();
        let checks = checks.filter(|check| check["name"].as_str().unwrap().starts_with("slack"));
        checks.map(|check| json!([check["name"], check["status"]])).collect::<Value>()
    };
    let expected =
        [["slack", "ok"], ["slack socket", "ok"], ["slack channel C1", "ok"], ["slack channel C2", "failed"]];
    assert_eq!(findings(&server).await, json!(expected));

    server.setup = server.setup.clone().env("SLACK_BOT_TOKEN", "xoxb-revoked");
    server.restart().await;
    assert_eq!(findings(&server).await, json!([["slack", "failed"]]));
    assert!(!server.output().contains("xoxb-") && !server.output().contains("xapp-"));
    let unset = slack.setup(&model, "http").env("SLACK_SIGNING_SECRET", "").fails().await;
    assert!(unset.stderr.contains("SLACK_SIGNING_SECRET"), "{unset:?}");
}
