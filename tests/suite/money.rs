//! Spend reports, shared limits and metrics.

use std::{collections::BTreeSet, fs, path::Path};

mod changed_limits;
mod default_budget;

use deskhand_tests::*;

/// Writes a different file at each of its first `steps` steps, and then finishes.
fn worker(steps: usize) -> Provider {
    Provider::start(move |request| match request.step {
        step if step < steps => call("write_file", json!({"path": format!("{step}.md"), "content": "x"})).dearest(),
        _ => finish("Done."),
    })
}

async fn give(server: &Server, agent: &str) -> Task {
    server.agent(agent, json!({})).await;
    server.give(&format!("agents/{agent}"), json!({"goal": "Write the files"})).await
}

async fn spent(api: &Api) -> f64 {
    api.get("/v1/spend?from=1970-01-01").await.ok()["total"]["credits"].as_f64().unwrap()
}

fn is_close(left: f64, right: f64) -> bool {
    (left - right).abs() < 1e-6
}

/// Moves the clock to noon on the 15th of a month, so that no test meets the end of a day or a month by chance.
async fn start_in_mid_month(model: &Provider) -> Server {
    let server = Server::with(model).flags(&["--test-clock"]).start().await;
    server.post("/v1/clock", json!({"now": "2099-01-15T12:00:00Z"})).await.ok();
    server
}

#[tokio::test]
async fn every_report_adds_up_to_the_providers_bill() {
    let model = worker(2);
    let server = Server::start(&model).await;
    let editor = server.person("editor", "editor").await;
    give(&server, "analyst").await.reaches("done").await;
    server.agent("writer", json!({})).await;
    editor.give("agents/writer", json!({"goal": "Write the files"})).await.reaches("done").await;

    for (by, groups) in
        [("person", 2), ("agent", 2), ("model", 1), ("automation", 1), ("ticker", 1), ("agent,model", 2)]
    {
        let report = server.get(&format!("/v1/spend?from=1970-01-01&by={by}")).await.ok();
        let rows = report["rows"].as_array().unwrap();
        assert!(is_close(rows.iter().map(|row| row["credits"].as_f64().unwrap()).sum(), model.bill()), "{report}");
        assert_eq!((rows.len(), &report["total"]["calls"]), (groups, &json!(6)), "{report}");
    }
    let csv = server.get("/v1/spend.csv?from=1970-01-01").await;
    assert!(csv.text.starts_with("day,project,person,agent,model,automation,ticker,calls,credits,"), "{}", csv.text);
    let credits = csv.text.lines().skip(1).map(|line| line.split(',').nth(8).unwrap().parse::<f64>().unwrap());
    assert!(is_close(credits.sum(), model.bill()));

    server.cli(&["projections", "rebuild"]).await.ok();
    assert!(is_close(spent(&editor).await, model.bill()));

    server.delete("members/editor").await.ok();
    assert_eq!(spent(&editor).await, 0.0);
    assert_eq!(editor.get("/v1/operations").await.ok()["tasks"]["done"], 0);
    assert!(editor.items("/v1/caps").await.is_empty());
    editor.get("/v1/spend?project=default").await.refused(404, "not_found");

    let bad = [
        ("spend?by=colour", "ticker"),
        ("spend?from=15/01/2026", "2026-01-31"),
        ("spend.csv?from=2026-02-01&to=2026-01-01", "after"),
        ("operations?period=soon", "period"),
        ("operations?period=401d", "400d"),
    ];
    for (query, hint) in bad {
        let detail = server.get(&format!("/v1/{query}")).await.invalid();
        assert!(detail.contains(hint), "{query}: {detail}");
    }
}

#[tokio::test]
async fn tasks_in_parallel_never_pass_a_monthly_cap() {
    for route in ["/v1/workspace", "/v1/projects/default"] {
        let model = worker(usize::MAX);
        let server = start_in_mid_month(&model).await;
        server.patch(route, json!({"monthly_cap": 60})).await.ok();
        let tasks = [give(&server, "analyst").await, give(&server, "writer").await, give(&server, "checker").await];
        for task in &tasks {
            assert_eq!(task.reaches("paused").await["pause_reason"], "monthly_cap");
        }
        assert!((30.0..=60.0).contains(&model.bill()), "{}", model.bill());
        let caps = server.items("/v1/caps").await;
        let cap = caps.iter().find(|cap| cap["limit"] == 60).unwrap();
        assert!(is_close(cap["used"].as_f64().unwrap(), model.bill()), "{cap}");

        let january = model.bill();
        server.post("/v1/clock", json!({"now": "2099-02-01T00:00:00Z"})).await.ok();
        let calls = model.requests().len();
        tasks[0].press("resume").await.ok();
        model.request(calls).await;
        tasks[0].reaches("paused").await;
        assert!((30.0..=60.0).contains(&(model.bill() - january)), "{}", model.bill());
    }
}

#[tokio::test]
async fn an_automations_cap_binds_only_its_own_tasks() {
    let model = worker(12);
    let server = start_in_mid_month(&model).await;
    server.agent("analyst", json!({})).await;
    server.put("automations/daily/monthly-cap", json!({"limit": 20})).await.refused(404, "not_found");
    let automation = json!({"agent": "analyst", "goal": "Write the files", "schedule": {"every": "24h"}});
    server.put("automations/daily", automation).await.ok();
    let editor = server.person("editor", "editor").await;
    editor.put("automations/daily/monthly-cap", json!({"limit": 20})).await.refused(403, "forbidden");
    server.put("automations/daily/monthly-cap", json!({"limit": 0})).await.invalid();
    server.put("automations/daily/monthly-cap", json!({"limit": 20})).await.ok();

    server.post("automations/daily/run", json!({})).await.ok();
    let paused = server.get_when("tasks?automation=daily&state=paused", |page| page["items"][0].is_object()).await;
    assert_eq!(paused["items"][0]["pause_reason"], "monthly_cap");
    let capped = model.bill();
    assert!(capped > 0.0 && capped <= 20.0, "{capped}");
    give(&server, "writer").await.reaches("done").await;
    let cap = editor.get("automations/daily/monthly-cap").await.ok();
    assert!(is_close(cap["used"].as_f64().unwrap(), capped), "{cap}");

    server.delete("automations/daily/monthly-cap").await.ok();
    let task = server.task(&paused["items"][0]["id"]);
    task.press("resume").await.ok();
    task.reaches("done").await;
}

#[tokio::test]
async fn the_daily_cap_counts_the_requests_made_before_it_was_set() {
    let model = worker(2);
    let server = start_in_mid_month(&model).await;
    give(&server, "analyst").await.reaches("done").await;
    server.patch("/v1/workspace", json!({"daily_requests": 5})).await.ok();
    let task = give(&server, "writer").await;
    assert_eq!(task.reaches("paused").await["pause_reason"], "daily_requests");
    assert_eq!(model.requests().len(), 5);

    let figures = server.get("/v1/operations").await.ok();
    assert_eq!(
        (&figures["paused"], &figures["self_pauses"]),
        (&json!({"daily_requests": 1}), &json!({"daily_requests": 1}))
    );
    assert_eq!(sample(&server.get("/metrics").await.text, r#"cap_used_ratio{cap="daily_requests"}"#), 1.0);
    task.cannot_resume("daily_requests").await;

    server.post("/v1/clock", json!({"now": "2099-01-16T00:00:00Z"})).await.ok();
    task.press("resume").await.ok();
    task.reaches("done").await;
}

fn sample(metrics: &str, series: &str) -> f64 {
    let value = metrics.lines().find_map(|line| line.strip_prefix(&format!("deskhand_{series} ")));
    value.unwrap_or_else(|| panic!("no {series} in {metrics}")).parse().unwrap()
}

#[tokio::test]
async fn metrics_survive_a_crash_and_cover_the_dashboard_and_the_alerts() {
    let ask = call("http_request", json!({"method": "GET", "url": "http://127.0.0.1:1/"}));
    let model = Provider::script([fail(500, "overloaded"), ask]);
    let mut server = Server::start(&model).await;
    let task = give(&server, "analyst").await;
    task.reaches("waiting").await;
    server.kill();
    server.restart().await;

    server.with_token("").get("/metrics").await.refused(401, "unauthenticated");
    let token = server.post("/v1/people/owner/tokens", json!({"read_only": true})).await.ok();
    let metrics = server.with_token(token["token"].as_str().unwrap()).get("/metrics").await.text;
    let expected = [
        (r#"tasks{state="waiting"}"#, 1.0),
        (r#"model_calls_total{model="default"}"#, 2.0),
        (r#"model_errors_total{model="default"}"#, 1.0),
        (r#"model_latency_seconds_count{model="default"}"#, 1.0),
        (r#"credits_spent_total{model="default"}"#, model.bill()),
        (r#"firings_total{outcome="late"}"#, 0.0),
        ("unreadable_streams", 0.0),
    ];
    for (series, value) in expected {
        assert!(is_close(sample(&metrics, series), value), "{series} in {metrics}");
    }
    assert!(metrics.lines().all(|line| line.starts_with('#') || line.starts_with("deskhand_")), "{metrics}");
    assert!(!metrics.contains(&task.id));
    assert_eq!(server.get("/v1/operations").await.ok()["longest_waits"][0]["task"], task.id);

    let declared: BTreeSet<_> =
        metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()).collect();
    for file in ["grafana-dashboard.json", "prometheus-alerts.yml"] {
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy").join(file)).unwrap();
        let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        for name in words.filter(|word| word.starts_with("deskhand_")) {
            assert!(declared.contains(name.trim_end_matches("_bucket")), "{file}: {name}");
        }
    }
}
