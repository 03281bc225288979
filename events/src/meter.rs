//! Caps that start afresh each day or month: the workspace's model requests, and credits at three levels.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::{
    Aggregate, Credits, Decision, Id, Kind, Name, Refusal, Stamp, StreamId, Time,
    allowance::{Headroom, Pool, PoolChange, PoolCommand, PoolId},
};

/// Pools of other periods are kept so that their last accounts can close, and for when a wrong clock is put right.
const PERIODS_KEPT: usize = 32;
const REQUESTS_KEY: &str = "requests";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    DailyRequests,
    MonthlyCredits,
}

impl Measure {
    pub fn of(stream: &StreamId) -> Option<Self> {
        let measure = if stream.key.as_str() == REQUESTS_KEY { Self::DailyRequests } else { Self::MonthlyCredits };
        (stream.kind == Kind::Meter).then_some(measure)
    }

    /// The UTC day (`2026-01-05`) or month (`2026-01`).
    pub fn period(self, at: Time) -> String {
        at.format(if self == Self::DailyRequests { "%Y-%m-%d" } else { "%Y-%m" }).to_string()
    }
}

/// What a cap covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cap {
    DailyRequests,
    WorkspaceMonth,
    ProjectMonth { project: Name },
    AutomationMonth { project: Name, automation: Name },
}

impl Cap {
    pub fn stream(&self) -> StreamId {
        let credits = Name::fixed("credits");
        match self {
            Self::DailyRequests => StreamId::new(&StreamId::workspace_scope(), Kind::Meter, Name::fixed(REQUESTS_KEY)),
            Self::WorkspaceMonth => StreamId::new(&StreamId::workspace_scope(), Kind::Meter, credits),
            Self::ProjectMonth { project } => StreamId::new(project, Kind::Meter, credits),
            Self::AutomationMonth { project, automation } => {
                StreamId::new(project, Kind::Meter, Id::derive(automation))
            }
        }
    }

    /// The caps that cover a task of this project, and of this automation if one started it.
    pub fn over(project: &Name, automation: Option<&Name>) -> impl Iterator<Item = Self> {
        let of_automation =
            automation.map(|it| Self::AutomationMonth { project: project.clone(), automation: it.clone() });
        [Self::DailyRequests, Self::WorkspaceMonth, Self::ProjectMonth { project: project.clone() }]
            .into_iter()
            .chain(of_automation)
    }

    pub fn measure(&self) -> Measure {
        if *self == Self::DailyRequests { Measure::DailyRequests } else { Measure::MonthlyCredits }
    }

    pub fn pool(&self, at: Time) -> PoolId {
        PoolId { owner: self.stream(), period: self.measure().period(at) }
    }
}

/// Nothing is drawn while there is no limit, so a cap that is set must first count what its period has used, with the
/// calls that are still in flight.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    /// Requests or whole credits in each period.
    pub limit: Option<u64>,
    pub count: Option<Count>,
    /// The one that changed last comes first. The order of the periods is only as good as the clock.
    pools: VecDeque<(String, Pool)>,
}

/// A count that is under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Count {
    /// The revision at which it began.
    pub number: u64,
    pub cap: Cap,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    SetLimit { cap: Cap, limit: Option<u64> },
    EndCount { number: u64, tally: Tally },
    Pool { period: String, command: PoolCommand },
}

/// All that a period has used or may still use. It replaces the period's pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub period: String,
    /// Outside the open accounts.
    pub used: u64,
    /// Each open account's spender, epoch and grant.
    pub accounts: Vec<(StreamId, u64, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    /// Version 0.1.0 made no count, and gave the use so far in `used_unmetered`.
    CapSet {
        limit: Option<u64>,
        period: String,
        #[serde(default)]
        used_unmetered: u64,
    },
    CountBegan {
        cap: Cap,
    },
    CountEnded(Tally),
    PoolChanged {
        period: String,
        change: PoolChange,
    },
}

impl Meter {
    pub fn pool(&self, period: &str) -> Option<&Pool> {
        self.pools.iter().find(|(known, _)| known == period).map(|(_, pool)| pool)
    }

    fn pool_to_change(&mut self, period: &str) -> &mut Pool {
        let known = self.pools.iter().position(|(known, _)| known == period).and_then(|at| self.pools.remove(at));
        self.pools.push_front(known.unwrap_or_else(|| (period.into(), Pool::default())));
        self.pools.truncate(PERIODS_KEPT);
        &mut self.pools[0].1
    }

    /// `None` if there is no limit.
    pub fn headroom(&self, pool: PoolId) -> Option<Headroom> {
        let limit = self.limit_in_units(&pool.owner)?;
        let (used, committed) = self.pool(&pool.period).map_or((0, 0), |pool| (pool.used, pool.committed()));
        let (left, is_counting) = (limit.saturating_sub(used), self.count.is_some());
        Some(Headroom { pool, left, is_overdrawn: committed > limit, is_counting })
    }

    fn limit_in_units(&self, stream: &StreamId) -> Option<u64> {
        let counts_requests = Measure::of(stream) == Some(Measure::DailyRequests);
        self.limit.map(|limit| if counts_requests { limit } else { Credits::whole(limit).0 })
    }
}

impl Aggregate for Meter {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    /// The number of the count to make.
    type Work = u64;

    fn decide(meter: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        match command {
            Command::SetLimit { limit, .. } if limit == meter.limit => {}
            Command::SetLimit { cap, limit } => {
                if cap.measure() == Measure::MonthlyCredits {
                    Credits::check_whole("The monthly cap", limit)?;
                }
                // A lowered cap is counted too, since that is when every node is made to see it.
                let is_stricter = limit.is_some_and(|new| meter.limit.is_none_or(|old| new < old));
                meter.emit(Event::CapSet { limit, period: cap.measure().period(meter.now()), used_unmetered: 0 });
                if is_stricter {
                    meter.emit(Event::CountBegan { cap });
                }
            }
            Command::EndCount { number, tally } => {
                if meter.count.as_ref().is_some_and(|count| count.number == number) {
                    meter.emit(Event::CountEnded(tally));
                }
            }
            Command::Pool { .. } if meter.count.is_some() => {
                return Err(Refusal::unavailable("The cap was just set, and its use is being counted."));
            }
            Command::Pool { period, command } => {
                let limit = meter.limit_in_units(meter.stream()).unwrap_or(u64::MAX);
                if let Some(change) = meter.pool(&period).unwrap_or(&Pool::default()).decide(command, limit) {
                    meter.emit(Event::PoolChanged { period, change });
                }
            }
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::CapSet { limit, period, used_unmetered } => {
                self.limit = *limit;
                self.count.take_if(|_| limit.is_none());
                let pool = self.pool_to_change(period);
                pool.used = pool.used.saturating_add(*used_unmetered);
            }
            Event::CountBegan { cap } => self.count = Some(Count { number: stamp.revision, cap: cap.clone() }),
            Event::CountEnded(Tally { period, used, accounts }) => {
                let mut pool = Pool::default();
                pool.used = *used;
                for (spender, epoch, granted) in accounts.iter().cloned() {
                    pool.evolve(&PoolChange::Granted { spender, epoch, granted });
                }
                *self.pool_to_change(period) = pool;
                self.count = None;
            }
            Event::PoolChanged { period, change } => self.pool_to_change(period).evolve(change),
        }
    }

    fn owed(&self) -> Vec<u64> {
        Vec::from_iter(self.count.as_ref().map(|count| count.number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scenario;

    #[test]
    fn days_that_a_wrong_clock_made_up_do_not_push_the_real_day_out() {
        let (mut meter, spender) = (Scenario::<Meter>::new(Cap::DailyRequests.stream()), Cap::WorkspaceMonth.stream());
        let made_up = (0..2 * PERIODS_KEPT).map(|year| format!("{}-01-01", 2030 + year));
        for period in made_up.chain(["2026-01-05".into()]) {
            let command = PoolCommand::Draw { spender: spender.clone(), epoch: 0, at_least: 1, up_to: 1 };
            meter.when(Command::Pool { period, command }, &()).unwrap();
        }
        assert_eq!((meter.pool("2026-01-05").map(Pool::committed), meter.pools.len()), (Some(1), PERIODS_KEPT));
    }
}
