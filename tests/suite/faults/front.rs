//! What a careful client behind a load balancer does: ask any node, and repeat with the same key until it is answered.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use deskhand_tests::*;

use super::{
    ledger::Ledger,
    node::{Address, Node},
};

/// What takes longer than this, with no fault to excuse it, counts as hanging.
const PATIENCE: Duration = Duration::from_secs(90);
/// Shorter than an outage, so that a repeat can race the request that it repeats.
const ONE_TRY: Duration = Duration::from_secs(2);

pub struct Front {
    addresses: Vec<Address>,
    client: reqwest::Client,
    ledger: Ledger,
    keys: Cell<u64>,
    /// `None` while faults are injected, since a busy machine may then get nothing done.
    pub calm_since: Cell<Option<Instant>>,
}

impl Front {
    pub fn new(nodes: &[Node], ledger: &Ledger) -> Self {
        let addresses = nodes.iter().map(|node| node.address.clone()).collect();
        let calm_since = Cell::new(Some(Instant::now()));
        Self { addresses, client: client(), ledger: ledger.clone(), keys: Cell::new(0), calm_since }
    }

    pub fn still_waits(&self, started: Instant) -> bool {
        self.calm_since.get().is_none_or(|calm| calm.max(started).elapsed() < PATIENCE)
    }

    pub async fn get(&self, path: &str) -> Result<Value, String> {
        Ok(self.ask(Method::GET, path, None).await?.0)
    }

    /// Every page of a list. `path` ends in `?` or `&`.
    pub async fn list(&self, path: &str) -> Result<Vec<Value>, String> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}limit=1000{cursor}")).await?;
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(next) = page["next"].as_str() else { return Ok(items) };
            cursor = format!("&cursor={next}");
        }
    }

    pub async fn command(&self, method: Method, path: &str, body: Value) -> Result<Value, String> {
        let (answer, tries) = self.ask(method, path, Some(body)).await?;
        let mut books = self.ledger.lock();
        books.acknowledged += 1;
        books.repeated += usize::from(tries > 1);
        Ok(answer)
    }

    async fn ask(&self, method: Method, path: &str, body: Option<Value>) -> Result<(Value, usize), String> {
        let (key, started) = (self.keys.replace(self.keys.get() + 1), Instant::now());
        let (mut tries, mut last) = (0, "no node is listening".to_owned());
        while self.still_waits(started) {
            let listening = Vec::from_iter(self.addresses.iter().filter_map(|address| address.lock().clone()));
            if let Some(url) = fastrand::choice(listening) {
                let mut request = self.client.request(method.clone(), url + path).bearer_auth(OWNER_TOKEN);
                if let Some(body) = &body {
                    request = request.header("Idempotency-Key", key).json(body);
                }
                tries += 1;
                let answer = async {
                    let response = request.timeout(ONE_TRY).send().await?;
                    Ok::<_, reqwest::Error>((response.status().as_u16(), response.text().await?))
                };
                last = match answer.await {
                    Ok((200..300, text)) => return Ok((serde_json::from_str(&text).unwrap_or_default(), tries)),
                    // A node may not have heard yet of what another acknowledged.
                    Ok((404 | 429 | 503, text)) => text,
                    Ok((_, text)) => return Err(format!("{method} {path} was refused at try {tries}: {text}")),
                    Err(error) => error.to_string(),
                };
            }
            tokio::time::sleep(Duration::from_millis(150)).await;
        }
        Err(format!("{method} {path} hangs: {last}"))
    }
}
