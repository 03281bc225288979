//! A server that runs as a command.

use std::{io, process::Stdio, sync::Arc};

use deskhand_io::Secrets;
use parking_lot::Mutex;
use rmcp::transport::{
    TokioChildProcess,
    child_process::process_wrap::tokio::{CommandWrap, CommandWrapper},
};
use secrecy::{ExposeSecret, SecretString};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
    process::{Child, ChildStderr, ChildStdout, Command},
};

use super::mend::{MAX_MESSAGE_BYTES, mend};
use crate::{McpConfig, config::secret_from};

/// More is kept than is shown, so that a secret is still whole when it is taken out.
const KEPT_STDERR_BYTES: usize = 64 << 10;
const SHOWN_STDERR_BYTES: usize = 1000;
/// What a command inherits without being named in its settings.
const INHERITED: [&str; 8] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];

pub(crate) struct Program {
    words: Vec<String>,
    environment: Vec<(String, SecretString)>,
    stderr: Arc<Mutex<Vec<u8>>>,
}

impl Program {
    /// `config.command` is not empty.
    pub(super) fn new(setting: &str, config: &McpConfig, secrets: &mut Vec<SecretString>) -> Result<Self, String> {
        let inherited = INHERITED.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)));
        let plain = inherited.chain(config.env.clone());
        let mut environment: Vec<_> = plain.map(|(name, value)| (name, value.into())).collect();
        for name in &config.secret_env {
            let secret = secret_from(name, setting)?;
            secrets.push(secret.clone());
            environment.push((name.clone(), secret));
        }
        Ok(Self { words: config.command.clone(), environment, stderr: Arc::default() })
    }

    pub(super) fn start(&self) -> Result<TokioChildProcess, String> {
        let (program, arguments) = (&self.words[0], &self.words[1..]);
        let environment = self.environment.iter().map(|(name, value)| (name, value.expose_secret()));
        let mut command = CommandWrap::with_new(program, |command| {
            command.args(arguments).env_clear().envs(environment).kill_on_drop(true);
        });
        command.wrap(MendOutput);
        let started = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
        let (transport, stderr) = started.map_err(|error| format!("{program} cannot be started: {error}"))?;
        if let Some(stderr) = stderr {
            tokio::spawn(keep_end(stderr, self.stderr.clone()));
        }
        Ok(transport)
    }

    /// The end of what the command wrote to stderr, which usually says why it did not start.
    pub(super) fn last_words(&self, secrets: &Secrets) -> String {
        let text = secrets.redact(String::from_utf8_lossy(&self.stderr.lock()).trim().into());
        text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_STDERR_BYTES))..].into()
    }
}

/// Puts [`mend`] between the command's stdout and rmcp, which goes on managing the process.
#[derive(Debug)]
struct MendOutput;

impl CommandWrapper for MendOutput {
    fn post_spawn(&mut self, _: &mut Command, child: &mut Child, _: &CommandWrap) -> io::Result<()> {
        let (sender, receiver) = pipe::pipe()?;
        let mended = ChildStdout::from_std(receiver.into_nonblocking_fd()?.into())?;
        if let Some(stdout) = child.stdout.replace(mended) {
            tokio::spawn(relay(stdout, sender));
        }
        Ok(())
    }
}

/// Ends the connection at a broken reply to an unknown request, which fails every call that it might be for.
async fn relay(stdout: ChildStdout, mut mended: pipe::Sender) -> io::Result<()> {
    let (mut stdout, mut starts_a_line) = (BufReader::new(stdout), true);
    loop {
        let mut piece = Vec::new();
        if (&mut stdout).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut piece).await? == 0 {
            return Ok(());
        }
        let ends_a_line = piece.ends_with(b"\n");
        // A line that is too long passes as it is, and rmcp fails the call.
        if starts_a_line && ends_a_line {
            let Some(line) = mend(String::from_utf8_lossy(&piece).trim_end(), None) else { return Ok(()) };
            piece = (line + "\n").into();
        }
        mended.write_all(&piece).await?;
        starts_a_line = ends_a_line;
    }
}

async fn keep_end(mut stderr: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    kept.lock().clear();
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&chunk[..length]);
        let excess = kept.len().saturating_sub(KEPT_STDERR_BYTES);
        kept.drain(..excess);
    }
}
