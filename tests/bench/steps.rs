//! How fast tasks take steps.

use std::process::Command;

use deskhand_tests::Setup;

use crate::{
    desk::{Desk, in_turns},
    process,
};

const STEPS: usize = 20;

pub async fn throughput() {
    for tasks in [1, 512] {
        let desk = Desk::with_agents(tasks).await;
        desk.waves(tasks.min(8), STEPS, 1).await;
        let cost = desk.waves(tasks, STEPS, 4).await;
        let (gaps, peak) =
            (process::percentiles(desk.model.take_gaps()), process::kibibytes(desk.server.pid(), "VmHWM"));
        let (rate, cpu) = (cost.per_second(), cost.cpu_each());
        println!("{tasks} at once: {rate:.0} steps a second, gap {gaps}, {cpu} a step, peak {:.0} MiB", peak / 1024.0);
    }
}

pub async fn slow_disk() {
    if Command::new("strace").arg("--version").output().is_err() {
        return println!("skipped: strace is not installed");
    }
    // strace stops a new thread at every call until its seccomp filter first matches. So the filter also names a call
    // that each thread starts with, in glibc and in Go.
    let strace = "strace --daemonize -f --seccomp-bpf -qq -o /dev/null \
                  -e trace=fsync,fdatasync,set_robust_list,sigaltstack -e inject=fsync,fdatasync:delay_exit=2000";
    let usual = Desk::with_agents(512).await;
    let slow = Desk::start(Setup::default().under(&Vec::from_iter(strace.split(' '))), 512).await;
    let [usual_cost, slow_cost] =
        in_turns(async || usual.waves(512, STEPS, 1).await, async || slow.waves(512, STEPS, 1).await).await;
    println!("as the disk is: {:.0} steps a second", usual_cost.per_second());
    slow.waves(1, STEPS, 1).await;
    let gaps = process::percentiles(slow.model.take_gaps());
    println!("2 ms added to each sync: {:.0} steps a second; one task's gap {gaps}", slow_cost.per_second());
}
