//! Runs the matcher, on one node of a cluster.

mod follower;

use std::time::Duration;

use deskhand_events::Refusal;
use serde::Deserialize;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    app::App,
    background::{keep_on, on_one_node},
};

const MAX_REHEARSALS: usize = 16;

/// `[automations]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutomationsConfig {
    /// After a crash, about this much of the market log is matched again.
    #[serde(deserialize_with = "deskhand_io::settings::duration")]
    checkpoint_every: Duration,
}

impl Default for AutomationsConfig {
    fn default() -> Self {
        Self { checkpoint_every: Duration::from_secs(10) }
    }
}

pub struct Runner {
    rehearsals: Semaphore,
}

impl Default for Runner {
    fn default() -> Self {
        Self { rehearsals: Semaphore::new(MAX_REHEARSALS) }
    }
}

impl Runner {
    /// A place for one reading of the record, which takes a thread for as long as it lasts.
    pub fn rehearsal_place(&self) -> Result<SemaphorePermit<'_>, Refusal> {
        let full = |_| Refusal::too_many(format!("{MAX_REHEARSALS} rehearsals are running. Try again in a moment."));
        self.rehearsals.try_acquire().map_err(full)
    }
}

pub fn start(app: &App) {
    on_one_node(app, "matcher", async |app| {
        keep_on("the trigger matcher", || follower::follow(&app.node, app.config.automations.checkpoint_every)).await;
    });
}
