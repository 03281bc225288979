//! How much new text a model is handed at once, so that its next step fits both its window and its budget.

use super::{CallPurpose, Facts, Task};
use crate::Credits;

/// Keeps a record well within its limit, even when escaping doubles the text.
const MOST_BYTES: u64 = 128 << 10;
/// Less would be of no use, even where it is all that can be paid for.
pub(super) const LEAST_BYTES: usize = 1024;
/// New text may reserve this part of the spare credits. The rest is for its escaping, the reply and later steps.
const SHARE_OF_SPARE: u64 = 3;

impl Task {
    /// The bytes of tool output or reports that the next step can take.
    pub fn room(&self, facts: &Facts) -> usize {
        let Some(terms) = facts.terms(self) else { return LEAST_BYTES };
        let shared = facts.funders.iter().chain(&facts.caps).filter(|limit| !limit.pool.counts_requests());
        let shared =
            shared.map(|limit| Credits(limit.left) - Credits(self.allowance(&limit.pool).map_or(0, |it| it.used)));
        let own = self.left_for_steps(terms).min(self.left_of_turn(facts)).min(self.left_of_reply(facts));
        let step = self.size(terms, CallPurpose::Step);
        let spare = Credits((shared.fold(own, Credits::min) - step.least).0 / SHARE_OF_SPARE);
        let cost = |bytes: u64| terms.prices.worst_case(step.input.saturating_add(bytes), 0);

        // As many bytes as the window has tokens take about a quarter of it.
        let mut bytes = terms.context_tokens.min(MOST_BYTES);
        while bytes > LEAST_BYTES as u64 && cost(bytes) - cost(0) > spare {
            bytes -= bytes / 8;
        }
        LEAST_BYTES.max(bytes as usize)
    }
}
