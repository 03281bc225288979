//! Search of a project's own documents, and of the web.

use deskhand_tests::*;

use super::*;
use crate::documents::pdf;

#[tokio::test]
async fn search_finds_the_text_of_files_and_of_filings_read_so_far_in_this_project_alone() {
    let edgar = edgar();
    let mut bench = Workbench::start(json!({}), |setup| reading(&edgar, setup)).await;
    let found =
        async |server: &Server, query: &str| column(&server.items(&format!("search?q={query}")).await, "source");
    let server = &bench.server;
    upload(server, "deck.pdf", pdf(&[(72, 700, "(Roadrunners sold well in Mojave)")])).await;
    upload(server, "logo.png", *b"\x89PNG\0\0").await;
    assert_eq!(found(server, "Greater Mojave").await, ["deck.pdf"]);
    section(server, NEW, "1").await;
    let hit = server.items("search?q=Greater Mojave").await.remove(0);
    assert_eq!((&hit["source"], &hit["section"], &hit["part"]), (&json!(NEW), &json!("7"), &json!(1)));
    assert_eq!(hit["passage"], "| 2025\nGreater Mojave | $1,234");
    assert!(found(server, "HiddenFact color span").await.is_empty());
    server.put("/v1/projects/other", json!({})).await.ok();
    assert!(server.items("/v1/projects/other/search?q=Mojave").await.is_empty());
    has(&server.get("search?q=+").await.invalid(), "empty");

    upload(server, "deck.pdf", pdf(&[(72, 700, "(Tumbleweeds sold badly)")])).await;
    upload(server, "acme.html", report("10-K", "Rockets may misfire.")).await;
    assert!(found(server, "roadrunner").await.is_empty());
    has(&bench.call("search", json!({ "query": "coyote" })).await, "filed 2025-02-03), section 1A, part 1\nAnvils may");
    has(&bench.call("search_files", json!({ "query": "greater mojave" })).await, ": Greater Mojave | $1,234\n");

    has(&bench.server.cli(&["search", "greater", "mojave"]).await.ok(), "acme.html 7 --part 1\n| 2025\n");
    has(&bench.server.cli(&["read", "acme.html", "7", "--part", "1"]).await.ok(), "Greater Mojave | $1,234");
    has(&bench.server.cli(&["read", NEW]).await.ok(), "Risk Factors");
    has(&bench.server.cli(&["filings", "ACME", "--forms", "10-Q"]).await.ok(), QUARTER);

    bench.server.kill();
    std::fs::remove_dir_all(bench.server.data().join("search")).unwrap();
    bench.server.restart().await;
    assert_eq!(found(&bench.server, "tumbleweed").await, ["deck.pdf"]);
}

#[tokio::test]
async fn web_search_is_offered_only_with_a_service_and_speaks_each_ones_api() {
    let plain = Workbench::start(json!({}), |setup| setup).await;
    has(&plain.call("web_search", json!({ "query": "anvils" })).await, "There is no tool");

    let found = json!({ "url": "https://news.example/a", "title": "Anvils <b>up</b>", "content": "Sales\nrose." });
    for (service, date, refusal, request) in [
        ("searxng", "publishedDate", (403, "search.formats"), "/search?q=anvils+%26+ore&format=json"),
        ("tavily", "published_date", (432, "(Over the plan). Its rate limit"), "authorization: Bearer key-for-tests"),
    ] {
        let (outlet, mut found) = (Outlet::start(), found.clone());
        found[date] = "2025-02-03".into();
        let refused = Turn::Status(refusal.0, json!({ "detail": { "error": "Over the plan" } }).to_string());
        outlet.on("/search", [body(json!({ "results": [{ "url": "javascript:x" }, found] })), refused]);
        let config = format!("[web_search]\nservice = \"{service}\"\nurl = \"{}\"", outlet.stub.url(""));
        let bench =
            Workbench::start(json!({}), |setup| setup.config(config).env("TAVILY_API_KEY", "key-for-tests")).await;
        let [first, second] =
            bench.calls([(); 2].map(|()| call("web_search", json!({ "query": "anvils & ore" })))).await;
        has(&first, ">\nAnvils up (2025-02-03)\nhttps://news.example/a\nSales rose.\n");
        has(&second, refusal.1);
        assert_eq!(outlet.count(request), 2);
    }
}
