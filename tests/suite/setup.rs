//! Set-up as code: `export` and `apply`, and a `PUT` of what a `GET` gave.

use std::{collections::BTreeMap, fs, path::Path};

use deskhand_tests::*;

use crate::{
    manual::root,
    notices::{hook, subscribe},
    tools::{has, lacks},
};

fn example() -> String {
    root().join("examples/desk").display().to_string()
}

fn contents(folder: &Path) -> BTreeMap<String, String> {
    let read = |path: std::path::PathBuf| match (path.file_name().unwrap().display().to_string(), path.is_dir()) {
        (name, true) => contents(&path).into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)).collect(),
        (name, false) => vec![(name, fs::read_to_string(path).unwrap())],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

async fn records(server: &Server) -> usize {
    server.get("/v1/log/export").await.text.lines().count()
}

#[tokio::test]
async fn the_example_is_a_working_desk_and_applying_it_again_changes_nothing() {
    let model = Provider::start(|request| match request.step {
        0 => call("read_skill", json!({"name": "desk-briefing"})),
        _ => finish("Done."),
    });
    let server = Server::start(&model).await;
    let before = records(&server).await;
    has(&server.cli(&["apply", &example(), "--dry-run"]).await.ok(), "add automation earnings\n@@");
    assert_eq!(records(&server).await, before);
    server.cli(&["apply", &example()]).await.ok();
    let applied = records(&server).await;
    assert_eq!(server.cli(&["apply", &example(), "--prune"]).await.ok(), "Nothing to change.\n");
    assert_eq!(records(&server).await, applied);

    server.cli(&["automation", "run", "morning-briefing"]).await.ok();
    server.get_when("agents/briefer/bar", |bar| bar["state"] == "done").await;
    has(&model.request(1).await.news(), "Overnight");
    let report =
        json!({"type": "sec_8k", "ticker": "AAPL", "at": chrono::Utc::now(), "items": ["2.02"], "text": "A sample."});
    server.post("/v1/market/events", report).await.ok();
    server.get_when("channels/earnings/bar", |bar| bar["state"] == "done").await;
}

#[tokio::test]
async fn an_export_holds_no_secret_and_makes_another_server_the_same() {
    let sink = Sink::start();
    let (source, target) = (Setup::default().allow(&sink).start().await, Setup::default().allow(&sink).start().await);
    source.cli(&["apply", &example()]).await.ok();
    source.person("colleague", "editor").await;
    source
        .agent(
            "odd",
            json!({"instructions": "no: \"yes\"\n\n  # 007 \t\r\n", "description": "null", "tools": {"shell": "deny"}}),
        )
        .await;
    source.put("watchlists/odd", json!({"tickers": ["ON", "TRUE", "NULL", "7203.T"]})).await.ok();
    subscribe(&source, json!({"to": hook(&sink, "/hidden"), "scope": "project", "watchlist": "odd"})).await;
    let folder = source.folder().join("desk").display().to_string();
    source.cli(&["export", &folder]).await.ok();
    has(&source.cli(&["export", &folder]).await.stderr, "--force");
    let files = contents(Path::new(&folder));
    lacks(&format!("{files:?}"), "hidden");
    assert_eq!(source.cli(&["apply", &folder, "--prune"]).await.ok(), "Nothing to change.\n");

    let refused = target.cli(&["apply", &folder]).await.stderr;
    let variable = refused.split(' ').find(|word| word.starts_with("WEBHOOK_")).unwrap();
    let mut apply = target.command(&["apply", &folder]);
    apply.env(variable, sink.url("/hidden"));
    has(&Output::of(apply).await.ok(), "verifies with whsec_");
    target.cli(&["export", "again"]).await.ok();
    assert_eq!(contents(&target.folder().join("again")), files);

    has(&source.cli(&["apply", &example()]).await.ok(), "With --prune it would also: remove subscription");
    source.get("agents/odd").await.ok();
    has(&source.cli(&["apply", &example(), "--prune"]).await.ok(), "Changes made: 4.");
    assert_eq!((source.get("agents/odd").await.status, source.items("members").await.len()), (404, 1));
}

#[tokio::test]
async fn a_bad_file_is_named_by_line_and_nothing_is_applied() {
    let server = Setup::default().start().await;
    let (folder, before) = (server.folder().join("desk"), records(&server).await);
    let write = |name: &str, text: &str| {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    };
    write("agents/good.yml", "\u{feff}instructions: |\r\n  Read.\r\n");
    for (name, text, fault) in [
        ("agents/a.yaml", "instructions: Read.\ntols: {}", "2: unknown field"),
        ("agents/a.yaml", "instructions: Read.\ntools:\n  shell: deny\n  shel: allow", "4: tools names"),
        ("agents/a.yaml", "instructions: Use a model.\nmodel: missing", "2: No model"),
        ("agents/a.yaml", "# Nothing yet", "1: It is empty"),
        ("agent/a.yaml", "instructions: Read.", "1: It is no part"),
        ("channels/a.yaml", "lead: good\nmembers:\n  - good\n  - absent", "4: There would be no agent absent"),
        (
            "automations/a.yaml",
            "agent: good\ngoal: Brief\nschedule: { at: '2001-01-01T00:00:00Z' }",
            "3: This schedule has no time",
        ),
        ("members.yaml", "first: viewer\nsecond: boss", "2: unknown variant"),
        ("caps.yaml", "project: 100\nautomations:\n  absent: 5", "3: There would be no automation"),
        ("subscriptions.yaml", "# Ours\n- to: { way: email, address: desk@example.com }", "2: E-mail is not set up"),
        ("skills/a/SKILL.md", "No front matter", "1: It has no front matter"),
    ] {
        write(name, text);
        has(&server.cli(&["apply", "desk"]).await.stderr, &format!("desk/{name}:{fault}"));
        fs::remove_file(folder.join(name)).unwrap();
    }
    assert_eq!(records(&server).await, before);
    server.cli(&["apply", "desk"]).await.ok();
    assert_eq!(server.get("agents/good").await.ok()["instructions"], "Read.\n");
}

#[tokio::test]
async fn a_put_takes_what_its_get_gave() {
    let sink = Sink::start();
    let server = Setup::default().allow(&sink).start().await;
    server.cli(&["apply", &example()]).await.ok();
    server.person("colleague", "editor").await;
    let subscription = subscribe(&server, json!({"to": hook(&sink, "/")})).await;
    let paths = "/v1/projects/default agents/briefer agents/briefer/planning channels/earnings watchlists/coverage \
                 automations/earnings automations/earnings/monthly-cap members/colleague retention";
    for path in paths.split_whitespace().chain([&*subscription]) {
        let given = server.get(path).await.ok();
        server.put(path, given.clone()).await.ok();
        assert_eq!(server.get(path).await.ok(), given, "{path}");
    }
    let mut misspelt = server.get("agents/briefer").await.ok();
    misspelt["modle"] = "default".into();
    has(&server.put("agents/briefer", misspelt).await.text, "modle");
}
