//! Lets a read wait for what it is after.

use std::time::Duration;

use deskhand_events::Refusal;
use serde::Deserialize;
use utoipa::{IntoParams, openapi::path::Parameter};

use super::{Extract, Incoming, Problem, Query};
use crate::access::Desk;

const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// The query parameter `wait`.
pub struct Patience {
    desk: Desk,
    wait: Option<Duration>,
}

#[derive(Deserialize, IntoParams)]
struct Wait {
    /// How long to wait before answering with things as they are, such as `30s`. At most `5m`.
    wait: Option<String>,
}

impl Patience {
    /// Waits for `arrival`, unless no wait was asked for, the time runs out or the server stops.
    pub async fn until<T, E: Into<Refusal>>(&self, arrival: impl Future<Output = Result<T, E>>) -> Result<(), Refusal> {
        let Some(wait) = self.wait else { return Ok(()) };
        let _place = self.desk.watch()?;
        match tokio::time::timeout(wait, self.desk.stopping.run_until_cancelled(arrival)).await {
            Ok(Some(Err(error))) => Err(error.into()),
            Ok(Some(Ok(_)) | None) | Err(_) => Ok(()),
        }
    }
}

impl Extract for Patience {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let Query(Wait { wait }) = Query::extract(incoming).await?;
        let read = |text: String| deskhand_events::parse_duration(&text).ok().filter(|wait| *wait <= LONGEST_WAIT);
        let bad = || Refusal::invalid("wait must be a length of time up to 5m, such as 30s.");
        Ok(Self { desk: incoming.desk.clone(), wait: wait.map(|text| read(text).ok_or_else(bad)).transpose()? })
    }

    fn parameters() -> Vec<Parameter> {
        Query::<Wait>::parameters()
    }
}
