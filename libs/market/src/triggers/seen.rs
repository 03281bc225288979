//! The stories that one trigger has met, so that each is one event.

use std::collections::{HashMap, VecDeque};

use chrono::TimeDelta;
use deskhand_events::{
    Id, Time,
    market::{MarketEvent, Ticker},
};
use serde::{Deserialize, Serialize};

use super::words::Words;

const MAX_MARKS: usize = 4096;
const KEPT_FOR: TimeDelta = TimeDelta::days(30);
const SAME_STORY_WITHIN: TimeDelta = TimeDelta::days(1);

/// One way to know an event again.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    key: Id,
    /// For a headline, which is a new story again after a day.
    at: Option<Time>,
}

impl Mark {
    /// The marks of an event that a trigger met through `tickers`.
    pub fn all(event: &MarketEvent, tickers: &[Ticker], replay: bool) -> Vec<Self> {
        let lasting = |key: Id| Self { key, at: None };
        let content = || lasting(Id::derive(serde_json::to_string(event).unwrap_or_default()));
        let id = event.id().map(|id| lasting(Id::derive(format_args!("{}/{id}", event.kind()))));
        match event {
            MarketEvent::News(news) => {
                let words = Words::new(&news.headline);
                let headline = |ticker| Id::derive(format_args!("headline/{ticker}/{}", words.as_str()));
                tickers.iter().map(|ticker| Self { key: headline(ticker), at: Some(news.at) }).chain(id).collect()
            }
            // A trade's id is unique only within its ticker, and two live trades without one can look the same.
            MarketEvent::Price(_) | MarketEvent::DailyBar(_) => match event.id() {
                Some(id) => vec![lasting(Id::derive(format_args!("price/{tickers:?}/{id}")))],
                None => replay.then(content).into_iter().collect(),
            },
            _ => vec![id.unwrap_or_else(content)],
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Seen {
    marks: HashMap<Id, Option<Time>>,
    /// With the time of arrival, oldest first.
    order: VecDeque<(Id, Time)>,
}

impl Seen {
    /// Remembers an event, and says whether it was known.
    pub fn repeats(&mut self, marks: &[Mark], arrived: Time) -> bool {
        let mut known = false;
        for mark in marks {
            let is_same = |at: &Option<Time>| at.zip(mark.at).is_none_or(|(a, b)| (a - b).abs() < SAME_STORY_WITHIN);
            if self.marks.get(&mark.key).is_some_and(is_same) {
                known = true;
            } else if self.marks.insert(mark.key, mark.at).is_none() {
                self.order.push_back((mark.key, arrived));
            }
        }
        self.forget(arrived);
        known
    }

    /// Drops the oldest marks, and says whether any are left.
    pub fn forget(&mut self, now: Time) -> bool {
        while let Some(&(key, arrived)) = self.order.front()
            && (self.order.len() > MAX_MARKS || now - arrived > KEPT_FOR)
        {
            self.order.pop_front();
            self.marks.remove(&key);
        }
        !self.order.is_empty()
    }
}
