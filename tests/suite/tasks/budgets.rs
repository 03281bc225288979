//! Budgets and spend caps, held against the provider's own bill.

use super::*;

const CLOSING: &str = "Tried two sources; next, the exchange.";

fn tireless(request: &Request) -> Reply {
    if request.may_call { work(request.number) } else { say(CLOSING) }
}

#[tokio::test]
async fn the_dearest_honest_provider_never_bills_more_than_the_budget() {
    for dialect in Dialect::ALL {
        let model = Provider::start(|request| match request.number % 4 {
            1 => fail(503, "Busy"),
            2 => say("Half a re").cut().dearest(),
            _ => tireless(request).dearest(),
        });
        let server = Setup::default().config(model.config("default", dialect)).start().await;
        for budget in [1, 9, 17, 33, 120] {
            let (billed_before, agent) = (model.bill(), format!("budget-{budget}"));
            server.agent(&agent, json!({})).await;
            let goal = "A goal with \"quotes\", \u{1} and 𝄞. ".repeat(20);
            let task = server.give(&format!("agents/{agent}"), json!({"goal": goal, "budget": budget})).await;
            let bar = task.reaches("budget_used").await;
            let billed = model.bill() - billed_before;
            assert!(billed <= spent(&bar) + 1e-6 && spent(&bar) <= budget.into(), "{dialect:?} billed {billed}: {bar}");
        }
        assert!(model.requests().len() > 5);
    }
}

#[tokio::test]
async fn a_budget_ends_with_one_warning_and_a_closing_summary_and_can_be_added_to() {
    let model = Provider::start(tireless);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 100})).await;

    let bar = task.reaches("budget_used").await;
    assert_eq!(bar["summary"], CLOSING);
    assert_spent(&bar, model.bill());
    assert!((85.0..=100.0).contains(&model.bill()), "the budget is used, and not passed: {bar}");
    let requests = model.requests();
    let (closing, steps) = requests.split_last().unwrap();
    assert!(!closing.may_call && closing.tools == steps[0].tools && steps.iter().all(|step| step.may_call));
    assert!(steps.last().unwrap().max_output_tokens < steps[0].max_output_tokens);
    assert_eq!(steps.last().unwrap().count("of your 100 credits"), 1);

    for (click, budget) in [("first", 200), ("first", 200), ("second", 300)] {
        server.post_once(&format!("{}/add-budget", task.path), click, json!({})).await.ok();
        let bar = task.reaches("budget_used").await;
        assert!(bar["credits"]["budget"] == budget && model.bill() <= budget.into(), "{bar}");
        assert_spent(&bar, model.bill());
    }
    assert!(model.bill() > 200.0);
}

#[tokio::test]
async fn a_budget_too_small_for_any_call_gets_a_summary_from_the_log() {
    let model = Provider::script([]);
    let (_server, task) = begin(Server::with(&model), json!({}), json!({"budget": 1})).await;
    let bar = task.reaches("budget_used").await;
    assert!(!bar["summary"].as_str().unwrap().is_empty() && model.requests().is_empty());
    assert_spent(&bar, 0.0);
}

#[tokio::test]
async fn a_closing_call_runs_no_tool_even_if_the_model_asks() {
    let model = Provider::start(|request| work(request.number));
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 20})).await;
    assert_says(&task.reaches("budget_used").await["summary"], "0.md");
    let closing = model.request_where(|request| !request.may_call).await;
    assert_eq!(server.get(&format!("files/{}.md", closing.number)).await.status, 404);
}

#[tokio::test]
async fn a_budget_lowered_past_what_is_spent_starts_no_other_call() {
    let gate = Gate::new();
    let model = Provider::script([work(0), work(1).after(&gate)]);
    let (_server, task) = begin(Server::with(&model), json!({}), json!({"budget": 500})).await;
    gate.reached().await;
    task.edit(json!({"budget": 1})).await.ok();
    gate.open();

    let bar = task.reaches("budget_used").await;
    assert_eq!((&bar["credits"]["budget"], model.requests().len()), (&json!(1), 2));
    assert_spent(&bar, model.bill());
}

#[tokio::test]
async fn replies_without_usage_are_estimated_so_the_budget_still_binds() {
    // The text is as dense as any can be: a token for each byte.
    let model = Provider::start(|request| tireless(request).tokens(request.bytes as u64, 16).without_usage());
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 40})).await;
    let bar = task.reaches("budget_used").await;
    assert!(model.bill() <= 40.0 && spent(&bar) > 0.0 && spent(&bar) <= 40.0, "billed {}: {bar}", model.bill());
    assert_says(server.get(&format!("{}/why", task.path)).await.ok(), r#""estimated":true"#);
}

#[tokio::test]
async fn a_provider_that_bills_past_the_bound_is_shown_truly_and_not_called_again() {
    let model = Provider::script([work(0).tokens(90_000, 5000)]);
    let (_server, task) = begin(Server::with(&model), json!({}), json!({"budget": 50})).await;
    assert_spent(&task.reaches("budget_used").await, 100.0);
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn the_spend_cap_ends_a_turn_but_not_the_task() {
    let model = Provider::start(|request| if request.number == 30 { finish("Done.") } else { work(request.number) });
    let (server, task) = begin(Server::with(&model), json!({"spend_cap": 20}), json!({})).await;
    assert!(spent(&task.reaches("done").await) > 40.0);
    let timeline = server.items(&format!("{}/timeline?limit=1000", task.path)).await;
    for turn in timeline.split(|entry| entry["kind"] == "notice") {
        let credits: f64 = turn.iter().filter_map(|entry| entry["credits"].as_f64()).sum();
        assert!(credits > 0.0 && credits <= 20.0, "{credits}");
    }
}

#[tokio::test]
async fn a_spend_cap_below_one_step_pauses_the_task_and_says_so() {
    let model = Provider::script([]);
    let (_server, task) = begin(Server::with(&model), json!({"spend_cap": 1}), json!({})).await;
    assert_says(task.reaches("paused").await.to_string().to_lowercase(), "spend cap");
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn a_budget_raised_during_the_closing_call_keeps_the_task_going() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.may_call {
        true if request.mentions("900 credits") => finish("Done."),
        true => work(request.number),
        false => say(CLOSING).after(&held),
    });
    let (_server, task) = begin(Server::with(&model), json!({}), json!({"budget": 20})).await;
    gate.reached().await;
    task.edit(json!({"budget": 900})).await.ok();
    gate.open();
    task.reaches("done").await;
}
