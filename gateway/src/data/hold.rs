//! Pauses a backup's tasks and turns its automations off, in the restored log itself, before any server can act on it.

use std::collections::HashMap;

use deskhand_events::{
    Aggregate, Decision, Folded, Header, Id, Kind, Origin, Record, RecordError, Stamp, StreamId, Time,
    automation::{self, Automation},
    task::{self, Control, Task},
};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Held {
    pub tasks_paused: usize,
    pub automations_turned_off: usize,
}

/// Sees the records twice. The first pass finds where each task ends, so the second can let finished ones go.
pub(super) struct Holder {
    now: Time,
    last_sequences: HashMap<StreamId, u64>,
    tasks: HashMap<StreamId, Folded<Task>>,
    automations: HashMap<StreamId, Folded<Automation>>,
    holds: Vec<Record>,
    held: Held,
}

impl Holder {
    pub fn new(now: Time) -> Self {
        let (last_sequences, tasks, automations, holds, held) = Default::default();
        Self { now, last_sequences, tasks, automations, holds, held }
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
            self.tasks.entry(stream.clone()).or_default().apply(record)?;
            if self.last_sequences.get(stream) == Some(&record.sequence)
                && let Some(task) = self.tasks.remove(stream)
                && let Some(hold) = decide(stream, task, task::Command::Control(Control::Pause), self.now)?
            {
                self.holds.push(hold);
                self.held.tasks_paused += 1;
            }
        }
        Ok(())
    }

    /// The records to add after the backup's own.
    pub fn finish(mut self) -> Result<(Vec<Record>, Held), RecordError> {
        for (stream, automation) in self.automations {
            let hold = decide(&stream, automation, automation::Command::TurnOff, self.now)?;
            self.held.automations_turned_off += usize::from(hold.is_some());
            self.holds.extend(hold);
        }
        Ok((self.holds, self.held))
    }
}

/// The record that the aggregate's own rules make of the command, if they take it.
fn decide<A: Aggregate<Facts = ()>>(
    stream: &StreamId,
    Folded { head, mut state }: Folded<A>,
    command: A::Command,
    at: Time,
) -> Result<Option<Record>, RecordError> {
    let (origin, revision) = (Origin { correlation: state.correlation(), ..Origin::default() }, head.revision + 1);
    let mut decision = Decision::new(&mut state, Stamp { stream, revision, at, by: &origin.by });
    if A::decide(&mut decision, command, &()).is_err() || decision.events().is_empty() {
        return Ok(None);
    }
    let events = decision.into_events();
    let header = Header {
        format: Record::FORMAT,
        stream: stream.clone(),
        revision,
        previous: head.hash,
        nonce: Id::fresh().to_string(),
        at,
        origin,
        // Whatever follows from the command is left to the actor.
        wake: deskhand_events::Wake::Now,
    };
    Record::seal(header, &events).map(Some)
}
