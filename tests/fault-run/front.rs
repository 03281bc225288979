//! What a careful client behind a load balancer does: ask any node, and repeat with the same key until it is answered.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use deskhand_tests::*;
use reqwest::RequestBuilder;
use tokio::time::sleep;

use crate::{ledger::Ledger, site::Site};

/// What takes longer than this, with no fault to excuse it, counts as hanging.
const PATIENCE: Duration = Duration::from_secs(60);
/// Shorter than an outage, so that a repeat can race the request that it repeats.
const ONE_TRY: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(200);

/// The failure says what went wrong, as a breach.
pub type Outcome<T = ()> = Result<T, String>;

pub struct Front {
    pub nodes: Vec<Api>,
    ledger: Ledger,
    keys: Cell<u64>,
    /// `None` while faults are injected, since a busy machine may then get nothing done.
    pub calm_since: Cell<Option<Instant>>,
}

impl Front {
    pub fn new(site: &Site, ledger: &Ledger) -> Self {
        let nodes = site.nodes.iter().map(|node| Api::new(&node.url, OWNER_TOKEN)).collect();
        Self { nodes, ledger: ledger.clone(), keys: Cell::new(0), calm_since: Cell::new(Some(Instant::now())) }
    }

    pub fn is_calm(&self) -> bool {
        self.calm_since.get().is_some()
    }

    /// Asks until there is an answer. A probe's `Err` says what it saw instead.
    pub async fn until<T>(&self, probe: impl AsyncFnMut() -> Outcome<Result<T, String>>) -> Outcome<T> {
        self.within(PATIENCE, probe).await
    }

    /// An erasure reads the whole log several times, and may wait for others.
    pub async fn until_erased<T>(&self, probe: impl AsyncFnMut() -> Outcome<Result<T, String>>) -> Outcome<T> {
        self.within(5 * PATIENCE, probe).await
    }

    async fn within<T>(
        &self,
        patience: Duration,
        mut probe: impl AsyncFnMut() -> Outcome<Result<T, String>>,
    ) -> Outcome<T> {
        let started = Instant::now();
        loop {
            match probe().await? {
                Ok(found) => return Ok(found),
                Err(seen) if self.calm_since.get().is_some_and(|calm| calm.max(started).elapsed() > patience) => {
                    return Err(format!("it hangs: {seen}"));
                }
                Err(_) => sleep(POLL).await,
            }
        }
    }

    /// Reads `path` until `pick` finds something in it.
    pub async fn find<T>(&self, path: &str, pick: impl Fn(&Value) -> Option<T>) -> Outcome<T> {
        self.until(async || {
            let read = self.get(path).await?;
            Ok(pick(&read).ok_or_else(|| format!("{path} gives {read}")))
        })
        .await
    }

    pub async fn get(&self, path: &str) -> Outcome<Value> {
        Ok(self.ask(path, ONE_TRY, |node| node.request(Method::GET, path)).await?.0)
    }

    /// Every page of a list. `path` ends in `?` or `&`.
    pub async fn list(&self, path: &str) -> Outcome<Vec<Value>> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}limit=1000{cursor}")).await?;
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["next"].as_str() else { return Ok(items) };
            cursor = format!("&cursor={next}");
        }
    }

    pub async fn command(&self, method: Method, path: &str, body: Value) -> Outcome<Value> {
        self.send(path, |node| node.request(method.clone(), path).json(&body)).await
    }

    pub async fn send(&self, what: &str, request: impl Fn(&Api) -> RequestBuilder) -> Outcome<Value> {
        let key = self.keys.replace(self.keys.get() + 1);
        let (answer, tries) = self.ask(what, ONE_TRY, |node| request(node).header("Idempotency-Key", key)).await?;
        let mut books = self.ledger.lock();
        books.count("commands acknowledged", 1);
        books.count("commands acknowledged after a repeat", usize::from(tries > 1));
        Ok(answer)
    }

    /// Gives the answer, as a string if it is not JSON, and the number of tries.
    pub async fn ask(
        &self,
        what: &str,
        one_try: Duration,
        request: impl Fn(&Api) -> RequestBuilder,
    ) -> Outcome<(Value, usize)> {
        let mut tries = 0;
        self.until(async || {
            tries += 1;
            let answer = async {
                let response = request(fastrand::choice(&self.nodes).unwrap()).timeout(one_try).send().await?;
                Ok::<_, reqwest::Error>((response.status().as_u16(), response.text().await?))
            };
            Ok(match answer.await {
                Ok((200..300, text)) => Ok((serde_json::from_str(&text).unwrap_or(Value::String(text)), tries)),
                // A node may not have heard yet of what another acknowledged.
                Ok((404 | 429 | 503, text)) => Err(format!("{what}: {text}")),
                // Slack's signature holds only while the node's clock is about right.
                Ok((401, text)) if what == "/v1/slack" => Err(format!("{what}: {text}")),
                Ok((_, text)) => return Err(format!("{what} was refused at try {tries}: {text}")),
                Err(error) => Err(format!("{what}: {error}")),
            })
        })
        .await
    }
}
