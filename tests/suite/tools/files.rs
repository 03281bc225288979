//! The log as the file system: what agents see is what people see.

use super::*;

fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

/// A figure of the server's process, from the kernel.
fn measured(server: &Server, file: &str, name: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{}/{file}", server.pid())).unwrap();
    text.lines().find_map(|line| line.strip_prefix(name)).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

/// Gives each of so many new agents a task, and waits until all are done.
async fn all_work(server: &Server, gate: &Gate, count: usize) {
    let mut tasks = Vec::new();
    for number in 0..count {
        server.agent(&format!("a{number}"), json!({})).await;
        tasks.push(server.give(&format!("agents/a{number}"), json!({"goal": "Work.", "budget": 100_000})).await);
    }
    gate.reached_by(count).await;
    gate.open();
    for task in tasks {
        task.reaches("done").await;
    }
}

/// Has each agent of [`all_work`] make one call, all at the same moment.
fn one_call_each(gate: &Gate, reply: impl Fn(usize) -> Reply + Send + 'static) -> Provider {
    let gate = gate.clone();
    Provider::start(move |request| match (0..8).find(|number| request.is_from(&format!("a{number}"))) {
        Some(number) if request.results().is_empty() => reply(number).after(&gate),
        _ => finish("Done."),
    })
}

#[tokio::test]
async fn a_folder_on_disk_neither_stops_a_start_nor_brings_a_removed_file_back() {
    let mut bench = Workbench::start(allowing("shell"), |setup| setup).await;
    bench.upload("kept.md", "Kept").await;
    bench.upload("gone.md", "Gone").await;
    bench.server.delete("files/gone.md").await.ok();
    bench.server.kill();
    let left_by_0_1_0 = bench.server.data().join("files/default");
    assert!(!left_by_0_1_0.exists());
    fs::create_dir_all(left_by_0_1_0.join("kept.md/inside")).unwrap();
    fs::write(left_by_0_1_0.join("gone.md"), "Gone").unwrap();
    bench.server.restart().await;

    has(&bench.read("kept.md").await, "Kept");
    has(&bench.read("gone.md").await, "does not exist");
    has(&bench.shell("echo *").await, "\nkept.md scratch\n");
    assert!(left_by_0_1_0.join("kept.md").is_dir());
}

#[tokio::test]
async fn calls_of_one_reply_see_the_writes_before_them() {
    let bench = Workbench::start(allowing("shell"), |setup| setup).await;
    let reply = write("a.md", "one")
        .and_call("edit_file", json!({"path": "a.md", "old": "one", "new": "two"}))
        .and_call("read_file", json!({"path": "a.md"}))
        .and_call("list_files", json!({}))
        .and_call("shell", json!({"command": "tr a-z A-Z <a.md"}));
    let task = bench.give([reply]).await;
    task.reaches("done").await;
    let results = bench.model.requests().pop().unwrap().results().concat();
    for expected in ["\ntwo\n", "a.md (3 bytes)", "TWO"] {
        has(&results, expected);
    }
    let versions = bench.server.items("file-versions/a.md").await;
    assert!(versions.len() == 2 && versions.iter().all(|it| it["author"] == "analyst" && it["task"] == *task.id));
}

#[tokio::test]
async fn edits_by_several_agents_at_once_are_all_kept() {
    let gate = Gate::new();
    let edit = |n| call("edit_file", json!({"path": "a.md", "old": format!("{n}\n"), "new": format!("{n}!\n")}));
    let model = one_call_each(&gate, edit);
    let server = Server::start(&model).await;
    Answer::to(server.request(Method::PUT, "files/a.md").body("0\r\n1\r\n2\r\n3\r\n4\r\n5\r\n")).await.ok();
    all_work(&server, &gate, 6).await;
    assert_eq!(server.get("files/a.md").await.text, "0!\r\n1!\r\n2!\r\n3!\r\n4!\r\n5!\r\n");
}

#[tokio::test]
async fn of_agents_who_make_one_name_a_file_and_a_folder_at_once_only_one_does() {
    let gate = Gate::new();
    let model = one_call_each(&gate, |number| write(["a", "a/b", "a/b/c", "a/b/c/d"][number], "A"));
    let server = Server::start(&model).await;
    all_work(&server, &gate, 4).await;
    assert_eq!(server.items("files").await.len(), 1);
}

#[tokio::test]
async fn a_name_is_a_file_or_a_folder_and_a_refusal_changes_nothing() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    let paths = ["notes.md", "notes/a.md", "notes0"];
    for path in paths {
        bench.upload(path, "A").await;
    }
    for (path, why) in [("notes", "is not a plain file"), ("notes/a.md/b.md", "is a file, not a folder")] {
        has(&Answer::to(bench.server.request(Method::PUT, &format!("files/{path}")).body("B")).await.invalid(), why);
        has(&bench.calls([write(path, "B")]).await[0], why);
    }
    let keyed = || bench.server.request(Method::PUT, "files/notes/a.md").header("Idempotency-Key", "k");
    Answer::to(keyed().body("A")).await.ok();
    Answer::to(keyed().body("B")).await.refused(422, "idempotency_key_reused");
    assert_eq!(bench.paths().await, paths);
    has(&bench.read("notes/a.md").await, "\nA\n");
    has(&bench.read("notes").await, "not a plain file");
    has(&bench.call("list_files", json!({"path": "notes"})).await, ">\nnotes/a.md (1 bytes)\n\n<");
    bench.server.delete("files/notes/a.md").await.ok();
    bench.upload("notes", "B").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn eight_agents_that_read_large_files_at_once_take_turns_with_the_memory() {
    let gate = Gate::new();
    let model = one_call_each(&gate, |number| call("read_file", json!({"path": format!("{number}.csv")})));
    let mut server = Server::with(&model).config("context_tokens = 1000000").start().await;
    for number in 0..8 {
        let content = format!("{number},{}\n", "1".repeat(1021)).repeat(50 << 10);
        Answer::to(server.request(Method::PUT, &format!("files/{number}.csv")).body(content)).await.ok();
    }
    server.restart().await;
    all_work(&server, &gate, 8).await;
    assert_eq!(model.requests().iter().filter(|request| request.mentions("more bytes. To read on")).count(), 8);
    let peak_mib = measured(&server, "status", "VmHWM:") >> 10;
    println!("peak: {peak_mib} MiB");
    assert!(peak_mib < 400, "{peak_mib} MiB");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_part_of_a_long_output_costs_its_own_size() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    bench.upload("long.md", String::from_iter((0..1 << 20).map(|number| format!("{number:07}\n")))).await;
    let first = bench.read("long.md").await;
    let next: Value = first.rsplit_once("with ").unwrap().1.trim_end_matches('.').parse().unwrap();
    let part = |line: usize| call("read_output", json!({"id": next["id"], "offset": 8 * line}));
    bench.calls([part(1_048_000)]).await;

    let before = measured(&bench.server, "io", "rchar:");
    let [middle, end] = bench.calls([part(500_000), part(1_048_575)]).await;
    let read = measured(&bench.server, "io", "rchar:") - before;
    assert!(read < 4 << 20, "{read} bytes were read for two parts of 8 MiB");
    has(&middle, ">\n0500000\n");
    let (left, next) = middle.rsplit_once('\n').unwrap().1.split_once(" more bytes").unwrap();
    has(next, &format!("\"offset\":{}", (8 << 20) - left.parse::<usize>().unwrap()));
    assert!(end.ends_with(">\n1048575\n\n</data>"), "{end}");
}
