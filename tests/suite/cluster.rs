//! Several nodes on one JetStream. These tests use NATS whichever log the run is on.

use deskhand_tests::{nats::Nats, *};

/// So long that a test which needs a lease to run out would time out instead.
const NEVER: &str = "10m";
const QUICKLY: &str = "2s";

async fn node(nats: &Nats, model: &Provider, name: &str, take_over: &str) -> Server {
    let cluster = format!("[cluster]\nname = {name:?}\ntake_over = {take_over:?}\n[server]\ngrace = \"0s\"");
    Server::with(model).log(&nats.url()).config(cluster).start().await
}

pub async fn nodes_when(server: &Server, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    let nodes = server.get_when("/v1/nodes", |page| holds(page["items"].as_array().unwrap())).await;
    nodes["items"].as_array().unwrap().clone()
}

pub fn load(node: &Value) -> usize {
    node["projects"].as_array().unwrap().len() + usize::from(node["workspace"] == true)
}

/// A task whose tool call has reached the sink on the first node, and a second node that stands by.
struct MidEffect {
    first: Server,
    second: Server,
    task: Task,
    sink: Sink,
    gate: Gate,
    _model: Provider,
    _nats: Nats,
}

impl MidEffect {
    async fn start(take_over: &str) -> Self {
        let (nats, gate) = (Nats::start(), Gate::new());
        let sink = Sink::behind(&gate);
        let order = sink.call("POST", "/order");
        let model = Provider::start(
            move |request| if request.has_called("http_request") { finish("Sent.") } else { order.clone() },
        );
        let setup = Server::with(&model).allow(&sink).log(&nats.url());
        let setup = setup.config(format!("[cluster]\ntake_over = {take_over:?}\n[server]\ngrace = \"0s\""));
        let first = setup.clone().start().await;
        first.agent("analyst", json!({"tools": {"http_request": "allow"}})).await;
        let task = first.give("agents/analyst", json!({"goal": "Send it"})).await;
        gate.reached().await;
        let second = setup.start().await;
        Self { task: task.by(&second), first, second, sink, gate, _model: model, _nats: nats }
    }

    async fn ends_with_one_effect(&self) {
        self.task.reaches("done").await;
        assert_eq!(self.sink.requests().len(), 1);
        self.second.cli(&["log", "verify"]).await.ok();
    }
}

#[tokio::test]
async fn projects_spread_over_the_nodes_and_any_node_takes_any_request() {
    let (nats, model) = (Nats::start(), Provider::script([]));
    let first = node(&nats, &model, "first", "5s").await;
    for project in ["a", "b"] {
        first.put(&format!("/v1/projects/{project}"), json!({})).await.ok();
    }
    let second = node(&nats, &model, "second", "5s").await;
    for project in ["c", "d"] {
        second.put(&format!("/v1/projects/{project}"), json!({})).await.ok();
    }
    let nodes = nodes_when(&second, |nodes| nodes.iter().map(load).eq([3, 3])).await;
    assert!(nodes.iter().all(|node| node["this_node"] == (node["name"] == "second")));

    let token = second.post("/v1/people/editor/tokens", json!({})).await.ok()["token"].clone();
    for project in ["a", "b", "c", "d", "default"] {
        for (server, role) in [(&first, "viewer"), (&second, "editor")] {
            let members = format!("/v1/projects/{project}/members");
            server.put(&format!("{members}/editor"), json!({"role": role})).await.ok();
            let seen = server.with_token(token.as_str().unwrap()).items(&members).await;
            assert!(seen.iter().any(|member| member["role"] == role), "{project}: {seen:?}");
        }
    }
    assert!(first.cli(&["nodes"]).await.ok().contains("second"));
}

#[tokio::test]
async fn commands_that_wait_behind_a_slow_append_are_all_carried_out() {
    let (nats, model) = (Nats::start(), Provider::script([]));
    let server = node(&nats, &model, "only", NEVER).await;
    let signal = |name: &str| {
        let kill = format!("kill -{name} {}", nats.servers[0].pid());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    };
    signal("STOP");
    let create = async |number| server.put(&format!("/v1/projects/p{number}"), json!({})).await.ok();
    let stall = async {
        // Longer than an idle actor stays in memory.
        tokio::time::sleep(std::time::Duration::from_millis(1600)).await;
        signal("CONT");
    };
    tokio::join!(futures_util::future::join_all((0..4).map(create)), stall);
    assert_eq!(server.items("/v1/projects").await.len(), 5);
}

#[tokio::test]
async fn an_upload_through_any_node_is_checked_by_the_one_that_runs_the_project() {
    let (nats, model) = (Nats::start(), Provider::script([]));
    let servers = [node(&nats, &model, "first", NEVER).await, node(&nats, &model, "second", NEVER).await];
    let nodes = nodes_when(&servers[0], |nodes| nodes.iter().map(load).eq([1, 1])).await;
    let runs_it = nodes.iter().any(|node| node["name"] == "second" && node["projects"] == json!(["default"]));
    let (runner, other) = (&servers[usize::from(runs_it)], &servers[usize::from(!runs_it)]);
    let upload = async |server: &Server, path| Answer::to(server.request(Method::PUT, path).body("Sent")).await;

    upload(other, "files/a.md").await.ok();
    assert_eq!(runner.get("files/a.md").await.text, "Sent");
    upload(runner, "files/notes/b.md").await.ok();
    assert!(upload(other, "files/notes").await.invalid().contains("not a folder"));
    other.delete("files/a.md").await.ok();
    assert_eq!((runner.get("files/a.md").await.status, other.items("files").await.len()), (404, 1));
}

#[tokio::test]
async fn what_runs_once_runs_on_one_node_and_moves_when_it_stops() {
    let (nats, model) = (Nats::start(), Provider::script([]));
    let mut first = node(&nats, &model, "first", NEVER).await;
    let singletons = nodes_when(&first, |nodes| nodes[0]["singletons"] != json!([])).await[0]["singletons"].clone();
    let second = node(&nats, &model, "second", NEVER).await;
    let nodes = nodes_when(&second, |nodes| nodes.len() == 2).await;
    let on_second = &nodes.iter().find(|node| node["name"] == "second").unwrap()["singletons"];
    assert!(!on_second.as_array().unwrap().contains(&singletons[0]));
    first.terminate().await;
    nodes_when(&second, |nodes| {
        nodes.len() == 1 && nodes[0]["singletons"].as_array().unwrap().contains(&singletons[0])
    })
    .await;
}

#[tokio::test]
async fn a_dead_nodes_task_goes_on_elsewhere_without_repeating_its_effect() {
    let mut cluster = MidEffect::start(QUICKLY).await;
    cluster.first.kill();
    // This waits for the take-over rather than failing.
    cluster.second.agent("other", json!({})).await;
    cluster.ends_with_one_effect().await;
}

#[tokio::test]
async fn sigterm_hands_over_without_waiting_for_the_lease() {
    let mut cluster = MidEffect::start(NEVER).await;
    assert_eq!(cluster.first.terminate().await, Some(0));
    cluster.ends_with_one_effect().await;
}

#[tokio::test]
async fn a_node_that_wakes_past_its_lease_changes_nothing_and_joins_again() {
    let cluster = MidEffect::start(QUICKLY).await;
    cluster.first.signal("STOP");
    let done = cluster.task.reaches("done").await;
    cluster.gate.open();
    cluster.first.signal("CONT");
    nodes_when(&cluster.second, |nodes| nodes.len() == 2).await;
    cluster.first.agent("other", json!({})).await;
    assert_eq!(cluster.task.by(&cluster.first).bar().await["credits"], done["credits"]);
    cluster.ends_with_one_effect().await;
}

#[tokio::test]
async fn a_killed_node_takes_its_projects_back_at_once_and_rides_out_a_restart_of_nats() {
    let (mut nats, model) = (Nats::start(), Provider::script([]));
    let mut server = node(&nats, &model, "only", NEVER).await;
    server.restart().await;
    server.put("/v1/projects/after-kill", json!({})).await.ok();
    nats.servers[0].kill();
    eventually("the node to be unready", async || (server.get("/readyz").await.status == 503).then_some(())).await;
    nats.servers[0].restart();
    server.put("/v1/projects/after-nats", json!({})).await.ok();
    nodes_when(&server, |nodes| nodes.iter().map(load).eq([4])).await;
}

#[tokio::test]
async fn a_write_takes_account_of_what_another_node_has_just_acknowledged() {
    let (nats, model) = (Nats::start(), Provider::start(|_| say("Hello.")));
    let (first, second) = (node(&nats, &model, "first", NEVER).await, node(&nats, &model, "second", NEVER).await);
    // The node that is frozen must not be the one that runs the project.
    let nodes = nodes_when(&first, |nodes| nodes.iter().all(|node| load(node) == 1)).await;
    let runs_it = nodes.iter().any(|node| node["name"] == "first" && node["projects"] == json!(["default"]));
    let (first, second) = if runs_it { (first, second) } else { (second, first) };
    for round in 0..5 {
        let agent = format!("agents/new-{round}");
        second.signal("STOP");
        first.put(&agent, json!({"instructions": "Answer."})).await.ok();
        let wake = async {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            second.signal("CONT");
        };
        tokio::join!(second.say(&agent, "Anyone there?"), wake);
        first.hears(&agent, "Hello.").await;
    }
}

#[tokio::test]
async fn a_node_that_has_run_before_waits_for_nats_to_come_back() {
    let (mut nats, model) = (Nats::start(), Provider::script([]));
    let mut server = node(&nats, &model, "only", NEVER).await;
    server.kill();
    nats.servers[0].kill();
    let errors = server.folder().join("stderr");
    let bring_back = async {
        until("the node to wait", || std::fs::read_to_string(&errors).unwrap().contains("waiting for NATS")).await;
        nats.servers[0].restart();
    };
    tokio::join!(server.restart(), bring_back);
    server.put("/v1/projects/afterwards", json!({})).await.ok();
}

#[tokio::test]
async fn nodes_go_on_when_any_server_of_a_nats_cluster_is_lost() {
    let (mut nats, model) = (Nats::cluster(), Provider::script([]));
    let nodes = [node(&nats, &model, "first", "10s").await, node(&nats, &model, "second", "10s").await];
    for lost in 0..3 {
        nats.servers[lost].kill();
        for (number, node) in nodes.iter().enumerate() {
            let project = format!("/v1/projects/p{lost}{number}");
            eventually("a write", async || (node.put(&project, json!({})).await.status < 300).then_some(())).await;
        }
        nats.servers[lost].restart();
    }
    for node in &nodes {
        node.cli(&["log", "verify"]).await.ok();
        node.get_when("/v1/projects", |page| page["items"].as_array().unwrap().len() == 7).await;
    }
}
