//! Workflows, from the file to the end of the run.

use deskhand_tests::*;

const EARNINGS_NOTE: &str = include_str!("../../examples/workflows/earnings-note.yaml");
const SECOND_OPINION: &str = include_str!("../../examples/workflows/second-opinion.yaml");

const REVIEWED: &str = "steps:
  draft: { agent: analyst, prompt: Draft it }
  check:
    needs: [draft]
    human_review: { title: Fine?, summary: '${{ steps.draft.summary }}', timeout: 30m,
                    feedback_target: { task: '${{ steps.draft.task_id }}' } }
  send: { needs: [check], agent: writer, prompt: 'Send ${{ steps.draft.summary }}' }
";

/// One plan of a workflow.
struct Run {
    api: Api,
    path: String,
}

impl Run {
    async fn plan(server: &Server, body: Value) -> Self {
        let hash = server.post("workflows", body).await.ok()["hash"].clone();
        Self { api: Api::clone(server), path: format!("workflows/{}", hash.as_str().unwrap()) }
    }

    async fn start_with(server: &Server, body: Value) -> Self {
        let run = Self::plan(server, body).await;
        run.press("approve").await.ok();
        run.press("run").await.ok();
        run
    }

    async fn start(server: &Server, body: &str) -> Self {
        Self::start_with(server, json!({"source": file(body)})).await
    }

    async fn post(&self, action: &str, body: Value) -> Answer {
        self.api.post(&format!("{}/{action}", self.path), body).await
    }

    async fn press(&self, action: &str) -> Answer {
        self.post(action, json!({})).await
    }

    async fn reaches(&self, status: &str) -> Value {
        self.api.get_when(&self.path, |run| run["status"] == status).await
    }

    /// Waits for a review, and gives the task that holds its card, and the card.
    async fn review(&self) -> (Task, Value) {
        let has_card = |run: &Value| run["steps"].as_array().unwrap().iter().any(|step| step["card"].is_string());
        let task = self.api.task(&self.api.get_when(&self.path, has_card).await["task"]);
        let card = task.card().await;
        (task, card)
    }

    async fn judge(&self, verdict: &str, feedback: &str) {
        self.review().await;
        self.post("reviews", json!({"step": "check", "verdict": verdict, "feedback": feedback})).await.ok();
    }
}

fn file(body: &str) -> String {
    format!("version: 1\nname: test\n{body}")
}

fn states(run: &Value) -> Vec<&str> {
    run["steps"].as_array().unwrap().iter().map(|step| step["state"].as_str().unwrap()).collect()
}

fn report(output: Value) -> Reply {
    call("finish", json!({"summary": "Reported.", "output": output}))
}

async fn server(model: &Provider) -> Server {
    let server = Server::with(model).flags(&["--test-clock"]).start().await;
    for agent in ["analyst", "reader", "writer"] {
        server.agent(agent, json!({})).await;
    }
    server
}

#[tokio::test]
async fn the_earnings_example_checks_output_and_takes_changes_from_its_review() {
    let model = Provider::start(|request| match request.step {
        0 if request.is_from("analyst") => report(json!({"findings": "Up.", "outlook": "splendid"})),
        1 if request.is_from("analyst") => report(json!({"findings": "Sales rose.", "outlook": "better"})),
        _ if request.is_from("analyst") => report(json!({"findings": "Sales rose 5%.", "outlook": "better"})),
        _ => finish("Calm, says ${{ inputs.ticker }}."),
    });
    let server = server(&model).await;
    let run = Run::start_with(&server, json!({"source": EARNINGS_NOTE, "inputs": {"ticker": "NVDA"}})).await;
    let (task, card) = run.review().await;
    assert!(model.request_where(|it| it.is_from("analyst") && it.step == 1).await.news().contains("splendid"));
    assert_eq!((&card["kind"], &card["title"]), (&json!("review"), &json!("Are the NVDA figures right?")));
    assert_eq!(states(&server.get(&run.path).await.ok()), ["succeeded", "succeeded", "in_review", "pending"]);

    run.judge("request_changes", "By how much?").await;
    let (_, second) = run.review().await;
    assert!(second["summary"].as_str().unwrap().starts_with("Sales rose 5%."));
    let stale = json!({"step": "check", "verdict": "approve", "card": card["id"]});
    run.post("reviews", stale).await.refused(409, "wrong_state");
    task.answer(&second, "approve").await.ok();
    let ended = run.reaches("succeeded").await;
    assert_eq!(ended["steps"][2]["output"]["reviewer"], "owner");
    let writer = model.request_where(|request| request.is_from("writer")).await;
    assert!(writer.mentions("Sales rose 5%.") && writer.mentions("Calm, says ${{ inputs.ticker }}."));
    assert!(model.request_where(|it| it.is_from("analyst") && it.step == 2).await.news().contains("By how much?"));
    task.reaches("done").await;
}

#[tokio::test]
async fn the_second_opinion_example_runs_from_the_command_line() {
    let model = Provider::start(|request| match request.is_from("reader") {
        true => report(json!({"objections": ["Rates may rise."]})),
        false => finish(["Buy.", "Hold."][request.step]),
    });
    let server = server(&model).await;
    let saved_on_windows = format!("\u{feff}{}", SECOND_OPINION.replace('\n', "\r\n"));
    std::fs::write(server.folder().join("w.yaml"), saved_on_windows).unwrap();
    assert!(server.cli(&["workflow", "validate", "w.yaml"]).await.ok().contains("3 step"));
    let plan = server.cli(&["workflow", "plan", "w.yaml", "-i", "question=Buy?", "--json"]).await.json();
    let same = server.post("workflows", json!({"source": SECOND_OPINION, "inputs": {"question": "Buy?"}})).await.ok();
    assert_eq!(plan["hash"], same["hash"]);
    let hash = &plan["hash"].as_str().unwrap()[..8];
    assert_eq!(server.cli(&["workflow", "run", hash]).await.code, Some(1));
    server.cli(&["workflow", "approve", hash]).await.ok();
    let run = server.cli(&["workflow", "run", hash, "--watch", "--json"]).await.json();
    assert_eq!((&run["steps"][2]["summary"], &run["steps"][2]["task"]), (&json!("Hold."), &run["steps"][0]["task"]));
    assert!(model.request(2).await.news().contains("Rates may rise."));
}

#[tokio::test]
async fn a_broken_file_gets_its_line_column_and_cause() {
    let (model, sink) = (Provider::script([]), Sink::start());
    let server = server(&model).await;
    let with_schema = |schema: &str| {
        file(&format!("steps:\n  a:\n    agent: analyst\n    prompt: Go\n    output:\n      schema: {schema}\n"))
    };
    for (schema, cause) in
        [("{ type: strng }", "strng"), (&format!("{{ $ref: '{}' }}", sink.url("/s")), "nothing is fetched")]
    {
        let fault =
            server.post("workflows/validate", json!({"source": with_schema(schema)})).await.ok()["faults"][0].clone();
        assert_eq!((&fault["line"], &fault["column"]), (&json!(8), &json!(15)));
        assert!(fault["cause"].as_str().unwrap().contains(cause), "{fault}");
    }
    assert!(sink.requests().is_empty());
    let problem = server.post("workflows", json!({"source": EARNINGS_NOTE})).await.refused(422, "invalid_workflow");
    assert!(problem["detail"].as_str().unwrap().starts_with("line 8, column 3: the input ticker"));

    std::fs::write(server.folder().join("w.yaml"), file("steps:\n  a: { agent: analyst, prompt: Go, needs: [a] }\n"))
        .unwrap();
    let checked = server.cli(&["workflow", "validate", "w.yaml"]).await;
    assert!(
        checked.code == Some(1) && checked.stdout.starts_with("w.yaml:4:44: these steps form a cycle"),
        "{}",
        checked.stdout
    );
}

#[tokio::test]
async fn racing_runs_start_one_and_the_delegation_switch_stops_new_ones() {
    let model = Provider::start(|_| finish("Done."));
    let server = server(&model).await;
    let source = file("steps: { a: { agent: analyst, prompt: Go } }");
    let run = Run::plan(&server, json!({"source": source})).await;
    run.press("run").await.refused(409, "wrong_state");
    let viewer = server.person("guest", "viewer").await;
    viewer.post(&format!("{}/approve", run.path), json!({})).await.refused(403, "forbidden");
    run.press("approve").await.ok();
    let answers = futures_util::future::join_all((0..8).map(|_| run.press("run"))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 1);
    run.reaches("succeeded").await;
    assert_eq!(model.requests().len(), 1);

    let again = Run::plan(&server, json!({"source": source, "label": "again"})).await;
    again.press("approve").await.ok();
    server.patch("/v1/projects/default", json!({"delegation": false})).await.ok();
    again.press("run").await.refused(409, "delegation_off");
    assert_eq!(again.press("cancel").await.ok()["status"], "cancelled");
    assert_eq!(server.items("workflows?status=succeeded").await.len(), 1);
}

#[tokio::test]
async fn a_run_that_is_killed_at_every_boundary_and_in_review_repeats_no_step() {
    let gates = [Gate::new(), Gate::new(), Gate::new()];
    let model = Provider::start({
        let gates = gates.clone();
        move |request| {
            let turn = if request.is_from("writer") { 2 } else { request.step };
            finish(["First.", "Second.", "Sent."][turn]).after(&gates[turn])
        }
    });
    let mut server = server(&model).await;
    let run = Run::start(&server, REVIEWED).await;
    // Each restart comes either just after a boundary or with the next model call in flight.
    server.restart().await;
    gates[0].open();
    let (_, card) = run.review().await;
    let first_task = server.get(&run.path).await.ok()["steps"][0]["task"].clone();
    let calls = model.requests().len();
    server.restart().await;
    assert_eq!((run.review().await.1, model.requests().len()), (card, calls));

    run.judge("request_changes", "Once more").await;
    gates[1].reached().await;
    server.restart().await;
    gates[1].open();
    assert_eq!(run.review().await.1["summary"], "Second.");
    let calls = model.requests().len();
    run.judge("approve", "").await;
    server.restart().await;
    gates[2].open();
    let ended = run.reaches("succeeded").await;
    assert_eq!(ended["steps"][0]["task"], first_task);
    assert!(ended["steps"].as_array().unwrap().iter().all(|step| step["attempts"] == 1));
    let requests = model.requests();
    assert!(requests[calls..].iter().all(|request| request.is_from("writer") && request.step == 0));
    assert!(requests.iter().all(|request| request.count("Once more") <= 1));
}

#[tokio::test]
async fn silence_fails_a_step_and_resuming_repeats_only_that_one() {
    let model = Provider::start(|request| match request.number {
        1 | 2 => say("Hmm."),
        _ => finish("Done."),
    });
    let server = server(&model).await;
    let steps = "limits: { budget: 100 }\nsteps:
  a: { agent: analyst, prompt: One }
  b: { needs: [a], agent: reader, prompt: Two }
  c: { needs: [b], agent: writer, prompt: Three }";
    let run = Run::start(&server, steps).await;
    let failed = run.reaches("failed").await;
    assert_eq!(states(&failed), ["succeeded", "failed", "pending"]);
    run.post("resume", json!({"add_budget": 50})).await.ok();
    run.reaches("succeeded").await;
    assert_eq!(model.requests().iter().filter(|request| request.is_from("analyst")).count(), 1);
    assert_eq!(server.task(&failed["task"]).reaches("done").await["credits"]["budget"], 150);
}

#[tokio::test]
async fn a_review_is_answered_by_no_agent_and_fails_when_late_or_rejected() {
    let model = Provider::start(|request| match request.step {
        0 => call("review", json!({"verdicts": [{"member": "analyst", "verdict": "accept"}]})),
        _ => finish("Approved."),
    });
    let mut server = server(&model).await;
    let run = Run::start(&server, REVIEWED).await;
    let (task, card) = run.review().await;
    assert!(!model.request(0).await.offers("review"));
    server.restart().await;
    server.post("/v1/clock", json!({"advance": "31m"})).await.ok();
    assert!(run.reaches("failed").await["failure"].as_str().unwrap().contains("timed out"));
    assert_eq!(task.answer(&card, "approve").await.status / 100, 4);

    run.press("resume").await.ok();
    run.judge("request_changes", "Try again").await;
    run.judge("reject", "Not this quarter").await;
    let failed = run.reaches("failed").await;
    assert_eq!(failed["steps"][1]["reason"], "owner rejected it. Not this quarter");
    assert!(model.requests().iter().all(|request| request.is_from("analyst")));
}

#[tokio::test]
async fn limits_bound_concurrency_time_and_spend() {
    let model = Provider::start(|request| match request.is_from("reader") {
        true => call("write_file", json!({"path": format!("{}.md", request.number), "content": "x"})).dearest(),
        false => stall(),
    });
    let server = server(&model).await;
    let steps =
        |agent: &str| (0..4).map(|at| format!("  s{at}: {{ agent: {agent}, prompt: Go }}\n")).collect::<String>();
    let spender = Run::start(&server, &format!("limits: {{ budget: 60 }}\nsteps:\n{}", steps("reader"))).await;
    assert!(spender.reaches("failed").await["failure"].as_str().unwrap().contains("Budget used"));
    assert!(model.bill() > 0.0 && model.bill() <= 60.0, "{}", model.bill());

    let slow =
        Run::start(&server, &format!("limits: {{ timeout: 1m, max_concurrency: 2 }}\nsteps:\n{}", steps("analyst")))
            .await;
    until("two calls", || model.open_calls() == 2).await;
    server.post("/v1/clock", json!({"advance": "61s"})).await.ok();
    assert_eq!(states(&slow.reaches("failed").await), ["failed", "failed", "pending", "pending"]);
    model.idle().await;
}

#[tokio::test]
async fn cancelling_a_run_or_stopping_its_root_task_stops_its_steps() {
    let model = Provider::start(|_| stall());
    let server = server(&model).await;
    let run = Run::start(&server, REVIEWED).await;
    model.request(0).await;
    run.press("cancel").await.ok();
    let cancelled = server.get(&run.path).await.ok();
    assert_eq!(states(&cancelled), ["cancelled", "pending", "pending"]);
    assert_eq!(server.task(&cancelled["steps"][0]["task"]).bar().await["state"], "stopped");
    run.press("resume").await.refused(409, "wrong_state");

    let root = server.give("agents/reader", json!({"goal": "Oversee"})).await;
    let under = Run::start_with(&server, json!({"source": file(REVIEWED), "root_task": root.id})).await;
    model.request(2).await;
    root.press("stop").await.ok();
    under.reaches("cancelled").await;
    model.idle().await;
}

#[tokio::test]
async fn a_run_under_a_root_task_can_be_resumed() {
    let model = Provider::start(|request| match request.number {
        0 => stall(),
        1 => call("give_up", json!({"summary": "No data.", "needs": "data"})),
        _ => finish("Done."),
    });
    let server = server(&model).await;
    let root = server.give("agents/reader", json!({"goal": "Oversee"})).await;
    model.request(0).await;
    let source = file("steps: { a: { agent: analyst, prompt: Go } }");
    let run = Run::start_with(&server, json!({"source": source, "root_task": root.id})).await;
    assert!(run.reaches("failed").await["failure"].as_str().unwrap().contains("No data."));
    run.press("resume").await.ok();
    run.reaches("succeeded").await;
}

#[tokio::test]
async fn a_task_step_prompts_an_existing_task_until_its_report_fits() {
    let model = Provider::script([finish("Read."), finish("About five."), finish(r#"{"count": 5}"#)]);
    let server = server(&model).await;
    let task = server.give("agents/analyst", json!({"goal": "Read the filings"})).await;
    task.reaches("done").await;
    let source = file(
        "inputs: { task: { type: string } }\nsteps:
  count:
    task: ${{ inputs.task }}
    prompt: How many?
    output: { schema: { type: object, required: [count] } }",
    );
    let run = Run::start_with(&server, json!({"source": source, "inputs": {"task": task.id}})).await;
    assert_eq!(run.reaches("succeeded").await["steps"][0]["output"], json!({"count": 5}));
    assert!(model.request(2).await.news().contains("does not fit"));
}

#[tokio::test]
async fn a_repeated_review_succeeds_and_answers_no_later_round() {
    for names_card in [false, true] {
        let model = Provider::start(|request| finish(&format!("Draft {}.", request.step)));
        let mut server = server(&model).await;
        let run = Run::start(&server, REVIEWED).await;
        let reviews = format!("{}/reviews", run.path);
        let answer = |verdict: &str, card: &Value| json!({"step": "check", "verdict": verdict, "feedback": "More.", "card": names_card.then(|| &card["id"])});
        let changes = answer("request_changes", &run.review().await.1);
        let send = || server.post_once(&reviews, "first", changes.clone());
        let (first, racing) = tokio::join!(send(), send());
        assert_eq!(first.ok()["hash"], racing.ok()["hash"]);

        let (_, second) = run.review().await;
        assert_eq!(send().await.ok()["status"], "running");
        let approval = answer("approve", &second);
        server.post_once(&reviews, "first", approval.clone()).await.refused(422, "idempotency_key_reused");
        assert_eq!((&second["summary"], &run.review().await.1), (&json!("Draft 1."), &second));

        server.post_once(&reviews, "second", approval.clone()).await.ok();
        run.reaches("succeeded").await;
        server.restart().await;
        assert_eq!(server.post_once(&reviews, "second", approval.clone()).await.ok()["status"], "succeeded");
        server.post_once(&reviews, "third", approval).await.refused(409, "wrong_state");
    }
}
