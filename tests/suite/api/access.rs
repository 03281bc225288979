//! Walks every route in the OpenAPI document as each kind of caller.

use deskhand_tests::*;

const NO_SUCH_ID: &str = "00000000-0000-7000-8000-000000000000";
const LADDER: [&str; 4] = ["viewer", "editor", "admin", "owner"];

struct Route {
    method: Method,
    pattern: String,
    access: String,
}

fn routes(document: &Value) -> Vec<Route> {
    let paths = document["paths"].as_object().unwrap().iter();
    let operations =
        paths.flat_map(|(pattern, item)| item.as_object().unwrap().iter().map(move |each| (pattern, each)));
    let route = |(pattern, (method, operation)): (&String, (&String, &Value))| Route {
        method: method.to_uppercase().parse().unwrap(),
        pattern: pattern.clone(),
        access: operation["x-access"].as_str().unwrap().into(),
    };
    operations.map(route).collect()
}

impl Route {
    fn is_in_project(&self) -> bool {
        self.pattern.starts_with("/v1/projects/{project}") || self.pattern.starts_with("/v1/tasks/{id}")
    }

    /// The unknown query parameter is refused only after the caller has been let in, so the walk changes nothing.
    async fn knock(&self, caller: &Api, task: &str) -> Answer {
        let fill = |segment: &'_ str| match segment {
            "{project}" => "default".to_owned(),
            "{id}" if self.pattern.starts_with("/v1/tasks/") => task.into(),
            _ if segment.starts_with('{') => NO_SUCH_ID.into(),
            _ => segment.into(),
        };
        let path = self.pattern.split('/').map(fill).collect::<Vec<_>>().join("/");
        Answer::to(caller.request(self.method.clone(), &format!("{path}?knock"))).await
    }
}

#[tokio::test]
async fn every_route_admits_exactly_the_callers_that_the_document_names() {
    let model = Provider::script([stall()]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Wait."})).await;
    let token =
        async |path: &str, body| server.with_token(server.post(path, body).await.ok()["token"].as_str().unwrap());
    let callers = [
        ("nobody", server.with_token("")),
        ("outsider", token("/v1/people/outsider/tokens", json!({})).await),
        ("viewer", server.person("viewer", "viewer").await),
        ("editor", server.person("editor", "editor").await),
        ("admin", server.person("admin", "admin").await),
        ("owner", server.with_token(OWNER_TOKEN)),
        ("read-only", token("/v1/people/owner/tokens", json!({"read_only": true})).await),
        ("capability", token(&format!("{}/tokens", task.path), json!({})).await),
    ];

    let routes = routes(&server.with_token("").get("/openapi.json").await.ok());
    assert!(routes.len() > 80, "only {} routes", routes.len());
    for route in &routes {
        let (access, what) = (route.access.as_str(), format!("{} {}", route.method, route.pattern));
        assert!(access != "anyone" || !route.pattern.starts_with("/v1/") || route.pattern.contains("slack"), "{what}");
        assert!(LADDER.contains(&access) || !route.is_in_project(), "{what} names no role");
        let rank = |role: &str| LADDER.iter().position(|step| *step == role);
        for (who, caller) in &callers {
            let refusal = match (*who, access) {
                (_, "anyone") => None,
                ("nobody", _) => Some(401),
                (_, "token") => None,
                // Only the owner may, until the configuration names other posters.
                _ if what == "POST /v1/market/events" => (*who != "owner").then_some(403),
                ("capability", _) => (!is_delegable(route)).then_some(403),
                ("read-only", _) if route.is_in_project() => (access != "viewer").then_some(403),
                ("read-only", _) => (route.method != Method::GET).then_some(403),
                (_, "person") => None,
                ("outsider", "owner") => Some(403),
                ("outsider", _) => Some(404),
                _ => (rank(who) < rank(access)).then_some(403),
            };
            let answer = route.knock(caller, &task.id).await;
            assert_eq!(answer.status, refusal.unwrap_or(422), "{what} as {who}: {}", answer.text);
            assert_eq!(answer.headers["content-type"], "application/problem+json", "{what}");
        }
    }
}

fn is_delegable(route: &Route) -> bool {
    let Some(rest) = route.pattern.strip_prefix("/v1/tasks/{id}") else { return false };
    route.method == Method::GET || matches!(rest, "/children" | "/messages" | "/cancel-tree")
}

#[tokio::test]
async fn the_routes_that_clients_depend_on_need_the_documented_roles() {
    let server = Setup::default().start().await;
    let routes = routes(&server.get("/openapi.json").await.ok());
    for (access, expected) in [
        ("anyone", "GET /healthz, GET /readyz, GET /openapi.json"),
        ("viewer", "GET S/messages, GET S/bar, GET P/tasks, GET T, GET T/why, GET P/files/{path}"),
        ("editor", "POST S/tasks, POST S/messages, POST P/inbox, PATCH T, POST T/cards, PUT P/files/{path}"),
        ("editor", "POST T/pause, POST T/resume, POST T/stop, POST T/clear, POST T/add-budget, POST T/choose"),
        ("admin", "PUT P/members/{name}, DELETE P/members/{name}, PUT S, DELETE S, PUT P/channels/{name}, PATCH P"),
        ("owner", "PATCH /v1/workspace, PUT P, POST /v1/people/{name}/deactivate"),
    ] {
        for route in expected.split(", ") {
            let long = route.replace(" S", " P/agents/{name}").replace(" P", " /v1/projects/{project}");
            let long = long.replace(" T", " /v1/tasks/{id}");
            let found = routes.iter().find(|found| format!("{} {}", found.method, found.pattern) == long);
            assert_eq!(found.map(|found| found.access.as_str()), Some(access), "{route}");
        }
    }
}

#[tokio::test]
async fn a_capability_token_works_in_its_subtree_and_never_answers_a_card() {
    let sink = Sink::start();
    let request = sink.call("POST", "/order");
    let model = Provider::start(move |asked| if asked.is_from("helper") { request.clone() } else { stall() });
    let server = Server::with(&model).allow(&sink).start().await;
    for agent in ["analyst", "helper", "other"] {
        server.agent(agent, json!({})).await;
    }
    let task = server.give("agents/analyst", json!({"goal": "Wait."})).await;
    let other = server.give("agents/other", json!({"goal": "Wait."})).await;
    let issue = async |capability| {
        let issued = task.post("tokens", json!({"capability": capability})).await.ok();
        server.with_token(issued["token"].as_str().unwrap())
    };
    let (agent, reader) = (issue(json!({"max_prompt": 20})).await, issue(json!({"commands": ["read"]})).await);

    let brief = |brief: &str| json!({"agent": "helper", "brief": brief});
    task.by(&reader).post("children", brief("Order.")).await.refused(403, "forbidden");
    assert!(task.by(&agent).post("children", brief(&"long ".repeat(5))).await.status >= 400);
    let child = agent.task(&task.by(&agent).post("children", brief("Order.")).await.ok()["id"]);
    let card = child.card().await;
    child.answer(&card, "approve").await.refused(403, "forbidden");
    child.post("messages", json!({"text": "approve"})).await.ok();
    assert_eq!(child.card().await["id"], card["id"]);
    agent.get(&other.path).await.refused(404, "not_found");
    assert_eq!(reader.items(&format!("{}/children", task.path)).await[0]["id"], child.id);

    child.by(&reader).press("cancel-tree").await.refused(403, "forbidden");
    for _ in 0..2 {
        assert_eq!(child.press("cancel-tree").await.ok()["state"], "stopped");
    }
    assert!(sink.requests().is_empty());

    server.patch("/v1/projects/default", json!({"delegation": false})).await.ok();
    assert!(matches!(task.by(&agent).post("children", brief("Again.")).await.status, 403 | 409));
    task.by(&agent).bar().await;
}
