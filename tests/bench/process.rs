//! What Linux says of a process, and figures made from samples.

use std::{
    fs,
    time::{Duration, Instant},
};

/// Summed over its living threads, to the nanosecond.
pub fn cpu(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let nanoseconds = |text: String| text.split(' ').next()?.parse::<u64>().ok();
    let each = threads.filter_map(|thread| nanoseconds(fs::read_to_string(thread.path().join("schedstat")).ok()?));
    Duration::from_nanos(each.sum())
}

/// To a hundredth of a second, but with the threads and children that have ended.
pub fn cpu_in_all(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    Duration::from_millis(10 * ticks.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>())
}

/// Says how long `work` took, and how much CPU time these processes used meanwhile.
pub async fn timed(pids: &[u32], work: impl Future<Output = ()>) -> String {
    let used = || pids.iter().copied().map(cpu_in_all).sum::<Duration>();
    let (started, before) = (Instant::now(), used());
    work.await;
    format!("{:.2} s, {:.2} s of CPU", started.elapsed().as_secs_f64(), (used() - before).as_secs_f64())
}

/// `VmRSS` is its memory now, and `VmHWM` the most that it has had.
pub fn kibibytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_matches(|character: char| !character.is_ascii_digit()).parse().unwrap()
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

pub fn percentiles(mut samples: Vec<Duration>) -> String {
    samples.sort();
    let at = |percent: usize| milliseconds(samples[(samples.len() - 1) * percent / 100]);
    format!("p50 {:.2} ms, p99 {:.2} ms", at(50), at(99))
}
