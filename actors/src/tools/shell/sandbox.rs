//! Confines a command with bubblewrap.
//!
//! The command gets namespaces of its own, so there is no network, server process or data folder for it to reach.
//! Ending the first process of a namespace ends all the others, however they have detached themselves.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
};

use crate::tools::{ShellConfig, ToolError, output::MAX_OUTPUT_BYTES};

const MAX_COMMAND_BYTES: usize = 100_000;
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Programs and libraries. Of `/etc`, which holds secrets, only what they need to start.
const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts"];
const ISOLATION: [&str; 5] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
/// Its empty first line shows that the sandbox came up. Each process may use 4 GiB and write files of 1 GiB.
const LAUNCHER: &str = r#"echo; exec 2>&1; ulimit -c 0; ulimit -d 4194304; ulimit -f 2097152
exec "$(command -v bash || echo /bin/sh)" -c "$1""#;

pub(super) struct Sandbox {
    /// The arguments that are the same for every command.
    arguments: Vec<OsString>,
}

impl Sandbox {
    pub fn new(config: &ShellConfig, data: &Path) -> Result<Self, String> {
        let mut arguments: Vec<OsString> = ISOLATION.map(OsString::from).into();
        let path = config.path.as_deref().unwrap_or(DEFAULT_PATH);
        for (name, value) in [("PATH", path), ("HOME", "/tmp"), ("LANG", "C.UTF-8")] {
            arguments.extend(["--setenv", name, value].map(OsString::from));
        }
        let mut readable: Vec<_> = SYSTEM.map(PathBuf::from).into();
        for folder in &config.read_only {
            let problem = match folder.canonicalize() {
                Err(error) => error.to_string(),
                Ok(_) if folder.is_relative() => "write the whole path, from /".into(),
                Ok(real) if real.starts_with(data) || real.parent().is_none() => "it would expose the server".into(),
                Ok(_) => {
                    readable.push(folder.clone());
                    continue;
                }
            };
            return Err(format!("shell.read_only cannot have {}: {problem}.", folder.display()));
        }
        for folder in &readable {
            arguments.extend(["--ro-bind-try".into(), folder.into(), folder.into()]);
        }
        for folder in &readable {
            if let Some(within) = folder.canonicalize().ok().and_then(|real| data.strip_prefix(real).ok()) {
                arguments.extend(["--tmpfs".into(), folder.join(within).into()]);
            }
        }
        Ok(Self { arguments })
    }

    /// Gives how the command ended, and what it wrote. Dropping the future ends it.
    pub async fn run(
        &self,
        command: &str,
        project: &Path,
        scratch: &Path,
        limit: Duration,
    ) -> Result<String, ToolError> {
        if command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
            let most = MAX_COMMAND_BYTES;
            return Err(ToolError::Failed(format!(
                "command must be text of at most {most} bytes. Run a file instead."
            )));
        }
        let mut child = self.start(command, project, scratch).await.map_err(|error| unconfined(&error.to_string()))?;
        let mut written = Vec::new();
        let ending = match tokio::time::timeout(limit, follow(&mut child, &mut written)).await {
            Ok(Ok(_)) if written.is_empty() => {
                let complaint = child.wait_with_output().await.map(|output| output.stderr).unwrap_or_default();
                return Err(unconfined(String::from_utf8_lossy(&complaint).trim()));
            }
            Ok(Ok(ending)) => ending,
            Ok(Err(error)) => format!("Killed, as its output could not be read: {error}."),
            Err(_) => format!("Killed after {}.", humantime::format_duration(limit)),
        };
        let _already_ended = child.kill().await;
        Ok(ending + String::from_utf8_lossy(&written).trim_end())
    }

    async fn start(&self, command: &str, project: &Path, scratch: &Path) -> io::Result<Child> {
        // On disk rather than in memory, and removed with the scratch folder.
        let temporary = scratch.with_file_name("tmp");
        tokio::fs::create_dir_all(scratch).await?;
        tokio::fs::create_dir_all(&temporary).await?;
        let mut sandbox = Command::new("bwrap");
        sandbox.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into()));
        sandbox.arg("--bind").arg(temporary).arg("/tmp").args(&self.arguments);
        sandbox.args(["--proc", "/proc", "--dev", "/dev"]);
        sandbox.arg("--bind").arg(project).arg("/project").arg("--bind").arg(scratch).arg("/project/scratch");
        sandbox.args(["--remount-ro", "/", "--chdir", "/project", "/bin/sh", "-c", LAUNCHER, "sh", command]);
        sandbox.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()
    }
}

/// Collects the output until the command ends or has written too much.
async fn follow(child: &mut Child, written: &mut Vec<u8>) -> io::Result<String> {
    if let Some(output) = &mut child.stdout {
        output.take(MAX_OUTPUT_BYTES as u64).read_to_end(written).await?;
    }
    if written.len() >= MAX_OUTPUT_BYTES {
        return Ok(format!("Killed after writing {} MiB.", MAX_OUTPUT_BYTES >> 20));
    }
    Ok(child.wait().await?.code().map_or("Killed by a signal.".into(), |code| format!("Exit status {code}.")))
}

fn unconfined(cause: &str) -> ToolError {
    ToolError::Failed(format!(
        "The command was not run, because it cannot be confined here ({cause}). \
         The operator must install bubblewrap (bwrap) and allow user namespaces."
    ))
}
