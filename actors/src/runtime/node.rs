//! One running Deskhand: its log, its read models and its actors.

use std::{
    num::NonZero,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use actix::{Arbiter, ArbiterHandle};
use dashmap::DashSet;
use deskhand_events::{Header, Id, Kind, Name, Origin, Position, Refusal, StreamId, Wake};
use deskhand_io::Clock;
use deskhand_log::Log;
use deskhand_market::Market;
use deskhand_models::Models;
use deskhand_projections::Views;
pub use deskhand_projections::tasks::LiveText;
use deskhand_tools::Toolbox;
use futures_util::FutureExt;
use tokio::sync::{broadcast, oneshot, watch};

use super::{
    Behaviour, Committed, Letter, Placement,
    alarms::Alarms,
    kinds::Service,
    registry::Registry,
    shell::{Answer, Caller, Request},
};
use crate::task::{Proofreader, ToolLists};

/// How often a command is offered to a fresh actor or a new owner before the caller is told to try later.
const MAX_DELIVERIES: usize = 8;
/// A watcher that is this many pieces behind loses live text. It still gets each whole message from the log.
const LIVE_TEXT_BACKLOG: usize = 1024;
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub struct Parts {
    pub log: Arc<dyn Log>,
    pub views: Views,
    pub market: Market,
    pub clock: Clock,
    pub models: Models,
    pub toolbox: Toolbox,
    pub placement: Arc<dyn Placement>,
}

#[derive(Clone)]
pub struct Node(Arc<Inner>);

struct Inner {
    parts: Parts,
    registry: Registry,
    alarms: Alarms,
    tool_lists: ToolLists,
    proofreader: OnceLock<Box<dyn Proofreader>>,
    adopted: DashSet<Name>,
    draining: AtomicBool,
    effects_in_flight: watch::Sender<usize>,
    live_text: broadcast::Sender<Arc<LiveText>>,
    nonce_suffix: String,
}

impl Node {
    /// Starts the actors' threads. It must be called inside an actix system, and runs no project until it adopts one.
    pub fn start(parts: Parts) -> Self {
        // The log, the projector and HTTP have threads of their own.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self::start_on(parts, (0..cores.div_ceil(2)).map(|_| Arbiter::new().handle()).collect())
    }

    /// The same on threads that are there already, of which there must be at least one.
    pub fn start_on(parts: Parts, threads: Vec<ArbiterHandle>) -> Self {
        let first_thread = threads[0].clone();
        let node = Self(Arc::new(Inner {
            alarms: Alarms::new(parts.clock.clone()),
            parts,
            registry: Registry::new(threads),
            tool_lists: ToolLists::default(),
            proofreader: OnceLock::new(),
            adopted: DashSet::new(),
            draining: AtomicBool::new(false),
            effects_in_flight: watch::Sender::new(0),
            live_text: broadcast::Sender::new(LIVE_TEXT_BACKLOG),
            nonce_suffix: Id::fresh().to_string().split_off(24),
        }));
        first_thread.spawn(node.clone().ring_alarms());
        node
    }

    pub fn log(&self) -> &Arc<dyn Log> {
        &self.0.parts.log
    }

    pub fn views(&self) -> &Views {
        &self.0.parts.views
    }

    pub fn market(&self) -> &Market {
        &self.0.parts.market
    }

    pub fn clock(&self) -> &Clock {
        &self.0.parts.clock
    }

    pub fn models(&self) -> &Models {
        &self.0.parts.models
    }

    pub fn toolbox(&self) -> &Toolbox {
        &self.0.parts.toolbox
    }

    /// Replies as they stream in, from the tasks that this node runs.
    pub fn live_text(&self) -> &broadcast::Sender<Arc<LiveText>> {
        &self.0.live_text
    }

    /// Carries out a command on the node that runs its project. Once it returns, reads on this node show the result.
    pub async fn send<A: Behaviour>(
        &self,
        stream: &StreamId,
        command: A::Command,
        origin: Origin,
    ) -> Result<Committed<A>, Refusal> {
        self.route(stream, Some(command), origin).await
    }

    /// Has the actor look at the time and its facts again, and gives its present state.
    pub async fn wake<A: Behaviour>(&self, stream: &StreamId) -> Result<Committed<A>, Refusal> {
        self.route(stream, None, Origin::default()).await
    }

    async fn route<A: Behaviour>(
        &self,
        stream: &StreamId,
        command: Option<A::Command>,
        origin: Origin,
    ) -> Result<Committed<A>, Refusal> {
        for _ in 0..MAX_DELIVERIES {
            if self.runs(&stream.project) {
                if let Answer::Decided(decided) = self.ask::<A>(stream, command.clone(), origin.clone()).await? {
                    let state = decided?;
                    self.views().applied(state.head.position).await;
                    return Ok(state);
                }
                continue;
            }
            let command = command.as_ref().map(serde_json::value::to_raw_value).transpose().map_err(unreadable)?;
            let letter = Letter { stream: stream.clone(), command, origin: origin.clone() };
            if let Some(position) = self.0.parts.placement.forward(self, &letter).await? {
                self.views().applied(position).await;
                return Ok(self.views().state(stream)?);
            }
        }
        Err(Refusal::unavailable(format!("{stream} is changing hands. Try again in a moment.")))
    }

    async fn ask<A: Behaviour>(
        &self,
        stream: &StreamId,
        command: Option<A::Command>,
        origin: Origin,
    ) -> Result<Answer<A>, Refusal> {
        if !A::may_use_reserve(command.as_ref()) {
            self.log().disk().check()?;
        }
        let lock = match command.as_ref().and_then(|command| A::admit(self, stream, command, &origin)) {
            Some(admission) => Some(admission.await?),
            None => None,
        };
        let (address, place) = self.0.registry.reach::<A>(self, stream)?;
        let (caller, answer) = oneshot::channel();
        address.do_send(Request { command, origin, caller: Caller(Some(caller)), _place: place });
        drop(address);
        let answer = match lock {
            // The command is decided even if its sender leaves, so the lock must outlast the sender.
            Some(lock) => tokio::spawn(answer.inspect(move |_| drop(lock))).await.ok().and_then(Result::ok),
            None => answer.await.ok(),
        };
        answer.ok_or_else(|| Refusal::unavailable(format!("{stream} failed and is being reloaded. Try again.")))
    }

    /// Carries out a command that another node forwarded.
    pub async fn receive(&self, letter: Letter) -> Result<Position, Refusal> {
        (Service::for_kind(letter.stream.kind).deliver)(self.clone(), letter).await
    }

    pub(super) async fn open<A: Behaviour>(&self, letter: Letter) -> Result<Position, Refusal> {
        let command = letter.command.map(|raw| serde_json::from_str(raw.get())).transpose().map_err(unreadable)?;
        Ok(self.route::<A>(&letter.stream, command, letter.origin).await?.head.position)
    }

    pub fn runs(&self, project: &Name) -> bool {
        self.0.adopted.contains(project) && self.0.parts.placement.holds(project)
    }

    /// Starts running a project, or the workspace's own streams: whatever is owed there goes on.
    pub async fn adopt(&self, project: &Name) -> Result<(), Refusal> {
        self.views().caught_up().await?;
        let wakes = self.views().wakes(project).await?;
        if self.0.adopted.insert(project.clone()) {
            let now = self.clock().now();
            for (stream, wake) in wakes {
                // A task's back-off may have begun under a clock that ran ahead, and only the task can tell.
                let due = match wake {
                    Wake::At(time) if stream.kind != Kind::Task => time,
                    _ => now,
                };
                self.0.alarms.set(&stream, Some(due));
            }
        }
        Ok(())
    }

    /// Stops running a project at once. What was in flight is settled by its next owner.
    pub async fn abandon(&self, project: &Name) {
        self.0.adopted.remove(project);
        self.0.registry.halt(project).await;
    }

    /// Starts no more steps, and waits up to `grace` for the model calls and tools in flight to be recorded.
    pub async fn drain(&self, grace: Duration) {
        self.0.draining.store(true, Ordering::Relaxed);
        let mut effects = self.0.effects_in_flight.subscribe();
        let _ = tokio::time::timeout(grace, effects.wait_for(|count| *count == 0)).await;
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.0.draining.load(Ordering::Relaxed)
    }

    /// An append that was under way when its node lost a project can still be stored, after this node has adopted the
    /// project. Nobody else would take up the work that it leaves owed.
    pub async fn take_up_late_records(self) {
        let mut follower = self.views().follow(self.views().position().sequence());
        loop {
            let Ok(records) = follower.next().await else {
                tokio::time::sleep(RETRY_AFTER).await;
                continue;
            };
            for Header { stream, nonce, wake, .. } in records.iter().map(|record| &record.header) {
                let is_foreign = *wake != Wake::Never && !nonce.ends_with(self.nonce_suffix());
                if is_foreign && self.0.parts.placement.holds(&stream.project) {
                    self.0.alarms.set(stream, Some(self.clock().now()));
                }
            }
        }
    }

    async fn ring_alarms(self) {
        loop {
            let stream = self.0.alarms.next().await;
            // While the project is still being adopted, the letter waits for that.
            if !self.0.parts.placement.holds(&stream.project) {
                continue;
            }
            let node = self.clone();
            tokio::spawn(async move {
                let letter = Letter { stream: stream.clone(), command: None, origin: Origin::default() };
                if node.receive(letter).await.is_err_and(|refusal| refusal.is_transient()) {
                    node.0.alarms.set(&stream, Some(node.clock().now() + RETRY_AFTER));
                }
            });
        }
    }

    /// It needs the node, so it is given afterwards, as tools are.
    pub fn set_proofreader(&self, proofreader: impl Proofreader + 'static) {
        self.0.proofreader.get_or_init(|| Box::new(proofreader));
    }

    pub(crate) fn proofreader(&self) -> Option<&dyn Proofreader> {
        self.0.proofreader.get().map(Box::as_ref)
    }

    pub(crate) fn tool_lists(&self) -> &ToolLists {
        &self.0.tool_lists
    }

    pub(super) fn registry(&self) -> &Registry {
        &self.0.registry
    }

    pub(super) fn alarms(&self) -> &Alarms {
        &self.0.alarms
    }

    /// From the system's randomness, so that two nodes never share a nonce even if their generators agree.
    pub(super) fn nonce_suffix(&self) -> &str {
        &self.0.nonce_suffix
    }

    pub(super) fn effect_guard(&self) -> EffectGuard {
        self.count_effects(|count| count + 1);
        EffectGuard(self.clone())
    }

    /// Only the end of the last effect is worth waking anyone for.
    fn count_effects(&self, change: fn(usize) -> usize) {
        self.0.effects_in_flight.send_if_modified(|count| {
            *count = change(*count);
            *count == 0
        });
    }
}

/// Counts one model call or tool as in flight.
pub(super) struct EffectGuard(Node);

impl Drop for EffectGuard {
    fn drop(&mut self) {
        self.0.count_effects(|count| count - 1);
    }
}

fn unreadable(error: serde_json::Error) -> Refusal {
    Refusal::invalid(format!("A command cannot pass between nodes: {error}. Run the same version on every node."))
}
