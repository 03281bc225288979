//! What reaches a lead and its members.

use std::collections::BTreeSet;

use super::*;

/// Accepts exactly the reports whose last words it has just been given, and refuses a prompt of over `most` bytes.
fn careful_lead(members: Vec<String>, report_bytes: usize, most: usize) -> Provider {
    let (mut has_assigned, mut accepted) = (false, BTreeSet::new());
    Provider::start(move |request| {
        if let Some(member) = members.iter().find(|member| request.is_from(member)) {
            return finish(&format!("{} End of {member}.", "A finding. ".repeat(report_bytes / 11))).tokens(1, 1);
        }
        let is_new = |member: &&String| request.mentions(&format!("End of {member}.")) && !accepted.contains(*member);
        let read = Vec::from_iter(members.iter().filter(is_new).cloned());
        match () {
            () if request.bytes > most => fail(400, "prompt is too long"),
            () if !request.may_call => say("I am reviewing."),
            () if !std::mem::replace(&mut has_assigned, true) => assign(&members),
            () if !read.is_empty() => {
                accepted.extend(read.clone());
                review(&read, "accept")
            }
            // A verdict on everything, read or not.
            () if accepted.len() < members.len() => review(&members, "accept"),
            () => finish("All read."),
        }
    })
}

#[tokio::test]
async fn reports_that_overflow_the_leads_window_are_read_in_parts() {
    // Many that overflow together, ones that overflow alone, and a window that is smaller than it was said to be.
    for (count, report_bytes, window, most) in
        [(30, 8000, 32_000, 128_000), (2, 20_000, 11_000, 32_000), (6, 8000, 128_000, 30_000)]
    {
        let members = Vec::from_iter((0..count).map(|number| format!("member-{number}")));
        let model = careful_lead(members.clone(), report_bytes, most);
        let setup = Server::with(&model).config(format!("context_tokens = {window}\nmax_output_tokens = 6000"));
        let server = desk(setup, &members).await;
        let task = server.give(DESK, json!({"goal": GOAL})).await;
        let bar = task.bar_when(|bar| bar["state"] != "working").await;
        assert_eq!((&bar["summary"], assigned(&bar, "verdict")), (&json!("All read."), json!(vec!["accept"; count])));
    }
}

#[tokio::test]
async fn a_channels_decisions_and_the_date_reach_its_members() {
    let gate = Gate::new();
    let held = gate.clone();
    let model =
        team(move |name, request| if request.step == 0 { crate::tasks::work(0).after(&held) } else { report(name) });
    let server = desk(Server::with(&model).flags(&["--test-clock", "2026-01-06T01:30:00Z"]), &PAIR).await;
    server.post("channels/desk/decisions", json!({"title": "Currency", "text": "Quote euros."})).await.ok();
    let task = server.give(DESK, json!({"goal": "notes/moves.md sums up yesterday's moves."})).await;
    gate.reached_by(2).await;
    let first = step_of(&model, "bull", 0).await;
    assert!(
        first.mentions("Quote euros.")
            && first.mentions("Tuesday 2026-01-06 01:30 UTC, which is Monday 2026-01-05 20:30")
    );

    server.post("channels/desk/decisions", json!({"title": "Rounding", "text": "Round down."})).await.ok();
    task.press("pause").await.ok();
    gate.open();
    task.bar_when(|bar| assigned(bar, "state") == json!(["paused", "paused"])).await;
    server.post("/v1/clock", json!({"advance": "3d"})).await.ok();
    task.press("resume").await.ok();
    let news = step_of(&model, "bull", 1).await.news();
    assert!(news.contains("Round down.") && news.contains("Friday 2026-01-09"), "{news}");
}

#[tokio::test]
async fn a_bar_shortens_reports_only_past_a_million_characters_and_the_timeline_keeps_them() {
    let report = "é".repeat(31_000);
    for (count, shown) in [(32, report.clone()), (40, format!("{}…", "é".repeat(12_500)))] {
        let members = Vec::from_iter((0..count).map(|number| format!("member-{number}")));
        let (assigning, reporting) = (assign(&members), finish(&report).tokens(1, 1));
        let model = Provider::start(move |request| match request.step {
            _ if !request.is_from("lead") => reporting.clone(),
            0 => assigning.clone(),
            _ => stall(),
        });
        let server = desk(Server::with(&model).config("max_output_tokens = 20000"), &members).await;
        let task = server.give(DESK, json!({"goal": GOAL})).await;
        step_of(&model, "lead", 1).await;
        let bar = task.bar_when(|bar| assigned(bar, "state") == json!(vec!["done"; count])).await;
        assert!(assigned(&bar, "report") == json!(vec![&shown; count]));
        assert_eq!(assigned(&bar, "shortened"), json!(vec![shown != report; count]));
        assert_eq!(assigned(&bar, "brief")[0], "Brief for member-0.");
        let timeline = server.items(&format!("{}/timeline?limit=1000", task.path)).await;
        assert_eq!(timeline.iter().filter(|it| it["kind"] == "report" && it["text"] == report).count(), count);
    }
}
