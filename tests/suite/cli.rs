//! The command line.

use std::fs::{self, File};

use deskhand_tests::*;

async fn run(server: &Server, line: &str) -> Output {
    server.cli(&line.split(' ').collect::<Vec<_>>()).await
}

#[tokio::test]
async fn the_exit_status_tells_a_refusal_from_bad_usage() {
    let mut server = Setup::default().start().await;
    assert_eq!(run(&server, "task give").await.code, Some(2));
    assert_eq!(run(&server, "agent set analyst").await.code, Some(2));
    let refused = run(&server, "agent show analyst --json").await;
    assert_eq!((refused.code, refused.stderr.contains("no agent analyst")), (Some(1), true));
    assert_eq!(serde_json::from_str::<Value>(&refused.stdout).unwrap()["code"], "not_found");
    assert!(run(&server, "completions bash").await.ok().contains("add-budget"));

    server.kill();
    let unreachable = run(&server, "task list").await;
    assert_eq!((unreachable.code, unreachable.stderr.contains("deskhand serve")), (Some(1), true));
}

#[tokio::test]
async fn a_workspace_can_be_set_up_from_the_command_line() {
    let server = Setup::default().start().await;
    fs::write(server.folder().join("role.txt"), "\u{feff}Research.\r\nBe brief.\r\n").unwrap();
    for line in [
        "project create desk",
        "-p desk agent set analyst --instructions-file role.txt --tool http_request=allow --spend-cap 5",
        "-p desk agent set analyst --tool write_file=ask --spend-cap none",
        "-p desk channel set team --members analyst",
        "-p desk channel set team --lead analyst",
        "-p desk member set editor editor",
        "-p desk file put role.txt notes/a#1.txt",
    ] {
        run(&server, line).await.ok();
    }
    let agent = run(&server, "-p desk agent show analyst --json").await.json();
    let tools = json!({"http_request": "allow", "write_file": "ask"});
    assert_eq!(
        json!([agent["instructions"], agent["tools"], agent["spend_cap"]]),
        json!(["Research.\nBe brief.", tools, null])
    );
    let channels = run(&server, "-p desk channel list").await.ok();
    assert_eq!(
        channels.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>(),
        ["team", "idle", "analyst", "analyst"]
    );
    assert_eq!(run(&server, "-p desk file get notes/a#1.txt").await.ok(), "\u{feff}Research.\r\nBe brief.\r\n");

    let token = run(&server, "token create editor").await.ok();
    assert_eq!(server.with_token(token.trim()).get("/v1/me").await.ok()["projects"][0]["role"], "editor");
}

#[tokio::test]
async fn watch_shows_a_card_takes_its_answer_and_ends_with_the_task() {
    let sink = Sink::start();
    let model = Provider::script([sink.call("POST", "/order"), finish("Sent \u{1b}[2Jit.")]);
    let server = Server::with(&model).allow(&sink).start().await;
    server.agent("analyst", json!({})).await;
    fs::write(server.folder().join("answers"), "approve\n").unwrap();

    let mut give = server.command(&["task", "give", "analyst", "Send the order.", "--budget", "500", "--watch"]);
    give.stdin(File::open(server.folder().join("answers")).unwrap());
    let watched = Output::of(give).await;
    assert!(watched.stderr.contains("http_request") && watched.stderr.contains("/order"), "{watched:?}");
    assert!(!format!("{}{}", watched.stdout, watched.stderr).contains('\u{1b}'), "a model cannot steer the terminal");
    let bar = watched.ok();
    assert!(bar.starts_with("Task done") && bar.contains("of 500 credits"), "{bar}");
    assert_eq!(sink.requests().len(), 1);
    assert!(run(&server, "task why analyst").await.ok().contains("http_request (ok)"));
}

#[tokio::test]
async fn a_task_is_controlled_by_its_agents_name() {
    let model = Provider::script([stall()]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let id = run(&server, "task give analyst Wait. --json").await.json()["id"].as_str().unwrap().to_owned();
    model.request(0).await;
    assert!(run(&server, "task edit analyst --budget 900 --preview").await.ok().contains("900"));
    assert_eq!(run(&server, "task show analyst --json").await.json()["credits"]["budget"], Value::Null);
    assert_eq!(run(&server, "task give analyst Another.").await.code, Some(1));
    run(&server, "task wait analyst --state paused,working").await.ok();
    assert_eq!(server.cli(&["task", "wait", "analyst", "--state", "paused, working"]).await.code, Some(2));
    assert!(run(&server, "task stop analyst").await.ok().starts_with("Stopped"));
    assert!(run(&server, "task stop analyst").await.ok().starts_with("Stopped"));
    assert!(run(&server, "audit task analyst").await.ok().contains(&id));
    assert!(run(&server, "task erase analyst --yes").await.stderr.contains("no task on its bar"));
    assert!(run(&server, "task list --state stopped").await.ok().contains(&id));
    assert!(run(&server, &format!("task wait {id}")).await.stderr.contains("ended as stopped"));
}

#[tokio::test]
async fn every_list_is_paged_and_so_can_be_printed() {
    let server = Setup::default().start().await;
    let document = server.get("/openapi.json").await.ok();
    for (path, item) in document["paths"].as_object().unwrap() {
        let answer = item["get"]["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].as_str();
        let schema = answer.and_then(|target| document.pointer(target.trim_start_matches('#')));
        if schema.is_some_and(|schema| schema["properties"]["items"].is_object()) {
            let parameters = item["get"]["parameters"].as_array().unwrap();
            assert!(parameters.iter().any(|parameter| parameter["name"] == "limit"), "{path}");
        }
    }
    assert_eq!(run(&server, "market feeds --json").await.json(), json!({"items": []}));
}

#[tokio::test]
async fn spend_is_reported_and_caps_are_set() {
    let model = Provider::script([finish("Done.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    server.give("agents/analyst", json!({"goal": "Finish."})).await.reaches("done").await;
    let report = run(&server, "spend --by agent,model --from 1970-01-01").await.ok();
    let words: Vec<_> = report.split_whitespace().take(8).collect();
    assert_eq!(words, ["AGENT", "MODEL", "CALLS", "CREDITS", "DOLLARS", "analyst", "default", "1"]);
    assert_eq!(run(&server, "spend --all-projects --from 1970-01-01 --csv").await.ok().lines().count(), 2);

    run(&server, "project set --monthly-cap 700").await.ok();
    assert!(run(&server, "caps").await.ok().lines().any(|line| line.contains("default") && line.contains("700")));
    run(&server, "automation set brief --agent analyst --goal Brief --every 1d").await.ok();
    for (given, limit) in [(" 50", json!(50)), ("", json!(50)), (" none", Value::Null)] {
        assert_eq!(run(&server, &format!("automation monthly-cap brief{given} --json")).await.json()["limit"], limit);
    }
}

#[tokio::test]
async fn json_is_printed_as_the_server_sent_it_even_if_this_version_cannot_read_it() {
    const BAR: &str = r#"{"state":"invented","zeta":1.10,"added":[123456789012345678901234567890]}"#;
    let newer = Stub::start(async |request: actix_web::HttpRequest, _| {
        let is_list = request.path().ends_with("/tasks");
        actix_web::HttpResponse::Ok().body(if is_list { format!(r#"{{"items":[{BAR}]}}"#) } else { BAR.into() })
    });
    let run = async |line: &str| {
        let mut command = deskhand();
        command.args(line.split(' ')).env("DESKHAND_URL", newer.url("")).env("DESKHAND_TOKEN", "any");
        Output::of(command).await
    };
    assert_eq!(run("task stop 00000000-0000-0000-0000-000000000001 --json").await.ok().trim_end(), BAR);
    assert_eq!(run("task list --json").await.ok().trim_end(), format!(r#"{{"items":[{BAR}]}}"#));
    let for_people = run("task list").await;
    assert!(for_people.code == Some(1) && for_people.stderr.contains("or --json"), "{}", for_people.stderr);
}
