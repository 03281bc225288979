//! How often an automation has fired on each day.

use std::collections::{BTreeMap, VecDeque};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Trigger;
use crate::market::Ticker;

const DAYS_KEPT: usize = 32;

/// Days come from the events' own times, and so in any order. The ones counted last are kept.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DailyCaps(VecDeque<Tally>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Tally {
    day: NaiveDate,
    total: u32,
    by_ticker: BTreeMap<Ticker, u32>,
}

impl DailyCaps {
    pub fn count(&mut self, day: NaiveDate, ticker: Option<Ticker>) {
        let known = self.0.iter().position(|tally| tally.day == day).and_then(|index| self.0.remove(index));
        let mut tally = known.unwrap_or(Tally { day, ..Tally::default() });
        tally.total += 1;
        if let Some(ticker) = ticker {
            *tally.by_ticker.entry(ticker).or_default() += 1;
        }
        self.0.push_front(tally);
        self.0.truncate(DAYS_KEPT);
    }

    pub fn total(&self, day: NaiveDate) -> u32 {
        self.tally(day).map_or(0, |tally| tally.total)
    }

    /// Names the cap that one more firing would pass, if there is one.
    pub fn reached(&self, trigger: &Trigger, day: NaiveDate, ticker: Option<Ticker>) -> Option<String> {
        let tally = self.tally(day)?;
        if let Some(most) = trigger.at_most.filter(|most| tally.total >= *most) {
            return Some(format!("The cap of {most} a day was reached on {day}."));
        }
        let ticker = ticker?;
        let most = trigger.at_most_per_ticker.filter(|most| tally.by_ticker.get(&ticker) >= Some(most))?;
        Some(format!("The cap of {most} a day for {ticker} was reached on {day}."))
    }

    fn tally(&self, day: NaiveDate) -> Option<&Tally> {
        self.0.iter().find(|tally| tally.day == day)
    }
}
