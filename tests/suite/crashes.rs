//! What survives a killed server.

use std::{collections::BTreeSet, fs, time::Duration};

use deskhand_tests::*;

use crate::tasks::{ANALYST, GOAL, assert_says, begin, begin_with, choices, give, give_up, spent, work};

fn may_request() -> Value {
    json!({"tools": {"http_request": "allow"}})
}

#[tokio::test]
async fn killed_during_model_calls_a_task_goes_on_with_its_notes_and_pays_for_what_was_lost() {
    let model = Provider::script([work(0), stall(), stall(), stall(), finish("Done.")]);
    let (mut server, task) = begin_with(&model).await;
    for number in 1..=3 {
        model.request(number).await;
        server.say(ANALYST, &format!("Note {number}.")).await;
        server.restart().await;
    }

    assert!(spent(&task.reaches("done").await) > model.bill());
    let last = model.request(4).await;
    assert_eq!((["Note 1.", "Note 2.", "Note 3."].map(|note| last.count(note)), last.results().len()), ([1; 3], 1));
    assert_says(server.get(&format!("{}/why", task.path)).await.ok(), r#""estimated":true"#);
}

#[tokio::test]
async fn calls_lost_to_crashes_cannot_pass_the_budget() {
    let model = Provider::start(|_| stall().dearest());
    let (mut server, task) = begin(Server::with(&model), json!({}), json!({"budget": 45})).await;
    for calls in 0.. {
        let bar = task.bar_when(|bar| bar["state"] != "working" || model.requests().len() > calls).await;
        if bar["state"] != "working" {
            break;
        }
        server.restart().await;
    }
    let bar = task.reaches("budget_used").await;
    assert!(model.requests().len() > 1 && model.bill() <= spent(&bar) && spent(&bar) <= 45.0, "{bar}");
}

#[tokio::test]
async fn killed_during_an_effect_a_task_never_repeats_it_and_tells_everyone() {
    let sink = Sink::behind(&Gate::new());
    let model = Provider::script([sink.call("POST", "/orders"), finish("Done.")]);
    let (mut server, task) = begin(Server::with(&model).allow(&sink), may_request(), json!({})).await;
    sink.request(0).await;
    server.restart().await;

    task.reaches("done").await;
    assert_eq!(sink.requests().len(), 1);
    assert_says(model.request(1).await.news().to_lowercase(), "unknown");
    server.hears(ANALYST, "http_request").await;
}

#[tokio::test]
async fn killed_during_a_read_a_task_reads_again_with_the_same_key() {
    let gate = Gate::new();
    let sink = Sink::behind(&gate);
    let model = Provider::script([sink.call("GET", "/prices"), finish("Done.")]);
    let (mut server, task) = begin(Server::with(&model).allow(&sink), may_request(), json!({})).await;
    let first = sink.request(0).await;
    server.restart().await;
    gate.open();

    task.reaches("done").await;
    assert!(first.idempotency_key.is_some() && sink.request(1).await.idempotency_key == first.idempotency_key);
    assert_says(model.request(1).await.news(), "received");
}

#[tokio::test]
async fn killed_with_a_card_open_a_task_still_waits_for_that_card() {
    let sink = Sink::start();
    let model = Provider::script([sink.call("POST", "/orders"), finish("Done.")]);
    let (mut server, task) = begin(Server::with(&model).allow(&sink), json!({}), json!({})).await;
    let before = task.reaches("waiting").await;
    server.restart().await;

    let after = task.bar().await;
    assert_eq!((&after["cards"], &after["credits"]), (&before["cards"], &before["credits"]));
    server.post("agents/analyst/tasks", json!({"goal": GOAL})).await.refused(409, "busy");
    task.answer(&before["cards"][0], "approve").await.ok();
    task.reaches("done").await;
    assert_eq!((sink.requests().len(), model.requests().len()), (1, 2));
}

#[tokio::test]
async fn killed_just_after_stop_a_task_stays_stopped_and_frees_its_agent() {
    let model = Provider::script([stall(), finish("The next task.")]);
    let (mut server, task) = begin_with(&model).await;
    model.request(0).await;
    let stopped = task.press("stop").await.ok();
    server.restart().await;

    assert_eq!(give(&server, json!({})).await.reaches("done").await["summary"], "The next task.");
    let bar = task.bar().await;
    assert_eq!((&bar["state"], &bar["credits"], model.requests().len()), (&json!("stopped"), &stopped["credits"], 2));
}

#[tokio::test]
async fn killed_just_after_acknowledging_a_task_the_server_runs_it_once() {
    let model = Provider::start(|_| finish("Done."));
    let mut server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let given = server.post_once("agents/analyst/tasks", "key", json!({"goal": GOAL})).await.ok();
    server.restart().await;

    server.task(&given["id"]).reaches("done").await;
    assert_eq!(server.post_once("agents/analyst/tasks", "key", json!({"goal": GOAL})).await.ok()["id"], given["id"]);
    assert_eq!(server.items("tasks").await.len(), 1);
}

#[tokio::test]
async fn killed_at_random_moments_tasks_finish_with_no_effect_twice_and_no_call_unpaid() {
    const STEPS: usize = 12;
    const AGENTS: [&str; 4] = ["a", "b", "c", "d"];
    let sink = Sink::start();
    let url = sink.url("");
    let model = Provider::start(move |request| {
        let agent = AGENTS.into_iter().find(|agent| request.is_from(agent)).unwrap();
        match request.results().len() {
            step @ ..STEPS => call("http_request", json!({"method": "POST", "url": format!("{url}/{agent}/{step}")})),
            _ => finish("Done."),
        }
    });
    let mut server = Server::with(&model).allow(&sink).start().await;
    let mut tasks = Vec::new();
    for agent in AGENTS {
        server.agent(agent, may_request()).await;
        tasks.push(server.give(&format!("agents/{agent}"), json!({"goal": GOAL, "budget": 1000})).await);
    }
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..6 {
        tokio::time::sleep(Duration::from_micros(random.u64(..20_000))).await;
        server.restart().await;
    }

    let (mut charged, mut confirmed) = (0.0, 0);
    for (task, agent) in tasks.iter().zip(AGENTS) {
        charged += spent(&task.reaches("done").await);
        let last = model.request_where(|request| request.is_from(agent) && request.results().len() == STEPS).await;
        confirmed += last.results().iter().filter(|result| result.contains("received")).count();
    }
    let sent = sink.requests();
    assert_eq!(BTreeSet::from_iter(sent.iter().map(|request| &request.path)).len(), sent.len(), "{sent:#?}");
    assert_eq!(BTreeSet::from_iter(sent.iter().map(|request| &request.idempotency_key)).len(), sent.len());
    assert!(confirmed >= STEPS && confirmed <= sent.len() && charged + 1e-6 >= model.bill());
    server.cli(&["log", "verify"]).await.ok();
}

#[tokio::test]
async fn a_server_told_to_end_exits_cleanly_and_its_task_goes_on() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), finish("Done."), finish("Done.")]);
    let (mut server, task) = begin_with(&model).await;
    gate.reached().await;
    server.signal("TERM");
    gate.open();
    assert_eq!(server.exited().await, Some(0));

    server.restart().await;
    assert!(spent(&task.reaches("done").await) + 1e-6 >= model.bill());
}

#[tokio::test]
async fn everything_comes_back_from_the_log_alone() {
    const STATES: [&str; 6] = ["waiting", "paused", "done", "needs_call", "stuck", "stopped"];
    let model = Provider::start(|request| match STATES.into_iter().find(|state| request.is_from(state)).unwrap() {
        _ if request.step == 0 => work(0),
        "waiting" if request.step == 1 => call("read_file", json!({"path": "0.md"})),
        "paused" => say("Hm."),
        "needs_call" => choices(),
        "stuck" => give_up(),
        "stopped" => stall(),
        _ => finish("Done."),
    });
    let mut server = Server::start(&model).await;
    let editor = server.person("editor", "editor").await;
    let mut tasks = Vec::new();
    for state in STATES {
        server.agent(state, json!({"tools": {"read_file": "ask"}})).await;
        let task = editor.give(&format!("agents/{state}"), json!({"goal": GOAL, "budget": 500})).await;
        if state == "stopped" {
            model.request_where(|request| request.is_from(state) && request.step == 1).await;
            task.press("stop").await.ok();
        }
        task.reaches(state).await;
        tasks.push(task);
    }
    // A restart finishes whatever the endings still owed, so that nothing moves afterwards.
    server.restart().await;
    let (before, calls) = (everything(&editor).await, model.requests().len());

    server.kill();
    let files = fs::read_dir(server.data()).unwrap().map(|entry| entry.unwrap().path());
    let projections = Vec::from_iter(files.filter(|path| path.to_string_lossy().contains("views.sqlite")));
    assert!(!projections.is_empty());
    projections.iter().for_each(|path| fs::remove_file(path).unwrap());
    server.restart().await;
    assert_eq!(everything(&editor).await, before);

    if server.nats.is_some() {
        server.kill();
        fs::remove_dir_all(server.data()).unwrap();
        server.restart().await;
        assert_eq!(everything(&editor).await, before);
    }
    tasks[0].answer(&tasks[0].card().await, "approve").await.ok();
    assert_says(model.request(calls).await.news(), "Finding 0");
    tasks[0].reaches("done").await;
}

async fn everything(person: &Api) -> Vec<Value> {
    let mut seen = person.items("tasks").await;
    // The clock of a waiting task runs on.
    seen.iter_mut().filter(|bar| bar["state"] == "waiting").for_each(|bar| bar["elapsed_ms"] = Value::Null);
    seen.extend(person.items("history").await);
    seen.extend(person.items("agents/paused/messages").await);
    seen.push(person.get("files/0.md").await.text.into());
    seen
}

/// Restarts the server on its log as it was just after the last record that holds all these words.
async fn crash_just_after(server: &mut Server, words: &str) {
    server.kill();
    let log = rusqlite::Connection::open(server.data().join("log.sqlite")).unwrap();
    let cut = "DELETE FROM records WHERE sequence > (SELECT max(sequence) FROM records WHERE record LIKE ?)";
    assert!(log.execute(cut, [format!("%{}%", words.replace(' ', "%"))]).unwrap() > 0);
    drop(log);
    // It is first written a moment after the start.
    fs::remove_file(server.data().join("log.head")).ok();
    server.restart().await;
}

#[tokio::test]
async fn a_task_command_that_was_only_stored_is_carried_out_after_a_crash() {
    let model = Provider::start(|_| stall());
    let mut server = Server::with(&model).sqlite().start().await;
    server.agent("analyst", json!({})).await;
    let given = server.say(ANALYST, "/task --budget 500 Look").await;
    crash_just_after(&mut server, "message_posted Look").await;
    let bar = server.get_when(&format!("{ANALYST}/bar"), |bar| bar["state"] == "working").await;
    assert_eq!((&bar["id"], &bar["credits"]["budget"]), (&given["task"], &json!(500)));

    server.say(ANALYST, "/task stop").await;
    crash_just_after(&mut server, "message_posted /task stop").await;
    assert_eq!(server.task(&given["task"]).reaches("stopped").await["summary"], "Stopped by owner.");
    assert_eq!(server.items("tasks").await.len(), 1);
}

#[tokio::test]
async fn a_waiting_task_hears_after_a_crash_that_its_agent_was_removed() {
    let sink = Sink::start();
    let model = Provider::script([sink.call("POST", "/orders")]);
    let (mut server, task) = begin(Server::with(&model).sqlite().allow(&sink), json!({}), json!({})).await;
    task.card().await;
    server.delete(ANALYST).await.ok();
    crash_just_after(&mut server, "session_removed").await;
    assert_eq!(task.reaches("paused").await["pause_reason"], "team_gone");
}

#[tokio::test]
async fn a_move_that_was_cut_short_still_takes_the_message_back() {
    let model = Provider::start(|_| stall());
    let (mut server, task) = begin(Server::with(&model).sqlite(), json!({}), json!({})).await;
    server.agent("writer", json!({})).await;
    model.request(0).await;
    task.press("pause").await.ok();
    let path = format!("messages/{}", server.say(ANALYST, "For the writer").await["id"].as_str().unwrap());
    server.post(&format!("{path}/move"), json!({"session": "default.agent.writer"})).await.ok();
    crash_just_after(&mut server, "message_posted copy_of").await;
    server.get_when(&path, |message| message["sent_to"] == "default.agent.writer").await;
}
