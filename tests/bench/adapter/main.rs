//! Translates a benchmark's three requests into calls of Deskhand's public API.

mod arrivals;

use std::{collections::HashMap, env, sync::Arc, time::Duration};

use actix_web::{App, HttpResponse, HttpServer, error::ErrorBadGateway, web};
use deskhand_events::Id;
use deskhand_tests::{Method, Value, client, json};
use parking_lot::Mutex;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use tokio::sync::Semaphore;

use self::arrivals::{Arrival, Arrivals};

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

type Shared = web::Data<Adapter>;

impl Adapter {
    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Value) -> actix_web::Result<T> {
        let _connection = self.connections.acquire().await;
        let response = self.request(method, path).json(&body).send().await.map_err(ErrorBadGateway)?;
        if !response.status().is_success() {
            return Err(ErrorBadGateway(response.text().await.unwrap_or_default()));
        }
        response.json().await.map_err(ErrorBadGateway)
    }

    /// Its name is in its prompt, so it must not look like the marker by which the model knows a task.
    async fn create_agent(&self, marker: &str, policy: &str) -> actix_web::Result<String> {
        let name = marker.replace("task-", "agent");
        let agent = json!({"instructions": "You check orders against the ledger.", "tools": {"search_files": policy}});
        self.call::<IgnoredAny>(Method::PUT, &format!("{PROJECT}/agents/{name}"), agent).await.map(|_| name)
    }

    /// Gives a task of one turn, whose model calls a real tool until its `steps`-th reply.
    async fn work(&self, agent: &str, marker: &str, steps: &str) -> actix_web::Result<(Id, Arrival)> {
        #[derive(Deserialize)]
        struct Bar {
            id: Id,
        }

        let task = json!({"goal": format!("{marker} turns={steps} tool=search_files"), "budget": 5000, "max_turns": 1});
        let Bar { id } = self.call(Method::POST, &format!("{PROJECT}/agents/{agent}/tasks"), task).await?;
        Ok((id, self.arrivals.of(id).await))
    }
}

async fn run(adapter: Shared, marker: web::Path<String>, steps: String) -> actix_web::Result<HttpResponse> {
    let idle = adapter.idle_agents.lock().pop();
    let agent = match idle {
        Some(agent) => agent,
        None => adapter.create_agent(&marker, "allow").await?,
    };
    let (_, Arrival::Done) = adapter.work(&agent, &marker, steps.trim()).await? else {
        return Err(ErrorBadGateway("the task did not end as done"));
    };
    adapter.idle_agents.lock().push(agent);
    Ok(HttpResponse::Ok().finish())
}

async fn start_gated(adapter: Shared, marker: web::Path<String>, _: String) -> actix_web::Result<HttpResponse> {
    let agent = adapter.create_agent(&marker, "ask").await?;
    let (task, Arrival::Card(card)) = adapter.work(&agent, &marker, "2").await? else {
        return Err(ErrorBadGateway("the task ended without asking"));
    };
    adapter.cards.lock().insert(marker.as_str().into(), (task, card));
    Ok(HttpResponse::Ok().finish())
}

async fn approve(adapter: Shared, marker: web::Path<String>, _: String) -> actix_web::Result<HttpResponse> {
    let (task, card) = adapter.cards.lock().remove(marker.as_str()).ok_or_else(|| ErrorBadGateway("no such task"))?;
    let answer = json!({"cards": [card], "decision": "approve"});
    adapter.call::<IgnoredAny>(Method::POST, &format!("/v1/tasks/{task}/cards"), answer).await?;
    Ok(HttpResponse::Ok().finish())
}

#[actix_web::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = web::Data::from(Arc::new(Adapter {
        client: client(),
        url: env::var("DESKHAND_URL")?,
        token: env::var("DESKHAND_OWNER_TOKEN")?,
        connections: Semaphore::new(CONNECTIONS),
        arrivals: Arrivals::default(),
        idle_agents: Mutex::default(),
        cards: Mutex::default(),
    }));
    while !adapter.request(Method::GET, "/readyz").send().await.is_ok_and(|ready| ready.status().is_success()) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    for number in 0..AGENTS_AT_START {
        let agent =
            adapter.create_agent(&format!("ready{number}"), "allow").await.map_err(|error| error.to_string())?;
        adapter.idle_agents.lock().push(agent);
    }
    let events = adapter.request(Method::GET, Arrivals::PATH).send().await?.error_for_status()?;
    let follower = adapter.clone();
    let app = move || {
        App::new()
            .app_data(adapter.clone())
            .route("/turns/{task}/run", web::post().to(run))
            .route("/gated/{task}/run/send", web::post().to(start_gated))
            .route("/gated/{task}/approve", web::post().to(approve))
    };
    let server = HttpServer::new(app).workers(1).tcp_nodelay(true).keep_alive(Duration::from_secs(600)).backlog(4096);
    let server = server.bind(("127.0.0.1", env::var("PORT")?.parse::<u16>()?))?.run();
    std::fs::write(env::var("READY_FILE")?, "")?;
    tokio::select! {
        served = server => Ok(served?),
        followed = follower.arrivals.follow(events) => followed,
    }
}
