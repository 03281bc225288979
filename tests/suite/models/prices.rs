//! What calls cost when no price is configured, and what `doctor` says of it.

use deskhand_tests::*;

use crate::tasks::{assert_says, assert_spent, begin, spent};

async fn price_check(server: &Server) -> Value {
    let diagnosis = server.post("/v1/doctor", json!({})).await.ok();
    diagnosis["checks"].as_array().unwrap().iter().find(|check| check["name"] == "price default").unwrap().clone()
}

#[tokio::test]
async fn a_known_model_costs_its_list_price_with_its_cache_and_its_tier() {
    for (dialect, name, prompt_tokens, cents) in [
        (Dialect::Anthropic, "claude-sonnet-5-6", 10_000, 0.2 + 0.05 + 1.0 + 1.0),
        (Dialect::Responses, "gpt-6-astra", 10_000, 1.0 + 0.5 + 5.0 + 5.0),
        (Dialect::Chat, "gpt-6.1-terra", 10_000, 0.1 + 0.025 + 0.5 + 0.5),
        (Dialect::Anthropic, "claude-haiku-5-5", 109_000, 5.0 + 0.025 + 0.25 + 0.25),
    ] {
        let model = Provider::script([finish("Done.").tokens(prompt_tokens, 1000).cached(5000, 4000)]);
        let setup = Setup::default().config(model.config_as("default", dialect, name));
        let (_server, task) = begin(setup, json!({}), json!({"budget": 1000})).await;

        assert_spent(&task.reaches("done").await, cents);
        assert_eq!(model.request(0).await.max_output_tokens, 32_000);
    }
}

#[tokio::test]
async fn a_budget_holds_when_a_prompt_reaches_a_dearer_tier() {
    let model = Provider::start(|request| {
        call("write_file", json!({"path": format!("{}.md", request.number), "content": "word ".repeat(400)})).dearest()
    });
    let setup = Setup::default().config(model.config_as("default", Dialect::Chat, "tiered"));
    let setup = setup.config("max_output_tokens = 1000\n[models.default.credits_per_million]\ninput = 1\noutput = 1");
    let setup = setup.config("long_context = { above = 40000, input = 1000, output = 2000 }");
    let (_server, task) = begin(setup, json!({}), json!({"budget": 150})).await;

    let bar = task.bar_when(|bar| bar["state"] != "working" && spent(bar) > 40.0).await;
    assert!(spent(&bar) <= 150.0, "{bar}");
}

#[tokio::test]
async fn doctor_shows_each_price_in_dollars_and_where_it_came_from() {
    let model = Provider::start(|_| say("OK"));
    for (name, setting, status, words) in [
        ("claude-sonnet-5-6", "", "ok", ["$2.00 in, $10.00 out, $0.10 read", "From the catalogue (genai-prices"]),
        ("claude-haiku-5-5", "", "ok", ["$0.10 in", "above 100000 prompt tokens, $0.50 in"]),
        (
            "claude-haiku-5-5",
            "credits_per_million = { input = 7, output = 9 }",
            "warning",
            ["$0.07 in", "long_context"],
        ),
        ("mine", "", "ok", ["$3.00 in, $15.00 out", "nominal"]),
    ] {
        let server =
            Setup::default().config(model.config_as("default", Dialect::Chat, name)).config(setting).start().await;
        let check = price_check(&server).await;
        assert_eq!(check["status"], status, "{check}");
        words.iter().for_each(|words| assert_says(&check, words));
    }
}

#[tokio::test]
async fn an_unknown_model_at_a_public_address_costs_the_dearest_rate_and_doctor_says_so() {
    // The scripted model is also the proxy, so the reserved name is never looked up.
    let model = Provider::start(|_| finish("Done.").tokens(1000, 100));
    let setup = Setup::default().env("HTTP_PROXY", model.base_url().trim_end_matches("/v1"));
    let setup = setup.env("OPENAI_BASE_URL", "http://models.example/v1").env("DESKHAND_MODEL", "mystery");
    let (server, task) = begin(setup, json!({}), json!({"budget": 1000})).await;

    assert_spent(&task.reaches("done").await, 3.0 + 1.8);
    let check = price_check(&server).await;
    assert_eq!(check["status"], "warning");
    ["$30.00 in, $180.00 out", "dearest", "credits_per_million"].iter().for_each(|words| assert_says(&check, words));
}
