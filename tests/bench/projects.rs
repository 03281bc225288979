//! Many projects on three nodes and one nats-server. Each has an agent, a daily schedule and a price trigger.

use std::time::{Duration, Instant};

use chrono::Utc;
use deskhand_tests::{Server, Setup, Value, json, nats::Nats};
use futures_util::future::join_all;

use crate::{
    desk::{for_each, read_times},
    model::{Model, goal},
    process::{cpu_in_all, kibibytes, percentiles, timed},
};

const COUNTS: [usize; 2] = [100, 1000];
const STEPS: usize = 10;
const REST: Duration = Duration::from_secs(10);

struct Cluster {
    nodes: Vec<Server>,
    nats: Nats,
    model: Model,
    projects: usize,
}

pub async fn many() {
    for projects in COUNTS {
        println!("{projects} projects:");
        let mut cluster = Cluster::start(projects).await;
        cluster.report("creating them", for_each(0..projects, async |project| cluster.create(project).await)).await;
        println!("  spread: {:?}", cluster.even_loads().await);
        cluster.rest().await;
        cluster.report("one price fires a task in each", cluster.fire()).await;
        cluster.report(&format!("a task of {STEPS} steps in each"), cluster.work(1)).await;
        let cap = async { drop(cluster.nodes[0].patch("/v1/workspace", json!({"monthly_cap": 1_000_000})).await.ok()) };
        cluster.report("setting the workspace's cap", cap).await;
        cluster.report("the same tasks under that cap", cluster.work(2)).await;
        println!("  peak memory: {}", cluster.memory("VmHWM"));
        for path in ["/v1/projects", "/v1/me", "/v1/inbox", "/v1/caps", "/v1/operations", "/v1/spend?by=project"] {
            println!("  {path:22} {}", read_times(&cluster.nodes[0], path).await);
        }
        cluster.lose_a_node().await;
    }
}

fn path(project: usize, rest: &str) -> String {
    format!("/v1/projects/p{project}{rest}")
}

/// The workspace's own streams count as a project.
fn load(node: &Value) -> usize {
    node["projects"].as_array().unwrap().len() + usize::from(node["workspace"] == true)
}

impl Cluster {
    async fn start(projects: usize) -> Self {
        let (nats, model, mut nodes) = (Nats::start(), Model::start(), Vec::new());
        for node in 0..3 {
            let setup = model.serving(Setup::default().log(&nats.url()));
            nodes.push(setup.config(format!("[cluster]\nname = '{node}'")).start().await);
        }
        Self { nodes, nats, model, projects }
    }

    /// Requests go round the nodes as through a load balancer, so most are forwarded.
    fn door(&self, project: usize) -> &Server {
        &self.nodes[project % self.nodes.len()]
    }

    fn pids(&self) -> Vec<u32> {
        self.nodes.iter().map(Server::pid).chain([self.nats.servers[0].pid()]).collect()
    }

    async fn report(&self, what: &str, work: impl Future<Output = ()>) {
        println!("  {what}: {}", timed(&self.pids(), work).await);
    }

    fn memory(&self, field: &str) -> String {
        let each = Vec::from_iter(self.pids().into_iter().map(|pid| kibibytes(pid, field) / 1024.0));
        format!("nodes {:.0?} MiB, NATS {:.0} MiB", &each[..3], each[3])
    }

    async fn create(&self, project: usize) {
        let condition = json!({"direction": "down", "percent": 5, "extended_hours": true});
        let trigger = json!({"source": "price_move", "ticker": "T", "condition": condition});
        let (goal, schedule) = (goal(project as u64, 1), json!({"every": "24h"}));
        for (rest, body) in [
            ("", json!({})),
            ("/agents/analyst", json!({"instructions": "Research."})),
            ("/automations/daily", json!({"agent": "analyst", "goal": goal, "schedule": schedule})),
            ("/automations/dip", json!({"agent": "analyst", "goal": goal, "trigger": trigger})),
        ] {
            self.door(project).put(&path(project, rest), body).await.ok();
        }
    }

    /// Waits until every project is claimed, and no node has two more than another.
    async fn even_loads(&self) -> Vec<usize> {
        let loads = |page: &Value| Vec::from_iter(page["items"].as_array().unwrap().iter().map(load));
        // `default` and the workspace are there too.
        let (all, nodes) = (self.projects + 2, self.nodes.len());
        let is_even = |page: &Value| {
            let loads = loads(page);
            loads.iter().sum::<usize>() == all && loads.iter().all(|load| (load * nodes).abs_diff(all) < nodes)
        };
        loads(&self.nodes[0].get_when("/v1/nodes", is_even).await)
    }

    async fn rest(&self) {
        let used = || Vec::from_iter(self.pids().into_iter().map(cpu_in_all));
        tokio::time::sleep(REST / 2).await;
        let before = used();
        tokio::time::sleep(REST).await;
        let share = |(now, before): (Duration, Duration)| 100.0 * (now - before).div_duration_f64(REST);
        let shares = Vec::from_iter(used().into_iter().zip(before).map(share));
        println!("  at rest, of one core: nodes {:.1?} %, NATS {:.1} %", &shares[..3], shares[3]);
        println!("  at rest: {}", self.memory("VmRSS"));
    }

    async fn fire(&self) {
        let mut endings = self.nodes[0].events("types=task_ended").await;
        let price = json!({"type": "price", "ticker": "T", "at": Utc::now(), "price": 90, "previous_close": 100});
        self.nodes[0].post("/v1/market/events", price).await.ok();
        for project in 0..self.projects {
            self.model.arrival(project as u64, 1).await;
            endings.next().await.unwrap();
        }
    }

    /// All are given before any is waited for.
    async fn work(&self, round: usize) {
        let give = async |project| {
            let goal = goal((round * self.projects + project) as u64, STEPS);
            let task = json!({"goal": goal, "budget": 200});
            self.door(project).post(&path(project, "/agents/analyst/tasks"), task).await.ok();
        };
        for_each(0..self.projects, give).await;
        let wait = async |project| {
            let (door, newest) = (self.door(project), path(project, "/tasks?limit=1"));
            let task = door.task(&door.items(&newest).await[0]["id"]);
            let bar = door.get(&format!("{}?wait=5m", task.path)).await.ok();
            assert_eq!(bar["state"], "done", "{bar}");
        };
        for_each(0..self.projects, wait).await;
    }

    /// Kills the node that runs the workspace, writes to each of its projects, and starts it again.
    async fn lose_a_node(&mut self) {
        let nodes = self.nodes[0].items("/v1/nodes").await;
        let victim = nodes.iter().find(|node| node["workspace"] == true).unwrap();
        let mut lost = self.nodes.remove(victim["name"].as_str().unwrap().parse().unwrap());
        lost.kill();
        let (killed, mut waits) = (Instant::now(), Vec::new());
        let write = async |(number, project): (usize, &Value)| {
            let path = format!("/v1/projects/{}/agents/second", project.as_str().unwrap());
            self.door(number).put(&path, json!({"instructions": "Research."})).await.ok();
            killed.elapsed()
        };
        let writes = join_all(victim["projects"].as_array().unwrap().iter().enumerate().map(write));
        self.report("SIGKILL, until each of its projects has taken a write", async { waits = writes.await }).await;
        println!("  those {} writes: {}", waits.len(), percentiles(waits));

        let started = Instant::now();
        lost.restart().await;
        println!("  its return, until it is ready: {:.2} s", started.elapsed().as_secs_f64());
        self.nodes.push(lost);
        self.report("then until it has its share", async { drop(self.even_loads().await) }).await;
    }
}
