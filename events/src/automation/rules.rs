//! How an automation decides: every cause becomes a task, a place in the queue, or a receipt that says why not.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::{
    Automation, AutomationDefinition, Event, Firing, Match, NoteNews, Outcome, Place, Reason, Receipt, Schedule,
    WhenBusy,
};
use crate::{Aggregate, CLOCK_CORRECTION, Decision, Id, Name, Refusal, Stamp, Time, Version};

/// The most matches in one command.
pub const MAX_MATCHES: usize = 100;
const MAX_QUEUED: usize = 100;
/// After downtime, the missed times beyond this many share one receipt.
const MAX_MISSED_RECEIPTS: usize = 100;
/// A single time that passed while its request was on the way still fires.
const SAVING_GRACE: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Save {
        definition: Box<AutomationDefinition>,
        market_end: Place,
    },
    TurnOn {
        market_end: Place,
    },
    TurnOff,
    /// Gives up the firings that wait or are being handed over.
    DropFirings {
        why: String,
    },
    Remove,
    /// Works when the automation is off too, and neither meets nor uses the daily cap.
    RunNow {
        firing: Id,
    },
    /// In the order of the market log.
    Consider(Vec<Match>),
    /// A change of a note that meets the trigger.
    Hear(Box<NoteNews>),
    Answer {
        attempt: u64,
        answer: Answer,
    },
    TargetFreed {
        blocked: u64,
    },
}

/// What the target said to a firing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Started,
    Busy,
    AccessLost(String),
    TargetGone(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Start { attempt: u64 },
    AwaitTarget { blocked: u64 },
}

impl Aggregate for Automation {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = Work;

    fn decide(automation: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        match command {
            Command::Save { definition, market_end } => automation.save(definition, market_end)?,
            Command::TurnOn { market_end } => {
                let (enabled, runner) = (automation.saved()?.enabled, automation.person()?);
                if !enabled {
                    automation.emit(Event::AutomationTurnedOn { runner, market_end });
                    automation.reschedule(automation.now());
                } else if automation.runner.as_ref() != Some(&runner) {
                    automation.save(Box::new(automation.saved()?.clone()), market_end)?;
                }
            }
            Command::TurnOff if automation.saved()?.enabled => {
                automation.emit(Event::AutomationTurnedOff);
                automation.reschedule(automation.now());
            }
            Command::TurnOff => {}
            Command::DropFirings { why } => {
                let attempted = automation.attempt.iter().map(|attempt| &attempt.firing);
                for firing in Vec::from_iter(attempted.chain(&automation.pending).cloned()) {
                    automation.write_receipt(firing.id, firing.reason, Outcome::Off, why.clone());
                }
            }
            Command::Remove if automation.definition.is_some() => automation.emit(Event::AutomationRemoved),
            Command::Remove => {}
            Command::RunNow { firing } => {
                let (lateness, by, at) = (automation.saved()?.lateness(), automation.person()?, automation.now());
                automation.check_room()?;
                automation.raise(firing, Reason::RunNow { by, at }, lateness.after(at));
            }
            Command::Consider(matches) => automation.consider(matches)?,
            Command::Hear(news) if news.at < automation.since => {}
            Command::Hear(news) => {
                automation.check_room()?;
                let expires = automation.saved()?.lateness().after(news.at);
                automation.raise(automation.new_id(), Reason::Note(news), expires);
            }
            Command::Answer { attempt, answer } => automation.answer(attempt, answer),
            Command::TargetFreed { blocked } if automation.blocked == Some(blocked) => {
                automation.emit(Event::TargetFreed);
            }
            Command::TargetFreed { .. } => {}
        }
        Ok(())
    }

    fn version(&self, _: &Command) -> Option<Version> {
        self.definition.as_ref().map(Version::of)
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        self.fold(event, stamp);
    }

    fn advance(automation: &mut Decision<'_, Self>, (): &()) {
        automation.follow_corrected_clock();
        automation.catch_up_with_schedule();
        for firing in automation.pending.clone() {
            match automation.obstacle(&firing) {
                Some((outcome, detail)) => automation.write_receipt(firing.id, firing.reason, outcome, detail),
                None if automation.blocked.is_some() && !firing.queued => automation.meet_busy_target(firing),
                None => {}
            }
        }
        match automation.pending.front().map(|firing| firing.id) {
            None if automation.blocked.is_some() => automation.emit(Event::TargetFreed),
            Some(firing) if automation.blocked.is_none() && automation.attempt.is_none() => {
                automation.emit(Event::FiringAttempted { firing });
            }
            _ => {}
        }
    }

    fn owed(&self) -> Vec<Work> {
        let start = self.attempt.as_ref().map(|attempt| Work::Start { attempt: attempt.revision });
        start.into_iter().chain(self.blocked.map(|blocked| Work::AwaitTarget { blocked })).collect()
    }

    fn alarm(&self) -> Option<Time> {
        self.pending.iter().map(|firing| firing.expires).chain(self.next_due).min()
    }
}

impl Decision<'_, Automation> {
    fn saved(&self) -> Result<&AutomationDefinition, Refusal> {
        let name = &self.stream().key;
        self.definition.as_ref().ok_or_else(|| Refusal::not_found(format!("There is no automation named {name}.")))
    }

    fn person(&self) -> Result<Name, Refusal> {
        self.by().person().cloned().ok_or_else(|| Refusal::forbidden("Only a person can keep or run an automation."))
    }

    fn check_room(&self) -> Result<(), Refusal> {
        if self.pending.len() > MAX_QUEUED + MAX_MATCHES {
            return Err(Refusal::too_many("This automation has too many undecided firings. Try again shortly."));
        }
        Ok(())
    }

    fn save(&mut self, mut definition: Box<AutomationDefinition>, market_end: Place) -> Result<(), Refusal> {
        definition.check()?;
        definition.when_busy = Some(definition.when_busy());
        let (runner, now) = (self.person()?, self.now());
        if self.definition.as_ref() == Some(&definition) && self.runner.as_ref() == Some(&runner) {
            return Ok(());
        }
        let goes_on = self.definition.as_ref().is_some_and(|old| old.enabled && old.starts_like(&definition));
        let is_single = definition.schedule.as_ref().is_some_and(|schedule| schedule.at.is_some());
        let after = if is_single { now - SAVING_GRACE } else { now };
        let never_due = |schedule: &Schedule| schedule.times(now, after).next().is_none();
        if definition.enabled && !goes_on && definition.schedule.as_ref().is_some_and(never_due) {
            return Err(Refusal::invalid("This schedule has no time in the future. Check its date and its days."));
        }
        self.emit(Event::AutomationSaved { definition, runner, market_end });
        if !goes_on || !self.is_on() {
            self.reschedule(after);
        }
        Ok(())
    }

    fn reschedule(&mut self, after: Time) {
        let due = self.due_after(after);
        if due != self.next_due {
            self.emit(Event::NextTimeSet { due });
        }
    }

    fn due_after(&self, after: Time) -> Option<Time> {
        let schedule = self.definition.as_ref().filter(|saved| saved.enabled)?.schedule.as_ref()?;
        schedule.times(self.since.min(self.now()), after).next()
    }

    /// A next time that was set while the clock ran ahead would keep the schedule silent until then. And a clock that
    /// comes back to where it was must not make those times due again.
    fn follow_corrected_clock(&mut self) {
        let now = self.now();
        let dealt_with = self.left_at.iter().copied().filter(|left| *left - now <= CLOCK_CORRECTION).max();
        if self.planned_at - now > CLOCK_CORRECTION {
            self.emit(Event::NextTimeSet { due: self.due_after(dealt_with.map_or(now, |left| left.max(now))) });
        } else if let Some((due, left)) = self.next_due.zip(dealt_with)
            && due <= left
            && now - due > CLOCK_CORRECTION
        {
            self.reschedule(left);
        }
    }

    /// Raises the last time that has come, and calls any before it late.
    fn catch_up_with_schedule(&mut self) {
        let (now, since) = (self.now(), self.since);
        let Some(first) = self.next_due.filter(|due| *due <= now) else { return };
        let Some((lateness, Some(schedule))) =
            self.saved().ok().map(|saved| (saved.lateness(), saved.schedule.clone()))
        else {
            return;
        };
        let latest = schedule.latest(since, first, now);
        let missed = [first].into_iter().chain(schedule.times(since, first)).take_while(|due| *due < latest);
        for (count, due) in missed.take(MAX_MISSED_RECEIPTS + 1).enumerate() {
            let which = if count < MAX_MISSED_RECEIPTS { "This time was" } else { "This time and those after it were" };
            let detail = format!("{which} missed. Only the last missed time, {latest}, can be made up.");
            self.write_receipt(self.new_id(), Reason::Schedule { due }, Outcome::Late, detail);
        }
        self.raise(self.new_id(), Reason::Schedule { due: latest }, lateness.after(latest));
        self.reschedule(now);
    }

    fn consider(&mut self, mut matches: Vec<Match>) -> Result<(), Refusal> {
        if matches.len() > MAX_MATCHES {
            return Err(Refusal::invalid(format!("Send at most {MAX_MATCHES} matches at a time.")));
        }
        self.check_room()?;
        matches.retain(|found| !self.sees_after.covers(&found.place) && !self.followed.covers(&found.place));
        let Some((last, definition)) = matches.last().zip(self.definition.as_ref()) else { return Ok(()) };
        let lateness = definition.lateness();
        self.emit(Event::MarketFollowed { place: last.place });
        for Match { arrived, evidence, duplicate, .. } in matches {
            // A replay runs on its own clock, so only its wait in the queue can make it late.
            let expires = lateness.after(if evidence.replay { arrived } else { evidence.event.at() });
            let reason = Reason::Market(Box::new(evidence));
            if duplicate && self.is_on() {
                self.write_receipt(self.new_id(), reason, Outcome::Duplicate, "This event was seen before.".into());
            } else {
                self.raise(self.new_id(), reason, expires);
            }
        }
        Ok(())
    }

    fn raise(&mut self, id: Id, reason: Reason, expires: Time) {
        let firing = Firing { id, reason, expires, merged: Vec::new(), queued: false };
        match self.obstacle(&firing) {
            Some((outcome, detail)) => self.write_receipt(id, firing.reason, outcome, detail),
            None => self.emit(Event::FiringRaised(firing)),
        }
    }

    /// What keeps a cause from firing, whether or not the target is free.
    fn obstacle(&self, Firing { reason, expires, queued, .. }: &Firing) -> Option<(Outcome, String)> {
        let Some(definition) = self.definition.as_ref().filter(|saved| saved.enabled || reason.is_run_now()) else {
            return Some((Outcome::Off, "The automation is off.".into()));
        };
        if *expires <= self.now() {
            let lateness = if *queued { definition.lateness_in_queue() } else { definition.lateness() };
            return Some((Outcome::Late, format!("It could not start within the lateness of {lateness}.")));
        }
        let trigger = definition.trigger.as_ref().filter(|_| !reason.is_run_now())?;
        let cap =
            self.caps(reason).reached(trigger, definition.day_of(reason.at(), reason.ticker()), reason.ticker())?;
        Some((Outcome::DailyCap, cap))
    }

    fn answer(&mut self, revision: u64, answer: Answer) {
        // An answer can come twice.
        let Some(attempt) = self.attempt.as_ref().filter(|attempt| attempt.revision == revision) else { return };
        let (id, reason) = (attempt.firing.id, attempt.firing.reason.clone());
        match answer {
            Answer::Started => {
                self.write_receipt(id, reason, Outcome::Fired, String::new());
                if !self.pending.is_empty() {
                    self.emit(Event::TargetFoundBusy);
                }
            }
            Answer::Busy => self.emit(Event::TargetFoundBusy),
            Answer::AccessLost(detail) => self.write_receipt(id, reason, Outcome::AccessLost, detail),
            Answer::TargetGone(detail) => self.write_receipt(id, reason, Outcome::TargetGone, detail),
        }
    }

    fn meet_busy_target(&mut self, Firing { id, reason, .. }: Firing) {
        let queues = self.definition.as_ref().is_some_and(|definition| definition.when_busy() == WhenBusy::Queue);
        let queue = || self.pending.iter().filter(|waiting| waiting.queued);
        let joins = |waiting: &&Firing| {
            let kind = |reason: &Reason| (reason.ticker(), reason.is_replay(), reason.is_run_now());
            kind(&waiting.reason) == kind(&reason) && !reason.is_run_now()
        };
        match queue().find(joins).map(|waiting| waiting.id) {
            _ if !queues => self.write_receipt(id, reason, Outcome::Busy, "The target had a live task.".into()),
            Some(into) => {
                self.write_receipt(id, reason, Outcome::Queued, "It joined a firing that was already waiting.".into());
                self.emit(Event::FiringMerged { firing: id, into });
            }
            None if queue().count() >= MAX_QUEUED => {
                self.write_receipt(id, reason, Outcome::Busy, format!("The queue was full, at {MAX_QUEUED} firings."));
            }
            None => self.write_receipt(id, reason, Outcome::Queued, "It waits for the target's task to end.".into()),
        }
    }

    fn write_receipt(&mut self, firing: Id, reason: Reason, outcome: Outcome, detail: String) {
        self.emit(Event::FiringDecided(Receipt { firing, outcome, reason, detail }));
    }
}
