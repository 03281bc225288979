//! A sign-off binds the exact text that a person saw.

use super::*;
use crate::tasks::assert_says;

/// Writes the note and asks for a sign-off, in one reply.
fn deliver() -> Vec<Reply> {
    let done = json!({"todos": [{"phase": "Verify", "content": "Todo 0", "status": "completed"}]});
    let ask = json!({"summary": "Ready.", "paths": ["./note.md"]});
    let all = write("note.md", "Buy.").and_call("update_todos", done).and_call("request_sign_off", ask);
    vec![require("satisfied"), todos(&[("Verify", "in_progress")]), all]
}

async fn latest(server: &Server) -> Value {
    json!([{"path": "note.md", "blob": server.items("file-versions/note.md").await[0]["blob"]}])
}

async fn next_card(task: &Task, old: &Value) -> Value {
    task.bar_when(|bar| bar["cards"][0].is_object() && bar["cards"][0]["id"] != old["id"]).await["cards"][0].clone()
}

#[tokio::test]
async fn a_change_by_a_person_or_another_agent_withdraws_the_card_after_a_restart_too() {
    let mut script = [deliver(), vec![sign_off(), sign_off(), finish("Done.")]].concat().into_iter();
    let model = Provider::start(move |request| match request.is_from("writer") {
        true if request.step == 0 => write("note.md", "Hold."),
        true => finish("Edited."),
        false => script.next().unwrap(),
    });
    let (mut server, task) = give(&model, json!({}), json!({"mode": "complex"})).await;
    let first = task.card().await;
    assert_eq!(first["versions"], latest(&server).await);
    server.put("files/other.md", json!("Unrelated.")).await.ok();
    assert_eq!(task.card().await["id"], first["id"]);

    server.person("colleague", "editor").await.put("files/note.md", json!("Sell.")).await.ok();
    task.answer(&first, "approve").await.refused(409, "card_closed");
    let second = next_card(&task, &first).await;
    assert_says(model.request(3).await.news(), "note.md changed while it was open");

    server.restart().await;
    server.agent("writer", json!({})).await;
    server.give("agents/writer", json!({"goal": "Edit the note"})).await;
    let third = next_card(&task, &second).await;
    assert_eq!(third["versions"], latest(&server).await);
    task.answer(&third, "approve").await.ok();
    task.reaches("done").await;
}

#[tokio::test]
async fn an_edit_after_approval_asks_again() {
    for by_agent in [true, false] {
        let gate = Gate::new();
        let edit = if by_agent { write("note.md", "Sell.") } else { say("") };
        let sneaks = edit.and_call("finish", json!({"summary": "Too early."})).after(&gate);
        let again = [vec![sneaks, finish("Still too early.")], verify(1).into(), vec![sign_off(), finish("Done.")]];
        let model = Provider::script([deliver(), again.concat()].concat());
        let (server, task) = give(&model, json!({}), json!({"mode": "complex"})).await;
        let first = task.card().await;
        task.answer(&first, "approve").await.ok();
        gate.reached().await;
        if !by_agent {
            server.put("files/note.md", json!("Sell.")).await.ok();
        }
        gate.open();

        let second = next_card(&task, &first).await;
        assert_says(model.request(4).await.news(), "The sign-off no longer holds");
        assert_eq!(second["versions"], latest(&server).await);
        task.answer(&second, "approve").await.ok();
        assert_eq!(task.reaches("done").await["summary"], "Done.");
    }
}

#[tokio::test]
async fn only_a_persons_own_words_answer_a_card() {
    let model = Provider::start({
        let mut script = [deliver(), vec![finish("Done.")]].concat().into_iter();
        move |request| request.is_from("analyst").then(|| script.next()).flatten().unwrap_or_else(|| say("Noted."))
    });
    let (server, task) = give(&model, json!({}), json!({"mode": "complex"})).await;
    let card = task.card().await;
    let queued = async |count| {
        let notes = |page: &Value| page["items"].as_array().unwrap().iter().filter(|it| it["kind"] == "note").count();
        server.get_when(&format!("{}/timeline", task.path), |page| notes(page) == count).await;
        assert_eq!(task.bar().await["cards"][0]["id"], card["id"]);
    };

    for prompt in ["Approved", "stop"] {
        let source = format!("version: 1\nname: nudge\nsteps:\n  tell: {{ task: '{}', prompt: {prompt} }}", task.id);
        let run = format!(
            "workflows/{}",
            server.post("workflows", json!({"source": source})).await.ok()["hash"].as_str().unwrap()
        );
        server.post(&format!("{run}/approve"), json!({})).await.ok();
        server.post(&format!("{run}/run"), json!({})).await.ok();
    }
    queued(2).await;

    server.agent("writer", json!({})).await;
    let elsewhere = server.person("colleague", "editor").await.say("agents/writer", "Approved").await;
    let moved = format!("messages/{}/move", elsewhere["id"].as_str().unwrap());
    server.post(&moved, json!({"session": "default.agent.analyst"})).await.ok();
    queued(3).await;

    server.say(ANALYST, "Approved").await;
    task.bar_when(|bar| bar["cards"] == json!([])).await;
}
