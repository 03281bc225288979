//! The one actor: load, decide, append, act.

mod jobs;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use actix::{ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, WrapFuture};
use chrono::TimeDelta;
use deskhand_events::{Code, CommandId, Decision, Header, Id, Origin, Record, Refusal, Stamp, StreamId, Time};
use deskhand_log::LogError;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use self::jobs::Running;
use super::{Actor, Behaviour, Committed, Node};

/// An actor with no work leaves memory after one to two of these without a command.
const IDLE: Duration = Duration::from_millis(500);
const RELOAD_AFTER_FAILURE: TimeDelta = TimeDelta::seconds(1);

pub(super) struct Shell<A: Behaviour> {
    node: Node,
    stream: StreamId,
    life: u64,
    state: Committed<A>,
    local: A::Local,
    /// Why the stream could not be loaded.
    unreadable: Option<Refusal>,
    /// The content of each command key that the projections may not know yet.
    recent_commands: HashMap<Id, Id>,
    jobs: BTreeMap<A::Work, Running>,
    jobs_started: u64,
    alarm: Option<Time>,
    used_lately: bool,
    /// Whether the actor stops on purpose. If not, it is loaded again.
    retired: bool,
}

pub(super) enum Answer<A> {
    Decided(Result<Committed<A>, Refusal>),
    /// Nothing was stored, and a fresh actor can take the command.
    Again,
}

pub(super) struct Request<A: Behaviour> {
    pub command: Option<A::Command>,
    pub origin: Origin,
    pub caller: Caller<A>,
    pub _place: OwnedSemaphorePermit,
}

/// Answers [`Answer::Again`] if it is dropped in the mailbox of an actor that has stopped.
pub(super) struct Caller<A>(pub Option<oneshot::Sender<Answer<A>>>);

impl<A> Drop for Caller<A> {
    fn drop(&mut self) {
        if let Some(caller) = self.0.take() {
            let _ = caller.send(Answer::Again);
        }
    }
}

pub(super) struct Halt;

impl<A: Behaviour> Message for Request<A> {
    type Result = ();
}

impl Message for Halt {
    type Result = ();
}

/// Who waits for a decision.
enum Waiter<A: Behaviour> {
    Nobody,
    Caller(oneshot::Sender<Answer<A>>),
    Job(A::Work),
}

impl<A: Behaviour> Shell<A> {
    pub fn new(node: Node, stream: StreamId, life: u64) -> Self {
        Self {
            node,
            stream,
            life,
            state: Arc::default(),
            local: A::Local::default(),
            unreadable: None,
            recent_commands: HashMap::new(),
            jobs: BTreeMap::new(),
            jobs_started: 0,
            alarm: None,
            used_lately: true,
            retired: false,
        }
    }

    fn actor(&mut self) -> Actor<'_, A> {
        Actor { node: &self.node, stream: &self.stream, state: &self.state, local: &mut self.local }
    }

    async fn load(node: Node, stream: StreamId) -> Result<(Committed<A>, HashMap<Id, Id>), Refusal> {
        let mut state = node.views().state::<A>(&stream)?;
        let mut commands = HashMap::new();
        for record in node.log().read_own_stream(&stream, state.head.revision).await? {
            if record.header.previous != state.head.hash {
                return Err(LogError::Damaged(format!("{stream} has a broken chain; run `deskhand log verify`")).into());
            }
            Arc::make_mut(&mut state).apply(&record).map_err(LogError::from)?;
            commands.extend(record.header.origin.command.map(|id| (id.key, id.content)));
        }
        Ok((state, commands))
    }

    fn has_carried_out(&self, command: Option<CommandId>) -> Result<bool, Refusal> {
        let Some(command) = command else { return Ok(false) };
        let recent = self.recent_commands.get(&command.key).copied();
        match if recent.is_some() { recent } else { self.node.views().command(&self.stream, command.key)? } {
            Some(content) if content != command.content => Err(Refusal::new(
                Code::IdempotencyKeyReused,
                "This Idempotency-Key was used for a different request. Use a new key for each request.",
            )),
            known => Ok(known.is_some()),
        }
    }

    fn handle_command(
        &mut self,
        command: Option<A::Command>,
        mut origin: Origin,
        waiter: Waiter<A>,
        ctx: &mut Context<Self>,
    ) {
        self.used_lately = true;
        let expected = origin.expected.take();
        let prepared = match self.unreadable.clone() {
            Some(refusal) => Err(refusal),
            None => self.has_carried_out(origin.command).and_then(|done| Ok((done, A::facts(&mut self.actor())?))),
        };
        match prepared {
            Ok((done, facts)) => self.decide(origin, waiter, ctx, |decision| {
                if let Some(command) = command.filter(|_| !done) {
                    expected.map_or(Ok(()), |expected| expected.check(decision.version(&command)))?;
                    A::decide(decision, command, &facts)?;
                }
                A::advance(decision, &facts);
                Ok(())
            }),
            Err(refusal) => self.conclude(Err(refusal), waiter, ctx),
        }
    }

    /// Runs the rule and appends its events, holding the mailbox until they are durable.
    fn decide(
        &mut self,
        mut origin: Origin,
        waiter: Waiter<A>,
        ctx: &mut Context<Self>,
        rule: impl FnOnce(&mut Decision<'_, A>) -> Result<(), Refusal>,
    ) {
        let at = self.node.clock().now();
        let folded = Arc::make_mut(&mut self.state);
        let expected = folded.head.clone();
        let revision = expected.revision + 1;
        let mut decision =
            Decision::new(&mut folded.state, Stamp { stream: &self.stream, revision, at, by: &origin.by });
        let outcome = rule(&mut decision);
        let events = decision.into_events();
        if events.is_empty() {
            // No guard checks an answer that stores nothing.
            if matches!(waiter, Waiter::Caller(_)) && self.is_behind_views() {
                return self.fail(Answer::Again, waiter, ctx);
            }
            return self.conclude(outcome.map(|()| events), waiter, ctx);
        }

        origin.correlation = self.state.correlation().or(origin.correlation);
        let command = origin.command;
        let header = Header {
            format: Record::FORMAT,
            stream: self.stream.clone(),
            revision,
            previous: expected.hash.clone(),
            nonce: format!("{:016x}{}", fastrand::u64(..), self.node.nonce_suffix()),
            at,
            origin,
            wake: self.state.wake(),
        };
        let record = match outcome.and_then(|()| Ok(Record::seal(header, &events).map_err(LogError::from)?)) {
            Ok(record) => record,
            Err(refusal) => return self.fail(Answer::Decided(Err(refusal)), waiter, ctx),
        };
        let mut head = record.head();
        let log = self.node.log().clone();
        let append = async move { log.append(&expected, record).await };
        ctx.wait(append.into_actor(self).map(move |appended, shell, ctx| match appended {
            Ok(sequence) => {
                head.position = deskhand_events::Position::new(sequence, events.len() - 1);
                Arc::make_mut(&mut shell.state).head = head;
                shell.recent_commands.extend(command.map(|id| (id.key, id.content)));
                if shell.node.runs(&shell.stream.project) {
                    return shell.conclude(Ok(events), waiter, ctx);
                }
                // The lease ran out meanwhile, as in a pause. The next owner may since have acknowledged a Stop.
                shell.stop(ctx);
                if let Waiter::Caller(caller) = waiter {
                    let _ = caller.send(Answer::Decided(Ok(shell.state.clone())));
                }
            }
            // Those who wait in the mailbox would only meet the same in a fresh actor, and never hear the cause.
            Err(LogError::Full) if matches!(waiter, Waiter::Nobody) => {
                (shell.state, shell.unreadable) = (Arc::default(), Some(LogError::Full.into()));
            }
            Err(LogError::Conflict) => shell.fail(Answer::Again, waiter, ctx),
            Err(error) => shell.fail(Answer::Decided(Err(error.into())), waiter, ctx),
        }));
    }

    /// Only another node's record can put it there.
    fn is_behind_views(&self) -> bool {
        self.node.views().state::<A>(&self.stream).is_ok_and(|shown| shown.head.revision > self.state.head.revision)
    }

    /// The state in memory is not that of the log, so the actor ends and a fresh one loads what is true.
    fn fail(&mut self, answer: Answer<A>, waiter: Waiter<A>, ctx: &mut Context<Self>) {
        match &answer {
            Answer::Decided(Err(refusal)) => tracing::error!(stream = %self.stream, "nothing was recorded: {refusal}"),
            Answer::Decided(Ok(_)) | Answer::Again => tracing::warn!(stream = %self.stream, "another node wrote first"),
        }
        self.stop(ctx);
        if let Waiter::Caller(caller) = waiter {
            let _ = caller.send(answer);
        }
    }

    fn stop(&mut self, ctx: &mut Context<Self>) {
        self.jobs.clear();
        self.node.registry().forget(&self.stream, self.life);
        ctx.terminate();
    }

    fn conclude(&mut self, outcome: Result<Vec<A::Event>, Refusal>, waiter: Waiter<A>, ctx: &mut Context<Self>) {
        let recorded = outcome.as_ref().is_ok_and(|events| !events.is_empty());
        let (events, refusal) = outcome.map_or_else(|refusal| (Vec::new(), Some(refusal)), |events| (events, None));
        A::decided(&mut self.actor(), events);
        let owed = self.state.owed();
        // It is kept to the end, so that a node that is shutting down never sees a gap between two effects.
        let mut finished = None;
        if let Waiter::Job(work) = &waiter {
            finished = self.jobs.remove(work);
            if let Some(refusal) = &refusal {
                tracing::warn!(stream = %self.stream, ?work, "the work will be tried again: {refusal}");
            }
            if let Some(job) = finished.as_ref().filter(|_| owed.contains(work)) {
                if A::is_effect(work) {
                    return self.stop(ctx);
                } else if !recorded {
                    self.retry(work, job, ctx);
                }
            }
        }
        self.reconcile(owed, ctx);
        drop(finished);
        if let Waiter::Caller(caller) = waiter {
            let _ = caller.send(Answer::Decided(refusal.map_or_else(|| Ok(self.state.clone()), Err)));
        }
    }

    /// actix can still deliver from the mailbox in the poll that stopped the actor.
    fn has_stopped(&self, ctx: &Context<Self>) -> bool {
        !ctx.state().alive()
    }

    fn retire_if_idle(&mut self, ctx: &mut Context<Self>) {
        // After a slow append, actix makes up for the missed ticks at once, even if the next append has just begun.
        if ctx.waiting() {
            return;
        }
        if self.unreadable.is_some() || (!std::mem::take(&mut self.used_lately) && self.jobs.is_empty()) {
            self.retired = self.unreadable.is_none();
            return self.stop(ctx);
        }
        // Whatever the projections have applied, they can answer for.
        let applied = |state: Committed<A>| state.head.revision == self.state.head.revision;
        if !self.recent_commands.is_empty() && self.node.views().state::<A>(&self.stream).is_ok_and(applied) {
            self.recent_commands = HashMap::new();
        }
    }
}

impl<A: Behaviour> actix::Actor for Shell<A> {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.run_interval(IDLE, Self::retire_if_idle);
        let load = Self::load(self.node.clone(), self.stream.clone());
        ctx.wait(load.into_actor(self).map(|loaded, shell, ctx| match loaded {
            Ok(loaded) => {
                (shell.state, shell.recent_commands) = loaded;
                shell.decide(Origin::default(), Waiter::Nobody, ctx, |decision| {
                    A::recover(decision);
                    Ok(())
                });
            }
            Err(refusal) => {
                tracing::error!(stream = %shell.stream, "the stream cannot be loaded: {refusal}");
                shell.unreadable = Some(refusal);
            }
        }));
    }
}

/// Also runs after a panic, which so takes down only this actor.
impl<A: Behaviour> Drop for Shell<A> {
    fn drop(&mut self) {
        self.node.registry().forget(&self.stream, self.life);
        if !self.retired {
            self.node.alarms().set(&self.stream, Some(self.node.clock().now() + RELOAD_AFTER_FAILURE));
        }
    }
}

impl<A: Behaviour> Handler<Request<A>> for Shell<A> {
    type Result = ();

    fn handle(&mut self, mut request: Request<A>, ctx: &mut Context<Self>) {
        if self.has_stopped(ctx) {
            return;
        }
        let waiter = request.caller.0.take().map_or(Waiter::Nobody, Waiter::Caller);
        self.handle_command(request.command, request.origin, waiter, ctx);
    }
}

impl<A: Behaviour> Handler<Halt> for Shell<A> {
    type Result = ();

    fn handle(&mut self, _: Halt, ctx: &mut Context<Self>) {
        self.retired = true;
        self.stop(ctx);
    }
}
