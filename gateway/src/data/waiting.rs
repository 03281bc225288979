//! A node that starts while NATS is away, or is holding an election, waits for it.

use std::time::{Duration, Instant};

use deskhand_client::Failure;
use deskhand_events::{Code, Refusal};
use deskhand_log::OpenError;

const PAUSE: Duration = Duration::from_millis(250);
const WARN_EVERY: Duration = Duration::from_secs(10);

/// Repeats one step of the start for as long as it fails as `unavailable`. The embedded log is never waited for.
pub async fn for_nats<T, E: Into<Failure>>(is_used: bool, step: impl AsyncFn() -> Result<T, E>) -> Result<T, Failure> {
    let mut warned = None::<Instant>;
    loop {
        match step().await.map_err(Into::into) {
            Err(failure) if is_used && failure.code() == Code::Unavailable.to_string() => {
                if warned.is_none_or(|at| at.elapsed() >= WARN_EVERY) {
                    tracing::warn!("waiting for NATS: {failure}");
                    warned = Some(Instant::now());
                }
                tokio::time::sleep(PAUSE).await;
            }
            outcome => return outcome,
        }
    }
}

pub(super) fn unopened(error: impl Into<OpenError>) -> Failure {
    let error = error.into();
    let message = format!("The log cannot be opened: {error}");
    match error {
        OpenError::Passing(_) => Refusal::unavailable(message).into(),
        OpenError::Lasting(_) => Failure::Failed(message),
    }
}
