//! The nodes of one run, what happens to them, and the requests that people send them.

use std::{
    cell::Cell,
    fmt::Display,
    rc::Rc,
    sync::{Arc, atomic::Ordering},
};

use chrono::TimeDelta;
use deskhand_events::{Id, StreamId, Time};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::{
    chance::Chance,
    host::Host,
    leases::{Leases, Life},
    ledger::Ledger,
    log::Storage,
    panics,
    people::{self, Wish},
};

/// Two long jumps of the clock reach the next day and month.
const START: &str = "2026-01-31T23:10:00Z";
const JUMP_SECONDS: [i64; 6] = [-30, 2, 2, 10, 10, 2000];
const LONGEST_TICK_MS: u64 = 60;
const PATIENCE_MS: u64 = 1500;
/// Longer than the clock is put back, and shorter than a member's time limit, which would hide that it hangs.
const CALM_MS: u64 = 200_000;

/// All that the nodes share, and that no crash touches.
pub struct Outside {
    pub chance: Chance,
    pub storage: Storage,
    pub leases: Mutex<Leases>,
    pub ledger: Mutex<Ledger>,
    pub context_tokens: u64,
    /// Each line with the number of records before it.
    story: Mutex<Vec<(u64, String)>>,
}

impl Outside {
    pub fn tell(&self, life: Life, what: impl Display) {
        self.story.lock().push((self.storage.end(), format!("{life:?} {what}")));
    }

    /// All that happened, in order. Nonces are left out, and so the hashes that cover them.
    pub fn trace(&self) -> Vec<String> {
        let (records, mut shown) = (self.storage.records.lock(), 0);
        let line = |(end, line): &(u64, String)| {
            if std::mem::replace(&mut shown, *end) == *end {
                return line.clone();
            }
            let record = &records[*end as usize - 1];
            let (header, text) = (&record.header, String::from_utf8_lossy(record.bytes()));
            let (origin, events) = (serde_json::json!(header.origin), text.split_once(r#""events":"#).unwrap().1);
            format!("{line} at {} in {}@{} {events} {origin}", header.at, header.stream, header.revision)
        };
        self.story.lock().iter().map(line).collect()
    }
}

struct Machine {
    host: Option<Host>,
    folder: TempDir,
    /// And when it ends.
    trouble: Option<(Trouble, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    Crashed,
    /// Past its lease.
    Frozen,
    /// From the log, past its lease. What it was about to append gets there afterwards.
    CutOff,
    /// It has lost its leases and runs on, so that two nodes think they own a project.
    Deluded,
}

/// It is sent again, under the same key and to any node, until it has an answer that stands.
struct Request {
    wish: Wish,
    key: Id,
    /// The ledger's moment when it was first sent.
    since: u64,
    due: u64,
    is_answered: Rc<Cell<bool>>,
}

pub struct World {
    pub outside: Arc<Outside>,
    machines: [Machine; 2],
    lives: usize,
    requests: Vec<Request>,
    elapsed_ms: u64,
    now: Time,
}

impl World {
    pub fn new(seed: u64) -> Self {
        panics::take();
        let chance = Chance::new(seed);
        let context_tokens = chance.pick(&[6000, 100_000]);
        let (storage, leases, ledger, story) = Default::default();
        let outside = Arc::new(Outside { chance, storage, leases, ledger, context_tokens, story });
        let machine = || Machine { host: None, folder: tempfile::tempdir().unwrap(), trouble: None };
        let (machines, now) = ([machine(), machine()], START.parse().unwrap());
        let mut world = Self { outside, machines, lives: 0, requests: Vec::new(), elapsed_ms: 0, now };
        world.request(Wish::SetUp);
        while !world.requests.is_empty() {
            assert!(world.elapsed_ms < CALM_MS, "the project was never set up");
            world.tick();
        }
        world
    }

    pub fn run_with_faults(&mut self, ms: u64) {
        let (outside, end) = (self.outside.clone(), self.elapsed_ms + ms);
        let chance = &outside.chance;
        chance.start_faults();
        while self.elapsed_ms < end {
            if chance.one_in(7) {
                let wish = people::any_wish(chance, &outside.ledger.lock());
                self.request(wish);
            }
            if chance.fault(25) {
                use Trouble::{Crashed, CutOff, Deluded, Frozen};
                self.strike(chance.pick(&[Crashed, Crashed, Frozen, CutOff, Deluded]));
            }
            if chance.one_in(100) {
                self.jump(TimeDelta::seconds(chance.pick(&JUMP_SECONDS)));
            }
            self.tick();
        }
        chance.stop_faults();
    }

    pub fn come_to_rest(&mut self) {
        let (outside, end) = (self.outside.clone(), self.elapsed_ms + CALM_MS);
        while !self.is_at_rest() {
            assert!(self.elapsed_ms < end, "work is still owed: {}", self.describe());
            if self.requests.is_empty() {
                let wish = people::needed_wish(&outside.chance, &outside.ledger.lock());
                wish.into_iter().for_each(|wish| self.request(wish));
            }
            self.tick();
        }
        let ledger = outside.ledger.lock();
        ledger.check_at_rest(self.now);
        self.running().for_each(|host| ledger.check_views(host.node.views()));
    }

    /// Of the project.
    pub fn owner(&self) -> &Host {
        let owner = self.outside.leases.lock().by_project[&people::project()].owner;
        self.running().find(|host| host.seat.life == owner).unwrap()
    }

    /// Runs `work` on the project's node, to its end.
    pub fn run(&mut self, work: impl Future<Output = ()> + 'static) {
        let (work, end) = (self.owner().spawn(work), self.elapsed_ms + CALM_MS);
        while !work.is_finished() {
            assert!(self.elapsed_ms < end, "the work hangs");
            self.tick();
        }
    }

    fn is_at_rest(&self) -> bool {
        let shows_all = |host: &Host| *host.node.views().progress().borrow() == self.outside.storage.end();
        self.requests.is_empty()
            && self.machines.iter().all(|machine| machine.trouble.is_none())
            && self.running().filter(|host| shows_all(host)).count() == self.machines.len()
            && self.outside.ledger.lock().unfinished().next().is_none()
    }

    fn describe(&self) -> String {
        let requests = self.requests.iter().map(|request| format!("no answer to {:?}", request.wish));
        Vec::from_iter(self.outside.ledger.lock().unfinished().chain(requests)).join("\n")
    }

    fn running(&self) -> impl Iterator<Item = &Host> {
        let awake = self.machines.iter().filter(|machine| !matches!(machine.trouble, Some((Trouble::Frozen, _))));
        awake.filter_map(|machine| machine.host.as_ref())
    }

    /// Each node runs for the same while, one after the other.
    fn tick(&mut self) {
        self.recover();
        self.move_leases();
        self.send_requests();
        let ms = self.outside.chance.within(1..LONGEST_TICK_MS);
        self.running().for_each(|host| host.run_for(ms));
        self.elapsed_ms += ms;
        self.now += TimeDelta::milliseconds(ms as i64);
        if panics::take() {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    fn strike(&mut self, trouble: Trouble) {
        let chance = &self.outside.chance;
        let machine = &mut self.machines[usize::from(chance.one_in(2))];
        let Some(host) = machine.host.as_ref().filter(|_| machine.trouble.is_none()) else { return };
        self.outside.tell(host.seat.life, format_args!("is {trouble:?}"));
        self.outside.ledger.lock().depose(host.seat.life);
        host.seat.ignores_leases.store(trouble == Trouble::Deluded, Ordering::Relaxed);
        host.log.is_cut_off.store(trouble == Trouble::CutOff, Ordering::Relaxed);
        machine.trouble = Some((trouble, self.elapsed_ms + chance.within(0..1500)));
        machine.host.take_if(|_| trouble == Trouble::Crashed);
    }

    fn recover(&mut self) {
        for machine in &mut self.machines {
            let is_over = machine.trouble.take_if(|(_, end)| *end <= self.elapsed_ms).is_some();
            match &machine.host {
                Some(host) if is_over => {
                    self.outside.tell(host.seat.life, "is well again");
                    self.outside.ledger.lock().reinstate(host.seat.life);
                    host.seat.ignores_leases.store(false, Ordering::Relaxed);
                    host.log.is_cut_off.store(false, Ordering::Relaxed);
                    host.set_clock(self.now);
                }
                None if machine.trouble.is_none() => {
                    self.lives += 1;
                    machine.host = Host::start(&self.outside, Life(self.lives), machine.folder.path(), self.now);
                }
                _ => {}
            }
        }
    }

    fn move_leases(&self) {
        let well = self.machines.iter().filter(|machine| machine.trouble.is_none());
        let well = Vec::from_iter(well.filter_map(|machine| Some(machine.host.as_ref()?.seat.life)));
        for project in [people::project(), StreamId::workspace_scope()] {
            let mut leases = self.outside.leases.lock();
            let is_free = leases.by_project.get(&project).is_none_or(|lease| !well.contains(&lease.owner));
            if is_free && !well.is_empty() && self.outside.chance.one_in(4) {
                let owner = self.outside.chance.pick(&well);
                self.outside.tell(owner, format_args!("gets {project}"));
                leases.grant(&project, owner);
            }
        }
    }

    /// Never back into a day that has ended: a cap counts only the period in which it is set.
    fn jump(&mut self, by: TimeDelta) {
        if by > TimeDelta::zero() || (self.now + by).date_naive() == self.now.date_naive() {
            self.now += by;
            self.running().for_each(|host| host.set_clock(self.now));
        }
    }

    pub fn request(&mut self, wish: Wish) {
        let (key, since) = (Id::derive(self.outside.chance.within(0..u64::MAX)), self.outside.ledger.lock().moment());
        self.requests.push(Request { wish, key, since, due: self.elapsed_ms, is_answered: Rc::default() });
    }

    fn send_requests(&mut self) {
        let mut requests = std::mem::take(&mut self.requests);
        requests.retain(|request| !request.is_answered.get());
        let (hosts, chance) = (Vec::from_iter(self.running()), &self.outside.chance);
        for request in requests.iter_mut().filter(|request| request.due <= self.elapsed_ms && !hosts.is_empty()) {
            request.due = self.elapsed_ms + if chance.fault(4) { 0 } else { PATIENCE_MS };
            let (host, outside) = (chance.pick(&hosts), self.outside.clone());
            let (node, life, is_answered) = (host.node.clone(), host.seat.life, request.is_answered.clone());
            let Request { key, since, .. } = *request;
            let wish = request.wish.clone();
            outside.tell(life, format_args!("is sent {key}: {wish:?}"));
            host.spawn(async move {
                let answer = wish.clone().send(&node, key).await;
                outside.tell(life, format_args!("answers {key}: {:?}", answer.as_ref().map_err(|it| it.code)));
                if let Ok(revision) = answer {
                    outside.ledger.lock().acknowledged(&wish, key, since, revision);
                }
                if !answer.is_err_and(|refusal| refusal.is_transient()) && !outside.chance.fault(8) {
                    is_answered.set(true);
                }
            });
        }
        self.requests = requests;
    }
}

/// With `DESKHAND_TRACE` set, a run prints all that happened, however it ends.
impl Drop for World {
    fn drop(&mut self) {
        if std::env::var_os("DESKHAND_TRACE").is_some() {
            println!("{}", self.outside.trace().join("\n"));
        }
    }
}
