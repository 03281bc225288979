//! Simple and complex modes, limits and progress, against a scripted model that tries to break each rule.

mod sign_off;

use deskhand_tests::*;

const ANALYST: &str = "agents/analyst";

fn require(status: &str) -> Reply {
    let entry =
        json!({"dimension": "length", "requirement": "Under 200 words", "done_when": "Counted", "status": status});
    call("set_requirements", json!({"requirements": [entry]}))
}

fn todos(list: &[(&str, &str)]) -> Reply {
    let todo = |(at, (phase, status))| json!({"phase": phase, "content": format!("Todo {at}"), "status": status});
    call("update_todos", json!({"todos": list.iter().copied().enumerate().map(todo).collect::<Vec<_>>()}))
}

/// Begins and completes a Verify todo after `earlier` completed ones.
fn verify(earlier: usize) -> [Reply; 2] {
    ["in_progress", "completed"]
        .map(|status| todos(&[vec![("Verify", "completed"); earlier], vec![("Verify", status)]].concat()))
}

fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

fn sign_off() -> Reply {
    call("request_sign_off", json!({"summary": "The note is ready."}))
}

fn notify(confidence: f64, risk: bool, blocking: bool) -> Reply {
    let doubts = json!({"gaps": false, "assumptions": false, "complexity": false, "risk": risk, "ambiguity": false, "irreversible": false});
    call(
        "notify_user",
        json!({"message": "Which year?", "confidence": confidence, "doubts": doubts, "blocking": blocking}),
    )
}

async fn give(model: &Provider, definition: Value, mut task: Value) -> (Server, Task) {
    let server = Server::with(model).flags(&["--test-clock"]).start().await;
    server.agent("analyst", definition).await;
    task["goal"] = "Write the note".into();
    let task = server.give(ANALYST, task).await;
    (server, task)
}

#[tokio::test]
async fn each_broken_rule_of_complex_mode_is_an_error_that_the_model_recovers_from() {
    let [begin, complete] = verify(0);
    let [begin_again, complete_again] = verify(1);
    // Each reply, and what the model must be told in answer to it.
    let script = [
        (write("early.md", "x"), "set_requirements"),
        (require("pending"), "requirements are set"),
        (todos(&[("Execute", "in_progress"), ("Verify", "in_progress")]), "Only one todo"),
        (todos(&[("Verify", "completed")]), "was not in_progress"),
        (todos(&[("Cleanup", "in_progress")]), "only after a person has signed off"),
        (finish("Done."), "must sign off"),
        (sign_off(), "is not satisfied"),
        (require("satisfied"), "requirements are set"),
        (sign_off(), "Verify todo"),
        (begin, "0 of 1"),
        (complete, "1 of 1"),
        (write("note.md", "A note."), "note.md"),
        (sign_off(), "after your last file change"),
        (begin_again, "1 of 2"),
        (complete_again, "2 of 2"),
        (sign_off(), "signed off"),
        (todos(&[("Cleanup", "in_progress")]), "0 of 1"),
    ];
    let (replies, answers): (Vec<_>, Vec<_>) = script.into_iter().unzip();
    let model = Provider::script(replies.into_iter().chain([finish("Done.")]));
    let (server, task) = give(&model, json!({}), json!({"mode": "complex"})).await;
    let card = task.card().await;
    assert_eq!((&card["kind"], &card["summary"]), (&json!("sign_off"), &json!("The note is ready.")));
    assert_eq!(card["paths"], json!(["note.md"]));
    server.post("/v1/clock", json!({"advance": "90d"})).await.ok();
    assert_eq!(task.bar().await["state"], "waiting");
    task.answer(&card, "approve").await.ok();
    task.reaches("done").await;
    for (request, answer) in model.requests()[1..].iter().zip(answers) {
        assert!(request.news().contains(answer), "call {} lacks {answer:?}: {}", request.number, request.news());
    }
    server.get("files/early.md").await.refused(404, "not_found");
    assert!(model.request(0).await.offers("record_decision"));
}

#[tokio::test]
async fn a_rejection_or_a_doubtful_reply_is_feedback_and_a_clear_reply_signs_off() {
    let mut script = vec![require("satisfied")];
    for round in 0..3 {
        script.extend(verify(round));
        script.extend([sign_off(), finish("Done.")]);
    }
    let model = Provider::script(script);
    let (server, task) = give(&model, json!({}), json!({"mode": "complex"})).await;
    let first = task.card().await;
    task.post("cards", json!({"cards": [first["id"]], "decision": "deny", "reason": "Add a table"})).await.ok();
    assert!(model.request(4).await.news().contains("Add a table"));
    assert!(model.request(5).await.news().contains("must sign off"));

    task.card().await;
    server.say(ANALYST, "Yes, but fix the title").await;
    assert!(model.request(8).await.news().contains("fix the title"));
    assert!(model.request(9).await.news().contains("must sign off"));

    task.card().await;
    server.say(ANALYST, "Looks good, thanks!").await;
    task.reaches("done").await;
}

#[tokio::test]
async fn impossible_complex_work_ends_without_sign_off() {
    let model = Provider::script([
        require("violated"),
        call("give_up", json!({"summary": "No such firm.", "needs": "impossible"})),
    ]);
    let (_server, task) = give(&model, json!({}), json!({"mode": "complex"})).await;
    assert_eq!(task.reaches("stuck").await["summary"], "No such firm.");
}

#[tokio::test]
async fn a_simple_task_that_proves_bigger_hands_over_to_a_complex_one() {
    let model = Provider::script([call("escalate", json!({"summary": "There are forty filings."}))]);
    let (server, simple) = give(&model, json!({}), json!({"mode": "simple"})).await;
    let successor = server.get_when("agents/analyst/bar", |bar| bar["mode"] == "complex").await;
    assert_eq!(successor["follows"], simple.id);
    assert_eq!(simple.reaches("done").await["mode"], "simple");
    let (first, second) = (model.request(0).await, model.request(1).await);
    assert!(!first.offers("set_requirements") && second.offers("set_requirements") && !second.offers("escalate"));
    assert!(second.mentions("forty filings") && second.mentions("Write the note"));
}

#[tokio::test]
async fn an_agent_starts_a_complex_task_from_chat_but_not_a_second() {
    let model = Provider::start(|request| match request.step {
        _ if request.offers("set_requirements") => stall(),
        0 | 1 => call("task_start", json!({"goal": format!("Write note {}", request.step)})),
        _ => say("One is under way."),
    });
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    server.say(ANALYST, "I need two notes").await;
    server.hears(ANALYST, "One is under way.").await;
    let bar = server.get("agents/analyst/bar").await.ok();
    assert_eq!(
        (&bar["mode"], &bar["goal"], &bar["runner"]),
        (&json!("complex"), &json!("Write note 0"), &json!("owner"))
    );
    assert!(model.request_where(|request| request.step == 2).await.news().contains("busy"));
}

#[tokio::test]
async fn refused_calls_count_toward_the_action_limit_and_continue_zeroes_only_the_counters() {
    let model = Provider::start(|request| match request.number {
        number if number % 2 == 0 => write(&format!("{number}.md"), "x"),
        _ => call("no_such_tool", json!({})),
    });
    let (server, task) = give(&model, json!({}), json!({"limits": {"actions": 10}})).await;
    let paused = task.reaches("paused").await;
    assert_eq!((&paused["pause_reason"], model.requests().len()), (&json!("limit"), 10));
    let warning = "8 of 10 tool calls";
    assert!(model.request(8).await.news().contains(warning) && model.request(9).await.count("of 10 tool calls") == 1);

    server.say(ANALYST, "Keep going").await;
    assert_eq!(task.bar().await["state"], "paused");
    task.press("resume").await.ok();
    model.request(19).await;
    let again = task.reaches("paused").await;
    assert_eq!((&again["used"]["actions"], model.requests().len()), (&json!(10), 20));
    assert!(again["credits"]["spent"].as_f64() > paused["credits"]["spent"].as_f64());
    assert_eq!(task.press("stop").await.ok()["state"], "stopped");
}

#[tokio::test]
async fn the_token_limit_pauses_a_task_too() {
    let model = Provider::script([write("big.md", "x").tokens(900, 200)]);
    let (_server, task) = give(&model, json!({}), json!({"limits": {"tokens": 1000}})).await;
    assert!(task.reaches("paused").await["pause_detail"].as_str().unwrap().contains("1000 tokens"));
}

#[tokio::test]
async fn the_bar_shows_progress_and_same_needs_an_earlier_value() {
    let boundary = |name: &str, next: &str| {
        call(
            "task_boundary",
            json!({"name": name, "phase": "RESEARCH", "summary": "So far", "next": next, "predicted_calls": 4}),
        )
    };
    let model = Provider::script([
        boundary("%SAME%", "Read"),
        boundary("Reading filings", "Read"),
        boundary("%SAME%", "Write").and_call("write_file", json!({"path": "a.md", "content": "A"})),
    ]);
    let (_server, task) = give(&model, json!({"tools": {"task_boundary": "allow"}}), json!({})).await;
    assert!(model.request(1).await.news().contains("no earlier value"));
    model.request(3).await;
    let shown = json!({"name": "Reading filings", "phase": "RESEARCH", "summary": "So far", "next": "Write", "predicted_calls": 4, "calls_made": 1});
    task.bar_when(|bar| bar["progress"] == shown).await;
}

#[tokio::test]
async fn a_confidence_is_moved_into_its_band_and_a_blocking_notice_waits_for_its_answer() {
    let model = Provider::script([
        notify(7.0, false, false),
        notify(0.95, true, false),
        notify(0.9, false, true),
        finish("Done."),
    ]);
    let (server, task) = give(&model, json!({"tools": {"notify_user": "allow"}}), json!({})).await;
    assert_eq!(task.card().await["kind"], "question");
    assert!(model.request(1).await.news().contains("from 0 to 1") && model.request(2).await.news().contains("now 0.7"));
    let notice = server.hears(ANALYST, "Which year?").await["notification"].clone();
    assert_eq!((&notice["confidence"], &notice["adjusted_from"]), (&json!(0.7), &json!(0.95)));
    server.say(ANALYST, "2024").await;
    task.reaches("done").await;
    assert!(model.request(3).await.news().contains("2024"));
}

#[tokio::test]
async fn every_version_of_a_file_is_kept_without_being_declared() {
    let model = Provider::script([write("a.md", "One"), write("a.md", "Two"), finish("Done.")]);
    let (server, task) = give(&model, json!({}), json!({})).await;
    assert_eq!(task.reaches("done").await["files"], json!(["a.md"]));
    let versions = server.items("file-versions/a.md").await;
    assert!(versions.len() == 2 && versions.iter().all(|version| version["task"] == task.id));
    assert_eq!(server.get("files/a.md?version=1").await.text, "One");
}

#[tokio::test]
async fn requirements_todos_and_decisions_survive_summarising() {
    let model = Provider::start(|request| match request.number {
        _ if !request.may_call => say("Nothing worth keeping."),
        _ if request.mentions("Nothing worth keeping.") => stall(),
        0 => require("pending"),
        1 => todos(&[("Collect", "in_progress")]),
        number => write(&format!("{number}.md"), &"filler ".repeat(500)),
    });
    let server = Server::with(&model).config("context_tokens = 12000").start().await;
    server.agent("analyst", json!({})).await;
    server.post("agents/analyst/decisions", json!({"title": "Currency", "text": "Quote in euros."})).await.ok();
    server.give(ANALYST, json!({"goal": "Write the note", "mode": "complex"})).await;
    let after = model.request_where(|request| request.mentions("Nothing worth keeping.")).await;
    assert!(!after.has_called("set_requirements"));
    for pinned in ["Write the note", "Under 200 words", "Todo 0", "Quote in euros."] {
        assert_eq!(after.count(pinned), 1, "{pinned}");
    }
}
