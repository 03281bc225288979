//! Giving a task, what its bar shows, and what its ending leaves.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_task_works_until_it_finishes_and_its_ending_goes_into_history() {
    let model = Provider::script([work(0), say("Halfway."), work(1), finish("It closed at 12.")]);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 500})).await;

    let bar = task.reaches("done").await;
    assert_eq!((&bar["goal"], &bar["runner"], &bar["credits"]["budget"]), (&json!(GOAL), &json!("owner"), &json!(500)));
    assert_eq!(bar["summary"], "It closed at 12.");
    assert_spent(&bar, model.bill());
    assert_eq!(model.requests().len(), 4, "no call is hidden");
    assert_eq!(server.get("files/1.md").await.text, "Finding 1");
    assert_eq!(server.hears(ANALYST, GOAL).await["kind"], "task");
    server.hears(ANALYST, "Halfway.").await;

    let history = server.items("history").await;
    assert_eq!((history.len(), &history[0]["outcome"]), (1, &json!("done")));
    let export = server.get("TASK_HISTORY.md").await.text;
    for fact in [&task.id, GOAL, "It closed at 12.", "write_file", "1.md"] {
        assert_says(&history[0], fact);
        assert_says(export.replace('\\', ""), fact);
    }
    assert_says(server.get(&format!("{}/why", task.path)).await.ok(), "write_file");
}

#[tokio::test]
async fn each_state_has_its_label_and_buttons_and_refuses_the_others() {
    let states = [
        ("working", "Working on the task", vec!["edit", "pause", "stop"], stall()),
        ("waiting", "Waiting for you", vec!["edit", "pause", "stop"], work(0)),
        ("paused", "Paused", vec!["edit", "resume", "stop"], say("Hm.")),
        ("done", "Task done", vec!["summary", "continue", "clear"], finish("Done.")),
        ("needs_call", "Needs your call", vec!["summary", "clear", "choose"], choices()),
        ("stuck", "Stuck", vec!["summary", "resume", "clear"], give_up()),
        ("budget_used", "Budget used", vec!["summary", "add_budget", "clear"], say("Nothing was tried.")),
    ];
    let replies = states.clone().map(|(state, .., reply)| (state, reply));
    let model =
        Provider::start(move |request| replies.iter().find(|(state, _)| request.is_from(state)).unwrap().1.clone());
    let server = Server::start(&model).await;
    let viewer = server.person("viewer", "viewer").await;

    for (state, label, actions, _) in states {
        server.agent(state, json!({"tools": {"write_file": "ask"}})).await;
        let budget = if state == "budget_used" { 1 } else { 500 };
        let task = server.give(&format!("agents/{state}"), json!({"goal": GOAL, "budget": budget})).await;
        let bar = task.reaches(state).await;
        assert_eq!((&bar["label"], &bar["actions"]), (&json!(label), &json!(actions)));
        assert_eq!(server.get(&format!("agents/{state}/bar")).await.ok()["id"], task.id);
        assert_eq!(server.items(&format!("tasks?state={state}")).await.len(), 1);

        let has_ended = actions.contains(&"summary");
        assert_eq!(bar["summary"].is_string(), has_ended, "{bar}");
        assert_eq!(task.by(&viewer).bar().await["actions"], if has_ended { json!(["summary"]) } else { json!([]) });

        let others = [
            ("continue", json!({"text": "More."})),
            ("choose", json!({"letter": "A"})),
            ("add-budget", json!({})),
            (if has_ended { "pause" } else { "clear" }, json!({})),
        ];
        for (control, body) in others.into_iter().filter(|(name, _)| !actions.contains(&&*name.replace('-', "_"))) {
            assert_eq!(task.post(control, body).await.refused(409, "wrong_state")["actions"], bar["actions"]);
        }
    }
}

#[tokio::test]
async fn terms_are_checked_and_a_goal_is_counted_in_characters() {
    let model = Provider::script([]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    for (terms, cause) in [
        (json!({}), "goal"),
        (json!({"goal": ""}), "goal"),
        (json!({"goal": " \n"}), "goal"),
        (json!({"goal": "é".repeat(4001)}), "goal"),
        (json!({"goal": GOAL, "budget": 0}), "budget"),
        (json!({"goal": GOAL, "budget": -5}), "budget"),
        (json!({"goal": GOAL, "budget": 1.5}), "budget cannot be used: give a whole number of credits"),
        (json!({"goal": GOAL, "budget": u64::MAX}), "budget"),
        (json!({"goal": GOAL, "on_failure": "panic"}), "on_failure"),
        (json!({"goal": GOAL, "budgte": 5}), "budgte"),
    ] {
        assert_says(server.post("agents/analyst/tasks", terms).await.invalid(), cause);
    }
    assert_eq!(server.post("agents/nobody/tasks", json!({"goal": GOAL})).await.status, 404);
    assert_eq!(server.get("agents/analyst/bar").await.ok(), Value::Null);

    let goal = "𝄞".repeat(4000);
    assert_eq!(give(&server, json!({"goal": goal})).await.bar().await["credits"]["budget"], Value::Null);
    assert_eq!(model.request(0).await.count(&goal), 1);
}

#[tokio::test]
async fn a_budget_may_be_written_with_a_point() {
    let model = Provider::start(|_| stall());
    let server = Server::with(&model).start().await;
    server.agent("analyst", json!({"spend_cap": 400.0})).await;
    let bar = give(&server, json!({"goal": GOAL, "budget": 500.0})).await.bar().await;
    assert_eq!(bar["credits"]["budget"], 500);
    let path = format!("/v1/tasks/{}", bar["id"].as_str().unwrap());
    assert_eq!(server.patch(&path, json!({"budget": 600.0})).await.ok()["credits"]["budget"], 600);
}

#[tokio::test]
async fn of_tasks_that_arrive_at_once_one_starts_and_the_rest_are_busy() {
    let model = Provider::script([]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;

    let mut answers = join_all((0..12).map(|_| server.post("agents/analyst/tasks", json!({"goal": GOAL})))).await;
    answers.sort_by_key(|answer| answer.status);
    let task = server.task(&answers.remove(0).ok()["id"]);
    answers.into_iter().for_each(|answer| drop(answer.refused(409, "busy")));
    assert_eq!(server.items("tasks").await.len(), 1);

    task.press("stop").await.ok();
    let repeats =
        join_all((0..4).map(|_| server.post_once("agents/analyst/tasks", "key", json!({"goal": GOAL})))).await;
    let ids = Vec::from_iter(repeats.into_iter().map(|answer| answer.ok()["id"].clone()));
    assert!(ids.iter().all(|id| *id == ids[0] && *id != task.id), "{ids:?}");
}

#[tokio::test]
async fn a_new_task_takes_the_bar_and_the_old_choices_wait_for_the_slot() {
    let model = Provider::script([choices(), stall(), finish("Bought.")]);
    let (server, old) = begin_with(&model).await;
    old.reaches("needs_call").await;

    let new = give(&server, json!({"goal": "Something else"})).await;
    model.request(1).await;
    assert_eq!(server.get("agents/analyst/bar").await.ok()["id"], new.id);
    assert_says(server.get("/v1/inbox").await.ok(), &old.id);
    old.post("choose", json!({"letter": "A"})).await.refused(409, "busy");

    new.press("stop").await.ok();
    old.post("choose", json!({"letter": "A"})).await.ok();
    assert_eq!(old.reaches("done").await["summary"], "Bought.");
    assert_eq!(server.get("agents/analyst/bar").await.ok()["id"], old.id);
}

#[tokio::test]
async fn a_bar_can_be_read_as_it_was() {
    let model = Provider::script([work(0), finish("Done.")]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;
    let waiting = task.reaches("waiting").await;
    task.answer(&waiting["cards"][0], "approve").await.ok();
    task.reaches("done").await;

    let then = server.get(&format!("{}?at={}", task.path, waiting["position"])).await.ok();
    for field in ["state", "cards", "credits", "summary"] {
        assert_eq!(then[field], waiting[field]);
    }
}

#[tokio::test]
async fn a_chat_is_one_turn_with_tools_and_no_bar() {
    let model = Provider::script([work(0), say("Saved."), say("In 0.md.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;

    server.say(ANALYST, "Save the finding.").await;
    assert_says(&server.hears(ANALYST, "Saved.").await["author"], "analyst");
    server.say(ANALYST, "Where is it?").await;
    server.hears(ANALYST, "In 0.md.").await;

    let requests = model.requests();
    assert!(requests.len() == 3 && requests[2].mentions("Save the finding.") && !requests[0].offers("finish"));
    assert_eq!(server.get("files/0.md").await.text, "Finding 0");
    assert_eq!(server.get("agents/analyst/bar").await.ok(), Value::Null);
    assert_eq!(server.items("tasks").await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_policy_can_deny_choices_unless_the_task_is_to_ask() {
    let model = Provider::start(|_| finish("Done."));
    let (server, task) = begin(Server::with(&model), json!({"tools": {"offer_choices": "deny"}}), json!({})).await;
    task.reaches("done").await;
    give(&server, json!({"on_failure": "ask"})).await.reaches("done").await;
    assert_eq!(Vec::from_iter(model.requests().iter().map(|request| request.offers("offer_choices"))), [false, true]);
}
