//! The event stream.

use deskhand_tests::*;

fn defines(event: &Event, agent: &str) -> bool {
    event.data["stream"].as_str().is_some_and(|stream| stream.ends_with(&format!(".agent.{agent}")))
}

#[tokio::test]
async fn the_stream_resumes_after_any_event_with_none_missed_or_repeated() {
    let model = Provider::script([finish("Done.")]);
    let mut server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let task = server.give("agents/analyst", json!({"goal": "Finish."})).await;
    let ends = |event: &Event| event.data["type"] == "task_ended";
    let query = format!("task={}&text=false&after=0", task.id);
    let all = server.events(&query).await.through(ends).await;
    let revisions: Vec<_> = all.iter().map(|event| event.data["revision"].as_u64().unwrap()).collect();
    assert_eq!(revisions, (1..=all.len() as u64).collect::<Vec<_>>());

    server.restart().await;
    for (seen, last) in all[..all.len() - 1].iter().enumerate() {
        let request = server.request(Method::GET, &format!("/v1/events?{query}"));
        let mut resumed = Events::open(request.header("Last-Event-ID", last.id.as_ref().unwrap())).await;
        assert_eq!(resumed.through(ends).await, all[seen + 1..]);
    }
    server.get("/v1/events?after=999000000000").await.refused(409, "stale_cursor");
}

#[tokio::test]
async fn a_tasks_past_has_its_descendants_in_order_and_runs_on_into_what_follows() {
    let model = Provider::start(|request| match request.step {
        _ if request.is_from("analyst") => stall(),
        step @ ..20 => call("write_file", json!({"path": format!("{step}.md"), "content": "x"})),
        _ => finish("Done."),
    });
    let server = Server::start(&model).await;
    for agent in ["analyst", "helper", "other"] {
        server.agent(agent, json!({})).await;
    }
    let task = server.give("agents/analyst", json!({"goal": "Wait."})).await;
    let child = server.task(&task.post("children", json!({"agent": "helper", "brief": "Write."})).await.ok()["id"]);
    server.give("agents/other", json!({"goal": "Write."})).await.reaches("done").await;
    child.reaches("done").await;

    let mut own = server.events(&format!("task={}&text=false&after=0", task.id)).await;
    task.press("stop").await.ok();
    let is_of = |event: &Event, task: &Task| event.data["stream"] == format!("default.task.{}", task.id);
    let ends = |event: &Event| event.data["type"] == "task_ended" && is_of(event, &task);
    let mut expected = server.events("text=false&after=0").await.through(ends).await;
    expected.retain(|event| is_of(event, &task) || is_of(event, &child));
    assert!(expected.iter().filter(|event| is_of(event, &child)).count() > 40);
    assert_eq!(own.through(ends).await, expected);
}

#[tokio::test]
async fn a_reader_gets_only_the_types_that_it_names() {
    let model = Provider::script([say("I will write turn_started and task_ended."), finish("Done.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let mut events = server.events("types=task_ended,%20task_started").await;
    server.give("agents/analyst", json!({"goal": "Finish."})).await;
    let seen = events.through(|event| event.data["type"] == "task_ended").await;
    assert_eq!(seen.iter().map(|event| &event.data["type"]).collect::<Vec<_>>(), ["task_started", "task_ended"]);
    for types in ["task_end", "", "task_ended,"] {
        server.get(&format!("/v1/events?types={types}")).await.refused(422, "invalid");
    }
}

#[tokio::test]
async fn a_reader_sees_only_what_it_may_see_now() {
    let server = Setup::default().start().await;
    let viewer = server.person("viewer", "viewer").await;
    for project in ["secret", "later"] {
        server.put(&format!("/v1/projects/{project}"), json!({})).await.ok();
    }
    viewer.get("/v1/events?project=secret").await.refused(404, "not_found");
    let define = async |project: &str, agent: &str| {
        server.put(&format!("/v1/projects/{project}/agents/{agent}"), json!({"instructions": "x"})).await.ok()
    };
    let mut events = viewer.events("after=0").await;
    define("secret", "hidden").await;
    define("default", "shown").await;
    let seen = events.through(|event| defines(event, "shown")).await;
    assert!(seen.iter().all(|event| event.data["stream"].as_str().unwrap().starts_with("default.")), "{seen:?}");

    server.delete("members/viewer").await.ok();
    define("default", "too-late").await;
    server.put("/v1/projects/later/members/viewer", json!({"role": "viewer"})).await.ok();
    define("later", "last").await;
    assert!(!events.through(|event| defines(event, "last")).await.iter().any(|event| defines(event, "too-late")));

    server.post("/v1/people/viewer/deactivate", json!({})).await.ok();
    assert_eq!(events.next().await, None);

    let owners = server.events("after=0").await.through(|event| event.data["type"] == "token_issued").await;
    let issued = owners.last().unwrap().data["data"].as_object().unwrap();
    assert_eq!(issued.keys().collect::<Vec<_>>(), ["token"]);
}

#[tokio::test]
async fn a_reply_is_streamed_as_text_without_ids() {
    let model = Provider::script([say("Good morning to you.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let mut events = server.events("project=default").await;
    server.say("agents/analyst", "Hello.").await;
    let seen = events.through(|event| event.data["type"] == "call_settled").await;
    let pieces = || seen.iter().filter(|event| event.name == "text");
    assert_eq!(pieces().map(|piece| piece.data["text"].as_str().unwrap()).collect::<String>(), "Good morning to you.");
    assert!(pieces().all(|piece| piece.id.is_none()));
}
