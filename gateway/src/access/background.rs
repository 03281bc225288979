//! Work that runs beside the routes for as long as the server does.

use std::{convert::Infallible, time::Duration};

use deskhand_events::Refusal;

use super::Desk;

pub const RESTART_DELAY: Duration = Duration::from_secs(1);

/// Runs `work` whenever this node holds the lease called `name`, until the server stops.
pub fn on_one_node(desk: &Desk, name: &'static str, work: impl AsyncFn(&Desk) + 'static) {
    let desk = desk.clone();
    actix::spawn(async move {
        let placement = desk.data.placement();
        desk.stopping.run_until_cancelled(placement.singleton(name, || work(&desk))).await;
    });
}

/// For work that keeps its place in the log or beside it, and so can start over after any failure.
pub async fn keep_on<F: Future<Output = Result<Infallible, Refusal>>>(what: &str, work: impl Fn() -> F) {
    loop {
        let Err(refusal) = work().await;
        tracing::warn!("{what} starts over: {refusal}");
        tokio::time::sleep(RESTART_DELAY).await;
    }
}
