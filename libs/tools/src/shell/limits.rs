//! Bounds the memory, disk and processes of a command as a whole, by measuring them while it runs.
//!
//! The kernel bounds such totals only through control groups, which a server is seldom allowed to make.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{self, ErrorKind},
    num::NonZeroU32,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::{Duration, Instant},
};

use crate::{ShellConfig, files::blocking};

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// A pause is this many times as long as the measurement before it, which bounds what measuring costs.
const PAUSE_FACTOR: u32 = 5;
/// An empty file counts too, which bounds their number.
const LEAST_FILE_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub memory: u64,
    pub disk: u64,
    pub processes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Excess {
    Memory,
    Disk,
    Processes,
}

/// The folders that a command can write to, and how much they may hold.
#[derive(Clone)]
pub(super) struct Quota {
    pub folders: Vec<PathBuf>,
    pub bytes: u64,
}

impl Limits {
    pub fn new(config: &ShellConfig) -> Self {
        let or = |set: Option<NonZeroU32>, default| u64::from(set.map_or(default, NonZeroU32::get));
        Self {
            memory: or(config.memory_mib, 4096) << 20,
            disk: or(config.disk_mib, 2048) << 20,
            processes: or(config.processes, 512),
        }
    }

    pub fn describe(self, excess: Excess) -> String {
        match excess {
            Excess::Memory => format!("over {} MiB of memory (shell.memory_mib)", self.memory >> 20),
            Excess::Disk => format!("over {} MiB of disk (shell.disk_mib), or a locked folder", self.disk >> 20),
            Excess::Processes => format!("over {} processes and threads (shell.processes)", self.processes),
        }
    }

    /// Resolves once the processes under `root` have passed a limit. A large folder delays only its own measurement.
    pub async fn passed(self, root: u32, quota: &Quota) -> Excess {
        let quota = quota.clone();
        tokio::select! {
            excess = watch(move || self.check_processes(root)) => excess,
            excess = watch(move || quota.is_passed(nameless_bytes(root)).then_some(Excess::Disk)) => excess,
        }
    }

    fn check_processes(self, root: u32) -> Option<Excess> {
        let family = family(root);
        if family.iter().map(|process| process.threads).sum::<u64>() > self.processes {
            return Some(Excess::Processes);
        }
        // Resident memory counts a shared page once for each process. The true share is slow to read, so it only confirms.
        let share = |process: &Process| {
            let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", process.id));
            rollup.ok().and_then(|rollup| field(&rollup, "Pss:")).unwrap_or(process.resident_kib)
        };
        let is_over = |kib: u64| kib << 10 > self.memory;
        let resident = family.iter().map(|process| process.resident_kib).sum();
        (is_over(resident) && is_over(family.iter().map(share).sum())).then_some(Excess::Memory)
    }
}

async fn watch(measure: impl Fn() -> Option<Excess> + Clone + Send + 'static) -> Excess {
    let mut pause = SHORTEST_PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        let (measure, began) = (measure.clone(), Instant::now());
        if let Ok(Some(excess)) = blocking(move || Ok(measure())).await {
            return excess;
        }
        pause = SHORTEST_PAUSE.max(began.elapsed() * PAUSE_FACTOR);
    }
}

impl Quota {
    /// A folder that cannot be measured could hold anything.
    pub fn is_passed(&self, besides: u64) -> bool {
        !disk_use(self.folders.clone()).is_ok_and(|bytes| bytes + besides <= self.bytes)
    }
}

pub(super) fn disk_use(mut folders: Vec<PathBuf>) -> io::Result<u64> {
    fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            result => result.map(Some),
        }
    }

    let mut bytes = 0;
    while let Some(folder) = folders.pop() {
        for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
            let Some(entry) = unless_gone(entry)? else { break };
            let Some(metadata) = unless_gone(entry.metadata())? else { continue };
            bytes += LEAST_FILE_BYTES.max(metadata.blocks() * 512);
            folders.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    Ok(bytes)
}

/// The size of the files that are open but in no folder, as temporary files often are.
fn nameless_bytes(root: u32) -> u64 {
    let handles = family(root).into_iter().flat_map(|process| fs::read_dir(format!("/proc/{}/fd", process.id)));
    let files = handles.flatten().flatten().flat_map(|handle| fs::metadata(handle.path()));
    let nameless = files.filter(|file| file.nlink() == 0).map(|file| ((file.dev(), file.ino()), file.blocks() * 512));
    BTreeMap::from_iter(nameless).into_values().sum()
}

struct Process {
    id: u64,
    threads: u64,
    resident_kib: u64,
}

/// The descendants of `root`. The sandbox's first process adopts orphans, so none gets away.
fn family(root: u32) -> Vec<Process> {
    let mut by_parent = HashMap::<u64, Vec<Process>>::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        let Ok(status) = fs::read(entry.path().join("status")) else { continue };
        let status = String::from_utf8_lossy(&status);
        let [parent, threads, resident_kib] =
            ["PPid:", "Threads:", "VmRSS:"].map(|name| field(&status, name).unwrap_or(0));
        by_parent.entry(parent).or_default().push(Process { id, threads, resident_kib });
    }
    let (mut family, mut parents) = (Vec::new(), vec![u64::from(root)]);
    while let Some(parent) = parents.pop() {
        let children = by_parent.remove(&parent).unwrap_or_default();
        parents.extend(children.iter().map(|child| child.id));
        family.extend(children);
    }
    family
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
