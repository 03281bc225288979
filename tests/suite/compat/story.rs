//! Makes the real binary write every event type. The model is scripted, and all names, words and prices are samples.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use deskhand_tests::*;
use parking_lot::Mutex;

use crate::sso::Issuer;

const START: &str = "2026-01-05T15:00:00Z";
pub const AFTERWARDS: &str = "2026-01-07T15:00:00Z";
/// The last market events that the story posts.
pub const NEWS: &str = "/v1/market/events?type=news";
pub const NEWS_COUNT: usize = 3;

const ANALYST: &str = "agents/analyst";
const WORKFLOW: &str = "version: 1
name: sample
limits: { budget: 500, timeout: 30m }
steps:
  draft: { agent: analyst, prompt: Draft a sample note }
  check:
    needs: [draft]
    human_review:
      title: Is the sample right?
      summary: ${{ steps.draft.summary }}
      feedback_target: { task: '${{ steps.draft.task_id }}' }
";

struct Story {
    server: Server,
    sink: Sink,
    /// Each agent's next replies. One that has none left finishes.
    lines: Arc<Mutex<BTreeMap<&'static str, VecDeque<Reply>>>>,
}

/// Gives the server, at rest, and the paths whose answers show what it holds.
pub async fn play() -> (Server, Vec<String>) {
    let lines = Arc::new(Mutex::new(BTreeMap::<&str, VecDeque<Reply>>::new()));
    let script = lines.clone();
    let model = Provider::start(move |request| {
        let mut script = script.lock();
        let next = script.iter_mut().find(|(agent, _)| request.is_from(agent)).and_then(|(_, lines)| lines.pop_front());
        next.unwrap_or_else(|| if request.offers("finish") { finish("A sample result.") } else { say("A sample.") })
    });
    let sink = Sink::answering(|request| match request.path.as_str() {
        "/gone" => raw(410, ""),
        "/throttled" => raw(429, ""),
        _ => raw(200, "A sample answer."),
    });
    let issuer = Issuer::start().await;
    let server =
        issuer.add_to(Server::with(&model)).allow(&sink).sqlite().flags(&["--test-clock", START]).start().await;
    let story = Story { server, sink, lines };

    story.set_up_the_desk().await;
    story.come_and_go().await;
    story.sign_on_and_leave(&issuer).await;
    story.keep_a_notebook().await;
    story.read_sources().await;
    story.steer_a_task().await;
    story.publish_notes().await;
    story.escalate_to_a_complex_task().await;
    story.work_as_a_team().await;
    story.route_messages().await;
    story.run_workflows().await;
    story.automate().await;
    story.send_notices().await;
    story.erase().await;
    let paths = story.come_to_rest().await;
    (story.server, paths)
}

fn under(list: &str, entry: &Value) -> String {
    format!("{list}/{}", entry["id"].as_str().or(entry["hash"].as_str()).unwrap())
}

impl Story {
    fn cue(&self, agent: &'static str, replies: impl IntoIterator<Item = Reply>) {
        self.lines.lock().entry(agent).or_default().extend(replies);
    }

    async fn lines_are_spoken(&self) {
        until("the script to be used up", || self.lines.lock().values().all(VecDeque::is_empty)).await;
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.server.post(path, body).await.ok()
    }

    async fn put(&self, path: &str, body: Value) -> Value {
        self.server.put(path, body).await.ok()
    }

    async fn press(&self, path: &str, action: &str) {
        self.post(&format!("{path}/{action}"), json!({})).await;
    }

    async fn put_and_delete(&self, path: &str, body: Value) {
        self.put(path, body).await;
        self.server.delete(path).await.ok();
    }

    async fn skip(&self, time: &str) {
        self.post("/v1/clock", json!({"advance": time})).await;
    }

    async fn set_up_the_desk(&self) {
        let server = &self.server;
        server.agent("analyst", json!({"description": "A sample agent", "tools": {"delegate": "allow"}})).await;
        server.agent("reader", json!({})).await;
        server.agent("lead", json!({})).await;
        self.put("channels/desk", json!({"lead": "lead", "members": ["analyst", "reader"]})).await;
        self.put("channels/leaderless", json!({"members": ["reader"]})).await;
        self.put("watchlists/samples", json!({"tickers": ["SAMPLE"]})).await;
        self.put("files/given.json", json!(["A sample file."])).await;
        // Long enough to be cut into chunks, so its second version is a recipe.
        for numbers in [10_000..17_000, 10_000..17_001] {
            self.put("files/numbers.json", json!(Vec::from_iter(numbers))).await;
        }
        server.patch("/v1/workspace", json!({"daily_requests": 5000, "monthly_cap": 90000})).await.ok();
        for delegation in [false, true] {
            server.patch("/v1/projects/default", json!({"delegation": delegation})).await.ok();
        }
        server
            .patch("/v1/projects/default", json!({"default_budget": 400, "instructions": "A sample house style."}))
            .await
            .ok();
        self.put("/v1/projects/second", json!({})).await;
        self.put_and_delete("agents/passing", json!({"instructions": "A sample."})).await;
        self.put_and_delete("watchlists/passing", json!({"tickers": ["OTHER"]})).await;
        self.put_and_delete("files/passing.json", json!(["Removed."])).await;
        self.put_and_delete("slack-channels/C0SAMPLE", json!({"channel": "desk"})).await;
    }

    async fn come_and_go(&self) {
        let server = &self.server;
        let token = self.post("/v1/people/guest/tokens", json!({"label": "A sample"})).await;
        server.delete(&under("/v1/people/guest/tokens", &token)).await.ok();
        for _ in 0..10 {
            self.post("/v1/people/guest/tokens", json!({"expires_in": "1m", "read_only": true})).await;
        }
        self.skip("2m").await;
        self.put_and_delete("members/guest", json!({"role": "viewer"})).await;
        self.put_and_delete("/v1/people/guest/slack", json!({"user": "U0SAMPLE"})).await;
        let link = self.post("/v1/sign-in-links", json!({"person": "guest"})).await;
        assert_eq!(Answer::to(client().get(link["url"].as_str().unwrap())).await.status, 303);
        self.press("/v1/people/guest", "deactivate").await;
        self.put("/v1/people/guest", json!({})).await;
    }

    async fn sign_on_and_leave(&self, issuer: &Issuer) {
        issuer.sign_in(&self.server, "visitor").await;
        issuer.set(json!({"accounts": {}})).await;
        self.skip("6m").await;
        self.server.get_when("members/visitor", |member| member["active"] == false).await;
    }

    async fn erase(&self) {
        let server = &self.server;
        server.agent("clerk", json!({})).await;
        self.put("files/mistake.json", json!(["A sample mistake."])).await;
        self.cue("clerk", [call("read_file", json!({"path": "mistake.json"})), say("A sample quotation.")]);
        server.say("agents/clerk", "A sample question.").await;
        server.hears("agents/clerk", "A sample quotation.").await;
        server.give("agents/clerk", json!({"goal": "A sample that follows a chat"})).await.reaches("done").await;
        server.delete("files/mistake.json?erase=true&reason=A+sample").await.ok();
        self.put("retention", json!({"days": 3650, "hold": "A sample hold."})).await;
    }

    async fn keep_a_notebook(&self) {
        let server = &self.server;
        let (items, decisions) = ("agents/analyst/items", "agents/analyst/decisions");
        let item = self.post(items, json!({"title": "A sample item"})).await;
        server.patch(&under(items, &item), json!({"status": "blocked"})).await.ok();
        let decision = self.post(decisions, json!({"title": "Rounding", "text": "Round down."})).await;
        self.press(&under(decisions, &decision), "archive").await;
        self.post(decisions, json!({"title": "Currency", "text": "Quote sample euros."})).await;

        let text = json!({"title": "A sample plan", "markdown": "Check twice.", "steps": ["Read", "Add up"]});
        let plans = "channels/leaderless/plans";
        let plan = under(plans, &self.post(plans, text.clone()).await);
        server.patch(&plan, json!({"revision": 1, "title": "A refined sample plan"})).await.ok();
        self.post(&format!("{plan}/approve"), json!({"revision": 2})).await;
        server.post(&format!("{plan}/execute"), json!({"revision": 3, "as": "direct"})).await.refused(409, "no_lead");
        self.post(&format!("{plan}/discard"), json!({"revision": 5})).await;

        self.cue("analyst", [say("Let me think."), call("save_plan", text)]);
        server.say(ANALYST, "/plan new Plan a sample audit").await;
        let planning = server.get_when("agents/analyst/planning", |planning| planning["cards"][0].is_object()).await;
        let offer = server.task(&planning["cards"][0]["id"]);
        let answer = json!({"cards": [offer.card().await["id"]], "decision": "approve", "option": "run_as_goal"});
        offer.post("cards", answer).await.ok();
        server.get_when("agents/analyst/bar", |bar| bar["state"] == "done").await;
        self.put("agents/analyst/planning", json!({"on": false})).await;
    }

    async fn read_sources(&self) {
        let filing = json!({"type": "sec_8k", "ticker": "FILER", "at": START, "items": ["2.02"], "text": "A sample."});
        self.post("/v1/market/events", filing).await;
        for contact in [json!("A sample desk@example.com"), Value::Null] {
            self.server.patch("/v1/workspace", json!({"sec_contact": contact})).await.ok();
        }
        self.cue("reader", [call("read_filing", json!({"ticker": "FILER"})), self.sink.call("GET", "/page")]);
        let task = self.server.give("agents/reader", json!({"goal": "A sample filing is read"})).await;
        task.answer(&task.card().await, "approve").await.ok();
        task.reaches("done").await;
    }

    async fn steer_a_task(&self) {
        let server = &self.server;
        let choices = json!([{"text": "Go on", "recommended": true}, {"text": "Leave it", "ends_task": true}]);
        self.cue(
            "analyst",
            [
                fail(500, "A sample outage."),
                call("write_file", json!({"path": "notes/sample.md", "content": "A sample note.\n"})).signed("sample"),
                call("read_file", json!({"path": "given.json"})).without_usage(),
                fail(400, "prompt is too long"),
                say("A sample summary of the steps so far."),
                self.sink.call("POST", "/approved"),
                self.sink.call("POST", "/withdrawn"),
                call("offer_choices", json!({"summary": "A sample question.", "choices": choices})),
            ],
        );
        let task = server.give(ANALYST, json!({"goal": "A sample note exists", "budget": 500})).await;
        let first = task.card().await;
        self.skip("61m").await;
        task.answer(&first, "approve").await.ok();
        task.bar_when(|bar| bar["cards"][0].is_object() && bar["cards"][0]["id"] != first["id"]).await;
        server.say(ANALYST, "A sample remark.").await;
        let note = server.say(ANALYST, "A sample remark that is taken back.").await;
        let cancel = under("messages", &note) + "/cancel";
        eventually("the note to be queued", async || {
            (server.post(&cancel, json!({})).await.status < 300).then_some(())
        })
        .await;
        task.press("pause").await.ok();
        task.press("abort-turn").await;
        task.reaches("paused").await;
        let editor = server.person("editor", "editor").await;
        task.by(&editor).edit(json!({"goal": "A short sample note exists", "on_failure": "ask"})).await.ok();
        task.press("resume").await.ok();
        task.reaches("needs_call").await;
        task.post("choose", json!({"letter": "A"})).await.ok();
        task.reaches("done").await;
        task.press("clear").await.ok();

        let task = server.give("agents/reader", json!({"goal": "A sample that costs too much", "budget": 1})).await;
        task.reaches("budget_used").await;
        task.press("add-budget").await.ok();
        task.bar_when(|bar| bar["state"] != "working").await;
    }

    async fn publish_notes(&self) {
        let server = &self.server;
        let upload = async |sales: u32| crate::sources::upload(server, "plan.csv", format!("Sales,{sales}\n")).await;
        upload(1500).await;
        let draft = r#"Sample sales are {{ cell("plan.csv", "", "B1") }}."#;
        let note = under("notes", &self.post("notes", json!({"title": "A sample note", "body": draft})).await);
        upload(1400).await;
        server.get_when(&note, |note| note["state"] == "restated").await;
        self.put(&note, json!({"title": "A sample note, corrected", "body": draft})).await;
        self.post(&format!("{note}/withdraw"), json!({"reason": "A sample reason."})).await;

        server.patch("/v1/projects/default", json!({"second_approver": true})).await.ok();
        let publish = || {
            let write = call("write_file", json!({"path": "notes/draft.md", "content": draft}));
            [write.and_call("publish", json!({"path": "notes/draft.md"}))]
        };
        self.cue("analyst", publish());
        let task = server.give(ANALYST, json!({"goal": "A sample note is published"})).await;
        task.by(&server.person("editor", "editor").await).answer(&task.card().await, "approve").await.ok();
        task.reaches("done").await;
        self.cue("analyst", publish());
        server.task(&task.post("rerun", json!({})).await.ok()["id"]).reaches("done").await;
    }

    async fn escalate_to_a_complex_task(&self) {
        let requirement =
            json!({"dimension": "Form", "requirement": "Brief", "done_when": "Read", "status": "satisfied"});
        let todo =
            |status| call("update_todos", json!({"todos": [{"phase": "Verify", "content": "Read", "status": status}]}));
        let progress =
            json!({"name": "Sample", "phase": "PLANNING", "summary": "Begun", "next": "Read", "predicted_calls": 3});
        let doubts = ["gaps", "assumptions", "complexity", "risk", "ambiguity", "irreversible"];
        let doubts = BTreeMap::from(doubts.map(|doubt| (doubt, doubt == "gaps")));
        self.cue(
            "reader",
            [
                call("escalate", json!({"summary": "A sample finding."})),
                call("set_requirements", json!({"requirements": [requirement]})),
                call("task_boundary", progress),
                call("notify_user", json!({"message": "A sample update.", "confidence": 0.9, "doubts": doubts})),
                todo("in_progress"),
                todo("completed"),
                call("request_sign_off", json!({"summary": "A sample deliverable.", "paths": ["given.json"]})),
                call("write_file", json!({"path": "notes/late.md", "content": "A sample afterthought.\n"})),
                todo("in_progress"),
                todo("completed"),
                call("request_sign_off", json!({"summary": "A changed sample deliverable."})),
            ],
        );
        self.server.give("agents/reader", json!({"goal": "A sample that grows", "mode": "simple"})).await;
        let bar = self.server.get_when("agents/reader/bar", |bar| bar["state"] == "waiting").await;
        let task = self.server.task(&bar["id"]);
        task.answer(&bar["cards"][0], "approve").await.ok();
        task.answer(&task.card().await, "approve").await.ok();
        task.reaches("done").await;
    }

    async fn work_as_a_team(&self) {
        let review = |verdict| {
            call(
                "review",
                json!({"verdicts": [{"member": "reader", "verdict": verdict, "feedback": "A sample verdict."}]}),
            )
        };
        let assign = call("assign", json!({"assignments": [{"member": "reader", "brief": "Read the sample."}]}));
        self.cue("lead", [assign, review("revise"), review("accept")]);
        self.server
            .give("channels/desk", json!({"goal": "A sample report", "budget": 500}))
            .await
            .reaches("done")
            .await;

        self.cue("reader", [stall()]);
        let delegate = call("delegate", json!({"agent": "reader", "brief": "Read a sample slowly."}));
        self.cue("analyst", [delegate.and_call("wait_for_children", json!({}))]);
        let task = self.server.give(ANALYST, json!({"goal": "A delegated sample"})).await;
        self.lines_are_spoken().await;
        self.post(&format!("{}/tokens", task.path), json!({"expires_in": "1m"})).await;
        let children = self.server.items(&format!("{}/children", task.path)).await;
        self.cue("analyst", [call("cancel_child", json!({"id": children[0]["id"]})), say("Waiting.")]);
        self.server.say(ANALYST, "A sample change of mind.").await;
        task.reaches("done").await;
    }

    async fn route_messages(&self) {
        let server = &self.server;
        self.cue("reader", [say("A sample question for @analyst")]);
        self.cue("analyst", [say("A sample answer to a mention.")]);
        server.say("channels/desk", "@reader A sample greeting.").await;
        server.hears("channels/desk", "A sample answer to a mention.").await;

        server.agent("writer", json!({})).await;
        self.cue("writer", [say("A sample reply to a moved message.")]);
        let stray = server.say("channels/leaderless", "A sample in the wrong place.").await;
        self.post(&(under("messages", &stray) + "/move"), json!({"session": "default.agent.writer"})).await;
        server.hears("agents/writer", "A sample reply to a moved message.").await;
        self.post("side-sessions", json!({"agent": "writer"})).await;
        self.post("inbox", json!({"text": "A sample for whoever fits."})).await;
        self.quiet().await;
    }

    async fn start_workflow(&self, label: &str) -> String {
        let run = under("workflows", &self.post("workflows", json!({"source": WORKFLOW, "label": label})).await);
        self.press(&run, "approve").await;
        self.press(&run, "run").await;
        run
    }

    async fn run_workflows(&self) {
        let (server, run) = (&self.server, self.start_workflow("reviewed").await);
        let mut card = Value::Null;
        for verdict in ["request_changes", "approve"] {
            let is_new = |run: &Value| run["steps"][1]["card"].is_string() && run["steps"][1]["card"] != card;
            let state = server.get_when(&run, is_new).await;
            card = state["steps"][1]["card"].clone();
            server.task(&state["task"]).bar_when(|bar| bar["cards"][0]["id"] == card).await;
            let review = json!({"step": "check", "verdict": verdict, "feedback": "A sample comment."});
            self.post(&format!("{run}/reviews"), review).await;
        }
        server.get_when(&run, |run| run["status"] == "succeeded").await;

        self.cue("analyst", [stall()]);
        let run = self.start_workflow("late").await;
        self.lines_are_spoken().await;
        self.skip("31m").await;
        server.get_when(&run, |run| run["status"] == "failed").await;
        self.post(&format!("{run}/resume"), json!({"add_budget": 100})).await;
        server.get_when(&run, |run| run["steps"][1]["card"].is_string()).await;
        self.press(&run, "cancel").await;
    }

    async fn automate(&self) {
        let server = &self.server;
        let schedule = json!({"cron": "0 17 * * *", "time_zone": "UTC", "trading_days": true});
        self.put("automations/brief", json!({"agent": "reader", "goal": "A sample brief", "schedule": schedule})).await;
        self.post("/v1/clock", json!({"now": "2026-01-05T17:00:01Z"})).await;
        server.get_when("automations/brief/receipts", |page| page["items"][0]["outcome"] == "fired").await;
        server.delete("automations/brief").await.ok();

        let mut market = json!([
            {"type": "daily_bar", "at": "2026-01-02T21:00:00Z", "open": "99", "close": "100.25", "volume": 1000},
            {"type": "split", "at": "2026-01-05T14:30:00Z", "from": 1, "to": 2},
            {"type": "dividend", "at": "2026-01-02T14:30:00Z", "amount": "0.25"},
            {"type": "sec_filing", "at": START, "form": "10-K"},
            {"type": "price", "at": "2026-01-05T16:58:00Z", "price": "49.75"},
            {"type": "price", "at": "2026-01-05T16:59:00Z", "price": "45.125"},
            {"type": "analyst_rating", "at": START, "firm": "Sample Research", "action": "downgrade"},
            {"type": "sec_8k", "at": START, "items": ["2.02"], "text": "A sample filing."},
            {"type": "guidance", "at": START, "change": "lowered"},
        ]);
        market.as_array_mut().unwrap().iter_mut().for_each(|event| event["ticker"] = "SAMPLE".into());
        let trigger =
            json!({"source": "price_move", "ticker": "SAMPLE", "condition": {"direction": "down", "percent": 5}});
        self.put("automations/dip", json!({"agent": "lead", "goal": "A sample fall", "trigger": trigger})).await;
        self.post("/v1/market/events?source=sample", market).await;

        let trigger = json!({"source": "news", "watchlist": "samples", "condition": {}});
        let news = json!({"agent": "writer", "goal": "A sample story", "trigger": trigger, "when_busy": "queue"});
        self.put("automations/news", news).await;
        for enabled in [false, true] {
            server.patch("automations/news", json!({"enabled": enabled})).await.ok();
        }
        self.cue("writer", [stall()]);
        for number in 1..=NEWS_COUNT {
            let story =
                json!({"type": "news", "tickers": ["SAMPLE"], "at": START, "headline": format!("Sample {number}")});
            self.post("/v1/market/events?source=sample", story).await;
        }
        self.lines_are_spoken().await;
        let first = server.get("agents/writer/bar").await.ok();
        server.task(&first["id"]).press("stop").await.ok();
        server.get_when("agents/writer/bar", |bar| bar["id"] != first["id"] && bar["state"] == "done").await;
    }

    async fn send_notices(&self) {
        let server = &self.server;
        let subscribe = async |path: &str, topic: &str| {
            let terms = json!({"to": {"way": "webhook", "url": self.sink.url(path)}, "topics": [topic]});
            under("subscriptions", &self.post("subscriptions", terms).await)
        };
        let (cards, caps) = (subscribe("/cards", "card_opened").await, subscribe("/caps", "cap_near").await);
        let (gone, throttled) = (subscribe("/gone", "task_ended").await, subscribe("/throttled", "task_ended").await);

        self.cue("writer", [self.sink.call("POST", "/denied")]);
        let task = server.give("agents/writer", json!({"goal": "A sample that is noticed"})).await;
        let card = task.card().await;
        server.get_when(&cards, |subscription| subscription["waiting"] != 0).await;
        task.answer(&card, "deny").await.ok();
        server.get_when(&gone, |subscription| subscription["state"] == "gone").await;
        server.get_when(&throttled, |subscription| subscription["last_error"].is_string()).await;

        let mut events = server.events("").await;
        for (cap, awaited) in [(json!(1), "notice_queued"), (Value::Null, "alarm_cleared")] {
            server.patch("/v1/projects/default", json!({"monthly_cap": cap})).await.ok();
            self.skip("11s").await;
            events.through(|event| event.data["type"] == awaited).await;
        }
        // A sample must leave nothing to send, as the sink's port is free for others afterwards.
        for subscription in [cards, caps, gone, throttled] {
            server.delete(&subscription).await.ok();
        }
    }

    /// Waits until the log has stopped growing.
    async fn quiet(&self) {
        let mut before = String::new();
        eventually("the server to come to rest", async || {
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            let now = self.server.get("/v1/log/export").await.text;
            (std::mem::replace(&mut before, now) == before).then_some(())
        })
        .await;
    }

    async fn come_to_rest(&self) -> Vec<String> {
        let server = &self.server;
        self.cue("writer", [self.sink.call("POST", "/never")]);
        let paused = server.give("agents/writer", json!({"goal": "A sample that is left paused"})).await;
        paused.card().await;
        paused.press("pause").await.ok();
        paused.press("abort-turn").await;
        paused.reaches("paused").await;
        self.press("/v1/people/editor", "deactivate").await;
        self.quiet().await;

        let tasks = server.items("tasks?limit=1000").await;
        let others = [
            "files/given.json",
            "files/numbers.json",
            "files/notes/sample.md",
            "watchlists",
            "retention",
            "notes",
            "agents/analyst/items",
            "agents/analyst/decisions",
            "agents/analyst/plans",
            "automations/dip/receipts",
            "automations/news/receipts",
            "/v1/spend?by=agent&from=2026-01-05&to=2026-01-05",
            "/v1/market/events",
            "/v1/market/tickers/SAMPLE?at=2026-01-05T17:00:00Z",
        ];
        tasks.iter().map(|task| under("/v1/tasks", task)).chain(others.map(Into::into)).collect()
    }
}
