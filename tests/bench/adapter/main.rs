//! Translates a benchmark's three requests into calls of Deskhand's public API.

mod arrivals;
mod listener;
mod replay;

use std::{collections::HashMap, env, error::Error, rc::Rc, time::Duration};

use deskhand_events::Id;
use deskhand_tests::{Method, Value, json};
use parking_lot::Mutex;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::sync::Semaphore;

use self::{
    arrivals::{Arrival, Arrivals},
    replay::Replay,
};

const PROJECT: &str = "/v1/projects/default";
const CONNECTIONS: usize = 64;
/// Agents are set-up, so this many are made before the benchmark starts.
const AGENTS_AT_START: usize = 512;

struct Adapter {
    client: reqwest::Client,
    url: String,
    token: String,
    connections: Semaphore,
    arrivals: Arrivals,
    /// An agent has one task at a time, so there are as many agents as tasks run at once.
    idle_agents: Mutex<Vec<String>>,
    /// Each waiting task and its card, as a screen that shows the card would know them.
    cards: Mutex<HashMap<Box<str>, (Id, Id)>>,
}

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

impl Adapter {
    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Value) -> Result<T> {
        let _connection = self.connections.acquire().await;
        let response = self.request(method, path).json(&body).send().await?;
        if !response.status().is_success() {
            return Err(response.text().await?.into());
        }
        Ok(response.json().await?)
    }

    /// Its name is in its prompt, so it must not look like the marker by which the model knows a task.
    async fn create_agent(&self, marker: &str, policy: &str) -> Result<String> {
        let name = marker.replace("task-", "agent");
        self.call::<IgnoredAny>(Method::PUT, &format!("{PROJECT}/agents/{name}"), agent(policy)).await.map(|_| name)
    }

    async fn work(&self, agent: &str, marker: &str, steps: &str) -> Result<(Id, Arrival)> {
        #[derive(Deserialize)]
        struct Bar {
            id: Id,
        }

        let task = task(marker, steps);
        let Bar { id } = self.call(Method::POST, &format!("{PROJECT}/agents/{agent}/tasks"), task).await?;
        Ok((id, self.arrivals.of(id).await))
    }

    async fn answer(&self, path: &str, body: &str) -> Result {
        match Vec::from_iter(path.split('/'))[..] {
            ["", "turns", marker, "run"] => self.run(marker, body).await,
            ["", "gated", marker, "run", "send"] => self.start_gated(marker).await,
            ["", "gated", marker, "approve"] => self.approve(marker).await,
            _ => Err("no such route".into()),
        }
    }

    async fn run(&self, marker: &str, steps: &str) -> Result {
        let idle = self.idle_agents.lock().pop();
        let agent = match idle {
            Some(agent) => agent,
            None => self.create_agent(marker, "allow").await?,
        };
        let (_, Arrival::Done) = self.work(&agent, marker, steps).await? else {
            return Err("the task did not end as done".into());
        };
        self.idle_agents.lock().push(agent);
        Ok(())
    }

    async fn start_gated(&self, marker: &str) -> Result {
        let agent = self.create_agent(marker, "ask").await?;
        let (task, Arrival::Card(card)) = self.work(&agent, marker, "2").await? else {
            return Err("the task ended without asking".into());
        };
        self.cards.lock().insert(marker.into(), (task, card));
        Ok(())
    }

    async fn approve(&self, marker: &str) -> Result {
        let (task, card) = self.cards.lock().remove(marker).ok_or("no such task")?;
        let answer = json!({"cards": [card], "decision": "approve"});
        self.call::<IgnoredAny>(Method::POST, &format!("/v1/tasks/{task}/cards"), answer).await.map(drop)
    }
}

/// It keeps its connections, as a program that gives many tasks would.
fn client() -> reqwest::Result<reqwest::Client> {
    deskhand_tests::client_builder().build()
}

fn agent(policy: &str) -> Value {
    json!({"instructions": "You check orders against the ledger.", "tools": {"search_files": policy}})
}

/// A task of one turn, whose model calls a real tool until its `steps`-th reply.
fn task(marker: &str, steps: &str) -> Value {
    json!({"goal": format!("{marker} turns={steps} tool=search_files"), "budget": 5000, "max_turns": 1})
}

async fn serve(answer: impl AsyncFn(&str, &str) -> Result + 'static) -> Result {
    let listener = listener::bind(env::var("PORT")?.parse()?)?;
    std::fs::write(env::var("READY_FILE")?, "")?;
    listener::serve(listener, answer).await
}

#[actix_web::main]
async fn main() -> Result {
    if env::args().nth(1).as_deref() == Some("replay") {
        let replay = Replay::new(&env::var("STUB_URL")?)?;
        return serve(async move |path, body| replay.answer(path, body).await).await;
    }
    let adapter = Rc::new(Adapter {
        client: client()?,
        url: env::var("DESKHAND_URL")?,
        token: env::var("DESKHAND_OWNER_TOKEN")?,
        connections: Semaphore::new(CONNECTIONS),
        arrivals: Arrivals::default(),
        idle_agents: Mutex::default(),
        cards: Mutex::default(),
    });
    while !adapter.request(Method::GET, "/readyz").send().await.is_ok_and(|ready| ready.status().is_success()) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    for number in 0..AGENTS_AT_START {
        let agent = adapter.create_agent(&format!("ready{number}"), "allow").await?;
        adapter.idle_agents.lock().push(agent);
    }
    let events = adapter.request(Method::GET, Arrivals::PATH).send().await?.error_for_status()?;
    let follower = adapter.clone();
    tokio::select! {
        served = serve(async move |path, body| adapter.answer(path, body).await) => served,
        followed = follower.arrivals.follow(events) => followed,
    }
}
