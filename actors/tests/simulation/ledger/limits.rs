//! The provider's bill against the budgets and the caps.
//!
//! A limit that is lowered cannot take back what is in flight. So the rule is: each call, with all that were decided
//! before it, keeps within the limit as it stood when the call was decided.

use std::collections::BTreeMap;

use deskhand_events::{Credits, Id, Kind, StreamId, Time, allowance::PoolId};

use crate::people;

#[derive(Default)]
pub struct Limits {
    by_owner: BTreeMap<StreamId, Limit>,
    /// By the moment at which each was decided.
    calls: BTreeMap<u64, Call>,
}

/// In requests or whole credits. `u64::MAX` is none.
struct Limit {
    stored: u64,
    revision: u64,
    /// What binds from each moment on: a higher limit once it is decided, and a lower one once it is acknowledged.
    binding: Vec<(u64, u64)>,
}

struct Call {
    pools: Vec<PoolId>,
    /// Once the provider has it.
    bill: Option<(Id, Credits)>,
}

impl Limits {
    pub fn changed(&mut self, owner: &StreamId, limit: Option<u64>, revision: u64, decided: u64) {
        let stored = limit.unwrap_or(u64::MAX);
        let first = if owner.kind == Kind::Task { stored } else { u64::MAX };
        let limit = self.by_owner.entry(owner.clone()).or_insert(Limit { stored, revision, binding: vec![(0, first)] });
        (limit.stored, limit.revision) = (stored, revision);
        limit.binding.push((decided, stored.max(limit.at(u64::MAX))));
    }

    pub fn acknowledged(&mut self, owner: &StreamId, revision: u64, now: u64) {
        if let Some(limit) = self.by_owner.get_mut(owner).filter(|limit| limit.revision <= revision) {
            limit.binding.push((now, limit.stored));
        }
    }

    pub fn reserved(&mut self, decided: u64, payers: impl Iterator<Item = Id>, at: Time) {
        let budgets = payers.map(|task| PoolId::budget(StreamId::task(&people::project(), task)));
        let pools = budgets.chain(people::caps().into_iter().map(|cap| cap.pool(at))).collect();
        self.calls.insert(decided, Call { pools, bill: None });
    }

    pub fn billed(&mut self, decided: u64, task: Id, cost: Credits) {
        self.calls.get_mut(&decided).unwrap().bill = Some((task, cost));
        for pool in &self.calls[&decided].pools {
            let Some(limit) = self.by_owner.get(&pool.owner) else { continue };
            let mut used = 0;
            for (moment, cost) in self.bills(pool) {
                used += if pool.counts_requests() { Credits::whole(1).0 } else { cost.0 };
                let most = limit.at(moment);
                let name = match pool.is_budget() {
                    true => "a budget",
                    false if pool.counts_requests() => "the daily requests",
                    false => "a monthly cap",
                };
                assert!(Credits(used).rounded_up() <= most, "the bill passed {name}: {pool:?} allows {most}");
            }
        }
    }

    fn bills(&self, pool: &PoolId) -> impl Iterator<Item = (u64, Credits)> {
        let calls = self.calls.iter().filter(|(_, call)| call.pools.contains(pool));
        calls.filter_map(|(moment, call)| Some((*moment, call.bill?.1)))
    }

    pub fn bill_of(&self, task: Id) -> Credits {
        self.calls.values().filter_map(|call| call.bill).filter(|bill| bill.0 == task).map(|bill| bill.1).sum()
    }

    pub fn used(&self) -> (u64, Credits) {
        let bills = self.calls.values().filter_map(|call| call.bill);
        (bills.clone().count() as u64, bills.map(|bill| bill.1).sum())
    }

    /// In the pool's own unit.
    pub fn billed_to(&self, pool: &PoolId) -> u64 {
        self.bills(pool).map(|(_, cost)| if pool.counts_requests() { 1 } else { cost.0 }).sum()
    }
}

impl Limit {
    fn at(&self, moment: u64) -> u64 {
        self.binding.iter().rfind(|(since, _)| *since <= moment).unwrap().1
    }
}
