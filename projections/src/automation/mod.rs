//! Automations: their lists and receipts, and the one matcher behind live triggers, rehearsals and explanations.

mod book;
mod index;
mod matcher;
mod measure;
mod rehearsal;
mod seen;
mod table;
#[cfg(test)]
mod tests;
mod watch;
mod why_not;
mod words;

pub use book::PriceHistory;
pub use matcher::{Arrival, Hit, Matcher, Memory};
pub use rehearsal::{Period, Rehearsal, RehearsedFiring, rehearse_schedule, rehearse_trigger};
pub use table::{Changes, ReceiptFilter, ReceiptView, changes, followed_tickers, names, receipts};
pub use watch::Watch;
pub use why_not::{Finding, Question, explain};

use crate::Table;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::new(table::Automations)]
}
