//! One trigger, made ready for matching.

use std::cell::LazyCell;

use chrono::TimeDelta;
use deskhand_events::{
    Id, StreamId,
    automation::{AutomationDefinition, Place, Trigger},
    market::MarketEvent,
    sources::is_form,
};
use rust_decimal::Decimal;

use super::{Arrival, words::Words};

#[derive(Debug)]
pub struct Watch {
    pub stream: StreamId,
    /// Changes when the automation starts afresh, which leaves what was remembered for it behind.
    pub(super) key: Id,
    pub(super) sees_after: Place,
    pub(super) lateness: TimeDelta,
    pub(super) trigger: Trigger,
    /// The keywords or the firms.
    wanted: Vec<Words>,
    excluded: Vec<Words>,
}

/// An event's searchable parts, prepared only if some trigger has words to look for.
pub(super) type Texts<F> = LazyCell<Vec<Words>, F>;

pub(super) fn texts(event: &MarketEvent) -> Texts<impl FnOnce() -> Vec<Words>> {
    LazyCell::new(move || match event {
        MarketEvent::News(news) => {
            [&news.headline].into_iter().chain(&news.body).map(|text| Words::new(text)).collect()
        }
        MarketEvent::AnalystRating(rating) => vec![Words::new(&rating.firm)],
        _ => Vec::new(),
    })
}

impl Watch {
    /// `None` unless the automation has a trigger.
    pub fn new(stream: &StreamId, definition: &AutomationDefinition, sees_after: Place) -> Option<Self> {
        let trigger = definition.trigger.clone()?;
        let condition = &trigger.condition;
        Some(Self {
            stream: stream.clone(),
            key: Id::derive(format_args!("{stream}/{}/{}", sees_after.log, sees_after.batch)),
            sees_after,
            lateness: definition.lateness().delta(),
            wanted: condition.keywords.iter().chain(&condition.firms).map(|phrase| Words::new(phrase)).collect(),
            excluded: condition.exclude.iter().map(|phrase| Words::new(phrase)).collect(),
            trigger,
        })
    }

    pub(super) fn sees(&self, arrival: &Arrival) -> bool {
        arrival.batch.is_none_or(|batch| !self.sees_after.covers(&batch))
    }

    pub(super) fn threshold(&self) -> Decimal {
        self.trigger.condition.percent.unwrap_or_default()
    }

    /// Why an event that is not a price does not meet the condition, or `None` if it does.
    pub(super) fn miss(&self, event: &MarketEvent, texts: &Texts<impl FnOnce() -> Vec<Words>>) -> Option<&'static str> {
        let condition = &self.trigger.condition;
        let appears = |phrase: &Words| texts.iter().any(|text| text.contains(phrase));
        match event {
            MarketEvent::News(_) if self.excluded.iter().any(appears) => Some("it has an excluded word"),
            MarketEvent::News(_) if lacks(&self.wanted, appears) => Some("it has none of the keywords as a whole word"),
            MarketEvent::AnalystRating(rating) if lacks(&condition.actions, |action| rating.has(*action)) => {
                Some("it is none of the chosen actions")
            }
            MarketEvent::AnalystRating(_) if lacks(&self.wanted, appears) => Some("it is by none of the chosen firms"),
            MarketEvent::Sec8k(filing) if lacks(&condition.items, |item| filing.items.contains(item)) => {
                Some("it has none of the chosen items")
            }
            MarketEvent::Sec8k(filing) if filing.amendment && condition.skip_amendments => Some("it is an amendment"),
            MarketEvent::SecFiling(filing) if lacks(&condition.forms, |form| is_form(&filing.form, form)) => {
                Some("it is none of the chosen forms")
            }
            MarketEvent::SecFiling(filing) if filing.form.ends_with("/A") && condition.skip_amendments => {
                Some("it is an amendment")
            }
            MarketEvent::Guidance(guidance) if lacks(&condition.changes, |change| guidance.change == *change) => {
                Some("it is none of the chosen changes")
            }
            _ => None,
        }
    }
}

/// An empty list asks for nothing.
fn lacks<T>(wanted: &[T], is_there: impl FnMut(&T) -> bool) -> bool {
    !wanted.is_empty() && !wanted.iter().any(is_there)
}
