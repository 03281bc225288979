//! The aggregates of one run, and the steps that move them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chrono::TimeDelta;
use fastrand::Rng;

use super::{
    super::fixture::{self, Desk},
    ledger::{self, Ledger},
    model,
    network::Letter,
};
use crate::{
    Aggregate, Credits, Effect, Id, Principal, Refusal, Stamp, StreamId, Time,
    agent::Policy,
    meter::{self, Cap, Meter},
    task::{Command, Event, Facts, Outcome, Purpose, SlotUse, Stage, Task, Verdict, Work, Worked},
    testing::{START, Scenario},
};

pub struct World {
    pub random: Rng,
    pub has_faults: bool,
    pub tasks: BTreeMap<StreamId, Scenario<Task>>,
    pub meter: Scenario<Meter>,
    pub letters: Vec<Letter>,
    pub ledger: Ledger,
    desk: Desk,
    now: Time,
    /// The effects that this life of the process has started.
    started: BTreeSet<(StreamId, Work)>,
    /// What those effects have come to, until the task is told.
    results: Vec<(StreamId, Worked)>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut desk = Desk::new();
        Arc::make_mut(&mut desk.agent).tools.insert("delegate".into(), Policy::Allow);
        desk.context_tokens = [3000, 100_000][random.usize(..2)];
        let (spec, cap) = (fixture::spec(Purpose::Lead, Some(random.u64(10..400))), random.u64(5..150));
        let mut world = Self {
            random,
            has_faults: true,
            tasks: BTreeMap::new(),
            meter: Scenario::new(Cap::DailyRequests.stream()),
            letters: Vec::new(),
            ledger: Ledger::default(),
            desk,
            now: START,
            started: BTreeSet::new(),
            results: Vec::new(),
        };
        world.set_cap(Some(cap).filter(|cap| cap % 2 == 0));
        world.tell(&spec.stream(), Command::TakeSlot { claim: 1, start: SlotUse::Start(Box::new(spec)) }).unwrap();
        world
    }

    pub fn root(&self) -> &Task {
        &self.tasks[&StreamId::task(&fixture::project(), Id::derive("root"))]
    }

    pub(crate) fn any_task(&mut self) -> StreamId {
        self.tasks.keys().nth(self.random.usize(..self.tasks.len())).unwrap().clone()
    }

    pub fn set_cap(&mut self, limit: Option<u64>) {
        self.meter.when(meter::Command::SetLimit { cap: Cap::DailyRequests, limit }, &()).unwrap();
        // A cap is only set before the first call, so there is nothing to count.
        for number in self.meter.owed() {
            let tally = meter::Tally { period: Cap::DailyRequests.pool(START).period, used: 0, accounts: Vec::new() };
            self.meter.when(meter::Command::EndCount { number, tally }, &()).unwrap();
        }
    }

    pub fn facts(&self, stream: &StreamId) -> Option<Facts> {
        // The run counts as one day, however far its clock jumps.
        let caps = Vec::from_iter(self.meter.headroom(Cap::DailyRequests.pool(START)));
        let task = self.tasks.get(stream)?;
        let funders = task.spec.lineage().into_iter().flat_map(|lineage| &lineage.funders);
        let funders = funders.filter_map(|id| self.tasks[&StreamId::task(&stream.project, *id)].headroom()).collect();
        Some(Facts { caps, funders, ..self.desk.facts(task)? })
    }

    fn at(&mut self, stream: &StreamId) -> &mut Scenario<Task> {
        let task = self.tasks.entry(stream.clone()).or_insert_with(|| Scenario::new(stream.clone()));
        task.now = self.now;
        task
    }

    pub fn tell(&mut self, stream: &StreamId, command: Command) -> Result<(), Refusal> {
        let facts = self.facts(stream);
        self.at(stream).when(command, &facts)?;
        self.start_effects(stream);
        Ok(())
    }

    pub fn advance(&mut self, stream: &StreamId) {
        let facts = self.facts(stream);
        self.at(stream).advance(&facts);
        self.start_effects(stream);
    }

    /// As an actor does, straight after its append.
    fn start_effects(&mut self, stream: &StreamId) {
        for work in self.tasks[stream].owed() {
            if !is_effect(&work) || !self.started.insert((stream.clone(), work.clone())) {
                continue;
            }
            let task = &self.tasks[stream];
            let worked = if let Work::RunTool { call, call_id } = &work {
                let pending = task.pending.iter().find(|pending| pending.call.id == *call_id).unwrap();
                self.ledger.tool(
                    task.call_key(call_id),
                    matches!(pending.stage, Stage::Running { effect: Effect::Outside, .. }),
                );
                fixture::tool_ended(*call, call_id)
            } else {
                let reserved = &task.call.as_ref().unwrap().reservation;
                ledger::check_history(&task.events, reserved.purpose);
                let (worked, cost) = model::answer(task, reserved, &mut self.random, self.has_faults);
                self.ledger.request(cost);
                worked
            };
            self.results.push((stream.clone(), worked));
        }
    }

    /// Letters that were on their way may still arrive. Results of effects are gone with the process.
    fn crash(&mut self) {
        self.results.clear();
        self.started.clear();
        for stream in self.tasks.keys().cloned().collect::<Vec<_>>() {
            let task = self.at(&stream);
            task.state = serde_json::from_str(&serde_json::to_string(&task.state).unwrap()).unwrap();
            task.recover();
            self.start_effects(&stream);
        }
    }

    /// Moves the clock, and rings the alarms that are then due.
    fn pass_time(&mut self, now: Time) {
        self.now = now;
        let due = self.tasks.iter().filter(|(_, task)| task.alarm().is_some_and(|alarm| alarm <= now));
        for stream in due.map(|(stream, _)| stream.clone()).collect::<Vec<_>>() {
            self.advance(&stream);
        }
    }

    /// Gives false once nothing is left to happen.
    pub fn step(&mut self) -> bool {
        let moved = match if self.has_faults { self.random.u8(..100) } else { u8::MAX } {
            0 => {
                self.crash();
                true
            }
            1..=4 => {
                let seconds = [-30, 2, 2, 2, 10, 10, 10, 2000][self.random.usize(..8)];
                self.pass_time(self.now + TimeDelta::seconds(seconds));
                true
            }
            5..=8 => {
                self.press_something();
                true
            }
            _ => self.work() || (!self.has_faults && (self.attend() || self.wait_for_alarm())),
        };
        self.check();
        moved
    }

    fn work(&mut self) -> bool {
        if !self.results.is_empty() && (self.letters.is_empty() || self.random.u8(..4) == 0) && self.random.bool() {
            let (stream, worked) = self.results.swap_remove(self.random.usize(..self.results.len()));
            self.tell(&stream, Command::Worked(worked)).unwrap();
        } else if !self.letters.is_empty() && self.random.u8(..8) > 0 {
            let letter = self.letters.swap_remove(self.random.usize(..self.letters.len()));
            let fault = if self.has_faults { self.random.u8(..12) } else { u8::MAX };
            self.letters.extend((fault == 0).then(|| letter.clone()));
            self.deliver(letter, fault != 1);
        } else {
            let owed =
                self.tasks.iter().flat_map(|(stream, task)| task.owed().into_iter().map(move |work| (stream, work)));
            let owed: Vec<_> = owed.filter(|(_, work)| !is_effect(work)).collect();
            let Some((stream, work)) = self.random.choice(owed) else {
                return !self.letters.is_empty() || !self.results.is_empty();
            };
            self.hand_off(&stream.clone(), work);
        }
        true
    }

    fn wait_for_alarm(&mut self) -> bool {
        let next = self.tasks.values().filter_map(|task| task.alarm()).min();
        next.map(|alarm| self.pass_time(alarm)).is_some()
    }

    fn check(&mut self) {
        let root = self.root();
        let most = Credits::whole(root.spec.budget.unwrap()).max(self.ledger.owed_when_edited);
        assert!(self.ledger.bill <= most, "the bill passed the budget");
        assert!(self.meter.limit.is_none_or(|limit| self.ledger.requests <= limit), "the daily requests were passed");
        if root.outcome() == Some(Outcome::Stopped) && root.children.are_directed() {
            assert!(self.tasks.values().all(|task| !task.is_live()), "a task outlived Stop");
            self.ledger.stop_is_acknowledged = true;
        }
    }

    pub(crate) fn check_at_rest(&self) {
        assert!(self.tasks.values().all(|task| !task.is_live()), "a task hangs: {}", self.describe());
        let spent: Credits = self.tasks.values().map(|task| task.spent).sum();
        assert!(self.ledger.bill <= spent, "the provider billed what the log does not show");
        assert!(spent <= self.root().committed(), "the root does not know all that was spent");
        for task in self.tasks.values() {
            check_replay(task);
            for (id, child) in &task.children.all {
                let report = self.tasks[&StreamId::task(&fixture::project(), *id)].report();
                let gist = |report: &Option<crate::task::Report>| report.as_ref().map(|it| (it.dispatch, it.outcome));
                assert_eq!(gist(&child.report), gist(&report), "a report was lost");
                assert!(child.verdict != Some(Verdict::Accept) || gist(&report).unwrap().1 == Outcome::Done);
            }
        }
        for note in &self.ledger.acknowledged_notes {
            let read = self.tasks.values().flat_map(|task| &task.events);
            let read = read.filter(|event| matches!(event, Event::Told { notes, .. } if notes.contains(note)));
            let unread = self.tasks.values().flat_map(|task| &task.notes).filter(|unread| unread.id == *note);
            assert_eq!(read.count() + unread.count(), 1, "a note was lost or read twice");
        }
    }

    pub fn describe(&self) -> String {
        let line = |task: &Scenario<Task>| {
            format!("\n{:?} {:?} parked={} {:?}", task.agent(), task.state(), task.parked, task.owed())
        };
        self.tasks.values().map(line).collect()
    }
}

fn is_effect(work: &Work) -> bool {
    matches!(work, Work::CallModel { .. } | Work::RunTool { .. })
}

/// The stored events alone give the same accounts and the same ending.
fn check_replay(task: &Scenario<Task>) {
    let mut replayed = Task::default();
    for (revision, event) in (1..).zip(&task.events) {
        let stored = serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap();
        replayed.evolve(&stored, &Stamp { stream: &task.stream, revision, at: START, by: &Principal::System });
    }
    assert_eq!((&replayed.status, replayed.spent, &replayed.pool), (&task.status, task.spent, &task.pool));
}
