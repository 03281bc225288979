//! The one matcher behind live triggers, rehearsals and explanations.

mod book;
mod day;
mod index;
mod matcher;
mod measure;
mod rehearsal;
mod seen;
#[cfg(test)]
mod tests;
mod watch;
mod why_not;
mod words;

pub use book::PriceHistory;
pub use day::{DayMove, DayPrice};
pub use matcher::{Arrival, Hit, Matcher, Memory};
pub(crate) use measure::Base;
pub use rehearsal::{Rehearsal, RehearsedFiring, rehearse_schedule, rehearse_trigger, some_of};
pub use watch::Watch;
pub use why_not::{Finding, MAX_FINDINGS, Question, Verdict, explain};
