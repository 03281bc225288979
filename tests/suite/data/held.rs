//! Nothing starts after a restore until a person says so, whatever was going on when the backup was taken.

use deskhand_tests::*;

use super::restore;
use crate::{
    tasks::{assert_says, begin},
    teams::{DESK, PAIR, desk, team},
};

#[tokio::test]
async fn a_task_that_was_in_a_tool_call_repeats_no_effect() {
    let gate = Gate::new();
    let sink = Sink::behind(&gate);
    let posts = Vec::from_iter((0..5).map(|number| sink.call("POST", &format!("/{number}"))));
    let model = Provider::start(move |request| match request.mentions("restored from a backup") {
        false => posts.get(request.step).cloned().unwrap_or_else(|| finish("Sent.")),
        true => finish("Checked."),
    });
    let setup = Server::with(&model).allow(&sink);
    let (mut source, task) = begin(setup.clone(), json!({"tools": {"http_request": "allow"}}), json!({})).await;
    gate.reached().await;
    source.cli(&["backup", "desk.jsonl"]).await.ok();
    gate.open();
    task.reaches("done").await;
    source.kill();

    let (mut target, calls) = (setup.prepare(), model.requests().len());
    assert_eq!(restore(&source.folder().join("desk.jsonl"), &target, &[]).await.json()["tasks_paused"], 1);
    target.restart().await;
    let task = task.by(&target);
    assert_eq!(task.edit(json!({"budget": 900})).await.ok()["pause_reason"], "restored");
    assert_eq!((model.requests().len(), sink.requests().len()), (calls, 5));

    task.press("resume").await.ok();
    assert_eq!(task.reaches("done").await["summary"], "Checked.");
    assert_says(model.request(calls).await.news(), "outcome is unknown");
    assert_eq!(sink.requests().len(), 5);
}

/// Each first part of a log is a moment at which a backup could have been taken.
#[tokio::test]
async fn a_backup_of_any_moment_starts_nothing() {
    let model = team(|name, request| match () {
        () if request.offers("finish") => finish("Found."),
        () if request.has_called("task_start") => say("Started."),
        () if name == "bull" => say("What does @bear say?"),
        () => call("task_start", json!({"goal": "Look again", "mode": "goal"})),
    });
    let source = desk(Server::with(&model).sqlite(), &PAIR).await;
    let never = json!({"agent": "bull", "goal": "Brief", "schedule": {"every": "24h"}});
    source.put("automations/brief", never).await.ok();
    let set_up = source.get("/v1/log/export").await.text.lines().count();
    source.post("automations/brief/run", json!({})).await.ok();
    source.get_when("agents/bull/bar", |bar| bar["state"] == "done").await;
    source.say(DESK, "@bull what now?").await;
    source.get_when(&format!("{DESK}/bar"), |bar| bar["state"] == "done").await;
    source.get_when(DESK, |desk| desk["status"] == "idle").await;

    let (backup, calls) = (source.get("/v1/backup").await.text, model.requests().len());
    let (records, others): (Vec<_>, Vec<_>) =
        backup.lines().skip(1).partition(|line| line.starts_with("{\"sequence\""));
    // What follows one of these is a hand-off to another stream, or an effect.
    let handing_over =
        ["firing_attempted", "slot_claimed", "message_posted", "follow_up_owed", "tool_started", "child_assigned"];
    for event in handing_over {
        let last = records.iter().skip(set_up).position(|record| record.contains(event)).expect(event) + set_up;
        let mut heading: Value = serde_json::from_str(backup.lines().next().unwrap()).unwrap();
        heading["last_sequence"] = json!(last + 1);
        let (mut target, heading) = (Server::with(&model).prepare(), heading.to_string());
        let file = target.folder().join("moment.jsonl");
        std::fs::write(&file, [&[heading.as_str()], &records[..=last], &others].concat().join("\n") + "\n").unwrap();
        restore(&file, &target, &[]).await.ok();
        target.restart().await;

        // Owed work has all been done once the log stops growing.
        let mut length = 0;
        eventually("the log to come to rest", async || {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            let now = target.get("/v1/log/export").await.text.len();
            (std::mem::replace(&mut length, now) == now).then_some(())
        })
        .await;
        assert_eq!((model.requests().len(), target.items("tasks?state=working").await.len()), (calls, 0), "{event}");
    }
}
