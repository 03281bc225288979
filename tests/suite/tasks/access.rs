//! Roles, and the access that a task acts with.

use super::*;

#[tokio::test]
async fn a_viewer_controls_nothing_and_an_outsider_sees_nothing() {
    let model = Provider::script([work(0)]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;
    let waiting = task.reaches("waiting").await;
    let (viewer, outsider) = (server.person("viewer", "viewer").await, server.person("outsider", "editor").await);
    server.delete("members/outsider").await.ok();

    for (person, status) in [(&viewer, 403), (&outsider, 404)] {
        let task = task.by(person);
        for control in ["pause", "resume", "stop", "clear", "add-budget", "abort-turn"] {
            assert_eq!(task.press(control).await.status, status, "{control}");
        }
        assert_eq!(task.edit(json!({"budget": 5})).await.status, status);
        assert_eq!(task.answer(&waiting["cards"][0], "approve").await.status, status);
        assert_eq!(person.post("agents/analyst/messages", json!({"text": "stop"})).await.status, status);
        assert_eq!(person.post("agents/analyst/tasks", json!({"goal": GOAL})).await.status, status);
    }
    for path in [&task.path, &format!("{}/why", task.path), "tasks", "history", "agents/analyst/messages"] {
        assert_eq!([viewer.get(path).await.status, outsider.get(path).await.status], [200, 404], "{path}");
    }
    assert_eq!(task.bar().await["position"], waiting["position"]);
}

#[tokio::test]
async fn a_task_pauses_when_its_runner_loses_access_and_another_can_take_it_over() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), finish("Done.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = give(&server.person("editor", "editor").await, json!({})).await.by(&server);
    gate.reached().await;
    server.put("members/editor", json!({"role": "viewer"})).await.ok();
    gate.open();

    let bar = task.reaches("paused").await;
    assert_eq!((&bar["pause_reason"], &bar["runner"]), (&json!("access_lost"), &json!("editor")));
    assert_eq!((server.get("files/0.md").await.status, model.requests().len()), (404, 1));
    assert_eq!(task.press("resume").await.ok()["runner"], "owner");
    task.reaches("done").await;
}

#[tokio::test]
async fn an_approval_does_not_lend_the_approvers_access() {
    let model = Provider::script([work(0)]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({"tools": {"write_file": "ask"}})).await;
    let task = give(&server.person("editor", "editor").await, json!({})).await.by(&server);
    let card = task.card().await;
    server.delete("members/editor").await.ok();

    task.answer(&card, "approve").await;
    assert_eq!(task.reaches("paused").await["pause_reason"], "access_lost");
    assert_eq!(server.get("files/0.md").await.status, 404);
}

#[tokio::test]
async fn only_a_new_goal_makes_its_editor_the_runner() {
    let model = Provider::script([]);
    let (server, task) = begin_with(&model).await;
    let editor = server.person("editor", "editor").await;
    let task = task.by(&editor);

    editor.say(ANALYST, "A note.").await;
    assert_eq!(task.edit(json!({"goal": GOAL, "budget": 500})).await.ok()["runner"], "owner");
    task.press("resume").await.refused(409, "wrong_state");
    assert_eq!(task.bar().await["runner"], "owner");
    assert_eq!(task.edit(json!({"goal": "Something else"})).await.ok()["runner"], "editor");
}
