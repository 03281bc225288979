//! Takes turns among those who change the same files, in the order in which they asked.
//!
//! Uploads go to the project's stream and a tool's changes to its task's, so no one stream's guard can order them.
//! One node runs all of a project's streams, so a lock in its memory can.

use deskhand_events::{Id, Name, files::is_within};
use tokio::sync::watch;

#[derive(Debug)]
struct Entry {
    id: Id,
    project: Name,
    place: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Claims(watch::Sender<Vec<Entry>>);

/// The sole right to change a file, or all that is under a folder.
#[derive(Debug)]
pub struct Claim {
    id: Id,
    claims: Claims,
}

impl Claims {
    pub async fn take(&self, project: &Name, place: &str) -> Claim {
        let claim = Claim { id: Id::fresh(), claims: self.clone() };
        self.0.send_if_modified(|queue| {
            queue.push(Entry { id: claim.id, project: project.clone(), place: place.into() });
            // It lets nobody else go on.
            false
        });
        let overlaps = |entry: &Entry| {
            entry.project == *project && (is_within(&entry.place, place) || is_within(place, &entry.place))
        };
        let is_first = |queue: &Vec<Entry>| !queue.iter().take_while(|entry| entry.id != claim.id).any(overlaps);
        self.0.subscribe().wait_for(is_first).await.ok();
        claim
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.claims.0.send_modify(|queue| queue.retain(|entry| entry.id != self.id));
    }
}
