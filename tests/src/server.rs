//! The real binary, as a server and as a command.

use std::{
    env,
    fs::{self, File},
    ops::Deref,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
};

use reqwest::Method;
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Api, Dialect, Provider, Sink, eventually,
    nats::{self, Nats},
    patiently,
};

pub const OWNER_TOKEN: &str = "owner-token-for-tests-0123456789abcdef";

/// The binary, with none of the developer's keys, proxies or settings in its environment.
pub fn deskhand() -> Command {
    deskhand_under(&[])
}

/// Runs `program`, as the last argument of `launcher` if there is one.
pub(crate) fn launch(launcher: &[String], program: &Path) -> Command {
    let Some((first, arguments)) = launcher.split_first() else { return Command::new(program) };
    let mut command = Command::new(first);
    command.args(arguments).arg(program);
    command
}

fn deskhand_under(launcher: &[String]) -> Command {
    let executable = env::current_exe().unwrap();
    let program =
        executable.ancestors().skip(1).take(2).map(|folder| folder.join("deskhand")).find(|path| path.is_file());
    let mut command = launch(launcher, &program.expect("the binary is not built: run `cargo build -p deskhand`"));
    let kept = ["PATH", "TMPDIR", "RUST_LOG", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];
    command.env_clear().envs(env::vars_os().filter(|(name, _)| kept.iter().any(|kept| name == kept)));
    command.stdin(Stdio::null());
    command
}

/// How to start a server. Each call adds to the ones before.
#[derive(Clone, Default)]
pub struct Setup {
    config: String,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
    log: Log,
    launcher: Vec<String>,
}

#[derive(Clone, Default)]
enum Log {
    #[default]
    AsTheRunWants,
    Sqlite,
    At(String),
}

impl Setup {
    /// Adds `[models.default]`. A following [`Setup::config`] can add settings to that table.
    pub fn model(self, provider: &Provider) -> Self {
        self.config(provider.config("default", Dialect::Chat))
    }

    /// Appends TOML. With none at all, the server gets no configuration file.
    pub fn config(mut self, toml: impl AsRef<str>) -> Self {
        self.config.extend([toml.as_ref(), "\n"]);
        self
    }

    /// Opens `[http]`, and lets the server reach the sink.
    pub fn allow(self, sink: &Sink) -> Self {
        self.config(format!("[http]\nallow_private = [{:?}]", sink.address()))
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.to_string()));
        self
    }

    /// Sets a variable, or removes it if `value` is empty.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Starts the server, and its nats-server, through a command that must leave them its process id.
    pub fn under(self, launcher: &[&str]) -> Self {
        Self { launcher: launcher.iter().map(|word| word.to_string()).collect(), ..self }
    }

    /// Uses this JetStream, whichever log the run is on.
    pub fn log(self, url: &str) -> Self {
        Self { log: Log::At(url.into()), ..self }
    }

    /// Uses the embedded log, whichever log the run is on.
    pub fn sqlite(self) -> Self {
        Self { log: Log::Sqlite, ..self }
    }

    pub async fn start(self) -> Server {
        let mut server = self.prepare();
        server.restart().await;
        server
    }

    /// Everything but the process, which [`Server::restart`] starts.
    pub fn prepare(mut self) -> Server {
        let nats = (matches!(self.log, Log::AsTheRunWants) && nats::wanted()).then(|| Nats::under(&self.launcher));
        if let Some(nats) = &nats {
            self.log = Log::At(nats.url());
        }
        Server {
            setup: self,
            nats,
            owner: Api::new("", OWNER_TOKEN),
            process: None,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// Runs a server that is expected to refuse to start.
    pub async fn fails(self) -> Output {
        let server = self.prepare();
        let output = Output::of(server.serve()).await;
        assert_ne!(output.code, Some(0), "{output:?}");
        output
    }
}

/// Dereferences to the API as the owner. It is killed when dropped, and its output is shown if the test failed.
pub struct Server {
    /// What the next start uses.
    pub setup: Setup,
    /// The JetStream that was started for this server alone.
    pub nats: Option<Nats>,
    owner: Api,
    process: Option<Child>,
    folder: TempDir,
}

impl Server {
    pub async fn start(model: &Provider) -> Self {
        Self::with(model).start().await
    }

    /// A setup with `model` as the default model.
    pub fn with(model: &Provider) -> Setup {
        Setup::default().model(model)
    }

    /// The working and home folder of the server and of its commands.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn data(&self) -> PathBuf {
        self.folder().join("data")
    }

    /// The value of `--log`, unless the log is embedded.
    pub fn log_url(&self) -> Option<&str> {
        if let Log::At(url) = &self.setup.log { Some(url) } else { None }
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("the server is running").id()
    }

    /// What every run so far has printed.
    pub fn output(&self) -> String {
        self.printed("stdout") + &self.printed("stderr")
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().ok();
            process.wait().ok();
        }
    }

    /// SIGTERM. Returns the exit code.
    pub async fn terminate(&mut self) -> Option<i32> {
        self.signal("TERM");
        self.exited().await
    }

    /// Sends a signal by name, such as `STOP`.
    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]).status().unwrap().success());
    }

    /// Waits for the server to end, and returns its exit code.
    pub async fn exited(&mut self) -> Option<i32> {
        let process = self.process.as_mut().expect("the server was started");
        eventually("the server to exit", async || process.try_wait().unwrap()).await.code()
    }

    /// Kills the server if it is running, starts it on the same data, and waits until it is ready.
    pub async fn restart(&mut self) {
        self.restart_until("/readyz").await;
    }

    /// The same for a server that may not become ready: it waits until `path` answers well.
    pub async fn restart_until(&mut self, path: &str) {
        self.kill();
        let printed_before = self.printed("stdout").len();
        if printed_before > 0 && matches!(self.setup.log, Log::AsTheRunWants) {
            nats::enrol();
        }
        let append = |name| File::options().create(true).append(true).open(self.folder().join(name)).unwrap();
        self.process = Some(self.serve().stdout(append("stdout")).stderr(append("stderr")).spawn().unwrap());
        eventually("the server to be ready", async || {
            let exit = self.process.as_mut()?.try_wait().unwrap();
            assert!(exit.is_none(), "the server did not start: {exit:?}");
            *self.owner.url.lock() = first_url(&self.printed("stdout")[printed_before..])?;
            self.request(Method::GET, path).send().await.ok()?.status().is_success().then_some(())
        })
        .await;
    }

    /// Runs a command against this server, as the owner.
    pub async fn cli(&self, arguments: &[&str]) -> Output {
        Output::of(self.command(arguments)).await
    }

    /// The command that [`Server::cli`] runs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = deskhand();
        command.args(arguments).current_dir(self.folder()).env("HOME", self.folder());
        command.env("DESKHAND_URL", self.url()).env("DESKHAND_TOKEN", &self.token);
        command
    }

    /// The command that starts this server.
    pub fn serve(&self) -> Command {
        let mut command = deskhand_under(&self.setup.launcher);
        command.current_dir(self.folder()).env("HOME", self.folder()).env("DESKHAND_OWNER_TOKEN", OWNER_TOKEN);
        command.arg("serve").arg("--data").arg(self.data()).args(&self.setup.flags);
        if !self.setup.flags.iter().any(|flag| flag == "--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        if !self.setup.config.is_empty() {
            fs::write(self.folder().join("deskhand.toml"), &self.setup.config).unwrap();
            command.args(["--config", "deskhand.toml"]);
        }
        if let Some(url) = self.log_url() {
            command.args(["--log", url]);
        }
        for (name, value) in &self.setup.variables {
            if value.is_empty() {
                command.env_remove(name)
            } else {
                command.env(name, value)
            };
        }
        command
    }

    fn printed(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder().join(stream)).unwrap_or_default()).into_owned()
    }
}

/// The address that a server printed.
pub fn first_url(printed: &str) -> Option<String> {
    let (_, rest) = printed.split_once("http://")?;
    let (address, _) = rest.split_once(|each: char| each.is_whitespace() || each == '/')?;
    Some(format!("http://{}", address.trim_end_matches(['.', ','])))
}

impl Deref for Server {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.owner
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        let output = self.output();
        if thread::panicking() {
            eprintln!("--- the server printed ---\n{output}");
        } else {
            assert!(!output.contains("panicked at"), "the server panicked:\n{output}");
        }
    }
}

/// What a command did.
#[derive(Clone, Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(command: Command) -> Self {
        let what = format!("{:?} to exit", command.get_args());
        let output = patiently(what, tokio::process::Command::from(command).kill_on_drop(true).output()).await.unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The stdout of a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        let stdout = self.ok();
        serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error} in {stdout}"))
    }
}
