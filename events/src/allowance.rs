//! The one mechanism behind every shared limit: a team's budget, the daily requests and the monthly caps.
//!
//! The limit's owner keeps a [`Pool`] and grants from it. A spender keeps an [`Allowance`] and reserves from that in
//! its own stream. Only the spender's recorded release gives the rest back. Each release ends an *epoch*, so a grant
//! or a release that is repeated or late changes nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Kind, StreamId, meter::Measure};

/// A task's budget, or a meter's limit in one period.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PoolId {
    pub owner: StreamId,
    /// The day or month. A budget has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub period: String,
}

impl PoolId {
    pub fn budget(task: StreamId) -> Self {
        Self { owner: task, period: String::new() }
    }

    pub fn is_budget(&self) -> bool {
        self.owner.kind == Kind::Task
    }

    /// Amounts are requests, or billionths of a credit.
    pub fn counts_requests(&self) -> bool {
        Measure::of(&self.owner) == Some(Measure::DailyRequests)
    }
}

/// How a shared limit stands, as its spenders see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Headroom {
    pub pool: PoolId,
    /// The most that one spender can count on, in the pool's own unit.
    pub left: u64,
    /// More is granted than the limit now allows, so each spender gives its grant back before its next call.
    pub is_overdrawn: bool,
    /// The owner is finding out what has been used, and grants nothing meanwhile.
    pub is_counting: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolCommand {
    /// Raises the account's total as far as it can up to `up_to`, provided that it reaches `at_least`.
    Draw {
        spender: StreamId,
        epoch: u64,
        at_least: u64,
        up_to: u64,
    },
    Close {
        spender: StreamId,
        epoch: u64,
        used: u64,
    },
}

/// An account was opened or raised to `granted`, or was closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolChange {
    Granted { spender: StreamId, epoch: u64, granted: u64 },
    Closed { spender: StreamId, used: u64 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    /// What closed accounts used.
    pub used: u64,
    /// The sum of the open accounts.
    granted: u64,
    accounts: BTreeMap<StreamId, Account>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Account {
    epoch: u64,
    granted: u64,
}

impl Pool {
    /// The most that the spenders can have used.
    pub fn committed(&self) -> u64 {
        self.used.saturating_add(self.granted)
    }

    pub fn granted_to(&self, spender: &StreamId, epoch: u64) -> u64 {
        self.accounts.get(spender).filter(|account| account.epoch == epoch).map_or(0, |account| account.granted)
    }

    /// Each open account's spender and epoch.
    pub fn holders(&self) -> impl Iterator<Item = (&StreamId, u64)> {
        self.accounts.iter().map(|(spender, account)| (spender, account.epoch))
    }

    /// `limit` is the most that may be committed.
    pub(crate) fn decide(&self, command: PoolCommand, limit: u64) -> Option<PoolChange> {
        match command {
            PoolCommand::Draw { spender, epoch, at_least, up_to } => {
                // A spender leaves an epoch only once its account is closed, so an older one was opened by a late
                // draw that the spender never counted on, and is simply replaced.
                let held = self.accounts.get(&spender).copied().unwrap_or(Account { epoch, granted: 0 });
                let granted = up_to.min(limit.saturating_sub(self.committed() - held.granted));
                let is_news = held.epoch < epoch || (held.epoch == epoch && granted > held.granted);
                (is_news && granted >= at_least).then_some(PoolChange::Granted { spender, epoch, granted })
            }
            PoolCommand::Close { spender, epoch, used } => {
                let is_open = self.accounts.get(&spender).is_some_and(|account| account.epoch == epoch);
                is_open.then_some(PoolChange::Closed { spender, used })
            }
        }
    }

    pub(crate) fn evolve(&mut self, change: &PoolChange) {
        let replaced = match change {
            &PoolChange::Granted { ref spender, epoch, granted } => {
                self.granted = self.granted.saturating_add(granted);
                self.accounts.insert(spender.clone(), Account { epoch, granted })
            }
            PoolChange::Closed { spender, used } => {
                self.used = self.used.saturating_add(*used);
                self.accounts.remove(spender)
            }
        };
        self.granted = self.granted.saturating_sub(replaced.map_or(0, |account| account.granted));
    }

    pub(crate) fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

/// A spender's side of its account with one pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub pool: PoolId,
    pub epoch: u64,
    pub granted: u64,
    pub used: u64,
    /// The owner has nothing more to give, even after recalling what was idle.
    pub is_all_there_is: bool,
    /// Nothing more is reserved from it, and the owner has yet to be told.
    pub released: bool,
}

impl Allowance {
    pub(crate) fn blank(pool: PoolId, epoch: u64) -> Self {
        Self { pool, epoch, granted: 0, used: 0, is_all_there_is: false, released: false }
    }

    pub fn is_blank(&self) -> bool {
        self.granted == 0 && !self.is_all_there_is && !self.released
    }

    pub fn left(&self) -> u64 {
        self.granted.saturating_sub(self.used)
    }

    /// What to close the owner's account of `epoch` with, or `None` while it may still be spent from.
    pub fn final_use(&self, epoch: u64) -> Option<u64> {
        if self.epoch > epoch { Some(0) } else { self.released.then_some(self.used) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Id, Name};

    fn spender(name: &str) -> StreamId {
        StreamId::task(&Name::fixed("p"), Id::derive(name))
    }

    fn apply(pool: &mut Pool, command: PoolCommand) {
        if let Some(change) = pool.decide(command, 100) {
            pool.evolve(&change);
        }
    }

    fn draw(name: &str, epoch: u64, at_least: u64, up_to: u64) -> PoolCommand {
        PoolCommand::Draw { spender: spender(name), epoch, at_least, up_to }
    }

    #[test]
    fn grants_stop_at_the_limit_and_repeats_add_nothing() {
        let mut pool = Pool::default();
        for command in [draw("a", 0, 10, 70), draw("a", 0, 10, 70), draw("b", 0, 40, 40), draw("c", 0, 10, 70)] {
            apply(&mut pool, command);
        }
        assert_eq!(["a", "b", "c"].map(|name| pool.granted_to(&spender(name), 0)), [70, 0, 30]);
    }

    #[test]
    fn a_late_draw_is_replaced_by_the_next_epoch() {
        let mut pool = Pool::default();
        let close = PoolCommand::Close { spender: spender("a"), epoch: 0, used: 25 };
        for command in [draw("a", 0, 50, 50), close, draw("a", 0, 60, 60), draw("a", 1, 70, 70), draw("a", 0, 1, 75)] {
            apply(&mut pool, command);
        }
        assert_eq!((pool.used, pool.committed()), (25, 95));
    }
}
