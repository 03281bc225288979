//! What the log, the provider, the tools and the people have seen, in one order. It takes nothing on a node's word.

mod limits;
mod rest;

use std::collections::{BTreeMap, BTreeSet};

use deskhand_events::{
    Credits, Folded, Id, Kind, Record, StreamId, Wake,
    meter::{self, Meter},
    task::{Author, CallOutcome, Control, Event, Outcome, Reservation, Task, ToolStatus},
};

use self::limits::Limits;
use crate::{
    leases::Life,
    model,
    people::{self, Wish},
};

/// What a record allows its writer to start.
enum Permit {
    Call(Id, Box<Reservation>),
    Tool(Id),
}

#[derive(Default)]
pub struct Ledger {
    /// Folded from the stored bytes.
    pub tasks: BTreeMap<Id, Folded<Task>>,
    pub meters: BTreeMap<StreamId, Folded<Meter>>,
    /// The task that last took each host's slot.
    pub on_bar: BTreeMap<StreamId, Id>,
    /// The endings, pauses and mishaps of the run.
    pub met: BTreeSet<String>,
    moments: u64,
    /// The streams whose last record says that work is owed.
    owing: BTreeSet<StreamId>,
    by_tag: BTreeMap<String, Id>,
    limits: Limits,
    /// By the moment of their record, until its writer hears that it is stored.
    unconfirmed: BTreeMap<u64, Vec<Permit>>,
    /// The last reservation that each life made for each task, and when, until its call is made.
    reservations: BTreeMap<(Id, Life), (Reservation, u64)>,
    /// When each life decided to run each tool call.
    intents: BTreeMap<(Id, Life), u64>,
    effects: BTreeSet<String>,
    /// Until when each life was last without its leases.
    deposed: BTreeMap<Life, u64>,
    /// The commands that have left their mark on a stream.
    carried_out: BTreeSet<(Id, StreamId)>,
    /// How often the model has been told each person's note.
    readings: BTreeMap<Id, usize>,
    stopped: BTreeSet<Id>,
    paused: BTreeSet<Id>,
    resumed_at: BTreeMap<Id, u64>,
}

impl Ledger {
    /// Later than every one before.
    pub fn moment(&mut self) -> u64 {
        self.moments += 1;
        self.moments
    }

    pub fn task_tagged(&self, tag: &str) -> Id {
        self.by_tag[tag]
    }

    /// The task and its descendants.
    pub fn tree(&self, top: Id) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(|task| &task.state).filter(move |task| line(task).any(|id| id == top))
    }

    /// The requests and the bill so far.
    pub fn used(&self) -> (u64, Credits) {
        self.limits.used()
    }

    pub fn depose(&mut self, life: Life) {
        self.deposed.insert(life, u64::MAX);
    }

    pub fn reinstate(&mut self, life: Life) {
        self.deposed.insert(life, self.moments + 1);
    }

    /// Its writer began to append the record at the moment `decided`.
    pub fn stored(&mut self, record: &Record, decided: u64) {
        let stream = &record.header.stream;
        self.owing.remove(stream);
        self.owing.extend((record.header.wake == Wake::Now).then(|| stream.clone()));
        let is_mark = match stream.kind {
            Kind::Task => {
                let id = stream.key.parse().unwrap();
                let events = self.tasks.entry(id).or_default().apply(record).unwrap();
                events.iter().for_each(|event| self.take_event(id, event, record, decided));
                events.iter().any(is_mark_of_a_command)
            }
            Kind::Meter => {
                let meter = self.meters.entry(stream.clone()).or_default();
                let events = meter.apply(record).unwrap();
                let is_set = events.iter().any(|event| matches!(event, meter::Event::CapSet { .. }));
                if is_set {
                    self.limits.changed(stream, meter.limit, record.header.revision, decided);
                }
                is_set
            }
            _ => false,
        };
        if let Some(command) = record.header.origin.command.filter(|_| is_mark) {
            assert!(self.carried_out.insert((command.key, stream.clone())), "a command was carried out twice");
        }
    }

    pub fn confirmed(&mut self, decided: u64, life: Life) {
        for permit in self.unconfirmed.remove(&decided).unwrap_or_default() {
            match permit {
                Permit::Call(task, reservation) => {
                    drop(self.reservations.insert((task, life), (*reservation, decided)))
                }
                Permit::Tool(key) => drop(self.intents.insert((key, life), decided)),
            }
        }
    }

    fn take_event(&mut self, id: Id, event: &Event, record: &Record, decided: u64) {
        let (now, task) = (self.moment(), &self.tasks[&id].state);
        let is_under = |tops: &BTreeSet<Id>| line(task).any(|id| tops.contains(&id));
        match event {
            Event::TaskStarted(_) | Event::TaskEdited { .. } | Event::BudgetAdded { .. } => {
                self.by_tag.insert(model::tag_in(&task.spec.goal).into(), id);
                self.limits.changed(&record.header.stream, task.spec.budget, record.header.revision, decided);
            }
            Event::SlotTaken { .. } => {
                let before = self.on_bar.insert(task.spec.host.clone(), id).filter(|before| *before != id);
                assert!(before.is_none_or(|it| !self.tasks[&it].is_live()), "an agent or a channel has two tasks");
            }
            Event::TaskResumed => {
                let has_slot = self.on_bar.get(&task.spec.host) == Some(&id) || task.spec.parent().is_some();
                let takes_it = record.stored_events().unwrap().iter().any(|event| event.kind == "slot_taken");
                assert!(has_slot || takes_it, "a task runs again without its slot");
                if record.header.origin.by.person().is_some() {
                    self.paused.remove(&id);
                    self.resumed_at.insert(id, now);
                }
            }
            Event::CallReserved(reservation) => {
                assert!(!is_under(&self.stopped), "a model call was reserved after Stop");
                assert!(!is_under(&self.paused), "a step started while Pause held");
                self.limits.reserved(decided, line(task), record.header.at);
                self.unconfirmed.entry(decided).or_default().push(Permit::Call(id, reservation.clone()));
            }
            Event::ToolStarted { call_id, .. } => {
                assert!(!is_under(&self.stopped), "a tool was started after Stop");
                assert!(task.pause().is_none(), "a tool was started in a paused task");
                self.unconfirmed.entry(decided).or_default().push(Permit::Tool(task.call_key(call_id)));
            }
            Event::NoteQueued(note) if matches!(note.author, Author::Person(_)) => {
                assert!(self.readings.insert(note.id, 0).is_none(), "a command was carried out twice");
            }
            Event::Told { notes, .. } => notes.iter().for_each(|note| {
                self.readings.entry(*note).and_modify(|count| *count += 1);
            }),
            Event::TaskEnded(ending) => drop(self.met.insert(format!("{:?}", ending.outcome))),
            Event::TaskPaused(pause) => drop(self.met.insert(format!("{:?}", pause.reason))),
            Event::CallSettled(call) if call.outcome == CallOutcome::Lost => drop(self.met.insert("Lost".into())),
            Event::ToolFinished(tool) if tool.status == ToolStatus::Unknown => drop(self.met.insert("Unknown".into())),
            _ => {}
        }
    }

    pub fn reservation(&self, task: Id, life: Life) -> Reservation {
        self.reservations.get(&(task, life)).expect("a model was called with no reservation of its own").0.clone()
    }

    pub fn model_called(&mut self, task: Id, life: Life, cost: Credits) {
        let (_, decided) = self.reservations.remove(&(task, life)).unwrap();
        assert!(self.may_start(task, life, decided), "a model was called after Stop");
        self.limits.billed(decided, task, cost);
    }

    pub fn tool_ran(&mut self, task: Id, key: Id, effect: Option<String>, life: Life) {
        assert!(effect.is_none_or(|effect| self.effects.insert(effect)), "an effect happened twice");
        let decided = *self.intents.get(&(key, life)).expect("a tool ran with no intent of its own");
        assert!(self.may_start(task, life, decided), "a tool ran after Stop");
    }

    /// A node that loses its lease between an intent and its effect cannot know of a Stop that its successor took.
    fn may_start(&self, task: Id, life: Life, decided: u64) -> bool {
        let is_stopped = line(&self.tasks[&task]).any(|id| self.stopped.contains(&id));
        !is_stopped || self.deposed.get(&life).is_some_and(|deposed| *deposed > decided)
    }

    /// The request was first sent at the moment `since`, and its answer shows its stream up to `revision`.
    pub fn acknowledged(&mut self, wish: &Wish, key: Id, since: u64, revision: u64) {
        let now = self.moment();
        let (id, control) = match wish {
            Wish::SetUp => return,
            Wish::Give(spec) => return self.check_carried_out(key, spec.id),
            Wish::SetCap(cap, _) => return self.limits.acknowledged(&cap.stream(), revision, now),
            Wish::Press(id, control) => (*id, control),
        };
        let task = &self.tasks[&id];
        match control {
            Control::Stop => {
                assert_eq!(task.outcome(), Some(Outcome::Stopped), "an acknowledged Stop was lost");
                assert!(self.tree(id).all(|task| !task.is_live()), "a task outlived Stop");
                self.stopped.insert(id);
            }
            Control::Pause if self.resumed_at.get(&id).is_none_or(|resumed| *resumed < since) => {
                self.paused.insert(id);
            }
            Control::Edit(edit) if edit.budget.is_some() => {
                self.limits.acknowledged(&task.spec.stream(), revision, now);
            }
            Control::Edit(_) | Control::Message { .. } | Control::Continue { .. } | Control::AddBudget => {
                self.check_carried_out(key, id);
            }
            Control::Answer { cards, .. } => {
                let is_answered = |card: &Id| self.tree(id).any(|task| task.answer_to(*card).is_some());
                assert!(cards.iter().all(is_answered), "an acknowledged answer was lost");
            }
            _ => {}
        }
    }

    fn check_carried_out(&self, key: Id, task: Id) {
        let stream = StreamId::task(&people::project(), task);
        assert!(self.carried_out.contains(&(key, stream)), "the acknowledged command {key} was lost");
    }
}

/// The task and its ancestors.
fn line(task: &Task) -> impl Iterator<Item = Id> {
    task.spec.lineage().into_iter().flat_map(|lineage| lineage.ancestors.iter().copied()).chain([task.spec.id])
}

/// Such an event never follows from the state alone.
fn is_mark_of_a_command(event: &Event) -> bool {
    match event {
        Event::NoteQueued(note) => matches!(note.author, Author::Person(_)),
        Event::TaskStarted(_)
        | Event::SlotTaken { .. }
        | Event::TaskEdited { .. }
        | Event::BudgetAdded { .. }
        | Event::PauseRequested
        | Event::TaskResumed
        | Event::CardAnswered { .. } => true,
        _ => false,
    }
}
