//! Pauses a backup's tasks and turns its automations off, in the restored log itself, before any server can act on it.

use std::{collections::HashMap, sync::Arc};

use deskhand_events::{
    Aggregate, Decision, Folded, Header, Id, Kind, Name, Origin, Record, RecordError, Stamp, StreamId, Time, Wake,
    automation::{self, Automation},
    task::{Admission, Command, Control, Facts, Purpose, Task, World},
};
use serde::Serialize;
use serde_json::Value;

#[derive(Default, Serialize)]
pub struct Held {
    /// Not counting their children, which are paused with them.
    pub tasks_paused: usize,
    pub automations_turned_off: usize,
}

/// Sees the records twice. The first pass finds where each task ends, so the second can let finished ones go.
pub(super) struct Holder {
    now: Time,
    last_sequences: HashMap<StreamId, u64>,
    tasks: HashMap<StreamId, Folded<Task>>,
    automations: HashMap<StreamId, Folded<Automation>>,
}

impl Holder {
    pub fn new(now: Time) -> Self {
        Self { now, last_sequences: HashMap::new(), tasks: HashMap::new(), automations: HashMap::new() }
    }

    pub fn survey(&mut self, record: &Record) {
        if record.header.stream.kind == Kind::Task {
            self.last_sequences.insert(record.header.stream.clone(), record.sequence);
        }
    }

    pub fn follow(&mut self, record: &Record) -> Result<(), RecordError> {
        let stream = &record.header.stream;
        if stream.kind == Kind::Automation {
            self.automations.entry(stream.clone()).or_default().apply(record)?;
        } else if stream.kind == Kind::Task {
            let task = self.tasks.entry(stream.clone()).or_default();
            task.apply(record)?;
            let is_over = !task.is_live() && task.children.active().next().is_none();
            if is_over && self.last_sequences.get(stream) == Some(&record.sequence) {
                self.tasks.remove(stream);
            }
        }
        Ok(())
    }

    /// The records to add after the backup's own.
    pub fn finish(mut self) -> Result<(Vec<Record>, Held), RecordError> {
        let (mut records, mut held) = (Vec::new(), Held::default());
        for (stream, automation) in &mut self.automations {
            records.extend(decide(stream, automation, automation::Command::TurnOff, &(), self.now)?);
        }
        held.automations_turned_off = records.len();

        let roots = self.tasks.iter().filter_map(|(stream, task)| {
            let control = match task.spec.purpose {
                Purpose::Goal | Purpose::Lead | Purpose::Container => Control::Pause,
                Purpose::Chat => Control::AbortTurn,
                // A child follows its parent's orders, and a query has no tools.
                Purpose::Child(_) | Purpose::Query { .. } => return None,
            };
            Some((stream.clone(), Command::Control(control)))
        });
        let (mut commands, facts): (Vec<_>, _) = (roots.collect(), Some(no_facts()));
        while let Some((stream, command)) = commands.pop() {
            let is_pause = command == Command::Control(Control::Pause);
            let Some(mut task) = self.tasks.remove(&stream) else { continue };
            let record = decide(&stream, &mut task, command, &facts, self.now)?;
            held.tasks_paused += usize::from(is_pause && record.is_some());
            records.extend(record);
            // A child that woke before these orders reached it would take a step.
            let orders = task.children.active().filter_map(|child| task.orders_for(child.request.id));
            commands.extend(
                orders.map(|orders| (StreamId::task(&stream.project, orders.spec.id), Command::Obey(orders.into()))),
            );
        }
        Ok((records, held))
    }
}

/// The record that the aggregate's own rules make of the command, if they take it.
fn decide<A: Aggregate>(
    stream: &StreamId,
    Folded { head, state }: &mut Folded<A>,
    command: A::Command,
    facts: &A::Facts,
    at: Time,
) -> Result<Option<Record>, RecordError> {
    let (origin, revision) = (Origin { correlation: state.correlation(), ..Origin::default() }, head.revision + 1);
    let mut decision = Decision::new(state, Stamp { stream, revision, at, by: &origin.by });
    if A::decide(&mut decision, command, facts).is_err() || decision.events().is_empty() {
        return Ok(None);
    }
    let events = decision.into_events();
    let header = Header {
        format: Record::FORMAT,
        stream: stream.clone(),
        revision,
        previous: head.hash.clone(),
        nonce: Id::fresh().to_string(),
        at,
        origin,
        // Whatever follows from the command is left to the actor.
        wake: Wake::Now,
    };
    Record::seal(header, &events).map(Some)
}

/// Halting a task depends on nothing outside it.
fn no_facts() -> Facts {
    Facts {
        workspace: Arc::default(),
        project: Arc::default(),
        agent: None,
        channel: None,
        model: None,
        fallback: None,
        free_slot: None,
        caps: Vec::new(),
        decisions: None,
        price: None,
        world: Box::new(Offline),
    }
}

struct Offline;

impl World for Offline {
    fn admit(&self, tool: &str, _arguments: &Value) -> Result<Admission, String> {
        Err(format!("{tool} cannot run during a restore."))
    }

    fn fits(&self, _schema: &Value, _value: &Value) -> Result<(), String> {
        Err("Nothing is checked during a restore.".into())
    }

    fn has_agent(&self, _agent: &Name) -> bool {
        false
    }
}
