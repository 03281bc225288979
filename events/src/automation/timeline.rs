//! An automation and its watchlists as they were at any time.

use std::collections::{BTreeMap, BTreeSet};

use super::{AutomationDefinition, Place, Trigger};
use crate::{Name, Time, market::Ticker};

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// Oldest first.
    pub editions: Vec<Edition>,
    pub watchlists: BTreeMap<Name, Listings>,
}

/// What a save or a switch left.
#[derive(Clone, Debug)]
pub struct Edition {
    pub at: Time,
    pub definition: AutomationDefinition,
    pub sees_after: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Listings {
    pub now: BTreeSet<Ticker>,
    /// When each was added (`true`) or taken off, oldest first. Those from before the time in question may be missing.
    pub changes: BTreeMap<Ticker, Vec<(Time, bool)>>,
}

impl Listings {
    /// The first change after `at`.
    pub fn next_change(&self, ticker: Ticker, at: Time) -> Option<(Time, bool)> {
        self.changes.get(&ticker)?.iter().copied().find(|(changed, _)| *changed > at)
    }
}

impl Timeline {
    /// The place of the edition that was in force, unless there was none yet.
    pub fn place_at(&self, at: Time) -> Option<usize> {
        self.editions.iter().rposition(|edition| edition.at <= at)
    }

    /// Each edition that was in force from `from` and before `to`, with the part of that period that it covers.
    pub fn during(&self, from: Time, to: Time) -> impl Iterator<Item = (&Edition, Time, Time)> {
        let ends = self.editions.iter().skip(1).map(|next| next.at).chain([Time::MAX_UTC]);
        let spans = self.editions.iter().zip(ends).map(move |(it, end)| (it, it.at.max(from), end.min(to)));
        spans.filter(|(_, start, end)| start < end)
    }

    pub fn follows(&self, trigger: &Trigger, ticker: Ticker, at: Time) -> bool {
        let Some(list) = self.list_of(trigger) else { return trigger.ticker == Some(ticker) };
        list.next_change(ticker, at).map_or(list.now.contains(&ticker), |(_, was_added)| !was_added)
    }

    /// Those that the trigger follows now, or has followed at some time since `from`.
    pub fn tickers_since(&self, trigger: &Trigger, from: Time) -> BTreeSet<Ticker> {
        let Some(list) = self.list_of(trigger) else { return trigger.ticker.into_iter().collect() };
        let changed = list.changes.keys().filter(|ticker| list.next_change(**ticker, from).is_some());
        list.now.iter().chain(changed).copied().collect()
    }

    pub fn list_of(&self, trigger: &Trigger) -> Option<&Listings> {
        self.watchlists.get(trigger.watchlist.as_ref()?)
    }
}
