//! Translates a benchmark's three requests into calls of Deskhand's public API.

use std::{collections::HashMap, env, sync::Arc, time::Duration};

use actix_web::{App, HttpResponse, HttpServer, error::ErrorBadGateway, web};
use deskhand_events::Id;
use deskhand_tests::{Method, Value, client, json};
use parking_lot::Mutex;

const PROJECT: &str = "/v1/projects/default";

struct Adapter {
    client: reqwest::Client,
    url: String,
    token: String,
    /// An agent has one task at a time, so there are as many agents as tasks run at once.
    idle_agents: Mutex<Vec<String>>,
    /// Each waiting task and its card, as a screen that shows the card would know them.
    cards: Mutex<HashMap<Box<str>, (Id, Id)>>,
}

type Shared = web::Data<Adapter>;

impl Adapter {
    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> actix_web::Result<Value> {
        let request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        let request = if let Some(body) = body { request.json(&body) } else { request };
        let response = request.send().await.map_err(ErrorBadGateway)?;
        let succeeded = response.status().is_success();
        let answer: Value = response.json().await.map_err(ErrorBadGateway)?;
        if succeeded { Ok(answer) } else { Err(ErrorBadGateway(answer)) }
    }

    /// Its name is in its prompt, so it must not look like the marker by which the model knows a task.
    async fn create_agent(&self, marker: &str, policy: &str) -> actix_web::Result<String> {
        let name = marker.replace("task-", "agent");
        let agent = json!({"instructions": "You check orders against the ledger.", "tools": {"search_files": policy}});
        self.call(Method::PUT, &format!("{PROJECT}/agents/{name}"), Some(agent)).await.map(|_| name)
    }

    /// Gives a task of one turn, whose model calls a real tool until its `steps`-th reply, and waits for `state`.
    async fn work(&self, agent: &str, marker: &str, steps: &str, state: &str) -> actix_web::Result<Value> {
        let task = json!({"goal": format!("{marker} turns={steps} tool=search_files"), "budget": 5000, "max_turns": 1});
        let bar = self.call(Method::POST, &format!("{PROJECT}/agents/{agent}/tasks"), Some(task)).await?;
        let id = bar["id"].as_str().unwrap_or_default();
        let bar = self.call(Method::GET, &format!("/v1/tasks/{id}?until={state}&wait=5m"), None).await?;
        if bar["state"] == state { Ok(bar) } else { Err(ErrorBadGateway(bar)) }
    }
}

async fn run(adapter: Shared, marker: web::Path<String>, steps: String) -> actix_web::Result<HttpResponse> {
    let idle = adapter.idle_agents.lock().pop();
    let agent = match idle {
        Some(agent) => agent,
        None => adapter.create_agent(&marker, "allow").await?,
    };
    adapter.work(&agent, &marker, steps.trim(), "done").await?;
    adapter.idle_agents.lock().push(agent);
    Ok(HttpResponse::Ok().finish())
}

async fn start_gated(adapter: Shared, marker: web::Path<String>, _: String) -> actix_web::Result<HttpResponse> {
    let agent = adapter.create_agent(&marker, "ask").await?;
    let bar = adapter.work(&agent, &marker, "2", "waiting").await?;
    let ids = serde_json::from_value(json!([bar["id"], bar["cards"][0]["id"]]))?;
    adapter.cards.lock().insert(marker.as_str().into(), ids);
    Ok(HttpResponse::Ok().finish())
}

async fn approve(adapter: Shared, marker: web::Path<String>, _: String) -> actix_web::Result<HttpResponse> {
    let (task, card) = adapter.cards.lock().remove(marker.as_str()).ok_or_else(|| ErrorBadGateway("no such task"))?;
    let answer = json!({"cards": [card], "decision": "approve"});
    adapter.call(Method::POST, &format!("/v1/tasks/{task}/cards"), Some(answer)).await?;
    Ok(HttpResponse::Ok().finish())
}

#[actix_web::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = web::Data::from(Arc::new(Adapter {
        client: client(),
        url: env::var("DESKHAND_URL")?,
        token: env::var("DESKHAND_OWNER_TOKEN")?,
        idle_agents: Mutex::default(),
        cards: Mutex::default(),
    }));
    while adapter.call(Method::GET, "/readyz", None).await.is_err() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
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
    Ok(server.await?)
}
