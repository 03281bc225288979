//! Stands in for the cluster: who runs what, and the letters between nodes, which come late, twice or not at all.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use deskhand_actors::{Letter, Node, Placement};
use deskhand_events::{CommandId, Name, Position, Refusal};
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};

use crate::world::Outside;

const BEAT: Duration = Duration::from_millis(100);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_TRIES: usize = 8;
/// Paused time stands still for as long as a node is busy, so a loop that never waits would hang the run.
const MAX_LOOKS_IN_BEAT: usize = 2000;

/// A node from its start to its crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Life(pub usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lease {
    pub owner: Life,
    term: u64,
}

type Envelope = (Letter, mpsc::UnboundedSender<Result<Position, Refusal>>);

#[derive(Default)]
pub struct Leases {
    pub by_project: BTreeMap<Name, Lease>,
    letter_boxes: BTreeMap<Life, mpsc::UnboundedSender<Envelope>>,
}

impl Leases {
    pub fn grant(&mut self, project: &Name, owner: Life) {
        let term = self.by_project.get(project).map_or(0, |lease| lease.term + 1);
        self.by_project.insert(project.clone(), Lease { owner, term });
    }
}

/// One life's part in the cluster.
pub struct Seat {
    outside: Arc<Outside>,
    pub life: Life,
    running: Mutex<BTreeMap<Name, Lease>>,
    /// It goes on with what it runs, whoever has the lease now.
    pub ignores_leases: AtomicBool,
    /// Each command makes one.
    looks_since_beat: AtomicUsize,
}

impl Seat {
    pub fn new(outside: Arc<Outside>, life: Life) -> Self {
        let (running, ignores_leases, looks_since_beat) = Default::default();
        Self { outside, life, running, ignores_leases, looks_since_beat }
    }

    fn lease_on(&self, project: &Name) -> Option<Lease> {
        self.outside.leases.lock().by_project.get(project).copied()
    }

    /// Makes what the node runs agree with the leases.
    pub async fn keep(self: Arc<Self>, node: Node) {
        loop {
            let leases = self.outside.leases.lock().by_project.clone();
            for (project, lease) in leases {
                if self.holds(&project) {
                    continue;
                }
                if self.running.lock().remove(&project).is_some() {
                    node.abandon(&project).await;
                } else if lease.owner == self.life {
                    self.running.lock().insert(project.clone(), lease);
                    if node.adopt(&project).await.is_err() {
                        self.running.lock().remove(&project);
                    }
                }
            }
            sleep(BEAT).await;
            self.looks_since_beat.store(0, Ordering::Relaxed);
        }
    }

    pub async fn take_letters(self: Arc<Self>, node: Node) {
        let (letter_box, mut letters) = mpsc::unbounded_channel();
        self.outside.leases.lock().letter_boxes.insert(self.life, letter_box);
        while let Some((letter, answers)) = letters.recv().await {
            let (node, outside) = (node.clone(), self.outside.clone());
            tokio::spawn(async move {
                outside.chance.delay(10).await;
                if node.runs(&letter.stream.project) {
                    let answer = node.receive(letter).await;
                    if !outside.chance.fault(20) {
                        answers.send(answer).ok();
                    }
                }
            });
        }
    }
}

#[async_trait]
impl Placement for Seat {
    fn holds(&self, project: &Name) -> bool {
        assert!(self.looks_since_beat.fetch_add(1, Ordering::Relaxed) < MAX_LOOKS_IN_BEAT, "a node spins");
        let held = self.running.lock().get(project).copied();
        held.is_some() && (held == self.lease_on(project) || self.ignores_leases.load(Ordering::Relaxed))
    }

    async fn forward(&self, node: &Node, letter: &Letter) -> Result<Option<Position>, Refusal> {
        let (chance, project) = (&self.outside.chance, &letter.stream.project);
        let id = letter.origin.command.unwrap_or_else(|| CommandId::derive(chance.within(0..u64::MAX)));
        let copy = || Letter {
            stream: letter.stream.clone(),
            command: letter.command.clone(),
            origin: letter.origin.clone().once(id),
        };
        let (answer_box, mut answers) = mpsc::unbounded_channel();
        let mut was_sent = false;
        for _ in 0..MAX_TRIES {
            if node.runs(project) {
                return if was_sent { node.receive(copy()).await.map(Some) } else { Ok(None) };
            }
            let owner = self.lease_on(project).map(|lease| lease.owner).filter(|owner| *owner != self.life);
            let letter_box = owner.and_then(|owner| self.outside.leases.lock().letter_boxes.get(&owner).cloned());
            let Some(letter_box) = letter_box else {
                sleep(BEAT).await;
                continue;
            };
            for _ in 0..if chance.fault(12) { 2 } else { 1 } {
                was_sent |= letter_box.send((copy(), answer_box.clone())).is_ok();
            }
            if let Ok(Some(answer)) = timeout(ANSWER_TIMEOUT, answers.recv()).await {
                return answer.map(Some);
            }
        }
        Err(Refusal::unavailable(format!("No node answers for the project {project}.")))
    }

    fn lease(&self, name: &str) -> watch::Receiver<bool> {
        unreachable!("only the gateway runs singletons such as {name}")
    }
}
