//! A task that pauses itself.

use super::*;

#[tokio::test]
async fn three_failed_turns_in_a_row_pause_and_resume_resets_the_count() {
    let refusal = || fail(400, "Unknown parameter: tea");
    let before = [refusal(), refusal(), work(0), say("Going well."), refusal(), refusal(), refusal()];
    let model = Provider::script(before.into_iter().chain([refusal(), refusal(), finish("Done.")]));
    let (_server, task) = begin_with(&model).await;

    let bar = task.reaches("paused").await;
    assert_eq!((&bar["pause_reason"], model.requests().len()), (&json!("failed_turns"), 7));
    assert_says(&bar, "Unknown parameter: tea");
    assert_spent(&bar, model.bill());

    task.press("resume").await.ok();
    task.reaches("done").await;
}

#[tokio::test]
async fn two_turns_without_a_real_tool_pause_for_no_progress() {
    let todo = |content: &str| {
        call("update_todos", json!({"todos": [{"phase": "Execute", "content": content, "status": "pending"}]}))
    };
    let progress = [say("Hm."), requirements(), work(0), say("Good.")];
    let model = Provider::script(progress.into_iter().chain([todo("Look"), say("Hm."), todo("See"), say("")]));
    let (_server, task) = begin(Server::with(&model), json!({}), json!({"mode": "complex"})).await;
    assert_eq!(task.reaches("paused").await["pause_reason"], "no_progress");
    assert_eq!(model.requests().len(), 8);
    assert_says(model.request(7).await.news(), "todos are updated");
}

#[tokio::test]
async fn a_model_that_only_repeats_itself_is_paused() {
    let loops: [fn(&Request) -> Reply; 4] = [
        |_| call("read_file", json!({"path": "missing.md"})),
        |request| work(request.number % 3),
        |_| call("launch", json!({})),
        |_| call("give_up", json!({"summary": "Too hard."})),
    ];
    for script in loops {
        let model = Provider::start(script);
        let (_server, task) = begin_with(&model).await;
        assert_eq!(task.reaches("paused").await["pause_reason"], "no_progress");
        assert!(model.requests().len() < 20, "{}", model.requests().len());
    }
}

#[tokio::test]
async fn the_days_requests_are_shared_exactly_and_a_higher_cap_lets_tasks_resume() {
    let model = Provider::start(|request| work(request.number));
    let server = Server::start(&model).await;
    server.patch("/v1/workspace", json!({"daily_requests": 7})).await.ok();
    let mut tasks = Vec::new();
    for agent in ["first", "second", "third"] {
        server.agent(agent, json!({})).await;
        tasks.push(server.give(&format!("agents/{agent}"), json!({"goal": GOAL})).await);
    }
    for task in &tasks {
        assert_eq!(task.reaches("paused").await["pause_reason"], "daily_requests");
    }
    assert_eq!(model.requests().len(), 7);
    assert_cause_stands(&tasks[0], "requests").await;

    server.patch("/v1/workspace", json!({"daily_requests": 9})).await.ok();
    tasks[0].press("resume").await.ok();
    tasks[0].reaches("paused").await;
    assert_eq!(model.requests().len(), 9);
}

#[tokio::test]
async fn an_agent_that_may_trade_takes_no_task_and_loses_the_one_it_has() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), finish("Done."), say("Hold.")]);
    let (server, task) = begin_with(&model).await;
    gate.reached().await;
    server.agent("analyst", json!({"trading": "advise"})).await;
    gate.open();

    assert_eq!(task.reaches("paused").await["pause_reason"], "trading");
    assert_eq!(server.get("files/0.md").await.status, 404);
    assert_cause_stands(&task, "trading").await;
    server.agent("analyst", json!({})).await;
    task.press("resume").await.ok();
    task.reaches("done").await;

    server.agent("trader", json!({"trading": "act"})).await;
    server.post("agents/trader/tasks", json!({"goal": GOAL})).await.refused(409, "agent_tools_off");
    server.say("agents/trader", "Buy or sell?").await;
    assert_eq!(model.request(2).await.tools, [] as [&str; 0]);
}

async fn assert_cause_stands(task: &Task, cause: &str) {
    let answer = task.press("resume").await;
    assert_eq!(answer.status, 409, "{}", answer.text);
    assert_says(&answer.json["detail"], cause);
}
