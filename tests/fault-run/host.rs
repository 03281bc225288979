//! One machine, with a node or a NATS server on it.

use std::{
    cell::RefCell,
    fmt::Display,
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::{Child, Command, ExitStatus},
    time::Duration,
};

use deskhand_tests::{client, until};

use crate::{disk::Disk, network::Link, shell};

pub struct Host {
    pub name: String,
    pub link: Link,
    pub disk: Disk,
    /// Answers well once the process is ready.
    probe: String,
    client: reqwest::Client,
    output: PathBuf,
    command: RefCell<Command>,
    process: RefCell<Option<Child>>,
}

impl Host {
    pub fn new(name: String, link: Link, disk: Disk, mut command: Command, probe: String, output: PathBuf) -> Self {
        let append = || File::options().create(true).append(true).open(&output).unwrap();
        command.stdout(append()).stderr(append());
        Self { name, link, disk, probe, client: client(), output, command: command.into(), process: None.into() }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    /// Writes a line among the process's own, to show what was done to it and when.
    pub fn note(&self, what: impl Display) {
        let line = format!("--- {} {what}\n", crate::clock::now().format("%T%.3f"));
        File::options().append(true).open(&self.output).unwrap().write_all(line.as_bytes()).unwrap();
    }

    /// Starts the process unless it is running, and tells if it had ended by itself.
    pub fn start(&self) -> Option<ExitStatus> {
        let mut process = self.process.borrow_mut();
        let exit = process.as_mut().and_then(|process| process.try_wait().unwrap());
        if process.is_none() || exit.is_some() {
            *process = Some(self.command.borrow_mut().spawn().unwrap());
        }
        exit
    }

    pub async fn is_ready(&self) -> bool {
        let answer = self.client.get(&self.probe).timeout(Duration::from_secs(1)).send().await;
        answer.is_ok_and(|answer| answer.status().is_success())
    }

    pub async fn signal(&self, name: &str) {
        let pid = self.process.borrow().as_ref().expect("the process was started").id();
        shell::run(format!("kill -{name} {pid}")).await;
    }

    pub async fn kill(&self) {
        self.end_by("KILL").await;
    }

    pub async fn terminate(&self) {
        self.end_by("TERM").await;
    }

    pub async fn cut_power(&self) {
        self.kill().await;
        self.disk.lose_power().await;
    }

    async fn end_by(&self, signal: &str) {
        self.signal(signal).await;
        let mut process = self.process.take().expect("the process was started");
        until(format!("{} to exit on SIG{signal}", self.name), || process.try_wait().unwrap().is_some()).await;
    }
}
