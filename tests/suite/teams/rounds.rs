//! Briefs, reports and verdicts.

use deskhand_tests::*;

use super::*;
use crate::tasks::{assert_says, assert_spent, work};

#[tokio::test]
async fn a_lead_makes_three_calls_for_a_round_however_many_members_work_and_for_however_long() {
    for size in [1, 12] {
        let (gate, members) = (Gate::new(), Vec::from_iter((0..size).map(|number| format!("m{number}"))));
        let (held, names) = (gate.clone(), members.clone());
        let model = Provider::start(move |request| match names.iter().position(|name| request.is_from(name)) {
            None => one_round(request, &names),
            Some(number) if request.step < number % 3 => work(number * 10 + request.step),
            Some(number) => report(&names[number]).after(&held),
        });
        let server = desk(Server::with(&model).flags(&["--test-clock", "2026-01-05T12:00:00Z"]), &members).await;
        let task = server.give(DESK, json!({"goal": GOAL})).await;
        gate.reached_by(size).await;
        server.post("/v1/clock", json!({"advance": "50m"})).await.ok();
        assert_eq!((&task.bar().await["state"], calls_of(&model, "lead").len()), (&json!("working"), 1));
        gate.open();

        let bar = task.reaches("done").await;
        let lead = calls_of(&model, "lead");
        assert_eq!(lead.len(), 3);
        members.iter().for_each(|member| assert_eq!(lead[1].count(&format!("Report of {member}.")), 1));
        assert_spent(&bar, model.bill());
        let shares = column(&bar["spend_by_member"], "credits");
        assert_eq!(shares.as_array().unwrap().len(), size + 1);
        assert_spent(&bar, shares.as_array().unwrap().iter().filter_map(Value::as_f64).sum());
    }
}

#[tokio::test]
async fn the_channel_shows_the_round_and_each_agent_sees_only_its_own_part() {
    let model = team(|name, request| if request.step == 0 { say("Thinking aloud.") } else { report(name) });
    let server = desk(Server::with(&model), &PAIR).await;
    server.agent("bull", json!({"description": "Argues for buying"})).await;
    server.give(DESK, json!({"goal": GOAL})).await.reaches("done").await;

    let shown = Value::from(server.items(&format!("{DESK}/messages")).await);
    let kinds = ["task", "brief", "brief", "report", "report", "verdict", "verdict", "summary"];
    assert_eq!(column(&shown, "kind"), json!(kinds));
    assert_eq!((&shown[1]["to"], &shown[1]["text"]), (&json!("bull"), &json!("Brief for bull.")));
    assert_says(&model.request(0).await.system, "bull: Argues for buying");
    for request in model.requests() {
        assert_eq!(["lead", "bull", "bear"].into_iter().filter(|name| request.is_from(name)).count(), 1);
    }
    let bull = step_of(&model, "bull", 1).await;
    assert!(bull.mentions("Brief for bull.") && !bull.mentions("bear") && !bull.offers("assign"));
    assert!(!step_of(&model, "lead", 2).await.mentions("Thinking aloud."));
    assert!(server.items("agents/bull/messages").await.is_empty());
}

#[tokio::test]
async fn an_assignment_leaves_the_members_own_slot_alone_and_a_channel_holds_one_task() {
    let model = team(|name, request| if request.mentions("Own work") { stall() } else { report(name) });
    let server = desk(Server::with(&model), &PAIR).await;
    let own = server.give("agents/bull", json!({"goal": "Own work"})).await;
    server.give(DESK, json!({"goal": GOAL})).await.reaches("done").await;
    assert_eq!(own.bar().await["state"], "working");

    let give = async || server.post(&format!("{DESK}/tasks"), json!({"goal": "Own work, as a team"})).await;
    let (first, second) = tokio::join!(give(), give());
    let (given, refused) = if first.status == 409 { (second, first) } else { (first, second) };
    given.ok();
    refused.refused(409, "busy");
}

#[tokio::test]
async fn a_member_that_is_sent_back_keeps_its_history_and_goes_out_three_times_at_most() {
    let model = Provider::start(|request| match (request.is_from("lead"), request.step) {
        (true, 0) => assign(&["bull"]),
        (true, 1..=3) => review(&["bull"], "revise"),
        (true, 4) => review(&["bull"], "accept"),
        (true, _) => finish("Done."),
        (false, step) if step % 2 == 0 => work(step),
        (false, step) => finish(&format!("Draft {}.", step / 2 + 1)),
    });
    let (_server, task) = begin(Server::with(&model)).await;

    let bar = task.reaches("done").await;
    assert_eq!((assigned(&bar, "attempt"), assigned(&bar, "report")), (json!([3]), json!(["Draft 3."])));
    let attempts = Value::from_iter(bar["rounds"].as_array().unwrap().iter().map(|it| it["assignments"][0].clone()));
    assert_eq!(column(&attempts, "report"), json!(["Draft 1.", "Draft 2.", "Draft 3."]));
    assert_eq!(column(&attempts, "verdict"), json!(["revise", "revise", "accept"]));
    assert_eq!(column(&attempts, "feedback"), json!([null, "Add a source.", "Add a source."]));
    let by_round: f64 = column(&attempts, "credits").as_array().unwrap().iter().filter_map(Value::as_f64).sum();
    assert_spent(&bar, by_round + bar["spend_by_member"][1]["credits"].as_f64().unwrap());
    assert_says(step_of(&model, "lead", 2).await.news(), "verdicts of round 1");
    assert_says(step_of(&model, "lead", 2).await.news(), "Draft 2.");
    assert_says(step_of(&model, "lead", 4).await.news(), "sent out 3 times");
    assert_eq!((step_of(&model, "bull", 5).await.count("Add a source."), calls_of(&model, "bull").len()), (2, 6));
}

#[tokio::test]
async fn a_lead_can_neither_finish_early_nor_judge_a_report_that_it_has_not_read() {
    let (member_gate, lead_gate) = (Gate::new(), Gate::new());
    let mut lead = [
        assign(&["stranger"]),
        assign(&["bull", "bull"]),
        assign(&["bull"]),
        finish("Too early."),
        review(&["bull"], "accept").after(&lead_gate),
        finish("Unreviewed."),
        review(&["bull"], "accept"),
        finish("Done."),
    ]
    .into_iter();
    let held = member_gate.clone();
    let model = Provider::start(move |request| match request.is_from("lead") {
        true => lead.next().unwrap_or_else(stall),
        false => report("bull").after(&held),
    });
    let (server, task) = begin(Server::with(&model)).await;
    member_gate.reached().await;
    server.say(DESK, "How is it going?").await;
    lead_gate.reached().await;
    member_gate.open();
    server.hears(DESK, "Report of bull.").await;
    lead_gate.open();

    assert_eq!(task.reaches("done").await["summary"], "Done.");
    let refusals =
        [(1, "not a member"), (2, "named twice"), (4, "still working"), (5, "not had the report"), (6, "no verdict")];
    for (step, refusal) in refusals {
        assert_says(step_of(&model, "lead", step).await.news(), refusal);
    }
}

#[tokio::test]
async fn two_reviews_that_move_nothing_pause_the_team_until_someone_resumes_it() {
    let model = Provider::start(|request| match (request.is_from("lead"), request.step) {
        (true, 0) => assign(&["bull"]),
        (true, 1 | 2) => review(&["bull"], "revise"),
        (true, 3) => review(&["bull"], "accept"),
        (true, _) => finish("Done."),
        (false, step) => finish(&format!("Guess {step}.")),
    });
    let (_server, task) = begin(Server::with(&model)).await;

    let bar = task.bar_when(|bar| assigned(bar, "state") == json!(["paused"])).await;
    assert_eq!((&bar["pause_reason"], calls_of(&model, "bull").len()), (&json!("no_progress"), 2));
    task.press("resume").await.ok();
    assert_eq!(assigned(&task.reaches("done").await, "report"), json!(["Guess 2."]));
}

#[tokio::test]
async fn a_member_that_may_trade_takes_part_without_tools() {
    let model = team(|name, _| if name == "bear" { say("Sell, in my view.") } else { report(name) });
    let server = desk(Server::with(&model), &PAIR).await;
    server.agent("bear", json!({"trading": "advise"})).await;

    let bar = server.give(DESK, json!({"goal": GOAL})).await.reaches("done").await;
    assert_eq!(assigned(&bar, "report"), json!(["Report of bull.", "Sell, in my view."]));
    assert!(!step_of(&model, "bear", 0).await.offers("read_file"));
}
