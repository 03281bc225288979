//! What a command's changes do to the project, and what bounds a command.

use super::*;

const UNSAVED: &str = "None of the command's changes to the project were saved";

fn shell(command: &str) -> Reply {
    call("shell", json!({"command": command}))
}

impl Workbench {
    /// Starts a task whose command has run, and waits to exit.
    async fn held(&self, command: &str) -> Task {
        let wait = "touch scratch/ran; until [ -e scratch/go ]; do sleep 0.05; done";
        let task = self.give([shell(&format!("{command}; {wait}"))]).await;
        until("the command to run", || self.scratch(&task).join("ran").exists()).await;
        task
    }

    /// Lets the command exit, and gives its result.
    async fn release(&self, task: &Task) -> String {
        fs::write(self.scratch(task).join("go"), "").unwrap();
        task.reaches("done").await;
        self.model.requests().pop().unwrap().results().last().unwrap().to_string()
    }

    async fn nothing_is_staged(&self) {
        let staging = self.server.data().join("staging");
        until("the copy to be removed", || fs::read_dir(&staging).unwrap().next().is_none()).await;
    }
}

#[tokio::test]
async fn a_command_that_stop_or_a_crash_cuts_short_changes_nothing_for_anybody() {
    let mut bench = Workbench::start(allowing("shell"), |setup| setup).await;
    bench.upload("a", "Kept").await;
    for crashes in [false, true] {
        let task = bench.held("rm a; mkdir a; echo B >a/b; echo C >c").await;
        if !crashes {
            task.press("stop").await.ok();
            bench.nothing_is_staged().await;
        }
        bench.server.restart().await;
        task.reaches(if crashes { "done" } else { "stopped" }).await;
        bench.nothing_is_staged().await;
        assert_eq!(bench.paths().await, ["a"]);
        has(&bench.call("list_files", json!({})).await, ">\na (4 bytes)\n\n<");
        has(&bench.shell("echo *; cat a").await, "a scratch\nKept");
    }
}

#[tokio::test]
async fn a_command_undoes_nothing_that_was_done_while_it_ran() {
    let bench = Workbench::start(allowing("shell"), |setup| setup).await;
    for path in ["touched", "removed"] {
        bench.upload(path, "Old").await;
    }
    let task = bench.held("touch touched; echo Mine >mine").await;
    for path in ["touched", "new"] {
        bench.upload(path, "Theirs").await;
    }
    bench.server.delete("files/removed").await.ok();
    lacks(&bench.release(&task).await, UNSAVED);
    assert_eq!(bench.paths().await, ["mine", "new", "touched"]);
    assert_eq!(bench.server.get("files/touched").await.text, "Theirs");
    assert_eq!(task.bar().await["files"], json!(["mine"]));

    for (command, path) in
        [("echo A >new", "new"), ("mv new moved", "new"), ("echo A >x", "x/y"), ("mkdir z; echo A >z/a", "z")]
    {
        let task = bench.held(&format!("echo Also >also; {command}")).await;
        bench.upload(path, command).await;
        let result = bench.release(&task).await;
        has(&result, &format!("{UNSAVED}. Someone else changed"));
        assert_eq!(bench.server.get(&format!("files/{path}")).await.text, command);
    }
    assert_eq!(bench.paths().await, ["mine", "new", "touched", "x/y", "z"]);
}

#[tokio::test]
async fn a_command_is_saved_whole_or_not_at_all() {
    let bench = Workbench::start(allowing("shell"), |setup| setup).await;
    bench.shell("mkdir old; for n in $(seq 1200); do echo $((n % 7)) >old/$n; done").await;
    lacks(&bench.shell("mv old new").await, UNSAVED);
    let summary = "echo *; ls new | wc -l; cat new/1200";
    has(&bench.shell(summary).await, "new scratch\n1200\n3");

    for (command, why) in [
        ("mv new a; cp -r a b; cp -r a c; cp -r a d", "One command can save"),
        ("rm new/1; truncate -s 65M large", "large is larger than 64 MiB"),
        (r"mv new 'back\slash'", "is not a path that a project can have"),
    ] {
        let result = bench.shell(command).await;
        has(&result, UNSAVED);
        has(&result, why);
    }
    has(&bench.shell(summary).await, "new scratch\n1200\n3");
}

#[tokio::test]
async fn the_next_command_finds_the_folders_and_scripts_that_one_made() {
    let bench = Workbench::start(allowing("shell"), |setup| setup).await;
    bench.upload("a", "A").await;
    let first = shell("rm a; mkdir -p a out/charts; echo B >a/b; printf '#!/bin/sh\\necho Ran' >run; chmod +x run");
    bench.calls([first, shell("./run >out/charts/c")]).await;
    assert_eq!(bench.paths().await, ["a/b", "out/charts/c", "run"]);
    assert_eq!(bench.server.get("files/out/charts/c").await.text, "Ran\n");
}

#[tokio::test]
async fn a_command_is_killed_for_the_total_of_its_memory_disk_or_processes() {
    let limits = |setup: Setup| setup.config("[shell]\nmemory_mib = 100\ndisk_mib = 10\nprocesses = 40");
    let bench = Workbench::start(allowing("shell"), limits).await;
    let fill = |folder| format!("for n in 1 2 3; do head -c 4M /dev/zero >{folder}/$n; done");
    for (command, why) in [
        (
            "for n in 1 2 3 4 5; do { head -c 30M /dev/zero; sleep 600; } | tail -c 30M & done".into(),
            "100 MiB of memory",
        ),
        ("for n in $(seq 50); do (setsid sleep 600 &); done".into(), "40 processes"),
        (fill("."), "10 MiB of disk"),
        (fill("scratch"), "10 MiB of disk"),
        (fill("/tmp"), "10 MiB of disk"),
        (fill("/dev/shm"), "10 MiB of disk"),
        ("for n in 1 2 3; do (exec >$n; rm $n; head -c 4M /dev/zero; sleep 600) & done".into(), "10 MiB of disk"),
    ] {
        let [killed, next] = bench.calls([shell(&format!("touch a; {command}; sleep 600")), shell("sleep 0.2")]).await;
        has(&killed, &format!("{UNSAVED}. It used over {why}"));
        lacks(&next, UNSAVED);
    }
    has(&bench.shell("touch /dev/a").await, "Read-only file system");
    assert_eq!(bench.paths().await, [""; 0]);
    bench.nothing_is_staged().await;
}

#[tokio::test]
async fn a_command_is_bounded_with_no_configuration() {
    let bench = Workbench::start(allowing("shell"), |setup| setup).await;
    has(&bench.shell("for n in $(seq 600); do sleep 600 & done; wait").await, "over 512 processes");
}
