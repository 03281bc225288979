//! In a replay, no tool shows what was filed, written or uploaded after its clock.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};
use deskhand_tests::*;

use super::*;
use crate::teams;

const SEED: u64 = 15;
const STEPS: usize = 10;
const REPLAYS: usize = 4;
const PATHS: [&str; 3] = ["a.md", "b.md", "notes/c.html"];
/// They tell a model nothing that it did not write itself.
const SILENT: [&str; 3] = ["write_file", "edit_file", "publish"];

/// Noon in New York, a day for each step.
fn time(step: usize) -> DateTime<Utc> {
    "2026-01-05T17:00:00Z".parse::<DateTime<Utc>>().unwrap() + TimeDelta::days(step as i64)
}

/// Everything that appears at a step holds this word.
fn mark(step: usize) -> String {
    format!("mark{step:02}")
}

fn accession(step: usize) -> String {
    format!("0000000077-26-{:06}", step + 1)
}

async fn on_news(server: &Server, target: (&str, &str)) {
    let automation = json!({ "trigger": { "source": "news", "ticker": "FIRE" }, target.0: target.1, "goal": "Look.", "budget": 100_000 });
    server.put("automations/look", automation).await.ok();
}

async fn replay(server: &Server, at: DateTime<Utc>) {
    let story =
        json!({ "type": "news", "tickers": ["FIRE"], "at": at, "headline": format!("Story {}", at.timestamp()) });
    server.post("/v1/market/events?mode=replay", story).await.ok();
    let task = server.get("automations/look").await.ok()["last_task"].clone();
    server.task(&task).reaches("done").await;
}

/// Each step's filing restates the year's revenue as this.
fn revenue(step: usize) -> u64 {
    7_770_000 + 1000 * step as u64
}

fn formulas() -> Vec<String> {
    let of_step = |step| {
        let near = "Section text is quoted back where it starts to differ";
        [
            format!("cited('{}', 'Item 1A. Risk Factors {near} 5', '5')", accession(step)),
            format!("move('ACME', '{}')", time(step).date_naive()),
        ]
    };
    (0..STEPS).flat_map(of_step).chain(["fact('ACME', 'revenue', 'FY2025')".into()]).collect()
}

/// Each way of asking each tool for what appeared at any step.
fn questions() -> Vec<(&'static str, Value)> {
    let far = json!({ "ticker": "ACME", "until": "2030-01-01" });
    let mut asked = vec![
        ("list_files", json!({})),
        ("read_notes", json!({})),
        ("read_skill", json!({ "name": "own" })),
        ("search_files", json!({ "query": "mark" })),
        ("quote", json!({ "ticker": "ACME" })),
        ("price_history", json!({ "ticker": "ACME", "minutes": 5 })),
        ("market_events", far.clone()),
        ("list_filings", far),
        ("read_filing", json!({ "ticker": "ACME" })),
        ("financials", json!({ "ticker": "ACME", "periods": ["FY2025", "TTM"] })),
        ("find_facts", json!({ "source": "ACME", "query": "revenue" })),
        ("calculate", json!({ "formulas": formulas() })),
        ("read_output", json!({ "id": "0".repeat(64), "offset": 0 })),
    ];
    for path in PATHS {
        asked.extend([("read_file", json!({ "path": path })), ("read_filing", json!({ "source": path }))]);
    }
    for step in 0..STEPS {
        asked.push(("search", json!({ "query": mark(step) })));
        asked.push(("read_filing", json!({ "source": accession(step), "section": "1A" })));
        asked.push(("read_filing", json!({ "source": accession(0), "changed_since": accession(step) })));
    }
    asked
}

#[tokio::test]
async fn no_tool_in_a_replay_shows_anything_later_than_its_clock() {
    let mut random = fastrand::Rng::with_seed(SEED);
    let filings =
        Vec::from_iter((0..STEPS).map(|step| (accession(step), format!("{}T12:00", time(step).date_naive()))));
    let edgar = edgar_listing(&Vec::from_iter(filings.iter().map(|(number, at)| (&**number, "10-K", &**at))));
    let rows = Vec::from_iter(
        filings.iter().enumerate().map(|(step, (number, at))| (2025, revenue(step), &**number, &at[..10])),
    );
    edgar.on("/companyfacts/", [body(figures::company_facts(&rows))]);
    let (sink, start) = (Sink::answering(|_| raw(200, "mark99")), time(0).to_rfc3339());
    let config = format!("[web_search]\nservice = \"searxng\"\nurl = \"{}\"", sink.url(""));
    let agent = json!({ "tools": { "http_request": "allow", "list_work_items": "allow" } });
    let setup = |setup: Setup| reading(&edgar, setup).config(config).allow(&sink).flags(&["--test-clock", &start]);
    let bench = Workbench::start(agent, setup).await;
    let server = &bench.server;
    let mut notes = Vec::new();

    for step in 0..STEPS {
        let (mark, at) = (mark(step), time(step));
        if step > 0 {
            server.post("/v1/clock", json!({ "now": at })).await.ok();
        }
        edgar.on(&main_document(&accession(step)), [body(report("10-K", &mark))]);
        section(server, &accession(step), "1A").await;
        let path = random.choice([PATHS[0], PATHS[1], PATHS[2], &format!("{mark}.md")].map(String::from)).unwrap();
        match random.u8(0..5) {
            0 => drop(server.delete(&format!("files/{path}")).await),
            1 | 2 => upload(server, &path, mark.clone()).await,
            _ => drop(bench.call("write_file", json!({ "path": path, "content": mark })).await),
        }
        upload(server, "skills/own/SKILL.md", format!("---\nname: own\ndescription: {mark}\n---\n{mark}")).await;
        notes.push(server.post("notes", json!({ "title": mark, "body": mark })).await.ok()["id"].clone());
        let events = json!([
            { "type": "price", "ticker": "ACME", "at": at, "price": 100 + step },
            { "type": "sec_8k", "ticker": "ACME", "at": at, "id": mark, "items": ["8.01"], "text": mark },
        ]);
        server.post(&format!("/v1/market/events?source={mark}"), events).await.ok();
    }
    bench.calls([call("read_filing", json!({ "ticker": "ACME" })), sink.call("GET", "/page")]).await;
    server.post("/v1/clock", json!({ "now": time(STEPS) })).await.ok();

    on_news(server, ("agent", "analyst")).await;
    let mut steps = Vec::from_iter(0..STEPS - 1);
    random.shuffle(&mut steps);
    for &step in &steps[..REPLAYS] {
        let mut asked = questions();
        asked.extend(notes.iter().map(|id| ("read_notes", json!({ "id": id }))));
        asked.push(("read_filing", json!({ "source": sink.url("/page") })));
        let and = |reply: Reply, (tool, arguments): &(&str, Value)| reply.and_call(tool, arguments.clone());
        bench.queue(asked.chunks(12).map(|calls| calls.iter().fold(Reply::default(), and)));
        replay(server, time(step) + TimeDelta::minutes(random.i64(1..24 * 60))).await;

        let last = bench.model.requests().pop().unwrap();
        let results = last.results();
        let shown = results[results.len() - asked.len()..].join("\n");
        has(&shown, &format!("Section 1A: Risk Factors\n\n{}", mark(step)));
        (step + 1..STEPS).chain([99]).for_each(|later| lacks(&shown, &mark(later)));
        has(&shown, &format!("= {} [Revenue, FY2025]", revenue(step)));
        for later in step + 1..STEPS {
            let thousands = revenue(later) / 1000;
            [format!("|{thousands}"), format!("7.{}M", thousands % 1000), format!("of {}", 100 + later)]
                .iter()
                .for_each(|text| lacks(&shown, text));
        }
        lacks(&shown, &format!("{} | 10-K", accession(step + 1)));

        let built_in: BTreeSet<_> = column(&server.items("/v1/tools").await, "name").into_iter().collect();
        let is_tried = |tool: &str| SILENT.contains(&tool) || asked.iter().any(|(asked, _)| *asked == tool);
        let untried = Vec::from_iter(last.tools.iter().filter(|tool| built_in.contains(*tool) && !is_tried(tool)));
        assert!(untried.is_empty(), "a replay is offered {untried:?}: ask them here, or withhold them");
    }
}

#[tokio::test]
async fn a_replays_team_sees_what_it_wrote_and_does_not_undo_what_came_later() {
    let model = Provider::start(|request| match request.step {
        _ if request.is_from("lead") && request.has_called("review") && !request.has_called("read_file") => {
            call("read_file", json!({ "path": "draft.md" }))
        }
        _ if request.is_from("lead") => teams::one_round(request, &["bull"]),
        0 => call("write_file", json!({ "path": "draft.md", "content": "From the replay." })),
        1 => call("edit_file", json!({ "path": "log.md", "old": "Early", "new": "Edited" })),
        2 => call("read_file", json!({ "path": "log.md" })),
        _ => finish("Done."),
    });
    let server = teams::desk(Server::with(&model).flags(&["--test-clock", &time(0).to_rfc3339()]), &["bull"]).await;
    upload(&server, "log.md", "Early").await;
    server.post("/v1/clock", json!({ "now": time(2) })).await.ok();
    upload(&server, "log.md", "Early, and late").await;
    on_news(&server, ("channel", "desk")).await;
    replay(&server, time(1)).await;

    let last = |agent| model.requests().into_iter().rfind(|request| request.is_from(agent)).unwrap();
    let (member, lead) = (last("bull"), last("lead"));
    has(member.results()[1], "This replay cannot edit log.md");
    has(member.results()[2], "Early\n");
    assert!(!member.offers("http_request") && lead.results().last().unwrap().contains("From the replay."));
    assert_eq!(server.get("files/log.md").await.text, "Early, and late");
}
