//! Brings a backup's work to rest, in the restored log itself, before any server can act on it.
//!
//! Only tasks call models and run tools. So each task is paused, and whatever was about to start or wake one is dropped.

use std::collections::HashMap;

use deskhand_events::{
    Aggregate, Code, Decision, Folded, Header, Id, Kind, Origin, Record, RecordError, Refusal, Stamp, StreamId, Time,
    Wake,
    automation::{self, Automation},
    notebook::{self, Notebook},
    session::{self, Handover, Session},
    task::{self, Task},
    workflow::{self, Workflow},
};
use serde::Serialize;

const DROPPED: &str = "The server was restored from a backup that was taken just as this began. Ask for it again.";

#[derive(Default, Serialize)]
pub struct Held {
    /// Not counting their children, which are paused with them.
    pub tasks_paused: usize,
    pub automations_turned_off: usize,
}

/// Sees the records twice. The first pass finds where each stream ends, so the second can let finished ones go.
#[derive(Default)]
pub(super) struct Holder {
    last_sequences: HashMap<StreamId, u64>,
    tasks: Streams<Task>,
    sessions: Streams<Session>,
    automations: Streams<Automation>,
    notebooks: Streams<Notebook>,
    workflows: Streams<Workflow>,
}

impl Holder {
    pub fn survey(&mut self, record: &Record) {
        self.last_sequences.insert(record.header.stream.clone(), record.sequence);
    }

    pub fn follow(&mut self, record: &Record) -> Result<(), RecordError> {
        let is_last = self.last_sequences.get(&record.header.stream) == Some(&record.sequence);
        let is_idle = is_last && record.header.wake == Wake::Never;
        match record.header.stream.kind {
            Kind::Task => self.tasks.follow(record, |task| is_idle && !task.is_live()),
            Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => self.sessions.follow(record, |_| is_idle),
            Kind::Automation => self.automations.follow(record, |_| false),
            Kind::Notebook => self.notebooks.follow(record, |_| is_idle),
            Kind::Workflow => self.workflows.follow(record, |_| is_idle),
            Kind::Workspace | Kind::Project | Kind::Meter | Kind::Outbox | Kind::Note | Kind::Erasure => Ok(()),
        }
    }

    /// The records to add after the backup's own.
    pub fn finish(self, now: Time) -> Result<(Vec<Record>, Held), RecordError> {
        let Self { tasks, sessions, automations, notebooks, workflows, .. } = self;
        let has_bar = |task: &Task| task.spec.takes_slot() || task.spec.purpose == task::Purpose::Container;
        let is_on = |automation: &Automation| automation.definition.as_ref().is_some_and(|it| it.enabled);
        let held = Held {
            tasks_paused: tasks.0.values().filter(|task| has_bar(task) && task.status == task::Status::Running).count(),
            automations_turned_off: automations.0.values().filter(|automation| is_on(automation)).count(),
        };
        let live = |stream: &StreamId, id| {
            tasks.0.get(&StreamId::task(&stream.project, id)).map(|it| &it.state).filter(|it| it.is_live())
        };
        let mut records = Vec::new();
        records.extend(sessions.decide(now, &(), |stream, session| hold_session(session, |id| live(stream, id)))?);
        records.extend(automations.decide(now, &(), |stream, it| hold_automation(it, |id| live(stream, id)))?);
        records.extend(notebooks.decide(now, &(), |stream, notebook| hold_notebook(notebook, |id| live(stream, id)))?);
        records.extend(
            workflows.decide(now, &workflow::Facts { graph: None, delegation: false }, |_, run| hold_workflow(run))?,
        );
        records.extend(tasks.decide(now, &None, |_, _| vec![task::Command::HoldForRestore])?);
        Ok((records, held))
    }
}

fn refusal() -> Refusal {
    Refusal::new(Code::Restored, DROPPED)
}

fn hold_session<'a>(session: &Session, live: impl Fn(Id) -> Option<&'a Task>) -> Vec<session::Command> {
    let untaken = session.slot.pending.iter().filter(|claim| live(claim.task).is_none());
    let claim = untaken.map(|claim| session::Command::ClaimAnswered { number: claim.number, refusal: Some(refusal()) });
    let undelivered = session.queue.iter().map(|routed| routed.post.id);
    let to = || Handover::Failed(DROPPED.into());
    claim.chain(undelivered.map(|message| session::Command::HandedOn { message, to: to() })).collect()
}

fn hold_automation<'a>(automation: &Automation, live: impl Fn(Id) -> Option<&'a Task>) -> Vec<automation::Command> {
    let started = automation.attempt.iter().filter(|attempt| live(attempt.firing.id).is_some());
    let started =
        started.map(|it| automation::Command::Answer { attempt: it.revision, answer: automation::Answer::Started });
    started
        .chain(automation.definition.iter().map(|_| automation::Command::TurnOff))
        .chain([automation::Command::DropFirings { why: DROPPED.into() }])
        .collect()
}

fn hold_notebook<'a>(notebook: &Notebook, live: impl Fn(Id) -> Option<&'a Task>) -> Vec<notebook::Command> {
    use notebook::{Action, Work};

    let Some(session) = notebook.session() else { return Vec::new() };
    let actions = notebook.owed().into_iter().filter_map(|work| match work {
        Work::Turn(task) => Some(Action::EndTurn { task, answer: Err(DROPPED.into()) }),
        Work::StartRun { plan, task } => {
            Some(Action::SettleRun { plan, task, refusal: live(task).is_none().then(refusal) })
        }
        // Its answer may be to run the plan.
        Work::OfferCard(id) => live(id)?.answer_to(id).map(|_| Action::CloseCard { id }),
        Work::CloseCard(_) | Work::Post(_) => None,
    });
    actions.map(|action| notebook::Command { session: session.clone(), action }).collect()
}

/// A run that has its task is paused with that.
fn hold_workflow(run: &Workflow) -> Vec<workflow::Command> {
    vec![workflow::Command::OpenTask { attempt: run.attempt, refusal: Some(DROPPED.into()) }]
}

#[derive(Default)]
struct Streams<A>(HashMap<StreamId, Folded<A>>);

impl<A: Aggregate> Streams<A> {
    fn follow(&mut self, record: &Record, is_over: impl FnOnce(&A) -> bool) -> Result<(), RecordError> {
        let folded = self.0.entry(record.header.stream.clone()).or_default();
        folded.apply(record)?;
        if is_over(folded) {
            self.0.remove(&record.header.stream);
        }
        Ok(())
    }

    /// The records that the aggregates' own rules make of the commands.
    fn decide(
        &self,
        at: Time,
        facts: &A::Facts,
        commands: impl Fn(&StreamId, &A) -> Vec<A::Command>,
    ) -> Result<Vec<Record>, RecordError> {
        let mut records = Vec::new();
        for (stream, Folded { head, state }) in &self.0 {
            let origin = Origin { correlation: state.correlation(), ..Origin::default() };
            let (mut changed, revision) = (state.clone(), head.revision + 1);
            let mut decision = Decision::new(&mut changed, Stamp { stream, revision, at, by: &origin.by });
            for command in commands(stream, state) {
                // One that is refused does not fit the state, and so has nothing to hold.
                A::decide(&mut decision, command, facts).ok();
            }
            let events = decision.into_events();
            if events.is_empty() {
                continue;
            }
            let (previous, nonce) = (head.hash.clone(), Id::fresh().to_string());
            // Whatever follows from the commands is left to the actor.
            let header = Header {
                format: Record::FORMAT,
                stream: stream.clone(),
                revision,
                previous,
                nonce,
                at,
                origin,
                wake: Wake::Now,
            };
            records.push(Record::seal(header, &events)?);
        }
        Ok(records)
    }
}
