//! The load: each client has a project, and sees one job after another through to its end.

use std::time::Duration;

use deskhand_tests::*;
use fastrand::Rng;
use parking_lot::MappedMutexGuard;

use crate::{
    facts::Fact,
    front::{Front, Outcome},
    jobs::{AMPLE, Dealer, Kind},
    ledger::{Job, Ledger, mark},
    outside::{NOTICES, Outside},
    script::MEMBERS,
};

/// The project that also has a schedule.
pub const SCHEDULED: &str = "/v1/projects/p0";
pub const SECONDS_BETWEEN_FIRINGS: i64 = 3;
pub const SLACK_USER: &str = "UOWNER";
/// Longer than any jump of a clock.
const MONTH_IN_SECONDS: u64 = 30 * 24 * 3600;

pub struct Client<'a> {
    /// As in `/v1/projects/p0`.
    pub project: String,
    pub ticker: String,
    pub slack_channel: String,
    pub front: &'a Front,
    pub outside: &'a Outside,
    pub random: Rng,
    /// The job in hand.
    pub job: usize,
    pub ledger: &'a Ledger,
    /// Of the newest bar that it has seen. A node that is behind shows older ones.
    position: u64,
}

impl<'a> Client<'a> {
    pub async fn settle_in(
        number: usize,
        front: &'a Front,
        outside: &'a Outside,
        ledger: &'a Ledger,
        random: Rng,
    ) -> Self {
        let (project, ticker) = (format!("/v1/projects/p{number}"), format!("TK{}", char::from(b'A' + number as u8)));
        let slack_channel = format!("C{number}");
        let client = Self { project, ticker, slack_channel, front, outside, random, job: 0, ledger, position: 0 };
        client.furnish().await.unwrap();
        client
    }

    async fn furnish(&self) -> Outcome {
        self.put("", json!({})).await?;
        self.front.command(Method::PATCH, &self.project, json!({"default_budget": AMPLE})).await?;
        for agent in ["solo", "careful", "watcher", "lead"].into_iter().chain(MEMBERS) {
            self.hire(agent).await?;
        }
        let desk = json!({"lead": "lead", "members": MEMBERS, "member_timeout_seconds": MONTH_IN_SECONDS});
        self.put("/channels/desk", desk).await?;
        self.put(&format!("/slack-channels/{}", self.slack_channel), json!({"channel": "desk"})).await?;
        let hook = json!({"way": "webhook", "url": self.outside.sink.url(NOTICES)});
        self.post("/subscriptions", json!({"to": hook, "topics": ["note_published"]})).await?;
        let watch = json!({
            "agent": "watcher", "goal": "React", "budget": AMPLE, "trigger": {"source": "news", "ticker": self.ticker},
            "when_busy": "queue", "lateness": format!("{MONTH_IN_SECONDS}s"),
        });
        self.put("/automations/watch", watch).await?;
        if self.project == SCHEDULED {
            self.front.command(Method::PUT, "/v1/people/owner/slack", json!({"user": SLACK_USER})).await?;
            self.hire("timer").await?;
            let schedule = json!({"every": format!("{SECONDS_BETWEEN_FIRINGS}s")});
            self.put("/automations/tick", json!({"agent": "timer", "goal": "Look", "schedule": schedule})).await?;
        }
        // What a feed finds at its first look is history, and fires nothing.
        self.outside.wire.request(self.outside.wire.requests().len() + 1).await;
        Ok(())
    }

    /// A client whose job goes wrong leaves it as it is, and stops.
    pub async fn work_until_calm(&mut self, dealer: &Dealer) {
        loop {
            let faults = self.ledger.lock().fault_count();
            let Some(kind) = dealer.deal(faults, self.front.is_calm()) else { return };
            self.job = self.ledger.lock().open(kind);
            if let Err(what) = self.see_through(kind).await {
                return self.ledger.lock().fail(self.job, what);
            }
        }
    }

    pub fn mark(&self) -> String {
        mark(self.job)
    }

    pub fn entry(&self) -> MappedMutexGuard<'a, Job> {
        parking_lot::MutexGuard::map(self.ledger.lock(), |books| &mut books.jobs[self.job])
    }

    pub fn rely_on(&self, fact: Fact) {
        self.ledger.lock().facts.push(fact);
    }

    pub fn logged_once(&self, event: &'static str, text: String) {
        self.rely_on(Fact::LoggedOnce { event, text });
    }

    /// `path` is under the project, unless it starts with `/v1`.
    pub fn path(&self, path: &str) -> String {
        if path.starts_with("/v1") { path.into() } else { format!("{}{path}", self.project) }
    }

    pub async fn put(&self, path: &str, body: Value) -> Outcome<Value> {
        self.front.command(Method::PUT, &self.path(path), body).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Outcome<Value> {
        self.front.command(Method::POST, &self.path(path), body).await
    }

    pub async fn hire(&self, agent: &str) -> Outcome<Value> {
        let tools = json!({"http_request": if agent == "careful" { "ask" } else { "allow" }});
        self.put(&format!("/agents/{agent}"), json!({"instructions": instructions(agent), "tools": tools})).await
    }

    pub async fn dawdle(&mut self) {
        tokio::time::sleep(Duration::from_millis(self.random.u64(..1500))).await;
    }

    /// Gives the task's path.
    pub async fn give(&self, session: &str) -> Outcome<String> {
        let terms = json!({"goal": self.mark(), "budget": self.entry().kind.budget()});
        let task = self.adopt(&self.post(&format!("/{session}/tasks"), terms).await?["id"])?;
        if self.entry().kind != Kind::Erased {
            self.logged_once("task_started", format!(r#""goal":"{}""#, self.mark()));
        }
        Ok(task)
    }

    /// Notes that a task is the job's, and gives its path.
    pub fn adopt(&self, id: &Value) -> Outcome<String> {
        let id = id.as_str().ok_or("no task was named")?;
        self.entry().tasks.push(id.into());
        Ok(format!("/v1/tasks/{id}"))
    }

    /// Gives the bar.
    pub async fn press(&mut self, task: &str, control: &str, body: Value) -> Outcome<Value> {
        let bar = self.post(&format!("{task}/{control}"), body).await?;
        self.position = self.position.max(bar["position"].as_u64().ok_or_else(|| format!("{bar} is no bar"))?);
        Ok(bar)
    }

    /// Answers cards until the task has paused or ended, which must be in one of these states. Gives its bar.
    pub async fn attend(&mut self, task: &str, states: &[&str]) -> Outcome<Value> {
        loop {
            let needs_us = |bar: &Value| {
                let is_live = matches!(bar["state"].as_str(), Some("working" | "waiting"));
                let is_fresh = bar["position"].as_u64() >= Some(self.position);
                (is_fresh && (!is_live || bar["cards"][0]["kind"] == "tool")).then(|| bar.clone())
            };
            let bar = self.front.find(task, needs_us).await?;
            let card = &bar["cards"][0];
            let Some(url) = card["arguments"]["url"].as_str() else {
                let is_right = states.iter().any(|state| bar["state"] == *state);
                return if is_right { Ok(bar) } else { Err(format!("it should be {states:?}: {bar}")) };
            };
            let approves = self.random.u8(..4) > 0;
            self.entry().approved.extend(approves.then(|| url.into()));
            let answer = json!({"cards": [card["id"]], "decision": if approves { "approve" } else { "deny" }});
            self.press(task, "cards", answer).await?;
            self.logged_once("card_answered", card["id"].to_string());
        }
    }
}
