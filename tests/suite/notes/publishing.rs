//! By people and by agents, with refusals, versions, lists and exports.

use super::*;
use crate::{
    sources::{main_document, report},
    teams,
};

#[tokio::test]
async fn a_note_keeps_its_sources_and_versions_and_is_found_again() {
    let edgar = acme();
    edgar.on(&main_document(NEW), [body(report("10-K", "Revenue was $1,250 million. Coyotes took 5% of it."))]);
    let server = press(&edgar, Setup::default()).start().await;
    let (editor, viewer) = (server.person("editor", "editor").await, server.person("viewer", "viewer").await);
    let quoted = format!(r#"{DRAFT} It says {{{{ quote("{NEW}", "Coyotes took 5% of it.") }}}}"#);
    let path = publish(&editor, "Anvils", &quoted).await;
    publish(&editor, "Ore", "Nothing changed in 2024, at any of its 3 mines.").await;

    let note = viewer.get(&path).await.ok();
    assert_eq!(note["text"], format!("{PRINTED} It says “Coyotes took 5% of it.”"));
    assert_eq!([&note["state"], &note["person"], &note["tickers"][0]], ["current", "editor", "ACME"]);
    let figure = &note["figures"][1];
    assert_eq!(
        [&figure["formula"], &figure["value"], &figure["inputs"][0]["sources"][0]["source"]],
        [REVENUE, "1250000000", NEW]
    );
    has(text(&viewer.get(&format!("{path}/excerpt?figure=1")).await.ok()["marked"]), "1,250");
    assert_eq!(viewer.get(&format!("{path}/excerpt?figure=2")).await.ok()["marked"], "Coyotes took 5% of it.");

    let next = json!({ "title": "Anvils", "body": DRAFT.replace("grew", "rose"), "after_version": 1 });
    assert_eq!(editor.put(&path, next.clone()).await.ok()["version"], 2);
    server.put(&path, next).await.refused(409, "stale_revision");
    assert_eq!(viewer.get(&format!("{path}?version=1")).await.ok()["text"], note["text"]);
    let difference = viewer.get(&format!("{path}/difference")).await.ok();
    assert_eq!(difference["text"][2], json!({ "change": "added", "text": "rose " }));

    for (query, titles) in [
        ("", json!(["Anvils", "Ore"])),
        ("ticker=acme", json!(["Anvils"])),
        ("q=mine OR anvils", json!([])),
        ("q=mine", json!(["Ore"])),
        ("to=2025-03-02", json!([])),
    ] {
        assert_eq!(
            teams::column(&viewer.get(&format!("notes?{query}")).await.ok()["items"], "title"),
            titles,
            "{query}"
        );
    }
    let id = text(&note["id"]);
    has(&server.cli(&["note", "show", id]).await.ok(), &format!("$1,250 million: Revenue, FY2024, {NEW}"));
    server.put("/v1/projects/other", json!({})).await.ok();
    server.get(&format!("/v1/projects/other/{path}")).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_refusal_lists_every_fault_by_line_and_publishes_nothing() {
    let edgar = acme();
    let server = press(&edgar, Setup::default()).start().await;
    let draft = format!(
        "\u{feff}# Up 25%\r\n\r\n{DRAFT}\r\nIt earned five million euros.\r\n\r\n{{{{ fact(\"ACME\",\"revenu\",\"FY2024\") }}}}\r\n\r\n\
         | | Revenue |\r\n|---|---|\r\n| 2024 | 1,250 |\r\n\r\n{{{{ {REVENUE} }}}} billion, or {{{{ 1 +"
    );
    std::fs::write(server.folder().join("draft.md"), &draft).unwrap();
    let refusal = server.cli(&["note", "publish", "draft.md"]).await;
    let places = Vec::from_iter(refusal.stderr.lines().skip(1).filter_map(|line| line.split(':').next()));
    assert_eq!(places, ["Title", "Line 4", "Line 6", "Line 10", "Line 12", "Line 12"], "{refusal:?}");
    has(&refusal.stderr, "\"five million euros\" is a bare figure");
    server.post("notes", json!({ "body": draft })).await.refused(422, "note_refused");
    let preview = server.post("note-previews", json!({ "body": draft })).await.ok();
    assert_eq!(preview["faults"].as_array().unwrap().len(), places.len());
    has(text(&preview["text"]), PRINTED);
    assert!(server.items("notes").await.is_empty());
}

#[tokio::test]
async fn a_title_and_a_body_stay_text_in_the_page_and_the_workbook() {
    let edgar = acme();
    let server = press(&edgar, Setup::default()).start().await;
    let path = publish(&server, "=1+1 <script>", &format!("<img src=x onerror=y> [a](javascript:b)\n\n{DRAFT}")).await;
    let page = server.get(&format!("{path}/export?format=html")).await.text;
    ["<script", "<img", "javascript:"].iter().for_each(|markup| lacks(&page, markup));
    has(&page, "&lt;img src=x onerror=y&gt;");

    server.cli(&["note", "export", &path["notes/".len()..], "-o", "note.xlsx"]).await.ok();
    upload(&server, "note.xlsx", std::fs::read(server.folder().join("note.xlsx")).unwrap()).await;
    has(text(&server.get("file-text/note.xlsx").await.ok()["text"]), "=1+1 <script>");
    let growth = server.post("figures", json!({ "formula": r#"cell("note.xlsx", "Figures", "B2")"# })).await.ok();
    assert_eq!(growth["value"], "0.25");
}

#[tokio::test]
async fn a_publication_that_runs_again_after_a_crash_says_what_it_has_done() {
    let (model, edgar) = (Provider::script([draft_and_publish(DRAFT), finish("Published.")]), acme());
    let setup = reading(&edgar, Server::with(&model)).sqlite();
    let mut server = setup.clone().flags(&["--test-clock", NOW]).start().await;
    server.agent("analyst", json!({ "tools": { "publish": "allow" } })).await;
    let task = server.give("agents/analyst", json!({ "goal": "A note is published" })).await;
    task.reaches("done").await;

    // The log is cut back to the note's record, and the clock to a day on which the draft would be refused.
    server.kill();
    let cut = "DELETE FROM records WHERE sequence > (SELECT min(sequence) FROM records WHERE stream LIKE '%.note.%')";
    rusqlite::Connection::open(server.data().join("log.sqlite")).unwrap().execute(cut, []).unwrap();
    std::fs::remove_file(server.data().join("log.head")).ok();
    server.setup = setup.flags(&["--test-clock", "2024-06-03T15:00:00Z"]);
    server.restart().await;
    has(model.request(2).await.results()[1], "Published \"Anvils\" as version 1");
    assert_eq!(server.items("notes").await.len(), 1);
}

#[tokio::test]
async fn a_card_approves_exactly_its_text_and_not_by_the_runner() {
    let model = Provider::script([draft_and_publish("It grew 25%."), draft_and_publish(DRAFT), finish("Published.")]);
    let edgar = acme();
    let server = press(&edgar, Server::with(&model)).start().await;
    server.cli(&["project", "set", "--second-approver", "true"]).await.ok();
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({ "goal": "A note is published" })).await;
    let card = task.card().await;
    has(model.request(1).await.results()[1], "Line 3: \"25%\" is a bare figure");
    has(text(&card["summary"]), "25.0%");
    assert_eq!(server.get(&format!("note-previews/{}/{}", task.id, text(&card["id"]))).await.ok()["text"], PRINTED);

    upload(&server, "acme.md", "# Swapped\n\nSomething else.").await;
    task.answer(&card, "approve").await.refused(403, "forbidden");
    task.by(&server.person("editor", "editor").await).answer(&card, "approve").await.ok();
    task.reaches("done").await;
    let [note] = server.items(&format!("{}/notes", task.path)).await.try_into().unwrap();
    assert_eq!([&note["text"], &note["agent"], &note["approved_by"]], [PRINTED, "analyst", "editor"]);
    assert!(note["model"].is_string() && note["cost"].as_f64() > Some(0.0), "{note}");
}

#[tokio::test]
async fn a_lead_reviews_drafts_as_printed_and_only_it_publishes() {
    let model = Provider::start(|request| match () {
        () if request.is_from("bull") => finish(&format!("{DRAFT} That is about 3x its rival.")),
        () if request.has_called("review") && !request.has_called("publish") => draft_and_publish(DRAFT),
        () => teams::one_round(request, &["bull"]),
    });
    let edgar = acme();
    let server = teams::desk(press(&edgar, Server::with(&model)), &["bull"]).await;
    server.give(teams::DESK, json!({ "goal": "A note is published" })).await.reaches("done").await;
    let lead = teams::calls_of(&model, "lead").pop().unwrap();
    assert!(lead.mentions("Revenue grew 25.0%") && lead.mentions("is a bare figure") && lead.mentions(NEW));
    assert!(!teams::calls_of(&model, "bull")[0].offers("publish"));
    assert_eq!(server.items("notes").await[0]["reviewed"][0]["agent"], "bull");
}
