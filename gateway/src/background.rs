//! Work that runs beside the routes for as long as the server does.

use std::{convert::Infallible, time::Duration};

use deskhand_events::Refusal;

use crate::app::App;

pub const RESTART_DELAY: Duration = Duration::from_secs(1);

/// Runs `work` whenever this node holds the lease called `name`, until the server stops.
pub fn on_one_node(app: &App, name: &'static str, work: impl AsyncFn(&App) + 'static) {
    let app = app.clone();
    actix::spawn(async move {
        let placement = app.data.placement();
        app.stopping.run_until_cancelled(placement.singleton(name, || work(&app))).await;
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
