//! Finds the triggers on a ticker, in time that does not depend on any others.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use chrono_tz::Tz;
use deskhand_events::{Id, Name, StreamId, automation::Source, market::Ticker};
use rust_decimal::Decimal;

use super::Watch;

/// Every tick looks in several of these. Only editors choose their keys, so the hash can be a cheap one.
pub(super) type ByTicker<T> = HashMap<Ticker, T, foldhash::fast::RandomState>;

/// A project, and a watchlist in it.
type ListName = (Name, Name);

/// A watchlist's triggers are held once, however many tickers it has.
#[derive(Default)]
pub(super) struct Index {
    watches: HashMap<StreamId, Arc<Watch>>,
    on_ticker: ByTicker<Group>,
    on_list: HashMap<ListName, Group>,
    lists: HashMap<Name, BTreeMap<Name, BTreeSet<Ticker>>>,
    lists_with: ByTicker<BTreeSet<ListName>>,
}

/// Triggers that follow the same tickers.
#[derive(Default)]
pub(super) struct Group {
    /// By zone and then by threshold, so that a move reaches only the triggers that it is large enough for.
    pub prices: Vec<(Tz, Ladder)>,
    pub others: BTreeMap<Source, BTreeMap<Id, Arc<Watch>>>,
}

pub(super) type Ladder = BTreeMap<(Decimal, Id), Arc<Watch>>;

impl Group {
    fn insert(&mut self, watch: Arc<Watch>) {
        let (source, zone) = (watch.trigger.source, watch.trigger.home_zone());
        if source != Source::PriceMove {
            self.others.entry(source).or_default().insert(watch.key, watch);
        } else if let Some((_, ladder)) = self.prices.iter_mut().find(|(known, _)| *known == zone) {
            ladder.insert((watch.threshold(), watch.key), watch);
        } else {
            self.prices.push((zone, Ladder::from([((watch.threshold(), watch.key), watch)])));
        }
    }

    /// Says whether the group is now empty.
    fn remove(&mut self, watch: &Watch) -> bool {
        self.prices.retain_mut(|(_, ladder)| {
            ladder.remove(&(watch.threshold(), watch.key));
            !ladder.is_empty()
        });
        self.others.retain(|_, watches| {
            watches.remove(&watch.key);
            !watches.is_empty()
        });
        self.prices.is_empty() && self.others.is_empty()
    }
}

impl Index {
    pub fn set(&mut self, stream: &StreamId, watch: Option<Watch>) {
        let list_of = |watch: &Watch| watch.trigger.watchlist.clone().map(|list| (stream.project.clone(), list));
        if let Some(old) = self.watches.remove(stream) {
            if let Some(ticker) = old.trigger.ticker
                && self.on_ticker.get_mut(&ticker).is_some_and(|group| group.remove(&old))
            {
                self.on_ticker.remove(&ticker);
            }
            if let Some(list) = list_of(&old)
                && self.on_list.get_mut(&list).is_some_and(|group| group.remove(&old))
            {
                self.on_list.remove(&list);
            }
        }
        let Some(watch) = watch.map(Arc::new) else { return };
        if let Some(ticker) = watch.trigger.ticker {
            self.on_ticker.entry(ticker).or_default().insert(watch.clone());
        } else if let Some(list) = list_of(&watch) {
            self.on_list.entry(list).or_default().insert(watch.clone());
        }
        self.watches.insert(stream.clone(), watch);
    }

    /// An empty set removes the watchlist.
    pub fn set_watchlist(&mut self, project: &Name, name: &Name, tickers: BTreeSet<Ticker>) {
        let (list, lists) = ((project.clone(), name.clone()), self.lists.entry(project.clone()).or_default());
        let old = lists.remove(name).unwrap_or_default();
        for gone in old.difference(&tickers) {
            if self.lists_with.get_mut(gone).is_some_and(|lists| lists.remove(&list) && lists.is_empty()) {
                self.lists_with.remove(gone);
            }
        }
        for added in tickers.difference(&old) {
            self.lists_with.entry(*added).or_default().insert(list.clone());
        }
        if !tickers.is_empty() {
            lists.insert(name.clone(), tickers);
        }
    }

    pub fn groups(&self, ticker: Ticker) -> impl Iterator<Item = &Group> {
        let lists = self.lists_with.get(&ticker).into_iter().flatten();
        self.on_ticker.get(&ticker).into_iter().chain(lists.filter_map(|list| self.on_list.get(list)))
    }

    pub fn zones(&self, ticker: Ticker) -> impl Iterator<Item = Tz> {
        self.groups(ticker).flat_map(|group| &group.prices).map(|(zone, _)| *zone)
    }

    pub fn keys(&self) -> HashSet<Id> {
        self.watches.values().map(|watch| watch.key).collect()
    }
}
