//! A sign-off is for the files exactly as its card showed them.

use super::{Deciding, cards, queue_remark};
use crate::{
    fill,
    task::{Card, Event, Facts, Files, PinnedFile},
    templates,
};

const PATHS_NAMED: usize = 20;

fn changed(pinned: &[PinnedFile], files: &dyn Files) -> Vec<String> {
    let changed = pinned.iter().filter(|file| files.pin(&file.path).blob != file.blob);
    changed.take(PATHS_NAMED).map(|file| file.path.clone()).collect()
}

impl Card {
    /// Whether a file that it pins has changed.
    pub fn is_outdated(&self, files: &dyn Files) -> bool {
        !changed(&self.versions, files).is_empty()
    }
}

/// Withdraws the card, or voids its approval, once a file has changed.
pub(super) fn check(task: &mut Deciding<'_>, facts: &Facts) {
    let mut outdated = task.cards.iter().map(|card| (card.id, changed(&card.versions, &*facts.files)));
    if let Some((card, paths)) = outdated.find(|(_, paths)| !paths.is_empty()) {
        let why = format!(
            "The card was withdrawn, because {} changed while it was open. Check, and ask again.",
            paths.join(", ")
        );
        cards::withdraw(task, card, &why);
    }
    if task.is_live() && task.contract.signed_off {
        let contract = &task.contract;
        let paths =
            contract.edited.clone().map_or_else(|| changed(&contract.approved, &*facts.files), |path| vec![path]);
        if !paths.is_empty() {
            let remark = fill(templates::SIGN_OFF_LAPSED, &[("paths", &paths.join(", "))]);
            task.emit(Event::SignOffLapsed { paths });
            queue_remark(task, remark);
        }
    }
}
