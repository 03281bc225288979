//! An automation's events, and the state that they fold into.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{AutomationDefinition, DailyCaps, Firing, Outcome, Place, Reason, Receipt};
use crate::{CLOCK_CORRECTION, Id, Name, Stamp, Time};

/// The most causes that ride along with a queued firing. The newest are kept.
const MAX_MERGED: usize = 10;
const MAX_LEFT_AT: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    AutomationSaved {
        definition: Box<AutomationDefinition>,
        runner: Name,
        market_end: Place,
    },
    AutomationTurnedOn {
        market_end: Place,
        runner: Name,
    },
    AutomationTurnedOff,
    AutomationRemoved,
    NextTimeSet {
        due: Option<Time>,
    },
    /// Every match up to this place has been dealt with.
    MarketFollowed {
        place: Place,
    },
    FiringRaised(Firing),
    FiringAttempted {
        firing: Id,
    },
    FiringMerged {
        firing: Id,
        into: Id,
    },
    FiringDecided(Receipt),
    TargetFoundBusy,
    TargetFreed,
}

/// A firing that is being handed to its target, with the terms that it had when that began. They stay fixed until
/// the answer is known, so that an edit and a crash together cannot start it in two places.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub firing: Firing,
    pub definition: AutomationDefinition,
    pub runner: Name,
    /// Of the event that began the attempt.
    pub revision: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Automation {
    pub definition: Option<AutomationDefinition>,
    /// Whoever last saved it or turned it on.
    pub runner: Option<Name>,
    /// When it was last turned on or given another start.
    pub since: Time,
    /// Where the market log ended then. It sees only what follows, however the nodes' clocks differ.
    pub sees_after: Place,
    pub next_due: Option<Time>,
    /// What the clock read when `since` or `next_due` was last set.
    pub planned_at: Time,
    /// Earlier values of `planned_at` from which the clock moved far, newest last. It may come back to one.
    pub left_at: VecDeque<Time>,
    pub last_task: Option<Id>,
    pub attempt: Option<Attempt>,
    /// Oldest first.
    pub pending: VecDeque<Firing>,
    pub live_caps: DailyCaps,
    /// Apart from the live counts, which a long replay would otherwise push out.
    pub(super) replay_caps: DailyCaps,
    /// The revision at which the target was found busy, until it is freed.
    pub(super) blocked: Option<u64>,
    pub(super) followed: Place,
}

impl Automation {
    pub(crate) fn is_on(&self) -> bool {
        self.definition.as_ref().is_some_and(|definition| definition.enabled)
    }

    /// Whether every cause so far has a receipt.
    pub fn is_settled(&self) -> bool {
        self.attempt.is_none() && self.pending.iter().all(|firing| firing.queued)
    }

    /// The firing, unless it has been decided for good.
    pub fn firing(&self, id: Id) -> Option<&Firing> {
        self.attempt.iter().map(|attempt| &attempt.firing).chain(&self.pending).find(|firing| firing.id == id)
    }

    pub(super) fn caps(&self, reason: &Reason) -> &DailyCaps {
        if reason.is_replay() { &self.replay_caps } else { &self.live_caps }
    }

    pub(super) fn fold(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::AutomationSaved { definition, runner, market_end } => {
                let goes_on =
                    |old: &AutomationDefinition| old.starts_like(definition) && (old.enabled || !definition.enabled);
                if !self.definition.as_ref().is_some_and(goes_on) {
                    self.start_afresh(stamp.at, *market_end);
                }
                self.definition = Some((**definition).clone());
                self.runner = Some(runner.clone());
                // The target may be another now.
                self.blocked = None;
            }
            Event::AutomationTurnedOn { runner, market_end } => {
                self.definition.iter_mut().for_each(|definition| definition.enabled = true);
                self.runner = Some(runner.clone());
                self.start_afresh(stamp.at, *market_end);
            }
            Event::AutomationTurnedOff => self.definition.iter_mut().for_each(|definition| definition.enabled = false),
            Event::AutomationRemoved => *self = Self { attempt: self.attempt.take(), ..Self::default() },
            Event::NextTimeSet { due } => {
                if (stamp.at - self.planned_at).abs() > CLOCK_CORRECTION {
                    self.left_at.push_back(self.planned_at);
                    self.left_at.drain(..self.left_at.len().saturating_sub(MAX_LEFT_AT));
                }
                (self.next_due, self.planned_at, self.since) = (*due, stamp.at, self.since.min(stamp.at));
            }
            Event::MarketFollowed { place } => self.followed = *place,
            Event::FiringRaised(firing) => self.pending.push_back(firing.clone()),
            Event::FiringAttempted { firing } => {
                let parts = self.take(*firing).zip(self.definition.clone()).zip(self.runner.clone());
                let revision = stamp.revision;
                self.attempt =
                    parts.map(|((firing, definition), runner)| Attempt { firing, definition, runner, revision });
            }
            Event::FiringMerged { firing, into } => self.merge(*firing, *into),
            Event::FiringDecided(receipt) => self.note(receipt),
            Event::TargetFoundBusy => {
                if let Some(attempt) = self.attempt.take() {
                    self.pending.push_front(attempt.firing);
                }
                self.blocked = Some(stamp.revision);
            }
            Event::TargetFreed => self.blocked = None,
        }
    }

    fn start_afresh(&mut self, now: Time, market_end: Place) {
        (self.since, self.planned_at, self.sees_after) = (now, now, market_end);
        self.replay_caps = DailyCaps::default();
        self.left_at.clear();
    }

    fn take(&mut self, id: Id) -> Option<Firing> {
        let attempted = self.attempt.take_if(|attempt| attempt.firing.id == id).map(|attempt| attempt.firing);
        attempted.or_else(|| self.pending.remove(self.pending.iter().position(|firing| firing.id == id)?))
    }

    fn merge(&mut self, firing: Id, into: Id) {
        let firing = self.take(firing);
        if let Some((firing, into)) = firing.zip(self.pending.iter_mut().find(|waiting| waiting.id == into)) {
            into.expires = into.expires.max(firing.expires);
            into.merged.push(firing.reason);
            into.merged.drain(..into.merged.len().saturating_sub(MAX_MERGED));
        }
    }

    fn note(&mut self, Receipt { firing, outcome, reason, .. }: &Receipt) {
        if *outcome == Outcome::Queued {
            let longer = self.definition.as_ref().map(|it| it.lateness_in_queue().delta() - it.lateness().delta());
            if let Some(waiting) = self.pending.iter_mut().find(|waiting| waiting.id == *firing) {
                waiting.queued = true;
                waiting.expires =
                    waiting.expires.checked_add_signed(longer.unwrap_or_default()).unwrap_or(Time::MAX_UTC);
            }
            return;
        }
        self.take(*firing);
        if let Some(definition) = self.definition.as_ref().filter(|_| *outcome == Outcome::Fired) {
            self.last_task = Some(*firing);
            if !reason.is_run_now() {
                let caps = if reason.is_replay() { &mut self.replay_caps } else { &mut self.live_caps };
                caps.count(definition.day_of(reason.at(), reason.ticker()), reason.ticker());
            }
        }
    }
}
