//! Real nats-server processes on loopback, from `tests/setup/nats.sh`. They end when they are dropped.
//!
//! Each has a loopback address of its own, so that its monitor can be on the port where Deskhand looks by default.

use std::{
    env,
    fs::{self, File},
    io::Write,
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use crate::server::launch;

const PATIENCE: Duration = Duration::from_secs(60);
pub const NEWEST: &str = "nats-server";
const OLDEST: &str = "nats-server-oldest";
pub const MONITOR_PORT: u16 = 8222;

/// The tests of these modules read or fill the log in ways of their own. Others only append through the actors, which
/// the conformance suite shows to be the same on both logs.
const BOUND_TO_THE_LOG: [&str; 9] = [
    "api::events::",
    "data::",
    "demo::",
    "esdb::",
    "floods::",
    "market::",
    "startup::",
    "tasks::reads::",
    "tools::files::",
];

/// Whether this run of the suite uses JetStream for its log.
pub fn wanted() -> bool {
    if thread::current().name().is_some_and(|test| BOUND_TO_THE_LOG.iter().any(|module| test.starts_with(module))) {
        enrol();
    }
    env::var("DESKHAND_TEST_LOG").is_ok_and(|log| log == "nats")
}

/// Has `tests/run` repeat this test on JetStream, by noting it in the file that `DESKHAND_TEST_ROLL` names.
pub fn enrol() {
    if let Some(roll) = env::var_os("DESKHAND_TEST_ROLL") {
        let thread = thread::current();
        let test = thread.name().filter(|name| name.contains("::")).expect("start servers on the test's own thread");
        // One write, so that lines from several tests do not mix.
        File::options().append(true).open(roll).unwrap().write_all(format!("{test}\n").as_bytes()).unwrap();
    }
}

/// Where `tests/setup/nats.sh` puts a build.
pub fn installed(program: &str) -> PathBuf {
    let home = || PathBuf::from(env::var_os("HOME").unwrap_or_default()).join(".cache/deskhand-test-tools");
    env::var_os("DESKHAND_TEST_TOOLS").map_or_else(home, PathBuf::from).join("bin").join(program)
}

/// A loopback address that nothing else is likely to use.
pub fn spare_host() -> Ipv4Addr {
    Ipv4Addr::new(127, fastrand::u8(1..255), fastrand::u8(..), fastrand::u8(1..255))
}

pub struct Nats {
    pub servers: Vec<NatsServer>,
}

impl Nats {
    pub fn start() -> Self {
        Self::with_config("")
    }

    /// The oldest version that is supported. It has no atomic batches.
    pub fn oldest() -> Self {
        Self { servers: vec![NatsServer::start(&[], OLDEST, spare_host(), "")] }
    }

    /// `config` is added to the server's configuration file.
    pub fn with_config(config: &str) -> Self {
        Self::at(spare_host(), config)
    }

    /// For a test that needs the server's address before it starts.
    pub fn at(host: Ipv4Addr, config: &str) -> Self {
        Self { servers: vec![NatsServer::start(&[], NEWEST, host, config)] }
    }

    pub(crate) fn under(launcher: &[String]) -> Self {
        Self { servers: vec![NatsServer::start(launcher, NEWEST, spare_host(), "")] }
    }

    /// Three servers. They may still be electing a leader when this returns.
    pub fn cluster() -> Self {
        Self::cluster_with_config("")
    }

    pub fn cluster_with_config(config: &str) -> Self {
        let reserved = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = reserved.map(|listener| listener.local_addr().unwrap());
        let routes = addresses.map(|address| format!("nats://{address}")).join(", ");
        let servers = addresses.iter().enumerate().map(|(index, address)| {
            let cluster = format!("cluster {{ name: test, listen: {address}, routes: [{routes}] }}");
            NatsServer::start(&[], NEWEST, spare_host(), &format!("server_name: nats-{index}\n{cluster}\n{config}"))
        });
        Self { servers: servers.collect() }
    }

    /// The value for `--log`.
    pub fn url(&self) -> String {
        self.servers.iter().map(|server| server.url.as_str()).collect::<Vec<_>>().join(",")
    }
}

pub struct NatsServer {
    pub url: String,
    pub monitor_url: String,
    launcher: Vec<String>,
    program: PathBuf,
    config: String,
    process: Option<Child>,
    folder: TempDir,
}

impl NatsServer {
    fn start(launcher: &[String], program: &str, host: Ipv4Addr, config: &str) -> Self {
        let program = installed(program);
        let folder = tempfile::tempdir().unwrap();
        let (url, monitor_url) = (format!("nats://{host}:-1"), format!("http://{host}:{MONITOR_PORT}"));
        let mut server =
            Self { url, monitor_url, launcher: launcher.into(), program, config: config.into(), process: None, folder };
        server.restart();
        server
    }

    /// Where JetStream keeps its files.
    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("nats-server is running").id()
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().ok();
            process.wait().ok();
        }
    }

    /// Kills the server if it is running, and starts it on the same port and files.
    pub fn restart(&mut self) {
        self.kill();
        let folder = self.folder.path();
        let (listen, monitor) =
            (self.url.trim_start_matches("nats://"), self.monitor_url.trim_start_matches("http://"));
        let config = format!(
            "listen: \"{listen}\"\nhttp: \"{monitor}\"\nports_file_dir: {folder:?}\n\
             jetstream {{ sync_interval: always }}\n{}\n",
            self.config,
        );
        fs::write(folder.join("nats.conf"), config).unwrap();
        let process = launch(&self.launcher, &self.program)
            .arg("--config")
            .arg(folder.join("nats.conf"))
            // Not in the file, where a test's own jetstream block would take its place.
            .arg("--store_dir")
            .arg(self.store())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(folder.join("stderr")).unwrap())
            .spawn();
        self.process =
            Some(process.unwrap_or_else(|error| panic!("{:?}: {error}; run tests/setup/nats.sh", self.program)));
        let ports = self.ports();
        let first = |kind: &str| ports[kind][0].as_str().unwrap().to_owned();
        (self.url, self.monitor_url) = (first("nats").replace("tls://", "nats://"), first("monitoring"));
    }

    /// The server writes this file once it is listening.
    fn ports(&mut self) -> serde_json::Value {
        let (suffix, started) = (format!("_{}.ports", self.pid()), Instant::now());
        loop {
            let mut files = fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
            let file = files.find(|path| path.to_string_lossy().ends_with(&suffix));
            if let Some(ports) = file.and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()) {
                return ports;
            }
            let has_ended = self.process.as_mut().is_some_and(|process| process.try_wait().unwrap().is_some());
            if has_ended || started.elapsed() > PATIENCE {
                panic!(
                    "nats-server did not start:\n{}",
                    fs::read_to_string(self.folder.path().join("stderr")).unwrap()
                );
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        self.kill();
    }
}
