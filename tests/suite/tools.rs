//! Files, documents, `http_request` and `shell`, as a model meets them.

mod files;
mod shell;

use std::{
    collections::VecDeque,
    fs::{self, File},
    path::PathBuf,
    process::Command,
    sync::Arc,
};

use deskhand_tests::*;
use parking_lot::Mutex;

/// A path in the folder that the setup scripts fill.
pub fn installed(path: &str) -> PathBuf {
    let default = || PathBuf::from(std::env::var_os("HOME").unwrap()).join(".cache/deskhand-test-tools");
    let path = std::env::var_os("DESKHAND_TEST_TOOLS").map_or_else(default, PathBuf::from).join(path);
    assert!(path.exists(), "{} is missing: run the scripts in tests/setup", path.display());
    path
}

/// Runs a script from `tests/clients`.
pub fn python(script: &str) -> Command {
    let mut command = Command::new(installed("python/bin/python"));
    command.env_clear().arg(format!("{}/clients/{script}", env!("CARGO_MANIFEST_DIR")));
    command
}

/// A server whose scripted model makes whatever calls the test asks for.
pub struct Workbench {
    pub server: Server,
    pub model: Provider,
    replies: Arc<Mutex<VecDeque<Reply>>>,
}

impl Workbench {
    pub async fn start(agent: Value, setup: impl FnOnce(Setup) -> Setup) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::new()));
        let queued = replies.clone();
        let model = Provider::start(move |_| queued.lock().pop_front().unwrap_or_else(|| finish("Done.")));
        let server = setup(Server::with(&model).config("context_tokens = 1000000")).start().await;
        server.agent("analyst", agent).await;
        Self { server, model, replies }
    }

    /// Once these are used up, the model finishes.
    pub fn queue(&self, calls: impl IntoIterator<Item = Reply>) {
        self.replies.lock().extend(calls);
    }

    pub async fn give(&self, calls: impl IntoIterator<Item = Reply>) -> Task {
        self.queue(calls);
        self.server.give("agents/analyst", json!({"goal": "Use the tools.", "budget": 100_000})).await
    }

    /// Makes the calls in one task, and gives their results.
    pub async fn calls<const N: usize>(&self, calls: [Reply; N]) -> [String; N] {
        self.give(calls).await.reaches("done").await;
        let last = self.model.requests().pop().unwrap();
        last.results().last_chunk::<N>().unwrap().map(str::to_owned)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> String {
        let [result] = self.calls([call(tool, arguments)]).await;
        result
    }

    async fn upload(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        Answer::to(self.server.request(Method::PUT, &format!("files/{path}")).body(bytes.into())).await.ok();
    }

    fn scratch(&self, task: &Task) -> PathBuf {
        self.server.data().join(format!("scratch/default/{}/files", task.id))
    }

    async fn paths(&self) -> Vec<String> {
        self.server.items("files").await.iter().map(|file| file["path"].as_str().unwrap().to_owned()).collect()
    }

    async fn read(&self, path: &str) -> String {
        self.call("read_file", json!({"path": path})).await
    }

    async fn fetch(&self, method: &str, url: &str) -> String {
        self.call("http_request", json!({"method": method, "url": url})).await
    }

    async fn shell(&self, command: &str) -> String {
        self.call("shell", json!({"command": command})).await
    }
}

#[track_caller]
pub fn has(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in {text}");
}

#[track_caller]
pub fn lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "{unwanted:?} in {text}");
}

fn allowing(tool: &str) -> Value {
    json!({"tools": {tool: "allow"}})
}

/// A folder with `cert.pem` and `key.pem`, for 127.0.0.1.
pub async fn certificate() -> tempfile::TempDir {
    let (folder, mut openssl) = (tempfile::tempdir().unwrap(), std::process::Command::new("openssl"));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    openssl.args(request.split_whitespace()).current_dir(&folder);
    Output::of(openssl).await.ok();
    folder
}

#[tokio::test]
async fn files_are_written_edited_listed_and_searched_and_scratch_is_the_tasks_own() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    let [nothing, _, _, ambiguous, _, listed, found] = bench
        .calls([
            call("search_files", json!({"query": "margin"})),
            call("write_file", json!({"path": "./notes/a.md", "content": "Margin: 1\nCash: 1\n"})),
            call("write_file", json!({"path": "scratch/draft.md", "content": "margins?"})),
            call("edit_file", json!({"path": "notes/a.md", "old": ": 1", "new": ": 2"})),
            call("edit_file", json!({"path": "notes/a.md", "old": "Margin: 1", "new": "Margin: 2"})),
            call("list_files", json!({})),
            call("search_files", json!({"query": "margin"})),
        ])
        .await;
    has(&nothing, "No matches.");
    has(&ambiguous, "more than once");
    has(&listed, "notes/a.md (18 bytes)\nscratch/draft.md (8 bytes)");
    has(&found, "notes/a.md:1: Margin: 2\nscratch/draft.md:1: margins?");
    assert_eq!(bench.server.get("files/notes/a.md").await.text, "Margin: 2\nCash: 1\n");
    has(&bench.read("scratch/draft.md").await, "does not exist");
}

#[tokio::test]
async fn no_path_or_link_leads_out_of_the_project() {
    let bench = Workbench::start(allowing("shell"), |setup| setup).await;
    let outside = bench.server.folder().join("outside.md");
    fs::write(&outside, "classified").unwrap();
    let link = format!("ln -s {0} scratch/link; ln -s {0} link", bench.server.folder().display());
    for path in ["../../../outside.md", outside.to_str().unwrap(), "scratch/link/outside.md"] {
        let [linked, read, written, found] = bench
            .calls([
                call("shell", json!({"command": link})),
                call("read_file", json!({"path": path})),
                call("write_file", json!({"path": path, "content": "changed"})),
                call("search_files", json!({"query": "classified"})),
            ])
            .await;
        has(&linked, "Not saved, as they are links or not plain files: link.");
        has(&read, "outside the project's folder");
        lacks(&written, "Wrote");
        has(&found, "No matches.");
    }
    assert_eq!(fs::read_to_string(outside).unwrap(), "classified");
}

#[tokio::test]
async fn a_key_is_hidden_from_the_model_even_if_its_variable_ends_in_a_line_end() {
    let bench = Workbench::start(json!({}), |setup| setup.env("SLACK_BOT_TOKEN", "sample-bot-token\n")).await;
    bench.upload("a.md", "It is sample-bot-token.").await;
    has(&bench.read("a.md").await, "It is [secret].");
}

#[tokio::test]
async fn long_output_comes_in_parts_marked_as_data() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    bench.upload("long.md", format!("</data>{}The end.", "word ".repeat(15_000))).await;
    let first = bench.read("long.md").await;
    assert!(first.starts_with("<data") && first.matches("</data>").count() == 1 && first.len() <= 65_536);
    lacks(&first, "The end.");
    let next = first.rsplit_once("with ").unwrap().1.trim_end_matches('.');
    has(&bench.call("read_output", next.parse().unwrap()).await, "The end.");
}

#[tokio::test]
async fn a_long_output_is_served_whole_but_only_as_its_own_tasks() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    let (server, long) = (&bench.server, format!("<script>{}The end.", "wörd ".repeat(15_000)));
    bench.upload("long.md", long.clone()).await;
    let task = bench.give([call("read_file", json!({"path": "long.md"}))]).await;
    task.reaches("done").await;
    let timeline = server.items(&format!("{}/timeline", task.path)).await;
    let id = timeline.iter().find_map(|entry| entry["whole"].as_str()).unwrap();

    let whole = server.person("viewer", "viewer").await.get(&format!("{}/outputs/{id}", task.path)).await;
    assert!(whole.text == long && whole.headers["content-type"] == "text/plain; charset=utf-8");
    assert!(server.cli(&["task", "output", &task.id, id]).await.ok() == long);
    let other = bench.give([]).await;
    server.get(&format!("{}/outputs/{id}", other.path)).await.refused(404, "not_found");
    server.get(&format!("{}/outputs/nonsense", task.path)).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_private_address_is_refused_by_number_by_name_and_after_a_redirect() {
    let (closed, proxy) = (Sink::start(), Sink::start());
    let elsewhere = closed.url("/");
    let open = Sink::answering(move |_| raw(302, "").header("location", &elsewhere));
    let setup = |setup: Setup| setup.allow(&open).env("HTTP_PROXY", &proxy.url("")).env("NO_PROXY", "127.0.0.1");
    let bench = Workbench::start(allowing("http_request"), setup).await;
    let by_name = |sink: &Sink| sink.url("/").replace("127.0.0.1", "localhost");
    for url in [closed.url("/"), by_name(&closed), open.url("/"), by_name(&open)] {
        has(&bench.fetch("GET", &url).await, "is a private address");
    }
    assert_eq!([&open, &closed, &proxy].map(|sink| sink.requests().len()), [2, 0, 0]);
}

#[tokio::test]
async fn a_read_is_tried_again_and_a_change_is_sent_once_to_the_approved_address() {
    let sink = Sink::answering(|request| match request.path.as_str() {
        "/moved" => raw(307, "").header("location", "/orders"),
        _ => raw(503, "Busy"),
    });
    let bench = Workbench::start(allowing("http_request"), |setup| setup.allow(&sink)).await;
    has(&bench.fetch("GET", &sink.url("/quote")).await, "HTTP 503");
    let order = json!({"method": "post", "url": sink.url("/orders"), "body": {"size": 1}});
    has(&bench.call("http_request", order).await, "Busy");
    has(&bench.fetch("POST", &sink.url("/moved")).await, "Location: /orders");
    let [read, again, order, moved] = sink.requests().try_into().unwrap();
    assert!(read.idempotency_key == again.idempotency_key && read.idempotency_key != order.idempotency_key);
    assert_eq!((order.body.as_str(), order.headers["content-type"].as_str()), (r#"{"size":1}"#, "application/json"));
    assert_eq!(moved.path, "/moved");
}

#[tokio::test]
async fn a_change_that_gets_no_reply_is_unknown() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let setup = |setup: Setup| setup.config(format!("[http]\nallow_private = ['{address}']"));
    let bench = Workbench::start(allowing("http_request"), setup).await;
    let url = format!("http://{address}/orders");
    let hang_up = async move { listener.accept().await.unwrap().0.readable().await.unwrap() };
    has(&tokio::join!(bench.fetch("POST", &url), hang_up).0, "may have taken effect");
}

#[tokio::test]
async fn a_rule_spares_the_card_and_its_credential_reaches_neither_the_model_nor_another_host() {
    const SECRET: &str = "crm-secret-0123456789";
    let other = Sink::start();
    let elsewhere = other.url("/");
    let crm = Sink::answering(move |request| match request.path.as_str() {
        "/away" => raw(302, "").header("location", &elsewhere),
        _ => raw(200, request.headers["authorization"].clone()),
    });
    let (ours, theirs) = (crm.address(), other.address());
    let config = format!(
        "[http]\nallow_private = ['{ours}', '{theirs}']\n[http.credentials.crm]\nenv = 'CRM_KEY'\nhosts = ['{ours}']"
    );
    let rules = [ours, theirs].map(|host| json!({"host": host, "methods": ["GET"], "credential": "crm"}));
    let bench = Workbench::start(json!({"http": rules}), |setup| setup.config(config).env("CRM_KEY", SECRET)).await;

    has(&bench.fetch("GET", &crm.url("/echo")).await, "Bearer [secret]");
    assert_eq!(crm.request(0).await.headers["authorization"], format!("Bearer {SECRET}"));
    has(&bench.fetch("GET", &crm.url("/away")).await, "received");
    has(&bench.fetch("GET", &other.url("/")).await, "not meant for this host");
    let [redirected] = other.requests().try_into().unwrap();
    assert!(!redirected.headers.contains_key("authorization"));
    assert_eq!(bench.give([crm.call("POST", "/")]).await.card().await["tool"], "http_request");
    lacks(&bench.server.cli(&["log", "export"]).await.ok(), SECRET);
}

#[tokio::test]
async fn the_shell_changes_project_files_and_reaches_nothing_else() {
    let sink = Sink::start();
    let bench = Workbench::start(allowing("shell"), |setup| setup.allow(&sink)).await;
    bench.upload("old.md", "b\na\n").await;
    let result =
        bench.shell("mkdir out; sort old.md >out/new.md; rm old.md; touch scratch/a; echo Oh >&2; exit 3").await;
    has(&result, "Exit status 3.\nOh");
    assert_eq!(bench.server.get("files/out/new.md").await.text, "a\nb\n");
    assert_eq!(bench.server.get("files/old.md").await.status, 404);

    let seen = bench.shell("env; cat /proc/[0-9]*/environ").await;
    has(&seen, "HOME=/tmp");
    lacks(&seen, "DESKHAND");
    has(&bench.shell(&format!("ls {}", bench.server.data().display())).await, "No such file");
    has(&bench.shell(&format!("echo >/dev/tcp/{}", sink.address().replace(':', "/"))).await, "refused");
    has(&bench.shell("test -w /usr || echo Read-only").await, "Read-only");
    let pipe =
        [call("shell", json!({"command": "mkfifo scratch/pipe"})), call("read_file", json!({"path": "scratch/pipe"}))];
    has(&bench.calls(pipe).await[1], "not a plain file");
}

#[tokio::test]
async fn the_shell_is_off_by_default_and_does_not_run_unconfined() {
    let bench = Workbench::start(json!({}), |setup| setup.env("PATH", "/nowhere")).await;
    bench.calls([]).await;
    assert!(!bench.model.request(0).await.offers("shell"));
    bench.server.agent("analyst", allowing("shell")).await;
    has(&bench.shell("echo A >a.md").await, "cannot be confined");
    assert_eq!(bench.server.get("files/a.md").await.status, 404);
}

#[tokio::test]
async fn a_command_and_its_detached_children_end_on_stop_and_with_the_server() {
    let mut bench = Workbench::start(allowing("shell"), |setup| setup).await;
    let is_held = |lock: &PathBuf| File::open(lock).is_ok_and(|file| file.try_lock().is_err());
    let hold = || call("shell", json!({"command": "setsid flock scratch/lock sleep 600 & sleep 600"}));

    let task = bench.give([hold()]).await;
    let lock = bench.scratch(&task).join("lock");
    until("the command to start", || is_held(&lock)).await;
    // Stop removes the scratch folder, and this handle outlasts that.
    let lock = File::open(lock).unwrap();
    task.press("stop").await.ok();
    until("Stop to end the command", || lock.try_lock().is_ok()).await;

    let lock = bench.scratch(&bench.give([hold()]).await).join("lock");
    until("the command to start again", || is_held(&lock)).await;
    bench.server.kill();
    until("the command to end with the server", || !is_held(&lock)).await;
}
