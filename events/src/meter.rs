//! Caps that start afresh each day or month: the workspace's model requests, and credits at three levels.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Aggregate, Credits, Decision, Id, Kind, Name, Refusal, Stamp, StreamId, Time,
    allowance::{Pool, PoolChange, PoolCommand, PoolId},
};

/// Pools of earlier periods are kept so that their last accounts can close.
const PERIODS_KEPT: usize = 3;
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
#[derive(Clone, Debug, PartialEq, Eq)]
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

    pub fn measure(&self) -> Measure {
        if *self == Self::DailyRequests { Measure::DailyRequests } else { Measure::MonthlyCredits }
    }

    pub fn pool(&self, at: Time) -> PoolId {
        PoolId { owner: self.stream(), period: self.measure().period(at) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    /// Requests or whole credits in each period.
    pub limit: Option<u64>,
    pools: BTreeMap<String, Pool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// `used` is what this period has seen so far, since nothing is drawn while there is no limit.
    SetLimit {
        limit: Option<u64>,
        used: u64,
    },
    Pool {
        period: String,
        command: PoolCommand,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    CapSet { limit: Option<u64>, period: String, used_unmetered: u64 },
    PoolChanged { period: String, change: PoolChange },
}

impl Meter {
    pub fn pool(&self, period: &str) -> Option<&Pool> {
        self.pools.get(period)
    }

    /// What the period has left once every idle grant is back, in the pool's own unit. `None` is no limit.
    pub fn left(&self, pool: &PoolId) -> Option<u64> {
        Some(self.limit_in_units(&pool.owner)?.saturating_sub(self.pool(&pool.period).map_or(0, |pool| pool.used)))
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
    type Work = ();

    fn decide(meter: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        let measure = Measure::of(meter.stream()).unwrap_or(Measure::MonthlyCredits);
        match command {
            Command::SetLimit { limit, used } => {
                if measure == Measure::MonthlyCredits {
                    Credits::check_whole("The monthly cap", limit)?;
                }
                let period = measure.period(meter.now());
                let metered = meter.pool(&period).map_or(0, Pool::committed);
                let used_unmetered = if meter.limit.is_none() { used.saturating_sub(metered) } else { 0 };
                if limit != meter.limit {
                    meter.emit(Event::CapSet { limit, period, used_unmetered });
                }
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

    fn evolve(&mut self, event: &Event, _: &Stamp<'_>) {
        match event {
            Event::CapSet { limit, period, used_unmetered } => {
                self.limit = *limit;
                let pool = self.pools.entry(period.clone()).or_default();
                pool.used = pool.used.saturating_add(*used_unmetered);
            }
            Event::PoolChanged { period, change } => self.pools.entry(period.clone()).or_default().evolve(change),
        }
        if self.pools.len() > PERIODS_KEPT {
            self.pools.pop_first();
        }
    }
}
