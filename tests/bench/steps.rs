//! How fast tasks take steps.

use std::process::{Command, Stdio};

use crate::{desk::Desk, process};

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

/// strace is attached both times, since tracing alone slows a program down.
pub async fn slow_disk() {
    let desk = Desk::with_agents(512).await;
    let writer = desk.server.nats.as_ref().map_or(desk.server.pid(), |nats| nats.servers[0].pid());
    desk.waves(512, STEPS, 0).await;
    for microseconds in [1, 2000] {
        let delay = format!("inject=fsync,fdatasync:delay_exit={microseconds}");
        let mut strace = Command::new("strace");
        strace.args(["-f", "-qq", "-o", "/dev/null", "-e", "trace=fsync,fdatasync", "-e", &delay]);
        let Ok(mut tracer) = strace.args(["-p", &writer.to_string()]).stderr(Stdio::null()).spawn() else {
            return println!("skipped: strace is not installed");
        };
        let rate = desk.waves(512, STEPS, 4).await.per_second();
        assert!(tracer.try_wait().unwrap().is_none(), "strace could not attach");
        tracer.kill().unwrap();
        tracer.wait().unwrap();
        println!("{} ms added to each sync: {rate:.0} steps a second", microseconds / 1000);
    }
}
