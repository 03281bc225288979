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

use super::limits::{Excess, Limits, Quota};
use crate::{ShellConfig, ToolError, output::MAX_OUTPUT_BYTES};

const MAX_COMMAND_BYTES: usize = 100_000;
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Programs and libraries. Of `/etc`, which holds secrets, only what they need to start.
const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts"];
const ISOLATION: [&str; 5] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];
/// Its empty first line shows that the sandbox came up. The kernel's limits hold back what could grow too fast between
/// two measurements: one process, one file, and the number of processes (`-u` in bash, `-p` in dash).
const LAUNCHER: &str = r#"echo; ulimit -c 0; ulimit -d "$2"; ulimit -f "$3"; ulimit -u "$4" || ulimit -p "$4"; exec 2>&1
exec "$(command -v bash || echo /bin/sh)" -c "$1""#;

/// What a command can write to.
pub(super) struct Mounts<'a> {
    pub project: &'a Path,
    pub scratch: &'a Path,
    pub temporary: &'a Path,
    /// On disk, where it is measured.
    pub shared_memory: &'a Path,
}

pub(super) struct Sandbox {
    /// The arguments that are the same for every command.
    arguments: Vec<OsString>,
    pub limits: Limits,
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
                let hidden = OsString::from(folder.join(within));
                arguments.extend(["--tmpfs".into(), hidden.clone(), "--remount-ro".into(), hidden]);
            }
        }
        Ok(Self { arguments, limits: Limits::new(config) })
    }

    /// Gives how the command ended and what it wrote, and the limit that it was killed for. Dropping the future ends it.
    pub async fn run(
        &self,
        command: &str,
        mounts: &Mounts<'_>,
        quota: &Quota,
        limit: Duration,
    ) -> Result<(String, Option<Excess>), ToolError> {
        if command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
            let most = MAX_COMMAND_BYTES;
            return Err(ToolError::Failed(format!(
                "command must be text of at most {most} bytes. Run a file instead."
            )));
        }
        let mut child = self.start(command, mounts).await.map_err(|error| unconfined(&error.to_string()))?;
        let root = child.id().ok_or_else(|| unconfined("it ended at once"))?;
        let (mut written, mut excess) = (Vec::new(), None);
        let ended = tokio::select! {
            ended = tokio::time::timeout(limit, follow(&mut child, &mut written)) => ended,
            passed = self.limits.passed(root, quota) => {
                excess = Some(passed);
                Ok(Ok("Killed.".into()))
            }
        };
        let ending = match ended {
            Ok(Ok(_)) if written.is_empty() && excess.is_none() => {
                let complaint = child.wait_with_output().await.map(|output| output.stderr).unwrap_or_default();
                return Err(unconfined(String::from_utf8_lossy(&complaint).trim()));
            }
            Ok(Ok(ending)) => ending,
            Ok(Err(error)) => format!("Killed, as its output could not be read: {error}."),
            Err(_) => format!("Killed after {}.", humantime::format_duration(limit)),
        };
        let _already_ended = child.kill().await;
        Ok((ending + String::from_utf8_lossy(&written).trim_end(), excess))
    }

    async fn start(&self, command: &str, mounts: &Mounts<'_>) -> io::Result<Child> {
        let Mounts { project, scratch, temporary, shared_memory } = mounts;
        for folder in [scratch, temporary, shared_memory] {
            tokio::fs::create_dir_all(folder).await?;
        }
        let mut sandbox = Command::new("bwrap");
        sandbox.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into()));
        sandbox.arg("--bind").arg(temporary).arg("/tmp").args(&self.arguments);
        sandbox.args(["--proc", "/proc", "--dev", "/dev", "--bind"]).arg(shared_memory).arg("/dev/shm");
        sandbox.arg("--bind").arg(project).arg("/project").arg("--bind").arg(scratch).arg("/project/scratch");
        sandbox.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/project"]);
        let Limits { memory, disk, processes } = self.limits;
        sandbox.args(["/bin/sh", "-c", LAUNCHER, "sh", command]);
        sandbox.args([memory >> 10, disk / 512, 2 * processes].map(|limit| limit.to_string()));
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
