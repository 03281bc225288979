//! Parses each document in a short-lived copy of this program, under limits that the operating system enforces.
//!
//! A thread could not be stopped, and its stack overflow or failed allocation would end the whole server.

use std::{
    io::{self, Read, Write},
    path::PathBuf,
    process::{ExitCode, Stdio},
    time::Duration,
};

use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore};

use super::formats::Format;
use crate::MAX_TEXT_BYTES;

const FLAG: &str = "--read-document";
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// 1.5 GiB of memory, no core file, and a bound on processor time that holds even if the server dies.
const LIMITED: &str = r#"ulimit -d 1572864; ulimit -c 0; ulimit -t 60; exec "$@""#;
/// The reader's exit code when it has written why the document cannot be read.
const UNREADABLE: u8 = 3;

static READERS: Semaphore = Semaphore::const_new(4);

pub(super) async fn read(format: Format, bytes: Vec<u8>) -> Result<String, String> {
    let _permit = READERS.acquire().await;
    let output = tokio::time::timeout(TIME_LIMIT, ask_reader(format, bytes)).await;
    let too_much = || format!("the {} is damaged, or takes too much time or memory to read", format.name());
    let output = output.map_err(|_| too_much())?.map_err(|error| format!("the reader did not start ({error})"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    match output.status.code() {
        Some(0) => Ok(text),
        Some(code) if code == i32::from(UNREADABLE) => Err(text),
        _ => Err(too_much()),
    }
}

async fn ask_reader(format: Format, bytes: Vec<u8>) -> io::Result<std::process::Output> {
    // After an upgrade in place, the running program is no longer at its path.
    let running = || PathBuf::from(format!("/proc/{}/exe", std::process::id()));
    let program = std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or_else(running);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LIMITED, "sh"]).arg(program).args([FLAG, format.name()]).env_clear().kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // A reader that ended early says so by its exit status.
        let _ = input.write_all(&bytes).await;
    }
    child.wait_with_output().await
}

/// Does the reader's work if this process was started as one. `main` calls it before anything else.
pub fn run_as_reader() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == FLAG)?;
    let name = arguments.next()?;
    let format = Format::ALL.into_iter().find(|format| name == format.name())?;
    let mut bytes = Vec::new();
    let read = io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string());
    let (text, code) = match read.and_then(|_| format.to_text(bytes)) {
        Ok(text) => (text, ExitCode::SUCCESS),
        Err(why) => (why, UNREADABLE.into()),
    };
    // A little over the limit, so that whoever stores the text sees that it was cut.
    let kept = &text[..text.ceil_char_boundary(MAX_TEXT_BYTES + 1)];
    Some(io::stdout().write_all(kept.as_bytes()).map_or(ExitCode::FAILURE, |()| code))
}
