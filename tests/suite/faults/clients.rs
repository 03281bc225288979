//! The load: each client has a project, and sees one job after another through to its end.

use std::time::{Duration, Instant};

use deskhand_tests::*;
use fastrand::Rng;
use tokio::time::sleep;

use super::{
    front::Front,
    ledger::{Kind, Ledger, mark},
    script::MEMBERS,
};

/// The project that also has a schedule.
pub const SCHEDULED: &str = "/v1/projects/p0";
pub const SECONDS_BETWEEN_FIRINGS: i64 = 3;
const POLL: Duration = Duration::from_millis(200);

pub struct Client<'a> {
    number: usize,
    /// As in `/v1/projects/p0`.
    project: String,
    front: &'a Front,
    ledger: &'a Ledger,
    random: Rng,
}

impl<'a> Client<'a> {
    pub async fn settle_in(number: usize, front: &'a Front, ledger: &'a Ledger, random: Rng) -> Self {
        let client = Self { number, project: format!("/v1/projects/p{number}"), front, ledger, random };
        let put = async |path: &str, body| {
            front.command(Method::PUT, &format!("{}{path}", client.project), body).await.unwrap();
        };
        put("", json!({})).await;
        for agent in ["solo", "careful", "watcher", "lead"].into_iter().chain(MEMBERS) {
            let tools = json!({"http_request": if agent == "careful" { "ask" } else { "allow" }});
            put(&format!("/agents/{agent}"), json!({"instructions": instructions(agent), "tools": tools})).await;
        }
        put("/channels/desk", json!({"lead": "lead", "members": MEMBERS})).await;
        let (trigger, budget) = (json!({"source": "news", "ticker": client.ticker()}), Kind::Triggered.budget());
        let watch =
            json!({"agent": "watcher", "goal": "React", "budget": budget, "trigger": trigger, "when_busy": "queue"});
        put("/automations/watch", watch).await;
        if client.project == SCHEDULED {
            put("/agents/timer", json!({"instructions": instructions("timer")})).await;
            let schedule = json!({"every": format!("{SECONDS_BETWEEN_FIRINGS}s")});
            put("/automations/tick", json!({"agent": "timer", "goal": "Look", "schedule": schedule})).await;
        }
        client
    }

    fn ticker(&self) -> String {
        format!("T{}", self.number)
    }

    /// The clients' first jobs cover every kind. A client whose job goes wrong leaves it as it is, and stops.
    pub async fn work_until_calm(&mut self) {
        let mut kind = Kind::ALL[self.number];
        loop {
            let job = self.ledger.lock().open(kind, &self.project);
            if let Err(what) = self.see_through(job, kind).await {
                return self.ledger.lock().breach(format!("job {job} ({kind:?}): {what}"));
            }
            if self.front.calm_since.get().is_some() {
                return;
            }
            kind = self.random.choice(Kind::ALL).unwrap();
        }
    }

    async fn post(&self, path: String, body: Value) -> Result<Value, String> {
        self.front.command(Method::POST, &path, body).await
    }

    async fn see_through(&mut self, job: usize, kind: Kind) -> Result<(), String> {
        let give = async |session: &str| {
            let terms = json!({"goal": mark(job), "budget": kind.budget()});
            Ok::<_, String>(self.post(format!("{}/{session}/tasks", self.project), terms).await?["id"].clone())
        };
        let id = match kind {
            Kind::Solo | Kind::Spendthrift | Kind::Stopped => give("agents/solo").await?,
            Kind::Carded => give("agents/careful").await?,
            Kind::Team | Kind::SpendthriftTeam | Kind::StoppedTeam => give("channels/desk").await?,
            Kind::Triggered => self.trigger(job).await?,
        };
        let id = id.as_str().ok_or("no task was named")?;
        self.ledger.lock().jobs[job].task = Some(id.into());
        let task = format!("/v1/tasks/{id}");
        if matches!(kind, Kind::Stopped | Kind::StoppedTeam) {
            self.note_and_stop(job, &task).await?;
        }
        self.attend(job, &task).await
    }

    async fn trigger(&self, job: usize) -> Result<Value, String> {
        let at = chrono::Utc::now().to_rfc3339();
        let news = json!({"type": "news", "tickers": [self.ticker()], "at": at, "headline": mark(job)});
        self.post("/v1/market/events".into(), news).await?;
        let newest = format!("{}/automations/watch/receipts?outcome=fired&newest_first=true&limit=1", self.project);
        let started = Instant::now();
        while self.front.still_waits(started) {
            let receipt = &self.front.get(&newest).await?["items"][0];
            if receipt.to_string().contains(&mark(job)) {
                return Ok(receipt["task"].clone());
            }
            sleep(POLL).await;
        }
        Err("a firing was lost".into())
    }

    async fn note_and_stop(&mut self, job: usize, task: &str) -> Result<(), String> {
        self.post(format!("{task}/messages"), json!({"text": format!("A note on {}", mark(job))})).await?;
        self.ledger.lock().jobs[job].has_note = true;
        sleep(Duration::from_millis(self.random.u64(..2000))).await;
        let stopped = self.post(format!("{task}/stop"), json!({})).await?;
        self.ledger.lock().jobs[job].receipt = Some(stopped["receipt"].clone());
        Ok(())
    }

    /// Answers cards until the task has ended. Nothing in the run gives a task cause to pause.
    async fn attend(&mut self, job: usize, task: &str) -> Result<(), String> {
        let started = Instant::now();
        loop {
            let bar = self.front.get(task).await?;
            match bar["state"].as_str() {
                Some("working" | "waiting") if self.front.still_waits(started) => {}
                Some("working" | "waiting" | "paused") => return Err(format!("the task hangs: {bar}")),
                _ => return Ok(()),
            }
            let card = &bar["cards"][0];
            if card.is_object() && !self.ledger.lock().jobs[job].cards.contains(&card["id"]) {
                let approves = self.random.u8(..4) > 0;
                let url = card["arguments"]["url"].as_str().unwrap();
                self.ledger.lock().jobs[job].approved.extend(approves.then(|| url.into()));
                let answer = json!({"cards": [card["id"]], "decision": if approves { "approve" } else { "deny" }});
                self.post(format!("{task}/cards"), answer).await?;
                self.ledger.lock().jobs[job].cards.push(card["id"].clone());
            }
            sleep(POLL).await;
        }
    }
}
