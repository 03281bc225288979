//! What an agent is told of its desk.

use deskhand_tests::*;
use reqwest::Method;

use crate::{
    tasks::{ANALYST, GOAL},
    teams::{DESK, PAIR, desk, one_round},
};

const MONDAY_AT_TEN: &str = "2026-01-05T15:00:00Z";

async fn upload(server: &Server, path: &str, content: impl Into<reqwest::Body>) {
    Answer::to(server.request(Method::PUT, &format!("files/{path}")).body(content)).await.ok();
}

#[tokio::test]
async fn an_agent_hears_of_the_market_the_house_style_the_desk_and_its_skills() {
    let model = Provider::script([
        call("read_skill", json!({"name": "banks"})),
        call("read_skill", json!({"name": "insurers"})),
        call("quote", json!({"ticker": "ACME"})),
        finish("Done."),
    ]);
    let server = Server::with(&model).flags(&["--test-clock", MONDAY_AT_TEN]).start().await;
    server.agent("analyst", json!({})).await;
    server.cli(&["project", "set", "--instructions", "Lead with the conclusion."]).await.ok();
    server.put("watchlists/core", json!({"tickers": ["ACME", "BOLT"]})).await.ok();
    let as_notepad_saves =
        "\u{feff}---\r\nname: banks\r\ndescription: Rates a bank.\r\n---\r\nStart with the margin.\r\n";
    upload(&server, "skills/banks/SKILL.md", as_notepad_saves).await;
    upload(&server, "skills/price-move/SKILL.md", "---\ndescription: Our own way.\n---\n").await;
    upload(&server, "skills/broken/SKILL.md", "# No front matter").await;
    let price = json!({"type": "price", "ticker": "ACME", "at": "2026-01-02T20:00:00Z", "price": 10});
    server.post("/v1/market/events", price).await.ok();
    server.give(ANALYST, json!({"goal": GOAL})).await.reaches("done").await;

    let last = model.request(3).await;
    assert!(last.system.contains("Lead with the conclusion."));
    for told in [
        "US markets are open until 16:00.",
        "Watchlist core: ACME, BOLT",
        "Files: skills/banks/SKILL.md, ",
        "banks: Rates a bank.\nearnings-review: ",
        "price-move: Our own way.",
    ] {
        assert!(last.mentions(told), "{told}");
    }
    let results = last.results();
    assert!(results[0].contains("Start with the margin."), "{results:?}");
    assert!(results[1].contains("There are: banks, earnings-review, morning-briefing, price-move."), "{results:?}");
    assert!(results[2].contains("stale"), "{results:?}");
    let skills = server.items("skills").await;
    assert!(skills[1]["problem"].as_str().unwrap().contains("no front matter"), "{skills:?}");
}

#[tokio::test]
async fn a_lead_sees_what_each_member_really_consulted_and_members_get_the_house_style() {
    let model = Provider::start(|request| match request.step {
        _ if request.is_from("lead") => one_round(request, &PAIR),
        0 if request.is_from("bull") => call("calculate", json!({"formulas": ["estimate(0.12, \"a guess\") * 2"]})),
        1 if request.is_from("bull") => call("read_file", json!({"path": "absent.md"})),
        2 if request.is_from("bull") => call("quote", json!({"ticker": "ACME"})),
        _ => finish("I read the whole 10-K."),
    });
    let server = desk(Server::with(&model), &PAIR).await;
    server.patch("/v1/projects/default", json!({"instructions": "Use British spelling."})).await.ok();
    server.give(DESK, json!({"goal": GOAL})).await.reaches("done").await;

    assert!(model.requests().iter().all(|request| request.system.contains("Use British spelling.")));
    let review = model.request_where(|request| request.mentions("The reports are in.")).await;
    assert!(
        review.mentions("calculate gave ") && review.mentions("0.24") && review.mentions(r#"quote {"ticker":"ACME"}"#)
    );
    assert!(review.mentions("bear read and calculated nothing.") && !review.mentions("absent.md"));
}

#[tokio::test]
async fn a_firing_is_told_the_last_summary_for_its_own_ticker() {
    let model = Provider::start(|request| finish(if request.mentions("\"BOLT\"") { "On BOLT." } else { "On ACME." }));
    let server = Server::with(&model).flags(&["--test-clock", MONDAY_AT_TEN]).start().await;
    server.agent("analyst", json!({})).await;
    server.put("watchlists/core", json!({"tickers": ["ACME", "BOLT"]})).await.ok();
    let trigger = json!({"source": "news", "watchlist": "core"});
    server.put("automations/news", json!({"agent": "analyst", "goal": GOAL, "trigger": trigger})).await.ok();
    for (number, (ticker, headline)) in
        [("ACME", "A recall"), ("BOLT", "A merger"), ("ACME", "New chief")].iter().enumerate()
    {
        let story = json!({"type": "news", "tickers": [ticker], "at": MONDAY_AT_TEN, "headline": headline});
        server.post("/v1/market/events", story).await.ok();
        model.request(number).await;
        server.get_when("agents/analyst/bar", |bar| bar["state"] == "done").await;
    }
    assert!(!model.request(1).await.mentions("It last fired"));
    let third = model.request(2).await;
    assert!(third.mentions("It last fired for ACME on 2026-01-05 15:00 UTC") && third.mentions("On ACME."));
}
