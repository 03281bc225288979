//! A fresh server with the scripted model, and the work that the measures give it.

use std::{
    cell::Cell,
    ops::Range,
    time::{Duration, Instant},
};

use deskhand_tests::{Server, Setup, Value, json};
use futures_util::{StreamExt, stream};

use crate::{
    model::{self, Model},
    process,
};

/// How many requests set things up at once.
const SETTING_UP: usize = 64;

pub struct Desk {
    pub server: Server,
    pub model: Model,
    jobs: Cell<u64>,
}

/// What some work took.
pub struct Cost {
    pub count: usize,
    pub wall: Duration,
    /// Of Deskhand, and of its nats-server if it has one.
    pub cpu: Duration,
}

impl Cost {
    pub fn per_second(&self) -> f64 {
        self.count as f64 / self.wall.as_secs_f64()
    }

    pub fn cpu_each(&self) -> String {
        format!("{:.3} ms of CPU", process::milliseconds(self.cpu) / self.count as f64)
    }
}

pub async fn for_each(range: Range<usize>, each: impl AsyncFn(usize)) {
    stream::iter(range).for_each_concurrent(SETTING_UP, |number| each(number)).await;
}

/// Says how long a read takes, in nine tries.
pub async fn read_times(server: &Server, path: &str) -> String {
    let mut times = Vec::new();
    for _ in 0..9 {
        let started = Instant::now();
        server.get(path).await.ok();
        times.push(started.elapsed());
    }
    times.sort();
    format!("median {:.1} ms, slowest {:.1} ms", process::milliseconds(times[4]), process::milliseconds(times[8]))
}

/// Gives the median cost of each of two kinds of work. They take turns, so that the machine's drift meets both.
pub async fn in_turns(first: impl AsyncFn() -> Cost, second: impl AsyncFn() -> Cost) -> [Cost; 2] {
    const ROUNDS: usize = 5;

    let mut costs = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        costs[0].push(first().await);
        costs[1].push(second().await);
    }
    costs.map(|mut costs| {
        costs.sort_by_key(|cost| cost.cpu / cost.count as u32);
        costs.swap_remove(ROUNDS / 2)
    })
}

impl Desk {
    /// Its agents are `m0`, `m1` and so on.
    pub async fn with_agents(count: usize) -> Self {
        Self::start(Setup::default(), count).await
    }

    pub async fn start(setup: Setup, agents: usize) -> Self {
        let model = Model::start();
        let server = model.serving(setup).start().await;
        for_each(0..agents, async |agent| server.agent(&format!("m{agent}"), json!({})).await).await;
        Self { server, model, jobs: Cell::new(0) }
    }

    pub fn next_job(&self) -> u64 {
        self.jobs.replace(self.jobs.get() + 1) + 1
    }

    /// Gives a task with a budget, and waits until it is in `state`.
    pub async fn work(&self, session: &str, goal: String, state: &str) -> Value {
        let task = self.server.give(session, json!({"goal": goal, "budget": 100_000})).await;
        let bar = self.server.get(&format!("{}?until={state}&wait=5m", task.path)).await.ok();
        assert_eq!(bar["state"], state, "{bar}");
        bar
    }

    /// `work` gives how many things it did.
    pub async fn measure(&self, work: impl Future<Output = usize>) -> Cost {
        let nats = self.server.nats.iter().flat_map(|nats| &nats.servers).map(|server| server.pid());
        let cpu = || nats.clone().chain([self.server.pid()]).map(process::cpu).sum::<Duration>();
        let (started, before) = (Instant::now(), cpu());
        let count = work.await;
        Cost { count, wall: started.elapsed(), cpu: cpu().saturating_sub(before) }
    }

    /// Runs waves of `tasks` tasks at once for at least `seconds`, and counts their steps.
    pub async fn waves(&self, tasks: usize, steps: usize, seconds: u64) -> Cost {
        self.model.take_gaps();
        let run =
            async |agent| self.work(&format!("agents/m{agent}"), model::goal(self.next_job(), steps), "done").await;
        let work = async {
            let (started, mut count) = (Instant::now(), 0);
            while count == 0 || started.elapsed().as_secs() < seconds {
                count += futures_util::future::join_all((0..tasks).map(&run)).await.len() * steps;
            }
            count
        };
        self.measure(work).await
    }
}
