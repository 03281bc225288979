//! Waiting for something to happen, and holding something back until the test is ready.

use std::{fmt::Display, time::Duration};

use tokio::sync::watch;

/// Fails the test if `future` takes longer than anything should.
pub async fn patiently<T>(what: impl Display, future: impl Future<Output = T>) -> T {
    let seconds = std::env::var("DESKHAND_TEST_PATIENCE").map_or(60, |seconds| seconds.parse().unwrap());
    let result = tokio::time::timeout(Duration::from_secs(seconds), future).await;
    result.unwrap_or_else(|_| panic!("gave up after {seconds} s of waiting for {what}"))
}

/// Asks until there is an answer.
pub async fn eventually<T>(what: impl Display, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    patiently(what, async {
        let mut pause = Duration::from_millis(2);
        loop {
            if let Some(found) = probe().await {
                return found;
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_millis(100));
        }
    })
    .await
}

pub async fn until(what: impl Display, mut holds: impl FnMut() -> bool) {
    eventually(what, async || holds().then_some(())).await;
}

/// Holds replies back until it is opened. Clones are the same gate.
#[derive(Clone, Default)]
pub struct Gate {
    is_open: watch::Sender<bool>,
    arrivals: watch::Sender<usize>,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.is_open.send_replace(true);
    }

    pub async fn reached(&self) {
        self.reached_by(1).await;
    }

    pub async fn reached_by(&self, count: usize) {
        let mut arrivals = self.arrivals.subscribe();
        patiently(format!("{count} to reach the gate"), arrivals.wait_for(|arrived| *arrived >= count)).await.unwrap();
    }

    /// Returns once the gate is open.
    pub async fn pass(&self) {
        self.arrivals.send_modify(|arrived| *arrived += 1);
        self.is_open.subscribe().wait_for(|is_open| *is_open).await.unwrap();
    }
}
