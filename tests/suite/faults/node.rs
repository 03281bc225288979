//! One node's process, under a supervisor that starts it again whenever it has ended.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::{Child, Command},
    sync::Arc,
    time::Duration,
};

use deskhand_tests::*;
use parking_lot::Mutex;
use reqwest::Client;

/// Where a node listens, for as long as its process holds the port.
pub type Address = Arc<Mutex<Option<String>>>;

pub struct Node {
    pub address: Address,
    /// Holds the data folder and the command. It never runs a process itself.
    home: Server,
    process: Option<Child>,
    files: PathBuf,
    client: Client,
}

impl Node {
    /// The node's output goes to `files`, with the extensions `out` and `err`.
    pub fn new(setup: Setup, files: PathBuf) -> Self {
        Self { address: Address::default(), home: setup.prepare(), process: None, files, client: client() }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(self.files.with_extension("err")).unwrap()
    }

    /// Writes a line among the node's own, to show what was done to it and when.
    pub fn note(&self, what: impl std::fmt::Display) {
        writeln!(self.errors(), "--- {} {what}", chrono::Utc::now().format("%T%.3f")).unwrap();
    }

    fn errors(&self) -> File {
        File::options().create(true).append(true).open(self.files.with_extension("err")).unwrap()
    }

    /// Starts the process unless it is running. One that finds NATS in an election may give up and exit.
    pub fn supervise(&mut self) {
        if let Some(exit) = self.process.as_mut().and_then(|process| process.try_wait().unwrap()) {
            self.note(format_args!("ended by itself: {exit}"));
            self.kill();
        }
        if self.process.is_none() {
            let stdout = File::create(self.files.with_extension("out")).unwrap();
            self.process = Some(self.home.serve().stdout(stdout).stderr(self.errors()).spawn().unwrap());
        }
    }

    pub async fn is_ready(&mut self) -> bool {
        self.supervise();
        let printed = fs::read_to_string(self.files.with_extension("out")).unwrap();
        let Some(url) = first_url(&printed) else { return false };
        let probe = self.client.get(format!("{url}/readyz")).timeout(Duration::from_secs(1));
        *self.address.lock() = Some(url);
        probe.send().await.is_ok_and(|answer| answer.status().is_success())
    }

    pub async fn ready(&mut self) {
        while !self.is_ready().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub fn signal(&self, name: &str) {
        let pid = self.process.as_ref().expect("the node was started").id();
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
    }

    pub fn kill(&mut self) {
        *self.address.lock() = None;
        if let Some(mut process) = self.process.take() {
            process.kill().ok();
            process.wait().ok();
        }
    }

    pub async fn terminate(&mut self) {
        *self.address.lock() = None;
        self.signal("TERM");
        let process = self.process.as_mut().expect("the node was started");
        until("a node to exit on SIGTERM", || process.try_wait().unwrap().is_some()).await;
        self.process = None;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}
