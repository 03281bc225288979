//! Automations: saved tasks that start on a schedule, or when something happens in a market.

mod caps;
mod condition;
mod definition;
mod firing;
mod rules;
mod schedule;
mod span;
mod state;
#[cfg(test)]
mod tests;
mod timeline;

pub use caps::DailyCaps;
pub use condition::{Condition, Direction, Source};
pub use definition::{AutomationDefinition, Health, Trigger, WhenBusy};
pub use firing::{Evidence, Firing, Match, Move, NoteNews, Outcome, Period, Place, Reason, Receipt};
pub use rules::{Answer, Command, MAX_MATCHES, Work};
pub use schedule::{Schedule, start_of_day};
pub use span::Span;
pub use state::{Attempt, Automation, Event};
pub use timeline::{Edition, Listings, Timeline};
