//! Erasure and retention: afterwards a marker is nowhere, and all else is whole.

use std::{fs, path::Path};

use deskhand_events::BlobId;
use deskhand_tests::{nats::Nats, *};

use crate::{
    cluster::{load, nodes_when},
    data::restore,
    notices::{advance, hook, subscribe},
    sources::upload,
    tools::{Workbench, has},
};

const MARKER: &str = "zyzzogeton";
const ERASE: &str = "files/clients.csv?erase=true&reason=Uploaded+by+mistake";

fn holders(place: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(place) {
        return entries.flatten().flat_map(|entry| holders(&entry.path())).collect();
    }
    let holds = fs::read(place).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(MARKER));
    Vec::from_iter(holds.then(|| place.display().to_string()))
}

/// Also in a backup, which is restored so that its blobs are searched as they are.
async fn assert_gone(server: &Server, nats: Option<&Nats>) {
    let stores = nats.or(server.nats.as_ref()).into_iter().flat_map(|nats| &nats.servers).map(|it| it.store());
    assert_eq!(Vec::from_iter(stores.chain([server.data()]).flat_map(|place| holders(&place))), [""; 0]);
    server.cli(&["log", "verify"]).await.ok();
    server.cli(&["backup", "after.jsonl"]).await.ok();
    let restored = Setup::default().sqlite().prepare();
    restore(&server.folder().join("after.jsonl"), &restored, &[]).await.ok();
    assert_eq!(holders(&restored.data()), [""; 0]);
}

/// Long enough to be stored in chunks.
fn rows(name: &str, count: usize) -> String {
    (0..count).map(|number| format!("{name} {number},{}\n", number * 7919)).collect()
}

async fn done(bench: &Workbench, calls: impl IntoIterator<Item = Reply>) -> Task {
    let task = bench.give(calls).await;
    task.reaches("done").await;
    task
}

#[tokio::test]
async fn a_file_goes_with_every_version_and_all_that_read_it_and_the_rest_stays_whole() {
    nats::enrol();
    let sink = Sink::start();
    let bench = Workbench::start(json!({"tools": {"shell": "allow"}}), |setup| setup.allow(&sink)).await;
    let (server, public) = (&bench.server, rows("public", 9000));
    subscribe(server, json!({"to": hook(&sink, "/")})).await;
    for count in [3000, 3001] {
        upload(server, "clients.csv", format!("{public}{}", rows(MARKER, count))).await;
    }
    upload(server, "copy.csv", format!("{public}{}", rows(MARKER, 3000))).await;
    upload(server, "public.csv", public.clone()).await;
    let bystander =
        done(&bench, [call("list_files", json!({})), call("read_file", json!({"path": "public.csv"}))]).await;
    let scribble = call("write_file", json!({"path": "scratch/a.md", "content": MARKER}));
    let readers = [
        done(&bench, [call("read_file", json!({"path": "./clients.csv"})), scribble, finish(MARKER)]).await,
        done(&bench, [call("shell", json!({"command": "tail -n 2000 c*.csv"}))]).await,
        done(&bench, [call("search", json!({"query": MARKER}))]).await,
    ];
    readers[2].press("clear").await.ok();
    bench.queue([call("search_files", json!({"query": "geton 12,"})), say(format!("It lists {MARKER}."))]);
    server.say("agents/analyst", "Who is listed?").await;
    server.hears("agents/analyst", &format!("It lists {MARKER}.")).await;
    let quoting = done(&bench, []).await;
    let live = bench.give([call("read_file", json!({"path": "copy.csv"})), stall()]).await;
    server.get_when(&format!("{}/timeline", live.path), |page| page.to_string().contains("public 1,")).await;

    server.delete("files/copy.csv").await.ok();
    server.person("editor", "editor").await.delete(ERASE).await.refused(403, "forbidden");
    let preview = server.delete(&format!("{ERASE}&preview=true")).await.ok();
    assert_eq!(
        (&preview["files"], preview["tasks"].as_array().unwrap().len()),
        (&json!(["clients.csv", "copy.csv"]), 5)
    );
    assert_eq!(server.cli(&["file", "erase", "clients.csv"]).await.code, Some(2));
    assert!(!holders(&server.data()).is_empty());
    live.press("pause").await.ok();
    live.press("abort-turn").await;
    live.reaches("paused").await;
    let spent = server.get("/v1/spend").await.ok();

    let tombstone =
        server.cli(&["file", "erase", "clients.csv", "--yes", "--reason", "A mistake", "--json"]).await.json();
    assert_eq!([&tombstone["state"], &tombstone["by"], &tombstone["reason"]], ["done", "owner", "A mistake"]);
    assert_eq!((&tombstone["hashes"], server.items("erasures").await), (&preview["hashes"], vec![tombstone.clone()]));
    assert_gone(server, None).await;
    assert_eq!(server.get("/v1/spend").await.ok(), spent);
    assert_eq!(
        (server.get("files/clients.csv?version=1").await.status, server.get("files/public.csv").await.text),
        (404, public)
    );
    for task in readers.iter().chain([&live]) {
        assert_eq!(task.bar().await["goal"], "[erased]");
        task.post("continue", json!({"text": "Go on."})).await.refused(409, "wrong_state");
        server.get(&format!("{}/timeline", task.path)).await.ok();
    }
    assert_eq!([&bystander.bar().await["goal"], &quoting.bar().await["goal"]], ["Use the tools."; 2]);
    assert_eq!(server.get(&format!("search?q={MARKER}")).await.ok()["items"], json!([]));

    bench.queue([say("Nothing.")]);
    server.say("agents/analyst", "What do you recall?").await;
    server.hears("agents/analyst", "Nothing.").await;
    assert!(!bench.model.requests().pop().unwrap().mentions(MARKER));
    done(&bench, []).await;
}

#[tokio::test]
async fn a_teams_task_and_a_chat_are_erased_but_not_under_a_hold() {
    nats::enrol();
    let model = Provider::start(|request| match (request.is_from("lead"), request.step) {
        _ if !request.offers("finish") && !request.offers("assign") => say(MARKER),
        (true, 0) => call("assign", json!({"assignments": [{"member": "reader", "brief": MARKER}]})),
        (true, 1) => {
            call("review", json!({"verdicts": [{"member": "reader", "verdict": "accept", "feedback": MARKER}]}))
        }
        _ => finish(MARKER),
    });
    let server = Server::start(&model).await;
    for agent in ["lead", "reader"] {
        server.agent(agent, json!({})).await;
    }
    server.put("channels/desk", json!({"lead": "lead", "members": ["reader"]})).await.ok();
    server.say("channels/desk", &format!("/task Look into {MARKER}")).await;
    let task = server.task(&server.get_when("channels/desk/bar", |bar| bar["state"] == "done").await["id"]);
    server.say("agents/reader", &format!("What of {MARKER}?")).await;
    server.hears("agents/reader", MARKER).await;

    server.cli(&["retention", "--hold", "A dispute"]).await.ok();
    has(&server.cli(&["task", "erase", &task.id, "--yes"]).await.stderr, "on hold (A dispute)");
    server.cli(&["retention", "--lift-hold"]).await.ok();
    server.delete(&task.path).await.refused(422, "invalid");
    let spent = task.bar().await["credits"]["spent"].clone();
    let tombstone = server.cli(&["task", "erase", &task.id, "--yes", "--json"]).await.json();
    assert_eq!((tombstone["tasks"].as_array().unwrap().len(), &tombstone["credits"]), (2, &spent));
    server.cli(&["message", "erase", "reader", "--yes"]).await.ok();
    assert_gone(&server, None).await;
    assert_eq!(server.get(&format!("{}/audit", task.path)).await.ok()["record"]["task"]["is_erased"], true);
    server.give("channels/desk", json!({"goal": "Another"})).await.reaches("done").await;
}

#[tokio::test]
async fn a_note_that_rests_on_a_file_is_named_first_and_another_projects_copy_stays() {
    let server = Setup::default().start().await;
    let content = format!("{MARKER},1500\n");
    upload(&server, "clients.csv", content.clone()).await;
    server.put("/v1/projects/other", json!({})).await.ok();
    let others = "/v1/projects/other/files/theirs.csv";
    Answer::to(server.request(Method::PUT, others).body(content.clone())).await.ok();
    let body = r#"It holds {{ cell("clients.csv", "", "B1") }}."#;
    let note = server.post("notes", json!({"title": "Holdings", "body": body})).await.ok();

    let refusal = server.delete(ERASE).await;
    has(&refusal.text, note["id"].as_str().unwrap());
    refusal.refused(409, "cited");
    assert_eq!(server.delete(&format!("{ERASE}&despite_notes=true")).await.ok()["notes"], json!([note["id"]]));
    assert_eq!((server.get(others).await.text, server.items("notes").await.len()), (content, 1));
}

#[tokio::test]
async fn content_that_is_uploaded_elsewhere_while_it_is_erased_is_kept_once_it_is_acknowledged() {
    let (server, content) = (Setup::default().start().await, rows("client", 5000));
    upload(&server, "clients.csv", content.clone()).await;
    server.put("/v1/projects/other", json!({})).await.ok();
    let others = "/v1/projects/other/files/theirs.csv";
    let uploading = async {
        let is_scoped = |erasure: &Value| erasure["files"] == json!(["clients.csv"]);
        eventually("the erasure's scope", async || server.items("erasures").await.iter().any(is_scoped).then_some(()))
            .await;
        eventually("the upload", async || {
            let answer = Answer::to(server.request(Method::PUT, others).body(content.clone())).await;
            assert!(answer.status == 200 || answer.text.contains("is being erased"), "{}", answer.text);
            (answer.status == 200).then_some(())
        })
        .await;
    };
    let (erasure, ()) = tokio::join!(server.delete(ERASE), uploading);
    assert_eq!((&erasure.ok()["state"], server.get(others).await.text), (&json!("done"), content));
}

#[tokio::test]
async fn an_upload_that_waits_for_its_node_through_an_erasure_of_the_same_content_is_refused() {
    let (nats, content) = (Nats::start(), rows("client", 5000));
    let setup = Setup::default().log(&nats.url()).config("[cluster]\ntake_over = \"10m\"");
    let awake = setup.clone().start().await;
    for project in ["a", "b", "c", "d"] {
        awake.put(&format!("/v1/projects/{project}"), json!({})).await.ok();
    }
    // The first node carries out erasures, and at most one of the others runs the workspace.
    let others = [setup.clone().start().await, setup.start().await];
    let mut placed = Vec::new();
    for server in [&awake, &others[0], &others[1]] {
        let nodes = nodes_when(server, |nodes| nodes.iter().map(load).eq([2; 3])).await;
        let node = nodes.into_iter().find(|node| node["this_node"] == true).unwrap();
        placed.push((server, format!("/v1/projects/{}", node["projects"][0].as_str().unwrap()), node));
    }
    let (_, ours, _) = placed.remove(0);
    let (frozen, theirs, _) = placed.into_iter().find(|(.., node)| node["workspace"] != true).unwrap();
    let send =
        |project| Answer::to(awake.request(Method::PUT, &format!("{project}/files/clients.csv")).body(content.clone()));
    send(&ours).await.ok();

    frozen.signal("STOP");
    let (answer, ()) = tokio::join!(send(&theirs), async {
        awake.delete(&format!("{ours}/{ERASE}")).await.ok();
        frozen.signal("CONT");
    });
    has(&answer.text, "is being erased");
    send(&theirs).await.ok();
    assert_eq!(awake.get(&format!("{theirs}/files/clients.csv")).await.text, content);
}

#[tokio::test]
async fn a_crash_at_any_step_finishes_on_restart() {
    nats::enrol();
    for step in ["erasure_ordered", "task_erased", "erasure_scoped", "erasure_finished"] {
        let mut bench = Workbench::start(json!({}), |setup| setup).await;
        upload(&bench.server, "clients.csv", rows(MARKER, 5000)).await;
        done(&bench, [call("read_file", json!({"path": "clients.csv"}))]).await;
        let mut events = bench.server.events("").await;
        tokio::spawn(bench.server.request(Method::DELETE, ERASE).send());
        events.through(|event| event.data["type"] == step).await;
        bench.server.restart().await;
        bench.server.get_when("erasures", |page| page["items"][0]["state"] == "done").await;
        assert_gone(&bench.server, None).await;
    }
}

#[tokio::test]
async fn every_node_cleans_its_replica_even_one_that_was_down_and_a_new_one_joins() {
    let (nats, model) =
        (Nats::oldest(), Provider::script([call("read_file", json!({"path": "clients.csv"})), finish(MARKER)]));
    let setup = Server::with(&model).log(&nats.url());
    let (first, mut second) = (setup.clone().start().await, setup.clone().start().await);
    first.agent("analyst", json!({})).await;
    upload(&first, "clients.csv", rows(MARKER, 5000)).await;
    let task = first.give("agents/analyst", json!({"goal": "Read it."})).await;
    task.by(&second).reaches("done").await;
    has(&second.get("files/clients.csv").await.text, MARKER);
    second.terminate().await;

    first.delete(ERASE).await.ok();
    second.restart().await;
    for node in [&first, &second, &setup.start().await] {
        node.get_when("erasures", |page| page["items"][0]["state"] == "done").await;
        assert_gone(node, Some(&nats)).await;
        assert_eq!(task.by(node).bar().await["summary"], "[erased]");
    }
}

#[tokio::test]
async fn uploads_that_broke_off_came_twice_or_were_made_by_natss_own_client_go_too() {
    for nats in [Nats::start(), Nats::oldest()] {
        let server = Setup::default().log(&nats.url()).start().await;
        let options = deskhand_log::NatsOptions { url: nats.url(), ..Default::default() };
        let connection = deskhand_log::Nats::connect(&options).await.unwrap();
        let jetstream = &connection.jetstream;
        let [first, second] = [1, 2].map(|count| rows(MARKER, count));
        let pack = [first.as_bytes(), b"\0dh-pack", &[0; 8]].concat();
        let objects = jetstream.get_object_store("deskhand-blobs").await.unwrap();
        objects.put(BlobId::of(first.as_bytes()).as_str(), &mut first.as_bytes()).await.unwrap();
        for chunk in [second.clone().into_bytes(), pack] {
            let upload = format!("$O.deskhand-blobs.C.{}.broken", BlobId::of(&chunk));
            jetstream.publish(upload, chunk.into()).await.unwrap().await.unwrap();
        }
        let put = |key: &str, content: &str| {
            let request = server.request(Method::PUT, "files/clients.csv").header("idempotency-key", key);
            Answer::to(request.body(content.to_owned()))
        };
        put("first", &first).await.ok();
        assert_eq!(server.get("files/clients.csv").await.text, first);
        put("second", &second).await.ok();
        assert_eq!(objects.info(BlobId::of(second.as_bytes()).as_str()).await.unwrap().size, second.len());

        assert_eq!(server.delete(ERASE).await.ok()["state"], "done");
        put("second", &second).await;
        assert_gone(&server, Some(&nats)).await;
        upload(&server, "again.csv", second.clone()).await;
        assert_eq!(server.get("files/again.csv").await.text, second);
    }
}

#[tokio::test]
async fn ended_tasks_go_after_the_retention_period_and_not_by_default() {
    let bench = Workbench::start(json!({}), |setup| setup.flags(&["--test-clock"])).await;
    let (server, old) = (&bench.server, done(&bench, [finish(MARKER)]).await);
    advance(server, "400d").await;
    let recent = done(&bench, []).await;
    assert_eq!(
        (server.get("retention").await.ok(), &old.bar().await["summary"]),
        (json!({"days": null, "hold": null}), &json!(MARKER))
    );

    server.cli(&["retention", "--days", "365"]).await.ok();
    eventually("the old task to be erased", async || {
        advance(server, "6h").await;
        server.items("erasures").await.pop()
    })
    .await;
    let listed = server.get_when("erasures", |page| page["items"][0]["state"] == "done").await;
    assert_eq!((&listed["items"][0]["tasks"], &recent.bar().await["summary"]), (&json!([old.id]), &json!("Done.")));
    assert_gone(server, None).await;
}

#[tokio::test]
async fn a_later_firing_and_a_chat_lose_what_they_quoted_of_an_erased_task_and_no_more() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    let server = &bench.server;
    server
        .put("automations/brief", json!({"agent": "analyst", "goal": "Brief", "schedule": {"every": "24h"}}))
        .await
        .ok();
    let fire = async |summary: &str| {
        bench.queue([finish(summary)]);
        let task = server.task(&server.post("automations/brief/run", json!({})).await.ok()["task"]);
        task.reaches("done").await;
        task
    };
    let first = fire(&format!("Found {MARKER}.")).await;
    bench.queue([say("It went well.")]);
    server.say("agents/analyst", "How did it go?").await;
    server.hears("agents/analyst", "It went well.").await;
    let second = fire("Nothing new.").await;
    assert!(bench.model.requests()[1..].iter().all(|request| request.mentions(MARKER)));

    assert_eq!(server.delete(&format!("{}?erase=true", first.path)).await.ok()["tasks"], json!([first.id]));
    assert_gone(server, None).await;
    assert_eq!([&second.bar().await["goal"], &second.bar().await["summary"]], ["Brief", "Nothing new."]);
    server.hears("agents/analyst", "It went well.").await;
}
